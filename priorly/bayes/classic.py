"""Convert PreliZ distributions and SciPy's random variables to classic frozen distributions.

All other code then reads one interface, for priors, kernels and data alike.
"""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from scipy.stats import _distribution_infrastructure as infrastructure

from priorly.bayes import derived
from priorly.bayes.adapter import adapt
from priorly.bayes.distribution_types import (
    is_defined_in,
    is_preliz,
    is_random_variable,
)
from priorly.inputs.containers import get_row_index
from priorly.mcmc.declaration import create_point_mass_error

_CHECKED_QUANTILES = np.array([0.02, 0.3, 0.6, 0.98])

# The arguments are PreliZ's attributes. Its own to_pymc() passes some with another meaning.
PRELIZ: dict[str, Callable[..., Any]] = {
    "AsymmetricLaplace": lambda kappa, mu, b: stats.laplace_asymmetric(kappa, loc=mu, scale=b),
    "Bernoulli": lambda p: stats.bernoulli(p),
    "Beta": lambda alpha, beta: stats.beta(alpha, beta),
    "BetaBinomial": lambda n, alpha, beta: stats.betabinom(int(n), alpha, beta),
    "BetaPrime": lambda alpha, beta: stats.betaprime(alpha, beta),
    "BetaScaled": lambda alpha, beta, lower, upper: stats.beta(
        alpha, beta, loc=lower, scale=upper - lower
    ),
    "Binomial": lambda n, p: stats.binom(n, p),
    "Categorical": lambda p: stats.multinomial(1, p),
    "Cauchy": lambda alpha, beta: stats.cauchy(loc=alpha, scale=beta),
    "ChiSquared": lambda nu: stats.chi2(nu),
    "Dirichlet": lambda alpha: stats.dirichlet(alpha),
    "DiscreteUniform": lambda lower, upper: stats.randint(lower, upper + 1),
    "ExGaussian": lambda mu, sigma, nu: stats.exponnorm(nu / sigma, loc=mu, scale=sigma),
    "Exponential": lambda lam: stats.expon(scale=1 / lam),
    "Frechet": lambda alpha, sigma: stats.invweibull(alpha, scale=sigma),
    "Gamma": lambda alpha, beta: stats.gamma(alpha, scale=1 / beta),
    "Geometric": lambda p: stats.geom(p),
    "Gumbel": lambda mu, beta: stats.gumbel_r(loc=mu, scale=beta),
    "HalfCauchy": lambda beta: stats.halfcauchy(scale=beta),
    "HalfNormal": lambda sigma: stats.halfnorm(scale=sigma),
    "HalfStudentT": lambda nu, sigma: derived.truncate(stats.t(nu, scale=sigma), 0.0, np.inf),
    "HyperGeometric": lambda N, k, n: stats.hypergeom(N, k, n),
    "InverseGamma": lambda alpha, beta: stats.invgamma(alpha, scale=beta),
    "Kumaraswamy": lambda a, b: derived.raise_to_power(stats.beta(1.0, b), 1 / a),
    "Laplace": lambda mu, b: stats.laplace(loc=mu, scale=b),
    "Logistic": lambda mu, s: stats.logistic(loc=mu, scale=s),
    "LogitNormal": lambda mu, sigma: stats.johnsonsb(-mu / sigma, 1 / sigma),
    "LogLogistic": lambda alpha, beta: stats.fisk(beta, scale=alpha),
    "LogNormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "Moyal": lambda mu, sigma: stats.moyal(loc=mu, scale=sigma),
    "MvNormal": lambda mu, cov: build_multivariate_normal(mu, cov),
    "NegativeBinomial": lambda n, p: stats.nbinom(n, p),
    "Normal": lambda mu, sigma: stats.norm(loc=mu, scale=sigma),
    "Pareto": lambda alpha, m: stats.pareto(alpha, scale=m),
    "Poisson": lambda mu: stats.poisson(mu),
    "Rice": lambda nu, sigma: stats.rice(nu / sigma, scale=sigma),
    "ScaledInverseChiSquared": lambda nu, tau2: stats.invgamma(nu / 2, scale=nu * tau2 / 2),
    "SkewNormal": lambda mu, sigma, alpha: stats.skewnorm(alpha, loc=mu, scale=sigma),
    "SkewStudentT": lambda mu, sigma, a, b: stats.jf_skew_t(a, b, loc=mu, scale=sigma),
    "StudentT": lambda nu, mu, sigma: stats.t(nu, loc=mu, scale=sigma),
    "Triangular": lambda lower, c, upper: stats.triang(
        (c - lower) / (upper - lower), loc=lower, scale=upper - lower
    ),
    "TruncatedNormal": lambda mu, sigma, lower, upper: derived.truncate(
        stats.norm(loc=mu, scale=sigma), lower, upper
    ),
    "Uniform": lambda lower, upper: stats.uniform(loc=lower, scale=upper - lower),
    "VonMises": lambda mu, kappa: derived.unwrap_von_mises(kappa, mu),
    "Wald": lambda mu, lam: stats.invgauss(mu / lam, scale=lam),
    "Weibull": lambda alpha, beta: stats.weibull_min(alpha, scale=beta),
    "Wishart": lambda nu, V: stats.wishart(float(nu), V),
}


