"""Find the values that a column repeats more often than any density explains."""

import numpy as np

from priorly.anomaly.change_point.adaptive_scale import CANCELLATION_TOLERANCE, are_equal
from priorly.arrays import Array

MAX_POINT_MASSES = 3
MIN_RUN_COUNT = 5
_MAX_MEDIAN_RUN_LENGTH, _MAX_OUTLIER_RUN_LENGTH = 8, 3
_MIN_EXCESS_SDS = 2.5
# Among thousands of short windows, some have a frequent count whose two neighbors are absent.
_ISOLATION_GRID_STEPS = 4.4
# Cancellation leaves about two values for each power of 2 that its operands span.
_MAX_CANCELLATION_VALUES = 16


def matches_point_mass(values: Array, point_masses: Array) -> Array:
    return are_equal(values, point_masses, CANCELLATION_TOLERANCE)


def find_point_masses(values: Array) -> list[float]:
    """Of one column's first rows. A constant column is one point mass."""
    if _is_constant(values):
        return [values[0]]
    point_masses: list[float] = []
    while len(point_masses) < MAX_POINT_MASSES and (value := find_point_mass(values)) is not None:
        point_masses.append(value)
        values = values[~matches_point_mass(values, np.asarray(value))]
    return point_masses


def _is_constant(values: Array) -> bool:
    """Cancellation error alternates among a few values, unlike noise or a step of the same size."""
    distinct_count, step_count = len(np.unique(values)), np.count_nonzero(np.diff(values))
    is_cancellation = distinct_count <= min(_MAX_CANCELLATION_VALUES, step_count / 2)
    return bool((matches_point_mass if is_cancellation else are_equal)(values, values[0]).all())


def find_point_mass(values: Array, must_be_isolated: bool = False) -> float | None:
    """The more frequent of two values, or else the value that most exceeds its grid neighbors.

    It must alternate with other values: a few long runs of one value are segments.
    """
    distinct, codes = _group_equal_values(values)
    if len(distinct) <= 1 + must_be_isolated:
        return None
    run_codes = codes[np.diff(codes, prepend=-1) != 0]
    counts, run_counts = np.bincount(codes), np.bincount(run_codes)
    # Row order breaks ties, so that the choice does not depend on the sign of the unit.
    if len(distinct) == 2:
        code = codes[np.argmax(counts[codes])]
    else:
        gaps = np.diff(distinct)
        is_adjacent = gaps < (_ISOLATION_GRID_STEPS if must_be_isolated else 1.4) * gaps.min()
        neighbor_counts = np.maximum(
            np.append(0, counts[:-1] * is_adjacent), np.append(counts[1:] * is_adjacent, 0)
        )
        excess = (counts - 2 * neighbor_counts) / np.sqrt(counts + neighbor_counts)
        # Between two grid neighbors, a frequent value is the mode of a rounded density.
        is_eligible = neighbor_counts == 0
        is_eligible[[0, -1]] |= not must_be_isolated
        excess *= is_eligible & (run_counts >= MIN_RUN_COUNT)
        code = codes[np.argmax(excess[codes])]
        if excess[code] <= _MIN_EXCESS_SDS:
            return None
    switches = np.flatnonzero(np.diff(codes == code)) + 1
    run_lengths = np.diff(switches, prepend=0, append=len(values))
    median_length = min(np.median(run_lengths[::2]), np.median(run_lengths[1::2]))
    is_recurrent = len(run_lengths) >= 2 * MIN_RUN_COUNT
    max_length = _MAX_MEDIAN_RUN_LENGTH if is_recurrent else _MAX_OUTLIER_RUN_LENGTH
    return float(distinct[code]) if median_length <= max_length else None


def _group_equal_values(values: Array) -> tuple[Array, Array]:
    """Return the sorted distinct values, and the index of each row's among them."""
    distinct, codes = np.unique(values, return_inverse=True)
    is_new = ~are_equal(distinct, np.append(np.nan, distinct[:-1]))
    groups = is_new.cumsum() - 1
    # A chain of nearly equal values whose ends differ is noise of a few ulps.
    if not are_equal(distinct, distinct[is_new][groups]).all():
        return distinct, codes
    return distinct[is_new], groups[codes]
