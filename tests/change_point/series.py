"""Simulated series with known changes, and the score of an answer."""

import numpy as np
from scipy import signal

MARGIN = 5


def autoregressive(rng, n, rho):
    return signal.lfilter([1], [1, -rho], rng.normal(size=n + 200))[200:]


def with_outliers(rng, values):
    return values + (rng.random(len(values)) < 0.02) * rng.normal(0, 15, len(values))


QUIET = {
    "white": lambda rng, n: rng.normal(size=n),
    "Student t, 3 df": lambda rng, n: rng.standard_t(3, n),
    "2% outliers": lambda rng, n: with_outliers(rng, rng.normal(size=n)),
    "AR(1), 0.5": lambda rng, n: autoregressive(rng, n, 0.5),
    "AR(1), 0.9": lambda rng, n: autoregressive(rng, n, 0.9),
    "random walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "trend": lambda rng, n: 0.1 * np.arange(n) + rng.normal(size=n),
    "parabola": lambda rng, n: 100 * (np.arange(n) / n) ** 2 + rng.normal(size=n),
    "Poisson(0.3)": lambda rng, n: rng.poisson(0.3, n),
    "lognormal": lambda rng, n: rng.lognormal(0, 1, n),
    "season of 12": lambda rng, n: 3 * np.sin(np.arange(n) * np.pi / 6) + rng.normal(size=n),
    "season of 50": lambda rng, n: 5 * np.sin(np.arange(n) * np.pi / 25) + rng.normal(size=n),
    "smooth growth": lambda rng, n: 300 * np.exp(3 * np.arange(n) / n) + rng.normal(size=n),
    "wandering slope": lambda rng, n: autoregressive(rng, n, 0.9).cumsum(),
    "70% zeros": lambda rng, n: (rng.random(n) < 0.3) * rng.exponential(5, n),
    "cut off at 0": lambda rng, n: np.maximum(rng.normal(size=n), 0),
    "readings held": lambda rng, n: np.repeat(rng.normal(size=n), 3)[:n],
}


def _swings(rng, segment, size):
    """A value for each row, which moves up or down by about ``size`` at each change."""
    count = segment[-1] + 1
    return (size * rng.uniform(0.8, 1.2, count) * rng.choice([-1, 1], count)).cumsum()[segment]


def _noise(rng, segment):
    return rng.normal(size=len(segment))


CHANGING = {
    "level, 3 sd": lambda rng, s: _swings(rng, s, 3) + _noise(rng, s),
    "level, 1.5 sd": lambda rng, s: _swings(rng, s, 1.5) + _noise(rng, s),
    "level, outliers": lambda rng, s: with_outliers(rng, _swings(rng, s, 3) + _noise(rng, s)),
    "level, AR(1) 0.7": lambda rng, s: _swings(rng, s, 6) + autoregressive(rng, len(s), 0.7),
    "level on a trend": lambda rng, s: _swings(rng, s, 4) + QUIET["trend"](rng, len(s)),
    "slope": lambda rng, s: _swings(rng, s, 0.3).cumsum() + _noise(rng, s),
    "sd, 3 times": lambda rng, s: 3.0 ** (s % 2) * _noise(rng, s),
}


def changing(name, rng, n=300, count=3):
    """The series, and its change points."""
    points = (np.arange(1, count + 1) + rng.uniform(-0.3, 0.3, count)) * n / (count + 1)
    points = points.astype(int)
    return CHANGING[name](rng, np.searchsorted(points, np.arange(n), "right")), points


def f1(found, marks_of_each):
    """Van den Burg and Williams's, against the marks of several people. Row 0 is in every set."""
    found, marks = {0, *map(int, found)}, [{0, *map(int, own)} for own in marks_of_each]
    precision = _hits(set().union(*marks), found) / len(found)
    recall = np.mean([_hits(own, found) / len(own) for own in marks])
    return 2 * precision * recall / (precision + recall)


def _hits(marks, found):
    unused = set(found)
    for mark in sorted(marks):
        if near := [point for point in unused if abs(point - mark) <= MARGIN]:
            unused.remove(min(near, key=lambda point: (abs(point - mark), point)))
    return len(found) - len(unused)
