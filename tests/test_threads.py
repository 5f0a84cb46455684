import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from priorly import anomaly, bayes
from priorly.threads import in_threads


def answers(rows):
    model, detector = bayes.gaussian().update_posterior(rows), anomaly.Hotelling(rows)
    nearest = anomaly.Neighbors(rows[:3000])
    scores = detector.predict_dissimilarity(rows), nearest.predict_dissimilarity(rows[-3000:])
    return np.hstack([model.conjugate.mean, detector.threshold, nearest.threshold, *scores])


def test_answers_do_not_depend_on_the_number_of_threads():
    rows, found = np.random.default_rng(1).normal(size=(400_000, 8)), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(answers(rows))
    np.testing.assert_array_equal(*found)


def test_a_limit_of_one_thread_is_kept():
    with threadpool_limits(1):
        assert set(in_threads(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}


def test_a_failure_comes_through_and_leaves_blas_as_it_was():
    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(ZeroDivisionError):
            list(in_threads(lambda number: 1 / number, [2, 1, 0, 3]))
        assert threadpool_info() == before


@pytest.mark.parametrize("batch", [1, np.ones(2000)], ids=["rows", "batches"])
def test_updates_from_several_threads_lose_nothing(batch):
    model, calls = bayes.poisson(), 20_000 // np.size(batch) * 4

    def update_and_read(call):
        return model.update_posterior(batch) if call % 50 else repr(model.update_posterior(batch))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(update_and_read, range(calls)))
    assert model.belief.weight == 80_000


def test_a_detector_keeps_every_threads_rows():
    rows = np.random.default_rng(1).normal(size=(41, 5000, 3))
    detector = anomaly.Hotelling(rows[0])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(detector.update, rows[1:]))
    np.testing.assert_allclose(detector.mean, rows.mean(axis=(0, 1)))
