"""What scikit-learn asks of every estimator."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks

import priorly.sklearn
from priorly import datasets
from priorly.sklearn import LMNN, HotellingDetector, NeighborsClassifier, NeighborsDetector

pytestmark = pytest.mark.filterwarnings("error")
ESTIMATORS = [getattr(priorly.sklearn, name)() for name in priorly.sklearn.__all__]
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


@pytest.fixture
def flowers():
    rows = datasets.iris()[50:]
    return rows, rows.pop("species")


def answers(model, rows):
    return model.transform(rows) if isinstance(model, LMNN) else model.decision_function(rows)


@estimator_checks.parametrize_with_checks(
    [*ESTIMATORS, NeighborsDetector(novelty=False), NeighborsClassifier(nearing_mode="LMNN")]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_estimator
def test_column_names_are_checked(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_lmnn_names_its_output(check):
    with warnings.catch_warnings():
        # These checks mix frames with arrays on purpose.
        warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
        check("LMNN", LMNN())


@every_estimator
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas])
def test_the_detector_has_the_column_names(estimator, frame, flowers):
    rows, species = flowers
    model = clone(estimator).fit(frame(rows), species)
    assert model.detector_.columns == tuple(rows.columns)
    unnamed = clone(estimator).fit(rows.to_numpy(), species)
    np.testing.assert_allclose(answers(model, frame(rows)), answers(unnamed, rows.to_numpy()))


@every_estimator
def test_a_pickle_keeps_the_posterior(estimator, flowers):
    model = clone(estimator).fit(*flowers)
    restored = pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(restored.detector_.summary(), model.detector_.summary())


@every_estimator
def test_every_parameter_reaches_the_detector(estimator, flowers):
    changes = {
        "significance_level": 0.3,
        "calibration": "blocked",
        "confidence": 0.6,
        "n_components": 2,
        "k_determine": 4,
        "distance_measure": 1,
        "nearing_mode": "LMNN",
        "kamap_optimizer": lambda scores, k_axis, a_axis: (k_axis[-1], 0.0),
        "eta_determine": 0.1,
        "prior_prob_determine": [1.0, 2.0],
        "validation_rate": 0.25,
        "model_lightweight": False,
        "anomalous_label": "versicolor",
        "progressbar": True,
    }
    own = {name: changes[name] for name in estimator.get_params() if name in changes}
    assert set(estimator.get_params()) - set(own) <= {"random_state", "novelty", "prior"}
    settings = clone(estimator).set_params(**own).fit(*flowers).detector_.settings
    assert {name: settings[name] for name in own} == own


@pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
def test_random_state_seeds_the_posterior(seed, flowers):
    first, again, other = (
        HotellingDetector(random_state=seed(n)).fit(flowers[0]).detector_.summary()
        for n in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)


def test_columns_named_by_numbers_are_positions(flowers):
    rows = flowers[0].set_axis([3, 2, 1, 0], axis=1)
    model = HotellingDetector().fit(rows[:50]).partial_fit(rows[50:].set_axis(range(4), axis=1))
    np.testing.assert_allclose(model.detector_.mean, rows.mean())
    assert model.detector_.phase_one().index.equals(rows.index)


def test_a_failed_fit_leaves_no_old_detector(flowers):
    model = HotellingDetector().fit(flowers[0])
    with pytest.raises(ValueError, match="significance_level"):
        model.set_params(significance_level=2).fit(flowers[0])
    with pytest.raises(NotFittedError):
        model.predict(flowers[0])


def test_scikit_learn_is_optional():
    script = (
        "import sys, priorly; assert 'sklearn' not in sys.modules;"
        "sys.modules['sklearn'] = None; import priorly.sklearn"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    error = run.stderr.splitlines()[-1]
    assert error.startswith("ImportError")
    assert "priorly[sklearn]" in error
