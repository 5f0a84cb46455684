"""Limits for a score that is a surprise: minus the log of a model's own p-value."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from priorly import limits
from priorly.anomaly.calibration.gate import why_rejected
from priorly.anomaly.calibration.held_out import HeldOutLimit
from priorly.anomaly.calibration.law import Question, ScoreModel
from priorly.anomaly.calibration.sources import Source
from priorly.arrays import Array
from priorly.results import Draws

_MEAN_LEVEL = 0.008
# In effect a Gaussian tail, for any score below this.
_MAX_DEGREES_OF_FREEDOM = 1e100
_MAX_EXPONENT = 700


class TailLimit(ScoreModel):
    """Takes the model's p-values at their word. Only the model can ``draw`` the ideal limit."""

    def __init__(self, draw: Callable[[Question, Source], Draws]) -> None:
        self._draw = draw

    @property
    def name(self) -> str:
        return "predictive limit"

    def limit(self, alpha: float) -> float:
        return -math.log(alpha)

    def confident_limit(self, alpha: float, confidence: float) -> float:
        # On counts the plain limit has room to spare, which asking to be surer must not use up.
        least = self.limit(alpha) if confidence >= 0.5 else 0.0
        return max(super().confident_limit(alpha, confidence), least)

    def survival(self, scores: Array) -> Array:
        return np.exp(-scores)

    def draw(self, question: Question, source: Source) -> Draws:
        return self._draw(question, source)

    def describe(self, alpha: float) -> str:
        return self.name

    def why_rejected(self, surprises: Array) -> str | None:
        """Held-out surprises with no ties, which are standard exponential if the model is right."""
        # The shared tests allow any scale, which is just where counts that vary too much show.
        mean = float(np.minimum(surprises, limits.MAGNITUDE).mean())
        if special.gammaincc(len(surprises), len(surprises) * mean) < _MEAN_LEVEL:
            return f"they average {mean:.3g} times what it expects"
        return why_rejected(self, surprises)


class HeldOutSurprises(HeldOutLimit):
    """The power law is in 1 plus half the squared distance that a score stands for.

    Under a predictive with a tail like Student's t, the score is about ν/2 log(1 + distance² / ν)
    for ν ``degrees_of_freedom``. A power law in that logarithm would put no point past the limit.
    """

    def __init__(
        self, *arguments: Any, degrees_of_freedom: float = _MAX_DEGREES_OF_FREEDOM, **options: Any
    ) -> None:
        super().__init__(*arguments, **options)
        self._half_df = min(degrees_of_freedom, _MAX_DEGREES_OF_FREEDOM) / 2

    def _to_logs(self, scores: Any) -> Array:
        # log(1 + ν/2 expm1(2 score / ν)), in a form that cannot overflow.
        exponents = scores / self._half_df
        return exponents + np.log1p((1 - self._half_df) * np.expm1(-exponents))

    def _from_logs(self, logs: Array) -> Array:
        logs = np.maximum(logs, 0)
        exponents = np.where(
            logs < _MAX_EXPONENT,
            np.log1p(np.expm1(np.minimum(logs, _MAX_EXPONENT)) / self._half_df),
            logs - math.log(self._half_df),
        )
        return np.minimum(self._half_df * exponents, limits.MAGNITUDE)
