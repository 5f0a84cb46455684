"""Unequal row labels, another column's name and undetermined class labels are errors."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import priorly
from priorly import anomaly, bayes, diagnostics
from priorly.sklearn import NaiveBayesClassifier, NeighborsClassifier
from tests.cases import assert_same_posterior

RNG = np.random.default_rng(0)
COUNTS = pd.Series(RNG.poisson(5, 41), name="a")
TABLE = pd.DataFrame(RNG.poisson(20, (41, 2)), columns=["u", "v"])
LABELS = pd.Series(np.arange(41) % 4 == 3)


def update(constructor):
    return lambda data, **per_row: constructor().update_posterior(data, **per_row)


PER_ROW_CALLS = {
    "weights": (update(bayes.poisson), COUNTS, "weights", TABLE["u"]),
    "weights of labels": (update(bayes.categorical), COUNTS, "weights", TABLE["u"]),
    "exposure": (update(bayes.poisson), COUNTS, "exposure", TABLE["u"]),
    "trials": (update(bayes.binomial), COUNTS, "trials", TABLE["u"] + 20),
    "design": (update(bayes.regression), COUNTS, "design", TABLE),
    "groups": (update(bayes.poisson), COUNTS, "groups", LABELS),
    "ARMA": (update(bayes.UnitLindleyARMA), (COUNTS + 1) / 50, "design", TABLE),
    "Neighbors": (anomaly.Neighbors, TABLE, "labels", LABELS),
    "NaiveBayes": (anomaly.NaiveBayes, TABLE, "labels", LABELS),
    "scikit-learn": (NeighborsClassifier().fit, TABLE, "y", LABELS),
    "Predictive": (
        lambda data, **per_row: anomaly.Predictive(bayes.poisson(), data=data, **per_row),
        COUNTS,
        "exposure",
        TABLE["u"],
    ),
    "ChangePoint": (
        lambda data, **per_row: anomaly.ChangePoint(data, bayes.binomial(), **per_row),
        COUNTS,
        "trials",
        TABLE["u"] + 20,
    ),
    "Spearman": (diagnostics.zero_inflated_spearman, COUNTS, "y", TABLE["u"]),
}


@pytest.mark.parametrize("container", [lambda value: value, xr.DataArray], ids=["pandas", "xarray"])
@pytest.mark.parametrize(
    ("call", "data", "name", "value"), PER_ROW_CALLS.values(), ids=PER_ROW_CALLS
)
def test_shifted_index_is_refused(container, call, data, name, value):
    with pytest.raises(ValueError, match=f"{name} has a different index.*labeled 0 .* and 1 "):
        call(container(data[1:]), **{name: container(value[:-1])})
    call(container(data[1:]), **{name: value[:-1].to_numpy()})


def test_arguments_must_agree_when_the_data_have_no_index():
    for row_count in 4, 2**20 + 1:
        ones = pd.Series(np.ones(row_count + 1))
        with pytest.raises(ValueError, match="exposure has a different index from weights"):
            bayes.poisson().update_posterior(
                np.ones(row_count), weights=ones[1:], exposure=ones[:-1]
            )


def test_single_row_of_a_design_is_compared_by_its_label():
    model = bayes.regression().update_posterior(COUNTS, design=TABLE)
    model.update_posterior(COUNTS.iloc[[3]], design=TABLE.iloc[3])
    with pytest.raises(ValueError, match="different index"):
        model.update_posterior(COUNTS.iloc[[3]], design=TABLE.iloc[4])


@pytest.mark.parametrize("partition_count", [None, 2, 3])
def test_shifted_index_of_dask_data_is_refused(partition_count):
    exposure = TABLE["u"][:-1]
    if partition_count:
        exposure = dd.from_pandas(exposure, partition_count)
    with pytest.raises(ValueError, match="different index"):
        bayes.poisson().update_posterior(dd.from_pandas(COUNTS[1:], 2), exposure=exposure)


@pytest.mark.parametrize(
    "container", [pl.Series, pd.Index, pd.array, xr.DataArray, lambda values: {"u": values}]
)
def test_container_without_row_labels_is_paired_by_position(container):
    counts, exposure = COUNTS[1:], TABLE["u"].to_numpy()[1:]
    expected = bayes.poisson().update_posterior(counts.to_numpy(), exposure=exposure)
    actual = bayes.poisson().update_posterior(counts, exposure=container(exposure))
    assert_same_posterior(actual, expected)


def test_equal_labels_of_another_dtype_are_accepted():
    times = pd.date_range("2024-01-01", periods=41, tz="UTC")
    expected = bayes.poisson().update_posterior(COUNTS, exposure=TABLE["u"])
    for index, other in (times, times.tz_convert("Asia/Tokyo")), (COUNTS.index, COUNTS.index * 1.0):
        exposure = TABLE["u"].set_axis(other)
        actual = bayes.poisson().update_posterior(COUNTS.set_axis(index), exposure=exposure)
        assert_same_posterior(actual, expected)


SCORERS = {
    "Hotelling": lambda train: anomaly.Hotelling(train).predict,
    "Hotelling.update": lambda train: anomaly.Hotelling(train).update,
    "Neighbors": lambda train: anomaly.Neighbors(train).predict,
    "Gaussian": lambda train: anomaly.Predictive(bayes.gaussian(), data=train).predict,
    "Poisson": lambda train: anomaly.Predictive(bayes.poisson().update_posterior(train)).predict,
    "ChangePoint": lambda train: anomaly.ChangePoint(train).update,
    "ChangePoint of a model": lambda train: anomaly.ChangePoint(train, bayes.poisson()).update,
    "model": lambda train: bayes.gaussian().update_posterior(train).update_posterior,
}


@pytest.mark.parametrize("container", [pd.Series, pl.from_pandas, xr.DataArray])
@pytest.mark.parametrize("fit", SCORERS.values(), ids=SCORERS)
def test_series_of_another_name_is_refused(fit, container):
    values = COUNTS + np.arange(41) * 7 % 41
    score = fit(container(values))
    with pytest.raises(ValueError, match="named 'b', but the fitted column is 'a'"):
        score(container(values.rename("b")))
    for same in container(values), values.rename(None), values.to_numpy():
        score(same)


def test_arma_refuses_a_series_of_another_name():
    shares = (COUNTS + 1) / 50
    model = bayes.UnitLindleyARMA().update_posterior(shares[:30])
    with pytest.raises(ValueError, match="named 'b'"):
        model.update_posterior(shares[30:].rename("b"))


def test_loaded_detector_keeps_the_column_name(tmp_path):
    anomaly.Predictive(bayes.poisson(), data=COUNTS).save(tmp_path / "detector")
    with pytest.raises(ValueError, match="named 'b'"):
        priorly.load(tmp_path / "detector").predict(COUNTS.rename("b"))


def test_row_of_a_one_column_table_is_accepted():
    frame = pd.DataFrame({"a": np.sqrt(np.arange(26))}, list("bcdefghijklmnopqrstuvwxyz_"))
    assert anomaly.Hotelling(frame).predict(frame.loc["m"]).tolist() == [False]


def test_columns_of_a_wide_table_can_be_pooled_or_grouped():
    pooled = bayes.poisson().update_posterior(TABLE["u"]).update_posterior(TABLE["v"])
    assert_same_posterior(pooled, bayes.poisson().update_posterior(TABLE.to_numpy().ravel()))
    grouped = bayes.gaussian()
    for name, column in TABLE.items():
        grouped.update_posterior(column, groups=name.upper())
    assert grouped["V"].marginal("mean").mean() == pytest.approx(TABLE["v"].mean())


def test_gaussian_shows_its_shape():
    model = bayes.gaussian().update_posterior([170, 65, 30]).update_posterior([180, 80, 40])
    assert "6 row(s) × 1 column(s)" in repr(model)
    assert "6 row(s) × 1 column(s)" in model._repr_html_()
    model = bayes.gaussian().update_posterior([[170, 65, 30]]).update_posterior([180, 80, 40])
    assert "2 row(s) × 3 column(s)" in repr(model)


LABELED_DETECTORS = [
    anomaly.NaiveBayes,
    lambda *data, **options: anomaly.Neighbors(*data, significance_level=0.1, **options),
    lambda *data, **options: (
        NaiveBayesClassifier(significance_level=0.1, **options).fit(*data).detector_
    ),
    lambda *data, **options: (
        NeighborsClassifier(significance_level=0.1, **options).fit(*data).detector_
    ),
]
ROWS = RNG.poisson(20, (100, 3))


@pytest.mark.parametrize("fit", LABELED_DETECTORS)
@pytest.mark.parametrize(
    ("classes", "sizes"),
    [
        (["fraud", "ok"], [50, 50]),
        (["fraud", "ok"], [65, 35]),
        ([-1, 1], [50, 50]),
        ([1, 2], [10, 90]),
    ],
)
def test_undetermined_anomalous_class_is_refused(fit, classes, sizes):
    labels = np.repeat(classes, sizes)
    with pytest.raises(ValueError, match=f"anomalous_label={classes[0]!r} or anomalous_label="):
        fit(ROWS, labels)
    assert fit(ROWS, labels, anomalous_label=classes[0]).classes == (classes[1], classes[0])


@pytest.mark.parametrize("fit", LABELED_DETECTORS)
@pytest.mark.parametrize(
    ("classes", "sizes"),
    [
        ([False, True], [30, 70]),
        ([0, 1], [50, 50]),
        (["ham", "spam"], [80, 20]),
        ([1, 2], [80, 20]),
    ],
)
def test_determined_anomalous_class_is_last(fit, classes, sizes):
    assert fit(ROWS, np.repeat(classes, sizes)).classes == tuple(classes)
