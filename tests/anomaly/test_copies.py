"""Training rows that repeat."""

import numpy as np
import pytest
from scipy import sparse

from priorly.anomaly import Hotelling, NaiveBayes, Neighbors, Subspaces
from priorly.anomaly.copies import first_copies

COPIED = {
    "twice": lambda rows, rng: np.vstack([rows, rows]),
    "six times": lambda rows, rng: rng.permutation(np.tile(rows, (6, 1))),
    "resampled": lambda rows, rng: rng.choice(rows, 2 * len(rows)),
}


@pytest.mark.parametrize("detector", [Hotelling, Neighbors])
@pytest.mark.parametrize("how", COPIED)
def test_copies_do_not_raise_the_rate(rng, detector, how):
    tables = rng.normal(size=(15, 600, 12))
    rate = np.mean([detector(COPIED[how](rows[:100], rng)).predict(rows[100:]) for rows in tables])
    assert 0.025 < rate < 0.07


def test_rows_that_recur_by_chance_are_no_copies(rng):
    counts = rng.poisson(2, (2000, 3))
    one_hot = np.eye(12)[rng.integers(12, size=500)]
    with_idle = rng.normal(size=(300, 3)) * (rng.random((300, 1)) < 0.7)
    for rows in (counts, one_hot, with_idle, rng.normal(size=(2000, 1)).round(2)):
        assert first_copies(rows.astype(float)) is None


def test_common_state_among_copies_stays_normal(rng):
    rows = np.vstack([rng.choice(rng.normal(size=(200, 3)), 200), np.full((80, 3), 9)])
    assert Neighbors(rng.permutation(rows)).predict([[9, 9, 9], [5, 5, 5]]).tolist() == [
        False,
        True,
    ]


def test_oversampled_class_changes_no_neighbour(rng):
    rows, labels = rng.normal(size=(300, 3)), np.arange(300) >= 250
    rows[labels] += 1
    chosen = np.append(np.arange(300), rng.integers(250, 300, 200))
    plain, padded = Neighbors(rows, labels), Neighbors(rows[chosen], labels[chosen])
    assert padded.thre == plain.thre
    assert padded.explain(rows[:5]).equals(plain.explain(rows[:5]))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_copied_counts_of_pure_noise_show_no_skill(rng, form):
    counts, labels = np.tile(rng.poisson(0.1, (200, 500)), (3, 1)), np.arange(600) % 2
    _, false_alarms, detections = NaiveBayes(form(counts), labels, random_seed=1).summary()["mean"]
    assert detections - false_alarms < 0.2


@pytest.mark.parametrize("detector", [Hotelling, Neighbors, Subspaces])
@pytest.mark.parametrize(("column_count", "decimals"), [(6, 2), (6, 0), (4, 0), (2, 1)])
def test_resampled_rounded_rows_hold_the_rate(rng, detector, column_count, decimals):
    tables = rng.normal(size=(4, 1400, column_count)).round(decimals)
    options = {"n_masks": 3} if detector is Subspaces else {}
    fits = ((detector(rng.choice(rows[:400], 2000), **options), rows[400:]) for rows in tables)
    assert 0.025 < np.mean([fitted.predict(new) for fitted, new in fits]) < 0.075


def test_resampled_single_column_holds_the_rate(rng):
    columns = rng.normal(size=(6, 1400))
    flags = [Neighbors(rng.choice(column[:400], 2000)).predict(column[400:]) for column in columns]
    assert 0.025 < np.mean(flags) < 0.075


def test_dependent_rounded_columns_collide_by_chance(rng):
    parts = rng.normal(0, 2, (2000, 2)).round()
    centers = rng.normal(0, 6, (5, 4))
    tables = [
        np.column_stack([parts, parts.sum(axis=1)]),
        (rng.normal(0, 5, (2000, 1)) + rng.normal(0, 0.4, (2000, 3))).round(),
        (rng.choice(centers, 2000) + rng.normal(0, 0.6, (2000, 4))).round(),
        np.log1p(rng.negative_binomial(2, 0.1, (2000, 1))),
    ]
    assert [first_copies(rows) for rows in tables] == [None] * len(tables)


def test_irregular_levels_of_one_column_are_no_copies(rng):
    prices = [0.99, 1.49, 1.99, 2.99, 4.99, 5.49, 9.99, 12.5, 19.99, 24.99, 49.99, 99]
    columns = [
        rng.choice(2.0 ** np.arange(7), 5000),
        rng.choice(prices, 500),
        *(np.log1p(rng.negative_binomial(3, p, 300)) for p in (0.3, 0.1, 0.05)),
    ]
    assert [first_copies(column[:, None]) for column in columns] == [None] * len(columns)
