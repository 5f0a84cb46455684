"""`CovarianceChange` scores every row, and holds its rate in the far tail and on sorted tables."""

import numpy as np
import pytest

from priorly.anomaly import CovarianceChange
from tests.anomaly.window_rates import student, wandering_variance


@pytest.mark.parametrize("row_count", [51, 99])
def test_trailing_rows_are_scored(rng, row_count):
    detector, rows = (
        CovarianceChange(rng.normal(size=(1000, 4)), 50),
        rng.normal(size=(row_count, 4)),
    )
    rows[50:] *= 100
    assert detector.predict(rows).tolist() == [False, True]


def test_the_overlapping_window_holds_the_rate(rng):
    detector = CovarianceChange(rng.normal(size=(20_000, 3)), 20)
    flags = [detector.predict(rng.normal(size=(27, 3)))[1] for _ in range(2000)]
    assert np.mean(flags) == pytest.approx(0.05, abs=0.015)


def test_a_training_outlier_masks_no_extreme_row(rng):
    training, window = rng.normal(size=(1000, 4)), rng.normal(size=(50, 4))
    training[500, 0], window[[5, 20, 40]] = 10, 1e9
    assert CovarianceChange(training, 50).predict(window).all()


def test_growth_is_detected_in_zero_inflated_rows(rng):
    training, new = rng.normal(size=(2, 5000, 4)) * (rng.random((2, 5000, 4)) < 0.2)
    detector = CovarianceChange(training[:1000], 50)
    assert detector.predict(new).mean() < 0.1
    assert detector.predict(new * [3, 1, 1, 1]).mean() > 0.85


def test_small_p_values_do_not_rest_on_the_gaussian_model_alone(rng):
    draw_rows, rates = student(10), []
    new = draw_rows(rng, 80_000, 2)
    for _ in range(20):
        training = draw_rows(rng, 40, 2)
        detector = CovarianceChange(training, 8, significance_level=1e-3)
        if detector.calibration.method == "model":
            flags, trusting = (
                detector.predict(new),
                CovarianceChange(training, 8, 1e-3, calibration="model"),
            )
            assert np.array_equal(detector.p_value(new[:8000]) <= 1e-3, flags[:1000])
            rates.append([flags.mean(), trusting.predict(new).mean()])
    extended_rate, model_rate = np.mean(rates, axis=0)
    assert extended_rate < 1.5e-3 < 4e-3 < model_rate


def test_the_extended_tail_retains_power_on_few_rows(rng):
    new = rng.normal(size=(2000, 4)) * [3, 1, 1, 1]
    detectors = [CovarianceChange(rng.normal(size=(20, 4)), 10, 0.01) for _ in range(100)]
    assert np.mean([detector.predict(new) for detector in detectors]) > 0.4


def test_the_posterior_includes_the_extended_tail(rng):
    training = rng.normal(size=(30, 3))
    detector = CovarianceChange(training, 5, 1e-3, random_seed=0)
    assert detector.calibration.method == "model"
    posterior = detector.to_arviz().posterior
    thresholds, rates = posterior["threshold"].values, posterior["false_alarm_rate"].values
    assert 0.03 < np.mean(thresholds > detector.threshold) < 0.2
    assert np.mean(rates > 1e-3) == pytest.approx(
        np.mean(thresholds > detector.threshold), abs=1e-3
    )


@pytest.mark.parametrize("has_levels", [False, True])
def test_a_sorted_table_holds_the_rate(rng, has_levels):
    rates = []
    for _ in range(20):
        rows = rng.normal(size=(11_000, 4))
        if has_levels:
            rows[:, 0] = rng.integers(8, size=len(rows))
        rows[:, 1] += rows[:, 0]
        training = rows[np.argsort(rows[:1000, 0], kind="stable")]
        rates.append(CovarianceChange(training, 50).predict(rows[1000:]).mean())
    assert np.mean(rates) == pytest.approx(0.05, abs=0.015)


def test_irregular_timestamps_hide_no_drift_in_variance(rng):
    rates = []
    for _ in range(30):
        timestamps = rng.exponential(size=6000).cumsum()
        rows = np.column_stack([timestamps, wandering_variance(rng, 6000, 3)])
        rates.append(CovarianceChange(rows[:1000], 50).predict(rows[1000:]).mean())
    assert np.mean(rates) < 0.08
