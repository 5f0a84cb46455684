"""p-values from simulations. The observed value counts as one of them, so none is ever zero."""

from typing import Any

import numpy as np
from scipy import spatial, special

from priorly.arrays import Array

_ROUNDING = 1e-13
# Under a flat density, a gap passes 10 mean gaps about once in e¹⁰.
_CHANCE_GAPS = 10
_FAR_FACTOR = 100
_FLAT_CHANCE = 1e-4


def two_sided(below: Any, above: Any) -> Any:
    return np.minimum(1, 2 * np.minimum(below, above))


def share_at_most(simulated: Array, bound: float) -> float:
    return (1 + np.count_nonzero(simulated <= bound)) / (1 + len(simulated))


def tail_area(simulated: Array, observed: float) -> float:
    """Two-sided. A tie counts in both tails, as does one that rounding has broken."""
    slack = _ROUNDING * abs(observed) if np.isfinite(observed) else 0
    below = share_at_most(simulated, observed + slack)
    return float(two_sided(below, share_at_most(-simulated, slack - observed)))


def sparseness_tail(simulated: Array, observed: float) -> float:
    """The share of values in places as sparse as the observed one, be it a tail or a trough.

    All values are treated alike, so the p-value is valid however rough their room is as a density.
    """
    points = np.clip(np.append(simulated, observed), -1e150, 1e150)
    # An end that stands apart outranks all the rest: a long tail elsewhere must not excuse it.
    room, ordered = _room(points), np.sort(points)
    most = room.max()
    for run in (ordered, ordered[::-1]):
        if (chance := _chance_if_flat(run)) < _FLAT_CHANCE:
            room[points == run[0]] = 2 * most * (1 - np.log(max(chance, 1e-300)))
    return share_at_most(-room[:-1], -room[-1])


def _room(points: Array) -> Array:
    """The length that each value has to itself, out to a k-th neighbour."""
    distinct, positions = np.unique(points, return_inverse=True)
    tree, k = spatial.KDTree(points[:, None]), max(2, 2 * int(np.sqrt(len(points))))
    nearest, reach = tree.query(distinct[:, None], [2, min(k, len(points))])[0].T
    within = tree.query_ball_point(distinct[:, None], reach * (1 + 1e-9), return_length=True)
    # A whole number takes up a unit of room, so counts that repeat often still differ.
    unit = not (points % 1).any()
    room = (2 * reach + unit) / within
    # Neither noise nor the empty side of an edge may rank the parts of a flat density.
    inside = np.minimum(reach, distinct - distinct[0]) + np.minimum(reach, distinct[-1] - distinct)
    usual = np.median(room[positions])
    is_usual = (inside + unit) / within <= usual * (1 + 5 / np.sqrt(k))
    room = np.where(is_usual, np.minimum(room, usual), room)
    # k neighbours blur a steep fall, which the gap to the nearest one shows.
    return np.maximum(room, nearest / _CHANCE_GAPS)[positions]


def _chance_if_flat(run: Array) -> float:
    """Of the first of these sorted values standing so far apart, were the density flat up to it."""
    distances = np.abs(run[1 : 4 * int(np.sqrt(len(run))) + 1] - run[0])
    if len(distances) < 2 or not distances[0]:
        return 1.0
    # Just above zero, a value can be orders of magnitude away across a short gap.
    if 0 <= run[0] * _FAR_FACTOR < run[1] and (run % 1).any():
        return 0.0
    # Under a flat density these logs are exponential. They shrink if it thins out (Hill's test).
    logs = np.log(distances[-1]) - np.log(distances[:-1])
    return float(special.gammainc(len(logs), logs.sum()))


def require_resolution(tails: int, simulations: int, level: float, argument: str) -> None:
    """Refuse a check that could not fail. ``tails`` is how many share the ``level``."""
    if tails / (simulations + 1) >= level:
        raise ValueError(
            f"{argument}={simulations} is too few for any p-value to fall below "
            f"significance_level={level:g}. Pass at least {argument}={int(tails / level) + 1}."
        )
