"""`Predictive` holds its false positive rate within each size when counts are overdispersed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priorly
from priorly import bayes
from priorly.anomaly import Predictive
from tests.anomaly.unequal_sizes import SCENARIOS, draw_spread_sizes, draw_two_sizes, measure_rates
from tests.shared_data import shared_csv


def simulate_lots(name="beta-binomial", row_count=2000):
    rng = np.random.default_rng(0)
    return SCENARIOS[name].simulate(draw_two_sizes(row_count, rng), 1, rng)


@pytest.fixture(scope="module")
def detector():
    return Predictive(bayes.binomial(), 0.01, random_seed=0, **simulate_lots())


def test_lots_match_the_true_beta_binomial(detector):
    for trials in 200, 3000, 20_000, 10**6:
        truth = stats.betabinom(trials, 50, 950)
        counts = np.arange(trials + 1)
        masses = truth.pmf(counts)
        lower, upper = detector.explain(0, trials=trials)[["lower", "upper"]].iloc[0]
        assert 0.005 < masses[(counts < lower) | (counts > upper)].sum() < 0.015
        ends = np.array([lower - 1, lower, upper, upper + 1])
        assert detector.predict(ends, trials=trials).tolist() == [True, False, False, True]
        assert (detector.p_value(ends, trials=trials) <= 0.01).tolist() == [1, 0, 0, 1]
    counts = np.arange(201)
    assert stats.binom(200, 0.15).pmf(counts) @ detector.predict(counts, trials=200) > 0.97
    assert "beta-binomial" in detector.calibration.reason


@pytest.mark.parametrize("draw_sizes", [draw_two_sizes, draw_spread_sizes])
@pytest.mark.parametrize("name", SCENARIOS)
def test_false_positive_rate_holds_within_each_size(name, draw_sizes):
    rates, _ = measure_rates(SCENARIOS[name], draw_sizes, 1000, 3)
    assert ((rates > 0.003) & (rates < 0.02)).all()


def test_thirty_rows_hold_the_rate_and_detect():
    rates, detection_rate = measure_rates(SCENARIOS["gamma-Poisson"], draw_two_sizes, 30, 30)
    assert rates.max() < 0.02
    assert detection_rate > 0.75


def test_ten_rows_hold_the_rate():
    rates, _ = measure_rates(SCENARIOS["gamma-Poisson"], draw_two_sizes, 10, 30)
    assert rates.max() < 0.02


def test_sizes_far_above_the_training_sizes_hold_the_rate():
    scenario = SCENARIOS["gamma-Poisson"]
    rates, _ = measure_rates(scenario, lambda count, rng: np.full(count, 200), 50, 20)
    assert rates.max() < 0.02


def test_rows_without_overdispersion_keep_the_model_scores():
    rows, counts = simulate_lots("binomial"), np.arange(900, 1200)
    default, trusting = (
        Predictive(bayes.binomial(), calibration=method, **rows) for method in ("auto", "model")
    )
    assert_array_equal(
        *(d.predict_dissimilarity(counts, trials=20_000) for d in (default, trusting))
    )


def test_one_anomalous_training_row_is_not_overdispersion():
    rows = simulate_lots("binomial", 1000)
    rows["data"][rows["trials"].argmax()] *= 3
    assert Predictive(bayes.binomial(), 0.01, **rows).predict([850, 1150], trials=20_000).all()


def test_gross_outlier_is_left_out_of_the_model_that_scores():
    counts, new_counts = np.random.default_rng(0).poisson(10, 200), [10, 30, 50, 70]
    counts[30] = 5000
    detector = Predictive(bayes.poisson(), data=counts, tail="upper", random_seed=0)
    total = np.delete(counts, 30).sum()
    expected = -stats.nbinom(total + 0.5, 199 / 200).logsf(np.subtract(new_counts, 1))
    assert_allclose(detector.predict_dissimilarity(new_counts), expected)
    assert detector.predict(new_counts).tolist() == [False, True, True, True]
    assert detector.summary("rate")["mean"].item() == pytest.approx(total / 199, abs=0.05)


@pytest.mark.parametrize(
    ("create_model", "size_name", "distribution", "parameter"),
    [
        (bayes.poisson, "exposure", lambda sizes: stats.poisson(0.1 * sizes), "rate"),
        (bayes.binomial, "trials", lambda sizes: stats.binom(sizes, 0.1), "p"),
    ],
)
def test_excess_zeros_are_not_overdispersion(create_model, size_name, distribution, parameter):
    rng = np.random.default_rng(0)
    sizes = rng.choice([10, 1000], 1000, p=[0.8, 0.2])
    counts = distribution(sizes).rvs(random_state=rng) * (rng.random(1000) > 0.2)
    detector = Predictive(create_model(), 0.01, data=counts, random_seed=0, **{size_name: sizes})
    assert detector.predict([0, 100, 150], **{size_name: 1000}).tolist() == [False, False, True]
    for size in 10, 100, 1000:
        support = np.arange(size + 1)
        flags = detector.predict(support, **{size_name: size})
        assert 0.001 < 0.8 * distribution(size).pmf(support) @ flags < 0.01
    assert detector.summary(parameter)["mean"].item() == pytest.approx(0.08, abs=0.005)


def test_zeros_that_overdispersion_explains_are_not_excess():
    counts = np.random.default_rng(0).negative_binomial(0.5, 0.05, 500)
    assert "a fitted gamma-Poisson" in Predictive(bayes.poisson(), data=counts).calibration.reason


def test_model_calibration_keeps_the_binomial_scores():
    rows = simulate_lots()
    detector = Predictive(bayes.binomial(), calibration="model", tail="upper", **rows)
    successes, trials = rows["data"].sum(), rows["trials"].sum()
    expected = stats.betabinom(200, 1 + successes, 1 + trials - successes).pmf(range(20, 201)).sum()
    assert detector.p_value(20, trials=200) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["beta-binomial", "gamma-Poisson"])
def test_scores_are_the_tails_of_the_true_distribution(name):
    rows, counts = simulate_lots(name, 20_000), np.array([1100, 1200, 1400])
    detector = Predictive(SCENARIOS[name].create_model(), tail="upper", **rows)
    if name == "beta-binomial":
        sizes, truth = {"trials": 20_000}, stats.betabinom(20_000, 50, 950)
    else:
        sizes, truth = {"exposure": 20_000 / 7}, stats.nbinom(50, 50 / 1050)
    assert_allclose(detector.predict_dissimilarity(counts, **sizes), -truth.logsf(counts - 1), 0.06)
    assert np.all(np.diff(detector.predict_dissimilarity([3000, 12_000, 19_000], **sizes)) > 0)


def test_scores_do_not_depend_on_the_unit_of_exposure():
    rows = simulate_lots("gamma-Poisson", 200)
    first, second = (
        Predictive(bayes.poisson(), data=rows["data"], exposure=unit * rows["exposure"])
        .predict_dissimilarity(rows["data"], exposure=unit * rows["exposure"])
        for unit in (1e-6, 1e6)
    )  # fmt: skip
    assert_allclose(first, second, rtol=1e-4, atol=1e-9)


def test_posterior_covers_the_threshold_and_the_mean_proportion(detector):
    summary = detector.summary(["threshold", "false_alarm_rate", "p"])
    assert summary.loc["threshold", "mean"] == pytest.approx(detector.threshold, abs=0.6)
    assert summary.loc["false_alarm_rate", "mean"] == pytest.approx(0.008, abs=0.004)
    # Each lot is worth trials / (1 + trials / 1000) trials.
    trials = simulate_lots()["trials"]
    expected_sd = np.sqrt(0.05 * 0.95 / np.sum(trials / (1 + trials / 1000)))
    assert summary.loc["p", "sd"] == pytest.approx(expected_sd, rel=0.15)
    assert summary.loc["p", "mean"] == pytest.approx(0.05, abs=3 * expected_sd)
    assert detector.verify(random_seed=0)


def test_saving_and_updating_give_the_same_scores(detector, tmp_path):
    rows = simulate_lots()
    first, rest = ({k: v[part] for k, v in rows.items()} for part in (slice(50), slice(50, None)))
    detector.save(tmp_path / "lots.npz")
    updated = Predictive(bayes.binomial(), 0.01, **first).update(**rest)
    for other in priorly.load(tmp_path / "lots.npz"), updated:
        assert_allclose(other.p_value(**first), detector.p_value(**first))


def test_heart_transplant_alarms_do_not_concentrate_in_large_hospitals():
    table = shared_csv("heart_transplants.csv")
    rows = {"data": table["deaths"], "exposure": table["exposure"]}
    flags = Predictive(bayes.poisson(), 0.05, **rows).predict(**rows)
    assert flags.mean() <= 0.05


def test_tweets_in_windows_of_unequal_length_hold_the_rate():
    counts, rng = shared_csv("tweet_counts.csv")["value"].to_numpy(), np.random.default_rng(0)
    lengths = rng.choice([1, 12], 6000, p=[0.7, 0.3])
    starts, totals = rng.integers(len(counts) - 12, size=6000), np.cumsum([0, *counts])
    sums = totals[starts + lengths] - totals[starts]
    detector = Predictive(bayes.poisson(), 0.05, data=sums[:2000], exposure=lengths[:2000])
    flags = detector.predict(sums[2000:], exposure=lengths[2000:])
    for length in 1, 12:
        assert flags[lengths[2000:] == length].mean() == pytest.approx(0.05, abs=0.025)
