"""Simulated counts of unequal size, for the tests and the benchmark of `Predictive`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priorly import bayes
from priorly.anomaly import Predictive

PROPORTIONS = np.array([0.05, 0.15, 0.3, 0.5])


@dataclass(frozen=True)
class Scenario:
    """``simulate(sizes, factor, rng)`` gives rows by keyword, with their rate times ``factor``."""

    create_model: Callable
    simulate: Callable


def create_binomial_scenario(draw_proportions):
    def simulate(sizes, factor, rng):
        proportions = np.minimum(factor * draw_proportions(len(sizes), rng), 1)
        return {"data": rng.binomial(sizes, proportions), "trials": sizes}

    return Scenario(bayes.binomial, simulate)


def create_poisson_scenario(draw_counts):
    def simulate(sizes, factor, rng):
        return {"data": draw_counts(0.05 * factor * sizes, rng), "exposure": sizes / 7}

    return Scenario(bayes.poisson, simulate)


def simulate_tallies(sizes, factor, rng):
    proportions = rng.dirichlet(1000 * PROPORTIONS, len(sizes)) * [factor, 1, 1, 1]
    return {"data": rng.multinomial(sizes, proportions / proportions.sum(axis=1, keepdims=True))}


SCENARIOS = {
    "beta-binomial": create_binomial_scenario(lambda n, rng: rng.beta(50, 950, n)),
    "gamma-Poisson": create_poisson_scenario(
        lambda means, rng: rng.poisson(rng.gamma(50, means / 50))
    ),
    "Dirichlet-multinomial": Scenario(bayes.multinomial, simulate_tallies),
    "log-normal rates": create_poisson_scenario(
        lambda means, rng: rng.poisson(means * rng.lognormal(0, 0.3, len(means)))
    ),
    "clustered events": create_poisson_scenario(
        lambda means, rng: rng.negative_binomial(means / 2, 1 / 3)
    ),
    "clustered events and gamma rates": create_poisson_scenario(
        lambda means, rng: rng.negative_binomial(rng.gamma(50, means / 50) / 2, 1 / 3)
    ),
    "underdispersed": create_poisson_scenario(
        lambda means, rng: rng.binomial(np.round(2 * means).astype(int), 0.5)
    ),
    "binomial": create_binomial_scenario(lambda n, rng: np.full(n, 0.05)),
}


def draw_two_sizes(row_count, rng):
    return rng.choice([200, 20_000], row_count, p=[0.8, 0.2])


def draw_spread_sizes(row_count, rng):
    return 10 * np.geomspace(20, 2000, 5000)[rng.integers(5000, size=row_count)].round().astype(int)


def measure_rates(scenario, draw_sizes, row_count, fit_count, sizes=(200, 2000, 20_000)):
    """Return the mean false positive rate at α = 1% for each size, and the detection rate of a
    tripled rate at the first size."""
    rng, rates = np.random.default_rng(row_count), []
    cases = [(size, 1) for size in sizes] + [(sizes[0], 3)]
    for _ in range(fit_count):
        training = scenario.simulate(draw_sizes(row_count, rng), 1, rng)
        detector = Predictive(scenario.create_model(), 0.01, progressbar=False, **training)
        batches = (scenario.simulate(np.full(4000, size), factor, rng) for size, factor in cases)
        rates.append([detector.predict(**batch).mean() for batch in batches])
    *false_positive_rates, detection_rate = np.mean(rates, axis=0)
    return np.array(false_positive_rates), detection_rate
