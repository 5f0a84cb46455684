import signal

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def stderr_is_terminal(monkeypatch):
    monkeypatch.setattr("priorly.progress._can_redraw", lambda stream: True)


@pytest.fixture
def default_sigint_handler():
    """A process that a shell starts in the background ignores SIGINT."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)
