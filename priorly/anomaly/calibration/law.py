"""What is known of the scores of new rows, whichever way it was learnt."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorly.anomaly.calibration.sources import Source
from priorly.arrays import Array
from priorly.results import Draws

_LIMIT_DRAWS = 10_000
_DRAWS_PAST_A_CONFIDENCE = 50


@dataclass(frozen=True)
class Question:
    """The wanted rate (None asks for balanced recalls), the limit in use, and the names of any
    parameters to draw beside them."""

    alpha: Any
    limit: Any
    parameters: tuple[str, ...] = ()


class ScoreLaw(ABC):
    """It serves every ``alpha`` with no refit."""

    @abstractmethod
    def limit(self, alpha: float) -> Any:
        """The score that a share ``alpha`` of new normal rows pass, over all training sets."""

    @abstractmethod
    def survival(self, scores: Array) -> Array:
        """p-values: at most ``alpha`` just where a score is above ``limit(alpha)``."""

    @abstractmethod
    def draw(self, question: Question, source: Source) -> Draws:
        """Joint posterior draws: ``threshold``, the rates at the limit, and what parameters of
        the question this law rests on."""

    @abstractmethod
    def describe(self, alpha: float) -> str:
        """Where the limit comes from, in a few words."""

    def achieved_rate(self, limit: Any) -> Any:
        """The share of normal rows above ``limit``, by this law's own account."""
        return float(self.survival(np.asarray(limit)))

    def inflation(self, alpha: float) -> float:
        """How many scores tell as much of the upper ``alpha`` as one independent score would."""
        return 1.0

    def confident_limit(self, alpha: float, confidence: float) -> Any:
        """The limit whose true rate is at most ``alpha``, with probability ``confidence``."""
        size = max(_LIMIT_DRAWS, math.ceil(_DRAWS_PAST_A_CONFIDENCE / (1 - confidence)))
        return float(np.quantile(self._ideal_limits(alpha, size), confidence, method="higher"))

    def chance_past_ideal_limit(self, scores: Array, alpha: float) -> Array:
        limits = self._ideal_limits(alpha, _LIMIT_DRAWS)
        return np.searchsorted(limits, scores) / len(limits)

    def _ideal_limits(self, alpha: float, size: int) -> Array:
        """Ascending draws from a constant seed, so that no alarm depends on chance."""
        if (alpha, size) not in self._last_drawn:
            source = Source(size, np.random.default_rng(0))
            drawn = self.draw(Question(alpha, self.limit(alpha)), source)
            self._last_drawn.clear()
            self._last_drawn[alpha, size] = np.sort(drawn["threshold"])
        return self._last_drawn[alpha, size]

    @cached_property
    def _last_drawn(self) -> dict[tuple[float, int], Array]:
        return {}


class ScoreModel(ScoreLaw):
    """A law of a stated form, which the held-out scores can contradict."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    def held_out_survival(self, scores: Array) -> Array:
        """Uniform for the training rows' leave-one-out scores, if the form is right."""
        return self.survival(scores)

    def as_gamma(self, scores: Array) -> tuple[Array, float]:
        """Those scores on a scale where they are nearly gamma, and the shape of that gamma."""
        return -np.log(np.maximum(self.held_out_survival(scores), np.finfo(float).tiny)), 1.0
