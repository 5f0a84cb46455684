"""A parametric null distribution, trusted only as far as the held-out scores can test it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly.anomaly.calibration.held_out import HeldOutLimit
from priorly.anomaly.calibration.law import Question, ScoreLaw, ScoreModel
from priorly.anomaly.calibration.sources import Source
from priorly.arrays import Array
from priorly.results import Draws

# The model alone sets p-values down to the level that this many held-out scores should pass.
_MIN_EXPECTED_EXCEEDANCES = 0.5
# The tail's offset, as a fraction of the anchor. On Gaussian rows that gives about the tail of
# Student's t with 5 to 10 degrees of freedom, which are what the goodness-of-fit tests miss.
_TAIL_OFFSET = 0.25
# With few rows, the model's and the tail's own estimation errors already widen the threshold. The
# offset is then this many rows' worth, divided by the row count.
_SMALL_SAMPLE_ROWS = 30


@dataclass(frozen=True)
class ExtendedModel(ScoreLaw):
    """``model``, continued by the tail of ``held_out`` at p-values far below 1 / n.

    n scores that pass a goodness-of-fit test can still have a far heavier tail than the model's.
    Beyond the score ``anchor``, whose p-value is ``anchor_level``, a p-value is the larger of the
    model's and the fitted tail's.
    """

    model: ScoreModel
    held_out: HeldOutLimit
    anchor: float
    anchor_level: float

    @classmethod
    def from_scores(
        cls, model: ScoreModel, scores: Array, tail_type: Callable[..., HeldOutLimit]
    ) -> Self:
        level = _MIN_EXPECTED_EXCEEDANCES / (len(scores) + 1)
        anchor = model.limit(level)
        offset = anchor * max(_TAIL_OFFSET, _SMALL_SAMPLE_ROWS / len(scores))
        return cls(model, tail_type(scores, min_offset=offset), anchor, level)

    def limit(self, alpha: float) -> float:
        threshold = self.model.limit(alpha)
        if alpha >= self.anchor_level:
            return threshold
        ratio = alpha / self.anchor_level
        return max(threshold, self.held_out.extrapolate_threshold(self.anchor, ratio))

    def confident_limit(self, alpha: float, confidence: float) -> float:
        threshold = self.model.confident_limit(alpha, confidence)
        if alpha >= self.anchor_level:
            return threshold
        return max(threshold, super().confident_limit(alpha, confidence))

    def survival(self, scores: Array) -> Array:
        p_values = self.model.survival(scores)
        (beyond,) = np.nonzero(scores > self.anchor)
        if len(beyond):
            ratios = self.held_out.extrapolate_survival(self.anchor, scores[beyond])
            p_values[beyond] = np.maximum(p_values[beyond], self.anchor_level * ratios)
        return p_values

    def draw(self, question: Question, source: Source) -> Draws:
        is_tested = question.alpha >= self.anchor_level
        return (self.model if is_tested else self.held_out).draw(question, source)

    def describe(self, alpha: float) -> str:
        extended = "" if alpha >= self.anchor_level else f", extended by {self.held_out.tail}"
        return self.model.describe(alpha) + extended
