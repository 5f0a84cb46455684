"""Reading a prior. Evidence for one parameter comes by quadrature, so nothing here compiles."""

import numpy as np
import preliz as pz
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc_extras.prior import Prior
from scipy import integrate, stats

from priorly import PriorConflictWarning, TruncatedPriorWarning, bayes
from priorly.bayes import scipy_kernels
from priorly.mcmc import graphs
from tests.cases import KERNEL, SCALE, assert_same_posterior

COUNTS = np.array([2, 0, 4, 3, 1])
ROWS = KERNEL.rvs(20, random_state=1)


def evidence_by_quadrature(density, low=0, high=60):
    def joint(rate):
        return density(rate) * stats.poisson(rate).pmf(COUNTS).prod()

    return np.log(integrate.quad(joint, low, high, points=[2, 3], epsabs=0, limit=200)[0])


@pytest.mark.parametrize(
    ("make", "plain", "spelling"),
    [
        (bayes.poisson, stats.gamma(3, scale=0.5), lambda: pm.Gamma.dist(3, 2)),
        (bayes.poisson, stats.gamma(4, scale=0.5), lambda: pm.Gamma.dist(mu=2, sigma=1)),
        (bayes.poisson, stats.gamma(3, scale=0.5), lambda: pz.Gamma(3, 2)),
        (bayes.poisson, stats.gamma(3, scale=0.5), lambda: Prior("Gamma", alpha=3, beta=2)),
        (bayes.poisson, stats.gamma(3, scale=0.5), lambda: lambda name: pm.Gamma(name, 3, 2)),
        (bayes.poisson, stats.gamma(1, scale=0.5), lambda: pm.Exponential.dist(2)),
        (bayes.poisson, stats.gamma(1.5, scale=2), lambda: stats.chi2(3)),
        (bayes.bernoulli, stats.beta(2, 3), lambda: pm.Beta.dist(2, 3)),
        (bayes.bernoulli, stats.beta(2, 3), lambda: pz.Beta(2, 3)),
        (bayes.bernoulli, stats.beta(1, 1), lambda: pm.Uniform.dist(0, 1)),
        (bayes.bernoulli, stats.beta(0.5, 0.5), lambda: stats.arcsine()),
        (bayes.categorical, stats.dirichlet([1, 2, 3]), lambda: pm.Dirichlet.dist([1, 2, 3])),
    ],
)
def test_a_conjugate_prior_takes_the_closed_form(make, plain, spelling):
    model = make(prior=spelling()).update_posterior([1, 0, 1, 1])
    assert_same_posterior(model, make(prior=plain).update_posterior([1, 0, 1, 1]), rtol=1e-6)
    assert model.log_evidence_error == 0


@pytest.mark.parametrize(
    ("width", "plain", "spelling"),
    [
        (1, stats.norm(1, 2), lambda: pm.Normal.dist(1, 2)),
        (1, stats.norm(1, 2), lambda: stats.Normal(mu=1, sigma=2)),
        (2, stats.norm([1, 1], 2), lambda: {"mean": Prior("Normal", mu=1, sigma=2)}),
        (2, stats.multivariate_normal([1, 0], SCALE), lambda: pm.MvNormal.dist([1, 0], SCALE)),
        (1, stats.gamma(3, scale=0.5), lambda: {"precision": pm.Gamma.dist(3, 2)}),
        (1, stats.gamma(3, scale=0.5), lambda: {"covariance": pm.InverseGamma.dist(3, 2)}),
        (2, stats.wishart(3, SCALE), lambda: {"precision": pm.Wishart.dist(3, SCALE)}),
        (
            2,
            stats.wishart(3, SCALE),
            lambda: {"covariance": stats.invwishart(3, np.linalg.inv(SCALE))},
        ),
    ],
)
def test_a_conjugate_gaussian_prior_takes_the_closed_form(width, plain, spelling):
    def fitted(prior):
        kernel = stats.norm(KERNEL.mean[:width], 1.2)
        return bayes.gaussian(kernel, prior).update_posterior(ROWS[:, :width])

    assert_same_posterior(fitted(spelling()), fitted(plain), rtol=1e-6)


