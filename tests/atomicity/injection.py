"""Run a callback just before a chosen line of priorly, as a signal or a thread switch would."""

import os
import sys
import threading
from pathlib import Path

import numpy as np

import priorly

PACKAGE_DIRECTORY = str(Path(priorly.__file__).parent)
SAMPLE_FACTOR = int(os.environ.get("PRIORLY_INJECTION_FACTOR", 1))
"""Multiplies the number of lines that are tried. A large one tries them all."""


def run_with_callback(call, line_index=None, callback=None):
    """Return the result of ``call`` and the number of lines that it ran."""
    line_count = 0

    def trace_line(frame, event, argument):
        nonlocal line_count
        if event == "line":
            line_count += 1
            if line_count - 1 == line_index:
                callback()
        return trace_line

    def trace_call(frame, event, argument):
        return trace_line if frame.f_code.co_filename.startswith(PACKAGE_DIRECTORY) else None

    previous_trace = sys.gettrace()
    sys.settrace(trace_call)
    try:
        return call(), line_count
    finally:
        sys.settrace(previous_trace)


def sample_line_indices(line_count, sample_size, seed, tail_size=0):
    """A random sample, and the last ``tail_size`` lines, where an update assigns its state."""
    size = min(line_count, sample_size * SAMPLE_FACTOR)
    sampled = np.random.default_rng(seed).choice(line_count, size, replace=False)
    return sorted({*sampled.tolist(), *range(max(0, line_count - tail_size), line_count)})


def start_thread(call):
    """A daemon, so that a deadlock fails one test and does not hang the run."""
    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    return thread


def join_thread(thread, timeout=60):
    thread.join(timeout)
    assert not thread.is_alive(), "a lock is still held"
