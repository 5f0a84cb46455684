"""Any input gives a finite, right answer, or a ValueError of priorly's own that changes nothing."""

import datetime
import traceback
import warnings
from contextlib import contextmanager

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from priorly import PriorlyWarning, bayes
from tests.anomaly.kinds import KINDS, counts, named, single
from tests.cases import CASES, fingerprint

seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)

COUNTS = st.integers(0, 3) | st.integers(0, 3 * 10**9)
MEASURES = st.floats(-10, 10) | st.floats(-1e9, 1e9) | st.sampled_from([0.0, 1e-6, 1e100, 1e-100])
ODDITIES = st.sampled_from(
    [
        np.nan,
        np.inf,
        -1,
        0.5,
        1e300,
        10**400,
        None,
        pd.NA,
        "1",
        "",
        1j,
        b"1",
        [1],
        datetime.date.min,
    ]
)
CONTAINERS = {
    "list": lambda cells: cells.tolist(),
    "array": lambda cells: np.asfortranarray(cells),
    "pandas": lambda cells: pd.DataFrame(cells, dtype=cells.dtype),
    "xarray": lambda cells: xr.DataArray(cells, dims=["row", "column"]),
}


def tables(width=None, most_rows=14):
    shapes = st.tuples(st.integers(0, most_rows), st.just(width) if width else st.integers(1, 5))
    return arrays(float, shapes, elements=COUNTS) | arrays(float, shapes, elements=MEASURES)


@st.composite
def anything(draw, width=None):
    """A table in any container, which may have one odd cell."""
    cells = draw(tables(width) | tables())
    if cells.size and draw(st.booleans()):
        cells = cells.astype(object)
        cells.flat[draw(st.integers(0, cells.size - 1))] = draw(ODDITIES)
    return CONTAINERS[draw(st.sampled_from(list(CONTAINERS)))](cells)


@contextmanager
def may_be_refused():
    """Gives a list, which holds the error if there was one."""
    refusals = []
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", PriorlyWarning)
        try:
            yield refusals
        except ValueError as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            if "priorly" not in last.filename or not last.line.startswith("raise"):
                raise
            refusals.append(error)


@pytest.mark.parametrize("name", CASES)
@seeded
@given(data=st.data())
def test_any_update_is_finite_or_changes_nothing(name, data):
    model = CASES[name].fitted()
    before = fingerprint(model)
    with may_be_refused() as refusals:
        model.update_posterior(data.draw(anything(model.belief.prior.likelihood.width)))
    if refusals:
        assert_array_equal(fingerprint(model), before)
    else:
        with may_be_refused():
            assert np.isfinite(model.summary(list(model.belief.axes.dims)[:1])).all(axis=None)


@seeded
@given(rows=arrays(np.int64, st.tuples(st.integers(1, 9), st.integers(2, 4)), elements=COUNTS))
def test_counts_in_any_container_add_to_the_prior(rows):
    names = [f"c{i}" for i in range(rows.shape[1])]
    for held in (
        *(hold(rows) for hold in CONTAINERS.values()),
        pl.DataFrame(rows, names, orient="row"),
    ):
        assert_array_equal(
            bayes.multinomial().update_posterior(held).conjugate.alpha, 1 + rows.sum(0)
        )


@pytest.mark.parametrize("kind", KINDS, ids=named)
@seeded
@given(seen=anything(), calibration=st.sampled_from(["auto", "empirical", "blocked", "model"]))
def test_any_fit_is_refused_or_gives_finite_and_consistent_answers(kind, seen, calibration):
    with may_be_refused():
        detector = kind.fit(
            seen, kind.labels_for(np.empty((len(seen), 1))), calibration=calibration
        )
        scores = single(detector.predict_dissimilarity(seen))
        chances = np.hstack(
            [single(detector.p_value(seen)), single(detector.anomaly_probability(seen))]
        )
        assert np.isfinite([*scores, single(detector.threshold)]).all()
        assert ((chances >= 0) & (chances <= 1)).all()
        assert_array_equal(detector.predict(seen), scores > single(detector.threshold))
        assert np.isfinite(detector.summary(draws=20)).all(axis=None)
        assert np.isfinite(detector.explain(seen).select_dtypes("number")).all(axis=None)


@pytest.mark.parametrize("kind", KINDS, ids=named)
@seeded
@given(new=anything(4))
def test_any_new_rows_are_refused_or_score_as_plain_floats_do(kind, new):
    detector = kind.fit(counts(kind, 24, np.random.default_rng(0)))
    with may_be_refused():
        scores = single(detector.predict_dissimilarity(new))
        assert np.isfinite(scores).all()
        plain = np.array(new, dtype=float).reshape(-1, 4)
        assert_allclose(scores, single(detector.predict_dissimilarity(plain)))
        assert np.isfinite(single(detector.p_value(new))).all()
        assert np.isfinite(detector.explain(new).select_dtypes("number")).all(axis=None)


def test_repeated_column_names_are_named():
    with pytest.raises(ValueError, match=r"repeats the column\(s\) 'a'"):
        bayes.gaussian().update_posterior(pd.DataFrame([[1, 2, 3]], columns=["a", "b", "a"]))
