"""A read that overlaps another thread's update answers from one state, and loses no row."""

import copy
import inspect
import pickle
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure

import priorly
from priorly import anomaly
from tests.atomicity.injection import (
    join_thread,
    run_with_callback,
    sample_line_indices,
    start_thread,
)
from tests.atomicity.subjects import DETECTORS, SUBJECTS, are_equal

NAMES = [*DETECTORS, "poisson", "gaussian both", "poisson with groups and forgetting", "ARMA"]
METHODS = (
    *("predict", "predict_dissimilarity", "p_value", "anomaly_probability", "explain"),
    *("statistics", "phase_one", "recall_map", "summary", "forecast", "__repr__", "_repr_html_"),
)
# These are objects with no equality.
SKIPPED_PROPERTIES = (
    *("belief", "model", "models", "dis", "conjugate", "predictive", "kernel"),
    *("update_conjugate", "update_predictive"),
)


def read_plot(instance):
    ax = instance.plot(ax=Figure().subplots())
    return ax.get_title(), [np.asarray(line.get_ydata(), float) for line in ax.lines]


def call_method(name, rows, instance):
    method = getattr(instance, name)
    return method(rows) if "data" in inspect.signature(method).parameters else method()


def list_reads(subject, path):
    """Every public property, and each kind of call that does not change the object."""

    def save_and_load(instance):
        instance.save(path)
        return subject.observe(priorly.load(path))

    kind = type(subject.build())
    properties = [
        name
        for name, member in inspect.getmembers(kind)
        if isinstance(member, property) and name[0] != "_" and name not in SKIPPED_PROPERTIES
    ]
    return {
        **{name: lambda instance, name=name: getattr(instance, name) for name in properties},
        **{n: partial(call_method, n, subject.new_rows) for n in METHODS if hasattr(kind, n)},
        "save": save_and_load,
        "plot": read_plot,
        "copy": lambda instance: subject.observe(copy.copy(instance)),
        "pickle": lambda instance: subject.observe(pickle.loads(pickle.dumps(instance))),
    }


def read_during_update(subject, read, line_index):
    instance, threads = subject.build(), []

    def start_update():
        threads.append(start_thread(partial(subject.update, instance)))
        threads[0].join(0.1)  # It waits if the reader holds the lock.

    answer, _ = run_with_callback(partial(read, instance), line_index, start_update)
    if not threads:  # A cache has shortened the read.
        start_update()
    join_thread(threads[0])
    return answer, instance


@pytest.mark.parametrize("name", NAMES)
def test_read_gives_the_answer_before_or_after(name, tmp_path):
    subject = SUBJECTS[name]
    updated = subject.update(subject.build())
    expected_state = subject.observe(updated)
    for read_name, read in list_reads(subject, tmp_path / "saved.npz").items():
        try:
            before, line_count = run_with_callback(partial(read, subject.build()))
        except ValueError:  # This kind does not support the call.
            continue
        after, seed = read(updated), zlib.crc32(f"{name} {read_name}".encode())
        for line_index in sample_line_indices(line_count, 1, seed):
            actual, instance = read_during_update(subject, read, line_index)
            assert are_equal(actual, before) or are_equal(actual, after), (read_name, line_index)
            assert are_equal(subject.observe(instance), expected_state), (read_name, line_index)


@pytest.fixture
def frequent_thread_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("frequent_thread_switches")
@pytest.mark.parametrize("kind", [anomaly.Hotelling, anomaly.VonMisesFisher, anomaly.Neighbors])
def test_scoring_in_a_loop_loses_no_update(kind, rng, tmp_path):
    rows, is_finished = rng.normal(3, 1, (400, 3)), threading.Event()
    detector = kind(rows[:50])

    def score_until_finished():
        while not is_finished.is_set():
            detector.predict(rows[:5])

    with ThreadPoolExecutor(1) as pool:
        scoring = pool.submit(score_until_finished)
        try:
            for row in rows[50:]:
                detector.update(row)
        finally:
            is_finished.set()
        scoring.result()
    detector.save(tmp_path / "saved.npz")
    for actual in detector, priorly.load(tmp_path / "saved.npz"):
        assert actual.threshold == pytest.approx(kind(rows).threshold, rel=1e-9)
