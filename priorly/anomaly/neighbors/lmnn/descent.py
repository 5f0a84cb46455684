"""Minimise the large-margin loss by rounds of L-BFGS, each on a fixed set of impostors."""

from typing import Any, NamedTuple

import numpy as np

from priorly.anomaly.neighbors.lmnn.loss import MOST_PAIRS, MarginLoss
from priorly.arrays import Array
from priorly.progress import track

# The loss has stalled once it falls by less than this share in so many iterations.
_TOLERANCE = 1e-3
_PATIENCE = 5
# A share of a loss that tends to zero is never reached. The margin is 1.
_NEGLIGIBLE_LOSS = 1e-9
# Early steps move far and meet new impostors, so rounds start short and lengthen.
_FIRST_ITERATIONS = 5
_MOST_ITERATIONS = 80
# Bounds the time on a table that will not settle. Most take under ten rounds.
_MOST_ROUNDS = 30
# Later rounds start near the optimum.
_RESTART_STEP = 0.01
# A round that multiplies the impostors by more than this has overshot.
_GROWTH = 4
_MOST_RETREATS = 8
# A round starts with every direction at least this share of the longest.
_SHORTEST_START = 0.1


class _Round(NamedTuple):
    matrix: Array
    value: float
    stalled: bool


def descend(loss: MarginLoss, pairs: Array, first_step: float) -> Array:
    """The best matrix found from the identity, whose impostors are ``pairs``."""
    best = np.eye(loss.rows.shape[1])
    lowest, _ = loss.evaluate(best, pairs)
    iterations, step = _FIRST_ITERATIONS, first_step
    for _ in track(range(_MOST_ROUNDS)):
        origin = best
        trial = _run_lbfgs(loss, pairs, _revive(origin), step, iterations)
        iterations, step = min(2 * iterations, _MOST_ITERATIONS), _RESTART_STEP
        matrix, found = _retreat(loss, trial.matrix, origin, pairs)
        value, _ = loss.evaluate(matrix, found)
        if value < lowest:
            best, lowest, pairs = matrix, value, found
        else:
            pairs = np.union1d(pairs, found)
        has_converged = trial.stalled and _is_no_gain(lowest, trial.value)
        if has_converged or matrix is origin or len(pairs) > MOST_PAIRS:
            break
    return best


def _revive(matrix: Array) -> Array:
    """Lengthen collapsed directions: their gradient is zero even if new impostors call for them."""
    left, lengths, right = np.linalg.svd(matrix)
    return (left * np.maximum(lengths, _SHORTEST_START * lengths[0])) @ right


def _retreat(loss: MarginLoss, matrix: Array, origin: Array, pairs: Array) -> tuple[Array, Array]:
    """The first matrix on the way back to ``origin`` without a flood of impostors, and its own.

    A round that knows too few impostors shrinks the whole table into one margin.
    """
    most = min(_GROWTH * (len(pairs) + loss.targets.weights.size), MOST_PAIRS)
    for _ in range(_MOST_RETREATS):
        found = loss.impostors(matrix, most)
        if found is not None:
            return matrix, found
        matrix = (matrix + origin) / 2
    return origin, pairs


def _is_no_gain(before: float, after: float) -> bool:
    return before - after <= _TOLERANCE * before + _NEGLIGIBLE_LOSS


def _run_lbfgs(
    loss: MarginLoss, pairs: Array, start: Array, step: float, iterations: int
) -> _Round:
    from scipy.optimize import minimize

    # SciPy's first step has length one, so the unit of the variables sets it.
    unit = step * np.linalg.norm(start)
    history: list[float] = []

    def objective(move: Array) -> tuple[float, Array]:
        value, gradient = loss.evaluate(start + unit * move.reshape(start.shape), pairs)
        return value, unit * gradient.ravel()

    def stop_once_stalled(intermediate_result: Any) -> None:
        history.append(intermediate_result.fun)
        if len(history) > _PATIENCE and _is_no_gain(history[-1 - _PATIENCE], history[-1]):
            raise StopIteration

    result = minimize(
        objective,
        np.zeros(start.size),
        jac=True,
        method="L-BFGS-B",
        callback=stop_once_stalled,
        options={"maxiter": iterations, "maxls": 40, "ftol": 0, "gtol": 0},
    )
    matrix = start + unit * result.x.reshape(start.shape)
    return _Round(matrix, float(result.fun), stalled=result.nit < iterations)
