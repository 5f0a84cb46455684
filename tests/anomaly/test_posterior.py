"""The posterior of the threshold and of the false-alarm rate, against known truths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from priorly.anomaly import Hotelling
from priorly.anomaly.calibration.f_limit import FLimit
from priorly.anomaly.calibration.held_out import HeldOutLimit
from priorly.anomaly.calibration.law import Question
from priorly.anomaly.calibration.sources import Source
from tests.anomaly.simulation import (
    ExactLaw,
    gaussian_coverage,
    held_out_posterior,
    worst_quantile_error,
)


def draw(law, alpha, size, rng):
    return law.draw(Question(alpha, law.limit(alpha)), Source(size, rng)).values()


@pytest.mark.parametrize("score", [1, 20, 150])
def test_the_reference_inversion_matches_scipy(score):
    law = ExactLaw(np.full(4, 2.0), np.array([0.5, 0.25, 0, 0]))
    assert law.survival(score) == pytest.approx(stats.ncx2.sf(score / 2, 4, 0.75), rel=1e-5, abs=0)


@pytest.mark.parametrize("shape", [(3, 1), (6, 5), (20, 5), (50, 10), (300, 60)])
@pytest.mark.parametrize(("alpha", "error"), [(0.05, 0.015), (1e-3, 0.006), (1e-6, 0.004)])
def test_each_draws_quantile_is_accurate(shape, alpha, error):
    assert worst_quantile_error(*shape, alpha, draws=20) < error


@pytest.mark.parametrize("alpha", [0.05, 1e-4])
def test_each_draws_rate_is_accurate(rng, alpha):
    calibration = FLimit(20, 5)
    form, limit = calibration.draw_score_laws(40, rng), calibration.limit(alpha)
    exact = [ExactLaw.of_form(form, i).survival(limit) for i in range(40)]
    assert_allclose(form.survival(limit), exact, rtol=0.06, atol=1e-14)


@pytest.mark.filterwarnings("ignore:data has 8 rows")
@pytest.mark.parametrize(
    ("rows", "width", "alpha"), [(4, 1, 0.05), (8, 5, 0.05), (20, 5, 1e-4), (50, 10, 0.01)]
)
def test_90_percent_intervals_cover_the_exact_truth(rows, width, alpha):
    assert_allclose(gaussian_coverage(rows, width, alpha, fits=800), 0.9, atol=0.035)


@pytest.mark.parametrize("shape", [(20, 5), (50, 10), (3000, 1500)])
def test_mean_rate_is_the_f_limits_level(rng, shape):
    _, rates = draw(FLimit(*shape), 0.05, 3000, rng)
    assert rates.mean() == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize("alpha", [1e-300, 1e-12, 0.999])
@pytest.mark.parametrize("shape", [(2, 1), (4, 3), (100, 3)])
def test_extreme_levels_give_valid_draws(rng, shape, alpha):
    quantiles, rates = draw(FLimit(*shape), alpha, 2000, rng)
    assert (np.isfinite(quantiles) & (quantiles >= 0)).all()
    assert ((rates >= 0) & (rates <= 1)).all()


def test_held_out_limit_is_an_order_statistic_with_a_beta_rate(rng):
    calibration = HeldOutLimit(rng.permutation(np.arange(1.0, 100)))
    assert [calibration.limit(alpha) for alpha in (0.01, 0.05, 0.29)] == [99, 95, 71]
    _, rates = draw(calibration, 0.05, 4000, rng)
    assert stats.kstest(rates, stats.beta(5, 95).cdf).pvalue > 0.01


@pytest.mark.parametrize("alpha", [0.1, 0.01])
def test_held_out_limit_is_exact_on_pareto_scores(rng, alpha):
    rates = [HeldOutLimit(rng.random(29) ** (-1 / 3)).limit(alpha) ** -3 for _ in range(3000)]
    assert np.mean(rates) == pytest.approx(alpha, rel=0.1)


@pytest.mark.parametrize("alpha", [0.1, 0.01])
@pytest.mark.parametrize("law", [stats.pareto(3), stats.lognorm(1)], ids=["pareto", "log-normal"])
def test_held_out_intervals_cover_at_both_ends_of_the_tails_prior(rng, law, alpha):
    covered, quantile = [], law.isf(alpha)
    for scores in law.rvs((600, 29), random_state=rng):
        calibration = HeldOutLimit(scores)
        quantiles, rates = draw(calibration, alpha, 200, rng)
        places = np.mean(quantiles < quantile), np.mean(rates < law.sf(calibration.limit(alpha)))
        covered.append(np.abs(np.subtract(places, 0.5)) < 0.45)
    assert_allclose(np.mean(covered, axis=0), 0.9, atol=0.08)


@pytest.mark.parametrize(
    ("kind", "rows"),
    [("gaussian", 10), ("five factors", 20), ("t, 5 df", 40), ("sparse counts", 10)],
)
def test_wide_posterior_covers_the_truth_and_follows_its_mean(kind, rows):
    *coverage, true_rate, posterior_rate = held_out_posterior(kind, rows, 50, 0.05, fits=150)
    assert_allclose(coverage, 0.9, atol=0.09)
    # At ten rows the true rate is far below nominal, and the posterior closes over half that gap.
    assert posterior_rate == pytest.approx(true_rate, abs=max(0.01, (0.05 - true_rate) / 2))


def test_summary_is_arvizs_summary_of_to_arviz(either_shape):
    import arviz_stats

    detector = Hotelling(either_shape[0])
    posterior = detector.to_arviz().posterior
    assert dict(posterior["threshold"].sizes) == {"chain": 4, "draw": 1000}
    names = ["threshold", "false_alarm_rate", "mean"]
    theirs = arviz_stats.summary(posterior, names, kind="stats", ci_prob=0.89, round_to="none")
    ours = detector.summary(names)
    assert_allclose(ours, theirs.loc[ours.index, ours.columns], rtol=1e-3)


def test_seeds(rows):
    unseeded = Hotelling(rows)
    assert unseeded.summary().equals(unseeded.summary())
    assert Hotelling(rows, random_seed=1).summary().equals(Hotelling(rows, random_seed=1).summary())
    assert unseeded.summary(random_seed=1).equals(Hotelling(rows).summary(random_seed=1))
    assert not unseeded.summary(random_seed=1).equals(unseeded.summary(random_seed=2))


def test_summary_selects_variables_and_interval(rows):
    table = Hotelling(rows).summary("threshold", 0.5)
    assert list(table.index) == ["threshold"]
    assert list(table.columns) == ["mean", "sd", "eti50_lb", "eti50_ub"]
