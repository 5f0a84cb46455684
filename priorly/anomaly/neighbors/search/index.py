"""The nearest rows to a query, with equal distances in order of position.

A screen shortlists rows and the shortlist is ranked by exact distances. That answer stands only
if every row left out is provably farther, so it does not depend on which screen gave it.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from priorly.anomaly.neighbors.search.copies import Copies
from priorly.anomaly.neighbors.search.minkowski import distances_to
from priorly.anomaly.neighbors.search.screens import PairScreen, ProductScreen, Screen, TreeScreen
from priorly.arrays import Array, row_blocks
from priorly.threads import run_in_threads

_SHORTLIST_VALUES = 2**19
# Small enough to keep every core busy to the end.
_MOST_BATCH_QUERIES = 1024
_GROWTH = 4
# Past this share of the rows, ranking a shortlist costs more than a finer screen.
_LONGEST_SHARE = 1 / 8
# A floor this close to the last neighbour is a tie; a lower one means that the screen is blurred.
_TIE_RATIO = 0.99


class Index:
    """Exact neighbours among finite (n, d) rows, by the Minkowski distance of ``order``.

    It keeps the rows, which must not change.
    """

    def __init__(self, rows: Array, order: float = 2.0) -> None:
        self._copies = Copies(rows)
        self._rows = np.ascontiguousarray(rows[self._copies.firsts] if self._copies else rows)
        self._order = float(order)
        self._screen = _fastest_screen(self._rows, self._order)

    def __len__(self) -> int:
        return len(self._copies.group_of)

    def query(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Distances and positions, both (m, k), of each query's nearest rows, ascending."""
        return self._copies.expand(*self._search(queries, min(k, len(self._rows))), k)

    def query_own(self, k: int, which: Array | None = None) -> tuple[Array, Array]:
        """As ``query`` for the rows at ``which`` (all), each without itself but with its copies."""
        which = np.arange(len(self)) if which is None else which
        groups, spread = np.unique(self._copies.group_of[which], return_inverse=True)
        asked = self._rows if len(groups) == len(self._rows) else self._rows[groups]
        distances, positions = (found[spread] for found in self.query(asked, k + 1))
        is_other = positions != which[:, None]
        # A row's earlier copies can crowd it out of its own list.
        is_other[is_other.all(axis=1), -1] = False
        return distances[is_other].reshape(-1, k), positions[is_other].reshape(-1, k)

    def nearest_among(self, candidates: Array, which: Array, k: int) -> Array:
        """For the rows at ``which``, the positions of at least the ``k`` nearest ``candidates``."""
        if len(candidates) <= k:
            return np.broadcast_to(candidates, (len(which), len(candidates)))
        among, asked = (self._rows[self._copies.group_of[part]] for part in (candidates, which))
        return candidates[Index(among, self._order).query(asked, k)[1]]

    def rank_own(self, which: Array, shortlist: Array, k: int) -> tuple[Array, Array]:
        """As ``query_own``, among the positions in each row's own ``shortlist``."""
        distances, positions = np.empty((len(which), k)), np.empty((len(which), k), np.intp)
        group_of = self._copies.group_of

        def rank(batch: Array) -> None:
            asked = self._rows[group_of[which[batch]]]
            distances[batch], positions[batch] = self._rank(asked, shortlist[batch], k, group_of)

        run_in_threads(rank, _batches(np.arange(len(which)), shortlist.shape[1]))
        return distances, positions

    def _search(self, queries: Array, k: int) -> tuple[Array, Array]:
        m, n = len(queries), len(self._rows)
        distances, positions, floors = np.empty((m, k)), np.empty((m, k), np.intp), np.empty(m)
        is_open = np.ones(m, bool)

        def try_shortlist(screen: Screen, count: int, batch: Array) -> None:
            asked = queries[batch]
            shortlist, floors[batch] = screen.shortlist(asked, count)
            distances[batch], positions[batch] = self._rank(asked, shortlist, k)

        def rank_all(batch: Array) -> None:
            every_row = np.broadcast_to(np.arange(n), (len(batch), n))
            distances[batch], positions[batch] = self._rank(queries[batch], every_row, k)

        for screen in self._screens():
            (pending,) = np.nonzero(is_open)
            count = k + screen.spare
            while len(pending) and count <= _LONGEST_SHARE * n:
                batches = _batches(pending, count + queries.shape[1])
                run_in_threads(partial(try_shortlist, screen, count), batches)
                is_open[pending] = floors[pending] <= distances[pending, -1]
                pending = pending[is_open[pending]]
                if isinstance(screen, ProductScreen):
                    pending = pending[floors[pending] >= _TIE_RATIO * distances[pending, -1]]
                count *= _GROWTH
            if not is_open.any():
                break
        run_in_threads(rank_all, _batches(np.flatnonzero(is_open), n + queries.shape[1]))
        return distances, positions

    def _screens(self) -> Iterator[Screen]:
        """Ever finer screens; the later ones are seldom needed, so they are not kept."""
        yield self._screen
        if isinstance(self._screen, ProductScreen):
            yield ProductScreen(self._rows, np.float64)
            yield PairScreen(self._rows, self._order)

    def _rank(
        self, queries: Array, shortlist: Array, k: int, group_of: Array | None = None
    ) -> tuple[Array, Array]:
        """``shortlist`` numbers the distinct rows, or with ``group_of`` all the rows."""
        shortlist = np.sort(shortlist, axis=1)
        groups = shortlist if group_of is None else group_of[shortlist]
        distances = distances_to(queries, self._rows, groups, self._order)
        kept = np.arange(len(queries))[:, None], np.argsort(distances, kind="stable")[:, :k]
        return distances[kept], shortlist[kept]


def _fastest_screen(rows: Array, order: float) -> Screen:
    n, width = rows.shape
    # A tree prunes well only if it is deep enough to split each column more than once.
    splits = math.log2(n) / width
    # Below order 1 a tree measures by order 1, a bound that loosens as the order falls.
    needed = 2 if order == 2 else 1.25 if order >= 1 else 3 if order >= 0.5 else math.inf
    if splits >= needed:
        return TreeScreen(rows, order)
    return ProductScreen(rows, np.float32) if order == 2 else PairScreen(rows, order)


def _batches(numbers: Array, width: int) -> Iterator[Array]:
    size = min(_SHORTLIST_VALUES, _MOST_BATCH_QUERIES * width)
    return (numbers[block] for block in row_blocks(len(numbers), width, size))
