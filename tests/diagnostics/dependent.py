"""Streams and pairs whose true masses and rank correlations are known."""

import numpy as np
from scipy import stats

from priorly.diagnostics import zero_inflated_spearman


def sticky_stream(rng, length=5000, symbols=20_000, repeat=0.8, power=1.0):
    """Zipf symbols, each of which repeats the last with a fixed chance. And their probabilities."""
    chances = np.arange(1.0, symbols + 1) ** -power
    chances /= chances.sum()
    runs = np.cumsum(rng.random(length) >= repeat)
    return rng.choice(symbols, length + 1, p=chances)[runs], chances


def true_masses(stream, chances):
    return np.bincount(np.bincount(stream, minlength=len(chances)), chances)


def sparse_pairs(rng, count, alike, zeros, positive=stats.poisson(2)):  # noqa: B008
    """Under the copula (1 - alike) uv + alike min(u, v), with a further share of ``zeros``."""
    u, v = rng.random((2, count))
    both = (np.array([u, np.where(rng.random(count) < alike, u, v)]) - zeros) / (1 - zeros)
    return np.where(both > 0, positive.ppf(np.maximum(both, 1e-12)), 0)


def true_rho(alike, zeros, is_count=True):
    """Independence adds nothing, and a margin with itself has 1 less its atoms' cubes."""
    atoms = (1 - zeros) * stats.poisson(2).pmf(np.arange(40)) * is_count
    atoms[0] += zeros
    return alike * (1 - (atoms**3).sum())


def coverage(count, alike, zeros, is_count, samples):
    """Of the 90% interval. A sample with a column of zeros alone is refused, and is drawn again."""
    rng, truth, hits = np.random.default_rng(0), true_rho(alike, zeros, is_count), []
    positive = stats.poisson(2) if is_count else stats.expon()
    while len(hits) < samples:
        x, y = sparse_pairs(rng, count, alike, zeros, positive)
        if x.any() and y.any():
            found = zero_inflated_spearman(x, y, random_seed=rng)
            low, high = found.summary(0.9, draws=250).iloc[0, 2:]
            hits.append(low <= truth <= high)
    return np.mean(hits)
