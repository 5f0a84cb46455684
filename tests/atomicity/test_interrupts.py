"""An exception at any line leaves the state before the call, or the state after it."""

import signal
import zlib
from contextlib import suppress
from functools import partial

import pytest

from priorly import bayes
from tests.atomicity.injection import (
    join_thread,
    run_with_callback,
    sample_line_indices,
    start_thread,
)
from tests.atomicity.subjects import SUBJECTS, are_equal


def raise_interrupt(*_):
    raise KeyboardInterrupt


def observe_across_update(subject, instance):
    """The state now, and after one more update. That runs in a thread, which needs the lock."""
    current = subject.observe(instance)
    join_thread(start_thread(partial(subject.update, instance)))
    return current, subject.observe(instance)


@pytest.mark.parametrize(
    ("name", "operation"),
    [
        (name, call)
        for name, subject in SUBJECTS.items()
        for call in ("update", *subject.operations)
    ],
)
def test_interrupt_leaves_the_state_before_or_after(name, operation):
    subject = SUBJECTS[name]
    call, instance = subject.operations.get(operation, subject.update), subject.build()
    before = observe_across_update(subject, subject.build())
    line_count = run_with_callback(partial(call, instance))[1]
    after = observe_across_update(subject, instance)
    assert not are_equal(*before)
    seed = zlib.crc32(f"{name} {operation}".encode())
    tail_size = 12 if operation == "update" else 3
    for line_index in sample_line_indices(line_count, 3, seed, tail_size):
        instance = subject.build()
        with suppress(KeyboardInterrupt):
            run_with_callback(partial(call, instance), line_index, raise_interrupt)
        actual = observe_across_update(subject, instance)
        assert are_equal(actual, before) or are_equal(actual, after), f"line {line_index}"


@pytest.mark.parametrize("call", [repr, lambda model: model.update_posterior([1])])
def test_interrupt_at_every_line_counts_buffered_rows_once(call):
    def build():
        return bayes.poisson().update_posterior([1] * 8).update_posterior(1).update_posterior(1)

    instance = build()
    line_count = run_with_callback(partial(call, instance))[1]
    for line_index in range(line_count):
        model = build()
        with suppress(KeyboardInterrupt):
            run_with_callback(partial(call, model), line_index, raise_interrupt)
        join_thread(start_thread(partial(model.update_posterior, [1] * 100)))
        assert model.belief.weight in (110, instance.belief.weight + 100)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a POSIX timer")
def test_a_signal_leaves_no_lock_held():
    """A signal, unlike a trace function, can arrive just as ``with`` has acquired its lock."""
    subject = SUBJECTS["Hotelling"]
    detector, previous_handler = subject.build(), signal.signal(signal.SIGALRM, raise_interrupt)
    try:
        for _ in range(1000):
            with suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 2e-4)
                for _ in range(1000):
                    detector.confidence = None
                signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)
    join_thread(start_thread(partial(subject.update, detector)))
