"""The interface's own examples, and published results."""

import numpy as np
import pytest
from scipy import integrate, stats

from priorly import PriorlyWarning, bayes, datasets
from tests.cases import assert_same_posterior
from tests.shared_data import shared_csv

ONE_HOT = np.array([[1, 0], [0, 1], [1, 0], [1, 0]])


@pytest.mark.parametrize(
    ("make", "kernel", "prior", "evidence", "alpha"),
    [
        (bayes.bernoulli, stats.bernoulli(0.3), stats.beta(4, 5), ONE_HOT, [7, 6]),
        (bayes.bernoulli, stats.binom(1, 0.3), stats.dirichlet([4, 5]), [1, 0, 1, 1], [7, 6]),
        (
            bayes.bernoulli,
            stats.multinomial(1, [0.3, 0.7]),
            None,
            stats.bernoulli(0.25),
            [1.25, 1.75],
        ),
        (
            bayes.categorical,
            stats.multinomial(1, [0.7, 0.3]),
            stats.dirichlet([4, 5]),
            ONE_HOT,
            [7, 6],
        ),
        (
            bayes.categorical,
            stats.multinomial(1, [0.3, 0.2, 0.5]),
            stats.dirichlet([3, 2, 4]),
            np.eye(3, dtype=int)[[1, 2, 0, 2]],
            [4, 3, 6],
        ),
        (bayes.categorical, None, None, stats.multinomial(10, [0.25, 0.75]), [3.5, 8.5]),
        (
            bayes.binomial,
            stats.binom(5, 0.3),
            stats.beta(4, 5),
            [[4, 1], [3, 2], [2, 3], [5, 0]],
            [18, 11],
        ),
        (bayes.binomial, stats.binom(5, 0.3), stats.beta(4, 5), [4, 3, 2, 5], [18, 11]),
        (
            bayes.binomial,
            stats.multinomial(5, [0.3, 0.7]),
            stats.beta(4, 5),
            stats.binom(20, 0.7),
            [18, 11],
        ),
        (
            bayes.multinomial,
            stats.multinomial(5, [0.7, 0.3]),
            stats.dirichlet([4, 5]),
            stats.multinomial(20, [0.7, 0.3]),
            [18, 11],
        ),
        (
            bayes.multinomial,
            stats.multinomial(5, [0.3, 0.2, 0.5]),
            stats.dirichlet([3, 2, 4]),
            [[1, 1, 3], [2, 1, 2], [1, 0, 4], [2, 1, 2]],
            [9, 5, 15],
        ),
    ],
)
def test_count_examples(make, kernel, prior, evidence, alpha):
    model = make(kernel=kernel, prior=prior)
    assert model.update_posterior(posterior=evidence) is model
    np.testing.assert_allclose(model.conjugate.alpha, alpha)
    assert model.predictive.n == (1 if kernel is None else model.kernel.n)


def shape_and_rate(gamma):
    assert gamma.dist.name == "gamma"
    return pytest.approx((gamma.mean() ** 2 / gamma.var(), gamma.mean() / gamma.var()))


def test_poisson_examples():
    model = bayes.poisson(kernel=stats.poisson(2.3), prior=stats.gamma(1, 0, 0.5))
    model.update_posterior(posterior=np.array([0, 3, 2, 1, 4, 6]))
    assert shape_and_rate(model.conjugate) == (17, 8)
    assert shape_and_rate(model.compare_posterior(stats.poisson(2.5))) == (19.5, 9)
    assert shape_and_rate(bayes.poisson(prior=stats.erlang(1, 0, 0.5)).conjugate) == (1, 2)
    with pytest.warns(PriorlyWarning, match=r"expon\(scale=1 / 2\)") as caught:
        model = bayes.poisson(kernel=stats.poisson(2.3), prior=stats.expon(2))
    assert caught[0].filename == __file__
    assert shape_and_rate(model.conjugate) == (1, 2)


def test_multivariate_gaussian_examples():
    mean, cov = np.array([1, 2]), np.diag([1.5, 1])
    rows = stats.multivariate_normal(mean + 0.7, cov + 0.45).rvs(30, random_state=1)
    scale = np.linalg.inv(cov + 0.31)

    def posterior(prior):
        model = bayes.gaussian(kernel=stats.multivariate_normal(mean, cov), prior=prior)
        return model.update_posterior(posterior=rows).conjugate

    precision = np.linalg.inv(cov + 0.3) + 30 * np.linalg.inv(cov)
    located = posterior(stats.multivariate_normal(mean + 1, cov + 0.3))
    np.testing.assert_allclose(located.cov, np.linalg.inv(precision))
    assert posterior(stats.wishart(3, scale)).df == 33
    both = posterior(bayes.GaussianWishart(mean + 0.92, 1.4, 3, scale))
    assert (both.beta, both.nu) == (31.4, 33)
    assert (posterior(None).beta, posterior(None).nu) == (30, 29)


