import copy
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from priorly.anomaly.neighbors.search import Index
from priorly.anomaly.neighbors.search import index as index_module

# Few columns go to the tree and many to a scan.
WIDTHS = [3, 20]
ORDERS = [0.3, 0.5, 1, 1.5, 2, 3, 50, np.inf]


def normal(rows, width, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, width))


def with_outlier(values):
    values[-1] = 1e12
    return values


def with_copies(values):
    values[::2] = values[0]
    return values


TABLES = {
    "plain": lambda z: z,
    "offset": lambda z: z + 1e9,
    "units": lambda z: z * np.r_[1e6, np.full(z.shape[1] - 1, 1e-6)],
    "outlier": with_outlier,
    "huge": lambda z: z * 1e140,
    "tiny": lambda z: z * 1e-140,
    "clusters": lambda z: z + 1e3 * np.sign(z[:, :1]),
    "far clusters": lambda z: z + 1e9 * np.sign(z[:, :1]),
    "integers": np.round,
    "sparse": lambda z: (z > 1.3) * 1.0,
    "copies": with_copies,
    "constant": np.ones_like,
}


def brute_force(queries, rows, k, order, own=False):
    pairs = cdist(queries, rows, "minkowski", p=order)
    if own:
        np.fill_diagonal(pairs, np.inf)
    positions = np.argsort(pairs, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(pairs, positions, axis=1), positions


def assert_same(found, expected):
    assert_array_equal(found[1], expected[1], strict=True)
    assert_allclose(found[0], expected[0], rtol=1e-13, strict=True)


@pytest.fixture
def ranked_pairs(monkeypatch):
    """How many exact distances each step of a search takes."""
    sizes, distances_to = [], index_module.distances_to

    def counted(queries, rows, positions, order):
        sizes.append(positions.size)
        return distances_to(queries, rows, positions, order)

    monkeypatch.setattr(index_module, "distances_to", counted)
    return sizes


@pytest.mark.parametrize("order", [1, 2, np.inf])
@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("table", TABLES)
def test_awkward_tables_match_brute_force(table, width, order):
    values = TABLES[table](normal(560, width))
    values.flags.writeable = False
    queries, rows = values[:80], values[59:]
    index = Index(rows, order)
    assert_same(index.query(queries, 7), brute_force(queries, rows, 7, order))
    assert_same(index.query_own(7), brute_force(rows, rows, 7, order, own=True))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("width", [1, *WIDTHS])
def test_every_order_matches_brute_force(width, order):
    rows, queries = np.asfortranarray(normal(700, width)), normal(40, width, seed=1)
    assert_same(Index(rows, order).query(queries, 5), brute_force(queries, rows, 5, order))


@pytest.mark.parametrize("order", [1, 2, 3, 50])
@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("unit", [2.0**-700, 2.0**30, 2.0**460, 2.0**900])
def test_powers_that_leave_the_float_range_keep_their_distances(unit, width, order):
    rows, queries = normal(400, width), normal(20, width, seed=1)
    distances, positions = Index(rows * unit, order).query(queries * unit, 5)
    assert_same((distances / unit, positions), brute_force(queries, rows, 5, order))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("width", WIDTHS)
def test_a_remote_query_is_equally_far_from_all_rows(width, order):
    distances, positions = Index(normal(300, width), order).query(np.full((1, width), 1e290), 3)
    assert_allclose(distances, 1e290 * width ** (1 / order), rtol=1e-12)
    assert positions.tolist() == [[0, 1, 2]]


def test_an_overflowing_distance_is_infinite():
    distances, positions = Index(np.array([[1e308], [-1e308], [1e308]])).query_own(2)
    assert distances.tolist() == [[0, np.inf], [np.inf, np.inf], [0, np.inf]]
    assert positions.tolist() == [[2, 1], [0, 2], [0, 1]]


def test_gaps_finer_than_float32_are_ranked():
    directions = normal(600, 20)
    radii = 1 + 1e-11 * np.arange(600)[::-1]
    shell = directions * (radii / np.linalg.norm(directions, axis=1))[:, None]
    assert Index(shell).query(np.zeros((1, 20)), 3)[1].tolist() == [[599, 598, 597]]


@pytest.mark.parametrize("table", ["plain", "integers", "constant"])
@pytest.mark.parametrize("n", [1, 2, 60])
def test_all_rows_can_be_asked_for(n, table):
    rows = TABLES[table](normal(n, 2))
    index = Index(rows)
    assert_same(index.query(rows, n), brute_force(rows, rows, n, 2))
    assert_same(index.query(rows[:0], n), brute_force(rows[:0], rows, n, 2))
    if n > 1:
        assert_same(index.query_own(n - 1), brute_force(rows, rows, n - 1, 2, own=True))


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("width", WIDTHS)
def test_an_answer_depends_on_neither_the_batch_nor_the_screen(width, order):
    # Tenths tie in exact arithmetic, so their order hangs on the last bit.
    rows, queries = np.round(normal(900, width)) / 10, np.round(normal(15, width, seed=1)) / 10
    index = Index(rows, order)
    together = np.stack(index.query(queries, 4))
    assert_array_equal(np.hstack([index.query(query[None], 4) for query in queries]), together)
    assert_array_equal(np.stack(index.query(queries, len(rows)))[..., :4], together)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("table", TABLES)
def test_awkward_tables_rank_few_pairs(table, width, ranked_pairs):
    rows = TABLES[table](normal(2000, width))
    Index(rows).query_own(5)
    assert 0 < sum(ranked_pairs) < 100 * len(rows)


@pytest.mark.parametrize(("width", "order"), [(3, 2), (20, 2), (20, 1)])
def test_many_queries_take_bounded_memory(width, order):
    rows, queries = with_copies(normal(8000, width)), normal(9000, width, seed=1)
    index = Index(rows, order)
    tracemalloc.start()
    distances, positions = index.query(queries, 60)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 120e6
    assert_same((distances[::150], positions[::150]), brute_force(queries[::150], rows, 60, order))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda index: pickle.loads(pickle.dumps(index))])
@pytest.mark.parametrize(("width", "order"), [(3, 2), (20, 2), (20, 1)])
def test_a_clone_gives_the_same_answers(width, order, clone):
    index = Index(normal(200, width), order)
    assert_same(clone(index).query_own(3), index.query_own(3))


def test_a_search_imports_nothing_heavy():
    script = (
        "import sys, numpy; from priorly.anomaly.neighbors.search import Index;"
        "Index(numpy.arange(300.0)[:, None]).query_own(3);"
        "print(sorted({'numba', 'pandas', 'pymc', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
