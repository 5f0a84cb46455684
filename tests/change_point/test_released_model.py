"""A file that commit 05c7194 saved after its scale was set, and the result of continuing it."""

from pathlib import Path

import numpy as np

import priorly

FIXTURE_DIRECTORY = Path(__file__).with_name("recorded_05c7194")


def test_released_default_model_continues_to_recorded_posterior(tmp_path):
    record = np.load(FIXTURE_DIRECTORY / "continuation.npz")
    priorly.load(FIXTURE_DIRECTORY / "detector.npz").save(tmp_path / "again.npz")
    detector = priorly.load(tmp_path / "again.npz").update(record["rows"])
    np.testing.assert_array_equal(detector.change_points, record["change_points"])
    np.testing.assert_allclose(detector.change_probability, record["probability"], atol=1e-9)
