"""Fixed protocols that measure `Predictive`, for its tests and its benchmark."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import signal, stats

from priorly import bayes
from priorly.anomaly import Predictive
from tests.cases import CASES

# These integrate over two parameters for each row, and take the same path as "gamma shape".
_SLOW = ("beta", "gamma both", "direction both")
every_quick_case = pytest.mark.parametrize(
    "case", [pytest.param(case, id=name) for name, case in CASES.items() if name not in _SLOW]
)

ALPHAS = (0.05, 0.01, 0.001)
FOLLOWING_ROWS = 2016


def random_splits(counts, size, repeats):
    rng = np.random.default_rng(size)
    return (np.split(rng.permutation(counts), [size]) for _ in range(repeats))


def splits_in_time(counts, size, step):
    """Every ``step`` rows: a window to learn, and the rows that follow it."""
    ends = range(size, len(counts) - FOLLOWING_ROWS + 1, step)
    return ((counts[end - size : end], counts[end : end + FOLLOWING_ROWS]) for end in ends)


def drifting_counts(correlation, size, rng):
    """Stationary, with an AR(1) log rate."""
    shocks = rng.normal(size=size) * np.sqrt(1 - correlation**2)
    shocks[0] = rng.normal()
    return rng.poisson(10 * np.exp(0.6 * signal.lfilter([1], [1, -correlation], shocks)))


def alarm_rates(splits, **options):
    """Of a Poisson model, as (splits, alphas)."""
    rates = []
    for seen, new in splits:
        detector = Predictive(bayes.poisson(prior="jeffreys"), data=seen, **options)
        scores = detector.predict_dissimilarity(new)
        rates.append([np.mean(scores > limit_at(detector, alpha)) for alpha in ALPHAS])
    return np.array(rates)


def limit_at(detector, alpha):
    detector.significance_level = alpha
    return detector.threshold


@dataclass(frozen=True)
class World:
    """``truth(rng)`` draws parameters, and gives a function from a count to rows by keyword."""

    model: Callable
    truth: Callable


def _of_law(draw_law):
    def truth(rng):
        law = draw_law(rng)
        return lambda n: {"data": law.rvs(n, random_state=rng)}

    return truth


def _with_exposure(rng):
    rate = rng.uniform(2, 10)
    return lambda n: {"data": rng.poisson(rate * (e := rng.uniform(0.5, 4, n))), "exposure": e}


def _with_trials(rng):
    p = rng.uniform(0.05, 0.5)
    return lambda n: {"data": rng.binomial(t := rng.integers(20, 200, n), p), "trials": t}


def _tallies(rng):
    p = rng.dirichlet(np.full(5, 5))
    return lambda n: {"data": rng.multinomial(rng.integers(30, 80, n), p)}


def _jeffreys_poisson():
    return bayes.poisson(prior="jeffreys")


WORLDS = {
    "Poisson": World(_jeffreys_poisson, _of_law(lambda rng: stats.poisson(rng.uniform(2, 50)))),
    "Poisson, mean 0.05": World(_jeffreys_poisson, _of_law(lambda rng: stats.poisson(0.05))),
    "Poisson, unequal exposure": World(_jeffreys_poisson, _with_exposure),
    "binomial, unequal trials": World(bayes.binomial, _with_trials),
    "exponential": World(bayes.exponential, _of_law(lambda rng: stats.expon(scale=3))),
    "log-normal": World(bayes.lognormal, _of_law(lambda rng: stats.lognorm(0.8))),
    "Gaussian, 3 columns": World(
        bayes.gaussian, _of_law(lambda rng: stats.multivariate_normal(np.ones(3), np.eye(3) + 1))
    ),
    "multinomial, unequal totals": World(bayes.multinomial, _tallies),
}


def share_that_keeps_the_model(world, size, fits):
    rng = np.random.default_rng(size)
    detectors = (Predictive(world.model(), **world.truth(rng)(size)) for _ in range(fits))
    return np.mean([detector.calibration.method == "model" for detector in detectors])


def rate_and_coverage(world, size, alpha, fits, new_rows, **options):
    """The mean true rate, and how often the 90% interval holds the true threshold."""
    rng, rates, holds = np.random.default_rng(size + 1), [], []
    for seed in range(fits):
        rows = world.truth(rng)
        detector = Predictive(world.model(), alpha, random_seed=seed, **rows(size), **options)
        scores = detector.predict_dissimilarity(**rows(new_rows))
        low, high = detector.summary("threshold", 0.9, draws=100).iloc[0, 2:]
        rates.append(np.mean(scores > detector.threshold))
        ideal = np.quantile(scores, 1 - alpha, method="inverted_cdf")
        holds.append(low - 1e-9 <= ideal <= high + 1e-9)
    return np.mean(rates), np.mean(holds)
