"""What a detector must fit. Its limit, alarms, posterior and verification are derived from it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from priorly.anomaly.calibration.chi_squared import ScaledChiSquared
from priorly.anomaly.calibration.choice import Choice, asked_for, held_out_in_blocks
from priorly.anomaly.calibration.dependence import (
    estimate_slow_autocorrelation_time,
    memory,
    why_dependent,
)
from priorly.anomaly.calibration.extended_model import ExtendedModel
from priorly.anomaly.calibration.gate import why_rejected
from priorly.anomaly.calibration.held_out import Drift, HeldOutLimit
from priorly.anomaly.calibration.law import ScoreModel
from priorly.anomaly.calibration.sources import Source
from priorly.anomaly.copies import first_copies, originals
from priorly.arrays import Array
from priorly.progress import track
from priorly.results import Draws

BLOCKS = 10
_FOLDS_TIMES_ROWS = 5000
# With fewer numbers in the table, tails as heavy as Student's t with 5 df often pass the gate.
_FEWEST_VALUES_TO_TRUST_A_TAIL = 400


def count_folds(rows: int) -> int:
    """Few rows get more folds, down to one row in each."""
    return min(rows, max(BLOCKS, _FOLDS_TIMES_ROWS // rows))


class Fit(ABC):
    """A score fitted to training rows. It is thrown away when rows are added."""

    parameters: Mapping[str, tuple[str, ...]] = {}
    """The dimensions of each of the model's own parameters."""

    @abstractmethod
    def score(self, values: Array) -> Array: ...

    @abstractmethod
    def calibrate(self, method: str, for_confidence: bool) -> Choice: ...

    def for_scoring(self) -> Any:
        """Something with this fit's `score`, and as few of its rows as that needs."""
        return self

    def draw_parameters(self, names: tuple[str, ...], choice: Choice, source: Source) -> Draws:
        """Those of ``parameters`` that the law of the scores did not draw itself."""
        return {}

    def achieved_rate(self, choice: Choice, limit: Any) -> Any:
        """The share of held-out normal rows above the limit."""
        return choice.law.achieved_rate(limit)


class OneClassFit(Fit):
    """A positive score, fitted to normal rows alone."""

    why_not_modelled: str | None = None
    """Why ``"auto"`` should pass over `model` without testing it."""

    why_not_checked: str | None = None
    """Why ``"auto"`` has to take `model` on trust."""

    measure_drift: Callable[[], Drift] = Drift
    """How new rows' scores differ from held-out ones. It may take refits."""

    blocks = BLOCKS
    min_refit_rows: float = math.inf
    """The fewest rows whose fit scores about as the full fit does. By default, nearly all."""

    is_swayed_by_copies = True
    held_out_law: Callable[..., HeldOutLimit] = HeldOutLimit

    @property
    @abstractmethod
    def values(self) -> Array:
        """The training rows, in their order. They may be a sample of those behind the score."""

    @abstractmethod
    def score_held_out(self, fold: Array) -> Array:
        """Score the rows at these positions, by a fit on all the others."""

    @abstractmethod
    def _leave_one_out(self) -> Array: ...

    @cached_property
    def left_out(self) -> Array:
        """Each row's score from a fit without it."""
        return self._leave_one_out()

    @property
    def model(self) -> ScoreModel:
        return ScaledChiSquared.of(self.left_out)

    def calibrate(self, method: str, for_confidence: bool) -> Choice:
        reason = asked_for(method)
        if method == "auto":
            method, reason = self.choose(for_confidence)
            if method == "model" and not self.why_not_checked:
                extended = ExtendedModel.from_scores(self.model, self._held_out, self.held_out_law)
                return Choice(method, reason, extended)
        if method == "model":
            return Choice(method, reason, self.model)
        if method == "blocked":
            return Choice(method, reason, self.held_out_law(self._scores_in_blocks, dependent=True))
        drift = self.measure_drift if self._firsts is None else Drift
        return Choice(method, reason, self.held_out_law(self._held_out, drift))

    def achieved_rate(self, choice: Choice, limit: float) -> float:
        law = HeldOutLimit(self._held_out) if choice.method == "model" else choice.law
        return law.achieved_rate(limit)

    def score_in_interleaved_folds(self, rows: Array) -> Array:
        """For where there is no shortcut to leaving one row out."""
        folds, scores = count_folds(len(rows)), np.empty(len(rows))
        for first in track(range(folds)):
            scores[first::folds] = self._score_without(rows[first::folds], rows[first::folds])
        return scores

    @cached_property
    def _firsts(self) -> Array | None:
        return first_copies(self.values) if self.is_swayed_by_copies else None

    @property
    def _originals(self) -> Array:
        return np.arange(len(self.values)) if self._firsts is None else originals(self._firsts)

    @property
    def _original_values(self) -> Array:
        return self.values if self._firsts is None else self.values[self._originals]

    @cached_property
    def _held_out(self) -> Array:
        """One score for each row that is no copy."""
        if self._firsts is None:
            return self.left_out
        return self.score_in_interleaved_folds(self._originals)

    @cached_property
    def _scores_in_blocks(self) -> Array:
        rows, scores = self._originals, []
        margin = self._choose_margin()
        for block in track(np.array_split(np.arange(len(rows)), min(len(rows), self.blocks))):
            around = rows[max(0, block[0] - margin) : block[-1] + 1 + margin]
            scores.append(self._score_without(around, rows[block]))
        return np.concatenate(scores)

    def _choose_margin(self) -> int:
        """The rows on each side of a block that stay out of its fit, since they resemble it.

        The slowest columns set the margin, as far as a refit can spare the rows.
        """
        values = self._original_values
        row_count, block_size = len(values), len(values) // self.blocks
        spare_rows = (row_count - block_size - 1 - self.min_refit_rows) / 2
        slow = min(estimate_slow_autocorrelation_time(values), row_count / 3, spare_rows)
        return int(max(min(memory(values), block_size), slow))

    def _score_without(self, fold: Array, wanted: Array) -> Array:
        """Score the ``wanted`` ones of the ascending ``fold``, without it or any copies of it."""
        if self._firsts is not None:
            fold = np.flatnonzero(np.isin(self._firsts, self._firsts[fold]))
        return self.score_held_out(fold)[np.searchsorted(fold, wanted)]

    def _why_dependent(self) -> str | None:
        return why_dependent(self._original_values, self._held_out)

    def _why_rejected(self, model: ScoreModel) -> str | None:
        return why_rejected(model, self.left_out)

    def choose(self, for_confidence: bool) -> tuple[str, str]:
        if self.why_not_checked:
            return "model", self.why_not_checked
        if evidence := self._why_dependent():
            return "blocked", held_out_in_blocks(evidence)
        if self._firsts is not None:
            return "empirical", "some rows are copies of others, so each is held out with its own"
        if self.why_not_modelled:
            return "empirical", f"the rows look independent, and {self.why_not_modelled}"
        model = self.model
        if evidence := self._why_rejected(model):
            return "empirical", f"the held-out scores reject the {model.name}: {evidence}"
        if for_confidence and self.values.size < _FEWEST_VALUES_TO_TRUST_A_TAIL:
            return "empirical", f"the rows are too few to rest a confidence on the {model.name}"
        return "model", f"the rows look independent, and their held-out scores fit the {model.name}"
