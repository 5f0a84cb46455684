"""Tell rows that were copied from rows that recur by chance.

A held-out row would score too well against its own copy. But where rows recur by chance, as small
counts do, new rows meet their like too, and holding those out would make the limit too high.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from priorly.anomaly.collisions import estimate_repeat_probabilities, select_informative_columns
from priorly.arrays import Array

_FEWEST_REPEATED = 5
_MIN_REPEATED_ROWS = 3
_MIN_DISTINCT_ROWS = 5
# Rare rows are copies if significantly more of them repeat than a multiple of the expected number.
_MAX_RARE_PROBABILITY = 0.5
_SAFETY_FACTOR = 1.5
_SIGNIFICANCE_LEVEL = 0.01
_MIN_COPIED_VALUES, _MAX_MEAN_COPIES, _MAX_DISPERSION = 30, 20, 10
# A row this many times as common as the usual repeated one is a state of its own, such as "idle".
_STATE_MULTIPLE = 5
_FEWEST_WORDS = 6


def first_copies(values: Array) -> Array | None:
    """For each row, the position of the row that it copies, or its own. None if none is a copy.

    Equal rows may have several originals, if that many could coincide by chance.
    """
    keys = row_keys(values)
    if count_repeats(keys) < _FEWEST_REPEATED:
        return None
    _, firsts, groups, counts = np.unique(keys, True, True, True)
    original_counts = _count_originals(values[firsts], counts)
    if (original_counts == counts).all():
        return None
    order = np.argsort(groups, kind="stable")
    starts = np.repeat(np.cumsum(counts) - counts, counts)
    occurrences = np.arange(len(order)) - starts
    result = np.empty_like(order)
    result[order] = order[starts + occurrences % np.repeat(original_counts, counts)]
    return result


def first_copies_of_counts(counts: Any) -> Array:
    """The same for counts, which may be sparse. Rows with few words may recur by chance."""
    # Sums of products of whole numbers are exact, in any order, so equal rows get equal keys.
    keys = counts @ (_mixers(counts.shape[1]) >> 24).astype(float)
    _, firsts, groups = np.unique(keys, True, True)
    firsts, positions = firsts[groups], np.arange(len(keys))
    (repeats,) = np.nonzero(firsts != positions)
    is_short = (counts[repeats] > 0) @ np.ones(counts.shape[1]) < _FEWEST_WORDS
    firsts[repeats[is_short]] = repeats[is_short]
    return firsts


def originals(firsts: Array) -> Array:
    """The positions of the rows that copy no earlier one."""
    return np.flatnonzero(firsts == np.arange(len(firsts)))


def count_repeats(keys: Array) -> int:
    return int(np.count_nonzero(np.diff(np.sort(keys)) == 0))


def row_keys(values: Array) -> Array:
    """One whole number for each row, from its bits: a float product could round two ways."""
    # In halves, since a whole number's bits are all at the top, where a product loses them.
    halves = np.ascontiguousarray(values).view(np.uint32)
    return np.einsum("ij,j->i", halves, _mixers(halves.shape[1]), dtype=np.uint64)


@lru_cache(maxsize=1)
def _mixers(count: int) -> Array:
    return np.random.default_rng(0).integers(2**63, size=count, dtype=np.uint64) | 1


def _count_originals(distinct: Array, counts: Array) -> Array:
    """Of the ``counts`` occurrences of each distinct row, how many are independent."""
    divisor = int(np.gcd.reduce(counts))
    # Each count is a multiple of the divisor with a probability of about 1 / divisor.
    if len(counts) >= _MIN_DISTINCT_ROWS and divisor ** -len(counts) < _SIGNIFICANCE_LEVEL:
        counts = counts // divisor
    is_repeated = counts > 1
    if is_repeated.sum() < _MIN_REPEATED_ROWS:
        return counts
    distinct = select_informative_columns(distinct)
    if distinct.shape[1] == 1 and _are_levels(counts):
        return counts
    is_usual = counts <= _STATE_MULTIPLE * np.median(counts[is_repeated])
    probabilities = np.ones(len(counts))
    probabilities[is_usual] = estimate_repeat_probabilities(distinct[is_usual], counts[is_usual])
    is_rare = probabilities < _MAX_RARE_PROBABILITY
    rare_repeats = counts[is_rare & is_repeated]
    if len(rare_repeats) < _MIN_REPEATED_ROWS:
        return counts
    probability = _SAFETY_FACTOR * probabilities[is_rare].mean()
    if special.bdtrc(len(rare_repeats) - 1, is_rare.sum(), probability) > _SIGNIFICANCE_LEVEL:
        return counts
    # Rare rows show how many times a row was copied, and common ones were copied as often.
    return np.where(is_rare, 1, np.maximum(counts // int(np.median(rare_repeats)), 1))


def _are_levels(counts: Array) -> bool:
    """Whether one column's irregular values, such as prices, may be all that it can take.

    A resampled measurement has many values, with small and similar ``counts``.
    """
    return bool(
        len(counts) < _MIN_COPIED_VALUES
        or counts.mean() > _MAX_MEAN_COPIES
        or counts.var() > _MAX_DISPERSION * counts.mean()
    )
