"""Batches, memory, copies and files."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import priorly
from priorly import anomaly, bayes
from priorly.bayes.prior_forms import MODEL_FORMS
from priorly.storage import archive
from priorly.storage.codec import decode, encode

MODELS = {
    "default": lambda: None,
    "poisson": lambda: bayes.poisson(prior=stats.gamma(2, scale=10)),
    "gaussian": lambda: bayes.gaussian(prior=stats.normal_inverse_gamma(20, 0.1, 2, 30)),
}
every_model = pytest.mark.parametrize("make", MODELS.values(), ids=list(MODELS))


def counts(n, seed=0):
    rates = np.where(np.arange(n) // 170 % 2, 30, 15)
    days = pd.date_range("2020-01-01", periods=n, tz="Asia/Tokyo", name="day")
    return pd.Series(np.random.default_rng(seed).poisson(rates), days, name="calls")


def assert_same(one, other):
    np.testing.assert_array_equal(one.change_points, other.change_points)
    np.testing.assert_array_equal(one.change_probability, other.change_probability)
    pd.testing.assert_frame_equal(one.summary(), other.summary())


@every_model
def test_batches_and_readings_between_them_change_nothing(make):
    series, detector = counts(800), anomaly.ChangePoint(model=make())
    for rows in np.split(np.arange(800), [1, 2, 2, 48, 49, 96, 300, 499, 500, 530, 799]):
        detector.update(series.iloc[rows]).recent_change_probability(5)
    assert len(detector.change_points) == 4
    assert_same(detector, anomaly.ChangePoint(series, make()))


@every_model
def test_single_rows_equal_a_batch(make):
    values, detector = counts(600).to_numpy(), anomaly.ChangePoint(model=make())
    for value in values.tolist():
        detector.update(value)
    assert_same(detector, anomaly.ChangePoint(values, make()))


def test_memory_is_bounded_and_old_changes_are_kept():
    series, sizes = counts(12_000), []
    detector = anomaly.ChangePoint(model=MODELS["poisson"](), history=200)
    for start in range(0, len(series), 100):
        sizes.append(len(pickle.dumps(detector.update(series[start : start + 100]))))
    assert max(sizes[90:]) < 1.2 * max(sizes[:30])
    whole = anomaly.ChangePoint(series, MODELS["poisson"]())
    assert len(whole.change_probability) == len(series)
    columns = ["start", "stop", "rate"]
    pd.testing.assert_frame_equal(detector.summary()[columns], whole.summary()[columns])
    latest = detector.change_probability
    assert 200 <= len(latest) < 300
    pd.testing.assert_series_equal(latest, whole.change_probability[-len(latest) :])


@every_model
def test_a_short_record_keeps_positions_and_earlier_evidence(make):
    values = np.random.default_rng(0).poisson(np.repeat([15, 30], [900, 60]))
    detector = anomaly.ChangePoint(values[:880], make(), history=100).update(values[880:])
    assert detector.change_probability.index[0] > 700
    assert detector.change_probability.idxmax() == pytest.approx(900, abs=1)
    name = "rate" if "rate" in detector.summary() else "sd"
    short, whole = (
        own.to_arviz(250, random_seed=0, by_row=True).posterior[name].sel(row=830).values.ravel()
        for own in (detector, anomaly.ChangePoint(values, make()))
    )
    assert stats.iqr(short) == pytest.approx(stats.iqr(whole), rel=0.3)
    assert np.median(short) == pytest.approx(np.median(whole), abs=0.1)


def through_a_file(detector, path):
    detector.save(path)
    return priorly.load(path)


@every_model
@pytest.mark.parametrize("seen", [0, 20, 700])
def test_copies_continue_alike_and_apart(make, seen, tmp_path):
    series = counts(900)

    def begun():
        detector = anomaly.ChangePoint(model=make(), hazard=0.002, history=100)
        return detector.update(series[: seen - seen // 10]).update(series[seen - seen // 10 : seen])

    original, expected = begun(), begun().update(series[seen:])
    twins = [copy.copy(original), copy.deepcopy(original), pickle.loads(pickle.dumps(original))]
    twins.append(through_a_file(original, tmp_path / "detector.npz"))
    for twin in twins:
        twin.update(series[seen:])
    original.update(counts(300, seed=1))
    for twin in twins:
        assert twin.settings == original.settings
        assert_same(twin, expected)


def test_exposure_and_categories_survive_a_file(tmp_path):
    exposure = np.linspace(1, 3, 200)
    events = np.random.default_rng(0).poisson(exposure * np.repeat([1, 4], 100))
    for detector in (
        anomaly.ChangePoint(events, bayes.poisson(prior=stats.gamma(1)), exposure=exposure),
        anomaly.ChangePoint(list("aab" * 30 + "cbc" * 30), bayes.categorical()),
    ):
        assert len(detector.change_points) == 1
        assert_same(through_a_file(detector, tmp_path / "detector.npz"), detector)


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        ("previous_starts", lambda starts: starts * 0 + 239),
        ("starts", lambda starts: starts[::-1]),
        ("candidates", lambda sizes: sizes[:-1]),
        ("log_before", lambda scores: scores * np.nan),
    ],
)
def test_an_inconsistent_file_is_refused(part, damage, tmp_path):
    path = tmp_path / "detector.npz"
    anomaly.ChangePoint(counts(250), MODELS["poisson"]()).save(path)
    saved = decode(*archive.read(path), MODEL_FORMS)
    saved["filter"][part] = damage(saved["filter"][part])
    archive.write(path, *encode(saved, MODEL_FORMS))
    with pytest.raises(ValueError, match="inconsistent"):
        priorly.load(path)
