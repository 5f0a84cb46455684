"""The posterior of a law of scores, given a sample from it: the Bayesian bootstrap, and a tail."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from priorly.anomaly.calibration.sources import Source
from priorly.arrays import EPSILON, Array

_TAIL_SHARE = 0.25
_FEWEST_TAIL_SCORES, _MOST_TAIL_SCORES = 5, 50
# The growth of the log hazard over one mean excess. Half the prior is on a power law (next to
# none), and half is uniform from there to a log-normal above its median (about a half).
_BENDS = np.append(np.full(16, 1e-9), np.linspace(0, 0.5, 33)[1::2])
# In sds of the true quantile's rank, from the middle out.
_KNOT_PLACES = sorted(np.linspace(-4, 5, 25), key=abs)


@dataclass(frozen=True)
class DrawnLaws:
    """Draws of the law behind a sample, known at some of its descending values, the ``knots``.

    ``rarities`` (draws, knots) is minus the log of the chance of passing each. Past the largest,
    the rarity rises at a slope that starts at ``hazard`` and grows exponentially, at the rate
    ``growth``.
    """

    knots: Array
    rarities: Array
    hazard: Array
    growth: Array

    @classmethod
    def draw(
        cls, values: Array, ranks: Array, inflation: float, min_hazard: float, source: Source
    ) -> Self:
        """From descending ``values``, at ``ranks`` that run from 1 to their number.

        ``inflation`` of them are worth one independent value. The prior is `mass_above` them
        all: for independent values, the chance of passing the k-th of n is then Beta(k, n + 1 - k).
        """
        counts = np.diff([1, *ranks, len(values) + 1]) / inflation
        shares = source.shares(np.eye(1, len(counts))[0] * mass_above(inflation), counts)
        rarities = -np.log(np.maximum(np.cumsum(shares[:, :-1], axis=1), np.finfo(float).tiny))
        # The floor gives tied values a tail that ends at once.
        excesses = np.maximum(tail_excesses(values), EPSILON)
        growths = _BENDS / excesses.mean()
        # Each growth's likelihood, with the hazard at the tail's start integrated out.
        exposures = np.expm1(growths[:, None] * excesses).sum(axis=1) / growths
        fits = (growths * excesses.sum() - len(excesses) * np.log(exposures)) / inflation
        chosen = source.rng.choice(len(growths), source.size, p=special.softmax(fits))
        events = _tail_events(rarities, ranks, len(excesses), inflation, source.rng)
        hazard = events / exposures[chosen] * np.exp(growths[chosen] * excesses[0])
        # Below 1 the scores have no mean. A few scores cannot rule that out, but seldom show it.
        hazard = np.maximum(hazard, max(min(1, np.median(hazard) / 1.5), min_hazard))
        return cls(values[ranks - 1], rarities, hazard, growths[chosen])

    def upper_quantile(self, alpha: float) -> Array:
        """The value that each law passes with probability ``alpha``."""
        rarity = -np.log(alpha)
        upper, low, high = self._segment((self.rarities > rarity).sum(axis=1))
        slope = (self.knots[upper] - self.knots[upper + 1]) / np.maximum(high - low, EPSILON)
        within = self.knots[upper] + slope * np.minimum(rarity - high, 0)
        beyond = np.maximum(rarity - self.rarities[:, 0], 0)
        return within + np.log1p(self.growth * beyond / self.hazard) / self.growth

    def survival(self, points: Array) -> Array:
        """Each law's chance of a value strictly above its own one of ``points``."""
        upper, low, high = self._segment(np.searchsorted(-self.knots, -points))
        gap = np.maximum(self.knots[upper] - self.knots[upper + 1], EPSILON)
        within = high - (high - low) * np.maximum(self.knots[upper] - points, 0) / gap
        with np.errstate(over="ignore"):
            beyond = np.expm1(self.growth * np.maximum(points - self.knots[0], 0)) / self.growth
            return np.exp(-np.maximum(within, 0) - self.hazard * beyond)

    def _segment(self, above: Array) -> tuple[Array, Array, Array]:
        """With ``above`` knots over a point: the place of the last, and the rarities around it."""
        draws, upper = np.arange(len(above)), np.clip(above - 1, 0, len(self.knots) - 2)
        return upper, self.rarities[draws, upper + 1], self.rarities[draws, upper]


def mass_above(inflation: float) -> float:
    """The prior mass past the largest value, in independent values.

    Extremes come in shorter runs than the commoner alarms that ``inflation`` is measured on. Its
    square root matches the true rate past the largest of an autoregressive series.
    """
    return float(inflation**-0.5)


def knot_ranks(count: int, alpha: float, wanted: list[int], inflation: float) -> Array:
    """The ends, the ``wanted`` ranks, and some around the quantile's: the rest do not matter."""
    spread = max(np.sqrt(count * alpha * (1 - alpha) * inflation), 2 * inflation)
    around = [round(count * alpha + spread * place) for place in _KNOT_PLACES]
    kept = [1, count]
    for rank in [*wanted, *around]:
        if 1 < rank < count and min(abs(rank - other) for other in kept) >= int(inflation):
            kept.append(rank)
    return np.sort(kept)


def tail_excesses(values: Array) -> Array:
    """How far the top few of the descending ``values`` lie above `find_tail_start`."""
    return values[: _count_tail_values(len(values))] - find_tail_start(values)


def find_tail_start(values: Array) -> float:
    """The largest of the descending ``values`` after the top few, and below the maximum.

    If the top few all tie, the step down to the next distinct value is the tail's only scale.
    """
    rest = values[_count_tail_values(len(values)) :]
    return float(rest[np.argmax(rest < values[0])])


def _count_tail_values(value_count: int) -> int:
    count = np.clip(int(_TAIL_SHARE * value_count), _FEWEST_TAIL_SCORES, _MOST_TAIL_SCORES)
    return min(value_count // 2, int(count))


def _tail_events(
    rarities: Array, ranks: Array, tail: int, inflation: float, rng: np.random.Generator
) -> Array:
    """The tail's hazard times its exposure: a gamma variable, which the rarities partly fix.

    The rarity of the k-th value is Σ_{j≥k} E_j / j, with the E_j standard exponentials, and this
    is the sum of the first ``tail`` of those.
    """
    inside = ranks[ranks <= tail + 1]
    steps = -np.diff(rarities[:, : len(inside)], axis=1)
    known = steps @ (np.diff(inside) / np.diff(special.digamma(inside)))
    return known + inflation * rng.gamma((tail + 1 - inside[-1]) / inflation, size=len(known))
