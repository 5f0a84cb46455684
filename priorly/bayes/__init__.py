"""Bayesian models with exact updates, each of which can be checked by MCMC."""

from priorly.bayes.arma.model import UnitLindleyARMA
from priorly.bayes.constructors import (
    bernoulli,
    binomial,
    categorical,
    gaussian,
    multinomial,
    poisson,
)
from priorly.bayes.model import Bayes
from priorly.bayes.shares import unit_lindley
from priorly.bayes.standalone import (
    beta,
    gamma,
    hypergeometric,
    regression,
    uniform,
    von_mises_fisher,
)
from priorly.bayes.transformed import (
    exponential,
    geometric,
    inverse_gamma,
    lognormal,
    negative_binomial,
    pareto,
    weibull,
)
from priorly.distributions.g_wishart import GWishart
from priorly.distributions.gaussian_wishart import GaussianWishart
from priorly.distributions.lindley_conjugate import LindleyConjugate
from priorly.distributions.normal_inverse_gamma import NormalInverseGamma

__all__ = [
    "Bayes",
    "GWishart",
    "GaussianWishart",
    "LindleyConjugate",
    "NormalInverseGamma",
    "UnitLindleyARMA",
    "bernoulli",
    "beta",
    "binomial",
    "categorical",
    "exponential",
    "gamma",
    "gaussian",
    "geometric",
    "hypergeometric",
    "inverse_gamma",
    "lognormal",
    "multinomial",
    "negative_binomial",
    "pareto",
    "poisson",
    "regression",
    "uniform",
    "unit_lindley",
    "von_mises_fisher",
    "weibull",
]
