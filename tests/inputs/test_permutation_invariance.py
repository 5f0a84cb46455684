"""Permuting named columns or row labels gives the same answer or a ValueError."""

from functools import cache, partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from priorly import anomaly, bayes, diagnostics
from tests.anomaly.kinds import KINDS, PREDICTIVE, counts, named, single
from tests.cases import CASES

pytestmark = pytest.mark.filterwarnings("ignore::priorly.PriorlyWarning")
seeded = settings(max_examples=12, deadline=None, derandomize=True, database=None)

ROW_COUNT = 24
INDEXES = st.sampled_from(
    [
        pd.RangeIndex(ROW_COUNT),
        pd.Index(np.arange(ROW_COUNT) + 100),
        pd.Index([f"row {row}" for row in range(ROW_COUNT)]),
        pd.date_range("2024-01-01", periods=ROW_COUNT),
    ]
)


def attach_labels(arguments, index):
    """Each array as a pandas object on ``index``, with named columns."""
    labeled = {}
    for name, values in arguments.items():
        if values.ndim == 1 or values.shape[1] == 1:
            labeled[name] = pd.Series(values.ravel(), index, name=name)
        else:
            labeled[name] = pd.DataFrame(values, index, list("abcd")[: values.shape[1]])
    return labeled


def permute_columns(draw, arguments):
    """Every table with its columns in a random order, in a random container."""
    permuted = dict(arguments)
    for name, table in arguments.items():
        if table.ndim == 2:
            table = table[draw(st.permutations(list(table.columns)))]
            containers = [pd.DataFrame, xr.DataArray, pl.from_pandas, lambda t: t.to_dict("list")]
            permuted[name] = draw(st.sampled_from(containers))(table)
    return permuted


def permute_rows(draw, arguments):
    """One argument with its rows permuted. The first of three or more may lose its index."""
    first, *others = arguments
    permuted = dict(arguments)
    is_unlabeled = len(others) > 1 and draw(st.booleans())
    if is_unlabeled:
        permuted[first] = arguments[first].to_numpy()
    name = draw(st.sampled_from(others if is_unlabeled else [first, *others]))
    order = draw(st.permutations(range(ROW_COUNT)))
    container = draw(st.sampled_from([lambda value: value, xr.DataArray]))
    return permuted | {name: container(arguments[name].iloc[order])}


def assert_invariant(compute, arguments, draw):
    """Columns must be aligned. Rows may be refused, with an error that names the index."""
    expected = compute(**arguments)
    assert_allclose(compute(**permute_columns(draw, arguments)), expected, rtol=1e-7)
    if len(arguments) == 1:
        return
    permuted = permute_rows(draw, arguments)
    try:
        actual = compute(**permuted)
    except ValueError as error:
        if "in another order" not in str(error) and "out of order" not in str(error):
            raise
    else:
        assert_allclose(actual, expected, rtol=1e-7)


def generate_arguments(name, seed, index):
    return attach_labels(CASES[name].rows(np.random.default_rng(seed), ROW_COUNT), index)


def compute_log_normalizer(model):
    """A scalar that depends on every row and on which column is which."""
    posterior = model.belief.posterior
    return posterior.log_normalizer()


@pytest.mark.parametrize("name", CASES)
@seeded
@given(data=st.data(), index=INDEXES, is_grouped=st.booleans())
def test_update_is_invariant(name, data, index, is_grouped):
    extra = {"weights": np.arange(ROW_COUNT) % 3 + 1}
    extra |= {"groups": np.arange(ROW_COUNT) % 2} if is_grouped else {}

    def compute(**arguments):
        first = generate_arguments(name, 0, index) | attach_labels(extra, index)
        model = CASES[name].make().update_posterior(**first).update_posterior(**arguments)
        return compute_log_normalizer(model[1] if is_grouped else model)

    arguments = generate_arguments(name, 1, index) | attach_labels(extra, index)
    assert_invariant(compute, arguments, data.draw)


