"""The large-margin loss, its gradient and its optimum, each against an independent version."""

import tracemalloc

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.spatial.distance import cdist, pdist

from priorly.anomaly.neighbors.lmnn import learn_transform
from priorly.anomaly.neighbors.lmnn.loss import MarginLoss, Targets

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def table(sizes, width, gap=2.0, seed=0):
    """Shuffled classes that differ only in the first column."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows = rng.normal(size=(len(classes), width))
    rows[:, 0] += gap * classes
    return rows, classes


def target_pairs(rows, classes, targets):
    """Each row, one of its targets, their weight, and the rows of other classes."""
    for n, code in enumerate(classes):
        mates = [j for j in np.flatnonzero(classes == code) if j != n]
        weight = 1 / (len(set(classes)) * (len(mates) + 1))
        for j in sorted(mates, key=lambda j: np.linalg.norm(rows[n] - rows[j]))[:targets]:
            yield n, j, weight, np.flatnonzero(classes != code)


def plain_loss(rows, mapped, classes, targets):
    squared = cdist(mapped, mapped, "sqeuclidean")
    total = 0.0
    for n, j, weight, others in target_pairs(rows, classes, targets):
        total += weight * squared[n, j]
        for other in others:
            total += weight * max(0, 1 + squared[n, j] - squared[n, other])
    return total


def lowest_loss(rows, classes, targets):
    """For two columns: a linear programme in the metric's three entries and the hinges."""

    def terms(step):
        return np.array([step[0] ** 2, 2 * step[0] * step[1], step[1] ** 2])

    pull, hinges, weights = np.zeros(3), [], []
    for n, j, weight, others in target_pairs(rows, classes, targets):
        pull += weight * terms(rows[n] - rows[j])
        hinges += [terms(rows[n] - rows[j]) - terms(rows[n] - rows[other]) for other in others]
        weights += [weight] * len(others)
    angles = np.linspace(0, np.pi, 720)
    semidefinite = -terms([np.cos(angles), np.sin(angles)]).T
    count = len(hinges)
    return linprog(
        np.r_[pull, weights],
        np.block([[np.array(hinges), -np.eye(count)], [semidefinite, np.zeros((720, count))]]),
        np.r_[-np.ones(count), np.zeros(720)],
        bounds=[(None, None)] * 3 + [(0, None)] * count,
    ).fun


def learned_distances(rows, classes):
    return pdist((rows - rows[0]) @ learn_transform(rows, classes, 3, 0.05).T)


def held_out_accuracy(rows, classes, seen):
    """Of the nearest among the first ``seen`` rows, on up to 300 further rows."""
    mapped = rows @ learn_transform(rows[:seen], classes[:seen], 3, 0.05).T
    new = slice(seen, seen + 300)
    return np.mean(classes[cdist(mapped[new], mapped[:seen]).argmin(axis=1)] == classes[new])


@pytest.fixture
def uneven():
    """An absent class, a class of one, a class short of targets, and a matrix to score."""
    rows, classes = table([14, 0, 1, 3, 8], 3, gap=0.5)
    matrix = np.random.default_rng(1).normal(size=(3, 3))
    return rows, classes, matrix


def evaluate(rows, classes, matrix, softness, blur=0.0):
    loss = MarginLoss(rows, classes, Targets.of(rows, classes, 3), softness, blur)
    return loss.evaluate(matrix, loss.impostors(matrix, 10_000))


def test_loss_equals_a_triple_loop(uneven):
    rows, classes, matrix = uneven
    value, _ = evaluate(*uneven, softness=1e-14)
    assert value == pytest.approx(plain_loss(rows, rows @ matrix, classes, 3), rel=1e-12)


def test_rounded_loss_has_the_automatic_gradient(uneven):
    rows, classes, matrix = uneven
    value, gradient = evaluate(*uneven, softness=0.5)
    n, j, weights, _ = zip(*target_pairs(rows, classes, 3), strict=True)
    n, j = np.array(n), np.array(j)
    symbol = pt.dmatrix()
    mapped = pt.dot(rows, symbol)
    squared = ((mapped[:, None] - mapped[None]) ** 2).sum(axis=2)
    depths = pt.maximum(0, 1 + squared[n, j][:, None] - squared[n]) * (classes[n, None] != classes)
    hinges = pt.where(depths < 0.5, depths**2, depths - 0.25)
    total = (np.array(weights) * (squared[n, j] + hinges.sum(axis=1))).sum()
    automatic = pytensor.function([symbol], [total, pt.grad(total, symbol)], mode="FAST_COMPILE")
    expected_value, expected_gradient = automatic(matrix)
    assert_allclose(value, expected_value, rtol=1e-12)
    assert_allclose(gradient, expected_gradient, rtol=1e-10)


@pytest.mark.parametrize(
    ("offset", "stretch", "is_single"), [(0, 1, True), (1e5, 1, False), (0, 1e30, False)]
)
def test_single_precision_serves_only_where_it_resolves_the_margin(
    uneven, offset, stretch, is_single
):
    rows, classes, matrix = uneven
    given = rows + offset * (classes[:, None] == 4), classes, stretch * matrix
    value, gradient = evaluate(*given, softness=0.5, blur=MarginLoss.blur)
    exact_value, exact_gradient = evaluate(*given, softness=0.5)
    assert (value != exact_value) == is_single
    assert_allclose(value, exact_value, rtol=1e-5)
    assert_allclose(gradient, exact_gradient, atol=1e-5 * abs(exact_gradient).max())


