"""Identical rows, which are searched once and then counted as often as they occur."""

import numpy as np

from priorly.anomaly.copies import count_repeats, row_keys
from priorly.arrays import Array, row_blocks


class Copies:
    """Groups of identical rows, numbered in order of their ``firsts`` positions."""

    def __init__(self, rows: Array) -> None:
        if not count_repeats(row_keys(rows)):
            self.firsts = self.group_of = np.arange(len(rows))
            return
        keys = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
        _, firsts, labels = np.unique(keys, return_index=True, return_inverse=True)
        self.firsts, self.group_of, self._sizes = np.unique(
            firsts[labels], return_inverse=True, return_counts=True
        )
        self._members = np.argsort(self.group_of, kind="stable")
        self._starts = np.cumsum(self._sizes) - self._sizes

    def __bool__(self) -> bool:
        return len(self.firsts) < len(self.group_of)

    def expand(self, distances: Array, groups: Array, k: int) -> tuple[Array, Array]:
        """The ``k`` nearest rows, given the ``k`` nearest groups or all that there are."""
        if not self:
            return distances, groups
        nearest, positions = np.empty((len(groups), k)), np.empty((len(groups), k), np.intp)
        for block in row_blocks(len(groups), k * min(k, int(self._sizes.max())), 2**20):
            nearest[block], positions[block] = self._expand(distances[block], groups[block], k)
        return nearest, positions

    def _expand(self, distances: Array, groups: Array, k: int) -> tuple[Array, Array]:
        sizes = self._sizes[groups]
        # The members of equally distant groups interleave, so they share one tier.
        opens_tier = np.ones(groups.shape, bool)
        opens_tier[:, 1:] = distances[:, 1:] != distances[:, :-1]
        nearer = np.maximum.accumulate(opens_tier * (sizes.cumsum(axis=1) - sizes), axis=1)
        taken = np.clip(k - nearer, 0, sizes).ravel()
        offsets = taken.cumsum() - taken
        source = np.repeat(np.arange(groups.size), taken)
        within = np.arange(len(source)) - offsets[source]
        positions = self._members[self._starts[groups.ravel()[source]] + within]
        ranking = np.argsort(opens_tier.cumsum()[source] * len(self._members) + positions)
        kept = ranking[offsets[:: groups.shape[1], None] + np.arange(k)]
        return distances.ravel()[source[kept]], positions[kept]
