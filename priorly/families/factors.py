"""The sufficient statistics of a regression: a triangular factor of [design, response]."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np

from priorly.arrays import Array, diagonal, outer, root_of_sum, row_blocks, square
from priorly.families.rows import GroupedRows, Rows
from priorly.threads import in_threads, shares_of_rows

# Cross-products are far quicker than QR, and lose the digits of 1 / their least eigenvalue.
_WELL_CONDITIONED = 1e-3
_BLOCK_VALUES, _FEWEST_BLOCK_ROWS = 2**15, 512
_MOST_PADDING = 4


@dataclass(frozen=True)
class Factor:
    """``root @ root.T`` is the matrix of weighted cross-products. Leading axes are groups."""

    weight: Any
    root: Array

    @classmethod
    def of(cls, rows: Rows) -> Self:
        shares = shares_of_rows(*rows.all_sizes.shape)
        return cls(rows.weight, reduce(root_of_sum, in_threads(lambda s: _root(rows[s]), shares)))

    @classmethod
    def of_groups(cls, rows: GroupedRows) -> Self:
        order, lengths = np.argsort(rows.codes), np.bincount(rows.codes, minlength=rows.count)
        table, starts = _table(rows)[order], np.cumsum(lengths) - lengths
        roots = np.zeros((rows.count, *_no_root(rows).shape))
        # Groups of like length are padded with zeros, and factored together.
        classes = np.ceil(np.log(np.maximum(lengths, 1)) / np.log(_MOST_PADDING))
        for chosen in (np.flatnonzero(classes == one) for one in np.unique(classes)):
            steps = np.arange(lengths[chosen].max())
            padded = table.take(starts[chosen, None] + steps, axis=0, mode="clip")
            padded *= (steps < lengths[chosen, None])[..., None]
            roots[chosen] = root_of_sum(padded.mT, _no_root(rows))
        return cls(rows.weight, roots)

    @property
    def log_base(self) -> Any:
        return -0.5 * self.weight * np.log(2 * np.pi)

    def merge(self, other: Self) -> Self:
        return type(self)(self.weight + other.weight, root_of_sum(self.root, other.root))

    def scaled(self, factor: Any) -> Self:
        """As if every row's weight were multiplied by ``factor``, or by its own group's."""
        return type(self)(factor * self.weight, np.sqrt(factor)[..., None, None] * self.root)

    def matches(self, other: Self) -> bool:
        """Whether both could be of the same rows, but for rounding."""
        mine, theirs = square(self.root), square(other.root)
        is_near = np.abs(mine - theirs) <= 1e-10 * outer(np.sqrt(diagonal(mine)))
        return bool(np.allclose(self.weight, other.weight, rtol=1e-10, atol=0) and is_near.all())


def _root(rows: Rows) -> Array:
    design, response = rows.all_sizes, rows.values
    weighted = design if rows.weights is None else design * rows.weights[:, None]
    products = _no_root(rows)
    products[:-1, :-1] = np.dot(weighted.T, design)
    products[-1, :-1] = products[:-1, -1] = np.dot(response, weighted)
    products[-1, -1] = rows.total(response**2)
    units = np.sqrt(diagonal(products))
    if units.min() > 1e-140 and np.linalg.eigvalsh(products / outer(units))[0] > _WELL_CONDITIONED:
        return np.linalg.cholesky(products)
    root, step = (
        _no_root(rows),
        max(_BLOCK_VALUES // len(units), _FEWEST_BLOCK_ROWS, 4 * len(units)),
    )
    for block in row_blocks(len(rows), 1, step):
        root = root_of_sum(_table(rows[block]).T, root)
    return root


def _table(rows: Rows) -> Array:
    table = np.column_stack([rows.all_sizes, rows.values])
    return table if rows.weights is None else table * np.sqrt(rows.weights)[:, None]


def _no_root(rows: Rows) -> Array:
    return np.zeros(2 * (rows.all_sizes.shape[1] + 1,))
