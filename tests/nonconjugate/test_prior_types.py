"""A prior is identified by its type, and a dict key names the parameter that it is for."""

import pickle

import numpy as np
import preliz as pz
import pymc as pm
import pytest
from pytensor.tensor.random import shared_rng
from pytensor.tensor.random.basic import LogNormalRV
from scipy import integrate, stats

import priorly
from priorly import bayes, priors
from tests.cases import KERNEL, SCALE, assert_same_posterior

GAMMA, BETA = stats.make_distribution(stats.gamma), stats.make_distribution(stats.beta)
OUTCOMES, SIZES = [1, 0, 1, 1], [1.1, 1.25, 0.8]


def compute_log_evidence(density, likelihood, low, high, points=None):
    return np.log(integrate.quad(lambda x: density(x) * likelihood(x), low, high, points=points)[0])


def compute_bernoulli_likelihood(p):
    return p**3 * (1 - p)


def iterate_copies(model, directory):
    yield model
    model.save(directory / "model.npz")
    yield priorly.load(directory / "model.npz")
    yield pickle.loads(pickle.dumps(model))


def test_histogram_named_beta_is_a_histogram():
    prior = stats.rv_histogram(([1, 9], [0, 0.5, 1]), density=False, name="beta")
    expected = compute_log_evidence(prior.pdf, compute_bernoulli_likelihood, 0, 1, [0.5])
    for spelling in (prior, prior()):
        model = bayes.bernoulli(prior=spelling).update_posterior(OUTCOMES)
        assert model.log_evidence == pytest.approx(expected, abs=1e-5)


class HalfNormalNamedGamma(type(stats.gamma)):
    def _pdf(self, x, a):
        return stats.halfnorm.pdf(x, scale=a)

    def _logpdf(self, x, a):
        return stats.halfnorm.logpdf(x, scale=a)

    def _cdf(self, x, a):
        return stats.halfnorm.cdf(x, scale=a)

    def _ppf(self, q, a):
        return stats.halfnorm.ppf(q, scale=a)


class LogNormalNamedGamma(LogNormalRV):
    name = "gamma"


def test_subclass_named_gamma_keeps_its_density():
    impostor = HalfNormalNamedGamma(a=0, name="gamma")(3)
    _, lognormal = LogNormalNamedGamma()(1, 0.5, rng=shared_rng(seed=0), return_next_rng=True)
    sources = {
        impostor: stats.halfnorm(scale=3),
        lognormal: stats.lognorm(0.5, scale=np.e),
    }
    for prior, source in sources.items():
        expected = compute_log_evidence(source.pdf, lambda rate: stats.poisson(rate).pmf(2), 0, 50)
        model = bayes.poisson(prior=prior).update_posterior([2])
        assert model.log_evidence == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ValueError, match="kernel cannot be"):
        bayes.gamma(impostor)


def test_custom_dist_named_logit_normal_keeps_its_density():
    def build_square(a, b, size):
        return pm.Beta.dist(a, b, size=size) ** 0.5

    prior = pm.CustomDist.dist(2.0, 3.0, dist=build_square, class_name="LogitNormal")
    expected = compute_log_evidence(
        lambda p: 2 * p * stats.beta(2, 3).pdf(p**2), compute_bernoulli_likelihood, 0, 1
    )
    model = bayes.bernoulli(prior=prior).update_posterior(OUTCOMES)
    assert model.log_evidence == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("prior", [stats.invgamma(3, scale=8), pz.InverseGamma(3, 8)])
def test_weibull_rate_key_names_the_rate(prior, tmp_path):
    def likelihood(rate):
        return stats.weibull_min(2, scale=rate**-0.5).pdf(SIZES).prod()

    model = bayes.weibull(stats.weibull_min(2), {"rate": prior})
    assert model.marginal("rate").mean() == pytest.approx(4, rel=0.05)
    expected = compute_log_evidence(stats.invgamma(3, scale=8).pdf, likelihood, 0, 50)
    for copy in iterate_copies(model.update_posterior(SIZES), tmp_path):
        assert copy.log_evidence == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("constructor", "key", "prior", "data"),
    [
        (bayes.poisson, "rate", stats.gamma(3), OUTCOMES),
        (bayes.bernoulli, "p", stats.beta(2, 3), OUTCOMES),
        (bayes.geometric, "p", stats.beta(2, 3), [1, 3]),
        (bayes.categorical, "p", stats.dirichlet([2, 3]), OUTCOMES),
        (bayes.uniform, "upper", stats.pareto(3), SIZES),
        (bayes.exponential, "rate", stats.gamma(3), SIZES),
        (bayes.unit_lindley, "mu", stats.beta(2, 3), [0.3, 0.4]),
    ],
)
def test_key_may_name_the_only_parameter(constructor, key, prior, data, tmp_path):
    expected = constructor(prior=prior).update_posterior(data)
    for copy in iterate_copies(constructor(prior={key: prior}).update_posterior(data), tmp_path):
        assert_same_posterior(copy, expected)
    with pytest.raises(ValueError, match=f"has the keys.*{key}"):
        constructor(prior={"theta": prior})


