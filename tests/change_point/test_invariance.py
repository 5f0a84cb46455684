"""Property-based tests of the default model: units, origins, batches and saving do not matter."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import priorly
from priorly import anomaly

# Each takes a generator and a level, 0 or 1, for each row.
COLUMN_SAMPLERS = {
    "normal": lambda rng, level: rng.normal(3 * level),
    "rounded": lambda rng, level: rng.normal(3 * level).round(),
    "skewed": lambda rng, level: rng.lognormal(level),
    "boolean": lambda rng, level: 1.0 * (rng.random(len(level)) < 0.2 + 0.6 * level),
    "counts": lambda rng, level: 1.0 * rng.poisson(0.3 + level),
    "zero-inflated": lambda rng, level: rng.normal(30 + 3 * level) * (rng.random(len(level)) < 0.8),
    "late zeros": lambda rng, level: rng.normal(30 + 0 * level) * rng.binomial(1, 1 - level / 3),
    "falling noise": lambda rng, level: rng.normal(0, 1e-2**level),
    "constant at first": lambda rng, level: level * rng.normal(5 + level),
    "trend": lambda rng, level: rng.normal(level.cumsum() / 3),
}


@st.composite
def draw_table(draw, row_counts):
    rng, row_count = np.random.default_rng(draw(st.integers(0, 2**16))), draw(row_counts)
    names = draw(st.lists(st.sampled_from(list(COLUMN_SAMPLERS)), min_size=1, max_size=3))
    levels = (1.0 * (np.arange(row_count) >= rng.uniform(0.3, 0.9) * row_count) for _ in names)
    return np.column_stack([COLUMN_SAMPLERS[name](rng, next(levels)) for name in names])


@settings(derandomize=True, max_examples=20, deadline=None, database=None)
@given(draw_table(st.sampled_from([150, 40, 3, 640])), st.integers(0, 2**16))
def test_is_equivariant_under_affine_map_of_each_column(table, seed):
    rng, column_count = np.random.default_rng(seed), table.shape[1]
    units = rng.choice([-1, 1], column_count) * 10 ** rng.uniform(-9, 9, column_count)
    origins = units * rng.uniform(-1000, 1000, column_count)
    expected, actual = anomaly.ChangePoint(table), anomaly.ChangePoint(table * units + origins)
    np.testing.assert_array_equal(actual.change_points, expected.change_points)
    np.testing.assert_allclose(actual.change_probability, expected.change_probability, atol=1e-5)
    expected_levels, actual_levels = (
        own.summary("level").filter(like="level").to_numpy().reshape(-1, column_count, 3)
        for own in (expected, actual)
    )
    # The levels are means of draws, whose error is far below the width of their interval.
    error = (actual_levels[..., 0] - origins) / units - expected_levels[..., 0]
    assert (np.abs(error) <= 0.05 * np.ptp(expected_levels, axis=-1) + 1e-9).all()


@settings(derandomize=True, max_examples=6, deadline=None, database=None)
@given(draw_table(st.just(800)), st.lists(st.integers(0, 800), min_size=1, max_size=4))
def test_is_independent_of_batches_reads_and_saving(tmp_path_factory, table, cuts):
    path, actual = tmp_path_factory.mktemp("batches") / "detector.npz", anomaly.ChangePoint()
    for batch in np.split(table, sorted({*cuts, 520 + cuts[0] // 3})):
        actual.update(batch).recent_change_probability(1)
        actual.save(path)
        actual = priorly.load(path)
    expected = anomaly.ChangePoint(table)
    np.testing.assert_array_equal(actual.change_probability, expected.change_probability)
    pd.testing.assert_frame_equal(actual.summary(), expected.summary())


@pytest.mark.parametrize(
    ("origin", "unit", "sd"), [(1e12, 2**-13, 80), (1e12, 2**-13, 0), (1.7e15, 1, 3)]
)
def test_large_origin_does_not_hide_change(origin, unit, sd):
    levels = np.repeat([0, max(3 * sd, 30)], 100)
    values = unit * np.random.default_rng(0).normal(levels, sd).round()
    for data in values, origin + values:
        assert anomaly.ChangePoint(data).change_points.tolist() == [100]