SHAPES = {"loguniform": (0.5, 9), "truncnorm": (-0.5, 2), "triang": (0.3,)}


@pytest.mark.parametrize("name", [*scipy_kernels.KERNELS, *scipy_kernels._SAME_KERNEL, "nakagami"])
def test_each_kernel_is_scipys_density(name):
    family = getattr(stats, name)
    shapes = SHAPES.get(name.replace("reciprocal", "loguniform"), (3, 1.7)[: family.numargs])
    distribution = family(*shapes, loc=0.4, scale=2.5)
    points = distribution.ppf([0.01, 0.2, 0.6, 0.999])
    found = graphs.evaluate(scipy_kernels.log_density(distribution, pt.as_tensor(points)))
    np.testing.assert_allclose(found, distribution.logpdf(points))


@pytest.mark.parametrize(
    ("spelling", "density"),
    [
        (lambda: stats.lognorm(0.5), stats.lognorm(0.5).pdf),
        (lambda: stats.gamma(2, loc=1), stats.gamma(2, loc=1).pdf),
        (lambda: stats.uniform(2, 1), stats.uniform(2, 1).pdf),
        (lambda: stats.nakagami(2, scale=2), stats.nakagami(2, scale=2).pdf),
        (
            lambda: stats.rv_histogram(([1, 3], [0, 2, 3]), density=False),
            lambda x: (x < 2) / 8 + (2 <= x < 3) * 0.75,
        ),
        (lambda: stats.Uniform(a=2, b=3), stats.uniform(2, 1).pdf),
        (lambda: pz.BetaScaled(2, 2, 2, 3), stats.beta(2, 2, 2, 1).pdf),
        (lambda: stats.invgamma(1e-4, scale=1e-4), stats.invgamma(1e-4, scale=1e-4).pdf),
        (lambda: pm.HalfCauchy.dist(2), stats.halfcauchy(scale=2).pdf),
        (lambda: pz.Weibull(2, 3), stats.weibull_min(2, scale=3).pdf),
        (lambda: Prior("HalfNormal", sigma=2), stats.halfnorm(scale=2).pdf),
        (lambda: Prior("Normal", mu=0, sigma=0.5, transform="exp"), stats.lognorm(0.5).pdf),
        (lambda: lambda name: pm.Normal("log", 0, 0.5).exp(), stats.lognorm(0.5).pdf),
    ],
)
def test_evidence_matches_quadrature(spelling, density):
    model = bayes.poisson(prior=spelling()).update_posterior(COUNTS)
    assert model.log_evidence == pytest.approx(evidence_by_quadrature(density), abs=1e-5)
    assert 0 < model.log_evidence_error < 1e-4


@pytest.mark.parametrize(
    ("spelling", "whole"),
    [
        (lambda: stats.norm(1, 2), stats.norm(1, 2)),
        (lambda: pm.Normal.dist(1, 2), stats.norm(1, 2)),
        (lambda: pm.StudentT.dist(3, mu=1, sigma=2), stats.t(3, 1, 2)),
        (lambda: lambda name: 1 + pm.Normal("offset", 0, 2), stats.norm(1, 2)),
    ],
)
def test_mass_outside_the_range_is_cut_off_and_named(spelling, whole):
    with pytest.warns(
        TruncatedPriorWarning, match=r"\d\d.*% of its mass lies where rate"
    ) as caught:
        model = bayes.poisson(prior=spelling())
    assert caught[0].filename == __file__
    cut = model.marginal("rate")
    assert cut.ppf(0) > 0
    assert cut.cdf(2) == pytest.approx(1 - whole.sf(2) / whole.sf(0), abs=0.02)
    wanted = evidence_by_quadrature(whole.pdf) - whole.logsf(0)
    model.update_posterior(COUNTS)
    assert model.log_evidence == pytest.approx(wanted, abs=4 * model.log_evidence_error)


def test_the_users_dist_is_left_as_it_was():
    prior = pm.LogNormal.dist(0, 1)
    bayes.poisson(prior=prior).update_posterior(COUNTS).to_pymc()
    assert prior.name is None


