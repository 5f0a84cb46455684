"""Units, rounding, and rows that lie on or off the span of the training rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from priorly.anomaly import Hotelling


def with_sum(pairs):
    return np.column_stack([pairs, pairs[:, 0] + pairs[:, 1]])


@pytest.mark.parametrize(
    "convert",
    [lambda x: x + 1e9, lambda x: x * np.geomspace(1e-6, 1e6, x.shape[1]), lambda x: x * 1e-100],
    ids=["near 1e9", "unequal units", "tiny units"],
)
def test_origin_and_units_do_not_matter(either_shape, convert):
    # On a grid that 1e9 holds exactly, so that both fits see the same rows.
    seen, new = (np.round(part * 2**20) / 2**20 for part in either_shape)
    clean = Hotelling(seen)
    converted = Hotelling(convert(seen[:10])).update(convert(seen[10:]))
    assert converted.threshold == pytest.approx(clean.threshold, rel=1e-6)
    assert_allclose(
        converted.predict_dissimilarity(convert(new)), clean.predict_dissimilarity(new), rtol=1e-6
    )


@pytest.mark.parametrize(
    ("centre", "seen_type", "new_type"),
    [
        (0, "float64", "float64"),
        (1e9, "float64", "float64"),
        (0, "float32", "float32"),
        (1000, "float32", "float32"),
        (1000, "float64", "float32"),
        (1000, "float32", "float64"),
    ],
)
def test_rounded_sum_column_adds_nothing_until_it_is_broken(rng, centre, seen_type, new_type):
    seen = with_sum(centre + rng.normal(size=(200, 2))).astype(seen_type)
    new = with_sum(centre + rng.normal(size=(5000, 2))).astype(new_type)
    detector, reduced = Hotelling(seen), Hotelling(seen[:, :2])
    assert detector.threshold == reduced.threshold
    assert_allclose(
        detector.predict_dissimilarity(new), reduced.predict_dissimilarity(new[:, :2]), atol=2e-3
    )
    broken = detector.mean + np.array([0, 0, 0.05])
    assert detector.predict(broken).all()
    assert np.isfinite(detector.predict_dissimilarity(broken)).all()


def test_sum_rounded_to_cents_alarms_no_more_than_asked(rng):
    table = with_sum(rng.normal(size=(6000, 2))).round(2)
    detector = Hotelling(table[:1000])
    assert detector.predict(table[1000:]).mean() < 0.07
    assert detector.predict([0, 0, 0.1]).all()


def test_float32_shares_obey_their_total(rng):
    shares = rng.dirichlet(np.ones(30), 3000).astype("float32")
    table = np.column_stack([shares, shares.sum(axis=1)])
    expected = Hotelling(shares[:500, 1:]).predict_dissimilarity(shares[500:, 1:])
    assert_allclose(Hotelling(table[:500]).predict_dissimilarity(table[500:]), expected, rtol=1e-4)


@pytest.mark.parametrize("centre", [0, 1e4])
def test_close_columns_are_not_taken_for_a_constraint(rng, centre):
    apart = rng.normal(size=(200, 2))
    close = centre + apart @ [[1, 1], [0, 1e-4]]
    expected = Hotelling(apart).predict_dissimilarity(apart)
    assert_allclose(Hotelling(close).predict_dissimilarity(close), expected, rtol=1e-5)


@pytest.mark.parametrize(("constant", "moved"), [(0, 1e-9), (0.1, 0.1001), (1e9, 1e9 + 1)])
def test_constant_column_adds_nothing_until_it_moves(either_shape, constant, moved):
    seen, new = either_shape
    detector, reduced = Hotelling(np.insert(seen, 1, constant, axis=1)), Hotelling(seen)
    assert detector.threshold == pytest.approx(reduced.threshold)
    obeying = np.insert(new, 1, np.float32(constant), axis=1)
    assert_allclose(detector.predict_dissimilarity(obeying), reduced.predict_dissimilarity(new))
    breaking = np.insert(new, 1, moved, axis=1)
    assert detector.predict(breaking).all()
    assert np.isfinite(detector.predict_dissimilarity(breaking)).all()


def test_column_that_is_constant_but_for_its_last_bit(rows):
    wobbling = np.where(np.arange(60) == 5, 0.1 + 0.2, 0.3)
    detector = Hotelling(np.column_stack([rows, wobbling]))
    assert detector.threshold == Hotelling(rows).threshold
    assert detector.predict([[1, -2, 3, 0.1 + 0.2], [1, -2, 3, 0.31]]).tolist() == [False, True]


def test_update_can_lift_a_constraint(rng):
    detector = Hotelling(with_sum(rng.normal(size=(50, 2))))
    assert detector.predict([0, 0, 0.5]).all()
    assert not detector.update(rng.normal(size=(50, 3))).predict([0, 0, 0.5]).any()


@pytest.mark.parametrize("width", [2, 30])
def test_ten_copies_of_one_row_flag_every_other_row(width):
    row = np.linspace(0, 0.7, width)
    detector = Hotelling([row] * 10)
    assert detector.predict([row, row + 0.01]).tolist() == [False, True]
    assert (detector.summary() == 0).all(axis=None)


def test_scores_past_the_range_of_floats_stay_finite(either_shape):
    seen, new = either_shape
    detector = Hotelling(seen * 1e-100)
    assert np.isfinite(detector.predict_dissimilarity(new * 1e130)).all()
    assert detector.predict(new * 1e130).all()


@pytest.mark.parametrize("top", [10, 10**4, 10**7, 10**9, 10**11])
def test_whole_total_is_exact_at_any_size(rng, top):
    table = with_sum(rng.integers(0, top, (2100, 2)))
    detector, new = Hotelling(table[:100]), table[100:]
    expected = Hotelling(table[:100, :2]).predict(new[:, :2])
    for obeying in (new, new.astype("float32"), with_sum(new[:, :2].astype("float32"))):
        assert (detector.predict(obeying) == expected).all()
    assert not detector.predict(detector.mean.astype("float32")).any()
    assert detector.predict([[top // 2, top // 2, top + off] for off in (1, -1, 100)]).all()


def test_total_that_later_rows_miss_by_one_is_not_exact(rng):
    table = with_sum(rng.integers(0, 10**9, (1600, 2)))
    table[300:, 2] += rng.integers(-1, 2, 1300)
    detector = Hotelling(table[:300]).update(table[300:600])
    assert detector.predict(table[600:]).mean() < 0.08
    assert detector.predict([5e8, 5e8, 1e9 + 100]).all()


@pytest.mark.parametrize("alpha", [0.05, 1e-9])
def test_broken_sum_is_flagged_however_high_the_limit(rng, alpha):
    detector = Hotelling(with_sum(rng.normal(size=(8, 2))), alpha, calibration="model")
    assert detector.predict(detector.mean + np.array([0, 0, 2e-5])).all()


def test_float32_rows_far_from_zero_obey_a_float64_sum(rng):
    table = with_sum(1e4 + rng.normal(size=(3200, 2)))
    assert Hotelling(table[:200]).predict(table[200:].astype("float32")).mean() < 0.1


def test_small_and_large_totals_are_each_exact(rng):
    small, large = (with_sum(rng.integers(0, top, (1100, 2))) for top in (10, 10**9))
    table = np.hstack([small, large])
    detector, new = Hotelling(table[:100]), table[100:]
    assert detector.predict(new).mean() < 0.1
    for total in (2, 5):
        assert detector.predict(new + np.eye(6)[total]).mean() > 0.99


def test_many_columns_score_as_by_the_inverse_covariance(rng):
    seen, new = rng.normal(size=(2, 400, 130)) @ rng.normal(size=(130, 130))
    centred = new - seen.mean(axis=0)
    wanted = (centred * np.linalg.solve(np.cov(seen.T), centred.T).T).sum(axis=1)
    units = np.geomspace(1e-6, 1e6, 130)
    assert_allclose(Hotelling(seen * units).predict_dissimilarity(new * units), wanted, rtol=1e-6)
