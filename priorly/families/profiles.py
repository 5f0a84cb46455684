"""What the data alone say of one scalar: its profile likelihood, scaled to an area of 1.

The other parameters take their most likely values at each value of the scalar.
"""

from typing import Any

import numpy as np
from scipy import stats

from priorly.arrays import Array, scaled_spectrum
from priorly.distributions.tabulated import normalised, spread_out
from priorly.distributions.wishart_entries import inverse_chi
from priorly.families.base import Likelihood, Standalone
from priorly.families.gaussian import Gaussian
from priorly.families.lognormal import GAUSSIAN_NAMES, LogNormal
from priorly.families.moments import Moments
from priorly.families.poisson import RateLikelihood


def scaled_likelihood(likelihood: Likelihood, statistics: Any, name: str, entry: int) -> Any:
    """A univariate law, or None while the likelihood has no finite area."""
    if isinstance(likelihood, Standalone):
        return likelihood.profile(statistics, name, entry)
    if isinstance(likelihood, LogNormal):
        if name in ("median", "expected_value"):
            return _get_exponential_profile(likelihood, statistics, name)
        name = GAUSSIAN_NAMES.get(name, name)
    if isinstance(likelihood, Gaussian):
        if name == "mean":
            return _of_mean(likelihood, statistics, entry)
        return _of_spread(likelihood, statistics, name, entry)
    counts = statistics.counts
    if isinstance(likelihood, RateLikelihood):
        shape, exposure = counts + likelihood.powers[name], statistics.exposure
        has_area = exposure and shape > 0
        return likelihood.marginals(name, shape, exposure).frozen(0) if has_area else None
    return stats.beta(counts[entry] + 1, np.delete(counts, entry).sum() + 1)


def _get_exponential_profile(likelihood: LogNormal, moments: Moments, name: str) -> Any:
    """With sigma unknown, the profile falls only as a power of the logarithm, and has no area."""
    if likelihood.precision_root is None:
        return None
    variance = likelihood.precision_root.item() ** -2
    center = moments.mean.item() + (0 if name == "median" else variance / 2)
    squared_error = variance / float(moments.weight)
    return stats.lognorm(np.sqrt(squared_error), scale=np.exp(center + squared_error))


def _of_mean(likelihood: Gaussian, moments: Moments, column: int) -> Any:
    rows, centre = float(moments.weight), moments.mean[column]
    if likelihood.precision_root is not None:
        sd = np.linalg.norm(np.linalg.inv(likelihood.precision_root)[column])
        return stats.norm(centre, sd / np.sqrt(rows))
    if rows <= 1 or (squares := moments.scatter[column, column]) <= 0:
        return None
    return stats.t(rows - 1, centre, np.sqrt(squares / (rows * (rows - 1))))


def _of_spread(likelihood: Gaussian, moments: Moments, name: str, entry: int) -> Any:
    rows, scatter = float(moments.weight), moments.scatter
    if likelihood.mean is not None:
        gap = moments.distance_from(likelihood.mean)
        scatter = scatter + rows * np.outer(gap, gap)
    columns = [entry] if name == "sd" else sorted(set(divmod(entry, likelihood.width)))
    block = np.ix_(columns, columns)
    if not scaled_spectrum(scatter if name == "precision" else scatter[block])[1].all():
        return None
    # A precision speaks of what is left of its columns, once the others are regressed out.
    own = np.linalg.inv(np.linalg.inv(scatter)[block]) if name == "precision" else scatter[block]
    if len(columns) == 2:
        return _off_diagonal(own / rows, rows, name)
    squares = own.item()
    if name == "precision":
        return stats.gamma(rows / 2 + 1, scale=2 / squares)
    if name == "sd":
        return inverse_chi(rows - 1, scale=np.sqrt(squares)) if rows > 1 else None
    return stats.invgamma(rows / 2 - 1, scale=squares / 2) if rows > 2 else None


def _off_diagonal(covariance: Array, rows: float, name: str) -> Any:
    """On standardised columns, the two best diagonal entries are equal."""
    unit = np.sqrt(covariance[0, 0]) * np.sqrt(covariance[1, 1])
    correlation = covariance[0, 1] / unit
    if name == "precision":
        size = 1 / (1 - correlation**2)
        entries = spread_out(-correlation * size, size / np.sqrt(rows))
        best = 0.5 + np.hypot(0.5, entries)
        return normalised(
            entries / unit, rows / 2 * (np.log(best) - 2 * best - 2 * correlation * entries)
        )
    entries = spread_out(correlation, 1 / np.sqrt(rows))
    return normalised(entries * unit, rows / 2 * _best_fit(entries, correlation))


def _best_fit(covariances: Array, correlation: float) -> Array:
    """Twice a row's mean log likelihood, at the best variance v for each covariance c.

    It is a root of v³ − v² + (2rc − c²)v − c², and so an eigenvalue of that cubic's companion.
    """
    c = covariances[:, None]
    companions = np.tile(np.eye(3, k=-1), (len(c), 1, 1))
    companions[:, 0] = np.hstack([np.ones_like(c), c**2 - 2 * correlation * c, c**2])
    variances = np.linalg.eigvals(companions).real
    determinants = np.where(variances > np.abs(c), (variances - c) * (variances + c), np.inf)
    return (-np.log(determinants) - 2 * (variances - correlation * c) / determinants).max(axis=1)