def test_a_function_that_changes_is_read_again():
    def prior(name):
        return pm.LogNormal(name, centre, 0.5)

    for centre in (0, 1):
        model = bayes.poisson(prior=prior).update_posterior(COUNTS)
        wanted = evidence_by_quadrature(stats.lognorm(0.5, scale=np.exp(centre)).pdf)
        assert model.log_evidence == pytest.approx(wanted, abs=1e-5)


def test_lkj_draws_have_its_beta_marginals():
    prior = {"mean": stats.norm(), "sd": stats.halfnorm(), "correlation": 2.5}
    drawn = bayes.gaussian(stats.norm(np.zeros(4)), prior).to_arviz(500, random_seed=1)["prior"]
    sd, covariance = drawn["sd"].values.reshape(-1, 4), drawn["covariance"].values.reshape(-1, 4, 4)
    assert stats.kstest(sd[:, 3], stats.halfnorm().cdf).pvalue > 1e-3
    for i, j in zip(*np.tril_indices(4, -1), strict=True):
        correlation = covariance[:, i, j] / (sd[:, i] * sd[:, j])
        assert stats.kstest(correlation, stats.beta(3.5, 3.5, -1, 2).cdf).pvalue > 1e-3


def test_a_prior_far_from_the_data_is_named():
    model = bayes.gaussian(prior={"mean": stats.norm(), "sd": stats.halfcauchy()})
    with pytest.warns(PriorConflictWarning, match="data put mean near 1.7e.02"):
        model.update_posterior(170 + ROWS[:, 0])


def two_columns(prior):
    return bayes.gaussian(KERNEL, prior)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bayes.binomial(prior=stats.uniform(2, 1)), "no mass where p can be"),
        (lambda: bayes.binomial(prior=pm.Pareto.dist(2, 1.5)), "no mass where p can be"),
        (lambda: bayes.poisson(prior=pm.Normal.dist(-50, 1)), "no mass where rate can be"),
        (lambda: bayes.poisson(prior=lambda name: -pm.HalfNormal("h")), "no mass where rate"),
        (lambda: bayes.multinomial(prior=pm.HalfNormal.dist(shape=3)), "sum of 1"),
        (lambda: bayes.multinomial(prior=stats.lognorm(1)), "all the categories"),
        (lambda: bayes.poisson(prior=stats.poisson(2)), "discrete"),
        (lambda: bayes.poisson(prior=pm.Poisson.dist(2)), "discrete"),
        (
            lambda: bayes.poisson(prior=pm.Censored.dist(pm.Exponential.dist(1), 0, 4)),
            "point masses",
        ),
        (lambda: bayes.poisson(prior=stats.lognorm(-1)), "invalid arguments"),
        (lambda: bayes.poisson(prior=stats.lognorm), "call it to freeze it"),
        (lambda: bayes.poisson(prior=pm.LogNormal.dist(shape=2)), r"shape \(2,\)"),
        (lambda: bayes.poisson(prior=lambda name: 3.0), "gives no PyMC random variable"),
        (lambda: bayes.poisson(prior=lambda name: pm.Normal(name).exp()), "returns another"),
        (lambda: bayes.poisson(prior=pm.LogNormal.dist(pm.Normal.dist())), "only fixed arguments"),
        (
            lambda: bayes.poisson(prior=pm.HalfFlat.dist()).update_posterior(3).log_evidence,
            "improper",
        ),
        (lambda: bayes.gaussian(prior={"mean": stats.cauchy()}), "kernel= must give"),
        (lambda: two_columns(stats.cauchy()), "a dict that names each parameter"),
        (lambda: two_columns({"mu": stats.norm()}), "has the keys"),
        (lambda: two_columns({"sd": stats.expon(), "precision": stats.expon()}), "one of"),
        (lambda: two_columns({"mean": stats.norm(), "sd": 2.0}), "known value goes in kernel"),
        (lambda: two_columns({"precision": stats.lognorm(1)}), "2 × 2 matrix"),
        (lambda: two_columns({"covariance": stats.wishart(3, SCALE)}), "stats.invwishart"),
        (lambda: two_columns({"mean": lambda name: 2 * pm.Normal("m")}), r"shape \(2,\)"),
    ],
)
def test_a_bad_prior_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
