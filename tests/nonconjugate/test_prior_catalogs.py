"""Every distribution of PreliZ, SciPy and PyMC keeps its own density as a prior.

The density is that of ``to_pymc()``, evaluated without compiling a sampler.
"""

import numpy as np
import preliz as pz
import pymc as pm
import pytest
from pymc.logprob.basic import conditional_logp
from pymc_extras.prior import Prior
from scipy import integrate, stats
from scipy.stats._distr_params import distcont

from priorly import bayes
from priorly.bayes.scipy_kernels import KERNELS

QUANTILES = np.array([0.03, 0.35, 0.6, 0.97])
GAMMA, BETA = stats.make_distribution(stats.gamma), stats.make_distribution(stats.beta)
NORMAL = stats.Normal(mu=0.7, sigma=1.6)


def build_model(prior):
    """The mean of a Gaussian takes any distribution on the line without truncation."""
    return bayes.gaussian(stats.norm(0, 1), {"mean": prior})


def compute_log_density(model, points):
    declared = model.to_pymc()
    variable = declared.free_RVs[0]
    value = variable.type()
    log_density = conditional_logp({variable: value})[value].sum()
    shaped = (np.full((1,) * variable.ndim, point) for point in points)
    return [log_density.eval({value: point}, mode="FAST_COMPILE") for point in shaped]


def assert_has_density(prior, points, expected):
    actual = compute_log_density(build_model(prior), points)
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-6)


PRELIZ_PARAMETERS = {
    "BetaScaled": (2.3, 1.6, -1.0, 3.0),
    "SkewStudentT": (0.4, 1.6, 2.5, 4.0),
    "Triangular": (-1.0, 0.5, 3.0),
    "TruncatedNormal": (1.0, 2.0, 0.5, 4.0),
    "Uniform": (-1.0, 3.0),
}
PRELIZ_PARAMETERS |= dict.fromkeys(
    ("AsymmetricLaplace", "ExGaussian", "SkewNormal", "StudentT"), (2.3, 1.6, 3.1)
)
PRELIZ_PARAMETERS |= dict.fromkeys(
    ("ChiSquared", "Exponential", "HalfCauchy", "HalfNormal"), (2.3,)
)
PRELIZ = {
    kind.__name__: kind(*PRELIZ_PARAMETERS.get(kind.__name__, (2.3, 1.6)))
    for kind in pz.distributions.all_continuous
}
PRELIZ |= {
    "gamma by moments": pz.Gamma(mu=2, sigma=0.5),
    "normal by precision": pz.Normal(1, tau=4),
    "quantile laplace": pz.AsymmetricLaplace(q=0.2, mu=1, b=3),
    "lower bound only": pz.TruncatedNormal(1, 2, lower=0),
    "truncated": pz.Truncated(pz.AsymmetricLaplace(2, 1, 10), -3, None),
    "mixture": pz.Mixture([pz.AsymmetricLaplace(2, 1, 10), pz.Normal(3, 1)], [0.3, 0.7]),
}


@pytest.mark.parametrize("name", PRELIZ)
def test_preliz_prior_keeps_its_density(name):
    prior, points = PRELIZ[name], np.array([0.55, 0.9, 1.7, 2.9])
    points = points[(points > prior.support[0]) & (points < prior.support[1])]
    assert_has_density(prior, points, prior.logpdf(points))


RANDOM_VARIABLES = {
    "standard normal": stats.Normal(),
    "logistic": 2 * stats.Logistic() - 1,
    "uniform": 1 - 2 * stats.Uniform(a=1, b=3),
    "shifted gamma": GAMMA(a=3) * 2 + 5,
    "reflected gamma": 4 - GAMMA(a=3) / 2,
    "reflected beta": 1 - 3 * BETA(a=2, b=5),
    "reflected normal": 1 - 3 * NORMAL,
    "reciprocal": 3 / GAMMA(a=2.5),
    "reciprocal of shifted": 1 / (GAMMA(a=2.5) + 1),
    "truncated normal": stats.truncate(NORMAL, 0) * 2 + 1,
    "truncated in the tail": stats.truncate(GAMMA(a=2) * 3, 30, 40),
    "exp": stats.exp(NORMAL),
    "exp of gamma": stats.exp(GAMMA(a=2)),
    "log": stats.log(GAMMA(a=2)),
    "base 10": 0.1 ** stats.Uniform(a=-1, b=2),
    "square": NORMAL**2,
    "cube": NORMAL**3,
    "half normal": stats.abs(2 * stats.Normal()),
    "folded": stats.abs(NORMAL),
    "mixture": stats.Mixture([NORMAL, GAMMA(a=3) + 1], weights=[0.3, 0.7]),
    "order statistic": stats.order_statistic(NORMAL, r=1, n=3),
}


