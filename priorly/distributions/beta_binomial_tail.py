"""The beta-binomial's tail. SciPy sums it from zero, row by row, and loses a far tail's digits."""

from typing import Any

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, row_blocks
from priorly.distributions.beta_negative_binomial import is_concentrated, is_less

# Standard deviations past which a sum costs more than each quadrature rule of `is_less`.
_MAX_SUMMED_SD, _MAX_SUMMED_CONCENTRATED_SD = 2000.0, 100.0
_ALWAYS_SUMMED_TERMS = 200
_NEGLIGIBLE = 1e-14
_FIRST_TERMS, _MOST_TERMS = 16, 1024
# Past this total of the shapes, differences of log gamma functions keep under nine digits.
_MAX_LOG_GAMMA_ARGUMENT = 1e5


def at_least(counts: Any, trials: Any, a: Any, b: Any) -> Array:
    """Return P(successes ≥ ``counts``) when p ~ Beta(a, b). The arguments broadcast."""
    counts, trials, a, b = np.broadcast_arrays(
        *(np.asarray(x, dtype=float) for x in (counts, trials, a, b))
    )
    probabilities = np.array(counts <= 0, dtype=float)
    is_open, complements = (counts > 0) & (counts <= trials), trials - counts + 1
    # A shape below 1 shrinks the variance, but not the number of terms in the tail.
    total = np.maximum(a, 1) + np.maximum(b, 1)
    variances = trials * np.maximum(a, 1) * np.maximum(b, 1) * (total + trials) / total**3
    is_quick = is_concentrated(a, b) | is_concentrated(*np.maximum([counts, complements], 1))
    is_wide = variances > np.where(is_quick, _MAX_SUMMED_CONCENTRATED_SD, _MAX_SUMMED_SD) ** 2
    is_high = counts * (a + b) > a * trials
    is_wide &= np.where(is_high, complements, counts) > _ALWAYS_SUMMED_TERMS
    if (chosen := is_open & is_wide).any():
        # So many succeed just when p is above that order statistic of the trials' uniforms.
        probabilities[chosen] = is_less(*(x[chosen] for x in (counts, complements, a, b)))
    if (chosen := is_open & ~is_wide & is_high).any():
        probabilities[chosen] = _sum_upward(*(x[chosen] for x in (counts, trials, a, b)))
    if (chosen := is_open & ~is_wide & ~is_high).any():
        probabilities[chosen] = 1 - _sum_upward(*(x[chosen] for x in (complements, trials, b, a)))
    return np.clip(probabilities, 0, 1)


def compute_log_pmf(counts: Any, trials: Any, a: Any, b: Any) -> Array:
    """Return the log probability of ``counts`` from 0 to ``trials``. The arguments broadcast."""
    counts, trials, a, b = np.broadcast_arrays(counts, trials, a, b)
    failures = trials - counts
    logs = special.betaln(counts + a, failures + b) - special.betaln(a, b)
    logs = np.array(logs - np.log1p(trials) - special.betaln(counts + 1, failures + 1))
    if (is_large := trials + a + b > _MAX_LOG_GAMMA_ARGUMENT).any():
        accurate = _compute_log_pmf_by_bayes_rule(*(x[is_large] for x in (counts, failures, a, b)))
        logs[is_large] = np.where(np.isfinite(accurate), accurate, logs[is_large])
    return logs


def _compute_log_pmf_by_bayes_rule(counts: Array, failures: Array, a: Array, b: Array) -> Array:
    """Likelihood × prior / posterior at the posterior mean. Not finite if a factor underflows."""
    is_swapped = counts + a > failures + b
    counts, failures, a, b = np.where(
        is_swapped, [failures, counts, b, a], [counts, failures, a, b]
    )
    p = (counts + a) / (counts + failures + a + b)
    with np.errstate(all="ignore"):
        factors = np.array([stats.binom.pmf(counts, counts + failures, p), stats.beta.pdf(p, a, b)])
        logs = np.log(np.where(factors > np.finfo(float).tiny, factors, 0)).sum(axis=0)
        return logs - np.log(stats.beta.pdf(p, counts + a, failures + b))


def _sum_upward(counts: Array, trials: Array, a: Array, b: Array) -> Array:
    """Each term is a simple multiple of the one before."""
    sums, last = np.ones(len(counts)), np.ones(len(counts))
    running, done, terms = np.arange(len(counts)), 0, _FIRST_TERMS
    while len(running):
        for block in row_blocks(len(running), terms):
            rows = running[block]
            k = counts[rows, None] + np.arange(done, done + terms)
            left = np.maximum(trials[rows, None] - k, 0)
            ratios = (
                left * (k + a[rows, None]) / ((k + 1) * (np.maximum(left - 1, 0) + b[rows, None]))
            )
            products = np.cumprod(ratios, axis=1)
            sums[rows] += last[rows] * products.sum(axis=1)
            last[rows] *= products[:, -1]
        done, terms = done + terms, min(2 * terms, _MOST_TERMS)
        running = running[last[running] * trials[running] > _NEGLIGIBLE * sums[running]]
    return np.exp(compute_log_pmf(counts, trials, a, b) + np.log(sums))
