"""Each training row's nearest others, kept so that a few more rows cost no new search."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly.anomaly.neighbors.search.index import Index
from priorly.arrays import Array

# Past this share of new rows, mending the lists saves little.
_MOST_NEW_SHARE = 0.25


@dataclass(frozen=True)
class OwnNeighbours:
    """Ascending ``distances`` and their ``positions``, as (n, k). The last of each is a spare.

    No row that is off a list is nearer than its one of ``floors``.
    """

    distances: Array
    positions: Array
    floors: Array

    @classmethod
    def search(cls, index: Index, k: int) -> Self:
        distances, positions = index.query_own(min(k + 1, len(index) - 1))
        return cls(distances, positions, distances[:, -1].copy())

    def mended(self, index: Index, k: int, places: Array, shrinkage: float) -> Self:
        """What `search` gives for the first ``k``, where these rows lie at ``places`` in ``index``.

        No distance between them is now less than ``shrinkage`` times what it was.
        """
        new = np.setdiff1d(np.arange(len(index)), places, assume_unique=True)
        if self.positions.shape[1] != k + 1 or len(new) > _MOST_NEW_SHARE * len(places):
            return self.search(index, k)
        shortlist = places[self.positions]
        if len(new):
            shortlist = np.hstack([shortlist, index.nearest_among(new, places, k + 1)])
        shape = len(index), k + 1
        distances, positions = np.zeros(shape), np.zeros(shape, np.intp)
        distances[places], positions[places] = index.rank_own(places, shortlist, k + 1)
        floors = np.zeros(len(index))
        floors[places] = np.minimum(self.floors * shrinkage, distances[places, -1])
        (in_doubt,) = np.nonzero(distances[:, k - 1] >= floors)
        distances[in_doubt], positions[in_doubt] = index.query_own(k + 1, in_doubt)
        floors[in_doubt] = distances[in_doubt, -1]
        return type(self)(distances, positions, floors)

    def renumbered(self, names: Array) -> Self:
        """With the row at each position moved to that one of ``names``."""
        order = np.argsort(names)
        return type(self)(self.distances[order], names[self.positions[order]], self.floors[order])
