"""The counts of a frequency table are never read as observations."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy import stats

from priorly import anomaly, bayes, datasets
from tests.cases import CASES, assert_same_posterior

VALUES = np.repeat([1, 2, 3, 4, 5], [9, 14, 6, 3, 1])
FREQUENCY_TABLES = {
    "value_counts": lambda x: pd.Series(x).value_counts(),
    "named": lambda x: pd.Series(x, name="k").value_counts(),
    "sorted": lambda x: pd.Series(x).value_counts().sort_index(),
    "normalized": lambda x: pd.Series(x).value_counts(normalize=True),
    "of a frame": lambda x: pd.DataFrame({"k": x}).value_counts(),
    "to_frame": lambda x: pd.Series(x, name="k").value_counts().to_frame(),
    "unsorted": lambda x: pd.Series(x).value_counts(sort=False),
    "xarray": lambda x: pd.Series(x, name="k").value_counts().to_xarray(),
    "crosstab": lambda x: pd.crosstab(pd.Series(x, name="k"), "n"),
    "size": lambda x: pd.DataFrame({"k": x}).groupby("k").size(),
    "count": lambda x: pd.DataFrame({"k": x}).groupby("k")["k"].count(),
    "polars": lambda x: pl.Series("k", x).value_counts(),
    "polars normalized": lambda x: pl.Series("k", x).value_counts(normalize=True),
    "polars len": lambda x: pl.DataFrame({"k": x}).group_by("k").len(),
    "Counter": lambda x: Counter(x.tolist()),
}
TWO_COLUMN_TABLES = {
    "reset_index": lambda x: pd.Series(x, name="k").value_counts().reset_index(),
    "size as a frame": lambda x: pd.DataFrame({"k": x}).groupby("k", as_index=False).size(),
    "size reset_index": lambda x: pd.DataFrame({"k": x}).groupby("k").size().reset_index(),
    "shuffled": lambda x: pd.Series(x, name="k").value_counts().reset_index().iloc[[2, 0, 4, 1, 3]],
    "polars renamed": lambda x: pl.Series("k", x).value_counts(name="n"),
}
ALL_TABLES = FREQUENCY_TABLES | TWO_COLUMN_TABLES
ROW_SELECTIONS = {
    "filtered": lambda table: table[table["site"] == "a"],
    "sorted": lambda table: table.sort_values("count", ascending=False),
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
}
every_table = pytest.mark.parametrize("tabulate", FREQUENCY_TABLES.values(), ids=FREQUENCY_TABLES)


@every_table
def test_every_family_refuses_frequency_tables(tabulate):
    for case in CASES.values():
        model = case.make()
        if model.name in ("multinomial", "regression"):
            continue
        with pytest.raises(ValueError, match="frequency table"):
            model.update_posterior(tabulate(VALUES))


@every_table
@pytest.mark.parametrize(
    "fit",
    [
        anomaly.Hotelling,
        anomaly.Neighbors,
        anomaly.Subspaces,
        anomaly.VonMisesFisher,
        anomaly.ChangePoint,
        lambda data: anomaly.CovarianceChange(data, 2),
        lambda data: anomaly.Predictive(bayes.poisson(), data=data),
        lambda data: anomaly.Hotelling(VALUES).predict(data),
    ],
)
def test_every_detector_refuses_frequency_tables(tabulate, fit):
    with pytest.raises(ValueError, match="frequency table"):
        fit(tabulate(VALUES))


def test_suggested_call_gives_the_posterior_of_the_observations():
    deaths = datasets.horse_kicks()["deaths"]
    counts, counter = deaths.value_counts(), Counter(deaths)
    frame = pl.Series("deaths", deaths.to_numpy()).value_counts()
    for values, weights in (
        (counts.index, counts),
        (frame["deaths"], frame["count"]),
        (list(counter), list(counter.values())),
    ):
        model = bayes.poisson(prior=stats.gamma(1)).update_posterior(values, weights=weights)
        assert model.conjugate.mean() == pytest.approx(123 / 201)


@pytest.mark.parametrize("name", ["value_counts", "sorted", "to_frame", "size", "Counter"])
@pytest.mark.parametrize("dtype", [int, bool])
@pytest.mark.parametrize("successes", [3, 8])
def test_binomial_reads_frequencies_of_outcomes(name, dtype, successes):
    table = FREQUENCY_TABLES[name]((np.arange(10) < successes).astype(dtype))
    alpha = bayes.binomial().update_posterior(table).conjugate.alpha
    assert alpha.tolist() == [1 + successes, 11 - successes]


@pytest.mark.parametrize("values", [[0, 0, 1], [1, 1, 1], ["won", "lost", "won"]])
def test_binomial_with_trials_refuses_frequency_tables(values):
    with pytest.raises(ValueError, match="frequency table"):
        bayes.binomial().update_posterior(pd.Series(values).value_counts(), trials=10)


@pytest.mark.parametrize("name", [name for name in ALL_TABLES if "normalized" not in name])
def test_multinomial_aligns_frequency_tables(name):
    model = bayes.multinomial(categories=[5, 4, 3, 2, 1, 0])
    model.update_posterior(ALL_TABLES[name](VALUES))
    assert model.conjugate.alpha.tolist() == [2, 4, 7, 15, 10, 1]


def test_counts_that_are_observations_are_accepted():
    counts = np.array([3, 1, 4, 2])
    events = pd.DataFrame({"site": np.repeat(list("abcd"), counts)})
    events["day"] = pd.date_range("2024-01-01", periods=4).repeat(counts)
    years = pd.Index([2001, 2002, 2003, 2004], name="year")
    expected = bayes.poisson().update_posterior(counts)
    for data in (
        pd.DataFrame({"count": counts})["count"],
        pl.Series("count", counts),
        events["site"].value_counts(),
        events.groupby("day").size(),
        pd.Series(counts, years, name="events"),
        xr.DataArray(counts, {"year": years}),
        xr.DataArray(counts, {"year": years}, name="count"),
    ):
        assert_same_posterior(bayes.poisson().update_posterior(data), expected)


def test_fitted_column_named_count_is_accepted():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"load": rng.normal(size=40), "count": rng.poisson(20, 40)})
    detector = anomaly.Hotelling(frame)
    scores = detector.predict_dissimilarity(frame.sort_values("load"))
    pd.testing.assert_series_equal(scores.sort_index(), detector.predict_dissimilarity(frame))


@pytest.mark.parametrize("tabulate", TWO_COLUMN_TABLES.values(), ids=TWO_COLUMN_TABLES)
def test_one_column_model_refuses_two_column_frequency_tables(tabulate):
    with pytest.raises(ValueError, match="frequency table"):
        bayes.poisson().update_posterior(tabulate(VALUES))


def test_multinomial_needs_categories_for_renamed_polars_counts():
    frame = pl.Series("k", [3, 3, 5]).value_counts(name="n")
    with pytest.raises(ValueError, match=r"to 'count'.*categories=posterior.columns"):
        bayes.multinomial().update_posterior(frame)
    as_columns = bayes.multinomial(categories=frame.columns).update_posterior(frame)
    assert as_columns.conjugate.alpha.tolist() == [9, 4]
    as_frequencies = bayes.multinomial().update_posterior(frame.sort("k").rename({"n": "count"}))
    assert as_frequencies.conjugate.alpha.tolist() == [3, 2]


def test_padded_frequency_tables_are_refused():
    kicks = datasets.horse_kicks()
    for counts in (
        kicks.groupby("deaths").size().reindex(range(7), fill_value=0),
        kicks["deaths"].value_counts().reindex(range(6), fill_value=0),
        kicks["deaths"].rename(None).value_counts().reindex(np.arange(6), fill_value=0),
    ):
        with pytest.raises(ValueError, match="frequency table"):
            bayes.poisson().update_posterior(counts)


@pytest.mark.parametrize(("start", "counts"), [(2001, [3, 1, 2, 0]), (0, [3, 0, 2, 0])])
def test_zero_filled_events_per_period_are_observations(start, counts):
    periods = range(start, start + 4)
    sizes = pd.DataFrame({"period": np.repeat(periods, counts)}).groupby("period").size()
    model = bayes.poisson(prior=stats.gamma(1))
    model.update_posterior(sizes.reindex(periods, fill_value=0))
    assert model.conjugate.mean() == pytest.approx((1 + sum(counts)) / 5)


@pytest.mark.parametrize("wards", [[11, 12, 15], [0, 1], [False, True], [7]])
@pytest.mark.parametrize(
    ("constructor", "argument"),
    [
        (bayes.poisson, "exposure"),
        (bayes.poisson, "weights"),
        (bayes.poisson, "groups"),
        (bayes.binomial, "trials"),
    ],
)
def test_per_row_argument_makes_counts_observations(wards, constructor, argument):
    events = pd.DataFrame({"ward": np.repeat(wards, [5, 3, 4][: len(wards)])})
    for counts in events.groupby("ward").size(), events["ward"].value_counts():
        options = {argument: pd.Series([20, 30, 25][: len(wards)], counts.index)}
        pd.testing.assert_frame_equal(
            constructor().update_posterior(counts, **options).summary(),
            constructor().update_posterior(counts.to_numpy(), **options).summary(),
        )


def test_design_makes_counts_observations():
    counts, design = FREQUENCY_TABLES["size"](VALUES), np.ones((5, 1))
    model = bayes.regression().update_posterior(counts, design=design)
    assert model.summary()["mean"].iloc[0] == pytest.approx(counts.mean())


@pytest.mark.parametrize("options", [{"exposure": 2}, {"weights": [2]}, {"groups": "a"}])
def test_one_value_for_all_rows_does_not_make_counts_observations(options):
    with pytest.raises(ValueError, match="frequency table"):
        bayes.poisson().update_posterior(pd.Series(VALUES).value_counts(), **options)


@pytest.mark.parametrize("select", ROW_SELECTIONS.values(), ids=ROW_SELECTIONS)
def test_column_named_count_is_accepted_in_any_row_order(select):
    table = pd.DataFrame({"site": list("aababba"), "count": [4, 2, 7, 1, 3, 9, 5]})
    with_zeros = table.assign(count=table["count"] - 1)
    for counts in select(table)["count"], select(with_zeros)["count"].copy():
        model = bayes.poisson(prior=stats.gamma(1)).update_posterior(counts)
        assert model.conjugate.mean() == pytest.approx((1 + counts.sum()) / (1 + len(counts)))


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("name", ["size", "count"])
def test_two_ordinary_columns_are_accepted_in_any_row_order(container, name):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"year": rng.permutation(60) + 1960, name: rng.poisson(200, 60)})
    for table in frame, frame.sort_values("year"), frame.sort_values(name, ascending=False):
        model = bayes.gaussian().update_posterior(container(table))
        np.testing.assert_allclose(model.summary("mean")["mean"], frame.mean())
