"""Every predictive of one number has the methods of a univariate distribution."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

from priorly import bayes, priors
from priorly.mcmc.predictive import drawn_predictive
from tests.cases import CASES

MULTIVARIATE = ("categorical", "multinomial", "gaussian", "graph", "direction")
NAMES = [name for name in CASES if not name.startswith(MULTIVARIATE)] + ["gaussian one column"]
MIXTURES = {
    "binomial": (bayes.binomial, [stats.beta(2, 3.5), stats.beta(9, 4)]),
    "poisson": (bayes.poisson, [stats.gamma(2.5, scale=0.7), stats.gamma(30, scale=0.1)]),
    "geometric": (bayes.geometric, [stats.beta(4, 3.5), stats.beta(9, 14)]),
    "exponential": (bayes.exponential, [stats.gamma(2.5, scale=0.7), stats.gamma(30, scale=0.1)]),
    "gaussian one column": (
        bayes.gaussian,
        [
            bayes.GaussianWishart([0.5], 0.6, 2.3, [[0.4]]),
            bayes.GaussianWishart([2], 4, 8, [[0.2]]),
        ],
    ),
}
PROBABILITIES = np.array([1e-4, 0.05, 0.3, 0.5, 0.8, 0.999])
ROW_COUNT = 40


def get_sizes(name):
    if name.startswith("regression"):
        return {"design": np.array([[1, 2.5]])}
    sizes = {"binomial": {"trials": 20}, "hypergeometric": {"trials": 20}}
    return (sizes | {"poisson": {"exposure": 2.5}}).get(name, {})


def check_discrete(predictive):
    """Compare each method with an enumeration of the pmf."""
    low, high = predictive.support()
    counts = np.arange(low, min(high, 400) + 1)
    masses = predictive.pmf(counts[:, None])[:, 0]
    below, above = np.cumsum(masses), np.cumsum(masses[::-1])[::-1] - masses
    assert masses[0] > 0
    assert below[-1] == pytest.approx(1, abs=1e-9)
    shown = slice(0, 20)
    for method, expected in ("cdf", below[shown]), ("sf", above[shown]):
        assert_allclose(getattr(predictive, method)(counts[shown]), expected, 1e-7)
        assert_allclose(getattr(predictive, method)(counts[shown] + 0.5), expected, 1e-7)
        assert_allclose(np.exp(getattr(predictive, "log" + method)(counts[shown])), expected, 1e-7)
    expected = counts[np.searchsorted(below, PROBABILITIES)]
    assert_array_equal(predictive.ppf(PROBABILITIES), expected)
    assert_array_equal(predictive.isf(1 - PROBABILITIES), expected)
    mean = masses @ counts
    return mean, masses @ (counts - mean) ** 2


def check_continuous(predictive):
    """Compare each method with a quadrature of the pdf."""
    quantiles = np.ravel(predictive.ppf(PROBABILITIES))
    assert_allclose(np.ravel(predictive.isf(1 - PROBABILITIES)), quantiles, 1e-7)
    for method, expected in ("cdf", PROBABILITIES), ("sf", 1 - PROBABILITIES):
        assert_allclose(getattr(predictive, method)(quantiles), expected, 1e-7)
        assert_allclose(np.exp(getattr(predictive, "log" + method)(quantiles)), expected, 1e-7)
    low, high = np.ravel(predictive.support())
    edges = np.concatenate([[low], quantiles, [high]])

    def integrate_panels(function):
        def compute_integrand(x):
            return function(x) * predictive.pdf(x.ravel()).reshape(x.shape)

        return integrate.tanhsinh(compute_integrand, edges[:-1], edges[1:], maxlevel=4).integral

    # The tolerance allows for the kink in the uniform's density.
    assert_allclose(np.cumsum(integrate_panels(np.ones_like)), [*PROBABILITIES, 1], 1e-3)
    if np.isinf(predictive.var()):
        return None
    mean = integrate_panels(np.positive).sum()
    return mean, integrate_panels(lambda x: (x - mean) ** 2).sum()


def check_univariate(predictive):
    moments = (check_discrete if hasattr(predictive, "pmf") else check_continuous)(predictive)
    draws = np.ravel(predictive.rvs(size=4000, random_state=1))
    median = predictive.median()
    assert median == predictive.ppf(0.5)
    assert_allclose(np.ravel(predictive.interval(0.9)), np.ravel(predictive.ppf([0.05, 0.95])))
    assert np.mean(draws <= median) == pytest.approx(predictive.cdf(median), abs=0.03)
    assert len(draws) == 4000
    if moments:
        actual = predictive.mean(), predictive.var(), predictive.std() ** 2
        assert_allclose(np.ravel(actual), [*moments, moments[1]], 1e-3)
    assert pickle.loads(pickle.dumps(predictive)).median() == median


@pytest.mark.parametrize("name", NAMES)
def test_conjugate_predictive_matches_its_density(name):
    check_univariate(CASES[name].fitted(ROW_COUNT).predictive_for(**get_sizes(name)))


@pytest.mark.parametrize("name", MIXTURES)
def test_mixture_predictive_matches_its_density(name):
    constructor, components = MIXTURES[name]
    model = constructor(prior=priors.mixture(components, [0.3, 0.7]))
    model.update_posterior(**CASES[name].rows(np.random.default_rng(0), ROW_COUNT))
    check_univariate(model.predictive_for(**get_sizes(name)))


@pytest.mark.parametrize("name", NAMES)
def test_predictive_from_draws_matches_its_density_and_the_closed_form(name):
    """Exact draws replace MCMC, which would compile a model for each family."""
    model, sizes, rng = CASES[name].fitted(ROW_COUNT), get_sizes(name), np.random.default_rng(0)
    posterior = model.belief.posterior
    draws, size = posterior.draw(rng, (500,)), next(iter(sizes.values()), 1)
    predictive = drawn_predictive(posterior.likelihood, draws, size, rng)
    check_univariate(predictive)
    exact = model.predictive_for(**sizes)
    points = exact.ppf(PROBABILITIES)
    assert_allclose(predictive.cdf(points), exact.cdf(points), atol=0.02)


@pytest.mark.parametrize("prior", [stats.norm(0, 2), stats.gamma(3), "reference"])
def test_one_column_gaussian_predictive_returns_scalars(prior):
    kernel = None if prior == "reference" else stats.norm(1, 3)
    predictive = bayes.gaussian(kernel, prior).update_posterior([1, 4, 0, 2, 7, 3, 1]).predictive
    check_univariate(predictive)
    assert np.shape([predictive.mean(), predictive.cdf(1), *predictive.interval(0.9)]) == (4,)
    assert_array_equal(predictive.logpdf([[1], [2]]), predictive.logpdf([1, 2]))


@pytest.fixture
def successes():
    return bayes.binomial().update_posterior(3, trials=22).predictive_for(trials=20)


def test_binomial_pmf_reads_a_vector_as_counts_of_successes(successes):
    assert_allclose(successes.pmf([5, 6]), [0.108, 0.072], atol=5e-4)
    for counts in [5, 6], [5, 6, 7], [[5, 6, 7], [7, 8, 9]], [[5], [15]], [-1, 2.5, 21], 5:
        assert_allclose(successes.pmf(counts), stats.betabinom(20, 4, 20).pmf(counts))


def test_binomial_pmf_reads_a_table_of_successes_and_failures(successes):
    table = [[5, 15], [6, 14]]
    assert_allclose(successes.logpmf(table), stats.dirichlet_multinomial([4, 20], 20).logpmf(table))


@pytest.mark.parametrize("method", ["pmf", "logpmf", "cdf", "logcdf", "sf", "logsf"])
def test_two_columns_are_always_successes_and_failures(successes, method):
    evaluate, expected = getattr(successes, method), getattr(stats.betabinom(20, 4, 20), method)
    assert_allclose(evaluate([[5, 15], [6, 14]]), expected([5, 6]), strict=True)
    for table in [[3, 19], [4, 17]], [[5, 15], [6, 13]]:
        with pytest.raises(ValueError, match="does not sum to trials=20"):
            evaluate(table)


def test_mixture_ppf_accepts_two_columns_of_probabilities():
    prior = priors.mixture([stats.beta(2, 8), stats.beta(8, 2)])
    predictive = bayes.binomial(prior=prior).predictive_for(trials=20)
    cumulative = stats.betabinom(20, [[2], [8]], [[8], [2]]).cdf(np.arange(21)).mean(axis=0)
    probabilities = [[0.1, 0.9], [0.3, 0.7]]
    assert_array_equal(predictive.ppf(probabilities), cumulative.searchsorted(probabilities))


def test_series_and_booleans_are_observations_whatever_their_sum(successes):
    expected = stats.betabinom(20, 4, 20).pmf([5, 15])
    for series in pd.Series([5, 15]), pl.Series([5, 15]), pd.Series({"a": 5, "b": 15}, name="won"):
        assert_allclose(successes.pmf(series), expected)
    outcome = bayes.bernoulli().update_posterior([1, 1]).predictive
    assert_allclose(outcome.pmf(np.array([True, False])), [0.75, 0.25])
    row = pd.DataFrame({"won": [5], "lost": [15]}).iloc[0]
    for series in row, pd.Series(["won"] * 5 + ["lost"] * 15).value_counts():
        with pytest.raises(ValueError, match="ambiguous"):
            successes.pmf(series)


def test_ambiguous_pairs_are_rejected(successes):
    with pytest.raises(ValueError, match=r"pmf\(5\) or pmf\(\[\[5, 15\]\]\).*\[\[5\], \[15\]\]"):
        successes.pmf([5, 15])
    with pytest.raises(ValueError, match="ambiguous for trials=1"):
        bayes.bernoulli().predictive.pmf([1, 0])
    two_categories = bayes.multinomial().update_posterior([3, 19]).predictive_for(trials=20)
    assert two_categories.pmf([5, 15]) == pytest.approx(successes.pmf(5))
    with pytest.raises(ValueError, match="does not sum to trials=20"):
        two_categories.pmf([5, 6])


@pytest.mark.parametrize("trials", [10**9, 10**12, 10**15])
def test_interval_for_many_trials_approaches_that_of_the_proportion(trials):
    bounds = np.array([[0.05], [0.95]])
    expected = stats.beta(4, 20).ppf(bounds[:, 0])
    population = bayes.hypergeometric(stats.hypergeom(2 * 10**15, 0, 1))
    mixed = bayes.binomial(prior=priors.mixture([stats.beta(1, 1), stats.beta(1, 1)], [0.3, 0.7]))
    for model in bayes.binomial(), population, mixed:
        predictive = model.update_posterior(3, trials=22).predictive_for(trials=trials)
        assert_allclose(np.divide(predictive.interval(0.9), trials), expected, 1e-6)
        assert predictive.pmf(trials // 5) * trials == pytest.approx(stats.beta(4, 20).pdf(0.2))
    predictive = bayes.multinomial().update_posterior([3, 9, 8]).predictive_for(trials=trials)
    expected = stats.beta([4, 10, 9], [19, 13, 14]).ppf(bounds)
    assert_allclose(np.divide(predictive.interval(0.9), trials), expected, 1e-6)


def test_interval_for_many_trials_after_as_many_is_normal():
    trials = 10**12
    model = bayes.binomial().update_posterior(trials // 4, trials=trials)
    expected = stats.norm(trials / 4, np.sqrt(2 * trials * 3 / 16)).interval(0.9)
    assert_allclose(model.predictive_for(trials=trials).interval(0.9), expected, rtol=0, atol=2)


def test_interval_for_many_required_successes_approaches_that_of_the_odds():
    model = bayes.negative_binomial(stats.nbinom(1e12, 0.5), stats.beta(4, 20))
    assert_allclose(
        np.divide(model.predictive.interval(0.9), 1e12), stats.betaprime(20, 4).interval(0.9), 1e-6
    )


@pytest.mark.parametrize(("a", "b"), [(50, 950), (0.5, 0.5), (2, 30), (3e4, 2e4), (3, 2e3)])
def test_binomial_tails_keep_their_digits_far_out(a, b):
    trials = 60_000
    counts = np.arange(trials + 1)
    logs = stats.betabinom(trials, a, b).logpmf(counts)
    predictive = bayes.binomial(prior=stats.beta(a, b)).predictive_for(trials=trials)
    possible = counts[logs > -300]
    for count in np.quantile(possible[:-1], np.linspace(0, 1, 25), method="nearest"):
        expected = special.logsumexp(logs[: count + 1]), special.logsumexp(logs[count + 1 :])
        actual = predictive.logcdf(count), predictive.logsf(count)
        assert_allclose(actual, expected, rtol=0, atol=1e-8)


def test_direction_interval_bounds_each_coordinate():
    known = stats.vonmises_fisher([0.6, 0, -0.8], 8)
    model = bayes.von_mises_fisher().update_posterior(known.rvs(3000, random_state=0))
    expected = np.quantile(known.rvs(50_000, random_state=1), [0.05, 0.95], axis=0)
    assert_allclose(model.predictive.interval(0.9), expected, atol=0.03)
