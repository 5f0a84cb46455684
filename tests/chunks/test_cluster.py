"""Two worker processes on loopback, and a table that is larger than their memory together."""

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

from priorly import anomaly, bayes

WORKER_BYTES = 600_000_000
CHUNKS, ROWS, WIDTH = 100, 50_000, 32


def block(number):
    rows = np.random.default_rng(number).integers(1, 50, (ROWS, WIDTH)).astype(float)
    rows[::10, 0] += 40
    return rows


@pytest.fixture(autouse=True)
def one_thread():
    """The cluster is the scheduler here."""


@pytest.fixture(scope="module")
def table():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "memory_limit": WORKER_BYTES,
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        parts = (dask.delayed(block)(number) for number in range(CHUNKS))
        lazy = da.concatenate([da.from_delayed(part, (ROWS, WIDTH), float) for part in parts])
        assert lazy.nbytes > 2 * WORKER_BYTES
        yield lazy


@pytest.fixture(scope="module")
def rows():
    rows = np.empty((CHUNKS, ROWS, WIDTH))
    for number in range(CHUNKS):
        rows[number] = block(number)
    return rows.reshape(-1, WIDTH)


def test_a_posterior_equals_the_one_in_memory(table, rows):
    found, wanted = (bayes.gaussian().update_posterior(x) for x in (table, rows))
    assert_allclose(found.summary(["mean", "sd"]), wanted.summary(["mean", "sd"]), rtol=1e-10)
    assert_allclose(found.conjugate.mean, rows.mean(axis=0), rtol=1e-10)


@pytest.mark.parametrize("kind", [anomaly.Hotelling, anomaly.VonMisesFisher])
def test_a_detector_scores_as_the_one_in_memory_and_holds_its_rate(kind, table, rows):
    found, wanted = kind(table), kind(rows)
    assert_allclose(*(d.predict_dissimilarity(rows[:99]) for d in (found, wanted)), rtol=1e-9)
    assert len(found.model) <= 200_000
    assert found.predict(table).mean().compute() == pytest.approx(0.05, abs=0.003)


def test_naive_bayes_has_the_posteriors_of_all_the_rows(table, rows):
    is_odd = da.arange(len(rows), chunks=ROWS) % 10 == 0
    detector = anomaly.NaiveBayes(table, is_odd)
    odd = rows[::10].sum(axis=0)
    assert_array_equal(
        [model.alpha - 1 for model in detector.models], [rows.sum(axis=0) - odd, odd]
    )
    assert_array_equal(detector.predict(table[:ROWS]).compute(), detector.predict(rows[:ROWS]))


def test_neighbors_scores_queries_on_the_workers(table, rows):
    detector = anomaly.Neighbors(rows[-500:])
    found = detector.predict_dissimilarity(table[: 2 * ROWS : 50]).compute()
    assert_allclose(found, detector.predict_dissimilarity(rows[: 2 * ROWS : 50]))
