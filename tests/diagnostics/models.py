"""Models that several of these files use."""

import numpy as np
from scipy import stats

from priorly import bayes, priors

COUNTS = np.array([3, 0, 2, 5, 1, 2, 2, 4])


def two_humps():
    """A rate near 1 or near 20, and hardly between."""
    humps = [stats.gamma(50, scale=1 / 50), stats.gamma(400, scale=20 / 400)]
    return bayes.poisson(prior=priors.mixture(humps, [0.7, 0.3]))


def simulate_waits(rate, rows, rng):
    return rng.exponential(1 / rate, rows)
