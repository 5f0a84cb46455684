"""Constructors' arguments, and the labelled results."""

import subprocess
import sys

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from priorly import bayes, datasets

SEPALS = datasets.iris()[["sepal_length", "sepal_width"]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bayes.bernoulli(stats.beta(1, 1)), "kernel cannot be beta.*goes in prior="),
        (lambda: bayes.bernoulli(stats.binom(3, 0.5)), "kernel cannot be binom"),
        (lambda: bayes.binomial(stats.binom(3, 1.5)), "probabilities from 0 to 1"),
        (lambda: bayes.poisson(stats.poisson), "call it to freeze it"),
        (lambda: bayes.gaussian(stats.norm(0, -1)), "standard deviation"),
        (lambda: bayes.binomial(prior=stats.beta(0, 1)), "prior's a must be above 0"),
        (lambda: bayes.binomial(prior=(1, 1)), r"prior cannot be \(1, 1\)"),
        (lambda: bayes.binomial(prior=stats.dirichlet([1, 1, 1])), "3 categories"),
        (lambda: bayes.categorical(categories=["a", "a"]), "distinct"),
        (lambda: bayes.categorical(prior=stats.beta(1, 1), categories=[1, 2, 3]), "has 3"),
        (lambda: bayes.gaussian(prior=stats.norm()), "kernel= must give the known covariance"),
        (lambda: bayes.gaussian(prior=stats.expon()), "kernel= must give the known mean"),
        (lambda: bayes.gaussian(stats.norm([0, 0]), stats.expon()), "for 1 columns"),
        (lambda: bayes.gaussian().summary(), "does not know its size"),
        (lambda: bayes.gaussian().update_posterior(SEPALS[:2]).conjugate, "more than 2 row"),
        (lambda: bayes.gaussian().update_posterior(SEPALS).log_evidence, "improper"),
        (lambda: bayes.gaussian().update_posterior(SEPALS.assign(c=0.1)).summary(), "column 2"),
        (
            lambda: (
                bayes.gaussian().update_posterior(SEPALS.assign(c=SEPALS.sum(axis=1))).summary()
            ),
            "column 2",
        ),
        (lambda: bayes.poisson().marginal("mu"), "Choose from 'rate'"),
        (lambda: bayes.poisson(prior=stats.gamma(1)).marginal("rate", 1), "single number"),
        (lambda: bayes.gaussian().update_posterior(SEPALS).marginal("sd", "x"), "'sepal_width'"),
        (lambda: bayes.poisson().summary(ci_prob=95), "Write 95% as 0.95"),
        (lambda: bayes.poisson().to_arviz(draws=0), "draws must be above 0"),
        (lambda: bayes.poisson().to_arviz(draws=10**12), "limit"),
        (lambda: bayes.poisson().to_arviz(random_seed="a"), "random_seed"),
        (lambda: bayes.poisson().merge(bayes.binomial()), "other is a binomial"),
        (
            lambda: bayes.poisson().merge(bayes.poisson(prior=stats.gamma(2)).update_posterior(1)),
            "another prior",
        ),
        (
            lambda: (
                bayes.gaussian()
                .update_posterior(SEPALS)
                .merge(bayes.gaussian().update_posterior(SEPALS.add_prefix("other ")))
            ),
            "other has the labels",
        ),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_misspelt_keyword_fails():
    with pytest.raises(TypeError, match="piror"):
        bayes.poisson(piror=stats.expon())


def test_column_names_carry_into_results():
    model = (
        bayes.gaussian().update_posterior(SEPALS[:70]).update_posterior(SEPALS[70:].iloc[:, ::-1])
    )
    assert model.marginal("mean", "sepal_width").mean() == pytest.approx(SEPALS.sepal_width.mean())
    entry = model.marginal("covariance", ("sepal_width", "sepal_length"))
    assert entry.mean() == pytest.approx(SEPALS.cov().iloc[0, 1] * 149 / 146)
    table = model.summary("sd", ci_prob=0.95)
    assert list(table.index) == ["sd[sepal_length]", "sd[sepal_width]"]
    assert list(table.columns) == ["mean", "sd", "eti95_lb", "eti95_ub"]
    assert "mean[sepal_width]" in az.summary(model.to_arviz(random_seed=1)).index


def test_reference_prior_gives_the_t_interval():
    heights = pd.Series([171.2, 165.0, 180.3, 177.7, 168.4])
    interval = bayes.gaussian().update_posterior(heights).marginal("mean").interval(0.95)
    assert interval == pytest.approx(tuple(stats.ttest_1samp(heights, 0).confidence_interval()))


def test_a_seed_fixes_the_draws():
    def draws(seed):
        return (
            bayes.poisson(prior=stats.gamma(1))
            .to_arviz(draws=5, random_seed=seed)["posterior"]["rate"]
            .values
        )

    assert np.array_equal(draws(1), draws(1))
    assert not np.array_equal(draws(1), draws(2))


def test_the_fast_path_loads_no_heavy_library():
    program = """
import sys
from priorly import anomaly, bayes, datasets
rows = datasets.iris().drop(columns="species")
model = bayes.gaussian().update_posterior(rows)
model.summary(), model.conjugate, model.predictive.logpdf(rows)
bayes.categorical().update_posterior(["a", "b"]).predictive
anomaly.Hotelling(rows).predict(rows)
heavy = ("pymc", "pytensor", "arviz", "matplotlib")
print([name for name in sys.modules if name.startswith(heavy)])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")
