"""Data near the numeric limits give the right value or a ValueError."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from priorly import anomaly, bayes
from tests.anomaly.kinds import KINDS, PREDICTIVE, counts, named

NOISE = np.random.default_rng(0).normal(size=(30, 2))


@pytest.mark.parametrize("scale", [1e139, 1e-139])
def test_gaussian_posterior_scales_with_the_data(scale):
    unit, scaled = (bayes.gaussian().update_posterior(NOISE * factor) for factor in (1, scale))
    for name, power in {"mean": 1, "sd": 1, "covariance": 2, "precision": -2}.items():
        assert_allclose(scaled.summary(name), unit.summary(name) * scale**power, rtol=1e-7)
    expected = unit.predictive.logpdf(NOISE) - 2 * np.log(scale)
    assert_allclose(scaled.predictive.logpdf(NOISE * scale), expected)


@pytest.mark.parametrize("scale", [1e139, 1e-139])
def test_graph_posterior_scales_with_the_data(scale):
    rows = np.random.default_rng(0).normal(size=(30, 3))
    unit, scaled = (
        bayes.gaussian(prior=bayes.GWishart([(0, 2), (1, 2)], 3, np.eye(3) * factor**2))
        .update_posterior(rows * factor)
        .summary("covariance")
        for factor in (1, scale)
    )
    assert_allclose(scaled, unit * scale**2, rtol=1e-6)


@pytest.mark.parametrize("scale", [1e137, 1e-137])
@pytest.mark.parametrize("kind", [PREDICTIVE, *(k for k in KINDS if k.ignores_units)], ids=named)
def test_scores_do_not_depend_on_the_scale(kind, scale):
    rng = np.random.default_rng(0)
    rows = counts(kind, 50, rng) + rng.random((50, 4))
    expected, actual = (
        kind.fit(rows[:40] * factor, random_seed=0).predict_dissimilarity(rows[40:] * factor)
        for factor in (1, scale)
    )
    assert_allclose(actual, expected, rtol=1e-6)


@pytest.mark.parametrize("count", [10**12 + 1, 2**53 - 1])
def test_event_counts_past_the_limit_are_refused(count):
    for read in (
        lambda: bayes.poisson().update_posterior(count),
        lambda: bayes.poisson().update_posterior([count]),
        lambda: bayes.binomial().update_posterior([[count, count]]),
        lambda: bayes.multinomial(categories=[0, 1]).update_posterior(np.array([count, count])),
        lambda: anomaly.ChangePoint([count] * 5, bayes.poisson()),
        lambda: anomaly.Predictive(bayes.poisson(), data=[1, 2, 3]).predict([count]),
    ):
        with pytest.raises(ValueError, match=r"more than 1e\+12 events"):
            read()


def test_poisson_at_the_limit_matches_the_normal_approximation():
    values = np.round(9e11 + NOISE[:, 0] * np.sqrt(9e11))
    model = bayes.poisson(prior=stats.gamma(1, scale=1e12)).update_posterior(values)
    mean, sd = values.mean(), np.sqrt(values.mean())
    posterior = (np.array(model.marginal("rate").interval(0.95)) - mean) / sd * np.sqrt(30)
    predictive = (np.array(model.predictive.interval(0.95)) - mean) / sd / np.sqrt(31 / 30)
    assert_allclose([posterior, predictive], [[-1.96, 1.96]] * 2, atol=1e-3)


def test_log_evidence_is_accurate_or_refused():
    values = np.round(1e11 + NOISE[:, 0] * np.sqrt(1e11))
    model = bayes.poisson(prior=stats.gamma(1, scale=1e11)).update_posterior(values)
    log_likelihood = stats.norm(values.mean(), np.sqrt(1e11)).logpdf(values).sum()
    laplace = log_likelihood + np.log(2 * np.pi * 1e11 / 30) / 2 - np.log(1e11) - 1
    assert model.log_evidence == pytest.approx(laplace, abs=0.05)
    with pytest.raises(ValueError, match="rounding error"):
        _ = model.update_posterior(np.tile(values, 1000)).log_evidence


def test_rare_events_can_have_many_trials():
    model = bayes.binomial().update_posterior(3, trials=10**15)
    assert model.marginal("p").mean() == pytest.approx(4e-15, rel=1e-9, abs=0)
