"""The mean distance to the nearest normal rows, on standardised columns."""

from dataclasses import dataclass

import numpy as np

from priorly import limits
from priorly.anomaly.calibration.held_out import HeldOutDistances
from priorly.anomaly.fit import OneClassFit
from priorly.anomaly.neighbors.search import Index, OwnNeighbours
from priorly.anomaly.standardiser import FLAT_SHARE, Standardiser, variance_shares
from priorly.arrays import Array, row_blocks
from priorly.progress import track

# A row that widens no column's sd by more than 1% is held out at the scales of the whole table.
_HARMLESS_SHARE = 0.98
# Standardising rounds each value anew.
_ROUNDING_MARGIN = 1 - 1e-6


@dataclass(frozen=True)
class Earlier:
    """The neighbours of the first rows, on the ``scales`` of a fit to them."""

    own: OwnNeighbours
    scales: Standardiser


class NearestRows:
    def __init__(self, values: Array, standardiser: Standardiser, k: int, order: float) -> None:
        self.standardiser, self.k = standardiser, k
        self.standard = self._standardise(values)
        self.index = Index(self.standard, order)

    def nearest(self, values: Array) -> tuple[Array, Array]:
        """Distances and positions, as (m, k). Each distance includes the row's charge."""
        distances, positions = self.index.query(self._standardise(values), self.k)
        return _with_charge(distances, self.standardiser.charge(values)), positions

    def score(self, values: Array) -> Array:
        blocks = row_blocks(len(values), max(self.k, values.shape[1]), 2**23)
        return np.concatenate(
            [[], *(self.nearest(values[b])[0].mean(axis=1) for b in track(blocks))]
        )

    def _standardise(self, values: Array) -> Array:
        standard = self.standardiser.standardise(values)
        return standard if standard.shape[1] else np.zeros((len(values), 1))


class NearestRowsFit(OneClassFit):
    why_not_modelled = "distances to neighbours have no textbook law"
    held_out_law = HeldOutDistances
    _searched: Earlier | None = None

    def __init__(self, values: Array, k: int, order: float, earlier: Earlier | None) -> None:
        self._values, self._order, self._earlier = values, order, earlier
        # Past half the rows, the last neighbours of a held-out row are far worse than a new row's.
        self.rows = NearestRows(values, Standardiser.of(values), min(k, len(values) // 2), order)
        self.min_refit_rows = 2 * self.rows.k

    @property
    def values(self) -> Array:
        return self._values

    def score(self, values: Array) -> Array:
        return self.rows.score(values)

    def handover(self) -> Earlier | None:
        """What a fit on more rows can start from."""
        return self._earlier or self._searched

    def score_held_out(self, fold: Array) -> Array:
        rest = np.delete(self._values, fold, axis=0)
        refit = NearestRows(rest, Standardiser.lenient(rest, len(fold)), self.rows.k, self._order)
        return refit.score(self._values[fold])

    def _leave_one_out(self) -> Array:
        standard, k = self.rows.standard, self.rows.k
        count = len(standard)
        scores = self._search().distances[:, :k].mean(axis=1)
        # A row that helped to set the scales would look nearer than a new row like it.
        largest = np.maximum(standard.max(axis=1), -standard.min(axis=1))
        for row in track(
            np.flatnonzero(variance_shares(largest, count) < _HARMLESS_SHARE).tolist()
        ):
            shares = variance_shares(standard[row], count)
            if shares.min() < FLAT_SHARE:
                scores[row] = self._score_flattening(row, shares < FLAT_SHARE, shares)
            else:
                scores[row] = self._distances_from(row, 1 / np.sqrt(shares)).mean()
        return scores

    def _search(self) -> OwnNeighbours:
        index, k, now = self.rows.index, self.rows.k, self.rows.standardiser
        if self._earlier is None or (shrinkage := _shrinkage(self._earlier.scales, now)) == 0:
            own = OwnNeighbours.search(index, k)
        else:
            own = self._earlier.own
            own = own.mended(index, k, np.arange(len(own.floors)), shrinkage)
        self._earlier, self._searched = None, Earlier(own, now)
        return own

    def _score_flattening(self, row: int, is_flat: Array, shares: Array) -> float:
        """Of a row without which some columns barely vary, or not at all."""
        flat = np.flatnonzero(self.rows.standardiser.rounding.varies)[is_flat]
        without = Standardiser.lenient(np.delete(self._values[:, flat], row, axis=0), 1)
        own = self._values[[row]][:, flat]
        charge = without.charge(own) + np.square(without.standardise(own)).sum()
        stretches = np.where(is_flat, 0, 1 / np.sqrt(np.maximum(shares, FLAT_SHARE)))
        return float(_with_charge(self._distances_from(row, stretches)[None], charge).mean())

    def _distances_from(self, row: int, stretches: Array) -> Array:
        standard, k = self.rows.standard, self.rows.k
        gaps = (standard - standard[row]) * stretches
        distances = np.linalg.norm(gaps, self._order, axis=1)
        distances[row] = np.inf
        return np.partition(distances, k - 1)[:k]


def _shrinkage(before: Standardiser, after: Standardiser) -> float:
    """The least factor by which any distance has changed, or 0 if the columns in use have."""
    varies = after.rounding.varies
    if not varies.any() or (varies != before.rounding.varies).any():
        return 0.0
    return float((before.sds[varies] / after.sds[varies]).min()) * _ROUNDING_MARGIN


def _with_charge(distances: Array, charges: Array) -> Array:
    return np.minimum(np.hypot(distances, np.sqrt(charges)[:, None]), limits.MAGNITUDE)
