"""Control charts, and the other pictures of a detector."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates
from scipy import sparse

from priorly import datasets
from priorly.anomaly import Hotelling, NaiveBayes, Neighbors
from tests.anomaly.kinds import KINDS, counts, named, single
from tests.plots.reading import AWKWARD, line, lines, patch, ticks, words

every_kind = pytest.mark.parametrize("kind", KINDS, ids=named)
ROWS = np.array([0.1, 9.0, -0.3, 0.5])


@pytest.fixture
def detector(rng):
    return Hotelling(rng.normal(size=50))


@pytest.fixture
def iris():
    flowers = datasets.iris()
    return flowers, flowers.pop("species")


def widths(ax):
    return [bar.get_width() for bar in ax.containers[0]]


@every_kind
def test_the_chart_flags_what_predict_flags(draw, kind, rng):
    fitted = kind.fit(counts(kind, 60, rng))
    new = pd.DataFrame(counts(kind, 30, rng), index=range(500, 530))
    new.iloc[7] = [2, 20, 60, 25]
    ax = draw(fitted.plot, new)
    assert line(ax, "flagged")[0].tolist() == new.index[fitted.predict(new).astype(bool)].tolist()
    assert 507 in line(ax, "flagged")[0]
    np.testing.assert_array_equal(line(ax, "scores")[1], single(fitted.predict_dissimilarity(new)))
    assert line(ax, "limit")[1][0] == single(fitted.threshold)
    band = patch(ax, "band").get_bbox().intervaly
    np.testing.assert_allclose(band, fitted.summary().iloc[0, 2:])


@every_kind
def test_by_default_it_shows_the_scores_that_set_the_limit(draw, kind, rng):
    fitted = kind.fit(counts(kind, 60, rng), significance_level=0.1)
    ax = draw(fitted.plot)
    (x, normal), *others = lines(ax, "scores")
    assert x.tolist() == [row for row in range(60) if not (kind.is_labelled and row % 4 == 3)]
    assert len(others) == kind.is_labelled
    assert np.mean(normal > single(fitted.threshold)) == single(fitted.calibration.achieved_rate)


def test_held_out_scores_stay_with_their_rows(draw, rng):
    rows = rng.normal(size=(20, 2))
    by_hand = [
        Hotelling(np.delete(rows, i, 0)).predict_dissimilarity(rows[i])[0] for i in range(20)
    ]
    np.testing.assert_allclose(line(draw(Hotelling(rows).plot), "scores")[1], by_hand)
    copied = Hotelling(rows.repeat(2, axis=0), calibration="empirical")
    # Doubling 19 rows turns the covariance's divisor from 18 into 37 / 2.
    doubled = np.repeat(by_hand, 2) * 37 / 36
    np.testing.assert_allclose(line(draw(copied.plot), "scores")[1], doubled)


def test_blocked_scores_are_the_ones_shown(draw):
    fitted = Hotelling(datasets.nile().set_index("year"), calibration="blocked")
    x, y = line(draw(fitted.plot), "scores")
    assert (x[0], np.sort(y)[-5]) == (1871, fitted.threshold)


DAYS = pd.date_range("2020-01-01", periods=4)


@pytest.mark.parametrize(
    ("index", "second"),
    [
        (DAYS, "2020-01-02"),
        (DAYS[[2, 0, 3, 1]], "2020-01-01"),
        (DAYS.date, "2020-01-02"),
        (DAYS.tz_localize("Asia/Tokyo"), "2020-01-01T15"),
        (pd.period_range("2020Q1", periods=4, freq="Q"), "2020-04-01"),
    ],
    ids=["days", "unsorted", "date objects", "time zone", "periods"],
)
def test_dates_are_placed_in_time(draw, detector, index, second):
    ax = draw(detector.plot, pd.Series(ROWS, index))
    assert dates.date2num(line(ax, "flagged")[0]) == dates.date2num(np.datetime64(second))
    assert (np.diff(ax.lines[0].get_xydata()[:, 0]) > 0).all()


def test_ticks_are_in_the_users_time_zone(draw, detector):
    hours = pd.date_range("2020-01-01 10:00", periods=4, freq="h", tz="Asia/Tokyo")
    assert "11:00" in ticks(draw(detector.plot, pd.Series(ROWS, hours)).xaxis)


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.Index([*AWKWARD, "d"], name=AWKWARD[0]), [*AWKWARD, "d"]),
        (pd.MultiIndex.from_product([["$", "b$"], [1, 2]]), ["$, 1", "$, 2", "b$, 1", "b$, 2"]),
        (pd.Index([1.5, np.nan, 0, 2]), ["1.5", "0.0", "2.0"]),
    ],
    ids=["text", "MultiIndex", "missing"],
)
def test_other_indexes_name_the_rows(draw, detector, index, expected):
    ax = draw(detector.plot, pd.DataFrame(ROWS, index))
    assert (ticks(ax.xaxis), line(ax, "flagged")[0].tolist()) == (expected, [1])


@pytest.mark.parametrize(
    ("rows", "scale"), [([1, 9], "linear"), ([1, 1e8], "log"), ([2, 1e8], "symlog")]
)
def test_every_score_is_in_view_and_below_the_legend(draw, rows, scale):
    ax = draw(Hotelling([0, 1, 2, 3, 4]).plot, rows)
    assert ax.get_yscale() == scale
    heights = ax.transData.transform(np.column_stack(line(ax, "scores")))[:, 1]
    assert ax.bbox.y0 < heights.min() < heights.max() < ax.get_legend().get_window_extent().y0


def test_many_rows_keep_every_alarm_and_stay_light(draw, detector, rng):
    rows = rng.normal(size=50_000)
    ax = draw(detector.plot, rows)
    np.testing.assert_array_equal(line(ax, "flagged")[0], np.flatnonzero(detector.predict(rows)))
    assert all(one.get_rasterized() for one in ax.lines if len(one.get_xdata()) > 2)


@pytest.mark.parametrize(("level", "scale"), [(0.2, "linear"), (0.001, "log")])
def test_the_thresholds_posterior(draw, rng, level, scale):
    fitted = Hotelling(rng.standard_t(3, size=40), level, calibration="empirical")
    ax = draw(fitted.plot, kind="threshold")
    heights, edges, _ = patch(ax, "draws").get_data()
    steps = np.diff(np.log10(edges) if scale == "log" else edges)
    drawn = np.histogram(fitted.to_arviz().posterior["threshold"], edges)[0]
    np.testing.assert_allclose(heights * steps * 4000, drawn, atol=1e-6)
    np.testing.assert_allclose(line(ax, "band")[0], fitted.summary().iloc[0, 2:])
    assert (ax.get_xscale(), line(ax, "limit")[0][0]) == (scale, fitted.threshold)


def test_contributions_are_the_largest_dozen_of_the_worst_row(draw, rng):
    rows = pd.DataFrame(rng.normal(size=(80, 15)), columns=[*AWKWARD, *"abcdefghijkl"])
    fitted, new = Hotelling(rows), rows[:3].set_axis(AWKWARD[::-1])
    new.iloc[2, :2] = 30, 20
    ax, parts = draw(fitted.plot, new, kind="contributions"), fitted.explain(new).iloc[2]
    assert ticks(ax.yaxis) == parts.nlargest(12).index.tolist()
    np.testing.assert_allclose(widths(ax), parts.nlargest(12))
    assert f"Row {AWKWARD[0]} scores" in words(ax)


def test_sparse_contributions_keep_their_signs(draw):
    rows = sparse.csr_array([[5, 0], [4, 1], [6, 0], [0, 3], [1, 4]])
    fitted, new = NaiveBayes(rows, [0, 0, 0, 1, 1]), sparse.csr_array([[9, 1]])
    parts = widths(draw(fitted.plot, new, kind="contributions"))
    np.testing.assert_allclose(parts, [9 * np.log(2 / 10 * 18 / 16), np.log(8 / 10 * 18 / 2)])


def test_neighbors_shows_the_nearest_rows(draw, iris):
    flowers, _ = iris
    fitted = Neighbors(flowers[50:100])
    ax = draw(fitted.plot, flowers.iloc[[60, 140]], kind="contributions")
    nearest = fitted.explain(flowers.iloc[[140]])
    assert ticks(ax.yaxis) == nearest["neighbor"].astype(str).tolist()
    np.testing.assert_allclose(widths(ax), nearest["distance"])


def test_pair_chooses_the_map_and_the_chart(draw, iris):
    flowers, species = iris
    labels = species.map(dict(zip(species.unique(), sorted(AWKWARD), strict=True))).astype(str)
    fitted, pair = Neighbors(flowers, labels), tuple(sorted(AWKWARD)[1:])
    ax = draw(fitted.plot, kind="map", pair=pair)
    np.testing.assert_array_equal(ax.collections[0].get_array(), fitted.recall_map(pair))
    assert np.ravel(line(ax, "chosen"))[::-1].tolist() == list(fitted.thre[pair])
    ax = draw(fitted.plot, pair=pair)
    assert [(x[0], x[-1]) for x, _ in lines(ax, "scores")] == [(50, 99), (100, 149)]
    assert f"label {pair[0]}" in words(ax)
    with pytest.raises(ValueError, match="pair must be one of"):
        fitted.plot(pair=pair[::-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "bars"}, "kind"),
        ({"kind": "map"}, "needs Neighbors with labels"),
        ({"pair": (0, 1)}, "pair is for Neighbors"),
        ({"kind": "threshold", "data": [1]}, "takes no data"),
        ({"data": []}, "no rows"),
        ({"data": [np.nan]}, "missing"),
    ],
)
def test_bad_arguments(detector, options, message):
    with pytest.raises(ValueError, match=message):
        detector.plot(**options)


def test_a_detector_without_its_rows_asks_for_some():
    fitted = NaiveBayes([[5, 0], [4, 1], [0, 3], [1, 4]], [0, 0, 1, 1], model_lightweight=False)
    with pytest.raises(ValueError, match="Pass rows as data"):
        fitted.plot()


def test_a_band_that_is_cut_gives_its_ends(draw, rng):
    detector = Hotelling(rng.normal(size=8), 0.1, calibration="empirical", random_seed=1)
    low, high = detector.summary().iloc[0, 2:]
    legend = draw(detector.plot, ROWS[:1]).get_legend().get_texts()
    assert any(f"{low:.3g} to {high:.3g}, off the chart" in text.get_text() for text in legend)


def test_a_kind_in_place_of_the_rows_is_pointed_out(detector):
    with pytest.raises(ValueError, match="kind='threshold'"):
        detector.plot("threshold")
