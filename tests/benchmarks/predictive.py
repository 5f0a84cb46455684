"""`Predictive` on a million rows, beside the SciPy that a user would write by hand."""

import numpy as np
from scipy import stats

from priorly import bayes
from priorly.anomaly import Predictive
from tests.benchmarks.harness import Job

SEEN, NEW = 10_000, 1_000_000
# SciPy sums a beta-binomial's terms row by row, in Python.
NEW_WITH_TRIALS = 20_000


def jobs():
    rng = np.random.default_rng(0)
    yield _job("Poisson counts", _poisson, _poisson_by_hand, rng.poisson(20, SEEN + NEW))
    exposure = rng.uniform(0.5, 4, SEEN + NEW)
    counts = rng.poisson(5 * exposure)
    yield _job("counts with exposure", _poisson, _poisson_by_hand, counts, exposure=exposure)
    trials = rng.integers(20, 200, SEEN + NEW_WITH_TRIALS)
    successes = rng.binomial(trials, 0.2)
    yield _job("successes with trials", bayes.binomial, _binomial_by_hand, successes, trials=trials)
    waits = rng.exponential(size=SEEN + NEW)
    yield _job("waiting times", bayes.exponential, _exponential_by_hand, waits)
    yield _job("measurements", bayes.gaussian, _t_by_hand, rng.normal(size=SEEN + NEW))
    table = rng.normal(size=(SEEN + NEW, 10))
    yield _job("rows of 10 columns", bayes.gaussian, _f_by_hand, table)
    yield _alarms(rng.poisson(20, SEEN + NEW))


def _job(name, model, by_hand, rows, **sizes):
    seen, new = ({k: v[part] for k, v in sizes.items()} for part in (np.s_[:SEEN], np.s_[SEEN:]))

    def ours():
        detector = Predictive(model(), data=rows[:SEEN], calibration="model", **seen)
        return detector.p_value(rows[SEEN:], **new)

    def theirs():
        return by_hand(rows[:SEEN], rows[SEEN:], *seen.values(), *new.values())

    title = f"Predictive: fit, and p-values of {len(rows) - SEEN:,} {name}"
    return Job(title, ours, {"SciPy by hand": theirs}, 2, lambda a, b: np.allclose(a, b, rtol=1e-6))


def _alarms(counts):
    """Ours also checks its input and tests the model. By hand these are two comparisons."""
    seen, new = counts[:SEEN], counts[SEEN:]

    def by_hand():
        low, high = stats.nbinom(seen.sum() + 0.5, SEEN / (SEEN + 1)).interval(0.95)
        return (new < low) | (new > high)

    def ours():
        return Predictive(_poisson(), data=seen).predict(new)

    title = f"Predictive: fit, test, and flag {NEW:,} counts"
    return Job(title, ours, {}, 2, np.array_equal, also={"SciPy's interval": by_hand})


def _poisson():
    return bayes.poisson(prior="jeffreys")


def _both_tails(law, new, step=0):
    return np.minimum(2 * np.minimum(law.cdf(new), law.sf(new - step)), 1)


def _poisson_by_hand(seen, new, seen_exposure=None, exposure=1):
    total = len(seen) if seen_exposure is None else seen_exposure.sum()
    return _both_tails(stats.nbinom(seen.sum() + 0.5, total / (total + exposure)), new, 1)


def _binomial_by_hand(seen, new, seen_trials, trials):
    law = stats.betabinom(trials, 1 + seen.sum(), 1 + (seen_trials - seen).sum())
    return _both_tails(law, new, 1)


def _exponential_by_hand(seen, new):
    return _both_tails(stats.lomax(len(seen), scale=seen.sum()), new)


def _t_by_hand(seen, new):
    n = len(seen)
    return 2 * stats.t.sf(np.abs(new - seen.mean()) / seen.std(ddof=1) / np.sqrt(1 + 1 / n), n - 1)


def _f_by_hand(seen, new):
    (n, d), gaps = seen.shape, new - seen.mean(axis=0)
    distances = ((gaps @ np.linalg.inv(np.cov(seen.T))) * gaps).sum(axis=1)
    return stats.f.sf(distances * n * (n - d) / (d * (n * n - 1)), d, n - d)
