"""Test counts for overdispersion, and fit the predictive that allows for it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np
from scipy import optimize, special

from priorly.anomaly.predictive.overdispersion import (
    BetaBinomial,
    CountKernel,
    DirichletMultinomial,
    GammaPoisson,
    Node,
    OverdispersedPredictive,
    SizeScaling,
    add_excess_zeros,
)
from priorly.arrays import Array, row_blocks
from priorly.families.base import Likelihood
from priorly.families.binomial import Binomial
from priorly.families.multinomial import Multinomial
from priorly.families.poisson import Poisson
from priorly.families.rows import Rows

_KERNELS: dict[type, CountKernel] = {
    Poisson: GammaPoisson(),
    Binomial: BetaBinomial(),
    Multinomial: DirichletMultinomial(),
}
_MIN_ROW_COUNT = 3
# The dispersion is estimated from a sample of this many counts, within these numbers of rows.
_SAMPLED_VALUES, _SAMPLED_ROWS = 100_000, (100, 10_000)
# Lenient, since unnecessary dispersion costs a little power, and ignored dispersion the rate.
_SIGNIFICANCE_LEVEL = 0.05
# The log likelihood that a size scaling must gain to be as probable as none, as in AIC.
_SCALING_PENALTY, _MIN_SCALING_WEIGHT = 1.0, 0.05
# The test is trusted up to this multiple of the median size, and wherever it has so many rows.
_MIN_CUTOFF_RATIO, _MIN_TESTED_ROWS = 4, 20
# The limits on trimming, and its significance level for all the counts together.
_MIN_TRIMMED_ROW_COUNT, _MAX_OUTLIER_FRACTION, _OUTLIER_LEVEL = 10, 0.01, 1e-3
# Strict, since a dispersion already explains a slight excess of zeros.
_ZERO_INFLATION_LEVEL, _MIN_ZERO_COUNT = 0.002, 2
# The grid spans from a prior of this many counts to this relative excess of variance.
_MIN_PRIOR_COUNT, _MIN_EXCESS = 1e-3, 1e-2
_NULL_EXCESS = 1e-6
_GRID_POINTS, _NEGLIGIBLE_LOG_DENSITY = 15, 12.0
_MAX_NODES = 5


@dataclass(frozen=True)
class DispersionFit:
    """``p_value`` is that of the likelihood ratio test of no overdispersion.

    ``excluded`` holds the indices of the rows that were left out: outliers and excess zeros.
    """

    predictive: OverdispersedPredictive
    p_value: float
    excluded: tuple[int, ...] = ()

    @property
    def is_significant(self) -> bool:
        return self.p_value < _SIGNIFICANCE_LEVEL


def fit_dispersion(likelihood: Likelihood, rows: Rows) -> DispersionFit | None:
    """Return None unless ``rows`` are enough counts to estimate a dispersion.

    Without significant overdispersion, the predictive serves only sizes at which the test has
    little power.
    """
    kernel = _KERNELS.get(type(likelihood))
    if kernel is None or np.sum(rows.all_sizes > kernel.min_size) < _MIN_ROW_COUNT:
        return None
    fit = _fit_without_outliers(kernel, rows)
    if not fit.is_significant or rows.values.ndim > 1:
        return fit
    inliers = np.delete(np.arange(len(rows)), list(fit.excluded))
    zeros = inliers[_find_excess_zeros(kernel, rows[inliers])]
    if not len(zeros):
        return fit
    others = np.delete(np.arange(len(rows)), zeros)
    refit = _fit_without_outliers(kernel, rows[others])
    shapes = len(zeros) + 0.5, np.count_nonzero(rows.all_sizes[others]) + 0.5
    predictive = replace(refit.predictive, cutoff=-np.inf, zero_shapes=shapes)
    return DispersionFit(predictive, fit.p_value, (*zeros, *others[list(refit.excluded)]))


def _find_excess_zeros(kernel: CountKernel, rows: Rows) -> Array:
    """Return the indices of the zeros that a zero-inflated fit attributes to its point mass.

    There are none unless a likelihood ratio test prefers that fit to overdispersion alone.
    """
    zeros, no_indices = np.flatnonzero((rows.values == 0) & (rows.all_sizes > 0)), np.empty(0, int)
    is_positive = (rows.values > 0) & (rows.all_sizes > kernel.min_size)
    if len(zeros) < _MIN_ZERO_COUNT or is_positive.sum() < _MIN_ROW_COUNT:
        return no_indices
    profile = _Profile.from_rows(kernel, rows)
    bases = kernel.compute_log_base(Rows(profile.counts[:, 0], sizes=profile.sizes))

    def compute_log_densities(point: Array, counts: Array, sizes: Array) -> Array:
        mean_factor, strength = np.exp(point[:2])
        totals = profile.repeats @ profile.counts
        totals[0] *= mean_factor
        mean = kernel.estimate_mean(totals, np.asarray(profile.repeats @ profile.sizes))
        scaling = replace(profile.scaling, clustered_fraction=special.expit(point[2]))
        strengths = strength * scaling.compute_factors(sizes)
        return kernel.compute_log_kernel(counts, sizes, strengths, mean)

    def compute_loss(point: Array) -> float:
        logs = compute_log_densities(point, profile.counts, profile.sizes) + bases
        if len(point) > 3:
            logs = add_excess_zeros(logs, profile.counts, special.expit(point[3]))
        return -profile.repeats @ logs / profile.repeats.sum()

    def minimize_loss(*start: float) -> optimize.OptimizeResult:
        bounds = optimize.Bounds(np.subtract(start, 10), np.add(start, 10))
        return optimize.minimize(compute_loss, start, bounds=bounds, options={"eps": 1e-5})

    fraction = len(zeros) / np.count_nonzero(rows.all_sizes)
    log_strength = _Profile.from_rows(kernel, rows[is_positive]).find_maximum()[0]
    null = minimize_loss(0, profile.find_maximum()[0], 0)
    inflated = minimize_loss(-np.log1p(-fraction), log_strength, 0, special.logit(fraction))
    gain = max(null.fun - inflated.fun, 0) * profile.repeats.sum()
    if special.ndtr(-np.sqrt(2 * gain)) >= _ZERO_INFLATION_LEVEL:
        return no_indices
    zeros = zeros[np.argsort(rows.all_sizes[zeros], kind="stable")]
    logs = compute_log_densities(inflated.x, kernel.to_counts(rows[zeros]), rows.all_sizes[zeros])
    # Systematic sampling by size, with each zero's posterior probability of being excess.
    cumulative_counts = special.expit(inflated.x[3] - logs).cumsum().round()
    return zeros[np.diff(cumulative_counts, prepend=0) > 0]


def _fit_without_outliers(kernel: CountKernel, rows: Rows) -> DispersionFit:
    fit = _fit_all_rows(kernel, rows)
    if fit.is_significant and (outliers := _find_outliers(fit.predictive, rows)):
        inliers = np.delete(np.arange(len(rows)), outliers)
        return replace(_fit_all_rows(kernel, rows[inliers]), excluded=outliers)
    return fit


def _find_outliers(predictive: OverdispersedPredictive, rows: Rows) -> tuple[int, ...]:
    """Return the indices of the few rows that a fit to the others finds all but impossible.

    One anomaly among the training rows would otherwise pass for overdispersion.
    """
    sizes, counts = rows.all_sizes, predictive.kernel.to_counts(rows)
    if np.sum(sizes > predictive.kernel.min_size) < _MIN_TRIMMED_ROW_COUNT:
        return ()
    expected = np.outer(sizes, predictive.compute_mean())
    variances = np.maximum(expected * predictive.compute_inflation(sizes)[:, None], 1)
    residuals = (counts - expected) ** 2 / variances
    order = np.argsort(-residuals.max(axis=1), kind="stable")
    candidates, others = np.split(order, [math.ceil(_MAX_OUTLIER_FRACTION * len(rows))])
    categories = residuals[candidates].argmax(axis=1)
    cells = Rows(counts[candidates, categories], sizes=sizes[candidates])
    trimmed = refit_predictive(predictive, rows[others])
    tails = np.minimum(*(trimmed.compute_tails(cells, side, categories) for side in (True, False)))
    return tuple(candidates[tails * counts.size < _OUTLIER_LEVEL].tolist())


def _fit_all_rows(kernel: CountKernel, rows: Rows) -> DispersionFit:
    profile = _Profile.from_rows(kernel, rows)
    null = profile.evaluate(np.log([profile.sizes.max() / _NULL_EXCESS]))[0]
    profiles, maxima = [profile], [profile.find_maximum()[1]]
    if np.ptp(profile.sizes) > 0:
        clustered, maximum = profile.fit_scaling()
        profiles.append(clustered)
        maxima.append(maximum - _SCALING_PENALTY)
    p_value = float(special.ndtr(-np.sqrt(2 * max(max(maxima) - null, 0))))
    if p_value >= _SIGNIFICANCE_LEVEL:
        nodes = tuple(profile.build_nodes(1))
        return DispersionFit(OverdispersedPredictive(kernel, nodes, profile.find_cutoff()), p_value)
    weights = special.softmax(maxima)
    weights[weights < _MIN_SCALING_WEIGHT] = 0
    pairs = zip(profiles, weights / weights.sum(), strict=True)
    nodes = tuple(node for one, weight in pairs if weight for node in one.build_nodes(weight))
    return DispersionFit(OverdispersedPredictive(kernel, nodes), p_value)


def refit_predictive(predictive: OverdispersedPredictive, rows: Rows) -> OverdispersedPredictive:
    """Return the predictive from other ``rows``, with the same size scalings and cutoff."""
    if not np.any(rows.all_sizes > predictive.kernel.min_size):
        return predictive
    profile, nodes = _Profile.from_rows(predictive.kernel, rows), []
    for scaling, group in groupby(predictive.nodes, lambda node: node.scaling):
        nodes += replace(profile, scaling=scaling).build_nodes(sum(node.weight for node in group))
    return replace(predictive, nodes=tuple(nodes))


@dataclass(frozen=True)
class _Profile:
    """The likelihood of the log strength, with the mean integrated out by Laplace's method."""

    kernel: CountKernel
    counts: Array
    sizes: Array
    repeats: Array
    scaling: SizeScaling

    @classmethod
    def from_rows(cls, kernel: CountKernel, rows: Rows) -> Self:
        indices = np.flatnonzero(rows.all_sizes > 0)
        row_count = int(np.clip(_SAMPLED_VALUES // rows.values[0].size, *_SAMPLED_ROWS))
        if len(indices) > row_count:
            indices = np.random.default_rng(0).choice(indices, row_count, replace=False)
        rows = rows[indices]
        repeats: Array = np.ones(len(rows))
        if rows.values.ndim == 1:
            _, firsts, repeats = np.unique(rows.values + 1j * rows.all_sizes, True, False, True)
            rows = rows[firsts]
        scaling = SizeScaling(np.exp(np.average(np.log(rows.all_sizes), weights=repeats)))
        return cls(kernel, kernel.to_counts(rows), rows.all_sizes, repeats, scaling)

    def evaluate(self, log_strengths: Array) -> Array:
        logs = np.empty(len(log_strengths))
        for block in row_blocks(len(logs), self.counts.size, 2**18):
            strengths = np.outer(np.exp(log_strengths[block]), self._factors)
            means, sizes = self._estimate_means(strengths)
            terms = self.kernel.compute_log_kernel(
                self.counts, self.sizes, strengths, means[:, None]
            )
            # The information about the log mean. Proportions lose one dimension to their sum.
            information = np.log1p(means * sizes[:, None]).sum(axis=1)
            information -= self.kernel.min_size * np.log1p(sizes)
            logs[block] = terms @ self.repeats - information / 2
        return logs

    def find_maximum(self) -> tuple[float, float]:
        """Return the log strength of maximum likelihood, and that log likelihood."""
        grid, logs = self._fine_grid
        return grid[logs.argmax()], logs.max()

    def fit_scaling(self) -> tuple[_Profile, float]:
        """Return the profile whose clustered fraction has maximum likelihood, and its maximum."""

        def rescale(log_odds: float) -> _Profile:
            fraction = float(special.expit(log_odds))
            return replace(self, scaling=replace(self.scaling, clustered_fraction=fraction))

        # Beyond these log odds, one source of variance dominates at every size.
        low, high = np.log(self.sizes / self.scaling.reference_size)[self._extremes] + [-4, 4]
        starts = [(rescale(odds).find_maximum(), odds) for odds in np.linspace(low, high, 4)[1:]]
        (log_strength, _), log_odds = max(starts, key=lambda start: start[0][1])
        start = np.array([log_strength, log_odds])
        result = optimize.minimize(
            lambda point: -rescale(point[1]).evaluate(point[:1])[0],
            start,
            method="Nelder-Mead",
            bounds=[(None, None), (low, high)],
            options={"initial_simplex": start - np.eye(3, 2) / 2, "xatol": 0.1, "fatol": 0.02},
        )
        return rescale(result.x[1]), -result.fun

    def build_nodes(self, weight: float) -> list[Node]:
        """Return quadrature nodes of the posterior, whose weights sum to ``weight``."""
        grid, logs = self._fine_grid
        strengths = np.outer(np.exp(grid), self._factors)
        # Jeffreys' prior, from the slope of each row's log variance in the log strength.
        slopes = strengths / (strengths + self.kernel.min_size) - strengths / (
            strengths + self.sizes
        )
        masses = special.softmax(logs + np.log(slopes**2 @ self.repeats) / 2)
        # Tails are smooth in the log variance of the largest row.
        nodes, weights = _build_gauss_rule(np.log1p(self._max_size / np.exp(grid)), masses)
        strengths = self._max_size / np.expm1(nodes)
        means, sizes = self._estimate_means(np.outer(strengths, self._factors))
        each = zip(weight * weights, strengths.flat, means, sizes, strict=True)
        return [
            Node(share, strength, self.scaling, mean, size) for share, strength, mean, size in each
        ]

    def find_cutoff(self) -> float:
        """Return the size above which these rows cannot rule out a large overdispersion.

        Toward the variance at size n, a smaller row is worth (its size / n)² rows of size n.
        """
        median = np.quantile(self.sizes, 0.5, method="inverted_cdf", weights=self.repeats)
        candidates = _MIN_CUTOFF_RATIO * median * 2.0 ** np.arange(0, 40, 0.25)
        for size in candidates:
            if self.repeats @ np.minimum(self.sizes / size, 1) ** 2 < _MIN_TESTED_ROWS:
                break
        return float(size)

    def _estimate_means(self, strengths: Array) -> tuple[Array, Array]:
        """Return the inverse-variance weighted mean and its effective size, for each strength."""
        weights = self.repeats / self.kernel.compute_inflation(self.sizes, strengths)
        sizes = weights @ self.sizes
        return self.kernel.estimate_mean(weights @ self.counts, sizes), sizes

    @cached_property
    def _fine_grid(self) -> tuple[Array, Array]:
        """Evenly spaced log strengths that resolve the likelihood, and its values there."""
        size_per_count = self.repeats @ self.sizes / (self.repeats @ self.counts.sum(axis=1) + 0.5)
        high = np.log(self._max_size / _MIN_EXCESS)
        low = min(np.log(_MIN_PRIOR_COUNT * size_per_count), high - 1)
        grid = np.linspace(low, high, max(_GRID_POINTS, int(high - low)))
        while True:
            logs = self.evaluate(grid)
            first, last = np.flatnonzero(logs >= logs.max() - _NEGLIGIBLE_LOG_DENSITY)[[0, -1]]
            if last - first >= _GRID_POINTS // 2 or grid[1] - grid[0] < 1e-3:
                return grid, logs
            grid = np.linspace(
                grid[max(first - 1, 0)], grid[min(last + 1, len(grid) - 1)], _GRID_POINTS
            )

    @cached_property
    def _factors(self) -> Array:
        return self.scaling.compute_factors(self.sizes)

    @property
    def _extremes(self) -> list[np.intp]:
        return [self.sizes.argmin(), self.sizes.argmax()]

    @property
    def _max_size(self) -> float:
        """The largest size, in units in which the strength is the same for every row."""
        return float(np.max(self.sizes / self._factors))


def _build_gauss_rule(points: Array, masses: Array) -> tuple[Array, Array]:
    """Return nodes and weights with the moments of ``masses``. A narrow distribution gets fewer."""
    mean = masses @ points
    node_count = min(1 + int(10 * np.sqrt(masses @ (points - mean) ** 2) + 0.5), _MAX_NODES)
    # The Golub-Welsch algorithm, with the orthonormal polynomials from a QR decomposition.
    basis = np.linalg.qr(np.sqrt(masses)[:, None] * np.vander(points - mean, node_count, True)).Q
    nodes, vectors = np.linalg.eigh(basis.T @ (points[:, None] * basis))
    return nodes, vectors[0] ** 2 / np.sum(vectors[0] ** 2)
