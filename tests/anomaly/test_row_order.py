"""Sorting a table is no serial dependence, and a sort key hides none."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

from priorly import datasets
from priorly.anomaly import Hotelling, Neighbors, Subspaces
from priorly.anomaly.calibration.dependence import why_dependent
from tests.shared_data import labelled_tables, plant

ROW_COUNT = 300
BUSINESS_DAYS = pd.bdate_range("2024-01-01", periods=ROW_COUNT).to_julian_date().to_numpy()
TIME_COLUMNS = {
    "row numbers": lambda rng: np.arange(ROW_COUNT),
    "business days": lambda rng: BUSINESS_DAYS,
    "countdown": lambda rng: -BUSINESS_DAYS,
    "arrival times": lambda rng: rng.exponential(size=ROW_COUNT).cumsum(),
    "bursts": lambda rng: rng.lognormal(0, 2, ROW_COUNT).cumsum(),
    "months": lambda rng: np.arange(ROW_COUNT) // 30,
    "days of three rows": lambda rng: np.arange(ROW_COUNT) // 3,
}


def draw_series(coefficients, row_count, rng):
    """Stationary AR(1) columns of unit variance."""
    columns = [
        signal.lfilter(
            [np.sqrt(1 - phi**2)], [1, -phi], rng.normal(size=row_count), zi=[phi * rng.normal()]
        )[0]
        for phi in coefficients
    ]
    return np.transpose(columns)


def draw_levels(level_count, rng, row_count=ROW_COUNT):
    """The second column's mean depends on the level, and the third's does so linearly."""
    levels = rng.integers(level_count, size=row_count)
    # Many levels with arbitrary means would be batches.
    irregular = 3 * np.sin(7 * levels) * (level_count <= 12)
    effects = np.column_stack([irregular, levels, np.zeros(row_count)])
    return np.column_stack([levels, effects + rng.normal(size=(row_count, 3))])


@pytest.mark.parametrize("detector", [Hotelling, Neighbors])
@pytest.mark.parametrize("name", TIME_COLUMNS)
def test_time_column_hides_no_dependence(detector, name, rng):
    rates = []
    for _ in range(8):
        times = TIME_COLUMNS[name](rng)
        fitted = detector(np.column_stack([draw_series([0.95] * 8, ROW_COUNT, rng), times]))
        assert fitted.calibration.method == "blocked"
        new = np.column_stack([rng.normal(size=(500, 8)), rng.choice(times, 500)])
        rates.append(fitted.predict(new).mean())
    assert np.mean(rates) < 0.075


@pytest.mark.parametrize("name", TIME_COLUMNS)
def test_time_column_is_no_dependence(name, rng):
    tables = (
        np.column_stack([rng.standard_t(3, (ROW_COUNT, 4)), TIME_COLUMNS[name](rng)])
        for _ in range(100)
    )
    assert np.mean([why_dependent(table) is not None for table in tables]) < 0.04


@pytest.mark.parametrize("level_count", [2, 8, 30])
@pytest.mark.parametrize("keys", [[0], [0, 1], [1], [2]])
def test_sorted_table_is_not_dependent(level_count, keys, rng):
    tables = (pd.DataFrame(draw_levels(level_count, rng)).sort_values(keys) for _ in range(50))
    assert np.mean([why_dependent(table.to_numpy()) is not None for table in tables]) < 0.07


def test_table_grouped_in_any_order_is_not_dependent(rng):
    rows = draw_levels(8, rng)
    assert why_dependent(rows[np.argsort(rows[:, 0] * 3 % 8, kind="stable")]) is None


@pytest.mark.parametrize("ascending", [True, False])
def test_sorting_by_levels_changes_no_threshold(ascending, rng):
    table = pd.DataFrame(draw_levels(8, rng))
    ordered = table.sort_values(0, ascending=ascending, kind="stable")
    assert Neighbors(ordered).threshold == pytest.approx(Neighbors(table).threshold)


def test_sorting_a_labeled_table_changes_no_calibration(rng):
    rows = draw_levels(8, rng)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    assert Neighbors(rows, rows[:, 3] > 0.5).calibration.method == "empirical"


def test_real_tables_sorted_by_a_column_are_seldom_dependent(rng):
    reasons = []
    for _, rows, _ in labelled_tables():
        sample = rng.permutation(rows)[:500].astype(float)
        for column in rng.choice(np.flatnonzero(np.ptp(sample, axis=0)), 5):
            reasons.append(why_dependent(sample[np.argsort(sample[:, column], kind="stable")]))
    assert np.mean([reason is not None for reason in reasons]) < 0.1


def test_fast_columns_hide_no_slow_one(rng):
    coefficients = [0.99] * 2 + [0.3] * 18
    rates = [
        Neighbors(draw_series(coefficients, 500, rng), significance_level=0.01)
        .predict(rng.normal(size=(1000, 20)))
        .mean()
        for _ in range(20)
    ]
    assert np.mean(rates) < 0.025


@pytest.mark.parametrize("detector", [Neighbors, Subspaces])
def test_plant_false_alarms_are_at_most_twice_alpha(detector):
    train, normal, _ = plant()
    assert detector(train, significance_level=0.01, random_seed=1).predict(normal).mean() <= 0.02


@pytest.mark.parametrize("detector", [Neighbors, Subspaces])
def test_table_grouped_by_a_hidden_class_keeps_its_power(detector):
    flowers = datasets.iris().drop(columns="species")
    assert detector(flowers[:100]).predict(flowers[100:]).mean() > 0.5


@pytest.mark.parametrize(("batch_count", "batch_size"), [(30, 10), (10, 30), (40, 7)])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_batch_covariate_hides_no_batch_effect(batch_count, batch_size, is_sorted, rng):
    covariate = rng.normal(40, 10, batch_count)
    covariate = np.sort(covariate) if is_sorted else covariate
    rows = np.column_stack([rng.normal(size=(batch_count, 4)), covariate]).repeat(batch_size, 0)
    rows[:, :4] += 0.2 * rng.normal(size=(len(rows), 4))
    assert Neighbors(rows).calibration.method == "blocked"


@pytest.mark.parametrize("added_count", [1, 50])
def test_update_of_a_sorted_table_is_no_dependence(added_count, rng):
    rows = rng.normal(size=(300 + added_count, 4))
    detector = Neighbors(rows[np.argsort(rows[:300, 0])]).update(rows[300:])
    assert detector.threshold == pytest.approx(Neighbors(rows).threshold)
