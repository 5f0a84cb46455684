"""The population that groups of counts come from, and the prior that best stands for it.

A population has a ``mean`` and a ``strength``, in trials or exposure: Dirichlet(strength × mean),
or Gamma(strength × mean, rate = strength). A group of size n is drawn to the mean by the share
strength / (strength + n). For the median group that share has a uniform prior, which keeps the
strength finite when the groups look alike. The mean's prior is worth half a count a category.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize, special

from priorly.arrays import Array

HALF = 0.5
# The quadrature over the log of the strength, either side of its mode.
_NODES, _REACH = 21, 6.0


@dataclass(frozen=True, eq=False)
class Population(ABC):
    """``counts`` is (groups, categories), and ``sizes`` has each group's trials or exposure.

    A *point* is the mean's free coordinates, and then the log of the strength.
    """

    counts: Array
    sizes: Array

    @abstractmethod
    def mean_at(self, free: Array) -> Array:
        """Leading axes are draws."""

    @abstractmethod
    def guess(self, strength: float) -> tuple[Array, Array]:
        """Roughly the best free coordinates at this strength, and the mean that each governs."""

    @abstractmethod
    def log_density(self, point: Array) -> tuple[float, Array]:
        """The log posterior up to a constant, and its gradient."""

    @abstractmethod
    def moments(self, alpha: Array, total: Array) -> tuple[Array, Array]:
        """The mean and variance of a group's parameter, given its posterior counts and size."""

    @abstractmethod
    def draw(self, alpha: Array, total: Array, rng: np.random.Generator) -> Array: ...

    @cached_property
    def typical_size(self) -> float:
        return float(np.median(self.sizes[self.sizes > 0]))

    @cached_property
    def mode(self) -> Array:
        """Sought from the best of a ladder of strengths, as there can be more than one peak."""
        low, high = np.log([self._weakest, 10 * self.sizes.sum() + 10 * self._weakest])
        ladder = [np.append(self.guess(np.exp(s))[0], s) for s in np.arange(low, high)]
        start = max(ladder, key=lambda point: self.log_density(point)[0])
        strength, height = np.exp(start[-1]), self.log_density(start)[0]
        information = np.append(self.guess(strength)[1] * self.worth(strength), len(self.sizes) / 4)
        units = 1 / np.sqrt(1 + information)

        def cost(steps: Array) -> tuple[float, Array]:
            value, gradient = self.log_density(start + units * steps)
            return height - value, -units * gradient

        bounds = [(-30 / unit, 30 / unit) for unit in units]
        found = optimize.minimize(
            cost, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-4}
        )
        return start + units * found.x

    def estimate(self) -> tuple[Array, float]:
        """The mean and strength that make the median group as uncertain as the full model does.

        The mode alone would treat both as known, and its intervals cover too seldom.
        """
        strengths, weights = self._posterior_of_strength()
        shares = strengths / (strengths + self.typical_size)
        # A share B that is itself in doubt adds var(B) / E(B) to the 1 − B of a known one.
        share = (weights @ shares) ** 3 / (weights @ shares**2)
        strength = float(self.typical_size * share / (1 - share))
        mean = self.mean_at(self._free_at(strength))
        return mean, float(1 / (1 / strength + 1 / self.worth(strength)))

    def _posterior_of_strength(self) -> tuple[Array, Array]:
        """Nodes and weights. The mean is integrated out by Laplace's method."""
        least_spread = min(0.5, 1 / np.sqrt(self.counts.size))
        reach = np.arcsinh(_REACH / least_spread)
        steps = np.linspace(-reach, reach, _NODES)
        strengths = np.exp(self.mode[-1] + least_spread * np.sinh(steps))
        heights = [self._log_marginal(float(strength)) for strength in strengths]
        return strengths, special.softmax(heights + np.log(np.cosh(steps)))

    def _log_marginal(self, strength: float) -> float:
        height, _ = self.log_density(np.append(self._free_at(strength), np.log(strength)))
        return height - np.log1p(self.guess(strength)[1] * self.worth(strength)).sum() / 2

    def _free_at(self, strength: float) -> Array:
        """Nearly the best free coordinates: the guess, less its error at the mode."""
        return self.guess(strength)[0] + self._error_of_guess

    @cached_property
    def _error_of_guess(self) -> Array:
        return self.mode[:-1] - self.guess(np.exp(self.mode[-1]))[0]

    def worth(self, strength: float) -> float:
        """The trials or exposure that all the groups together are worth to the mean."""
        return float(self.sizes @ self._discounts(strength))

    @property
    def _weakest(self) -> float:
        """A strength at which the prior holds a hundredth of a count."""
        return 0.01 * self.sizes.sum() / (self.counts.sum() + HALF)

    def _discounts(self, strength: float) -> Array:
        return strength / (strength + self.sizes)

    def _weighted_counts(self, strength: float) -> Array:
        return self._discounts(strength) @ self.counts + HALF

    @cached_property
    def _tallies(self) -> list[tuple[Array, Array]]:
        return [np.unique(column, return_counts=True) for column in self.counts.T]

    def _of_counts(self, alpha: Array) -> tuple[float, Array]:
        """The terms that each category's counts give, and their slopes in log alpha."""
        values, slopes = np.transpose(list(map(_summed_rising, alpha, self._tallies, strict=True)))
        return float(values.sum()), slopes

    def _strength_prior(self, log_strength: float) -> tuple[float, float]:
        odds = log_strength - np.log(self.typical_size)
        return special.log_expit(odds) + special.log_expit(-odds), -np.tanh(odds / 2)


