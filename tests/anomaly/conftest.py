import pandas as pd
import pytest


@pytest.fixture
def rows(rng):
    """Sixty correlated rows of three columns."""
    return rng.normal(size=(60, 3)) @ [[1, 0.5, 0], [0, 1, -0.7], [0, 0, 2]] + [1, -2, 3]


@pytest.fixture
def frame(rows):
    return pd.DataFrame(rows, columns=["a", "b", "c"], index=range(100, 160))


@pytest.fixture(params=[(60, 3), (30, 50)], ids=["tall", "wide"])
def either_shape(request, rng):
    """Training rows and 100 new ones, once for the F limit and once for the held-out limit."""
    count, width = request.param
    both = rng.normal(size=(count + 100, width)) + rng.normal(size=(count + 100, 1))
    return both[:count], both[count:]
