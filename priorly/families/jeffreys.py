"""Jeffreys' prior for each likelihood. Its posterior is also what the data say on their own."""

from dataclasses import replace

import numpy as np

from priorly.distributions.wishart import Wishart
from priorly.families.base import Family, Likelihood, Standalone
from priorly.families.binomial import Beta, TrialLikelihood
from priorly.families.gaussian import Gaussian
from priorly.families.lognormal_posteriors import match_likelihood
from priorly.families.multinomial import Dirichlet
from priorly.families.normal_mean import NormalMean
from priorly.families.normal_precision import NormalPrecision
from priorly.families.normal_wishart import NormalWishart
from priorly.families.poisson import Gamma, RateLikelihood


def jeffreys(likelihood: Likelihood) -> Family:
    """With a Gaussian's mean and precision both unknown, the rule is applied to each apart.

    For failures before a success it gives the binomial's, which is proper.
    """
    width = likelihood.width
    if isinstance(likelihood, Standalone):
        return likelihood.objective()
    if isinstance(likelihood, RateLikelihood):
        return Gamma(likelihood.jeffreys_shape(), 0.0, likelihood)
    if isinstance(likelihood, TrialLikelihood):
        return Beta(np.full(2, 0.5), likelihood)
    if not isinstance(likelihood, Gaussian):
        return Dirichlet(np.full(width, 0.5), likelihood)
    return match_likelihood(_get_gaussian_prior(likelihood))


def _get_gaussian_prior(likelihood: Gaussian) -> Family:
    width = likelihood.width
    if likelihood.precision_root is not None:
        return NormalMean(np.zeros(width), None, likelihood)
    if likelihood.mean is not None:
        return NormalPrecision(Wishart(0.0, np.zeros((width, width))), likelihood, True)
    return replace(NormalWishart.reference(width), likelihood=likelihood)
