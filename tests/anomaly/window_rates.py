"""Simulated rows, and the rates that `CovarianceChange` has on them."""

from collections import Counter

import numpy as np
from scipy import signal

from priorly.anomaly import CovarianceChange

_BURN_IN = 300


def gaussian(rng, count, width):
    return rng.normal(size=(count, width))


def student(freedom):
    def draw(rng, count, width):
        return gaussian(rng, count, width) / np.sqrt(rng.chisquare(freedom, (count, 1)) / freedom)

    return draw


def autoregressive(memory, noise=gaussian):
    def draw(rng, count, width):
        shocks = noise(rng, count + _BURN_IN, width) * np.sqrt(1 - memory**2)
        return signal.lfilter([1], [1, -memory], shocks, axis=0)[_BURN_IN:]

    return draw


def one_heavy_column(rng, count, width):
    return np.hstack([student(4)(rng, count, 1), gaussian(rng, count, width - 1)])


def wandering_variance(rng, count, width):
    return gaussian(rng, count, width) * np.exp(0.2 * autoregressive(0.97)(rng, count, 1))


LAWS = {
    "Gaussian": gaussian,
    "Student's t, 5 df": student(5),
    "Student's t, 3 df": student(3),
    "Log-normal": lambda *shape: np.exp(gaussian(*shape)),
    "One heavy column": one_heavy_column,
    "Uniform": lambda rng, *shape: rng.random(shape),
    "AR(1), 0.5": autoregressive(0.5),
    "AR(1), 0.9": autoregressive(0.9),
    "AR(1), 0.5, of t": autoregressive(0.5, student(5)),
    "Wandering variance": wandering_variance,
}


def measure(law, shape, fits, *, windows=200, growth=None, with_coverage=False, **options):
    """For (rows, columns, window): each fit's false-alarm rate, and how often each method is taken.

    On request, the share flagged once one column's variance has grown by ``growth``, and whether
    the 90% interval holds the true threshold.
    """
    (count, width, window), rng = shape, np.random.default_rng(0)
    found = {"rate": [], "detection": [], "covers": [], "methods": Counter()}
    for _ in range(fits):
        seen, new = law(rng, count, width), law(rng, windows * window, width)
        detector = CovarianceChange(seen, window, random_seed=1, progressbar=False, **options)
        scores = detector.predict_dissimilarity(new)
        found["rate"].append(np.mean(scores > detector.threshold))
        found["methods"][detector.calibration.method] += 1
        if growth:
            new[:, -1] *= np.sqrt(growth)
            found["detection"].append(detector.predict(new[: 50 * window]).mean())
        if with_coverage:
            low, high = detector.summary("threshold", 0.9, draws=100).iloc[0, 2:]
            truth = np.quantile(scores, 1 - detector.significance_level)
            found["covers"].append(low <= truth <= high)
    return found