ROWS = KERNEL.rvs(8, random_state=1)
EQUIVALENTS = {
    "gamma": (bayes.poisson, OUTCOMES, (None, GAMMA(a=3) / 2), (None, stats.gamma(3, scale=0.5))),
    "reflected beta": (
        bayes.bernoulli,
        OUTCOMES,
        (None, 1 - BETA(a=2, b=5)),
        (None, stats.beta(5, 2)),
    ),
    "scaled beta": (
        bayes.bernoulli,
        OUTCOMES,
        (pz.Bernoulli(0.5), pz.BetaScaled(2, 5, 0, 1)),
        (None, stats.beta(2, 5)),
    ),
    "binomial": (
        bayes.binomial,
        [3, 4],
        (stats.Binomial(n=10, p=0.3), None),
        (stats.binom(10, 0.3), None),
    ),
    "dirichlet": (
        bayes.categorical,
        OUTCOMES,
        (pz.Categorical([0.2, 0.3, 0.5]), pz.Dirichlet([1, 2, 3])),
        (None, stats.dirichlet([1, 2, 3])),
    ),
    "normal": (
        bayes.gaussian,
        SIZES,
        (stats.Normal(mu=0, sigma=2), 3 * stats.Normal() + 1),
        (stats.norm(0, 2), stats.norm(1, 3)),
    ),
    "variance": (
        bayes.gaussian,
        SIZES,
        (pz.Normal(1, 2), 2 / GAMMA(a=3)),
        (stats.norm(1, 2), stats.invgamma(3, scale=2)),
    ),
    "multivariate normal": (
        bayes.gaussian,
        ROWS,
        (pz.MvNormal(KERNEL.mean, KERNEL.cov), pz.MvNormal([1, -2], SCALE)),
        (KERNEL, stats.multivariate_normal([1, -2], SCALE)),
    ),
    "wishart": (
        bayes.gaussian,
        ROWS,
        (KERNEL, pz.Wishart(3, SCALE)),
        (KERNEL, stats.wishart(3, SCALE)),
    ),
    "lognormal": (
        bayes.lognormal,
        SIZES,
        (stats.exp(stats.Normal(mu=1, sigma=2)), None),
        (stats.lognorm(2, scale=np.e), None),
    ),
    "weibull": (
        bayes.weibull,
        SIZES,
        (pz.Weibull(2, 1), pz.Gamma(3, 2)),
        (stats.weibull_min(2), stats.gamma(3, scale=0.5)),
    ),
    "gamma kernel": (bayes.gamma, SIZES, (GAMMA(a=2), None), (stats.gamma(2), None)),
    "pareto": (
        bayes.uniform,
        SIZES,
        (stats.Uniform(a=0, b=1), pz.Pareto(3, 2)),
        (None, stats.pareto(3, scale=2)),
    ),
    "negative binomial": (
        bayes.negative_binomial,
        [3, 0],
        (pz.NegativeBinomial(mu=3, alpha=2), None),
        (stats.nbinom(2, 0.5), None),
    ),
    "von Mises": (
        bayes.von_mises_fisher,
        [[0, 1], [1, 0]],
        (pz.VonMises(0, 3), pz.VonMises(1, 2)),
        (stats.vonmises(3), stats.vonmises(2, loc=1)),
    ),
    "mixture of betas": (
        bayes.bernoulli,
        OUTCOMES,
        (None, stats.Mixture([BETA(a=2, b=8), BETA(a=8, b=2)], weights=[0.3, 0.7])),
        (None, priors.mixture([stats.beta(2, 8), stats.beta(8, 2)], [0.3, 0.7])),
    ),
    "mixture of normals": (
        bayes.gaussian,
        SIZES,
        (stats.norm(), {"mean": pz.Mixture([pz.Normal(0, 1), pz.Normal(2, 3)], [0.3, 0.7])}),
        (stats.norm(), priors.mixture([stats.norm(0, 1), stats.norm(2, 3)], [0.3, 0.7])),
    ),
    "robustified": (
        bayes.poisson,
        OUTCOMES,
        (None, priors.robustify(GAMMA(a=3))),
        (None, priors.robustify(stats.gamma(3))),
    ),
}


