"""`CovarianceChange`: its scores, its windows, its rates, and what every detector promises."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg

import priorly
from priorly.anomaly import CovarianceChange
from tests.anomaly.window_rates import LAWS, measure

every_calibration = pytest.mark.parametrize("calibration", ["model", "empirical", "blocked"])
MIXING = np.array([[1, 0.5, 0], [0, 2, 0.4], [0, 0, 0.5]])


@pytest.fixture
def seen(rng):
    return rng.normal(size=(600, 3)) @ MIXING


@pytest.fixture
def new(rng):
    """Twenty windows of 20 rows, whose spread grows from half to three times the usual."""
    return rng.normal(size=(400, 3)) @ MIXING * np.repeat(np.geomspace(0.5, 3, 20), 20)[:, None]


def answers(detector, new):
    calls = (detector.predict, detector.predict_dissimilarity, detector.p_value)
    return np.hstack([detector.threshold, *(call(new) for call in calls)])


@pytest.mark.parametrize("window", [2, 3, 20])
def test_score_is_scipys_largest_generalised_eigenvalue(seen, new, window):
    parts = [new[: start + window][-window:] for start in range(0, 400, window)]
    wanted = [linalg.eigh(np.cov(part.T), np.cov(seen.T))[0][-1] for part in parts]
    assert_allclose(CovarianceChange(seen, window).predict_dissimilarity(new + 50), wanted)


def test_answers_have_the_labels_of_the_windows_last_rows(seen, new):
    days = pd.date_range("2024", periods=70, tz="Europe/Paris")
    detector = CovarianceChange(data=pd.DataFrame(seen, columns=list("abc")), window=20)
    frame = pd.DataFrame(new[:70], days, list("abc"))[["c", "a", "b"]]
    for name in ("predict", "p_value", "anomaly_probability", "explain"):
        call = getattr(detector, name)
        assert call(frame).index.equals(days[[19, 39, 59, 69]])
        for alike in (frame, pl.DataFrame(frame.to_dict("list")), new[:70].tolist()):
            assert_allclose(call(alike), call(np.vstack([new[:60], new[50:70]])))
        assert not len(call(frame[:0]))


def test_a_large_batch_is_cut_as_a_whole(rng, seen):
    detector, rows = CovarianceChange(seen, 77), rng.normal(size=(400_000, 3))
    scores = detector.predict_dissimilarity(rows)
    assert len(scores) == 5195
    assert_allclose(scores[-3:], detector.predict_dissimilarity(rows[77 * 5192 :]))


def test_explain_finds_the_direction_of_the_added_spread(rng, seen):
    direction = np.array([-2, 3, 0.5])
    new = rng.normal(size=(600, 3)) @ MIXING + rng.normal(size=(600, 1)) * direction
    wanted = direction / seen.std(axis=0)
    found = CovarianceChange(seen, 300).explain(new)
    assert_allclose(found, [-wanted / np.linalg.norm(wanted)] * 2, atol=0.06)


@pytest.mark.parametrize(
    ("law", "method", "least"),
    [
        ("Gaussian", "model", 0.04),
        ("Student's t, 5 df", "empirical", 0.03),
        ("One heavy column", "empirical", 0.03),
        ("AR(1), 0.9", "blocked", 0.025),
        ("Wandering variance", "blocked", 0.03),
    ],
)
def test_the_default_holds_its_rate(law, method, least):
    found = measure(LAWS[law], (600, 4, 20), 80)
    assert least < np.mean(found["rate"]) < 0.068
    assert found["methods"][method] > 65


def test_the_model_alone_does_not_hold_it_on_heavy_tails():
    found = measure(LAWS["Student's t, 5 df"], (600, 4, 20), 20, calibration="model")
    assert np.mean(found["rate"]) > 0.12


@pytest.mark.parametrize("shape", [(30, 40, 5), (60, 3, 100)], ids=["wide", "under one window"])
def test_few_rows_give_an_honest_limit(shape):
    found = measure(LAWS["Student's t, 5 df"], shape, 60, windows=50, growth=1000)
    assert np.mean(found["rate"]) < 0.08
    assert np.mean(found["detection"]) > 0.8


def test_the_interval_covers_the_true_threshold():
    found = measure(LAWS["Gaussian"], (100, 3, 10), 100, windows=2000, with_coverage=True)
    assert 0.82 <= np.mean(found["covers"]) <= 0.97


@every_calibration
def test_units_origin_and_batches_change_nothing(seen, new, calibration):
    wanted = answers(CovarianceChange(seen, 20, calibration=calibration), new)
    units, origin = np.array([1e-6, 1, 1e6]), np.array([0, 1e9, 0])
    moved = CovarianceChange(seen * units + origin, 20, calibration=calibration)
    assert_allclose(answers(moved, new * units + origin), wanted, rtol=1e-5, atol=1e-9)
    grown = CovarianceChange(seen[:50], 20, calibration=calibration)
    early = copy.copy(grown)
    assert_allclose(answers(grown.update(seen[50:-1]).update(seen[-1]), new), wanted)
    assert_allclose(early.sigma, np.cov(seen[:50].T))


@every_calibration
def test_p_values_probabilities_and_confidence_agree_with_the_limit(seen, new, calibration):
    detector = CovarianceChange(seen, 20, calibration=calibration, random_seed=1)
    for detector.significance_level in (1e-4, 0.3, 0.1):
        assert_array_equal(
            detector.p_value(new) <= detector.significance_level, detector.predict(new)
        )
    limits = detector.to_arviz().posterior["threshold"].values.ravel()
    assert limits.mean() == pytest.approx(detector.summary().loc["threshold", "mean"])
    passed = detector.predict_dissimilarity(new)[:, None] > limits
    assert_allclose(detector.anomaly_probability(new), passed.mean(axis=1), atol=0.03)
    detector.confidence = 0.9
    rates = detector.to_arviz(var_names="false_alarm_rate").posterior["false_alarm_rate"]
    assert 0.88 < (rates <= 0.1).mean() < 0.99
    assert_allclose(detector.summary("sd")["mean"], seen.std(axis=0), rtol=0.02)


@pytest.mark.parametrize("calibration", ["model", "empirical"])
def test_nuts_agrees(seen, calibration):
    detector = CovarianceChange(seen, 20, calibration=calibration, progressbar=False)
    assert detector.verify(random_seed=1).status == "agrees"


@pytest.mark.parametrize("column", [lambda x: 0 * x[:, 0] + 7, lambda x: x[:, 0] + x[:, 1]])
def test_a_row_that_breaks_a_relation_flags_its_window(seen, new, column):
    seen, new = (np.column_stack([rows, column(rows)]) for rows in (seen, new[:40]))
    new[25, 3] += 0.01
    detector = CovarianceChange(seen, 20)
    assert detector.predict(new).tolist() == [False, True]
    assert detector.explain(new).iloc[1].idxmax() in (1, 3)


def test_a_table_added_twice_is_no_more_evidence(seen):
    twice = CovarianceChange(np.vstack([seen, seen]), 20)
    assert twice.threshold == CovarianceChange(seen, 20).threshold


def test_huge_rows_score_finitely(seen, new):
    detector = CovarianceChange(seen * 1e-100, 20)
    assert np.isfinite(answers(detector, new * 1e130)).all()
    assert_allclose(np.square(detector.explain(new * 1e130)).sum(axis=1), 1)


def test_copies_and_files_give_the_same_answers(seen, new, tmp_path):
    given = pd.DataFrame(seen**3, columns=list("abc"))
    detector = CovarianceChange(given, 20, 0.1, confidence=0.8, random_seed=1)
    alike = CovarianceChange(given, **detector.settings)
    given.iloc[:] = 0
    detector.save(tmp_path / "d.npz")
    loaded = priorly.load(tmp_path / "d.npz")
    for other in (pickle.loads(pickle.dumps(detector)), copy.deepcopy(detector), alike, loaded):
        assert_array_equal(answers(other, new**3), answers(detector, new**3))
        assert other.summary().equals(detector.summary())
    assert "window=20" in detector._repr_html_()
    assert str(detector.calibration).endswith("normal windows.")


def test_pictures_show_windows(seen, new):
    detector = CovarianceChange(seen, 20)
    chart = detector.plot(new, ax=Figure().subplots())
    assert_allclose(chart.lines[0].get_ydata(), detector.predict_dissimilarity(new))
    assert chart.get_xlabel() == "Window"
    assert len(detector.plot(ax=Figure().subplots()).lines[0].get_ydata()) == 30
    bars = detector.plot(new, kind="contributions", ax=Figure().subplots()).patches
    assert sum(bar.get_width() for bar in bars) == pytest.approx(chart.lines[0].get_ydata().max())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: CovarianceChange(x, 1), "two rows"),
        (lambda x: CovarianceChange(x, 2.5), "whole number"),
        (lambda x: CovarianceChange(x[:7], 3), "at least 8"),
        (lambda x: CovarianceChange(0 * x, 5), "No column"),
        (lambda x: CovarianceChange(x[:9], 3, calibration="model"), "at least 10 rows"),
        (lambda x: CovarianceChange(np.ones((9, 1001)), 3), "limit of 1,000"),
        (lambda x: CovarianceChange(x, 20).predict(x[:19]), "fewer than one window"),
        (lambda x: CovarianceChange(x, 20).predict(x[:, :2]), "2 column"),
        (lambda x: CovarianceChange(x, 20).update([0, np.nan, 0]), "missing"),
    ],
)
def test_bad_input_is_named(seen, call, message):
    with pytest.raises(ValueError, match=message):
        call(seen)
