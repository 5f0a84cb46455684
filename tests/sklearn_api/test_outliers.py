import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from priorly import PriorlyWarning, anomaly
from priorly.sklearn import HotellingDetector, NeighborsDetector, VonMisesFisherDetector

pytestmark = pytest.mark.filterwarnings("error")
every_detector = pytest.mark.parametrize(
    ("wrapper", "core"),
    [
        (HotellingDetector, anomaly.Hotelling),
        (VonMisesFisherDetector, anomaly.VonMisesFisher),
        (NeighborsDetector, anomaly.Neighbors),
    ],
)
NORMAL = np.random.default_rng(1).normal(5, 1, (100, 4))
NEW = np.random.default_rng(2).normal(5, 2, (60, 4))


@every_detector
def test_answers_are_the_detectors_with_the_sign_turned(wrapper, core):
    model, detector = wrapper(0.1).fit(NORMAL), core(NORMAL, significance_level=0.1)
    np.testing.assert_array_equal(model.score_samples(NEW), -detector.predict_dissimilarity(NEW))
    np.testing.assert_array_equal(model.predict(NEW) == -1, detector.predict(NEW))
    assert model.offset_ == -detector.threshold


def test_a_row_on_the_limit_is_an_inlier():
    model = NeighborsDetector(k_determine=1).fit(np.tile([[0.0], [1.0]], (30, 1)))
    assert model.decision_function([[1.0]]) == 0
    assert model.predict([[1.0], [1.001]]).tolist() == [1, -1]


def test_offset_follows_the_detectors_level():
    model = HotellingDetector().fit(NORMAL)
    model.detector_.significance_level = 0.2
    assert model.offset_ == HotellingDetector(0.2).fit(NORMAL).offset_


@every_detector
def test_partial_fit_equals_one_fit(wrapper, core):
    model = wrapper().partial_fit(NORMAL[:40]).partial_fit(NORMAL[40:41]).partial_fit(NORMAL[41:])
    detector = core(NORMAL)
    expected = detector.threshold - detector.predict_dissimilarity(NEW)
    np.testing.assert_allclose(model.decision_function(NEW), expected)


@every_detector
def test_without_novelty_each_row_is_judged_by_the_others(wrapper, core):
    model = wrapper(0.2, novelty=False)
    flags = model.fit_predict(NORMAL) == -1
    scores = [
        core(np.delete(NORMAL, i, axis=0)).predict_dissimilarity(row).item()
        for i, row in enumerate(NORMAL)
    ]
    # One row's score may be the limit itself, which a refit gives only up to rounding.
    is_clear = ~np.isclose(scores, -model.offset_, rtol=0.02)
    np.testing.assert_array_equal(flags[is_clear], (np.array(scores) > -model.offset_)[is_clear])
    # The row whose score is the threshold exceeds the other rows' threshold.
    achieved_count = round(model.detector_.calibration.achieved_rate * len(NORMAL))
    assert flags.sum() == achieved_count + (model.detector_.calibration.method != "model")
    assert not hasattr(model, "predict")


def test_novelty_must_be_a_flag():
    with pytest.raises(ValueError, match="novelty"):
        HotellingDetector(novelty="no").fit(NORMAL)


@every_detector
def test_a_search_by_roc_auc(wrapper, core):
    rows, signs = np.vstack([NORMAL, NEW]), np.repeat([1, -1], [100, 60])
    train, test = np.arange(70), np.arange(70, 160)
    pipeline = make_pipeline(MaxAbsScaler(), wrapper())
    grid = {f"{wrapper.__name__.lower()}__significance_level": [0.05, 0.1]}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=[(train, test)]).fit(rows, signs)
    scaled = rows / rows[train].max(axis=0)
    scores = core(scaled[train]).predict_dissimilarity(scaled[test])
    assert search.best_score_ == pytest.approx(roc_auc_score(signs[test] == -1, scores))


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_a_row_of_zeros_is_left_out_and_then_flagged(container):
    rows = container(np.insert(NORMAL, 3, 0, axis=0))
    with pytest.warns(PriorlyWarning, match="1 row"):
        model = VonMisesFisherDetector().fit(rows)
    assert model.offset_ == pytest.approx(-anomaly.VonMisesFisher(NORMAL).threshold)
    assert model.score_samples(rows[3:4]).tolist() == [-1]
    with pytest.warns(PriorlyWarning, match="1 row"):
        signs = model.set_params(novelty=False).fit_predict(rows)
    np.testing.assert_array_equal(signs, np.insert(model.fit_predict(NORMAL), 3, -1))
