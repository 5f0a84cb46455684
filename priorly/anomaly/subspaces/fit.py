"""One score from many members, and its held-out values."""

from collections.abc import Iterable, Sequence

import numpy as np

from priorly import limits
from priorly.anomaly.calibration.held_out import HeldOutDistances
from priorly.anomaly.fit import OneClassFit
from priorly.anomaly.subspaces.members import Member
from priorly.arrays import Array
from priorly.progress import track


class EnsembleFit(OneClassFit):
    """The weighted power mean, of order 4, of the members' distances, each in its own unit.

    A held-out row is held out of every member, and of every unit.
    """

    why_not_modelled = "a mean over subspaces has no textbook law"
    held_out_law = HeldOutDistances

    def __init__(self, values: Array, members: Sequence[Member], weights: Array) -> None:
        self._values, self.members, self._weights = values, members, weights
        self.blocks = max(member.blocks for member in members)
        self.min_refit_rows = max(member.min_refit_rows for member in members)

    @property
    def values(self) -> Array:
        return self._values

    def score(self, values: Array) -> Array:
        return self._pool(m.distances(values) / m.unit for m in track(self.members))

    def score_held_out(self, fold: Array) -> Array:
        return self._pool(m.held_out(fold) / m.unit_without(fold) for m in self.members)

    def contributions(self, values: Array) -> Array:
        """Each member's part of the score, split among its columns, as (m, d)."""
        scores, parts = self.score(values), np.zeros(values.shape)
        for member, weight in zip(track(self.members), self._weights, strict=True):
            ratios = np.minimum(member.distances(values) / member.unit, limits.MAGNITUDE)
            own = weight * (ratios / np.where(scores > 0, scores, 1)) ** 4 * scores
            parts[:, member.columns] += own[:, None] * member.shares(values)
        return parts

    def _leave_one_out(self) -> Array:
        return self._pool(m.left_out / m.units_without_each() for m in track(self.members))

    def _pool(self, by_member: Iterable[Array]) -> Array:
        root = np.zeros(())
        for ratios, weight in zip(by_member, self._weights, strict=True):
            # A fourth power could overflow.
            root = np.hypot(root, weight**0.5 * np.minimum(ratios, limits.MAGNITUDE) ** 2)
        return np.sqrt(root)