@pytest.mark.parametrize("name", EQUIVALENTS)
def test_closed_form_is_that_of_classic_scipy_and_saves(name, tmp_path):
    constructor, data, arguments, classic_arguments = EQUIVALENTS[name]
    expected = constructor(*classic_arguments).update_posterior(data).summary()
    for copy in iterate_copies(constructor(*arguments).update_posterior(data), tmp_path):
        np.testing.assert_allclose(copy.summary(), expected, rtol=1e-9)


@pytest.mark.parametrize(
    "prior",
    [
        pz.TruncatedNormal(1, 2, lower=0),
        pz.HalfStudentT(3, 2),
        pz.Kumaraswamy(2, 3),
        stats.truncate(GAMMA(a=2) * 3, 1, 9),
        stats.exp(stats.Logistic()),
        stats.Mixture([GAMMA(a=2), stats.Uniform(a=1, b=3)], weights=[0.4, 0.6]),
    ],
    ids=str,
)
def test_sampled_prior_saves(prior, tmp_path):
    def likelihood(rate):
        return stats.poisson(rate).pmf(1)

    high = min(40, (prior.support() if callable(prior.support) else prior.support)[1])
    expected = compute_log_evidence(
        prior.pdf, likelihood, 0, high, [0.5, 1, 3][: 3 if high > 3 else 1]
    )
    for copy in iterate_copies(bayes.poisson(prior=prior).update_posterior([1]), tmp_path):
        assert copy.log_evidence == pytest.approx(expected, abs=1e-4)


def test_random_variable_counts_as_data():
    actual = bayes.gaussian(stats.norm(), stats.norm()).update_posterior(
        stats.Normal(mu=2, sigma=1)
    )
    assert actual.marginal("mean").mean() == pytest.approx(1)


def test_custom_family_takes_a_random_variable():
    model = bayes.Bayes("shift", prior=stats.Normal(), update_conjugate=lambda x, y: x + y.sum())
    assert model.update_posterior([1.0, 2.0]).marginal("theta").mean() == pytest.approx(3)


@pytest.mark.parametrize(
    ("build_prior", "message"),
    [
        (lambda: pm.HurdleGamma.dist(0.5, 2, 3), "point masses"),
        (lambda: lambda name: pm.HurdleLogNormal(name, 0.5, 0, 1), "point masses"),
        (
            lambda: lambda name: pm.Gamma(name, 2, 1 + pm.HurdleGamma("b", 0.5, 2, 3)),
            "point masses",
        ),
        (lambda: pm.DiracDelta.dist(2.0), "point masses"),
        (
            lambda: pm.Mixture.dist(
                [0.5, 0.5], [pm.Censored.dist(pm.Gamma.dist(2, 1), 0, 2), pm.Gamma.dist(3, 1)]
            ),
            "point masses",
        ),
        (
            lambda: pm.CustomDist.dist(dist=lambda size: pm.Normal.dist(size=size).clip(0, 2)),
            "point masses",
        ),
        (lambda: pz.Hurdle(pz.Gamma(2, 3), 0.5), "point masses"),
        (lambda: pz.Censored(pz.Gamma(2, 3), 0, 1), "point masses"),
        (lambda: stats.Binomial(n=10, p=0.3), "discrete"),
        (lambda: stats.make_distribution(stats.poisson)(mu=2), "discrete"),
        (lambda: pz.ZeroInflatedPoisson(0.5, 2), "discrete"),
        (lambda: pz.Truncated(pz.Poisson(2), 1, 5), "discrete"),
        (lambda: stats.Normal, "Call it with its parameters"),
        (lambda: pm.Gamma.dist(2, 1, shape=3), "one finite number"),
        (lambda: pz.Gamma(), "no value for alpha"),
        (lambda: stats.truncate(GAMMA(a=[2, 3]), 1, 5), "arrays as parameters"),
    ],
)
def test_prior_without_a_density_is_refused(build_prior, message):
    with pytest.raises(ValueError, match=message):
        bayes.poisson(prior=build_prior())


def test_html_shows_a_derived_prior():
    html = bayes.poisson(prior=pz.HalfStudentT(3, 2))._repr_html_()
    assert "truncate(t(3.0, scale=2.0), 0, inf)" in html
