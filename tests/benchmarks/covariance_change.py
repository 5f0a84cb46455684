"""Fit `CovarianceChange`, set its limit and flag new windows, beside what one would write."""

from functools import partial

import numpy as np
from scipy import linalg

from priorly.anomaly import CovarianceChange
from tests.anomaly.window_rates import gaussian, student
from tests.benchmarks.harness import Job

ALPHA = 0.05


def with_priorly(seen, new, window):
    return CovarianceChange(seen, window, ALPHA, progressbar=False).predict(new)


def largest_root(rows, reference):
    return linalg.eigh(np.cov(rows.T), reference, eigvals_only=True)[-1]


def johnstones_limit(seen, window):
    (count, width), total = seen.shape, window + len(seen) - 3
    gamma, phi = 2 * np.arcsin(np.sqrt((np.sort([width, window - 1]) - 0.5) / total))
    c = np.cbrt(16 / ((total * np.sin(phi + gamma)) ** 2 * np.sin(phi) * np.sin(gamma)))
    return np.tan((phi + gamma) / 2) ** 2 * np.exp(0.979316 * c) * (count - 1) / (window - 1)


def permutation_limit(seen, window):
    rng = np.random.default_rng(0)
    shuffles = (rng.permutation(seen) for _ in range(2000))
    scores = [largest_root(rows[:window], np.cov(rows[window:].T)) for rows in shuffles]
    return np.quantile(scores, 1 - ALPHA)


def by_hand(find_limit, seen, new, window):
    reference, limit = np.cov(seen.T), find_limit(seen, window)
    return np.array([largest_root(w, reference) > limit for w in np.split(new, len(new) // window)])


def jobs():
    rng = np.random.default_rng(0)
    for name, law, limit, (count, width, window, windows) in [
        ("Gaussian", gaussian, johnstones_limit, (1000, 5, 50, 200)),
        ("Gaussian", gaussian, johnstones_limit, (10_000, 10, 50, 20_000)),
        ("Gaussian", gaussian, johnstones_limit, (10_000, 100, 50, 2000)),
        ("heavy-tailed", student(5), permutation_limit, (2000, 10, 50, 2000)),
    ]:
        given = law(rng, count, width), law(rng, windows * window, width), window
        yield Job(
            name=f"CovarianceChange, {count:,} × {width} {name} rows, {windows:,} windows",
            ours=partial(with_priorly, *given),
            peers={f"SciPy, {limit.__name__.replace('_', ' ')}": partial(by_hand, limit, *given)},
            target=2,
            check=lambda ours, theirs: np.mean(ours != theirs) < ALPHA,
        )
