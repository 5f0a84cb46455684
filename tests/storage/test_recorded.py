"""Released files against the results that the release recorded beside them."""

import json
import warnings

import numpy as np
import pytest

import priorly
from tests.storage.recorded_cases import DETECTOR_CASES, FIXTURE_DIRECTORY, MODEL_CASES


def load_case(name, tmp_path, is_saved_again):
    loaded = priorly.load(FIXTURE_DIRECTORY / f"{name}.npz")
    if is_saved_again:
        loaded.save(tmp_path / "again.npz")
        loaded = priorly.load(tmp_path / "again.npz")
    return loaded, json.loads((FIXTURE_DIRECTORY / f"{name}.json").read_text())


def rename_lognormal_rows(rows):
    """Map ``mean[0]`` to ``mu``, and ``sd[group, 0]`` to ``sigma[group]``."""
    names, renamed = {"mean": "mu", "sd": "sigma", "precision": "precision"}, {}
    for label, values in rows.items():
        name, _, index = label.removesuffix("]").partition("[")
        group = index.split(", ")[: -2 if name == "precision" else -1]
        if name != "covariance":
            renamed[names[name] + "".join(f"[{one}]" for one in group)] = values
    return renamed


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize("name", MODEL_CASES)
def test_model_continues_to_recorded_posterior(name, is_saved_again, tmp_path):
    case = MODEL_CASES[name]
    model, record = load_case(name, tmp_path, is_saved_again)
    # The released default priors conflict with these data.
    with warnings.catch_warnings(action="ignore", category=priorly.PriorConflictWarning):
        summary = case.update(model).summary()
    rows = dict(zip(record["index"], record["values"], strict=True))
    if model.name == "lognormal":
        rows = rename_lognormal_rows(rows)
    actual, expected = summary.loc[list(rows)].to_numpy(), np.array(list(rows.values()))
    if case.is_sampled:
        assert (abs(actual - expected) < 0.2 * expected[:, 1:2]).all()
    else:
        np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize("name", DETECTOR_CASES)
def test_detector_gives_recorded_result(name, is_saved_again, tmp_path):
    detector, record = load_case(name, tmp_path, is_saved_again)
    with warnings.catch_warnings(action="ignore", category=priorly.PriorConflictWarning):
        actual = DETECTOR_CASES[name].update(detector)
    np.testing.assert_allclose(actual, record["values"], rtol=1e-6, atol=1e-9)
