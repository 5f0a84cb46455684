"""More columns than rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from priorly.anomaly import Hotelling
from priorly.anomaly.hotelling.drift import measure_drift
from priorly.anomaly.hotelling.wide import ShrunkDistance
from priorly.anomaly.rounding import Rounding
from tests.anomaly.simulation import false_alarm_rates, source


def dense_score(rows, new, shrinkage, freedom):
    centred = rows - rows.mean(axis=0)
    prior = np.diag(rows.var(axis=0, ddof=1))
    covariance = (1 - shrinkage) * centred.T @ centred / freedom + shrinkage * prior
    gap = new - rows.mean(axis=0)
    return gap @ np.linalg.solve(covariance, gap)


def test_shortcuts_agree_with_dense_refits(rng):
    draw = source("five factors", 80, rng)
    rows, new = draw(40), draw(5)
    rounding = Rounding.of(rows.mean(axis=0), rows.std(axis=0), rows)
    distance, held_out = ShrunkDistance.with_held_out_scores(rows, rounding)
    shrinkage = distance.shrinkage
    assert 0 < shrinkage < 0.5
    assert_allclose(distance.score(new), [dense_score(rows, row, shrinkage, 39) for row in new])
    refits = [dense_score(np.delete(rows, i, 0), rows[i], shrinkage, 39) for i in range(40)]
    assert_allclose(held_out, refits, rtol=0.01)


@pytest.mark.parametrize("kind", ["gaussian", "five factors", "t, 5 df", "sparse counts"])
@pytest.mark.parametrize("shape", [(40, 40), (40, 100)])
def test_limit_is_honest(kind, shape):
    usual, extended = false_alarm_rates(kind, *shape, levels=(0.05, 0.01), fits=200)
    assert 0.025 < usual < 0.06
    assert 0.002 < extended < 0.013


def test_row_that_ignores_the_correlations_is_flagged(rng):
    draw = source("five factors", 100, rng)
    detector = Hotelling(draw(40))
    # Shuffling each column keeps its own law, so a diagonal covariance would see nothing.
    assert detector.predict(rng.permuted(draw(200), axis=0)).mean() > 0.95


def test_repeated_rows_do_not_make_a_wide_table_tall(rng):
    rows, new = rng.normal(size=(30, 50)), rng.normal(size=(20, 50))
    once, twice = Hotelling(rows), Hotelling(np.vstack([rows, rows]))
    assert twice.threshold == once.threshold
    assert_allclose(twice.predict_dissimilarity(new), once.predict_dissimilarity(new))


@pytest.mark.parametrize("rows", [np.eye(3), np.eye(8), np.outer([-1, 0, 1], np.ones(5))], ids=len)
@pytest.mark.parametrize("alpha", [0.005, 0.05, 0.99])
def test_degenerate_wide_rows_give_finite_answers(rows, alpha):
    detector = Hotelling(rows, alpha, random_seed=0)
    assert np.isfinite(detector.predict_dissimilarity(rows + 1)).all()
    assert np.isfinite(detector.threshold)
    assert np.isfinite(detector.summary()).all(axis=None)


@pytest.mark.parametrize("kind", ["gaussian", "five factors"])
def test_drift_carries_held_out_scores_to_those_of_new_rows(rng, kind):
    draw, described = source(kind, 50, rng), []
    for _ in range(200):
        rows = draw(10)
        rounding = Rounding.of(rows.mean(axis=0), rows.std(axis=0), rows)
        distance, held_out = ShrunkDistance.with_held_out_scores(rows, rounding)
        moved = measure_drift(rows, distance, held_out).apply(np.log(held_out))
        samples = np.log(held_out), moved, np.log(distance.score(draw(300)))
        described.append([(logs.mean(), logs.var(ddof=1)) for logs in samples])
    raw, corrected, truth = np.mean(described, axis=0)
    assert (np.abs(corrected - truth) < np.abs(raw - truth) / 2).all()


@pytest.mark.parametrize(("constant", "moved"), [(1, 500), (1, 1.01), (0, 500), (0, 0.01)])
@pytest.mark.parametrize("spikes", [1, 2])
def test_spikes_elsewhere_do_not_free_a_constant_column(rng, constant, moved, spikes):
    rows = rng.normal(size=(20, 50))
    rows[:, 0], rows[:, 1 : 1 + spikes] = constant, 1000 * np.eye(20, spikes)
    row = rows[10].copy()
    row[0] = moved
    assert Hotelling(rows).predict([rows[10], row]).tolist() == [False, True]


def test_sparse_counts_do_not_free_a_constant_of_another_kind(rng):
    rows = np.column_stack([np.full(30, 7), source("sparse counts", 80, rng)(30)])
    quiet = np.zeros(80)
    assert Hotelling(rows).predict([[7, *quiet], [8, *quiet]]).tolist() == [False, True]


@pytest.mark.parametrize(
    "convert",
    [lambda x, _: x * 0.37, lambda x, _: x + 1, lambda x, seen: x - seen.mean(axis=0)],
    ids=["scaled", "shifted", "centred"],
)
def test_sparse_table_stays_sparse_in_other_units(rng, convert):
    draw = source("sparse counts", 80, rng)
    seen, new = draw(30), draw(200)
    scores = Hotelling(convert(seen, seen)).predict_dissimilarity(convert(new, seen))
    assert_allclose(scores, Hotelling(seen).predict_dissimilarity(new))


def test_sum_in_a_wide_table_is_enforced_by_a_fit_on_its_own_columns(rng):
    rows = rng.normal(size=(20, 50))
    rows[:, 2] = rows[:, 0] + rows[:, 1]
    broken = rows[0] + 0.01 * np.eye(50)[2]
    assert not Hotelling(rows).predict(broken).any()
    assert Hotelling(rows[:, :3]).predict(broken[:3]).all()
