"""The sufficient statistics of Gaussian rows."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np

from priorly.arrays import Array, centred_blocks, diagonal, outer, row_blocks
from priorly.families.rows import GroupedRows
from priorly.threads import in_threads, shares_of_rows

_ORIGIN_SAMPLE = 256
_BLOCK_VALUES = 2**16
_FEWEST_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Moments:
    """Total weight, mean and centred scatter. Leading axes are groups.

    The mean is held as ``origin + offset``, so that rows near 1e9 lose no digits as batches merge.
    """

    weight: Array
    origin: Array
    offset: Array
    scatter: Array

    @classmethod
    def of(cls, values: Array, weights: Array | None = None) -> Self:
        """Summarise (n, D) rows in one pass, in bounded blocks."""

        def of_share(share: slice) -> Any:
            return cls._of_blocks(values[share], None if weights is None else weights[share])

        return reduce(cls.merge, in_threads(of_share, shares_of_rows(*values.shape)))

    @classmethod
    def _of_blocks(cls, values: Array, weights: Array | None) -> Self:
        rows, width = values.shape
        weight = float(rows if weights is None else weights.sum())
        total, scatter = np.zeros(width), np.zeros((width, width))
        if weight == 0:
            return cls(np.asarray(0.0), total, total, scatter)
        origin = _near_mean(values, weights)
        block_rows = max(_BLOCK_VALUES // max(1, width), _FEWEST_BLOCK_ROWS)
        ones = np.ones(min(rows, block_rows))
        for block, centred in centred_blocks(values, origin, block_rows):
            weighted = centred if weights is None else centred * weights[block, None]
            # Unlike @, dot lets other threads run even when its answer is small.
            total += np.dot(ones[: len(centred)], weighted)
            scatter += np.dot(weighted.T, centred)
        offset = total / weight
        return cls(np.asarray(weight), origin, offset, scatter - weight * outer(offset))

    @classmethod
    def of_groups(cls, values: Array, rows: GroupedRows) -> Self:
        """``values`` has a row for each of ``rows``."""
        weight, width = rows.weight, values.shape[1]
        origin = np.zeros((rows.count, width))
        # Any row of a group will do to centre on, so long as it counts.
        counted = slice(None) if rows.weights is None else rows.weights > 0
        origin[rows.codes[counted]] = values[counted]
        centred = (values - origin[rows.codes]).T.copy()
        offset = rows.total(centred.T) / np.where(weight > 0, weight, 1)[:, None]
        centred -= offset.T[:, rows.codes]
        scatter = np.empty((rows.count, width, width))
        for i, j in zip(*np.triu_indices(width), strict=True):
            scatter[:, i, j] = scatter[:, j, i] = rows.total(centred[i] * centred[j])
        return cls(weight, origin, offset, scatter)

    @property
    def mean(self) -> Array:
        return self.origin + self.offset

    @property
    def covariance(self) -> Array:
        """With divisor n - 1."""
        return self.scatter / np.maximum(1, self.weight - 1)[..., None, None]

    @property
    def log_base(self) -> Array:
        """The part of the log likelihood that no parameter touches."""
        return -0.5 * self.weight * self.origin.shape[-1] * np.log(2 * np.pi)

    def distance_from(self, point: Array) -> Array:
        """``mean - point``, without rounding the mean first."""
        return (self.origin - point) + self.offset

    def merge(self, other: Self) -> Self:
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1)
        # The heavier side lends its origin, so the offset stays small.
        origin = np.where((share > 0.5)[..., None], other.origin, self.origin)
        mine, theirs = self.distance_from(origin), other.distance_from(origin)
        offset = (self.weight / np.where(weight > 0, weight, 1))[..., None] * mine
        between = (self.weight * share)[..., None, None] * outer(theirs - mine)
        scatter = self.scatter + other.scatter + between
        return type(self)(weight, origin, offset + share[..., None] * theirs, scatter)

    def scaled(self, factor: Any) -> Self:
        """As if every row's weight were multiplied by ``factor``, or by its own group's."""
        scatter = np.asarray(factor)[..., None, None] * self.scatter
        # The origin follows the mean, or a far row would cost digits long after it has faded.
        origin = self.mean
        offset = self.distance_from(origin)
        return type(self)(np.asarray(factor * self.weight), origin, offset, scatter)

    def matches(self, other: Self) -> bool:
        """Whether both could be of the same rows, but for rounding."""
        units = np.sqrt(np.abs(diagonal(self.scatter)))
        gap = self.distance_from(other.origin) - other.offset
        return bool(
            np.isclose(self.weight, other.weight, rtol=1e-10, atol=0)
            and (np.abs(gap) * np.sqrt(self.weight) <= 1e-8 * units).all()
            and (np.abs(self.scatter - other.scatter) <= 1e-8 * outer(units)).all()
        )


def _near_mean(values: Array, weights: Array | None) -> Array:
    """A point near enough to the mean to centre on, and equal to it in a constant column."""
    if weights is None:
        sample = values[:: max(1, len(values) // _ORIGIN_SAMPLE)]
        return sample[0] + (sample - sample[0]).sum(axis=0) / len(sample)
    anchor = values[np.argmax(weights)]
    blocks = row_blocks(*values.shape)
    return anchor + sum(weights[b] @ (values[b] - anchor) for b in blocks) / weights.sum()
