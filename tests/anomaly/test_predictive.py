"""`Predictive` as users meet it. The conformance suite covers it on Gaussian rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priorly
from priorly import bayes, limits
from priorly.anomaly import Predictive
from tests.anomaly.predictive_rates import every_quick_case
from tests.cases import CASES, take


@pytest.fixture
def counts(rng):
    return rng.poisson(6, 80)


@pytest.fixture
def wards(rng):
    days = pd.date_range("2024-01-01", periods=60, name="day")
    beds = rng.uniform(1, 9, 60)
    return pd.DataFrame({"falls": rng.poisson(2 * beds), "beds": beds}, days)


def by_keyword(rows):
    return {"data" if name == "posterior" else name: value for name, value in rows.items()}


def answers(detector, **new):
    calls = detector.predict, detector.predict_dissimilarity, detector.p_value
    return np.hstack([detector.threshold, *(call(**new) for call in calls)])


@every_quick_case
def test_every_way_of_giving_the_rows_agrees(case, tmp_path):
    rows = case.rows(np.random.default_rng(1), 14)
    new, first, rest = (by_keyword(take(rows, part)) for part in np.s_[:14, :8, 8:])
    options = {"calibration": "empirical", "significance_level": 0.2}
    fitted, begun = (case.make().update_posterior(**take(rows, np.s_[:n])) for n in (14, 8))
    grown = Predictive(case.make(), **first, **options).update(**rest)
    grown.save(tmp_path / "detector.npz")
    wanted = answers(Predictive(fitted, **options), **new)
    for other in [
        Predictive(fitted, **new, **options),
        Predictive(begun, **rest, **options),
        grown,
        priorly.load(tmp_path / "detector.npz"),
        pickle.loads(pickle.dumps(grown)),
    ]:
        assert_allclose(answers(other, **new), wanted, atol=1e-9)


def test_the_users_model_and_the_detectors_stay_apart(counts):
    model = bayes.poisson().update_posterior(counts)
    detector = Predictive(model, data=[5, 6]).update([7])
    before = answers(detector, data=counts)
    assert (model.belief.weight, detector.model.belief.weight) == (80, 83)
    for other in (model, detector.model):
        other.update_posterior([9] * 30)
    assert_array_equal(answers(detector, data=counts), before)


def test_a_model_past_its_row_limit_needs_rows(counts, monkeypatch, tmp_path):
    wanted = answers(Predictive(bayes.poisson(), data=counts), data=counts)
    monkeypatch.setattr(limits, "KEPT_VALUES", 50)
    model = bayes.poisson().update_posterior(counts)
    with pytest.raises(ValueError, match="Pass normal rows as data="):
        Predictive(model)
    assert_allclose(answers(Predictive(model, data=counts), data=counts), wanted)
    further = Predictive(model, data=counts[:30], calibration="empirical")
    assert "110 rows" in repr(further)
    assert "30 held-out" in repr(further)
    Predictive(model, calibration="model").save(tmp_path / "lean.npz")
    assert_allclose(answers(priorly.load(tmp_path / "lean.npz"), data=counts), wanted)


def test_a_prior_alone_makes_a_detector():
    detector = Predictive(bayes.binomial(stats.binom(50, 0.5), stats.beta(20, 180)))
    assert detector.predict([5, 25]).tolist() == [False, True]
    assert str(detector.calibration).endswith("It uses the predictive limit.")
    assert np.isfinite(detector.summary()).all(axis=None)
    with pytest.raises(ValueError, match="keeps no training rows"):
        detector.plot()


@pytest.mark.parametrize("calibration", ["model", "empirical"])
@pytest.mark.parametrize("tail", ["both", "upper", "lower"])
def test_explain_gives_the_range_that_raises_no_alarm(wards, tail, calibration):
    options = {"tail": tail, "calibration": calibration}
    detector = Predictive(bayes.poisson(), 0.1, data=wards.falls, exposure=wards.beds, **options)
    table = detector.explain(wards.falls, exposure=wards.beds)
    assert table.index.equals(wards.index)
    assert_array_equal(
        table["median"][:1], detector.model.predictive_for(exposure=wards.beds.iloc[0]).median()
    )
    for side, step in {"upper": 1, "lower": -1}.items():
        assert (side in table) == (tail in ("both", side))
        if side in table:
            ends, beds = table[side][table[side] > 0].to_numpy(), wards.beds[table[side] > 0]
            assert not detector.predict(ends, exposure=beds).any()
            assert detector.predict(ends + step, exposure=beds).all()


def test_the_range_of_a_measurement_is_the_predictive_interval():
    model = CASES["weibull"].fitted(40)
    ends = Predictive(model, calibration="model").explain(1.0)[["lower", "upper"]]
    assert_allclose(ends.iloc[0], model.predictive.interval(0.95))


def test_data_as_users_hold_it(wards):
    import dask.array as da
    import polars as pl

    detector = Predictive(bayes.poisson(), data=wards.falls, exposure=wards.beds)
    wanted = detector.p_value(wards.falls, exposure=wards.beds)
    assert wanted.index.equals(wards.index)
    for hold in (list, pl.Series, lambda column: da.from_array(column, 25)):
        falls, beds = (hold(wards[name].to_numpy()) for name in ("falls", "beds"))
        assert_allclose(detector.p_value(falls, exposure=beds), wanted)
        flags = detector.predict(falls + 6 * np.ones(60), 0.1, exposure=beds)
        assert_array_equal(flags, detector.predict(wards.falls + 6, 0.1, exposure=wards.beds))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"data": [3, -1], "exposure": 1}, "-1 at row 1"),
        ({"data": [np.nan], "exposure": 1}, "missing"),
        ({"data": [3]}, "came with exposure="),
        ({"data": [3], "trials": 4}, "takes no trials="),
        ({"data": [3], "exposure": 0}, "exposure is 0"),
        ({"data": stats.poisson(3)}, "is a distribution"),
    ],
)
def test_bad_rows_are_named_and_change_nothing(wards, rows, message):
    detector = Predictive(bayes.poisson(), data=wards.falls, exposure=wards.beds)
    before = repr(detector)
    for call in (detector.predict, detector.explain, detector.update):
        with pytest.raises(ValueError, match=message):
            call(**rows)
    assert repr(detector) == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Predictive([1, 2, 3]), "not a model from priorly.bayes"),
        (lambda: Predictive(bayes.poisson(), [1, 2, 3]), "Pass rows as data="),
        (lambda: Predictive(bayes.poisson(), exposure=2), "describes data="),
        (lambda: Predictive(bayes.poisson(), tail="high"), "tail"),
        (
            lambda: Predictive(bayes.poisson(prior=stats.gamma(1)), calibration="blocked"),
            "at least 3 rows",
        ),
        (lambda: Predictive(bayes.exponential()), "improper"),
        (lambda: Predictive(CASES["categorical"].fitted(), tail="upper"), "have no order"),
        (lambda: Predictive(bayes.poisson().update_posterior(1, weights=0.5)), "fractions"),
        (lambda: Predictive(bayes.Bayes("own", None, stats.gamma(2), None, max)), "built-in"),
    ],
)
def test_what_cannot_make_a_detector_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_pictures_take_the_exposure(wards):
    from matplotlib.figure import Figure

    detector = Predictive(bayes.poisson(), data=wards.falls, exposure=wards.beds)
    chart = detector.plot(wards.falls, exposure=wards.beds, ax=Figure().subplots())
    (dots,) = (line for line in chart.lines if line.get_label() == "scores")
    assert_allclose(
        dots.get_ydata(), detector.predict_dissimilarity(wards.falls, exposure=wards.beds)
    )
    bars = detector.plot([40], exposure=2, kind="contributions", ax=Figure().subplots())
    assert [bar.get_width() for bar in bars.patches] == detector.explain(40, exposure=2).iloc[
        0
    ].tolist()


def test_a_table_on_disk_is_learnt_whole_and_calibrated_on_a_sample(rng, monkeypatch):
    import dask.array as da

    monkeypatch.setattr(limits, "SAMPLED_ROWS", (500, 500))
    exposure = rng.uniform(1, 3, 4000)
    counts = rng.negative_binomial(5 * exposure, 0.5)
    lazy = {"data": da.from_array(counts, 900), "exposure": da.from_array(exposure, 900)}
    whole = Predictive(bayes.poisson(), data=counts, exposure=exposure)
    for model in (bayes.poisson(), whole.model):
        sampled = Predictive(model, **lazy)
        assert_allclose(sampled.model.summary(), whole.model.summary())
        assert 300 <= len(sampled._rows) <= 800
        assert sampled.predict(counts, exposure=exposure).mean() == pytest.approx(0.05, abs=0.025)


def test_scoring_sends_no_training_rows_to_the_workers(rng):
    import dask.array as da

    detector = Predictive(bayes.poisson(), data=rng.poisson(6, 50_000), calibration="model")
    assert len(pickle.dumps(detector.p_value(da.ones(10)).dask)) < 100_000


def test_nuts_agrees_with_the_thresholds_posterior(counts):
    detector = Predictive(bayes.poisson(), data=counts, calibration="model")
    assert detector.verify(random_seed=1).status == "agrees"
