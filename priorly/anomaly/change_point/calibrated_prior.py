"""Calibrate an improper prior on the first rows, so that the odds of a change are defined.

The prior stays flat in the location or the rate, so later segments may lie anywhere. Its arbitrary
constant is that of a unit-information prior: a row and its duplicate are equally probable as one
segment and as two. Parameters that one row cannot identify get a weak proper prior.
"""

from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any, Self

import numpy as np

from priorly.anomaly.change_point.adaptive_scale import AdaptiveScale
from priorly.arrays import Array, diagonal, root_of_sum
from priorly.distributions.normal_inverse_gamma import Quadratic
from priorly.distributions.wishart import Wishart
from priorly.families.base import Family
from priorly.families.normal_mean import NormalMean
from priorly.families.normal_precision import NormalPrecision
from priorly.families.normal_wishart import NormalWishart
from priorly.families.poisson import Gamma
from priorly.families.regression import Regression
from priorly.families.rows import Rows
from priorly.families.uniform import Pareto

_NEGLIGIBLE_VALUE = 1e-100
_FLAT_MEAN_SD = 1e8
_MAX_STEP_SDS = 3.0
_RANK_TOLERANCE = 1e-12


@dataclass(frozen=True)
class CalibratedPrior:
    """``family`` has a proper posterior after any one row. ``rows`` are the calibration rows.

    Each Gaussian row adds ``rounding_covariance`` to the scatter, which bounds the density of ties.
    """

    rows: Rows
    family: Family
    rounding_covariance: Array | None = None
    log_normalizer: float = 0.0

    @classmethod
    def from_rows(cls, prior: Family, rows: Rows) -> Self:
        family, rounding_covariance = _regularize_prior(prior, rows)
        calibrated = cls(rows, family, rounding_covariance)
        if isinstance(family, Regression | NormalPrecision):
            return replace(calibrated, log_normalizer=float(family.log_normalizer()))
        single = family.likelihood.grouped_statistics(rows, np.arange(len(rows)), len(rows))
        once, twice = map(calibrated._integrate_likelihood, (single, single.merge(single)))
        # A row of zero exposure has no information.
        is_informative = rows.all_sizes > 0
        log_ratios = (2 * once - twice)[is_informative] if is_informative.any() else 0.0
        return replace(calibrated, log_normalizer=float(np.median(log_ratios)))

    def compute_log_evidence(self, statistics: Any) -> Array:
        log_evidence = self._integrate_likelihood(statistics) - self.log_normalizer
        # The prior's mass exceeds 1, but a probability cannot, as with zero exposure.
        return np.minimum(log_evidence, 0) if self.family.likelihood.is_discrete else log_evidence

    def _integrate_likelihood(self, statistics: Any) -> Array:
        if self.rounding_covariance is not None:
            rounding = np.asarray(statistics.weight)[..., None, None] * self.rounding_covariance
            statistics = replace(statistics, scatter=statistics.scatter + rounding)
        return self.family.update(statistics).log_normalizer() + statistics.log_base


@singledispatch
def _regularize_prior(prior: Family, rows: Rows) -> tuple[Family, Array | None]:
    """Return the ``family`` and the ``rounding_covariance`` of a `CalibratedPrior`."""
    raise ValueError(
        "model has an improper prior that cannot be calibrated on the data, so the odds of a "
        "change are undefined. Pass a proper prior=, or leave model out."
    )


@_regularize_prior.register
def _regularize_gamma(prior: Gamma, rows: Rows) -> tuple[Family, None]:
    if prior.likelihood.is_discrete:
        return replace(prior, rate=_NEGLIGIBLE_VALUE), None
    # A waiting time of 0 has been rounded, to at most the smallest positive one.
    return replace(prior, rate=_find_min_positive(prior.likelihood.terms(rows)[1])), None


@_regularize_prior.register
def _regularize_pareto(prior: Pareto, rows: Rows) -> tuple[Family, None]:
    return replace(prior, least=_find_min_positive(rows.values)), None


@_regularize_prior.register
def _regularize_mean(prior: NormalMean, rows: Rows) -> tuple[Family, None]:
    # The flat form leaves the residuals out of its normalizer.
    mean = np.median(prior.likelihood.measured(rows)[0], axis=0)
    noise_cholesky = np.tril(np.linalg.inv(prior.likelihood.known["precision_root"]))
    return replace(prior, mean=mean, cholesky=_FLAT_MEAN_SD * noise_cholesky), None


@_regularize_prior.register
def _regularize_precision(
    prior: NormalWishart | NormalPrecision, rows: Rows
) -> tuple[Family, Array]:
    """Center the Wishart on the covariance of successive differences, which few changes affect."""
    values = prior.likelihood.measured(rows)[0]
    scale = AdaptiveScale.of(values)
    unit = np.where(scale.noise > 0, scale.noise, np.where(scale.centre, abs(scale.centre), 1))
    steps = np.diff(values, axis=0) / (np.sqrt(2) * unit)
    steps /= np.abs(steps).max(axis=1, keepdims=True, initial=_MAX_STEP_SDS) / _MAX_STEP_SDS
    # One pseudo-row of uncorrelated noise keeps the covariance positive definite.
    root = unit[:, None] * root_of_sum(steps.T, np.eye(len(unit))) / np.sqrt(len(values))
    nu = len(unit) + 1.0
    family = replace(prior, wishart=Wishart(nu, np.sqrt(nu) * root), is_objective=False)
    return family, np.diag(unit**2 * scale.compute_blur_variance(np.ones(1)))


@_regularize_prior.register
def _regularize_regression(prior: Regression, rows: Rows) -> tuple[Family, None]:
    """Zellner's unit-information prior, centered on the least-squares fit to ``rows``."""
    root = prior.likelihood.statistics(rows).root / np.sqrt(len(rows))
    norms = np.linalg.norm(root, axis=1)
    is_singular = np.abs(diagonal(root)) <= _RANK_TOLERANCE * norms
    ridge = is_singular * np.where(norms > 0, norms, 1)
    # An exact fit has a residual at the level of rounding, not of the response.
    ridge[-1] *= np.sqrt(_RANK_TOLERANCE)
    quadratic = Quadratic(1.0, root_of_sum(root, np.diag(ridge)))
    return replace(prior, quadratic=quadratic, is_objective=False), None


def _find_min_positive(values: Any) -> float:
    return float(values[values > 0].min()) if (values > 0).any() else _NEGLIGIBLE_VALUE
