"""A scaled χ² fitted to held-out scores, and the posterior of its two parameters."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from priorly.anomaly.calibration.held_out import log_scores
from priorly.anomaly.calibration.law import Question, ScoreModel
from priorly.anomaly.calibration.sources import SampledSource, Source
from priorly.arrays import EPSILON, Array
from priorly.limits import MAGNITUDE
from priorly.mcmc.verification import sample_whitened
from priorly.results import Draws

_SMALLEST = float(np.finfo(float).tiny)
# Scores that are all equal have no χ²; this makes them one too narrow to tell from a point.
_LEAST_RELATIVE_VARIANCE = 1e-10
# In sds of the log shape. Its lower tail is long when the scores are few.
_GRID = np.linspace(-16, 7, 1500)


@dataclass(frozen=True)
class ScaledChiSquared(ScoreModel):
    """``scale`` × χ²(``freedom``), with the mean and the variance of ``count`` scores.

    ``log_gap`` is the log of their mean, less the mean of their logs. ``expected_freedom`` is what
    theory gives, if anything.
    """

    count: int
    freedom: float
    scale: float
    log_gap: float
    expected_freedom: int | None = None

    @classmethod
    def of(cls, scores: Array) -> Self:
        mean = max(float(scores.mean()), EPSILON**2)
        relative_variance = max(float(np.var(scores / mean)), _LEAST_RELATIVE_VARIANCE)
        log_gap = max(-float(log_scores(scores / mean).mean()), _LEAST_RELATIVE_VARIANCE / 2)
        return cls(len(scores), 2 / relative_variance, mean * relative_variance / 2, log_gap)

    @property
    def name(self) -> str:
        return "scaled χ² limit"

    def limit(self, alpha: float) -> float:
        # The fit has an error of its own, so go as much further out as Student's t goes past z.
        level = special.ndtr(special.stdtrit(self.count - 1, alpha) * self._widening)
        return self.scale * float(special.chdtri(self.freedom, max(level, _SMALLEST)))

    def survival(self, scores: Array) -> Array:
        with np.errstate(over="ignore"):
            normal = special.ndtri(special.chdtrc(self.freedom, scores / self.scale))
        return special.stdtr(self.count - 1, normal / self._widening)

    def held_out_survival(self, scores: Array) -> Array:
        # A fitted freedom would absorb a heavy tail near the mean, and still miss it far out.
        freedom = self.expected_freedom or self.freedom
        return special.chdtrc(freedom, scores * (freedom / (self.freedom * self.scale)))

    def as_gamma(self, scores: Array) -> tuple[Array, float]:
        return scores, (self.expected_freedom or self.freedom) / 2

    def draw(self, question: Question, source: Source) -> Draws:
        """Under a gamma likelihood, and a prior that is flat in the logs of both parameters."""
        if isinstance(source, SampledSource):
            shapes, rates = self._sample(source)
        else:
            shapes, rates = self._draw_exactly(source)
        scales = self.freedom * self.scale / rates
        return {
            "threshold": np.minimum(
                scales * special.gammainccinv(shapes, question.alpha), MAGNITUDE
            ),
            "false_alarm_rate": special.gammaincc(shapes, question.limit / scales),
        }

    def describe(self, alpha: float) -> str:
        return f"{self.name} with {self.freedom:.3g} degrees of freedom"

    @property
    def _widening(self) -> float:
        return float(np.sqrt((self.count + 1) / (self.count - 1)))

    @property
    def _rough_shape(self) -> float:
        """Thom's approximation to the most likely shape."""
        return float((1 + np.sqrt(1 + 4 * self.log_gap / 3)) / (4 * self.log_gap))

    def _draw_exactly(self, source: Source) -> tuple[Array, Array]:
        """Shape and rate for scores of mean 1: the rate is conjugate, which leaves one integral."""
        n = self.count
        logs = np.log(self._rough_shape) + _GRID * np.sqrt(2 / (n - 1))
        shapes = np.exp(logs)
        density = n * (shapes * -self.log_gap + _stirling_rest(shapes)) - _stirling_rest(n * shapes)
        masses = special.softmax(density)
        drawn = np.interp(source.rng.random(source.size), np.cumsum(masses) - masses / 2, logs)
        return np.exp(drawn), np.maximum(source.rng.gamma(n * np.exp(drawn)) / n, 1e-100)

    def _sample(self, source: SampledSource) -> tuple[Array, Array]:
        # Two rows with the scores' mean and mean log have the scores' likelihood.
        upper = 1 + np.sqrt(-np.expm1(-2 * self.log_gap))
        constants = {
            "values": np.array([upper, np.exp(-2 * self.log_gap) / upper]),
            "count": np.asarray(float(self.count)),
            "rough_shape": np.asarray(self._rough_shape),
        }
        run = sample_whitened(ScaledChiSquared, _declare, constants, source.rng, source.progressbar)
        drawn = source.keep(run)
        return drawn["shape"], drawn["rate"]


def _stirling_rest(shapes: Array) -> Array:
    """a log a - a - log Γ(a), without the cancellation that spoils it for large a."""
    direct = shapes * np.log(shapes) - shapes - special.gammaln(shapes)
    return np.where(shapes < 1e3, direct, np.log(shapes / (2 * np.pi)) / 2 - 1 / (12 * shapes))


def _declare(constants: Draws) -> Any:
    import pymc as pm

    from priorly.mcmc.models import swappable

    with pm.Model(check_bounds=False, model=None) as model:
        data, free = swappable(constants), pm.Flat("logs_free", shape=2)
        count, rough = data["count"], data["rough_shape"]
        shape = pm.Deterministic("shape", rough * pm.math.exp(free[0] * (2 / count) ** 0.5))
        rate = pm.Deterministic("rate", shape * pm.math.exp(free[1] / (count * rough) ** 0.5))
        pm.Potential(
            "scores", count / 2 * pm.logp(pm.Gamma.dist(shape, rate), data["values"]).sum()
        )
    return model
