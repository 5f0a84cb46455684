"""Tables of statistics, with one segment at each place along the leading axis."""

import math
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any

import numpy as np

from priorly.arrays import Array


def map_fields(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Apply ``function`` to corresponding arrays of statistics, which may be nested."""
    if (names := _get_field_names(first.__class__)) is None:
        return function(first, *others)
    groups = zip(*map(attrgetter(*names), (first, *others)), strict=True)
    # Testing for arrays here saves a recursive call for each.
    mapped = [
        function(*g) if type(g[0]) is np.ndarray else map_fields(function, *g) for g in groups
    ]
    return type(first)(*mapped)


def take(table: Any, chosen: Any) -> Any:
    return map_fields(lambda part: np.asarray(part).take(chosen, axis=0), table)


def join(*tables: Any) -> Any:
    return map_fields(lambda *parts: np.concatenate(parts), *tables)


def flattened(table: Any) -> Array:
    """A row of numbers for each segment."""
    return np.hstack([part.reshape(len(part), math.prod(part.shape[1:])) for part in _parts(table)])


def unflattened(numbers: Array, like: Any) -> Any:
    """``like`` is any table of the same kind."""
    shapes = [part.shape[1:] for part in _parts(like)]
    pieces = iter(np.split(numbers, np.cumsum([math.prod(shape) for shape in shapes])[:-1], axis=1))
    return map_fields(lambda part: next(pieces).reshape(len(numbers), *part.shape[1:]), like)


@lru_cache(maxsize=128)
def stretches(count: int) -> tuple[Array, Array]:
    """The first row and the length of every stretch of ``count`` rows, shortest first."""
    extra_rows, from_end = np.triu_indices(count)
    return from_end - extra_rows, extra_rows + 1


def place_of(first: Any, length: Any, count: int) -> Array:
    """In `stretches`."""
    return first + (length - 1) * count - (length - 1) * (length - 2) // 2


def of_all_stretches(each: Any, count: int) -> Any:
    """The statistics of `stretches`, from those of each row.

    Each round doubles the longest. Differences of running sums would lose digits, and not every
    statistic is a sum.
    """
    table = each
    for heads, tails in _halves(count):
        table = join(table, take(table, heads).merge(take(table, tails)))
    return table


def running(each: Any, count: int) -> Any:
    """The statistics of the first row, of the first two, and so on."""
    table, rows, known = each, np.arange(count), 1
    while known < count:
        longer = take(table, rows[:-known]).merge(take(table, rows[known:]))
        table, known = join(take(table, rows[:known]), longer), 2 * known
    return table


@lru_cache(maxsize=128)
def _halves(count: int) -> list[tuple[Array, Array]]:
    (firsts, lengths), rounds, known = stretches(count), [], 1
    while known < count:
        is_new = (lengths > known) & (lengths <= 2 * known)
        first, rest = firsts[is_new], lengths[is_new] - known
        rounds.append((place_of(first, known, count), place_of(first + known, rest, count)))
        known *= 2
    return rounds


def _parts(table: Any) -> Iterator[Array]:
    if (names := _get_field_names(table.__class__)) is None:
        yield np.asarray(table)
    else:
        for name in names:
            yield from _parts(getattr(table, name))


@cache
def _get_field_names(table_type: Any) -> tuple[str, ...] | None:
    return tuple(field.name for field in fields(table_type)) if is_dataclass(table_type) else None
