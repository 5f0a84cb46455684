"""Each public method of a model's distributions returns a number or raises a ValueError."""

from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from priorly import bayes, diagnostics
from priorly.mcmc.predictive import drawn_predictive
from tests.cases import CASES, every_case

ARGUMENTS = {"ppf": (0.3,), "isf": (0.3,), "interval": (0.9,), "moment": (1,)}
METHODS_WITHOUT_ARGUMENTS = ("mean", "median", "var", "std", "cov", "mode", "support")
METHODS_OF_A_POINT = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf")


def check_methods(distribution):
    assert repr(distribution)
    draw = distribution.rvs(random_state=0)
    point = draw if isinstance(draw, tuple) else (draw,)
    calls = ARGUMENTS | dict.fromkeys(METHODS_WITHOUT_ARGUMENTS, ())
    for name, arguments in (calls | dict.fromkeys(METHODS_OF_A_POINT, point)).items():
        if callable(method := getattr(distribution, name, None)):
            with suppress(ValueError):
                result = method(*arguments)
                parts = result if isinstance(result, tuple) else (result,)
                assert not any(np.isnan(part).any() for part in parts), name


@every_case
def test_methods_of_every_distribution_return_no_nan(case):
    model = case.fitted()
    sizes = {"design": [[1, 2], [1, 3]]} if model.name == "regression" else {}
    predictive = model.predictive_for(**sizes)
    assert np.all(np.less_equal(*predictive.interval(0.9)))
    for distribution in predictive, model.conjugate, *map(model.marginal, model.belief.axes.dims):
        check_methods(distribution)


@pytest.mark.parametrize("name", ["gaussian both", "multinomial"])
def test_methods_of_a_multivariate_predictive_from_draws_return_no_nan(name):
    posterior, rng = CASES[name].fitted().belief.posterior, np.random.default_rng(0)
    check_methods(drawn_predictive(posterior.likelihood, posterior.draw(rng, (200,)), 1, rng))


def test_regression_predictive_gives_an_expectation_for_each_row():
    predictive = CASES["regression"].fitted().predictive_for(design=[[1, 2], [1, 5]])
    assert_allclose(predictive.expect(np.square), predictive.var() + predictive.mean() ** 2)


@pytest.mark.parametrize("exposure", [1e6, 1e9])
def test_poisson_interval_near_the_float_limit_approaches_that_of_the_rate(exposure):
    model = bayes.poisson(prior=stats.gamma(30, scale=1e8))
    bounds = model.predictive_for(exposure=exposure).interval(0.9)
    assert_allclose(np.divide(bounds, exposure), stats.gamma(30, scale=1e8).interval(0.9), 1e-6)


def test_poisson_log_pmf_is_accurate_after_many_large_counts():
    model = bayes.poisson(prior=stats.gamma(1e15, scale=1e-6))
    expected = stats.norm(1e9, np.sqrt(1e9 * (1 + 1e-6))).logpdf(1e9)
    assert model.predictive.logpmf(10**9) == pytest.approx(expected, abs=1e-4)


def test_stationary_mass_rejects_a_frequency_table():
    import pandas as pd

    with pytest.raises(ValueError, match="frequency table"):
        diagnostics.stationary_mass(pd.Series(list("abracadabra")).value_counts())
