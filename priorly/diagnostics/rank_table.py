"""Spearman's rho of a table of tied pairs, under any weights on its cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from priorly.arrays import Array, row_blocks

# With more cells than this the posterior is normal, to well within the error of its draws.
_MOST_DRAWN_CELLS = 2000
_PRIOR_ROWS = 0.5


@dataclass(frozen=True)
class RankTable:
    """The distinct pairs: their ``levels`` (2, cells) among x's and y's values, and ``counts``.

    ``corners`` (2, 4 or 0) are the levels of the prior's pairs.
    """

    levels: Array
    counts: Array
    corners: Array

    @classmethod
    def of(cls, x: Array, y: Array) -> Self:
        (across, x_ends), (down, y_ends) = _levels(x), _levels(y)
        height = down.max() + 1
        cells, _, counts = _distinct(across * height + down)
        corners = np.array([[a, b] for a in x_ends for b in y_ends], np.intp).reshape(-1, 2).T
        return cls(np.array(np.divmod(cells, height)), counts, corners)

    @property
    def rho(self) -> float:
        x, y = self._ranks
        return float(12 * (self._shares * x) @ y)

    @property
    def bounds(self) -> tuple[float, float]:
        """With the margins sorted oppositely, and alike."""
        x, y = self._margins
        return -_rho_of_sorted(x, y[::-1]), _rho_of_sorted(x, y)

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        """Under Dirichlet weights on the rows, and on the prior's."""
        if len(self.counts) > _MOST_DRAWN_CELLS:
            return np.clip(rng.normal(self.rho, self._linearised_sd(), size), -1, 1)
        levels = np.hstack([self.levels, self.corners])
        masses = np.append(self.counts, np.full(self.corners.shape[1], self._prior_rows))
        cells = np.arange(len(masses))
        sums = [sparse.csr_array((np.ones(len(cells)), (own, cells))) for own in levels]
        drawn = np.empty(size)
        for block in row_blocks(size, len(masses), 2**17):
            shares = rng.dirichlet(masses, block.stop - block.start).T.copy()
            x, y = (_mid_ranks(add @ shares)[own] for add, own in zip(sums, levels, strict=True))
            drawn[block] = 12 * np.einsum("ij,ij,ij->j", shares, x, y)
        return drawn

    @property
    def _prior_rows(self) -> float:
        """They fade where zeros are few, since a pair that disagrees would then sway rho."""
        zeros = (
            margin[at[:1]].sum() for margin, at in zip(self._margins, self.corners, strict=True)
        )
        return _PRIOR_ROWS * max(zeros) ** 2

    @cached_property
    def _shares(self) -> Array:
        return self.counts / self.counts.sum()

    @cached_property
    def _margins(self) -> list[Array]:
        return [np.bincount(own, self.counts) / self.counts.sum() for own in self.levels]

    @cached_property
    def _ranks(self) -> list[Array]:
        return [_mid_ranks(m)[own] for m, own in zip(self._margins, self.levels, strict=True)]

    def _linearised_sd(self) -> float:
        """A cell's weight acts on its own term, and on the rank of each cell above it."""
        shares, (x, y) = self._shares, self._ranks
        slopes = x * y
        for own, other in zip(self.levels, (y, x), strict=True):
            slopes -= _mid_ranks(np.bincount(own, shares * other))[own]
        variance = shares @ np.square(slopes - shares @ slopes) / (self.counts.sum() + 1)
        return float(12 * np.sqrt(variance))


def _levels(values: Array) -> tuple[Array, list[Any]]:
    """Each value's place among the distinct ones. If some are zero: its place, and a usual one."""
    distinct, places, counts = _distinct(values)
    others = np.cumsum(counts * (distinct != 0))
    usual = np.searchsorted(others, others[-1] / 2)
    return places, [np.argmax(distinct == 0), usual] if others[-1] < len(values) else []


def _distinct(values: Array) -> tuple[Array, Array, Array]:
    """As `np.unique`, with places and counts. Small whole numbers need no sort."""
    if values.min() >= 0 and values.max() < 4 * len(values):
        whole = values.astype(np.intp, copy=False)
        if (whole == values).all():
            counts = np.bincount(whole)
            (distinct,) = np.nonzero(counts)
            return distinct, (np.cumsum(counts > 0) - 1)[whole], counts[distinct]
    return np.unique(values, return_inverse=True, return_counts=True)


def _mid_ranks(shares: Array) -> Array:
    """Centred, on the scale of 0 to 1, for levels with these shares along the first axis."""
    return np.cumsum(shares, axis=0) - (shares + 1) / 2


def _rho_of_sorted(x: Array, y: Array) -> float:
    """12 ∫ of the product of two margins' mid-ranks, each a step function of the quantile."""
    x_edges, y_edges = np.append(0, np.cumsum(x)), np.append(0, np.cumsum(y))
    integrals = np.interp(x_edges, y_edges, y_edges * (y_edges - 1) / 2)
    return float(12 * _mid_ranks(x) @ np.diff(integrals))
