"""Find the columns that a table is sorted or grouped by."""

import math

import numpy as np

from priorly.arrays import Array

_SCREENED_ROWS = 200
# A monotone column, or one with a run for each value, arises by chance in fewer rows than this.
_MIN_ORDERED_ROWS = 6
# Kolmogorov's statistic. A sorted uniform sample is this close to a line once in 100,000.
_MAX_CLOCK_DEVIATION = 0.3
# More runs than this are batches, which new rows will not repeat, rather than categories.
_MAX_CATEGORIES = 12
# The smallest spacing of designed levels, such as doses of 1, 3 and 10, is a few grid steps.
_MAX_STEPS_PER_SPACING = 5
_MIN_SORTED_FRACTION = 0.75


def find_sort_keys(rows: Array) -> list[int]:
    """The indices of the sort keys, primary first. Each later one is monotone within ties."""
    if len(rows) < _MIN_ORDERED_ROWS:
        return []
    sample = rows[:: max(1, len(rows) // _SCREENED_ROWS)]
    keys = [
        int(column)
        for column in np.flatnonzero(_are_primary_keys(sample))
        if _are_primary_keys(rows[:, [column]])[0]
    ]
    if not keys:
        return keys
    (ties,) = np.nonzero(~np.diff(rows[:, keys], axis=0).any(axis=1))
    while len(ties) >= _MIN_ORDERED_ROWS:
        steps = rows[ties + 1] - rows[ties]
        (columns,) = np.nonzero(_are_monotone(steps))
        if not len(columns):
            break
        keys += columns.tolist()
        ties = ties[~steps[:, columns].any(axis=1)]
    return keys


def find_sorted_rows(rows: Array) -> tuple[Array, list[int]]:
    """The rows and their sort keys, or the leading rows alone if an update appended others."""
    for candidate in rows, rows[: math.ceil(_MIN_SORTED_FRACTION * len(rows))]:
        if keys := find_sort_keys(candidate):
            return candidate, keys
    return rows, []


def is_categorical(key: Array) -> bool:
    """Whether a sort key has a few levels on a grid, as codes do and a batch's measurements not."""
    levels = np.unique(key)
    if len(levels) > _MAX_CATEGORIES:
        return False
    spacings = np.diff(levels)
    multiples = np.outer(np.arange(1, _MAX_STEPS_PER_SPACING + 1), spacings / spacings.min())
    return bool(np.isclose(multiples, multiples.round(), rtol=0, atol=1e-3).all(axis=1).any())


def is_clock(key: Array) -> bool:
    """Whether a sort key advances more regularly than a sorted sample of measurements could."""
    deviations = np.abs(key - np.linspace(key[0], key[-1], len(key)))
    max_deviation = _MAX_CLOCK_DEVIATION * np.ptp(key) / np.sqrt(len(key))
    return bool(np.diff(key).all() and deviations.max() < max_deviation)


def _are_primary_keys(rows: Array) -> Array:
    """For each column: whether it is monotone, or has each of its few values in one run."""
    steps = np.diff(rows, axis=0)
    is_key, change_counts = _are_monotone(steps), np.count_nonzero(steps, axis=0)
    is_coarse = (change_counts > 0) & (
        change_counts < min(len(rows) / _MIN_ORDERED_ROWS, _MAX_CATEGORIES)
    )
    sorted_steps = np.diff(np.sort(rows[:, is_coarse], axis=0), axis=0)
    is_key[is_coarse] = np.count_nonzero(sorted_steps, axis=0) == change_counts[is_coarse]
    return is_key


def _are_monotone(steps: Array) -> Array:
    return (steps > 0).any(axis=0) != (steps < 0).any(axis=0)
