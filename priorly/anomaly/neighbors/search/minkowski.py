"""Minkowski distances from differences: the only ones that the search ranks by or reports."""

import numpy as np

from priorly.arrays import Array, row_blocks

# A sum of powers below this may have lost terms to underflow.
SMALLEST_SAFE_SUM = 1e-280


def distances_to(queries: Array, rows: Array, positions: Array, order: float) -> Array:
    """The distance from each of m queries to the rows at its own (m, c) positions."""
    distances = np.empty(positions.shape)
    width = rows.shape[1]
    with np.errstate(over="ignore", under="ignore"):
        for block in row_blocks(len(queries), positions.shape[1] * width):
            gaps = rows.take(positions[block], axis=0)
            gaps -= queries[block, None]
            distances[block] = _norms(gaps.reshape(-1, width), order).reshape(gaps.shape[:2])
    return distances


def _norms(gaps: Array, order: float) -> Array:
    if order == np.inf:
        return np.abs(gaps).max(axis=1)
    sums = _power_sums(gaps, order)
    norms = sums ** (1 / order)
    # Rescaling every row would round apart the exact ties of an integer table.
    (unsafe,) = np.nonzero((sums < SMALLEST_SAFE_SUM) | (sums == np.inf))
    if len(unsafe):
        limits = np.finfo(float)
        units = np.abs(gaps[unsafe]).max(axis=1).clip(limits.smallest_subnormal, limits.max)
        norms[unsafe] = units * _power_sums(gaps[unsafe] / units[:, None], order) ** (1 / order)
    return norms


def _power_sums(gaps: Array, order: float) -> Array:
    # Not a matrix product, whose rounding depends on a row's place in the batch.
    if order == 2:
        return np.einsum("ij,ij->i", gaps, gaps)
    return np.einsum("ij->i", np.abs(gaps) ** order)
