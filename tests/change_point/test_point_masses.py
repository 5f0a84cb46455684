"""The default model on booleans, counts and zero-inflated columns."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from priorly import anomaly, bayes
from priorly.anomaly.change_point import tables
from priorly.anomaly.change_point.hurdle_statistics import HurdleStatistics
from priorly.anomaly.change_point.stretches import Stretch


def find_changes(data, model=None):
    return anomaly.ChangePoint(data, model).change_points.tolist()


def sample_booleans(seed):
    return np.random.default_rng(seed).random(100) < np.repeat([0.2, 0.8], 50)


def sample_zero_inflated(rng, probability=0.2, mean=3000, value=0, row_count=300):
    return np.where(rng.random(row_count) < probability, value, rng.normal(mean, 100, row_count))


@pytest.mark.parametrize("seed", range(10))
def test_booleans_match_the_bernoulli_model(seed):
    values = sample_booleans(seed)
    actual = find_changes(values)
    assert actual == find_changes(values, bayes.bernoulli())
    assert actual[0] == pytest.approx(50, abs=5)


def test_boolean_summary_has_the_bernoulli_moments():
    values = sample_booleans(3)
    summary = anomaly.ChangePoint(values).summary()
    for (_, segment), rows in zip(summary.iterrows(), np.split(values, [50]), strict=True):
        posterior = stats.beta(rows.sum() + 1, (~rows).sum() + 1)
        assert segment["level"] == pytest.approx(posterior.mean(), abs=0.003)
        expected_sd = posterior.expect(lambda p: np.sqrt(p * (1 - p)))
        assert segment["sd"] == pytest.approx(expected_sd, abs=0.003)


def test_detects_change_in_boolean_column_beside_continuous_ones():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    assert find_changes(frame.assign(flag=sample_booleans(3))) == [50]


def test_autocorrelated_booleans_have_no_change():
    values = np.cumsum(np.random.default_rng(0).random(500) < 0.12) % 2
    assert find_changes(values, bayes.bernoulli())
    assert find_changes(values) == []


def test_detects_change_in_rare_counts():
    counts = np.random.default_rng(1).poisson(np.repeat([0.05, 0.3], 250))
    assert find_changes(counts) == [pytest.approx(250, abs=5)]


def test_detects_changes_in_booleans_after_constant_first_rows():
    values = np.random.default_rng(0).random(900) < np.repeat([0, 0.3, 0.9], [600, 150, 150])
    np.testing.assert_allclose(find_changes(values), [600, 750], atol=5)


@pytest.mark.parametrize("value", [0, -999, 9.97e36])
@pytest.mark.parametrize("probability", [0.05, 0.2, 0.4])
def test_scattered_ties_are_no_change(probability, value):
    values = sample_zero_inflated(np.random.default_rng(0), probability, value=value)
    ((_, segment),) = anomaly.ChangePoint(values).summary().iterrows()
    is_tie = values == value
    assert segment["level"] == pytest.approx(values[~is_tie].mean(), abs=3)
    assert segment["outlier_probability"] == pytest.approx(is_tie.mean(), abs=0.005)


def test_two_point_masses_are_no_change():
    rng = np.random.default_rng(0)
    assert find_changes(np.where(rng.random(300) < 0.1, -999, sample_zero_inflated(rng))) == []


@pytest.mark.parametrize(
    "parameters",
    [{"mean": np.repeat([3000, 3400], 150)}, {"probability": np.repeat([0.1, 0.7], 150)}],
    ids=["level", "probability"],
)
def test_detects_change_in_zero_inflated_column(parameters):
    values = sample_zero_inflated(np.random.default_rng(0), **parameters)
    assert find_changes(values) == [pytest.approx(150, abs=5)]


def test_point_mass_that_begins_after_the_first_rows_is_one_change():
    probability = np.repeat([0, 0.3], [700, 300])
    values = sample_zero_inflated(np.random.default_rng(0), probability, row_count=1000)
    assert find_changes(values) == [pytest.approx(700, abs=10)]


def test_chance_gap_among_counts_is_no_point_mass():
    counts = np.random.default_rng(0).poisson(15, 1000)
    counts[600:800][np.isin(counts[600:800], [14, 16])] = 15
    assert "outlier_probability" not in anomaly.ChangePoint(counts).summary()


def test_slope_is_per_row_despite_point_masses():
    values = sample_zero_inflated(np.random.default_rng(0), mean=3000 + 2 * np.arange(300))
    assert anomaly.ChangePoint(values).summary()["slope"].tolist() == [pytest.approx(2, abs=0.2)]


def test_merged_statistics_match_quadrature_and_the_remaining_rows():
    is_tie = np.array([1, 1, 0, 0, 0, 1, 0, 1, 1, 1, 0], dtype=bool)
    values = np.random.default_rng(0).normal(size=11) * ~is_tie
    prepared = np.stack([values, ~is_tie, ~is_tie], axis=1)[..., None]
    merged = tables.take(tables.running(HurdleStatistics.from_each_row(prepared, 1), 11), 10)
    expected = Stretch.of(values[~is_tie, None], np.ones((5, 1)))
    np.testing.assert_allclose(list(vars(merged.stretch).values()), list(vars(expected).values()))

    def compute_chain_probability(after_zero, after_one):
        steps = pairwise(is_tie.astype(int))
        return np.prod([abs(1 - b - (after_zero, after_one)[a]) for a, b in steps]) / 2

    independent = integrate.quad(lambda p: compute_chain_probability(p, p) * 2 * p, 0, 1)[0]
    markov = integrate.dblquad(compute_chain_probability, 0, 1, 0, 1)[0]
    actual = merged.indicators.compute_log_evidence(np.ones((1, 1), dtype=bool))
    assert np.exp(actual.item()) == pytest.approx(0.99 * independent + 0.01 * markov)


@pytest.mark.parametrize("start", [100, 700])
@pytest.mark.parametrize("length", [4, 8])
def test_detects_pulse_in_constant_column(start, length):
    assert find_changes(np.repeat([0.0, 500, 0], [start, length, 100])) == [start, start + length]


def test_detects_three_pulses_in_constant_column():
    lengths = [100, 8, 100, 8, 100, 8, 100]
    values = np.repeat([0.0, 500, 0, 500, 0, 500, 0], lengths)
    assert find_changes(values) == np.cumsum(lengths)[:-1].tolist()


@pytest.mark.parametrize("seed", range(6))
def test_detects_step_of_one_in_coarsely_rounded_noise(seed):
    values = np.random.default_rng(seed).normal(np.repeat([20, 21], 100), 0.3).round()
    assert find_changes(values) == [pytest.approx(100, abs=3)]
