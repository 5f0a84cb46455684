"""Where each likelihood's sufficient statistics lie in their prior predictive distribution."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

from priorly import limits
from priorly.arrays import EPSILON, Array, diagonal, invert_lower, root_of_sum
from priorly.diagnostics.tails import share_at_most, sparseness_tail, two_sided
from priorly.families.base import Family, Standalone
from priorly.families.binomial import Binomial
from priorly.families.failures import Failures
from priorly.families.gaussian import Gaussian
from priorly.families.moments import Moments
from priorly.families.multinomial import Categorical, Multinomial
from priorly.families.normal_mean import NormalMean
from priorly.families.normal_precision import NormalPrecision, add_scatter
from priorly.families.normal_wishart import NormalWishart
from priorly.families.poisson import Gamma, Poisson
from priorly.families.rows import Rows, Totals
from priorly.families.waits import Waits

_MOST_ENUMERATED = 1_000_000


class Tail(NamedTuple):
    """``expected`` is the median under the prior."""

    statistic: str
    observed: float
    expected: float
    p_value: float
    method: str = "exact"


def family_tails(
    prior: Family, statistics: Any, labels: Sequence[Any], count: int, rng: np.random.Generator
) -> list[Tail]:
    """``count`` is the number of simulations, where they are needed."""
    if isinstance(prior, NormalMean | NormalPrecision | NormalWishart):
        return list(_gaussian_tails(prior, statistics, labels))
    if isinstance(prior.likelihood, Gaussian):
        return list(_simulated_gaussian_tails(prior, statistics, labels, count, rng))
    if isinstance(likelihood := prior.likelihood, Standalone | Waits | Failures):
        limits.require_drawable(count, likelihood.free_size)
        totals = likelihood.simulate_totals(prior.draw(rng, (count,)), statistics, labels, rng)
        return [simulated_tail(*total) for total in totals]
    return _count_tails(prior, statistics, labels, count, rng)


def simulated_tail(name: str, observed: float, simulated: Array) -> Tail:
    """Sparseness is judged in the statistic's own units, in which its prior is stated."""
    p_value = sparseness_tail(simulated, observed)
    return Tail(name, observed, float(np.median(simulated)), p_value, "simulation")


def _count_tails(
    prior: Family, statistics: Totals, labels: Sequence[Any], count: int, rng: np.random.Generator
) -> list[Tail]:
    """The chance of totals no more probable than those seen, which add up as one large row."""
    likelihood, totals = prior.likelihood, np.rint(statistics.counts)
    size = float(statistics.exposure if isinstance(likelihood, Poisson) else totals.sum())
    if not size:
        raise ValueError("model has seen no trials or exposure. Update it with some first.")
    if isinstance(prior, Gamma):
        return [_negative_binomial_tail(prior, float(totals), size)]
    name = "total"
    if isinstance(likelihood, Binomial):
        name, totals = "successes", totals[0]
    elif isinstance(likelihood, Categorical):
        likelihood = Multinomial(likelihood.categories)

    def log_mass(values: Array) -> Array:
        ones = np.ones(len(values))
        return prior.log_predictive(Rows(values.astype(float), None, size * ones), ones)

    if prior.is_exact:
        # Totals that are equally probable, as all are under a flat prior, must tie.
        rounding = 1e-9 + 16 * EPSILON * special.gammaln(max(size, np.sum(totals)) + 2)
        bound = float(log_mass(np.asarray(totals)[None])[0] + rounding)
        if isinstance(likelihood, Binomial) and size <= _MOST_ENUMERATED:
            logs = log_mass(np.arange(size + 1))
            masses = special.softmax(logs)
            median = float(np.searchsorted(masses.cumsum(), 0.5))
            return [Tail(name, float(totals), median, min(1.0, masses[logs <= bound].sum()))]
    limits.require_drawable(count, likelihood.width)
    simulated = likelihood.simulate(prior.draw(rng, (count,)), np.array([size]), rng)[:, 0]
    columns, seen = simulated.reshape(count, -1), np.atleast_1d(totals)
    names = [f"count[{label}]" for label in labels] if simulated.ndim > 1 else [name]
    if not prior.is_exact:
        return list(map(simulated_tail, names, seen, columns.T, strict=True))
    # One test covers all the categories. It is shown by the one that lies furthest out.
    medians = np.median(columns, axis=0)
    worst = int(np.argmax(np.abs(seen - medians) / (columns.std(axis=0) + 1)))
    p_value = share_at_most(log_mass(simulated), bound)
    return [Tail(names[worst], seen[worst], medians[worst], p_value, "simulation")]


