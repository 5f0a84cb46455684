"""A proper prior worth about one row, on the scale of a given conjugate prior or mixture."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priorly.arrays import Array, invert_lower, root_of_sum
from priorly.distributions.wishart import Wishart, covariance_cholesky_of
from priorly.families.base import Family
from priorly.families.jeffreys import jeffreys
from priorly.families.mixture import parts_of
from priorly.families.multinomial import Dirichlet
from priorly.families.normal_mean import NormalMean
from priorly.families.normal_precision import NormalPrecision
from priorly.families.normal_wishart import NormalWishart
from priorly.families.poisson import Gamma


def vague_like(family: Family) -> Family:
    log_weights, parts = parts_of(family)
    weights, first, likelihood = np.exp(log_weights), parts[0], family.likelihood
    if isinstance(first, Dirichlet):
        # Probabilities have a scale of their own.
        return jeffreys(likelihood)
    if isinstance(first, Gamma):
        # One event, since a row's worth would depend on the unit of exposure.
        shape = _about_one([one.shape for one in parts])
        return Gamma(shape, shape / (weights @ [one.shape / one.rate for one in parts]), likelihood)
    if isinstance(first, NormalPrecision):
        return NormalPrecision(_vague_wishart(weights, parts), likelihood)
    means = np.array([one.mean for one in parts])
    centre = weights @ means
    between = (means - centre).T * np.sqrt(weights)
    if isinstance(first, NormalMean):
        # The spread of one new row, which is wider than the prior however weak that is.
        within = [np.sqrt(w) * one.cholesky for w, one in zip(weights, parts, strict=True)]
        noise = invert_lower(likelihood.known["precision_root"])
        return NormalMean(centre, root_of_sum(noise, between, *within), likelihood)
    wishart = _vague_wishart(weights, parts)
    # The components' means may lie many sds of a row apart, and the vague part must span them.
    distance = wishart.nu * ((invert_lower(wishart.scatter_root) @ between) ** 2).sum()
    beta = _about_one([one.beta for one in parts]) / (1 + distance)
    return NormalWishart(centre, beta, wishart, likelihood)


def _about_one(worths: Sequence[float]) -> float:
    """One, or less where that would not be vaguer than every component."""
    return min(1.0, float(min(worths)) / 2)


def _vague_wishart(weights: Array, parts: Sequence[Any]) -> Wishart:
    """With the same expected precision, and about one degree of freedom for each variance."""
    laws = [one.wishart for one in parts]
    roots = [
        np.sqrt(weight * law.nu) * invert_lower(law.scatter_root).T
        for weight, law in zip(weights, laws, strict=True)
    ]
    nu = laws[0].width - 1 + _about_one([law.column_df for law in laws])
    return Wishart(nu, np.sqrt(nu) * covariance_cholesky_of(root_of_sum(*roots)))