@cache
def fit_predictive_detector(name):
    model = CASES[name].make().update_posterior(**generate_arguments(name, 0, None))
    return anomaly.Predictive(model, calibration="model", random_seed=0, progressbar=False)


@pytest.mark.parametrize("name", CASES)
@settings(seeded, max_examples=4)
@given(data=st.data(), index=INDEXES)
def test_predictive_scores_are_invariant(name, data, index):
    def compute(posterior, **per_row):
        return fit_predictive_detector(name).predict_dissimilarity(posterior, **per_row)

    assert_invariant(compute, generate_arguments(name, 1, index), data.draw)


@pytest.mark.parametrize("kind", [*KINDS, PREDICTIVE], ids=named)
@settings(seeded, max_examples=6)
@given(data=st.data(), index=INDEXES)
def test_detector_update_and_scores_are_invariant(kind, data, index):
    rng = np.random.default_rng(0)
    labels = {"labels": np.arange(ROW_COUNT) % 4 == 3} if kind.is_labelled else {}
    first, second = (
        attach_labels({"data": counts(kind, ROW_COUNT, rng)} | labels, index) for _ in range(2)
    )
    new = attach_labels({"data": counts(kind, ROW_COUNT, rng)}, index)

    def compute(**arguments):
        detector = kind.fit(**first, random_seed=0).update(**arguments)
        return single(detector.predict_dissimilarity(**new))

    assert_invariant(compute, second, data.draw)
    detector = kind.fit(**first, random_seed=0)
    assert_invariant(lambda data: single(detector.predict_dissimilarity(data)), new, data.draw)
    shuffled = new["data"].iloc[data.draw(st.permutations(range(ROW_COUNT)))]
    scores = single(detector.predict_dissimilarity(shuffled))
    assert_allclose(scores.loc[index], single(detector.predict_dissimilarity(**new)))


@settings(seeded, max_examples=6)
@given(data=st.data(), index=INDEXES)
def test_covariance_change_is_invariant(data, index):
    rng = np.random.default_rng(0)
    train = pd.DataFrame(rng.normal(size=(120, 3)) * [1, 3, 9], columns=list("abc"))
    detector = anomaly.CovarianceChange(train, 12, random_seed=0)
    new = attach_labels({"data": rng.normal(size=(ROW_COUNT, 3))}, index)
    assert_invariant(detector.predict_dissimilarity, new, data.draw)


@pytest.mark.parametrize(
    "name", [None, "binomial", "poisson", "multinomial", "gaussian both", "regression"]
)
@settings(seeded, max_examples=6)
@given(data=st.data(), index=INDEXES)
def test_change_point_is_invariant(name, data, index):
    def compute(posterior, **per_row):
        first = generate_arguments(name or "gaussian both", 0, None)
        detector = anomaly.ChangePoint(first.pop("posterior"), name and CASES[name].make(), **first)
        return detector.update(posterior, **per_row).change_probability

    assert_invariant(compute, generate_arguments(name or "gaussian both", 1, index), data.draw)


@seeded
@given(data=st.data(), index=INDEXES)
def test_arma_is_invariant(data, index):
    rng = np.random.default_rng(0)
    first, second = (
        {"posterior": rng.beta(4, 4, ROW_COUNT), "design": rng.normal(size=(ROW_COUNT, 2))}
        for _ in range(2)
    )

    def compute(**arguments):
        model = bayes.UnitLindleyARMA((1, 0), random_seed=0, progressbar=False)
        model.update_posterior(**attach_labels(first, None)).update_posterior(**arguments)
        return model.belief.rows

    assert_invariant(compute, attach_labels(second, index), data.draw)


@seeded
@given(data=st.data(), index=INDEXES)
def test_rank_correlation_is_invariant(data, index):
    x, y = np.random.default_rng(0).poisson(2, (2, ROW_COUNT))
    correlate = partial(diagnostics.zero_inflated_spearman, random_seed=0)
    arguments = attach_labels({"x": x, "y": x + y}, index)
    assert_invariant(lambda **pair: correlate(**pair).rho, arguments, data.draw)