def to_classic(value: Any, argument: str = "prior") -> Any:
    """Return the equal classic SciPy distribution. Any other kind of value is returned as it is."""
    if is_random_variable(value):
        return _convert_and_check(value, argument)
    return _convert_preliz(value, argument) if is_preliz(value) else value


def build_multivariate_normal(mean: Any, covariance: Any) -> Any:
    """From the Cholesky factor, since SciPy takes a matrix in very unequal units for singular."""
    factor = np.linalg.cholesky(covariance)
    return stats.multivariate_normal(mean, stats.Covariance.from_cholesky(factor))


def require_continuous(is_discrete: bool, argument: str) -> None:
    if is_discrete:
        raise ValueError(f"{argument} is discrete. Pass a continuous distribution.")


def _create_discrete_error(value: Any, argument: str) -> ValueError:
    return ValueError(
        f"{argument} is a discrete {type(value).__name__}, which no built-in family takes. Pass a "
        "continuous distribution as a prior, or the family's own distribution as a kernel or data."
    )


def _convert_preliz(value: Any, argument: str) -> Any:
    name = type(value).__name__ if is_defined_in(value, "preliz") else ""
    if name in ("Censored", "Hurdle"):
        raise create_point_mass_error(argument)
    if name in PRELIZ:
        names = inspect.signature(PRELIZ[name]).parameters
        return PRELIZ[name](*(_read_parameter(value, key, argument) for key in names))
    if value.kind == "discrete":
        raise _create_discrete_error(value, argument)
    if name == "Truncated":
        bounds = (_read_parameter(value, key, argument) for key in ("lower", "upper"))
        return derived.truncate(_convert_preliz(value.dist, argument), *bounds)
    if name == "Mixture":
        components = [_convert_preliz(part, argument) for part in value.dist]
        return derived.mix(_read_parameter(value, "weights", argument), components)
    return adapt(copy.deepcopy(value))


def _read_parameter(value: Any, name: str, argument: str) -> Any:
    given = getattr(value, name, None)
    parameter = np.array(given, dtype=float)
    if np.isnan(parameter).any():
        raise ValueError(
            f"{argument} is a PreliZ {type(value).__name__} with no value for {name}. "
            "Pass all its parameters, or set them with pz.maxent."
        )
    # The index of a Series names the columns. Only PreliZ's Normal retains one.
    is_labeled = type(value).__name__ == "Normal" and get_row_index(given) is not None
    return copy.deepcopy(given) if is_labeled else parameter[()]


def _convert_and_check(variable: Any, argument: str) -> Any:
    """The conversion reads private attributes, so the variable's own density has the last word."""
    try:
        converted = _convert_random_variable(variable)
    except AttributeError, KeyError:
        converted = None
    if isinstance(variable, infrastructure.DiscreteDistribution):
        if converted is None:
            raise _create_discrete_error(variable, argument)
        return converted
    if converted is not None:
        with np.errstate(all="ignore"):
            points = np.array([converted.ppf(q) for q in _CHECKED_QUANTILES])
            actual, expected = converted.logpdf(points), variable.logpdf(points)
        # The quantiles of a vague prior underflow to the boundary, where conventions differ.
        is_interior = (points > converted.support()[0]) & (points < converted.support()[1])
        if np.allclose(actual[is_interior], expected[is_interior], rtol=1e-6, atol=1e-6):
            return converted
    return adapt(variable)


def _convert_random_variable(variable: Any) -> Any:
    """Raises KeyError for a type that has no classic equivalent."""
    kind = type(variable)
    if kind is stats.Mixture:
        return derived.mix(variable.weights, list(map(to_classic, variable.components)))
    if not is_defined_in(variable, "scipy"):
        raise KeyError(kind)
    if isinstance(variable, stats.Normal):
        return stats.norm(loc=variable.mu, scale=variable.sigma)
    if kind is stats.Uniform:
        return stats.uniform(loc=variable.a, scale=variable.b - variable.a)
    if kind is stats.Logistic:
        return stats.logistic()
    if kind is stats.Binomial:
        return stats.binom(variable.n, variable.p)
    if isinstance(variable, infrastructure.TransformedDistribution):
        return _convert_transformed(variable, to_classic(variable._dist))
    # make_distribution copies the methods of the classic distribution, still bound to it.
    for method in vars(kind).values():
        generator = getattr(method, "__self__", None)
        if isinstance(generator, stats.rv_continuous | stats.rv_discrete):
            shapes = (generator.shapes or "").replace(",", " ").split()
            return generator(*(getattr(variable, shape) for shape in shapes))
    raise KeyError(kind)


def _convert_transformed(variable: Any, base: Any) -> Any:
    kind = type(variable)
    if kind is infrastructure.ShiftedScaledDistribution:
        return derived.shift_and_scale(base, variable.loc, variable.scale)
    if kind is infrastructure.TruncatedDistribution:
        return derived.truncate(base, *variable.support())
    if kind is infrastructure.FoldedDistribution:
        return derived.take_absolute_value(base)
    function = variable._g
    if function in (np.exp, np.log):
        return derived.exponentiate(base) if function is np.exp else derived.take_log(base)
    if "__rtruediv__" in function.__qualname__:
        return derived.raise_to_power(base, -1.0)
    operand = inspect.getclosurevars(function).nonlocals["other"]
    if "__rpow__" in function.__qualname__:
        return derived.exponentiate(derived.shift_and_scale(base, 0.0, np.log(operand)))
    return derived.raise_to_power(base, operand)
