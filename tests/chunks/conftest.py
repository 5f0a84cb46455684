import dask
import numpy as np
import pytest

from priorly import limits


@pytest.fixture
def rng():
    return np.random.default_rng(6)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def small_sample(monkeypatch):
    """A detector keeps 1,000 to 2,000 rows of a class."""
    monkeypatch.setattr(limits, "SAMPLED_ROWS", (2000, 2000))