class Shares(Population):
    """The free coordinates are the log odds of each category against the commonest."""

    @cached_property
    def commonest(self) -> int:
        return int(np.argmax(self.counts.sum(axis=0)))

    def mean_at(self, free: Array) -> Array:
        return special.softmax(np.insert(free, self.commonest, 0, axis=-1), axis=-1)

    def guess(self, strength: float) -> tuple[Array, Array]:
        counts = self._weighted_counts(strength)
        others = np.delete(counts, self.commonest)
        return np.log(others / counts[self.commonest]), others / counts.sum()

    def log_density(self, point: Array) -> tuple[float, Array]:
        mean, strength = self.mean_at(point[:-1]), np.exp(point[-1])
        value, slopes = self._of_counts(strength * mean)
        of_sizes, size_slope = _summed_rising(strength, self._size_tally)
        prior, prior_slope = self._strength_prior(point[-1])
        pulls = np.delete((slopes + HALF) - mean * (slopes + HALF).sum(), self.commonest)
        value += prior - of_sizes + HALF * np.log(mean).sum()
        return value, np.append(pulls, slopes.sum() - size_slope + prior_slope)

    def moments(self, alpha: Array, total: Array) -> tuple[Array, Array]:
        mean = alpha / total
        return mean, mean * (1 - mean) / (total + 1)

    def draw(self, alpha: Array, total: Array, rng: np.random.Generator) -> Array:
        # In logs, since a gamma draw of a small shape can round to zero.
        logs = np.log(rng.gamma(alpha + 1)) - rng.standard_exponential(alpha.shape) / alpha
        return special.softmax(logs, axis=-1)

    @cached_property
    def _size_tally(self) -> tuple[Array, Array]:
        return np.unique(self.sizes, return_counts=True)


class Rates(Population):
    """The one free coordinate is the log of the mean."""

    @cached_property
    def highest(self) -> float:
        """The expected mean under its prior, which must be vague in whatever unit is used."""
        seen = self.sizes > 0
        return float(np.max((self.counts[seen, 0] + HALF) / self.sizes[seen]))

    def mean_at(self, free: Array) -> Array:
        return np.exp(free)

    def guess(self, strength: float) -> tuple[Array, Array]:
        mean = self._weighted_counts(strength) / (self.worth(strength) + HALF / self.highest)
        return np.log(mean), mean

    def log_density(self, point: Array) -> tuple[float, Array]:
        (mean, strength), counts = np.exp(point), self.counts[:, 0]
        shape, growths = mean * strength, np.log1p(self.sizes / strength)
        value, (slope,) = self._of_counts(np.array([shape]))
        prior, prior_slope = self._strength_prior(point[-1])
        value += prior + HALF * (point[0] - mean / self.highest)
        value -= (shape + counts) @ growths + counts.sum() * point[-1]
        slope -= shape * growths.sum()
        by_strength = (mean * self.sizes - counts) @ self._discounts(strength) + prior_slope
        return value, slope + np.array([HALF * (1 - mean / self.highest), by_strength])

    def moments(self, alpha: Array, total: Array) -> tuple[Array, Array]:
        return alpha / total, alpha / total**2

    def draw(self, alpha: Array, total: Array, rng: np.random.Generator) -> Array:
        return rng.gamma(alpha) / total


def log_rising(start: Any, counts: Any, xp: Any = np, gammaln: Any = special.gammaln) -> Any:
    """log Γ(start + counts) / Γ(start), in NumPy or PyTensor.

    For a large start the difference would cancel, and Stirling's formula is exact.
    """
    stirling = (start - 0.5) * xp.log1p(counts / start) + counts * (xp.log(start + counts) - 1)
    return xp.where(start > 1e7, stirling, gammaln(start + counts) - gammaln(start))


def _summed_rising(start: Any, tally: tuple[Array, Array]) -> tuple[float, float]:
    """The sum of `log_rising` over tallied counts, and its slope in log start."""
    counts, repeats = tally
    value = repeats @ log_rising(start, counts)
    return value, start * (repeats @ (special.digamma(start + counts) - special.digamma(start)))