def test_univariate_gaussian_examples_match_quadrature():
    kernel, rows = stats.norm(1.2, 1.5), stats.norm(1.5, 0.7).rvs(30, random_state=1)[:, None]

    def posterior_mean(grid, log_density):
        density = np.exp(log_density - log_density.max())
        return pytest.approx(integrate.simpson(grid * density) / integrate.simpson(density))

    grid = np.linspace(1e-6, 8, 4001)
    model = bayes.gaussian(kernel, stats.norm(1.1, 0.9)).update_posterior(rows)
    joint = stats.norm(1.1, 0.9).logpdf(grid) + stats.norm(grid, 1.5).logpdf(rows).sum(axis=0)
    assert model.marginal("mean").mean() == posterior_mean(grid, joint)

    with pytest.warns(PriorlyWarning, match=r"gamma\(3, scale=1 / 5\)"):
        model = bayes.gaussian(kernel, stats.gamma(3, 5)).update_posterior(rows)
    joint = stats.gamma(3, scale=0.2).logpdf(grid) + stats.norm(1.2, grid**-0.5).logpdf(rows).sum(0)
    assert model.marginal("precision").mean() == posterior_mean(grid, joint)

    prior = bayes.GaussianWishart(np.array([1.1]), 0.5, 3, np.array([[1.8]]))
    assert bayes.gaussian(kernel, prior).update_posterior(rows).conjugate.beta == 30.5


def test_a_normal_as_evidence_is_one_row_with_its_scatter():
    mean, cov = np.array([1.0, 2.0]), np.array([[2, 0.5], [0.5, 1]])
    evidence = stats.multivariate_normal(mean, cov)
    rows = evidence.rvs(400_000, random_state=1)
    stated = bayes.gaussian(evidence).update_posterior(evidence, weights=10)
    drawn = bayes.gaussian(evidence).update_posterior(rows, weights=10 / len(rows))
    assert_same_posterior(stated, drawn, rtol=0.01)


def test_placenta_previa():
    for model in (
        bayes.binomial(prior=stats.beta(1, 1)).update_posterior(437, trials=980),
        bayes.binomial().update_posterior(datasets.placenta_previa()),
    ):
        assert model.marginal("p").mean() == pytest.approx(0.446, abs=5e-4)
        assert model.marginal("p").interval(0.95) == pytest.approx((0.415, 0.477), abs=5e-4)


def test_asthma():
    model = bayes.poisson(prior=stats.gamma(3, scale=1 / 5)).update_posterior(3, exposure=2)
    assert shape_and_rate(model.conjugate) == (6, 7)
    assert model.marginal("rate").sf(1) == pytest.approx(0.30, abs=5e-3)


def test_election_poll():
    model = bayes.multinomial().update_posterior(datasets.election_poll())
    p = model.conjugate.rvs(2_000_000, random_state=1)
    assert (p[:, 0] > p[:, 1]).mean() == pytest.approx(0.99997, abs=1.5e-5)


def test_newcomb():
    model = bayes.gaussian().update_posterior(shared_csv("newcomb.csv"))
    assert model.marginal("mean").interval(0.95) == pytest.approx((23.571, 28.854), abs=5e-4)


def test_norm_takes_a_standard_deviation():
    model = bayes.gaussian(stats.norm(0, 3), stats.norm(0, 2)).update_posterior([1])
    assert model.marginal("mean").var() == pytest.approx(36 / 13)
    assert model.predictive.cov.item() == pytest.approx(36 / 13 + 9)


def test_success_comes_first():
    model = bayes.bernoulli(prior=stats.beta(2, 7))
    assert model.predictive.pmf([[1, 0]]) == model.predictive.pmf(1) == pytest.approx(2 / 9)
    five, wanted = model.predictive_for(trials=5), stats.betabinom(5, 2, 7)
    np.testing.assert_allclose(five.pmf(np.arange(7)), wanted.pmf(np.arange(7)))
    assert five.rvs(20_000, 1).var() == pytest.approx(wanted.var(), rel=0.05)


@pytest.mark.parametrize("prior", [stats.norm(0, 2), stats.gamma(2), "reference"])
def test_gaussian_prediction_intervals(prior):
    predictive = bayes.gaussian(stats.norm(), prior).update_posterior([1, -1, 2]).predictive
    low, high = predictive.interval(0.9)
    assert integrate.quad(predictive.pdf, low, high)[0] == pytest.approx(0.9)
    assert predictive.mean() == pytest.approx((low + high) / 2)
