"""Categorical, nested, temporal and wide dtypes give the right value or a ValueError."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from priorly import anomaly, bayes
from tests.anomaly.kinds import KINDS, PREDICTIVE, counts, named, single
from tests.cases import CASES, assert_same_posterior

LEVELS = [10, 20, 30] * 20
MEASUREMENTS = np.random.default_rng(0).normal(50, 1, 60)
ENCODED = pa.array(LEVELS).dictionary_encode()
CATEGORICAL_TABLES = {
    "pandas": pd.DataFrame({"x": MEASUREMENTS, "site": pd.Categorical(LEVELS)}),
    "ordered": pd.DataFrame({"x": MEASUREMENTS, "site": pd.Categorical(LEVELS, ordered=True)}),
    "dict": {"x": MEASUREMENTS, "site": pd.Categorical(np.array(LEVELS, float))},
    "pandas on Arrow": pd.DataFrame(
        {"x": MEASUREMENTS, "site": pd.arrays.ArrowExtensionArray(ENCODED)}
    ),
    "Arrow": pa.table({"x": MEASUREMENTS, "site": ENCODED}),
    "Arrow batch": pa.record_batch({"x": MEASUREMENTS, "site": ENCODED}),
    "polars": pl.DataFrame({"x": MEASUREMENTS, "site": LEVELS}).with_columns(
        pl.col("site").cast(pl.String).cast(pl.Enum(["10", "20", "30"]))
    ),
}


@pytest.mark.parametrize("table", CATEGORICAL_TABLES.values(), ids=CATEGORICAL_TABLES)
def test_categorical_column_is_not_read_as_numbers(table):
    fitted = anomaly.Hotelling(pd.DataFrame({"x": MEASUREMENTS, "site": LEVELS}))
    for read in (
        lambda: bayes.regression().update_posterior(MEASUREMENTS, design=table),
        lambda: bayes.UnitLindleyARMA().update_posterior(MEASUREMENTS / 100, design=table),
        lambda: bayes.gaussian().update_posterior(table),
        lambda: anomaly.ChangePoint(table),
        lambda: anomaly.CovarianceChange(table, 5),
        lambda: fitted.predict(table),
        *(lambda kind=kind: kind.fit(table, np.arange(60) % 4 == 3) for kind in KINDS),
    ):
        with pytest.raises(ValueError, match=r"'site'.*not (a )?real number"):
            read()


@pytest.mark.parametrize("column", [pd.Categorical(LEVELS), ENCODED])
def test_categorical_numbers_are_valid_labels(column):
    assert bayes.categorical().update_posterior(column).conjugate.alpha.tolist() == [21, 21, 21]
    model = bayes.bernoulli().update_posterior(np.equal(LEVELS, 20), groups=column)
    assert model[20].conjugate.alpha.tolist() == [21, 1]


def test_categorical_outcomes_are_valid():
    model = bayes.bernoulli().update_posterior(pd.Categorical([1, 0, 1]))
    assert model.conjugate.alpha.tolist() == [3, 2]


@pytest.mark.parametrize("values", [["a", None, "b", "a"], [1, None, 2, 1]])
@pytest.mark.parametrize("null_encoding", ["mask", "encode"])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda array: array,
        lambda array: pa.chunked_array([array[:2], array[2:]]),
        lambda array: pa.table({"label": array}),
        lambda array: pa.record_batch({"label": array}),
        lambda array: pd.Series(pd.arrays.ArrowExtensionArray(array)),
        pl.from_arrow,
    ],
)
def test_arrow_dictionary_null_is_missing(values, null_encoding, wrap):
    column = wrap(pa.array(values).dictionary_encode(null_encoding))
    for read in (
        lambda: bayes.categorical().update_posterior(column),
        lambda: bayes.poisson().update_posterior(column),
        lambda: bayes.poisson().update_posterior([1, 2, 3, 4], groups=column),
        lambda: anomaly.Neighbors([1, 2, 3, 4], column),
    ):
        with pytest.raises(ValueError, match=r"row 1.*missing"):
            read()


@pytest.mark.parametrize(
    "cell",
    [
        np.timedelta64(2, "h"),
        np.timedelta64(2, "ns"),
        np.timedelta64("NaT", "h"),
        np.datetime64("2024-01-01", "ns"),
        pd.Timedelta(hours=2),
        pd.NaT,
        2 + 0j,
        np.complex128(2),
        Decimal("sNaN"),
        Decimal("1e400"),
        Fraction(10**400),
        "2",
        (2,),
    ],
    ids=lambda cell: repr(cell)[:40],
)
def test_object_that_is_not_a_finite_real_is_refused(cell):
    column = pd.Series([1, cell, 3], dtype=object)
    for read in (
        lambda: bayes.exponential().update_posterior(column),
        lambda: bayes.gaussian().update_posterior(column.to_frame("x").assign(y=1.0)),
        lambda: bayes.poisson().update_posterior([1, 2, 3], exposure=column),
        lambda: anomaly.Hotelling(column),
    ):
        with pytest.raises(ValueError, match="at row 1"):
            read()


@pytest.mark.parametrize("unit", ["D", "ns"])
def test_timedelta_scalar_is_refused(unit):
    model, duration = bayes.poisson().update_posterior([1, 2]), np.timedelta64(2, unit)
    for read in (
        lambda: model.update_posterior(duration),
        lambda: model.update_posterior([duration, 1.5]),
        lambda: model.update_posterior(np.ma.array([duration])),
        lambda: model.update_posterior(1, exposure=duration),
        lambda: model.predictive_for(exposure=duration),
        lambda: model.predictive_for(exposure=np.array([duration])),
    ):
        with pytest.raises(ValueError, match=r"not a real number|one finite number"):
            read()


def test_mixed_real_objects_are_read_by_value():
    column = pd.Series([Decimal("1.5"), Fraction(1, 2), 2, np.float32(4)], dtype=object)
    expected = bayes.exponential().update_posterior([1.5, 0.5, 2, 4])
    assert_same_posterior(bayes.exponential().update_posterior(column), expected)


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128, pl.Decimal(38, 0)])
def test_128_bit_columns_are_read_by_value(dtype):
    values = pl.Series([1, 2, 2]).cast(dtype)
    actual = bayes.poisson().update_posterior(values, exposure=values, groups=values)
    expected = bayes.poisson().update_posterior([1, 2, 2], exposure=[1, 2, 2], groups=[1, 2, 2])
    assert_same_posterior(actual, expected)
    with pytest.raises(ValueError, match=r"past 2\*\*53"):
        bayes.poisson().update_posterior(pl.Series([2**100], dtype=pl.Int128).cast(dtype))


@pytest.mark.parametrize("kind", [*KINDS, PREDICTIVE], ids=named)
def test_detectors_read_int128(kind):
    rows = counts(kind, 40, np.random.default_rng(0))
    frame = pl.DataFrame(rows).cast(pl.Int128)
    actual = kind.fit(frame, kind.labels_for(rows), random_seed=0).predict_dissimilarity(frame)
    expected = kind.fit(rows, random_seed=0).predict_dissimilarity(rows)
    np.testing.assert_allclose(single(actual), single(expected), rtol=1e-6)


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([{"a": 1, "b": 0}] * 4),
        pl.Series([{"a": 1}] * 4, dtype=pl.Struct({"a": pl.Int128})),
        pl.Series([[1, 0]] * 4),
        pl.Series([[1, 0]] * 4, dtype=pl.Array(pl.Int128, 2)),
        pl.Series([[1, 0]] * 4, dtype=pl.List(pl.Int128)),
        pl.Series([[1, 0]] * 4, dtype=pl.Array(pl.Int64, 2)),
    ],
    ids=lambda column: str(column.dtype),
)
def test_nested_column_is_refused(column):
    frame = pl.DataFrame({"successes": [1, 0, 1, 1], "failures": column})
    for case in CASES.values():
        with pytest.raises(ValueError, match="posterior"):
            case.make().update_posterior(frame)
    for kind in KINDS:
        with pytest.raises(ValueError, match="column 'failures': not a real number"):
            kind.fit(frame, [False, False, False, True])
    with pytest.raises(ValueError, match="groups must hold one label"):
        bayes.poisson().update_posterior([1, 2, 3, 4], groups=frame)
    if column.dtype != pl.Array:
        with pytest.raises(ValueError, match="not a real number"):
            bayes.gaussian().update_posterior(column)
