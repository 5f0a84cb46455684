"""Concurrent reads, and row labels across batches."""

import sys
import threading

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import priorly
from priorly import anomaly

VALUES = np.random.default_rng(0).normal(size=1200) + 6 * (np.arange(1200) // 57 % 9 == 1)


def test_concurrent_reads_lose_no_rows():
    detector, is_finished = anomaly.ChangePoint(VALUES[:600]), threading.Event()
    errors = []

    def read_until_finished():
        try:
            while not is_finished.is_set():
                detector.recent_change_probability(5)
        except Exception as error:
            errors.append(error)

    interval, reader = sys.getswitchinterval(), threading.Thread(target=read_until_finished)
    sys.setswitchinterval(1e-5)
    reader.start()
    try:
        for batch in np.split(VALUES[600:], 12):
            # The reader must not cache the results of an earlier state.
            row_count = detector.update(batch).n_rows
            assert detector.summary("level")["stop"].iloc[-1] == row_count
    finally:
        is_finished.set()
        reader.join()
        sys.setswitchinterval(interval)
    assert errors == []
    pd.testing.assert_frame_equal(detector.summary(), anomaly.ChangePoint(VALUES).summary())


INDEXES = {
    "dates": pd.date_range("2024-01-01", periods=100, tz="Asia/Tokyo", name="day"),
    "integers": pd.RangeIndex(1900, 2000, name="year"),
    "strings": pd.Index([f"lot {number}" for number in range(100)]),
    "periods": pd.period_range("2000-01", periods=100, freq="M"),
    "levels": pd.MultiIndex.from_product([range(10), list("abcdefghij")]),
}


@pytest.mark.parametrize("unlabeled_batch", [0, 1, 2])
@pytest.mark.parametrize("name", INDEXES)
def test_update_without_index_keeps_known_labels(name, unlabeled_batch, tmp_path):
    series, detector = pd.Series(VALUES[:100], INDEXES[name]), anomaly.ChangePoint()
    batches = np.split(np.arange(100), [20, 90])
    if unlabeled_batch == 1:
        batches = np.split(np.arange(100), [20, 21])
    for number, rows in enumerate(batches):
        batch = series.iloc[rows]
        detector.update(batch.to_numpy() if number == unlabeled_batch else batch)
    detector.save(tmp_path / "detector.npz")
    is_labeled = ~np.isin(np.arange(100), batches[unlabeled_batch])
    for actual in detector, priorly.load(tmp_path / "detector.npz"):
        index = actual.change_probability.index
        assert index[is_labeled].tolist() == series.index[is_labeled].tolist()
        assert index[~is_labeled].to_frame().isna().all(axis=None)
        assert actual.summary()["first"][1] == series.index[57]
    assert detector.to_arviz(5, random_seed=0).observed_data.sizes["row"] == 100
    assert detector.plot(ax=Figure().subplots()).lines[0].get_xydata().shape == (100, 2)
