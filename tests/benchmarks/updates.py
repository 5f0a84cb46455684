"""Closed-form updates. Every job ends by reading a posterior mean, so no work is left undone."""

import numpy as np
from bayesml import bernoulli, categorical, multivariate_normal, poisson
from conjugate import distributions, models
from river import proba
from scipy import stats

from priorly import bayes
from tests.benchmarks.harness import Job

STREAM = 20_000


def _each(update, rows):
    for row in rows:
        update(row)


def _ours(make, feed, mean):
    def call():
        model = make()
        feed(model.update_posterior)
        return mean(model.conjugate)

    return call


def _bayesml(make, feed, mean):
    def call():
        model = make()
        feed(model.update_posterior)
        return mean(model)

    return call


def _poisson(feed):
    ours = _ours(lambda: bayes.poisson(prior=stats.gamma(1)), feed, lambda gamma: gamma.mean())
    return ours, {"BayesML": _bayesml(poisson.LearnModel, feed, lambda m: m.hn_alpha / m.hn_beta)}


def _bernoulli(feed):
    ours = _ours(bayes.bernoulli, feed, lambda dirichlet: dirichlet.mean()[0])
    peer = _bayesml(
        lambda: bernoulli.LearnModel(1, 1), feed, lambda m: m.hn_alpha / (m.hn_alpha + m.hn_beta)
    )
    return ours, {"BayesML": peer}


def _gaussian(width, feed):
    prior = bayes.GaussianWishart(np.zeros(width), 1, width, np.eye(width))
    ours = _ours(lambda: bayes.gaussian(prior=prior), feed, lambda law: law.mean)
    peer = _bayesml(lambda: multivariate_normal.LearnModel(width), feed, lambda m: m.hn_m_vec)
    return ours, {"BayesML": peer}


def _conjugate_poisson(counts):
    belief = distributions.Gamma(1, 1)
    for count in counts:
        belief = models.poisson_gamma(x_total=count, n=1, prior=belief)
    return belief.alpha / belief.beta


def _conjugate_gaussian(rows):
    width = rows.shape[1]
    prior = distributions.NormalInverseWishart(np.zeros(width), 1, width, np.eye(width))
    return models.multivariate_normal(X=rows, prior=prior).mu


def _river_bernoulli(outcomes):
    belief = proba.Beta(1, 1)
    _each(belief.update, outcomes)
    return belief.alpha / (belief.alpha + belief.beta)


def _river_gaussian(rows):
    belief = proba.MultivariateGaussian()
    _each(belief.update, rows)
    return np.array(list(belief.mu.values())) * len(rows) / (len(rows) + 1)


def _streams(rng):
    counts, outcomes = rng.poisson(3, STREAM).tolist(), rng.binomial(1, 0.3, STREAM).tolist()
    rows = list(rng.normal(size=(STREAM, 5)))
    named_rows = [dict(enumerate(row.tolist())) for row in rows]
    yield Job(
        f"Poisson, {STREAM:,} one-row updates",
        *_poisson(lambda update: _each(update, counts)),
        3,
        np.allclose,
        {"conjugate-models": lambda: _conjugate_poisson(counts)},
    )
    yield Job(
        f"Bernoulli, {STREAM:,} one-row updates",
        *_bernoulli(lambda update: _each(update, outcomes)),
        3,
        np.allclose,
        {"river": lambda: _river_bernoulli(outcomes)},
    )
    yield Job(
        f"Gaussian, D = 5, {STREAM:,} one-row updates",
        *_gaussian(5, lambda update: _each(update, rows)),
        3,
        np.allclose,
        {"river": lambda: _river_gaussian(named_rows)},
    )


def _batches(rng, size):
    counts, rows = rng.poisson(3, size), rng.normal(size=(size, 10))
    labels = rng.integers(20, size=size)
    yield Job(f"Poisson batch, {size:,}", *_poisson(lambda update: update(counts)), 2, np.allclose)
    ours, peers = _gaussian(10, lambda update: update(rows))
    peers["conjugate-models"] = lambda: _conjugate_gaussian(rows)
    yield Job(f"Gaussian batch, {size:,} × 10", ours, peers, 2, np.allclose)
    flat = stats.dirichlet(np.full(20, 0.5))
    ours = _ours(
        lambda: bayes.categorical(prior=flat), lambda update: update(labels), lambda law: law.alpha
    )
    peer = _bayesml(
        lambda: categorical.LearnModel(20),
        lambda update: update(labels, onehot=False),
        lambda model: model.hn_alpha_vec,
    )
    yield Job(f"Categorical batch, {size:,} of 20", ours, {"BayesML": peer}, 2, np.allclose)


def jobs():
    rng = np.random.default_rng(1)
    yield from _streams(rng)
    for size in (100, 2_000_000):
        yield from _batches(rng, size)
