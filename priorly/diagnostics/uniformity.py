"""An exact test that ranks are uniform, and the simultaneous band that goes with it.

The statistic is the smallest binomial tail probability along the ranks' empirical cdf, which gives
the ends, where a wrong spread shows, as much say as the middle.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from priorly.arrays import Array
from priorly.diagnostics.tails import two_sided


@dataclass(frozen=True)
class Uniformity:
    """For ``count`` ranks, each one of 0 to ``levels − 1``."""

    count: int
    levels: int

    @property
    def shares(self) -> Array:
        """Where the cdf is read: after each rank but the last."""
        return np.arange(1, self.levels) / self.levels

    def cumulative(self, ranks: Array) -> Array:
        return np.bincount(ranks, minlength=self.levels).cumsum()[:-1]

    def p_value(self, ranks: Array) -> float:
        return self._chance_of(
            self._tails[np.arange(self.levels - 1), self.cumulative(ranks)].min()
        )

    def band(self, level: float) -> tuple[Array, Array]:
        """The least and greatest cumulative counts of ranks whose p-value is at least ``level``."""
        candidates = np.unique(self._tails[self._tails >= level / self.levels])
        first = bisect_left(candidates, True, key=lambda tail: self._chance_of(tail) >= level)
        inside = self._tails >= candidates[first]
        return inside.argmax(axis=1), self.count - inside[:, ::-1].argmax(axis=1)

    @cached_property
    def _tails(self) -> Array:
        """The pointwise p-value of every cumulative count at every share."""
        counts, law = np.arange(self.count + 1), stats.binom(self.count, self.shares[:, None])
        masses = law.pmf(counts)
        return two_sided(masses.cumsum(axis=1), masses[:, ::-1].cumsum(axis=1)[:, ::-1])

    @cached_property
    def _step(self) -> Array:
        rate = self.count / self.levels
        return stats.poisson.pmf(np.arange(int(rate + 12 * np.sqrt(rate) + 20)), rate)

    def _chance_of(self, tail: float) -> float:
        """That uniform ranks meet so small a pointwise p-value anywhere."""
        if (union_bound := tail * (self.levels - 1)) < 1e-9:
            return float(union_bound)  # Here the subtraction below would be all rounding.
        # Counts of uniform ranks are independent Poisson counts, given their total.
        masses = np.ones(1)
        for inside in self._tails > tail * (1 + 1e-9):
            masses = np.convolve(masses, self._step)[: self.count + 1]
            masses = masses * inside[: len(masses)]
        stays = np.convolve(masses, self._step)[self.count]
        return float(np.clip(1 - stays / stats.poisson.pmf(self.count, self.count), 0, 1))
