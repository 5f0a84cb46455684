"""Calibrate the surprises of any model's forecasts. Nothing here knows of families."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from priorly.anomaly.calibration.choice import Choice
from priorly.anomaly.calibration.dependence import why_dependent
from priorly.anomaly.calibration.law import Question, ScoreModel
from priorly.anomaly.calibration.sources import Source
from priorly.anomaly.calibration.tail_limit import HeldOutSurprises, TailLimit
from priorly.anomaly.fit import BLOCKS, OneClassFit, count_folds
from priorly.arrays import Array
from priorly.progress import track
from priorly.results import Draws

# Keeps a held-out score above the count that it stands for, through a log and back.
_JUST_ABOVE = 1 + 1e-12


class Forecast(Protocol):
    """What one fit expects of rows. A row of ``values`` also holds what was known beforehand."""

    def score(self, values: Array) -> Array:
        """Minus the log of the chance of a row at least as far out. Finite, and at least 0."""

    def is_above(self, values: Array, limit: float) -> Array:
        """Whether the score is, which may be quicker to tell than the score."""

    def untied_score(self, values: Array, jitter: Array) -> Array:
        """The same for every tail, with ties broken by uniform ``jitter``."""


class Forecaster(ABC):
    """A model and its training rows, ``values``: all that `PredictiveFit` needs."""

    values: Array
    forecast: Forecast
    parameters: Mapping[str, tuple[str, ...]]
    is_discrete: bool
    is_in_time_order: bool
    is_slow_to_refit: bool
    why_not_checked: str | None
    why_not_modelled: str | None
    degrees_of_freedom: float = math.inf
    """Of the Student's t whose tail the predictive's resembles."""

    draw: Callable[[Question, Source], Draws] | None
    """As `ScoreLaw.draw`, if the model is right. It travels to workers, so it holds no rows.

    With None, the posterior of the threshold comes from the held-out scores.
    """

    score_note: str | None = None
    """A sentence on how the score departs from the model's own, if it does."""

    @abstractmethod
    def without(self, fold: Array | slice) -> Forecast:
        """From a fit that has not seen these training rows."""

    @abstractmethod
    def residuals(self) -> Array:
        """(n, any) numbers that are uncorrelated along the rows, if those are independent."""

    @abstractmethod
    def draw_parameters(self, source: Source) -> Draws: ...


class PredictiveFit(OneClassFit):
    def __init__(self, forecaster: Forecaster) -> None:
        self.forecaster, self.parameters = forecaster, forecaster.parameters
        self.why_not_checked = forecaster.why_not_checked
        self.why_not_modelled = forecaster.why_not_modelled
        # Equal counts are no evidence of copying.
        self.is_swayed_by_copies = not forecaster.is_discrete
        self.held_out_law = partial(
            HeldOutSurprises, degrees_of_freedom=forecaster.degrees_of_freedom
        )

    @cached_property
    def values(self) -> Array:
        return self.forecaster.residuals()

    @property
    def model(self) -> TailLimit:
        return TailLimit(self.forecaster.draw or self.held_out_law(self.left_out).draw)

    def calibrate(self, method: str, for_confidence: bool) -> Choice:
        choice, note = super().calibrate(method, for_confidence), self.forecaster.score_note
        return choice if note is None else replace(choice, reason=f"{choice.reason}. {note}")

    def score(self, values: Array) -> Array:
        return self.forecaster.forecast.score(values)

    def is_above(self, values: Array, limit: float) -> Array:
        return self.forecaster.forecast.is_above(values, limit)

    def for_scoring(self) -> Forecast:
        return self.forecaster.forecast

    def score_held_out(self, fold: Array) -> Array:
        scores = self.forecaster.without(fold).score(self.forecaster.values[fold])
        return self._above_own(scores, fold)

    def achieved_rate(self, choice: Choice, limit: float) -> float:
        return super().achieved_rate(choice, limit) if len(self.forecaster.values) else math.nan

    def draw_parameters(self, names: tuple[str, ...], choice: Choice, source: Source) -> Draws:
        drawn = self.forecaster.draw_parameters(source)
        return {name: drawn[name] for name in names}

    def _leave_one_out(self) -> Array:
        scores = self._by_fold("score")
        if self.forecaster.is_discrete:
            # Equal counts must tie, whichever fold they fell in, as they will among new rows.
            _, groups, sizes = np.unique(self._own_scores, False, True, True)
            scores = (np.bincount(groups, scores) / sizes)[groups]
        return self._above_own(scores, slice(None))

    def _above_own(self, scores: Array, rows: Array | slice) -> Array:
        """A limit a hair below a count's score would flag every new row with that count."""
        if not self.forecaster.is_discrete:
            return scores
        return np.maximum(scores, _JUST_ABOVE * self._own_scores[rows])

    def _why_dependent(self) -> str | None:
        if not self.forecaster.is_in_time_order:
            return None
        # By the full fit: the folds take turns, and their small differences would be a pattern.
        scores = self.forecaster.forecast.untied_score(self.forecaster.values, self._jitter)
        return why_dependent(self.values, scores, self.forecaster.is_discrete)

    def _why_rejected(self, model: ScoreModel) -> str | None:
        return self.model.why_rejected(self._by_fold("untied_score", self._jitter))

    def _by_fold(self, method: str, *per_row: Array) -> Array:
        values = self.forecaster.values
        scores = np.empty(len(values))
        for fold, forecast in self._folds:
            scores[fold] = getattr(forecast, method)(values[fold], *(a[fold] for a in per_row))
        return scores

    @cached_property
    def _folds(self) -> list[tuple[slice, Any]]:
        count = count_folds(len(self.forecaster.values))
        if self.forecaster.is_slow_to_refit:
            count = min(count, BLOCKS)
        folds = [slice(first, None, count) for first in range(count)]
        return [(fold, self.forecaster.without(fold)) for fold in track(folds)]

    @cached_property
    def _own_scores(self) -> Array:
        return self.score(self.forecaster.values)

    @cached_property
    def _jitter(self) -> Array:
        """From a constant seed, so that no alarm depends on chance."""
        # Not a seed that users take for their data, whose uniforms would then be these.
        return np.random.default_rng(0x5EED_71E5).random(len(self.forecaster.values))
