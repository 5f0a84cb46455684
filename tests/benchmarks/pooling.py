"""How often the 89% intervals of pooled groups hold the truth, and how far off their means are."""

import itertools

import numpy as np

from priorly import bayes

GROUPS_A_SETTING = 6000
MEAN = 0.2


def simulate(family, groups, variation, rng):
    """Each group has 10 to 200 trials. ``variation`` is the truths' sd over their mean."""
    sizes, labels = rng.integers(10, 201, groups), np.arange(groups)
    truths = np.full(groups, MEAN)
    if family == "poisson":
        truths = rng.gamma(variation**-2, truths * variation**2) if variation else truths
        counts = rng.poisson(truths * sizes)
        return truths, bayes.poisson().update_posterior(counts, exposure=sizes, groups=labels)
    if variation:
        strength = (1 - MEAN) / (MEAN * variation**2) - 1
        truths = rng.beta(strength * truths, strength * (1 - truths))
    counts = rng.binomial(sizes, truths)
    return truths, bayes.binomial().update_posterior(counts, trials=sizes, groups=labels)


def measure(family, groups, variation, repeats, rng):
    """The coverage, and the RMS error as a share of that without pooling."""
    covered, squares = [], np.zeros(2)
    for _ in range(repeats):
        truths, model = simulate(family, groups, variation, rng)
        mean, _, low, high = model.pooled().summary().to_numpy().T
        covered.append((low < truths) & (truths < high))
        squares += np.square([mean - truths, model.summary()["mean"] - truths]).sum(axis=1)
    return np.mean(covered), np.sqrt(squares[0] / squares[1])


def study():
    rng, least = np.random.default_rng(1), 1.0
    for setting in itertools.product(("binomial", "poisson"), (3, 10, 100), (0, 0.1, 0.3, 1)):
        coverage, error = measure(*setting, GROUPS_A_SETTING // setting[1], rng)
        least = min(least, coverage)
        name = "{}, {} groups, variation {}".format(*setting)
        print(f"{name:<40}covers {coverage:.1%}, with {error:.0%} of the error", flush=True)
    return least > 0.8