def _negative_binomial_tail(prior: Gamma, total: float, exposure: float) -> Tail:
    """The mass has one peak, so the totals as improbable as this one form its two tails."""
    law = prior.predictive(exposure)
    mode = math.floor(max(0.0, (prior.shape - 1) * exposure / prior.rate))
    bound = law.pmf(total) * (1 + 1e-10)
    low, high = total, total
    if total <= mode:
        beyond = range(mode + 1, max(limits.COUNT, mode + 1))
        high = mode + 1 + bisect_left(beyond, True, key=lambda count: law.pmf(count) <= bound)
    else:
        low = bisect_left(range(mode + 1), True, key=lambda count: law.pmf(count) > bound) - 1
    p_value = min(1.0, float(law.cdf(low) + law.sf(high - 1)))
    return Tail("total", total, float(law.median()), p_value)


def _gaussian_tails(
    prior: NormalMean | NormalPrecision | NormalWishart, moments: Moments, labels: Sequence[Any]
) -> Iterator[Tail]:
    rows = float(moments.weight)
    if isinstance(prior, NormalMean):
        noise = invert_lower(prior.likelihood.known["precision_root"])
        root = root_of_sum(prior.cholesky, noise / np.sqrt(rows))
        yield from _mean_tails(moments, prior.mean, root, np.inf, labels)
        return
    if isinstance(prior, NormalWishart):
        wishart, df = prior.wishart, rows - 1
        root = wishart.scatter_root * np.sqrt((1 / prior.beta + 1 / rows) / wishart.column_df)
        yield from _mean_tails(moments, prior.mean, root, wishart.column_df, labels)
        gap = np.zeros(wishart.width)
    else:
        wishart, df = prior.wishart, rows
        gap = moments.distance_from(prior.likelihood.known["mean"])
    if df <= 0:
        return
    own = (wishart.scatter_root**2).sum(axis=1)
    squares = np.maximum(diagonal(moments.scatter), 0) + rows * gap**2
    for label, found, unit in zip(labels, squares, own, strict=True):
        yield _spread_tail(f"sd[{label}]", found, unit, df, wishart.column_df)
    # What earlier columns leave unexplained shows a wrong correlation, which no single sd can.
    own = diagonal(wishart.scatter_root) ** 2
    both = diagonal(add_scatter(wishart, moments, gap, moments.weight).scatter_root) ** 2
    for j in range(1, wishart.width):
        found = max(both[j] - own[j], EPSILON * own[j])
        yield _spread_tail(f"residual sd[{labels[j]}]", found, own[j], df, wishart.bartlett_df[j])


def _mean_tails(
    moments: Moments, centre: Array, root: Array, df: float, labels: Sequence[Any]
) -> Iterator[Tail]:
    """Under the prior, the rows' mean is t, or normal, with the scale matrix root rootᵀ."""
    gap, width = moments.distance_from(centre), len(centre)
    p_values = 2 * stats.t.sf(np.abs(gap) / np.linalg.norm(root, axis=1), df)
    yield from map(
        Tail, (f"mean[{label}]" for label in labels), moments.mean, centre, p_values, strict=True
    )
    if width > 1:
        law = stats.chi2(width) if np.isinf(df) else stats.f(width, df, scale=width)
        distance = np.linalg.norm(invert_lower(root) @ gap)
        yield Tail("distance of the mean", distance, np.sqrt(law.median()), law.sf(distance**2))


def _spread_tail(statistic: str, squares: float, unit: float, df: float, prior_df: float) -> Tail:
    law = stats.f(df, prior_df, scale=unit / prior_df)
    variance = squares / df
    p_value = float(two_sided(law.cdf(variance), law.sf(variance)))
    return Tail(statistic, np.sqrt(variance), np.sqrt(law.median()), p_value)


def _simulated_gaussian_tails(
    prior: Family, moments: Moments, labels: Sequence[Any], count: int, rng: np.random.Generator
) -> Iterator[Tail]:
    """Each column's mean and sd, drawn from their own laws so that no row is simulated."""
    known, rows, width = prior.likelihood.known, float(moments.weight), len(labels)
    limits.require_drawable(count, width**2)
    parameters = prior.draw(rng, (count,)) | known
    sds = np.linalg.norm(invert_lower(parameters["precision_root"]), axis=-1)
    squares, df = np.maximum(diagonal(moments.scatter), 0), rows - 1
    if "mean" in known:
        squares, df = squares + rows * moments.distance_from(known["mean"]) ** 2, rows
    else:
        means = parameters["mean"] + sds / np.sqrt(rows) * rng.standard_normal((count, width))
        for label, found, column in zip(labels, moments.mean, means.T, strict=True):
            yield simulated_tail(f"mean[{label}]", found, column)
    if "precision_root" not in known and df > 0:
        spreads = sds * np.sqrt(rng.chisquare(df, (count, width)) / df)
        for label, found, column in zip(labels, np.sqrt(squares / df), spreads.T, strict=True):
            yield simulated_tail(f"sd[{label}]", found, column)
