"""Merges, priors and predictives align labels as updates do, including the labels 0 to k − 1."""

from collections import Counter

import numpy as np
import pandas as pd
import preliz as pz
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import priorly
from priorly import bayes, diagnostics

RNG = np.random.default_rng(0)
VALUES = RNG.normal([1, 5, -3], [1, 2, 4], (40, 3))
COUNTS = RNG.multinomial(9, [0.6, 0.3, 0.1], 40)
ONE_HOT = RNG.multinomial(1, [0.6, 0.3, 0.1], 40)
RESPONSES = RNG.normal(VALUES @ [1, 2, 3])
ORDER = [2, 0, 1]
NAMED = pd.DataFrame(VALUES, columns=["a", "b", "c"])
DATA = {
    "multinomial": COUNTS,
    "categorical": ONE_HOT,
    "gaussian": VALUES,
    "von_mises_fisher": VALUES,
    "regression": VALUES,
}


def count_values(*counts):
    return pd.Series(np.repeat([0, 1, 2], counts)).value_counts()


def fit_counts(*counts):
    return bayes.multinomial().update_posterior(count_values(*counts))


def fit_table(name, table, **options):
    if name == "regression":
        return bayes.regression().update_posterior(RESPONSES[table.index], design=table, **options)
    return getattr(bayes, name)().update_posterior(table, **options)


def assert_same_summary(actual, expected):
    table = expected.summary()
    assert_allclose(actual.summary().loc[table.index], table, rtol=1e-5)


@pytest.mark.filterwarnings("ignore:Prior-data conflict")
def test_integer_categories_align_in_merge_and_prior():
    first, second = fit_counts(60, 30, 10), fit_counts(10, 30, 60)
    for model in (
        second.with_prior(first.conjugate),
        first.with_prior(second.conjugate),
        fit_counts(60, 30, 10).merge(second),
        fit_counts(10, 30, 60).merge(first),
    ):
        assert model.marginal("p", 0).mean() == pytest.approx(71 / 203)
    model = bayes.multinomial(prior=first.conjugate, categories=[2, 1, 0])
    assert_allclose(model.update_posterior(count_values(6, 3, 1)).conjugate.alpha, [12, 34, 67])
    with pytest.raises(ValueError, match="has 3, not among the categories"):
        bayes.multinomial(prior=first.conjugate).update_posterior({1: 3, 2: 1, 3: 1})


@pytest.mark.parametrize("observed", [(1, 3, 6), (6, 3, 1)])
def test_predictive_aligns_integer_categories(observed):
    from_array = bayes.multinomial().update_posterior([60, 30, 10])
    for model, alpha in (
        (fit_counts(60, 30, 10), [61, 31, 11]),
        (fit_counts(10, 30, 60), [11, 31, 61]),
        (from_array, [61, 31, 11]),
    ):
        actual = model.predictive_for(trials=10).pmf(count_values(*observed))
        assert actual == pytest.approx(stats.dirichlet_multinomial(alpha, 10).pmf(observed))


@pytest.mark.parametrize("categories", [["x", "y", "z"], [1, 2, 3]])
def test_unnamed_posterior_takes_any_categories(categories):
    prior = bayes.multinomial().update_posterior([60, 30, 10]).conjugate
    model = bayes.multinomial(prior=prior, categories=categories)
    assert_allclose(model.conjugate.alpha, [61, 31, 11])


def test_default_columns_align_in_prior_and_predictive():
    table = pd.DataFrame(VALUES)
    expected = fit_table("gaussian", table)
    for first, second in ((table, table[ORDER]), (table[ORDER], table)):
        model = fit_table("gaussian", second[30:])
        model = model.with_prior(fit_table("gaussian", first[:30]).conjugate)
        assert_allclose(model.marginal("mean", 0).std(), expected.marginal("mean", 0).std())
        for rows in (first[:2], first.iloc[0]):
            assert_allclose(
                model.predictive.logpdf(rows), expected.predictive.logpdf(VALUES[:2])[: rows.ndim]
            )
    prior = bayes.GaussianWishart(table.mean(), 1, 5, table.cov())
    actual = fit_table("gaussian", table[ORDER]).with_prior(prior)
    assert_allclose(actual.conjugate.mean, VALUES.mean(axis=0)[ORDER])


@pytest.mark.parametrize("columns", [None, ["a", "b", "c"]])
@pytest.mark.parametrize("name", DATA)
def test_merge_aligns_columns(name, columns, tmp_path):
    table = pd.DataFrame(DATA[name], columns=columns)
    permuted = table.iloc[:, ORDER]
    for first, second in ((table, permuted), (permuted, table)):
        merged = fit_table(name, first[:30]).merge(fit_table(name, second[30:]))
        # Loading checks the kept rows against the statistics.
        merged.save(tmp_path / "merged.npz")
        assert_same_summary(priorly.load(tmp_path / "merged.npz"), fit_table(name, first))
    groups = np.arange(40) % 2
    merged = fit_table(name, table[:20], groups=groups[:20])
    merged.merge(fit_table(name, permuted[20:], groups=groups[20:]))
    assert_same_summary(merged[1], fit_table(name, table[1::2]))


def test_merge_refuses_prior_that_depends_on_order():
    first, second = (
        bayes.multinomial(prior=stats.dirichlet([9, 1]), categories=categories)
        for categories in (["x", "y"], ["y", "x"])
    )
    with pytest.raises(ValueError, match="other has the labels 'y', 'x'"):
        first.merge(second.update_posterior([1, 2]))


