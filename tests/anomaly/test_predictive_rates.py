"""Whether `Predictive` holds its rate, and which calibration it takes."""

import numpy as np
import pytest
from scipy import stats

from priorly import bayes
from priorly.anomaly import Predictive
from tests.anomaly import predictive_rates as measure
from tests.anomaly.predictive_rates import ALPHAS, WORLDS
from tests.cases import CASES
from tests.shared_data import shared_csv


@pytest.fixture(scope="module")
def tweets():
    return shared_csv("tweet_counts.csv")["value"].to_numpy()


def test_tweets_hold_the_rate_where_poisson_limits_do_not(tweets):
    splits = list(measure.random_splits(tweets, 2000, 30))
    assert (measure.alarm_rates(splits, calibration="model").mean(0) / ALPHAS > 4).all()
    assert measure.alarm_rates(splits).mean(0) == pytest.approx(ALPHAS, rel=0.3)


def test_tweets_in_time_are_held_out_in_blocks(tweets):
    assert Predictive(bayes.poisson(), data=tweets).calibration.method == "blocked"
    rates = measure.alarm_rates(measure.splits_in_time(tweets, 2016, 576)).mean(0)
    assert rates[0] == pytest.approx(0.05, rel=0.25)
    assert rates[1] < 0.02


@pytest.mark.parametrize("name", ["Poisson", "Poisson, unequal exposure", "exponential"])
def test_the_right_model_is_kept_and_its_interval_covers(name):
    assert measure.share_that_keeps_the_model(WORLDS[name], 500, 60) >= 0.9
    rate, coverage = measure.rate_and_coverage(WORLDS[name], 40, 0.1, 25, 20_000)
    assert 0.04 < rate < 0.115
    assert coverage >= 0.75


@pytest.mark.parametrize("calibration", ["model", "empirical", "blocked"])
@pytest.mark.parametrize("mean", [0.3, 3])
def test_ties_never_raise_the_rate(calibration, mean, rng):
    grid, rates = np.arange(40), []
    for _ in range(40):
        seen = rng.poisson(mean, 500)
        detector = Predictive(bayes.poisson(), data=seen, tail="upper", calibration=calibration)
        rates.append(stats.poisson.pmf(grid, mean) @ detector.predict(grid))
    assert 0.01 < np.mean(rates) <= 0.05


def test_a_count_that_ties_with_the_limit_is_not_flagged():
    seen = np.random.default_rng(0).permutation(np.repeat([0, 1, 2, 3], [100, 80, 13, 7]))
    for calibration in ("empirical", "blocked"):
        for alpha in (0.04, 0.06, 0.095):
            detector = Predictive(bayes.poisson(), alpha, data=seen, calibration=calibration)
            assert detector.predict([2, 3]).tolist() == [False, True]


def test_counts_that_vary_too_much_reject_the_model(rng):
    detector = Predictive(bayes.poisson(), data=rng.negative_binomial(10, 0.5, 200))
    assert detector.calibration.method == "empirical"
    assert "times what it expects" in detector.calibration.reason


def test_directions_keep_the_right_model():
    fits = (Predictive(CASES["direction kappa"].fitted(200, seed)) for seed in range(10))
    assert sum(fit.calibration.method == "model" for fit in fits) >= 8


def test_rare_events_are_dependent_only_when_they_come_in_runs(rng):
    fits = (Predictive(bayes.poisson(), data=rng.poisson(0.05, 500)) for _ in range(40))
    assert sum(fit.calibration.method == "model" for fit in fits) >= 37
    runs = np.repeat(rng.random(200) < 0.05, 5)
    assert Predictive(bayes.bernoulli(), data=runs).calibration.method == "blocked"


def test_a_trend_in_exposure_is_no_dependence_but_one_in_the_rate_is(rng):
    wave = 2 + 1.9 * np.sin(np.arange(600) / 20)
    counts = rng.poisson(4 * wave)
    assert Predictive(bayes.poisson(), data=counts, exposure=wave).calibration.method == "model"
    assert Predictive(bayes.poisson(), data=counts).calibration.method == "blocked"


def test_a_table_of_frequencies_has_no_time_order():
    kicks = bayes.poisson().update_posterior([0, 1, 2, 3, 4], weights=[109, 65, 22, 3, 1])
    assert Predictive(kicks).calibration.method == "model"


def test_rows_that_are_all_zero_flag_the_first_event():
    detector = Predictive(bayes.poisson(), data=np.zeros(500))
    assert detector.calibration.method == "model"
    assert detector.predict([0, 1]).tolist() == [False, True]
