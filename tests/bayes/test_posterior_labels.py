"""A posterior keeps the names of its columns: as a prior, and in the arguments of its methods."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import priorly
from priorly import bayes, priors

RNG = np.random.default_rng(0)
LABELS, PERMUTED = ["a", "b", "c"], ["c", "a", "b"]
VALUES = pd.DataFrame(RNG.normal([1, 5, -3], [1, 2, 4], (40, 3)), columns=LABELS)
COUNTS = pd.DataFrame(RNG.multinomial(9, [0.6, 0.3, 0.1], 40), columns=LABELS)
ONE_HOT = pd.DataFrame(RNG.multinomial(1, [0.6, 0.3, 0.1], 40), columns=LABELS)
KERNEL = stats.multivariate_normal(np.zeros(3))
SPHERE = stats.vonmises_fisher([1, 0, 0], 2)
DIRICHLETS = [stats.dirichlet([1, 1, 1]), stats.dirichlet([5, 5, 5])]

# The constructor, its kernel, a first prior that treats the columns alike, and the data.
MODELS = {
    "multinomial": (bayes.multinomial, stats.multinomial(9, np.ones(3) / 3), None, COUNTS),
    "categorical": (bayes.categorical, None, None, ONE_HOT),
    "mixture": (bayes.categorical, None, priors.mixture(DIRICHLETS), ONE_HOT),
    "gaussian": (bayes.gaussian, None, None, VALUES),
    "gaussian mean": (bayes.gaussian, KERNEL, stats.norm(np.zeros(3), 9), VALUES),
    "gaussian precision": (bayes.gaussian, KERNEL, stats.wishart(3, np.eye(3)), VALUES),
    "gaussian covariance": (bayes.gaussian, KERNEL, stats.invwishart(3, np.eye(3)), VALUES),
    "graph": (bayes.gaussian, KERNEL, bayes.GWishart([("a", "b")], scale=1), VALUES),
    "direction": (bayes.von_mises_fisher, None, None, VALUES),
    "direction mean": (bayes.von_mises_fisher, SPHERE, None, VALUES),
}
CONVERSIONS = {
    "pandas": (lambda frame: frame, slice(None)),
    "polars": (pl.from_pandas, slice(None)),
    "columns": (lambda frame: frame.to_dict("list"), slice(None)),
    "records": (lambda frame: frame.to_dict("records"), slice(None)),
    "series": (lambda frame: frame.iloc[0], 0),
    "dict": (lambda frame: frame.iloc[0].to_dict(), 0),
}


def fit_model(name, rows=slice(None), columns=LABELS):
    constructor, kernel, prior, data = MODELS[name]
    return constructor(kernel, prior).update_posterior(data[rows][columns])


def assert_same_summary(actual, expected):
    names = [name for name in ("p", "mean", "sd") if name in expected.belief.axes.dims]
    table = expected.summary(names)
    assert_allclose(actual.summary(names).loc[table.index], table, rtol=1e-5)


def test_posterior_as_prior_aligns_counts_by_name():
    first = bayes.multinomial().update_posterior({"x": 60, "y": 40})
    second = bayes.multinomial(prior=first.conjugate).update_posterior({"y": 4, "x": 6})
    assert second.marginal("p", "x").mean() == pytest.approx(67 / 112)
    assert type(first.conjugate) is type(stats.dirichlet([1, 1]))
    assert first.conjugate.labels == ("x", "y")


@pytest.mark.parametrize("name", MODELS)
def test_labels_survive_reuse_as_prior(name, tmp_path):
    constructor, kernel, _, data = MODELS[name]
    expected, first, rest = fit_model(name), fit_model(name, slice(30)), data[30:][PERMUTED]
    constructor(kernel, first.conjugate).save(tmp_path / "empty.npz")
    first.save(tmp_path / "first.npz")
    for model in (
        constructor(kernel, first.conjugate),
        constructor(kernel, pickle.loads(pickle.dumps(first.conjugate))),
        pickle.loads(pickle.dumps(constructor(kernel, first.conjugate))),
        priorly.load(tmp_path / "empty.npz"),
        constructor(kernel, priorly.load(tmp_path / "first.npz").conjugate),
    ):
        assert_same_summary(model.update_posterior(rest), expected)
    for posterior in (
        constructor(kernel).update_conjugate(first.conjugate, rest),
        first.compare_posterior(rest),
    ):
        assert_same_summary(constructor(kernel, posterior), expected)
    with pytest.raises(ValueError, match="'c'"):
        constructor(kernel, first.conjugate).update_posterior(rest.rename(columns={"c": "d"}))


@pytest.mark.parametrize("name", [name for name in MODELS if name != "direction"])
def test_with_prior_reorders_posterior(name):
    second = fit_model(name, slice(30, None), PERMUTED)
    assert_same_summary(second.with_prior(fit_model(name, slice(30)).conjugate), fit_model(name))


def test_prior_that_cannot_be_aligned_is_refused():
    second = fit_model("direction", slice(30, None), PERMUTED)
    with pytest.raises(ValueError, match="the model has the order 'c', 'a', 'b'"):
        second.with_prior(fit_model("direction").conjugate)
    with pytest.raises(ValueError, match="prior has the labels 'a', 'b', 'c'"):
        bayes.categorical(prior=fit_model("categorical").conjugate, categories=list("abd"))


def test_components_of_mixture_are_aligned_with_each_other():
    one, other = (fit_model("multinomial", columns=order).conjugate for order in (LABELS, PERMUTED))
    model = bayes.multinomial(prior=priors.robustify(priors.mixture([one, other])))
    first, second, _ = model.update_posterior({"b": 3, "a": 6}).conjugate.components
    assert_allclose([first.alpha, second.alpha], [one.alpha + np.array([6, 3, 0])] * 2)


def test_posterior_names_categories_of_later_labels():
    first = bayes.categorical(categories=["red", "blue"]).update_posterior(["red"] * 3)
    second = bayes.categorical(prior=first.conjugate).update_posterior(["blue"])
    assert_allclose(second.conjugate.alpha, [4, 2])


def test_posterior_keeps_success_and_failure_columns():
    first = bayes.binomial(categories=["won", "lost"]).update_posterior({"lost": 4, "won": 6})
    second = bayes.binomial(prior=first.conjugate).update_posterior({"lost": 1, "won": 9})
    assert_allclose(second.conjugate.alpha, [16, 6])
    assert_allclose(
        bayes.binomial(prior=first.conjugate, categories=["lost", "won"]).conjugate.alpha, [5, 7]
    )


def test_models_with_opposite_outcomes_do_not_merge():
    one, other = (bayes.binomial(categories=pair) for pair in (["won", "lost"], ["lost", "won"]))
    with pytest.raises(ValueError, match="other has the labels 'lost', 'won'"):
        one.merge(other.update_posterior(3, trials=4))


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (0, 1)])
def test_sorted_outcomes_become_success_and_failure(labels):
    first = bayes.categorical().update_posterior([labels[0]] + 8 * [labels[1]])
    assert bayes.bernoulli(prior=first.conjugate).marginal("p").mean() == pytest.approx(9 / 11)


def test_series_in_prior_name_the_columns():
    mean, scale = VALUES.mean() + 1, np.linalg.inv(VALUES.cov()) / 5
    labeled = pd.DataFrame(scale, LABELS, LABELS).loc[PERMUTED, PERMUTED]
    for kernel, prior, positional in (
        (
            None,
            bayes.GaussianWishart(mean, 9, 5, labeled),
            bayes.GaussianWishart(mean.values, 9, 5, scale),
        ),
        (
            KERNEL,
            {"mean": stats.norm(mean, mean[::-1] ** 2)},
            stats.norm(mean.values, mean.values**2),
        ),
    ):
        actual = bayes.gaussian(kernel, prior).update_posterior(VALUES[PERMUTED])
        assert_same_summary(actual, bayes.gaussian(kernel, positional).update_posterior(VALUES))
    with pytest.raises(ValueError, match="Put both in one order"):
        bayes.gaussian(stats.norm(mean, VALUES.std()[::-1]))


def test_distribution_as_evidence_is_aligned():
    predictive = fit_model("gaussian mean", columns=PERMUTED).predictive
    expected = fit_model("gaussian").update_posterior(fit_model("gaussian mean").predictive)
    assert_same_summary(fit_model("gaussian").update_posterior(predictive), expected)


def test_regression_posterior_keeps_design_columns():
    response, design = VALUES["a"], VALUES[["b", "c"]]
    first = bayes.regression().update_posterior(response[:30], design=design[:30])
    second = bayes.regression(prior=first.conjugate)
    posterior = second.update_posterior(response[30:], design=design[30:][["c", "b"]]).conjugate
    assert_allclose(posterior.mean, np.linalg.lstsq(design, response)[0])
    sds = pd.Series([1.0, 2.0], ["low", "high"])
    assert_allclose(
        posterior.logpdf({"c": 0.1, "b": 0.2}, sds), posterior.logpdf([0.2, 0.1], [1, 2])
    )


def test_sampled_posterior_keeps_labels():
    prior = {"mean": stats.laplace(0, 10)}
    first = bayes.gaussian(KERNEL, prior, progressbar=False).update_posterior(VALUES[:30])
    second = bayes.gaussian(KERNEL, first.conjugate).update_posterior(VALUES[30:][PERMUTED])
    assert second.marginal("mean", "b").mean() == pytest.approx(VALUES["b"].mean(), abs=0.02)
    predictive = first.predictive
    assert_allclose(predictive.logpdf(VALUES[PERMUTED]), predictive.logpdf(VALUES.to_numpy()))


@pytest.mark.parametrize("container", CONVERSIONS)
@pytest.mark.parametrize("name", MODELS)
def test_predictive_reads_columns_by_name(name, container):
    (convert, rows), data = CONVERSIONS[container], MODELS[name][3][:4]
    predictive = fit_model(name).predictive
    for method in ("logpmf", "pmf") if hasattr(predictive, "pmf") else ("logpdf", "pdf"):
        evaluate = getattr(predictive, method)
        expected = evaluate(data.to_numpy()[rows])
        assert_allclose(evaluate(convert(data[PERMUTED])), expected, strict=True)
        with pytest.raises(ValueError, match=r"lacks the column\(s\) 'c'"):
            evaluate(convert(data.rename(columns={"c": "d"})))


def test_cdf_reads_limits_by_name():
    predictive = fit_model("gaussian").predictive
    upper, lower = {"c": np.inf, "b": np.inf, "a": 1}, {"c": -np.inf, "b": -np.inf, "a": 0}
    column = stats.t(predictive.df, predictive.loc[0], np.sqrt(predictive.shape[0, 0]))
    actual = predictive.cdf(upper, lower_limit=lower, random_state=1)
    assert actual == pytest.approx(column.cdf(1) - column.cdf(0), abs=1e-3)


def test_conjugate_reads_vectors_and_matrices_by_name():
    mean, precision = VALUES.mean(), pd.DataFrame(np.linalg.inv(VALUES.cov()), LABELS, LABELS)
    proportions = COUNTS[:2].add(1).div(12)
    for name, arguments in {
        "gaussian": (mean, precision),
        "gaussian mean": (mean,),
        "gaussian precision": (precision,),
        "graph": (precision * np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1]]),),
        "direction": (mean / np.linalg.norm(mean), pd.Series([2.0], ["kappa"])),
        "mixture": (proportions.iloc[0],),
    }.items():
        logpdf = fit_model(name).conjugate.logpdf
        permuted = [one[PERMUTED] if "a" in one else one for one in arguments]
        assert_allclose(logpdf(*permuted), logpdf(*(one.to_numpy() for one in arguments)))
    dirichlet = fit_model("multinomial").conjugate
    expected = stats.dirichlet(dirichlet.alpha).logpdf(proportions.to_numpy().T)
    assert_allclose(dirichlet.logpdf(proportions[PERMUTED]), expected)
    assert_allclose(dirichlet.logpdf(proportions[PERMUTED].T), expected)


@pytest.mark.parametrize("container", CONVERSIONS)
@pytest.mark.parametrize("pair", [["won", "lost"], ["successes", "failures"]])
def test_binomial_predictive_reads_outcomes_by_name(pair, container):
    convert, rows = CONVERSIONS[container]
    model = bayes.binomial(categories=pair if "won" in pair else None).update_posterior(
        3, trials=22
    )
    data = convert(pd.DataFrame({pair[1]: [15, 14], pair[0]: [5, 6]}))
    expected = stats.betabinom(20, 4, 20).pmf([5, 6])[rows]
    assert_allclose(model.predictive_for(trials=20).pmf(data), expected, strict=True)
    with pytest.raises(ValueError, match="does not sum to trials=21"):
        model.predictive_for(trials=21).pmf(data)