@pytest.mark.parametrize("name", ["multinomial", "categorical"])
def test_comparison_aligns_columns(name):
    table = pd.DataFrame(DATA[name], columns=["a", "b", "c"])
    first, second = fit_table(name, table), fit_table(name, table.iloc[::-1, ORDER])
    assert diagnostics.bayes_factor(first, second).log == pytest.approx(0, abs=1e-9)
    comparison = diagnostics.compare({"first": first, "second": second})
    assert_allclose(comparison[["elpd_diff", "dse"]], 0, atol=1e-9)


@pytest.mark.parametrize("normal", [pz.Normal, stats.norm])
def test_normal_keeps_series_labels(normal):
    mean, sd = pd.Series([0.0, 4, -2], NAMED.columns), pd.Series([1.0, 2, 4], NAMED.columns)
    expected = (mean / 4 + NAMED.sum() / sd**2) / (1 / 4 + 40 / sd**2)
    model = bayes.gaussian(normal(0, sd), normal(mean[::-1], 2))
    assert_allclose(model.update_posterior(NAMED.iloc[:, ORDER]).conjugate.mean, expected)
    prior = {"coef": normal(mean, 2), "sd": stats.halfnorm()}
    with pytest.raises(ValueError, match=r"lacks the column\(s\) 'c'"):
        bayes.regression(prior=prior).update_posterior(
            RESPONSES, design=NAMED.rename(columns={"c": "d"})
        )


def test_unnamed_asymmetric_prior_refuses_frequency_table():
    labels, prior = ["y", "x", "x"], stats.dirichlet([9, 1])
    for counts in (Counter(labels), pd.DataFrame({"key": labels}).groupby("key").size()):
        with pytest.raises(ValueError, match=r"frequency table.*categories="):
            bayes.multinomial(prior=prior).update_posterior(counts)
    model = bayes.multinomial(prior=prior).update_posterior({"y": 1, "x": 2})
    assert_allclose(model.conjugate.alpha, [10, 3])


def test_regression_predictive_checks_response_index():
    responses = pd.Series(RESPONSES, name="y")
    predictive = fit_table("regression", NAMED).predictive_for(design=NAMED[:3])
    expected = predictive.logpdf(RESPONSES[:3])
    for value in (responses[:3], responses[:3].to_frame()):
        assert_allclose(predictive.logpdf(value), expected, strict=True)
    for value, message in (
        (responses[:3][::-1], "in another order"),
        (responses[1:4], "a different index"),
        (responses[:1], "design has 3 row"),
        (NAMED[:3], "3 column"),
    ):
        for method in (predictive.logpdf, predictive.cdf):
            with pytest.raises(ValueError, match=message):
                method(value)


def test_one_column_predictive_refuses_other_columns():
    predictive = bayes.gaussian().update_posterior(NAMED["a"]).predictive
    for value in (NAMED[["a", "b"]], NAMED[["b"]], NAMED["b"], NAMED.iloc[0]):
        with pytest.raises(ValueError, match="'b'"):
            predictive.logpdf(value)
    for value in (NAMED["a"], NAMED[["a"]]):
        assert_allclose(predictive.logpdf(value), predictive.logpdf(VALUES[:, 0]), strict=True)


def test_group_predictive_takes_its_own_column():
    model = bayes.gaussian()
    for column in NAMED:
        model.update_posterior(NAMED[column], groups=[column] * len(NAMED))
    predictive = model["b"].predictive
    assert_allclose(predictive.logpdf(NAMED["b"]), predictive.logpdf(VALUES[:, 1]))


def test_regression_refuses_prior_in_other_integer_order():
    table = pd.DataFrame(VALUES)
    for first, second in ((table, table[ORDER]), (table[ORDER], table)):
        prior = bayes.NormalInverseGamma(first.mean(), 1, 2, 1)
        with pytest.raises(ValueError, match="the model has the order"):
            fit_table("regression", second).with_prior(prior)


def test_predictive_aligns_data_array():
    predictive = fit_table("gaussian", NAMED).predictive
    row = xr.DataArray(NAMED.iloc[0, ORDER])
    assert predictive.logpdf(row) == pytest.approx(predictive.logpdf(VALUES[0]))
    assert predictive.logpdf(xr.DataArray(VALUES[0])) == pytest.approx(predictive.logpdf(VALUES[0]))


@pytest.mark.parametrize(
    "build_kernel",
    [
        lambda array: stats.norm(0, array[0]),
        lambda array: stats.multivariate_normal(array[0], array[1:]),
    ],
)
def test_kernel_is_copied(build_kernel, tmp_path):
    array = np.array([[1.0, 1], [1, 0], [0, 1]])
    prior = stats.norm([0, 0], 1)
    model = bayes.gaussian(build_kernel(array), prior).update_posterior([[3.0, 3.0]])
    array *= 10
    model.save(tmp_path / "model.npz")
    for actual in (priorly.load(tmp_path / "model.npz"), model.with_prior(prior)):
        assert_allclose(actual.conjugate.mean, [1.5, 1.5])


def test_lognormal_error_names_lognormal_kernel():
    with pytest.raises(ValueError, match=r"kernel=stats\.lognorm\("):
        bayes.lognormal(prior=stats.norm(5, 10))
