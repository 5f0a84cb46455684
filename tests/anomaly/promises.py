"""Fit many detectors on simulated rows, and hold each promise against many new rows."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

LAWS = ("gaussian", "t, 5 df", "log-normal", "AR(1), 0.5", "AR(1), 0.9")


def rows_of(law, count, width, rng):
    """Around a point away from zero, so that they have a mean direction too."""
    noise = rng.normal(size=(count + 100, width))
    if law == "t, 5 df":
        noise /= np.sqrt(rng.chisquare(5, (len(noise), 1)) / 5)
    elif law == "log-normal":
        noise = np.exp(noise / 2)
    elif law.startswith("AR"):
        phi = float(law.split()[-1])
        noise = signal.lfilter([np.sqrt(1 - phi**2)], [1, -phi], noise, axis=0)
    return 10 + noise[100:]


@dataclass
class Kept:
    """Shares of the fits, but for ``rate``, which is the mean false-alarm rate."""

    rate: float
    model: float
    blocked: float
    threshold_covered: float
    rate_covered: float
    confident: float


def promises_kept(kind, law, count, width, alpha, fits, new_rows=20_000, seed=0, **options):
    """Coverage is by 90% intervals. ``confident`` is how often confidence=0.95 holds the rate."""
    rng, results = np.random.default_rng(seed), []
    # A stationary series has the rates of independent rows of the same law.
    new_law = "gaussian" if law.startswith("AR") else law
    for _ in range(fits):
        seen = rows_of(law, count, width, rng)
        detector = kind(seen, significance_level=alpha, random_seed=rng, **options)
        scores = detector.predict_dissimilarity(rows_of(new_law, new_rows, width, rng))
        truth = [np.quantile(scores, 1 - alpha), np.mean(scores > detector.threshold)]
        *_, low, high = detector.summary(ci_prob=0.9, draws=250).to_numpy().T
        # A rate can only be measured to the nearest row.
        slack = np.array([0, 0.5 / new_rows])
        covered = (low - slack <= truth) & (truth <= high + slack)
        method, detector.confidence = detector.calibration.method, 0.95
        is_safe = np.mean(scores > detector.threshold) <= alpha
        results.append([truth[1], method == "model", method == "blocked", *covered, is_safe])
    return Kept(*np.mean(results, axis=0))


def share_that_keeps_the_model(kind, count, width, fits, seed=0):
    rng = np.random.default_rng(seed)
    fitted = (kind(rows_of("gaussian", count, width, rng)) for _ in range(fits))
    return np.mean([detector.calibration.method == "model" for detector in fitted])


def labelled_coverage(kind, count, fits, seed=0):
    """How often the 90% intervals hold the ideal threshold, and the true two rates.

    The rows are 30 counts over 20 columns, and a quarter of them are anomalies.
    """
    rng, covered = np.random.default_rng(seed), []
    usual = rng.dirichlet(np.full(20, 5))
    odd = 0.6 * usual + 0.4 * rng.dirichlet(np.ones(20))
    flags = np.arange(count) < count // 4
    for _ in range(fits):
        rows = rng.multinomial(30, np.where(flags[:, None], odd, usual))
        detector = kind(rows, flags, random_seed=rng)
        scores = [
            detector.predict_dissimilarity(rng.multinomial(30, p, 4000)) for p in (usual, odd)
        ]
        *_, low, high = detector.summary(ci_prob=0.9, draws=250).to_numpy().T
        limit = detector.threshold
        if isinstance(limit, dict):
            limit, scores = limit[False, True], [score[False, True] for score in scores]
        values = np.unique(scores)
        passed, missed = (np.searchsorted(np.sort(s), values, "right") / len(s) for s in scores)
        best = np.argmax(passed * (1 - missed) / (passed + 1 - missed))
        # Every threshold up to the next score is as ideal as the best.
        lowest, highest = np.array(
            [values[best : best + 2], *([np.mean(s > limit)] * 2 for s in scores)]
        ).T
        covered.append((low <= highest) & (lowest <= high))
    return np.mean(covered, axis=0)
