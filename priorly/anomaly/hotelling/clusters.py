"""Find a group of rows that stands apart from the rest.

The minimum covariance determinant misses these in many columns: few of its starts are free of the
group, and a tight group lowers the determinant of any subset that holds it.
"""

import numpy as np
from scipy import special

from priorly.anomaly.distances import squared_norms
from priorly.arrays import EPSILON, Array

# At most this share of Gaussian tables is found to hold a group.
_FALSE_FINDS = 1e-3
_TRIED_SHARES = (0.1, 0.2, 0.3)
# Noise alone turns a direction back towards itself, so most steps take part of it away.
_DISCOUNTS = (0.7,) * 10 + (0.0,) * 2
# Long tables need fewer starts, since chance groups no longer compete with a real one.
_FEWEST_STARTS, _MOST_STARTS, _STARTS_TIMES_ROWS = 4, 32, 50_000


def separate_cluster(whitened: Array, largest: int) -> Array:
    """Positions of up to ``largest`` rows further from the rest than chance allows, or of none."""
    count, width = whitened.shape
    sizes = np.arange(1, largest + 1)
    rankings = np.argsort(-_promising_directions(whitened) @ whitened.T)[:, :largest]
    pulls = np.array([squared_norms(whitened[ranking].cumsum(axis=0)) for ranking in rankings])
    between = pulls.max(axis=0) * count / ((count - 1) * sizes * (count - sizes))
    # Wilks' lambda of a fixed group is Beta; Bonferroni's bound pays for choosing the group.
    log_groups = np.log(largest / (count + 1)) - special.betaln(sizes + 1, count - sizes + 1)
    log_chances = log_groups + _log_beta_bound((count - width - 1) / 2, width / 2, 1 - between)
    best = log_chances.argmin()
    if log_chances[best] > np.log(_FALSE_FINDS):
        return np.empty(0, dtype=int)
    return rankings[pulls[:, best].argmax(), : sizes[best]]


def _promising_directions(whitened: Array) -> Array:
    """Unit vectors, each turned repeatedly towards the mean of the rows furthest along it."""
    count = len(whitened)
    starts = min(count, np.clip(_STARTS_TIMES_ROWS // count, _FEWEST_STARTS, _MOST_STARTS))
    order = np.argsort(squared_norms(whitened))
    seeds = _unit(whitened[order[np.linspace(0, count - 1, starts).astype(int)]])
    found = []
    for share in _TRIED_SHARES:
        directions, edge = seeds, count - max(1, round(share * count))
        for discount in _DISCOUNTS:
            projections = directions @ whitened.T
            is_far = projections >= np.partition(projections, edge)[:, [edge]]
            directions = _unit(_unit(is_far @ whitened) - discount * directions)
        found.append(directions)
    return np.vstack(found)


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.sqrt(squared_norms(rows)), EPSILON)[:, None]


def _log_beta_bound(a: float, b: float, x: Array) -> Array:
    """A close upper bound on the log of a Beta's lower tail, which itself would underflow."""
    x = np.clip(x, EPSILON, 1 - EPSILON)
    first_term = a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b)
    # The terms of the tail's power series fall at least this fast.
    ratio = x * max(1, (a + b) / (a + 1))
    return np.where(ratio < 1, first_term - np.log(np.maximum(1 - ratio, EPSILON)), 0)
