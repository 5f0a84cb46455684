"""Choose the number of neighbours k, and the threshold a, for a pair of classes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from priorly.anomaly.calibration.labelled import harmonic_mean, recalls
from priorly.arrays import Array
from priorly.inputs import read_number

type Optimizer = Callable[[Array, Array, Array], Any]

# Even, so that no threshold sits on the score of equal counts.
_THRESHOLDS = 200
_NEAR_THE_BEST = 0.01
# The reach of a cell's surroundings, in neighbours and in log odds.
_K_REACH, _A_REACH = 1.0, 0.4


def log_ratio(first: Array, second: Array, log_share_ratio: float) -> Array:
    """The score of a pair, from how many of the nearest rows are of each class."""
    return np.log((second + 0.5) / (first + 0.5)) + log_share_ratio


def recall_map(first: Array, second: Array, log_share_ratio: float) -> tuple[Array, Array, Array]:
    """The harmonic mean of the recalls by k and a, and those two axes.

    ``first`` and ``second`` (rows, k) are the held-out scores of each class's rows.
    """
    most = first.shape[1]
    reach = np.log(2 * most + 1)
    a_axis = log_share_ratio + np.linspace(-reach, reach, _THRESHOLDS + 2)[1:-1]
    scores = [harmonic_mean(*recalls(first[:, k], second[:, k], a_axis)) for k in range(most)]
    return np.array(scores), np.arange(1, most + 1), a_axis


def steadiest_best(scores: Array, k_axis: Array, a_axis: Array) -> tuple[int, float]:
    """Of the cells that are nearly the best, the one whose surroundings are best."""
    around = _smoother(k_axis, _K_REACH) @ scores @ _smoother(a_axis, _A_REACH).T
    # Among equals, take the one nearest a plain majority.
    around -= 1e-9 * np.abs(a_axis - a_axis.mean())
    around[scores < scores.max() - _NEAR_THE_BEST] = -np.inf
    k, a = np.unravel_index(np.argmax(around), scores.shape)
    return int(k_axis[k]), float(a_axis[a])


def optimise(
    optimizer: Optimizer, scores: Array, k_axis: Array, a_axis: Array
) -> tuple[int, float]:
    answer = optimizer(scores.copy(), k_axis.copy(), a_axis.copy())
    if not isinstance(answer, tuple | list | np.ndarray) or len(answer) != 2:
        raise ValueError(f"kamap_optimizer must return (k, a), not {answer!r}.")
    k, a = (read_number(part, "What kamap_optimizer returns") for part in answer)
    if k not in k_axis:
        raise ValueError(
            f"kamap_optimizer returned k = {k:g}. It must return a value of k_axis "
            f"(1 to {k_axis[-1]}), not a position in it."
        )
    return int(k), a


def _smoother(axis: Array, reach: float) -> Array:
    weights = np.exp(-(((axis[:, None] - axis) / reach) ** 2) / 2)
    return weights / weights.sum(axis=1, keepdims=True)
