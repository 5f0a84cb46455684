"""Inputs, refusals, pictures and views."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy import stats

from priorly import PriorConflictWarning, anomaly, bayes, load
from tests.change_point.families import every_refused_case, every_taken_case

STEP = np.random.default_rng(0).normal(size=80) + np.repeat([0, 8], 40)
DAYS = pd.date_range("2024-01-01", periods=80)


def drawn(detector, *arguments):
    figure = Figure(figsize=(7, 4), dpi=40)
    ax = figure.subplots()
    assert detector.plot(*arguments, ax=ax) is ax
    FigureCanvasAgg(figure).draw()
    return ax


def line(ax, label):
    (found,) = (own for own in ax.lines if own.get_label() == label)
    return found


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, lambda x: pl.DataFrame({"a": x})])
def test_containers_agree(hold):
    expected = anomaly.ChangePoint(STEP).change_probability
    np.testing.assert_array_equal(anomaly.ChangePoint(hold(STEP)).change_probability, expected)


@pytest.mark.parametrize("columns", [["a"], ["a", "b"]])
def test_rows_of_a_frame_keep_their_dates(columns):
    frame = pd.DataFrame({"a": STEP, "b": STEP[::-1]}, DAYS)[columns]
    detector = anomaly.ChangePoint(frame[:70])
    for _, row in frame[70:].iterrows():
        detector.update(row)
    assert detector.change_probability.index.equals(DAYS)
    assert detector.change_probability.idxmax() == detector.summary()["first"][1] == DAYS[40]


def test_nothing_is_shared_with_the_caller():
    values, model = STEP.copy(), bayes.gaussian(stats.norm(0, 1), stats.norm(0, 10))
    detector = anomaly.ChangePoint(values, model)
    assert model.belief.weight == 0
    values[:] = 0
    model.update_posterior(STEP)
    detector.change_points[:] = 1
    detector.change_probability[:] = 0
    assert detector.change_points.tolist() == [40]
    assert detector.change_probability[40] > 0.99


@pytest.mark.filterwarnings("ignore::priorly.alerts.PriorConflictWarning")
@every_taken_case
def test_every_family_is_summarised_drawn_and_saved(case, tmp_path):
    rows, model = case.rows(np.random.default_rng(0), 60), case.fitted(60)
    detector = anomaly.ChangePoint(rows.pop("posterior"), case.make(), hazard=1e-9, **rows)
    detector.save(tmp_path / "detector.npz")
    detector = load(tmp_path / "detector.npz")
    names, means = list(model.belief.axes.dims), model.summary()["mean"]
    np.testing.assert_allclose(detector.summary(names).loc[0, means.index], means)
    assert set(detector.to_arviz(5, random_seed=0).posterior.data_vars) == {"n_changes", *names}


@every_refused_case
def test_other_families_are_refused(case):
    rows = case.rows(np.random.default_rng(0), 9)
    with pytest.raises(ValueError, match=r"no closed form|one population"):
        anomaly.ChangePoint(rows.pop("posterior"), case.make(), **rows)


def test_a_regression_whose_coefficient_changes():
    x = np.random.default_rng(1).normal(size=80)
    y = np.repeat([5, -5], 40) * x + STEP - np.repeat([0, 8], 40)
    model = bayes.regression(prior=bayes.NormalInverseGamma([0, 0], 0.04, 2, 2))
    detector = anomaly.ChangePoint(y, model, design=pd.DataFrame({"one": 1, "x": x}))
    np.testing.assert_allclose(detector.summary()["coef[x]"], [5, -5], atol=0.5)
    fitted = line(drawn(detector), "fit").get_ydata()
    assert np.std(fitted[np.isfinite(fitted)] - y) < 1.2


def test_an_empty_detector():
    detector = anomaly.ChangePoint([])
    assert (len(detector.change_points), len(detector.change_probability)) == (0, 0)
    assert "0 row(s)" in repr(detector)
    assert "0 row(s)" in detector._repr_html_()
    with pytest.raises(ValueError, match="no rows"):
        detector.summary()


def test_typical_rows_make_an_improper_prior_usable():
    model = bayes.gaussian().update_posterior([-9, 1, 12])
    assert anomaly.ChangePoint(STEP, model).change_points.tolist() == [40]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (lambda: {"model": bayes.gaussian().update_posterior([1.0])}, "improper"),
        (lambda: {"model": bayes.poisson(prior=stats.lognorm(1))}, "not conjugate"),
        (lambda: {"model": bayes.poisson}, "model must be"),
        (lambda: {"model": bayes.Bayes("own", None, stats.norm(), None, max)}, "built-in"),
        (lambda: {"model": bayes.poisson(prior=stats.gamma(1))}, "at row"),
        (lambda: {"exposure": 2}, "needs a model"),
        (lambda: {"hazard": 100}, "between 0 and 1"),
        (lambda: {"max_candidates": 2}, "max_candidates"),
        (lambda: {"history": 0}, "history"),
        (lambda: {"data": np.zeros((3, 4000))}, "fewer columns"),
        (lambda: {"data": stats.norm()}, "distribution"),
        (lambda: {"data": None, "trials": 3}, "together"),
    ],
)
def test_refusals_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        anomaly.ChangePoint(**{"data": STEP} | options())


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([1, np.nan], "row 1"), (np.ones((3, 2)), "2 column"), ([0, 0, 1e12], "row 2 is all but")],
)
def test_a_failed_update_changes_nothing(rows, cause):
    detector = anomaly.ChangePoint(STEP, bayes.gaussian(stats.norm(0, 1), stats.norm(0, 10)))
    evidence = detector.log_evidence
    with pytest.raises(ValueError, match=cause):
        detector.update(rows)
    assert (detector.n_rows, detector.log_evidence) == (80, evidence)


def test_a_prior_far_from_the_data_warns():
    with pytest.warns(PriorConflictWarning, match="prior expects"):
        anomaly.ChangePoint(STEP + 170, bayes.gaussian(stats.norm(0, 1), stats.norm(0, 1)))


def test_the_plot_lies_on_the_dates_and_marks_outliers():
    series = pd.Series(STEP, DAYS, name="<b>$x^$", copy=True)
    series.iloc[10] = 1e6
    ax = drawn(anomaly.ChangePoint(series))
    assert ax.get_ylabel() == "<b>$x^$"
    assert ax.get_ylim()[1] < 20
    assert list(line(ax, "outliers").get_xdata()) == [DAYS[10]]
    np.testing.assert_allclose(line(ax, "fit").get_ydata()[[20, 60]], [0, 8], atol=0.5)
    ((start, _),) = ax.collections[0].get_segments()
    assert start[0] == ax.xaxis.convert_units(DAYS[40])


def test_fill_values_do_not_flatten_the_plot():
    ax = drawn(anomaly.ChangePoint(np.where(np.arange(80) // 10 == 1, 9.97e36, STEP)))
    assert ax.get_ylim()[1] < 20
    assert line(ax, "outliers").get_xdata().tolist() == list(range(10, 20))


def test_counts_are_plotted_per_trial():
    trials = np.tile([100, 1000], 20)
    successes = trials * np.repeat([1, 6], 20) // 10
    ax = drawn(anomaly.ChangePoint(successes, bayes.binomial(), trials=trials))
    np.testing.assert_allclose(line(ax, "rows").get_ydata(), np.repeat([0.1, 0.6], 20))


def test_odd_series_can_be_plotted():
    ax = drawn(anomaly.ChangePoint(list("ab" * 20 + "c" * 30), bayes.categorical()))
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["a", "b", "c"]
    restarted = anomaly.ChangePoint(pd.Series(STEP[:40])).update(pd.Series(STEP[40:]))
    assert line(drawn(restarted), "rows").get_xdata().tolist() == list(range(80))
    assert line(drawn(anomaly.ChangePoint([2.0])), "rows").get_ydata().tolist() == [2]


def test_names_stay_text():
    detector = anomaly.ChangePoint(pd.DataFrame({"<b>$x^$": STEP, "other": -STEP}))
    assert "&lt;b&gt;" in detector._repr_html_()
    assert "<b>" not in detector._repr_html_()
    assert drawn(detector, "other").get_ylabel() == "other"
    levels = detector.to_arviz(50, random_seed=0).posterior["level"]
    np.testing.assert_allclose(levels.sel(feature="other").mean(("chain", "draw")), [0, -8], atol=1)


def test_levels_by_row_follow_the_trend():
    trend = np.arange(80) + np.arange(80) ** 2 / 50
    posterior = anomaly.ChangePoint(STEP + trend).to_arviz(50, 4, 0, by_row=True).posterior
    expected = trend + np.repeat([0, 8], 40)
    np.testing.assert_allclose(posterior["level"].mean(("chain", "draw")), expected, atol=1)
