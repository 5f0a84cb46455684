"""An undirected graph, and the shape that it gives the triangular factor of a precision.

Eliminating the vertices one at a time gives K = MᵀM, with a row of M for each vertex. That row is
free at the vertex and at its remaining neighbours. Where it meets a link that earlier eliminations
added, a *fill*, K's zero fixes it. A decomposable graph has an order with no fill.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array, csgraph

from priorly.arrays import Array


@dataclass(frozen=True)
class Step:
    """The elimination of one vertex."""

    vertex: int
    neighbours: Array
    fills: Array

    @cached_property
    def support(self) -> Array:
        """The columns of this row of the factor: the neighbours, the fills, and then the vertex."""
        return np.concatenate([self.neighbours, self.fills, [self.vertex]])

    @property
    def at_fills(self) -> slice:
        return slice(len(self.neighbours), -1)


@dataclass(frozen=True)
class Graph:
    """``adjacency`` is boolean and symmetric, and false on its diagonal.

    Of vertices that add equal fill, the one with the least ``delays``, in [0, 1), goes first.
    """

    adjacency: Array
    delays: Array | float = 0.0

    @property
    def width(self) -> int:
        return len(self.adjacency)

    @cached_property
    def is_free(self) -> Array:
        """The entries of a precision that are not held at zero."""
        return self.adjacency | np.eye(self.width, dtype=bool)

    @property
    def is_complete(self) -> bool:
        return bool(self.is_free.all())

    @property
    def is_decomposable(self) -> bool:
        return not any(len(step.fills) for step in self.steps)

    @cached_property
    def steps(self) -> list[Step]:
        """Each takes the vertex that adds the fewest fills."""
        links, steps = self.adjacency.astype(np.float32), []
        added = _unlinked_pairs(links, np.arange(self.width))
        for _ in range(self.width):
            vertex = int(np.argmin(added + self.delays))
            around = np.flatnonzero(links[vertex])
            is_own = self.adjacency[vertex, around]
            steps.append(Step(vertex, around[is_own], around[~is_own]))
            links[vertex] = links[:, vertex] = 0
            if added[vertex]:
                links[np.ix_(around, around)] = 1 - np.eye(len(around))
                changed = np.union1d(around, np.flatnonzero(links[around].any(axis=0)))
            else:
                changed = around[added[around] > 0]
            added[changed], added[vertex] = _unlinked_pairs(links, changed), np.inf
        return steps

    @cached_property
    def parts(self) -> list[list[Step]]:
        """Sets of steps that fills tie together. Their rows are independent of all the others."""
        ties = [(step.vertex, step.vertex) for step in self.steps]
        for step in self.steps:
            # Two unlinked columns of this row meet again in the row of whichever goes first.
            ends = step.support[np.argwhere(~self.is_free[np.ix_(step.support, step.support)])]
            first = np.where(self._turns[ends[:, 0]] < self._turns[ends[:, 1]], *ends.T)
            ties += [(step.vertex, other) for other in np.unique(first)]
        _, codes = csgraph.connected_components(
            coo_array((np.ones(len(ties)), tuple(np.array(ties).T))), directed=False
        )
        parts: dict[int, list[Step]] = {}
        for step in self.steps:
            parts.setdefault(codes[step.vertex], []).append(step)
        return list(parts.values())

    def covering_cliques(self) -> list[Array]:
        """Maximal cliques that hold every vertex and edge between them."""
        uncovered, cliques = self.is_free.copy(), []
        while uncovered.any():
            members = list(set(np.argwhere(uncovered)[0]))
            while (common := np.flatnonzero(self.adjacency[members].all(axis=0))).size:
                members.append(common[uncovered[np.ix_(members, common)].sum(axis=0).argmax()])
            uncovered[np.ix_(members, members)] = False
            cliques.append(np.sort(members))
        return cliques

    @cached_property
    def _turns(self) -> Array:
        return np.argsort([step.vertex for step in self.steps])


def _unlinked_pairs(links: Array, vertices: Array) -> Array:
    """Among the neighbours of each of ``vertices``, counted in both directions."""
    rows = links[vertices]
    degrees = rows.sum(axis=1, dtype=float)
    return degrees * (degrees - 1) - (rows @ links * rows).sum(axis=1, dtype=float)
