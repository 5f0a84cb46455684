"""Inputs, labels, files and pictures of a series, and its use as a detector."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import priorly
from priorly import anomaly, bayes
from priorly.distributions.unit_lindley import unit_lindley
from tests.lindley.by_hand import TABLE_1, means, simulate, sine

NAME = "<b>$x^$"
DAYS = pd.date_range("2024-01-01", periods=4200, tz="Europe/Paris", name="day")
X = pd.DataFrame({NAME: sine(4200)[:, 0], "b": np.arange(4200) % 3}, DAYS)
Y = pd.Series(simulate(np.random.default_rng(0), 4200, **TABLE_1, design=sine(4200)), DAYS)


def fitted(stop=200):
    return bayes.UnitLindleyARMA().update_posterior(Y[:stop], design=X[:stop])


def test_later_rows_equal_one_fit_and_keep_their_dates():
    model = fitted(150).update_posterior(Y[150:199], design=X[150:199][["b", NAME]])
    model.update_posterior(Y.iloc[199], design=X.iloc[199]).update_posterior([])
    assert_allclose(model.summary(), fitted().summary())
    assert model.forecast(design=X[200:203]).index.equals(DAYS[200:203])
    assert model.forecast(design=X[200:203].to_numpy()).index.equals(DAYS[200:203])
    assert "<b>" not in model._repr_html_()


def test_units_play_no_part():
    moved = bayes.UnitLindleyARMA().update_posterior(Y[:200], design=X[:200] * [1e-6, 1] + [0, 1e9])
    found = moved.summary()[1:].mul([1e-6, 1, 1, 1], axis=0)
    assert_allclose(found, fitted().summary()[1:], atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.update_posterior([0.2, np.nan], design=X[:2]), "at row 1"),
        (lambda m: m.update_posterior([0.2, 0], design=X[:2]), "between 0 and 1"),
        (lambda m: m.update_posterior([0.2]), "need it too"),
        (lambda m: m.update_posterior([0.2], design=X[:3]), "design has 3 row"),
        (lambda m: m.update_posterior(Y[190:210], design=X[190:210]), "rows up to"),
        (lambda m: m.update_posterior(Y[210:200:-1], design=X[210:200:-1]), "out of order"),
        (lambda m: m.forecast(3), "need it too"),
        (lambda m: m.forecast(10**9), "pass the limit"),
        (lambda m: bayes.UnitLindleyARMA(Y), "order must be"),
        (lambda m: fitted(5).summary(), "at least 11 rows"),
        (lambda m: bayes.UnitLindleyARMA().update_posterior(Y, design=X * 0 + 1), "is constant"),
    ],
)
def test_bad_input_changes_nothing(call, message):
    before = (model := fitted()).belief
    with pytest.raises(ValueError, match=message):
        call(model)
    assert model.belief is before


@pytest.mark.parametrize("wrap", [lambda m: m, anomaly.Predictive], ids=["model", "detector"])
def test_files_and_copies_continue_alike(wrap, tmp_path):
    (original := wrap(fitted())).save(tmp_path / "series.npz")
    twins = [priorly.load(tmp_path / "series.npz"), copy.copy(original), copy.deepcopy(original)]
    every = [*twins, pickle.loads(pickle.dumps(original)), original]
    for one in every:
        (getattr(one, "update", None) or one.update_posterior)(Y[200:210], design=X[200:210])
        assert "210 row" in repr(one)
        assert_array_equal(*(getattr(each, "model", each).summary() for each in (one, every[0])))


def test_pictures():
    model, later = fitted(), {"design": X[200:210]}
    ax = model.plot(**later, ax=Figure().subplots())
    assert_array_equal(ax.lines[0].get_ydata(), Y[:200])
    assert_allclose(ax.lines[-1].get_ydata(), model.forecast(**later)["mean"])
    ax = model.plot("posterior", name="coef", ax=Figure().subplots())
    assert ax.get_xlabel() == f"coef[{NAME}]"
    for kind in ("chart", "threshold", "contributions"):
        anomaly.Predictive(model).plot(
            kind=kind, ax=Figure().subplots()
        ).figure.draw_without_rendering()


@pytest.mark.parametrize("tail", ["both", "upper", "lower"])
def test_the_detector_holds_its_rate_and_explains_its_limits(tail):
    detector = anomaly.Predictive(fitted(), 0.05, tail=tail, random_seed=1)
    flags = detector.predict(Y[200:], design=X[200:])
    assert (detector.calibration.method, flags.index[0]) == ("model", DAYS[200])
    rate = detector.summary().loc["false_alarm_rate"]
    assert flags.mean() == pytest.approx(0.05, abs=0.02)
    assert abs(flags.mean() - rate["mean"]) < 3 * np.hypot(rate["sd"], 0.004)
    facts = detector.explain(Y[200:600], design=X[200:600])
    is_out = (facts["value"] < facts.get("lower", 0)) | (facts["value"] > facts.get("upper", 1))
    assert_array_equal(is_out, flags[:400])


def test_scores_are_the_posterior_predictive_tails():
    model = fitted(60)
    drawn = model.to_arviz(4000, 1, 1, groups="posterior")["posterior"]
    draws = zip(*(drawn[name].values[0] for name in TABLE_1), strict=True)
    mu = np.array([means(Y[:70].to_numpy(), *at, X[:70].to_numpy(), 1)[-10:] for at in draws])
    below = unit_lindley.cdf(Y[60:70].to_numpy(), mu).mean(axis=0)
    found = anomaly.Predictive(model).predict_dissimilarity(Y[60:70], design=X[60:70])
    assert_allclose(np.exp(-found), 2 * np.minimum(below, 1 - below), atol=0.015)


@pytest.mark.parametrize("shapes", [(0.5, 0.5), (60, 90)], ids=["wider", "tighter"])
def test_rows_of_another_spread_get_a_held_out_limit(shapes):
    seen, new = np.split(np.random.default_rng(0).beta(*shapes, 5500), [500])
    detector = anomaly.Predictive(bayes.UnitLindleyARMA((1, 0)), 0.05, data=seen)
    assert detector.calibration.method != "model"
    assert detector.predict(new).mean() == pytest.approx(0.05, abs=0.025)


def test_rows_that_the_model_has_seen_count_once():
    assert "200 rows" in repr(anomaly.Predictive(fitted(), data=Y[:200], design=X[:200]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bayes.UnitLindleyARMA().update_posterior(Y[:60].drop(DAYS[7])), "gap before"),
        (lambda: bayes.UnitLindleyARMA().update_posterior(Y.reset_index(drop=True).drop(7)), "gap"),
        (lambda: fitted().update_posterior(Y[205:210], design=X[205:210]), "gap before"),
        (lambda: fitted().forecast(design=X[202:205]), "gap before"),
        (lambda: anomaly.Predictive(fitted()).predict(Y[201:202], design=X[201:202]), "gap before"),
        (
            lambda: bayes.UnitLindleyARMA().update_posterior(Y[3:60], design=X[:57]),
            "different index",
        ),
    ],
)
def test_rows_that_are_not_the_next_ones_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("step", ["B", "MS", pd.DateOffset(months=1)], ids=str)
def test_steps_of_the_calendar_are_even(step):
    shares = Y[:40].set_axis(pd.date_range("2024-01-15", periods=40, freq=step))
    model = bayes.UnitLindleyARMA().update_posterior(shares[:29]).update_posterior(shares[29:])
    assert model.belief.weight == 40
