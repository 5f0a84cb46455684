"""MCMC through priorly, against the PyMC model that a user would write, on the same sampler."""

import logging

import numpy as np
import pymc as pm
from scipy import stats

from priorly import anomaly, bayes
from tests.benchmarks.harness import Job

ROWS = 100_000
ALPHA = 0.01


def _sample(name):
    trace = pm.sample(nuts_sampler="nutpie", chains=4, random_seed=1, progressbar=False)
    return trace["posterior"][name].mean(("chain", "draw")).values


def _verified_mean(model, name):
    result = model.verify(random_seed=1, progressbar=False)
    return result.idata["posterior"][name].mean(("chain", "draw")).values


def _by_hand_poisson(counts, prior, *arguments):
    with pm.Model():
        pm.Poisson("y", prior("rate", *arguments), observed=counts)
        return _sample("rate")


def _by_hand_normal(rows):
    with pm.Model():
        precision = pm.Gamma("precision", 0.5, 0.5)
        pm.Normal("y", pm.Normal("mean", 0, tau=precision), tau=precision, observed=rows)
        return _sample("mean")


def _refit(counts):
    model = bayes.poisson(prior=pm.LogNormal.dist(0, 1), progressbar=False)
    return model.update_posterior(counts).summary().loc["rate", "mean"]


def _threshold_draws(rows):
    detector = anomaly.Hotelling(rows, ALPHA, random_seed=1)
    return detector.to_arviz(var_names="threshold")["posterior"]["threshold"].values


def _by_hand_threshold(rows):
    """Each draw's quantile comes from a scaled χ² with the score's mean and variance."""
    width = rows.shape[1]
    with pm.Model():
        sds = pm.HalfNormal.dist(10, shape=width)
        root, *_ = pm.LKJCholeskyCov("packed", n=width, eta=1, sd_dist=sds)
        mean = pm.Flat("mean", shape=width)
        pm.MvNormal("y", mean, chol=pm.Deterministic("root", root), observed=rows)
        drawn = pm.sample(nuts_sampler="nutpie", chains=4, random_seed=1, progressbar=False)
    whiten = np.linalg.inv(np.linalg.cholesky(np.cov(rows.T)))
    roots = whiten @ drawn["posterior"]["root"].values
    shifts = (drawn["posterior"]["mean"].values - rows.mean(axis=0)) @ whiten.T
    first = (roots**2).sum(axis=(2, 3)) + (shifts**2).sum(axis=2)
    second = ((roots @ roots.mT) ** 2).sum(axis=(2, 3))
    second += 2 * ((shifts[..., None, :] @ roots) ** 2).sum(axis=(2, 3))
    return second / first * stats.chi2.isf(ALPHA, first**2 / second)


def _alike(ours, theirs):
    """The priors differ."""
    is_near = np.isclose(ours.mean(), theirs.mean(), rtol=0.03)
    return is_near and np.isclose(ours.std(), theirs.std(), rtol=0.15)


def _agree(ours, theirs):
    return np.allclose(ours, theirs, atol=1e-3)


def jobs():
    logging.getLogger("pymc").setLevel(logging.WARNING)
    rng = np.random.default_rng(1)
    counts, rows = rng.poisson(3, ROWS), rng.normal(1, 2, ROWS)
    yield Job(
        f"A repeated verify(), Poisson, {ROWS:,} rows",
        lambda: _verified_mean(
            bayes.poisson(prior=stats.gamma(1)).update_posterior(counts), "rate"
        ),
        {"PyMC by hand": lambda: _by_hand_poisson(counts, pm.Gamma, 1, 1)},
        20,
        _agree,
    )
    prior = bayes.GaussianWishart(0, 1, 1, 1)
    yield Job(
        f"A repeated verify(), Gaussian, {ROWS:,} rows",
        lambda: _verified_mean(bayes.gaussian(prior=prior).update_posterior(rows), "mean"),
        {"PyMC by hand": lambda: _by_hand_normal(rows)},
        20,
        _agree,
    )
    # Each call takes new rows, and the first of them are the same for both.
    batches = rng.poisson(3, (8, ROWS))
    mine, theirs = iter(batches), iter(batches)
    yield Job(
        f"A refit under a lognormal prior, Poisson, {ROWS:,} new rows",
        lambda: _refit(next(mine)),
        {"PyMC by hand": lambda: _by_hand_poisson(next(theirs), pm.LogNormal, 0, 1)},
        20,
        _agree,
    )
    table = rng.normal(size=(1000, 20))
    yield Job(
        "Hotelling's threshold posterior, 4,000 draws, 1,000 × 20",
        lambda: _threshold_draws(table),
        {"PyMC by hand": lambda: _by_hand_threshold(table)},
        50,
        _alike,
    )
