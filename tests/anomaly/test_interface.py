"""The calls that users of ``informatics`` write, on rows of 50 draws over eight categories."""

import numpy as np
import pytest

from priorly import anomaly

SHARES = np.array([0.03, 0.06, 0.1, 0.34, 0.22, 0.11, 0.08, 0.06])


@pytest.fixture
def rows(rng):
    return rng.multinomial(50, np.repeat([SHARES, np.roll(SHARES, 4)], 100, axis=0))


@pytest.mark.parametrize("kind", [anomaly.Hotelling, anomaly.VonMisesFisher])
def test_normal_rows_alone_show_a_rotated_mix(rows, kind):
    flags = kind(data=rows[:100]).predict(data=rows)
    assert flags[:100].mean() < 0.1
    assert flags[100:].all()


@pytest.mark.parametrize(("kind", "dtype"), [(anomaly.NaiveBayes, bool), (anomaly.Neighbors, int)])
def test_labels_come_back_in_their_own_type(rows, kind, dtype):
    labels = np.repeat([0, 1], 100).astype(dtype)
    found = kind(data=rows[::2], labels=labels[::2]).predict(data=rows[1::2])
    assert found.dtype == dtype
    assert (found == labels[1::2]).all()
