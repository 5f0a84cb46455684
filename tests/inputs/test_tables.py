from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy import sparse

from priorly.inputs import read_per_row, read_table
from tests.shared_data import shared_csv

VALUES = np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
FRAME = pd.DataFrame(VALUES, columns=["a", "b"])


@pytest.mark.parametrize(
    "data",
    [
        FRAME,
        FRAME[["b", "a"]],
        FRAME.astype({"a": "Int64", "b": "Float32"}),
        FRAME.astype("Float64"),
        FRAME.astype(object),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.to_records(index=False),
        FRAME.to_dict("list"),
        pl.DataFrame({"b": [2, 4, 6], "a": [Decimal(1), Decimal(3), Decimal(5)]}),
        xr.DataArray(VALUES[:, ::-1], dims=["t", "c"], coords={"c": ["b", "a"]}),
        xr.DataArray(VALUES),
        pd.DataFrame(VALUES),
        FRAME.to_dict("records"),
        list(FRAME[["b", "a"]].itertuples(index=False)),
        VALUES.tolist(),
        np.ma.masked_invalid(VALUES),
        np.asfortranarray(VALUES, dtype=np.int8),
    ],
)
def test_every_container_gives_the_same_rows(data):
    table = read_table(data, width=2, columns=("a", "b"))
    assert table.values.dtype == float
    np.testing.assert_array_equal(table.values, VALUES)


@pytest.mark.parametrize("row", [[1, 2], FRAME.iloc[0], FRAME.iloc[0, ::-1], {"b": 2, "a": 1}])
def test_a_vector_of_the_fitted_width_is_one_row(row):
    np.testing.assert_array_equal(read_table(row, width=2, columns=("a", "b")).values, [[1, 2]])


def test_any_other_vector_is_one_column():
    assert read_table([1, 2]).values.shape == (2, 1)
    assert read_table(7).values.shape == (1, 1)
    assert read_table([], width=3).values.shape == (0, 3)
    assert read_table(FRAME["a"]).columns == ("a",)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.assign(b=[1, np.inf, 2]), "inf at row 1, column 'b'"),
        (FRAME.assign(b=pd.array([1, None, 2], "Int64")), "row 1, column 'b': a missing"),
        (FRAME.assign(b=pd.array([1, None, 2], "Float64")), "row 1, column 'b': a missing"),
        (FRAME.assign(b=pd.array([True, None, True])), "row 1, column 'b': a missing"),
        (FRAME.set_axis(list("xyz")).shift(), r"row 0 \(index 'x'\), column 'a'"),
        (pl.DataFrame({"a": [1, 2], "b": [1, None]}), "row 1, column 'b': a missing"),
        (FRAME.assign(b=["1", "2", "3"]), "'1' at row 0, column 'b': not a real number"),
        (FRAME.assign(b=pd.Timestamp("2020")), "column 'b': not a real number"),
        (pl.DataFrame({"a": [1], "b": [date(2020, 1, 1)]}), "column 'b': not a real number"),
        ([[1, 2], [3, "n/a"]], "'n/a' at row 1, column 1"),
        (np.ma.masked_equal(VALUES, 4), "row 1, column 1: a missing"),
        (VALUES * 1j, "not a real number"),
        (VALUES * 1e200, "past the limit"),
        (FRAME[["a"]], "lacks the column.*'b'"),
        (FRAME["a"][:2], "lacks the column.*'b'"),
        (FRAME["a"][:2].rename("c"), "lacks the column.*it has 'c'"),
        (FRAME.assign(c=1), "has the column.*'c'"),
        (VALUES[:, :1], r"1 column\(s\), but the model has 2"),
        (iter(VALUES), r"Pass list\(data\)"),
        ([[1, 2], [3]], "unequal length"),
        (np.zeros((2, 2, 2)), "Reshape"),
        (sparse.csr_array(VALUES), "toarray"),
        (pl.LazyFrame({"a": [1]}), "Collect"),
    ],
)
def test_bad_tables_are_named(data, message):
    with pytest.raises(ValueError, match=message):
        read_table(data, width=2, columns=("a", "b"))


def test_a_gap_in_real_data_is_found():
    with pytest.raises(ValueError, match="row 46, column 'repwt'"):
        read_table(shared_csv("davis.csv")[["weight", "repwt"]])


def test_a_series_in_another_order_is_not_paired_by_position():
    with pytest.raises(ValueError, match="another order"):
        read_per_row(FRAME["a"][::-1], "weights", read_table(FRAME))
