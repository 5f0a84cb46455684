"""The textbook limits of T² and of the squared prediction error (SPE), as one limit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from priorly import limits
from priorly.anomaly.calibration.f_limit import FLimit
from priorly.anomaly.calibration.gaussian import draw_whitened
from priorly.anomaly.calibration.law import Question, ScoreModel
from priorly.anomaly.calibration.sources import Source
from priorly.arrays import Array, diagonal, square
from priorly.results import Draws

_UNIT_LEVEL = 0.01
# Jackson and Mudholkar's power turns negative when a few residual variances dwarf the rest.
_LEAST_POWER = 1e-3
_LOG_RANGE, _HALVINGS = 200.0, 55


@dataclass(frozen=True)
class TwoCharts(ScoreModel):
    """The larger of the two statistics, each in ``units`` of its 99% limit, taken as independent.

    ``variances`` are those of all the principal components, of which the first are ``kept``.
    """

    rows: int
    variances: Array
    kept: int

    @property
    def name(self) -> str:
        return "F and Jackson-Mudholkar limits"

    @cached_property
    def units(self) -> Array:
        total, power, centre, spread = self._normal_fit
        spe = total * (centre - spread * special.ndtri(_UNIT_LEVEL)) ** (1 / power)
        return np.array([FLimit(self.rows, self.kept).limit(_UNIT_LEVEL), spe])

    def limit(self, alpha: float) -> float:
        return float(_upper_quantile(self.survival, alpha, ()))

    def survival(self, scores: Array) -> Array:
        total, power, centre, spread = self._normal_fit
        spe = special.ndtr((centre - (scores * (self.units[1] / total)) ** power) / spread)
        return _either(FLimit(self.rows, self.kept).survival(scores * self.units[0]), spe)

    def draw(self, question: Question, source: Source) -> Draws:
        rank, kept = len(self.variances), self.kept
        limits.require_drawable(source.size, rank**2)
        means, roots = draw_whitened(self.rows, rank, source)
        scales = np.sqrt(np.append(np.ones(kept), self.variances[kept:]))
        t2, spe = (
            _squared_norm_survival((means * scales)[:, part], (scales[:, None] * roots)[:, part])
            for part in (slice(kept), slice(kept, None))
        )

        def survival(scores: Array) -> Array:
            return _either(t2(scores * self.units[0]), spe(scores * self.units[1]))

        return {
            "threshold": _upper_quantile(survival, question.alpha, (source.size,)),
            "false_alarm_rate": survival(question.limit),
        }

    def describe(self, alpha: float) -> str:
        return f"{self.name} at {self.kept} components"

    @cached_property
    def _normal_fit(self) -> tuple[float, float, float, float]:
        """(SPE / total) ** power is near normal, with this centre and spread."""
        total = self.variances[self.kept :].sum()
        second, third = (((self.variances[self.kept :] / total) ** k).sum() for k in (2, 3))
        power = max(1 - 2 * third / (3 * second**2), _LEAST_POWER)
        return total, power, 1 + second * power * (power - 1), power * np.sqrt(2 * second)


def _either(first: Array, second: Array) -> Array:
    return first + second - first * second


def _squared_norm_survival(means: Array, roots: Array) -> Callable[[Array], Array]:
    """For each draw of a Gaussian, by the shifted gamma with the same three cumulants."""
    covariances = square(roots)
    turned = (covariances @ means[..., None])[..., 0]
    first = diagonal(covariances).sum(axis=1) + (means**2).sum(axis=1)
    second = (covariances**2).sum(axis=(1, 2)) + 2 * (means * turned).sum(axis=1)
    third = (square(covariances) * covariances).sum(axis=(1, 2)) + 3 * (turned**2).sum(axis=1)
    scale = 2 * third / second
    shape = 2 * second / scale**2
    return lambda points: special.gammaincc(shape, np.maximum((points - first) / scale + shape, 0))


def _upper_quantile(
    survival: Callable[[Array], Array], alpha: float, shape: tuple[int, ...]
) -> Array:
    logs, step = np.zeros(shape), _LOG_RANGE
    for _ in range(_HALVINGS):
        step /= 2
        logs += np.where(survival(np.exp(logs)) > alpha, step, -step)
    return np.exp(logs)