@pytest.mark.parametrize("first_step", [1e-6, 0.05, 1e3])
@pytest.mark.parametrize("gap", [1.0, 3.0, 20.0])
def test_optimum_equals_a_linear_programmes(gap, first_step):
    rows, classes = table([14, 9, 6, 1], 2, gap, seed=1)
    rows = rows @ [[1, 0.6], [0.3, 1]]
    standardised = rows / rows.std(axis=0)
    mapped = rows @ learn_transform(rows, classes, 2, first_step).T
    # Rounding the hinge costs up to 1%, the most where the classes are far apart.
    assert plain_loss(standardised, mapped, classes, 2) == pytest.approx(
        lowest_loss(standardised, classes, 2), rel=0.012 if gap > 10 else 0.002
    )


def test_transform_is_a_semidefinite_matrix_over_the_sds():
    rows, classes = table([30, 30], 4)
    rows *= [1, 10, 100, 1000]
    rows.flags.writeable = False
    root = learn_transform(rows, classes, 3, 0.05) * rows.std(axis=0)
    assert_allclose(root, root.T, atol=1e-12)
    assert np.linalg.eigvalsh(root)[0] > -1e-12


@pytest.mark.parametrize(
    "convert",
    [lambda x: x * 1000, lambda x: x + 1e9, lambda x: x * np.geomspace(1e-6, 1e6, 4)],
    ids=["times 1000", "near 1e9", "unequal units"],
)
def test_origin_and_units_do_not_matter(convert):
    rows, classes = table([40, 30, 20], 4)
    # A coarse grid ties many neighbours, and 1e9 holds it exactly.
    rows = np.round(rows)
    assert_allclose(
        learned_distances(convert(rows), classes), learned_distances(rows, classes), atol=1e-9
    )


@pytest.mark.parametrize("constant", [0.0, 0.1, 1e9 + 0.1])
def test_a_constant_column_has_no_weight(constant):
    rows, classes = table([30, 30], 3)
    transform = learn_transform(np.insert(rows, 1, constant, axis=1), classes, 3, 0.05)
    without = learn_transform(rows, classes, 3, 0.05)
    assert_allclose(transform, np.insert(np.insert(without, 1, 0, axis=0), 1, 0, axis=1))


def test_a_constant_table_maps_to_zero():
    transform = learn_transform(np.full((8, 2), 0.1), np.arange(8) % 2, 3, 0.05)
    assert_array_equal(transform, np.zeros((2, 2)))


def test_classes_of_one_row_are_only_standardised():
    rows, classes = table([1, 1, 1], 2)
    assert_allclose(learn_transform(rows, classes, 3, 0.05), np.diag(1 / rows.std(axis=0)))


def test_rows_whose_targets_are_their_copies_end_with_no_loss():
    rows, classes = (np.repeat(part, 4, axis=0) for part in table([6, 6], 3))
    mapped = rows @ learn_transform(rows, classes, 3, 0.05).T
    assert plain_loss(rows, mapped, classes, 3) < 1e-3


def test_identical_rows_in_different_classes_reach_the_optimum():
    rows, classes = table([10, 10], 2, gap=3.0)
    rows, classes = np.vstack([rows, rows[:3]]), np.r_[classes, 1 - classes[:3]]
    rows /= rows.std(axis=0)
    mapped = rows @ learn_transform(rows, classes, 2, 0.05).T
    assert plain_loss(rows, mapped, classes, 2) == pytest.approx(
        lowest_loss(rows, classes, 2), rel=5e-3
    )


def test_a_repeated_column_shares_its_weight():
    rows, classes = table([30, 30], 2)
    transform = learn_transform(rows[:, [0, 1, 0]] * [1, 1, 3], classes, 3, 0.05)
    assert_allclose(transform[:, 0], 3 * transform[:, 2], atol=1e-6)


@pytest.mark.parametrize(
    ("seen", "width", "accuracy"),
    [(200, 30, 0.97), (60, 60, 0.8), (120, 200, 0.72), (600, 300, 0.8)],
)
def test_one_telling_column_is_found_among_noise(seen, width, accuracy):
    rows, classes = table([450, 450], width, gap=6.0)
    assert held_out_accuracy(rows, classes, seen) > accuracy


def test_a_long_table_keeps_its_rare_class_and_repeats_exactly(monkeypatch):
    monkeypatch.setattr("priorly.anomaly.neighbors.lmnn.transform._MOST_ROWS", 200)
    rows, classes = table([19_990, 10], 3, gap=8.0)
    transform = learn_transform(rows, classes, 3, 0.05)
    mapped = rows @ transform.T
    nearest = cdist(mapped[classes == 1], mapped).argsort(axis=1)[:, 1]
    assert classes[nearest].all()
    assert abs(transform[0, 0]) > 5 * abs(transform[1:, 1:]).max()
    assert_array_equal(learn_transform(rows, classes, 3, 0.05), transform)


def test_memory_is_bounded_when_every_row_has_thousands_of_impostors():
    rng = np.random.default_rng(0)
    rows, classes = rng.integers(2, size=(20_000, 2)) * 1.0, rng.integers(2, size=20_000)
    tracemalloc.start()
    try:
        transform = learn_transform(rows, classes, 3, 0.05)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 80e6
    assert pdist(np.unique(rows, axis=0) @ transform.T).min() > 0.99
