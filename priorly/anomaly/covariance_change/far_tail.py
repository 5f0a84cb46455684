"""The Gaussian model of windows, with a heavier tail where the training rows cannot test it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import elementwise

from priorly.anomaly.calibration.largest_root import LargestRoot
from priorly.anomaly.calibration.law import Question, ScoreLaw
from priorly.anomaly.calibration.sources import Source
from priorly.arrays import Array
from priorly.results import Draws

# Both are fitted by simulation, to hold the rate on rows of Student's t with 10 degrees of
# freedom. The goodness-of-fit tests often accept those as Gaussian.
_MIN_EXPECTED_EXCEEDANCES = 3
_TAIL_EXPONENT = 0.12


@dataclass(frozen=True)
class ExtendedWindowModel(ScoreLaw):
    """At levels below `_anchor_level`, the threshold of ``model`` times a power of 1 / level."""

    model: LargestRoot

    def limit(self, alpha: float) -> float:
        return self.model.limit(alpha) * float(self._compute_factors(alpha))

    def survival(self, scores: Array) -> Array:
        p_values = np.array(self.model.survival(scores))
        is_extended = (p_values < self._anchor_level) & np.isfinite(scores)
        if is_extended.any():
            p_values[is_extended] = self.model.survival(self._deflate_scores(scores[is_extended]))
        return p_values

    def draw(self, question: Question, source: Source) -> Draws:
        """An equal mixture of the Gaussian tail and the extended one: the rows fit either."""
        draws = self.model.draw(question, source)
        if question.alpha >= self._anchor_level:
            return draws
        factor = self._compute_factors(question.alpha)
        extended = self.model.draw(replace(question, limit=question.limit / factor), source)
        extended["threshold"] = extended["threshold"] * factor
        is_extended = source.rng.random(len(draws["threshold"])) < 0.5
        return {name: np.where(is_extended, extended[name].T, draws[name].T).T for name in draws}

    def describe(self, alpha: float) -> str:
        suffix = ", extended by a power-law tail" if alpha < self._anchor_level else ""
        return self.model.describe(alpha) + suffix

    @property
    def _anchor_level(self) -> float:
        return _MIN_EXPECTED_EXCEEDANCES / self.model.rows

    def _compute_factors(self, levels: Array | float) -> Array:
        ratios = self._anchor_level / np.maximum(levels, np.finfo(float).tiny)
        return np.maximum(ratios, 1) ** _TAIL_EXPONENT

    def _deflate_scores(self, scores: Array) -> Array:
        """The scores that have the same p-values under ``model`` as ``scores`` have here."""

        def compute_residuals(log_factors: Array, values: Array) -> Array:
            levels = self.model.survival(values / np.exp(log_factors))
            return np.log(self._compute_factors(levels)) - log_factors

        bracket = 0.0, np.log(2 * self._compute_factors(self.model.survival(scores)))
        return scores / np.exp(elementwise.find_root(compute_residuals, bracket, args=(scores,)).x)
