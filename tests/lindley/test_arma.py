"""The fit, the posterior and the forecasts, against the model written out by hand."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from priorly import bayes
from priorly.alerts import ConvergenceError
from priorly.bayes.arma import belief as arma_belief
from priorly.distributions.unit_lindley import unit_lindley
from tests.benchmarks.lindley_coverage import table_1
from tests.lindley.by_hand import TABLE_1, log_pdf, means, simulate, sine
from tests.pymc_points import joint_logp, single_draws

TRUTH = {"intercept": -0.2, "coef": [0.5], "ar": [0.5, -0.3], "ma": [0.4, 0.3]}
SHARES = simulate(np.random.default_rng(0), 300, **TRUTH, design=sine(300))


def fitted(start="rows"):
    return bayes.UnitLindleyARMA((2, 2), start=start).update_posterior(SHARES, design=sine(300))


@pytest.fixture(scope="module")
def model():
    return fitted()


@pytest.mark.parametrize("start", ["zeros", "rows"])
def test_the_papers_table_1(start):
    modes = table_1(200, start)
    assert_allclose(modes.mean(axis=0), [0.992, 0.501, -0.393, -0.209], atol=0.02)
    assert_allclose(modes.std(axis=0), [0.072, 0.043, 0.081, 0.093], rtol=0.15)


@pytest.mark.parametrize(("start", "skip"), [("zeros", 0), ("rows", 2)])
def test_the_likelihood_by_hand_and_in_pymc(start, skip):
    model = fitted(start)
    idata, (draw,) = model.to_arviz(1, 1, random_seed=5), single_draws(model, 1)
    mu = means(SHARES, *(draw[name] for name in TRUTH), sine(300), skip)
    assert_allclose(idata["log_likelihood"]["y"][0, 0], wanted := log_pdf(SHARES[skip:], mu))
    prior = sum(float(term.sum()) for term in idata["log_prior"].data_vars.values())
    assert_allclose(joint_logp(model.to_pymc(), [draw]), wanted.sum() + prior)


def test_the_mode_is_the_partial_likelihoods(model):
    def loss(at):
        return -log_pdf(
            SHARES[2:], means(SHARES, at[0], at[1:2], at[2:4], at[4:], sine(300), 2)
        ).sum()

    assert_allclose(optimize.minimize(loss, model.mode, tol=1e-3).x, model.mode, atol=2e-3)


def test_a_series_far_from_one_half_is_fitted_without_bias():
    rng = np.random.default_rng(0)
    series = (simulate(rng, 100, 1.1, ar=[0.7]) for _ in range(30))
    found = [bayes.UnitLindleyARMA((1, 0)).update_posterior(y).mode["ar[1]"] for y in series]
    assert np.mean(found) == pytest.approx(0.7, abs=0.06)


def test_a_ridge_matches_a_grid():
    shares = simulate(np.random.default_rng(3), 60, 0)
    middles = np.linspace(-1, 1, 101)[1::2]
    centred, ar, ma = np.meshgrid(np.linspace(-1.5, 1.5, 61), middles, middles)
    logits = special.logit(shares)
    intercept, shock, logs = centred + (1 - ar) * logits.mean(), 0, -(centred**2) / 50
    for before, now in pairwise(logits):
        shock = now - (eta := intercept + ar * before + ma * shock)
        logs = logs - eta - np.logaddexp(0, eta) - np.exp(shock)
    weights, grid = special.softmax(logs.ravel()), np.reshape([intercept, ar, ma], (3, -1))
    mean = grid @ weights
    sd = np.sqrt((grid - mean[:, None]) ** 2 @ weights)
    found = bayes.UnitLindleyARMA().update_posterior(shares).summary()
    assert (np.abs(found["mean"] - mean) < 0.08 * sd).all()
    assert_allclose(found["sd"], sd, rtol=0.06)


def test_paths_follow_the_recursion(model):
    """With the parameters fixed, each step's cdf by hand is uniform."""
    twin, point = fitted(), model.belief.peaks[0].point[None]
    vars(twin.belief)["posterior"] = arma_belief.Weighted(point, np.ones(1), "")
    at = [value[0] for value in model.belief.recursion.variables(point).values()]
    design = np.vstack([sine(300), [[3], [-3], [2]]])
    paths = twin.draw_paths(design=design[300:], draws=300)
    mu = np.array([means(np.append(SHARES, path), *at, design, 2)[-3:] for path in paths])
    assert (stats.kstest(unit_lindley.cdf(paths, mu), "uniform").pvalue > 0.003).all()


def test_verify_gives_each_verdict(monkeypatch):
    def fit():
        shares = simulate(np.random.default_rng(1), 80, **TABLE_1, design=sine(80))
        return bayes.UnitLindleyARMA().update_posterior(shares, design=sine(80))

    model = fit()
    # One run serves every verdict.
    run = model.belief._sample(np.random.default_rng(1), False)
    monkeypatch.setattr(arma_belief.SeriesBelief, "_sample", lambda *_: run)
    assert model.verify(1).status == "agrees"
    fast, right = model.summary(), model.belief.posterior
    vars(model.belief)["posterior"] = replace(right, points=right.points + np.eye(4)[0] * 0.04)
    assert model.verify(1).status == "disagrees"

    monkeypatch.setattr(arma_belief, "by_growing_mixture", lambda *_: None)
    sampled = fit()
    assert_allclose(sampled.summary(), fast, atol=0.04)
    assert sampled.verify(1).status == "inconclusive"
    run = replace(run, doubts=("a doubt",))
    with pytest.raises(ConvergenceError, match="a doubt"):
        fit().summary()
