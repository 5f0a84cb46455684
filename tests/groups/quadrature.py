"""The hierarchical posterior on a grid, from SciPy's own compound distributions."""

import numpy as np
from scipy import special, stats


def _grid(free_means, sizes):
    """The share by which the median group shrinks is uniform, so its log odds are logistic."""
    free, odds = np.meshgrid(free_means, np.linspace(-9, 11, 101))
    odds = odds.reshape(-1, 1)
    return free.reshape(-1, 1), np.median(sizes) * np.exp(odds), stats.logistic.logpdf(odds)


def _moments(log_prior, log_likelihoods, given, mean, strength):
    log_posterior = log_prior[:, 0] + log_likelihoods.sum(axis=1)
    weights = special.softmax(log_posterior)
    means = weights @ given.mean()
    return {
        "mean": means,
        "sd": np.sqrt(weights @ (given.var() + (given.mean() - means) ** 2)),
        "population_mean": weights @ mean[:, 0],
        "log_strength": weights @ np.log(strength[:, 0]),
        "cdf": lambda x: weights @ given.cdf(x),
    }


def of_rates(counts, sizes):
    centre = np.log(counts.sum() / sizes.sum())
    free, strength, log_prior = _grid(centre + np.sinh(np.linspace(-2, 2, 121)) / 2, sizes)
    mean, highest = np.exp(free), ((counts + 0.5) / sizes).max()
    log_prior = log_prior + stats.gamma(0.5, scale=2 * highest).logpdf(mean) + free
    log_prior += np.log(np.hypot(1, 2 * (free - centre)))
    terms = stats.nbinom.logpmf(counts, strength * mean, strength / (strength + sizes))
    given = stats.gamma(strength * mean + counts, scale=1 / (strength + sizes))
    return _moments(log_prior, terms, given, mean, strength)


def of_shares(counts, sizes):
    centre = special.logit(counts.sum() / sizes.sum())
    free, strength, log_prior = _grid(centre + np.linspace(-3, 3, 201), sizes)
    mean = special.expit(free)
    log_prior = log_prior + stats.beta(0.5, 0.5).logpdf(mean) + np.log(mean * (1 - mean))
    a, b = strength * mean, strength * (1 - mean)
    given = stats.beta(a + counts, b + sizes - counts)
    return _moments(log_prior, stats.betabinom.logpmf(counts, sizes, a, b), given, mean, strength)
