import tracemalloc

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

from priorly import bayes, datasets
from priorly.diagnostics import predictive_check
from tests.cases import CASES, every_case
from tests.diagnostics.models import COUNTS, simulate_waits, two_humps
from tests.shared_data import shared_csv
from tests.waiting_times import WAITS, shape_and_rate, waiting_model


def test_newcombs_minimum_fails_and_his_sd_does_not():
    model = bayes.gaussian().update_posterior(shared_csv("newcomb.csv"))
    found = predictive_check(model, "min", random_seed=1)
    assert (found.status, found.observed) == ("fails", -44)
    assert found.replicates.min() > -44
    assert predictive_check(model, "sd", random_seed=1)


def test_tweets_are_too_dispersed_for_poisson():
    model = bayes.poisson().update_posterior(shared_csv("tweet_counts.csv")["value"])
    found = predictive_check(model, "dispersion", draws=200, random_seed=1)
    assert not found
    assert found.observed == pytest.approx(6.9, abs=0.05)
    assert found.replicates.mean() == pytest.approx(1, abs=0.01)


def test_horse_kicks_pass():
    model = bayes.poisson().update_posterior(datasets.horse_kicks()["deaths"])
    for statistic in "dispersion", "zeros", "max":
        assert predictive_check(model, statistic, random_seed=1)


@every_case
def test_rows_from_the_likelihood_pass(case):
    assert predictive_check(case.fitted(40), np.std, random_seed=1, significance_level=0.01)


@pytest.mark.parametrize(("group", "alpha"), [("prior", (2, 6)), ("posterior", (8, 10))])
def test_the_p_value_counts_ties_as_the_beta_binomial_does(group, alpha):
    model = bayes.bernoulli(prior=stats.beta(2, 6)).update_posterior([1] * 6 + [0] * 4)
    found = predictive_check(model, np.sum, group=group, draws=20_000, random_seed=1)
    assert found.p_value == pytest.approx(2 * stats.betabinom.sf(5, 10, *alpha), abs=0.02)


def test_a_statistic_that_always_ties_passes():
    model = bayes.poisson(prior=stats.gamma(1, scale=1e-9)).update_posterior([0, 0, 0])
    for statistic in "max", "dispersion", "skewness", "autocorrelation":
        assert predictive_check(model, statistic, random_seed=1).p_value == 1


@pytest.mark.parametrize("name", ["poisson", "binomial"])
def test_dispersion_allows_for_exposure_and_trials(name):
    found = predictive_check(CASES[name].fitted(300), "dispersion", random_seed=1)
    assert found.replicates.mean() == pytest.approx(1, abs=0.02)


def test_named_statistics_of_a_named_column():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["a", "b"])
    table["b"] = np.exp(np.sort(table["b"]))
    model = bayes.gaussian().update_posterior(table)
    skewness = predictive_check(model, "skewness", column="b", random_seed=1)
    assert skewness.observed == pytest.approx(stats.skew(table["b"]))
    assert not skewness
    assert not predictive_check(model, "autocorrelation", column="b", random_seed=1)
    assert predictive_check(model, "autocorrelation", column="a", random_seed=1)


def test_the_prior_predictive_of_a_mixture():
    model = two_humps().update_posterior([1, 0, 2])
    found = predictive_check(model, "mean", group="prior", draws=4000, random_seed=1)
    assert (found.replicates > 10).mean() == pytest.approx(0.3, abs=0.03)


def test_a_statistic_may_change_its_argument():
    def smallest(values):
        values.sort()
        return values[0]

    model = waiting_model().update_posterior(WAITS)
    predictive_check(model, smallest, simulate=simulate_waits, draws=50)
    np.testing.assert_array_equal(model.belief.rows(None), WAITS)


def test_memory_is_bounded():
    model = bayes.gaussian().update_posterior(np.random.default_rng(0).normal(size=20_000))
    tracemalloc.start()
    predictive_check(model, "max", draws=500, random_seed=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 500 * 20_000 * 8 / 4


@pytest.mark.parametrize("simulate", [None, simulate_waits])
def test_a_family_of_your_own(simulate):
    options = {"simulate": simulate, "draws": 200, "random_seed": 1}
    assert predictive_check(waiting_model().update_posterior(WAITS), "sd", **options)
    assert not predictive_check(waiting_model().update_posterior(WAITS + 3), "sd", **options)


def test_a_column_that_is_not_observed_stays_fixed():
    def pymc_model(prior, rows):
        with pm.Model() as model:
            rate = pm.Gamma("rate", *shape_and_rate(prior))
            pm.Poisson("y", rate * rows[:, 1], observed=rows[:, 0])
        return model

    def update(gamma, rows):
        shape, rate = np.add(shape_and_rate(gamma), rows.sum(axis=0))
        return stats.gamma(shape, scale=1 / rate)

    model = bayes.Bayes("rates", None, stats.gamma(2, scale=1), None, update, None, pymc_model)
    model.update_posterior([[3, 1.5], [9, 4.0], [1, 0.5]])
    options = {"draws": 400, "random_seed": 1}
    assert (predictive_check(model, "mean", column=1, **options).replicates == 2).all()
    counts = predictive_check(model, "mean", column=0, **options).replicates
    assert counts.mean() == pytest.approx(2 * 15 / 7, abs=0.3)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (None, {"statistic": "minimum"}, "statistic must be a function"),
        (None, {"statistic": np.sort}, "must return one number"),
        (None, {"statistic": lambda values: np.nan}, "statistic is NaN"),
        (None, {"group": "both"}, "group must be"),
        (None, {"draws": 20}, "at least draws=41"),
        (None, {"column": 0}, "column= is for rows with several"),
        (bayes.poisson().update_posterior(COUNTS, weights=0.5), {}, "weights that are fractions"),
        (CASES["gaussian both"].fitted(), {}, "Choose one with column="),
        (CASES["gaussian both"].fitted(), {"column": "c"}, "column 'c' is not in the data"),
        (CASES["gaussian reference"].fitted(), {"group": "prior"}, "improper prior"),
        (waiting_model(pymc_model=None).update_posterior(WAITS), {}, "Pass simulate="),
    ],
)
def test_bad_arguments(model, options, message):
    model = model or bayes.poisson().update_posterior(COUNTS)
    with pytest.raises(ValueError, match=message):
        predictive_check(model, **{"statistic": "max"} | options)


def test_a_p_value_at_its_floor_prints_as_a_bound():
    model = bayes.poisson().update_posterior([1] * 50 + [40])
    assert "(p ≤ 0.002)" in repr(predictive_check(model, "max", random_seed=0))
    assert "(p = " in repr(predictive_check(model, "mean", random_seed=0))
