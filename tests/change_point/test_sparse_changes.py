"""The default model on changes that affect some of the columns."""

import numpy as np
import pytest

from priorly import anomaly


def find_changes(data):
    return anomaly.ChangePoint(data).change_points.tolist()


@pytest.mark.parametrize(("column_count", "changed_count"), [(20, 1), (20, 4), (60, 1)])
def test_detects_shift_in_few_columns(column_count, changed_count):
    table = np.random.default_rng(0).normal(size=(200, column_count))
    table[100:, :changed_count] += 4
    assert find_changes(table) == [100]


def test_detects_successive_shifts_in_different_columns():
    table, expected = np.random.default_rng(0).normal(size=(400, 10)), [70, 120, 170, 220, 270]
    for column, row in enumerate(expected):
        table[row:, column] += 4
    np.testing.assert_allclose(find_changes(table), expected, atol=1)


def test_detects_small_shift_in_all_columns():
    table = np.random.default_rng(0).normal(size=(200, 10)) + np.repeat([0, 1], 100)[:, None]
    assert find_changes(table) == [pytest.approx(100, abs=1)]


@pytest.mark.parametrize("correlation", [0, 0.5, 0.99])
def test_stationary_columns_have_few_changes(correlation):
    rng, change_count = np.random.default_rng(0), 0
    for _ in range(5):
        shared, own = rng.normal(size=(200, 1)), rng.normal(size=(200, 10))
        table = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
        change_count += len(find_changes(table))
    assert change_count <= 2


def test_change_probability_is_low_away_from_the_change():
    table = np.random.default_rng(0).normal(size=(200, 5))
    table[100:, 0] += 6
    probabilities = anomaly.ChangePoint(table).change_probability
    assert probabilities[100] > 0.95
    assert probabilities.sum() < 1.2
