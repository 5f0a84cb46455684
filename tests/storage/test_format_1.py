"""Files as format 1 first wrote them, against a fresh fit by the same public calls."""

import numpy as np
import pytest

import priorly
from priorly import anomaly, bayes
from priorly.bayes.prior_forms import MODEL_FORMS
from priorly.storage import PLAIN_FORMS
from tests.storage import answers, catalogue
from tests.storage.catalogue import CATALOGUE, FOLDER


def fresh_and_loaded(name):
    return CATALOGUE[name](), priorly.load(FOLDER / f"{name}.npz")


@pytest.mark.parametrize("name", catalogue.CLOSED_FORMS)
def test_a_closed_form_opens(name):
    fresh, loaded = fresh_and_loaded(name)
    answers.assert_same(answers.of_model(loaded), answers.of_model(fresh), rtol=1e-7)


@pytest.mark.parametrize("name", catalogue.SAMPLED_SCALARS)
def test_a_sampled_scalar_opens(name):
    fresh, loaded = fresh_and_loaded(name)
    assert loaded.log_evidence == pytest.approx(fresh.log_evidence, abs=1e-9)


@pytest.mark.parametrize("name", catalogue.SAMPLED_GAUSSIANS)
def test_a_sampled_gaussian_opens(name):
    fresh, loaded = fresh_and_loaded(name)
    assert loaded.belief.prior.declared == fresh.belief.prior.declared


@pytest.mark.parametrize("name", catalogue.DETECTORS)
def test_a_detector_opens(name):
    fresh, loaded = fresh_and_loaded(name)
    assert (repr(loaded), loaded.columns) == (repr(fresh), fresh.columns)
    answers.assert_same(answers.of_detector(loaded), answers.of_detector(fresh), rtol=1e-6)


@pytest.mark.parametrize("name", catalogue.CHANGE_POINTS)
def test_a_change_point_detector_opens_and_goes_on(name):
    found, wanted = (
        [one.update(catalogue.SHIFTING[:60]).change_points, one.change_probability + 1]
        for one in fresh_and_loaded(name)
    )
    answers.assert_same(found, wanted, rtol=1e-6)


@pytest.mark.parametrize("name", catalogue.GROUPED)
def test_groups_open(name):
    fresh, loaded = fresh_and_loaded(name)
    assert (loaded.groups, loaded.forgetting) == (fresh.groups, fresh.forgetting)
    answers.assert_same([loaded.summary()], [fresh.summary()], rtol=1e-7)


@pytest.mark.parametrize("name", catalogue.SERIES)
def test_a_series_opens(name):
    fresh, loaded = fresh_and_loaded(name)
    assert repr(loaded) == repr(fresh)
    answers.assert_same([loaded.summary()], [fresh.summary()], rtol=1e-6)


def test_every_model_prior_form_and_detector_has_a_file():
    headers = b"".join(np.load(path)["priorly"].tobytes() for path in FOLDER.iterdir()).decode()
    wanted = [
        *(f'"model": "{name}"' for name in bayes.__all__ if name.islower()),
        *(
            f'"detector": "{name}"'
            for name in set(anomaly.__all__) - {"Calibration", "ChangePoint"}
        ),
        '"change_point": ',
        *(f'"$": "{name}"' for name in MODEL_FORMS.keys() - PLAIN_FORMS.keys()),
    ]
    assert [entry for entry in wanted if entry not in headers] == []