@pytest.mark.parametrize("name", RANDOM_VARIABLES)
def test_scipy_random_variable_keeps_its_density_and_quantiles(name):
    prior = RANDOM_VARIABLES[name]
    points = prior.icdf(QUANTILES)
    assert_has_density(prior, points, prior.logpdf(points))
    np.testing.assert_allclose(
        build_model(prior).marginal("mean").cdf(points), QUANTILES, atol=0.025
    )


# Any other is evaluated by SciPy itself, as the last four are.
CHECKED = {*KERNELS, "genextreme", "truncpareto", "weibull_max", "wrapcauchy"} - {"vonmises"}
CLASSIC = {name: shapes for name, shapes in distcont if name in CHECKED}


@pytest.mark.parametrize("name", CLASSIC)
def test_classic_scipy_prior_keeps_its_density(name):
    prior = getattr(stats, name)(*CLASSIC[name], loc=0.4, scale=2.5)
    points = prior.ppf([0.2, 0.9])
    assert_has_density(prior, points, prior.logpdf(points))


PYMC = {
    "AsymmetricLaplace": {"kappa": 2.0, "mu": 1.0, "b": 3.0},
    "Beta": {"mu": 0.3, "sigma": 0.1},
    "Cauchy": {"alpha": 1.0, "beta": 2.0},
    "ChiSquared": {"nu": 3.0},
    "ExGaussian": {"mu": 1.0, "sigma": 2.0, "nu": 3.0},
    "Exponential": {"lam": 3.0},
    "Gamma": {"alpha": 2.0, "beta": 3.0},
    "Gumbel": {"mu": 1.0, "beta": 2.0},
    "HalfCauchy": {"beta": 2.0},
    "HalfNormal": {"tau": 3.0},
    "HalfStudentT": {"nu": 4.0, "lam": 3.0},
    "Interpolated": {"x_points": np.array([0.0, 1, 2]), "pdf_points": np.array([1.0, 3, 2])},
    "InverseGamma": {"alpha": 2.0, "beta": 3.0},
    "Kumaraswamy": {"a": 2.0, "b": 3.0},
    "Laplace": {"mu": 1.0, "b": 2.0},
    "LogitNormal": {"mu": 1.0, "sigma": 2.0},
    "Logistic": {"mu": 1.0, "s": 2.0},
    "LogNormal": {"mu": 1.0, "tau": 3.0},
    "Moyal": {"mu": 1.0, "sigma": 2.0},
    "Normal": {"mu": 1.0, "tau": 3.0},
    "NormalMixture": {"w": [0.3, 0.7], "mu": [0.0, 2.0], "sigma": [1.0, 3.0]},
    "Pareto": {"alpha": 2.0, "m": 0.1},
    "Rice": {"nu": 3.0, "sigma": 2.0},
    "SkewNormal": {"mu": 1.0, "sigma": 2.0, "alpha": 3.0},
    "SkewStudentT": {"a": 3.0, "b": 4.0, "mu": 1.0, "sigma": 2.0},
    "StudentT": {"nu": 4.0, "mu": 1.0, "lam": 3.0},
    "Triangular": {"lower": -1.0, "c": 0.5, "upper": 3.0},
    "TruncatedNormal": {"mu": 1.0, "sigma": 2.0, "lower": -1.0},
    "Uniform": {"lower": -1.0, "upper": 3.0},
    "VonMises": {"mu": 2.5, "kappa": 2.0},
    "Wald": {"mu": 2.0, "lam": 3.0, "alpha": 0.1},
    "Weibull": {"alpha": 2.0, "beta": 3.0},
}


@pytest.mark.parametrize("name", PYMC)
def test_pymc_prior_keeps_its_density(name):
    prior, points = getattr(pm, name).dist(**PYMC[name]), np.array([0.2, 0.7])
    expected = [pm.logp(prior, point).eval(mode="FAST_COMPILE") for point in points]
    assert_has_density(prior, points, expected)
    if name not in ("Interpolated", "NormalMixture"):
        assert_has_density(Prior(name, **PYMC[name]), points, expected)


@pytest.mark.parametrize(
    "prior",
    [
        pz.VonMises(2.5, 2),
        pm.VonMises.dist(2.5, 2),
        lambda name: pm.VonMises("angle", 2.5, 2, shape=1) + 0.0,
    ],
)
def test_von_mises_prior_for_a_number_covers_one_period(prior):
    def joint(mean):
        return stats.vonmises(2, loc=2.5).pdf(mean) * stats.norm(mean, 1).pdf(-2.0)

    expected = np.log(integrate.quad(joint, -np.pi, np.pi)[0])
    model = build_model(prior).update_posterior([-2.0])
    assert model.log_evidence == pytest.approx(expected, abs=1e-5)
