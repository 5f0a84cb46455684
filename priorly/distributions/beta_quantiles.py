"""The quantiles of many betas, mostly from one evaluation of each cdf where SciPy takes several."""

import numpy as np
from scipy import special, stats

from priorly.arrays import Array

# Outside these shapes the first guess is poor, or the density loses digits.
_LEAST_SHAPE, _MOST_SHAPE = 2.0, 1e6
# In sds. What a step leaves is of the order of its fourth power.
_SETTLED = 3e-3
_MOST_STEPS = 3


def beta_quantiles(probability: float, a: Array, b: Array) -> Array:
    """As ``stats.beta.ppf``, to about 9 digits. SciPy gets the ones that do not settle at once."""
    quantiles = np.full(len(a), np.nan)
    is_mild = (np.minimum(a, b) >= _LEAST_SHAPE) & (np.maximum(a, b) <= _MOST_SHAPE)
    left = np.flatnonzero(is_mild & (1e-3 <= probability <= 1 - 1e-3))
    odds = _first_guess(special.ndtri(probability), a[left], b[left])
    for _ in range(_MOST_STEPS):
        own_a, own_b = a[left], b[left]
        step = _step(probability, odds, own_a, own_b)
        odds = odds + step
        is_settled = step**2 < _SETTLED**2 * (1 / own_a + 1 / own_b)
        quantiles[left[is_settled]] = special.expit(odds[is_settled])
        left, odds = left[~is_settled], odds[~is_settled]
    if (is_open := np.isnan(quantiles)).any():
        quantiles[is_open] = stats.beta.ppf(probability, a[is_open], b[is_open])
    return quantiles


def _first_guess(z: float, a: Array, b: Array) -> Array:
    """Of the log odds, by their Cornish-Fisher expansion."""
    of_a, of_b = 1 / (2 * a - 1), 1 / (2 * b - 1)
    harmonic, bend = 2 / (of_a + of_b), (z**2 - 3) / 6
    skew = (of_b - of_a) * (bend + 5 / 6 - 2 / (3 * harmonic))
    return np.log(a / b) + 2 * (z * np.sqrt(harmonic + bend) / harmonic + skew)


def _step(probability: float, odds: Array, a: Array, b: Array) -> Array:
    """Three terms of the inverse cdf's Taylor series, in log odds."""
    with np.errstate(all="ignore"):
        x = 1 / (1 + np.exp(-odds))
        density = np.exp((a + b) * np.log(x) - b * odds - special.betaln(a, b))
        newton = (probability - special.betainc(a, b, x)) / density
        slope, curvature = a - (a + b) * x, (a + b) * x * (1 - x)
        return newton * (1 + newton * (newton * (2 * slope**2 + curvature) / 6 - slope / 2))
