"""The base detectors' own fits, with scores that are distances and answers for every row."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from priorly import limits
from priorly.anomaly.fit import OneClassFit
from priorly.anomaly.hotelling import wide
from priorly.anomaly.hotelling.fits import GaussianFit, WideFit, fit_t_squared
from priorly.anomaly.neighbors.one_class import NearestRowsFit
from priorly.anomaly.neighbors.search.copies import Copies
from priorly.anomaly.rows import Rows
from priorly.anomaly.standardiser import Standardiser
from priorly.arrays import Array
from priorly.families.moments import Moments
from priorly.inputs import Table

_MOST_USUAL_DISTANCES = 5


class Member(ABC):
    """One detector, on the ``columns`` of one mask. Its methods take whole rows."""

    _fit: OneClassFit

    def __init__(self, mask: Array) -> None:
        self.columns = np.flatnonzero(mask)

    @property
    def blocks(self) -> int:
        return self._fit.blocks

    @property
    def min_refit_rows(self) -> float:
        return self._fit.min_refit_rows

    def distances(self, values: Array) -> Array:
        return self._as_distances(self._fit.score(self._own(values)))

    def held_out(self, fold: Array) -> Array:
        """The distances of the rows at these positions, from a fit on all the others."""
        return self._as_distances(self._fit.score_held_out(fold))

    @cached_property
    def left_out(self) -> Array:
        return self._leave_one_out()

    @cached_property
    def unit(self) -> float:
        """The mean held-out distance. The added 1 / n keeps it above 0 where all rows repeat."""
        return float(self._tamed.mean()) + 1 / len(self._tamed)

    def unit_without(self, fold: Array) -> float:
        return float(np.delete(self._tamed, fold).mean()) + 1 / len(self._tamed)

    def units_without_each(self) -> Array:
        count = len(self._tamed)
        return (self._tamed.sum() - self._tamed) / (count - 1) + 1 / count

    def shares(self, values: Array) -> Array:
        """Of each row's distance, by own column. They sum to 1."""
        parts = np.clip(self._parts(self._own(values)), np.finfo(float).tiny, limits.MAGNITUDE**2)
        return parts / parts.sum(axis=1, keepdims=True)

    @cached_property
    def _tamed(self) -> Array:
        """Or one wild training row would raise the unit until the member counted for nothing."""
        usual = max(len(self.columns) ** 0.5, float(np.median(self.left_out)))
        return np.minimum(self.left_out, _MOST_USUAL_DISTANCES * usual)

    def _own(self, values: Array) -> Array:
        return values.take(self.columns, axis=1)

    def _leave_one_out(self) -> Array:
        return self._as_distances(self._fit.left_out)

    def _as_distances(self, scores: Array) -> Array:
        return scores

    @abstractmethod
    def _parts(self, own: Array) -> Array: ...


class NeighborsMember(Member):
    _fit: NearestRowsFit

    def __init__(self, values: Array, mask: Array, k: int) -> None:
        super().__init__(mask)
        self._fit = NearestRowsFit(self._own(values), k, 2, None)

    def _parts(self, own: Array) -> Array:
        """The mean squared gap to the nearest rows."""
        rows = self._fit.rows
        scales = rows.standardiser
        parts, standard = scales.blame(own), scales.standardise(own)
        if standard.shape[1]:
            for nearest in rows.nearest(own)[1].T:
                gaps = standard - rows.standard[nearest]
                parts[:, scales.rounding.varies] += gaps**2 / rows.k
        return parts


class HotellingMember(Member):
    _fit: GaussianFit

    def __init__(self, values: Array, mask: Array) -> None:
        super().__init__(mask)
        own = self._own(values)
        self._fit = _fit_gaussian(own)
        # A wide fit holds each distinct row once. Adding zero makes -0.0 equal to 0.0, as it does.
        is_wide = isinstance(self._fit, WideFit)
        self._places = Copies(own + 0.0).group_of if is_wide else np.arange(len(own))

    def held_out(self, fold: Array) -> Array:
        places, spread = np.unique(self._places[fold], return_inverse=True)
        return super().held_out(places)[spread]

    def _leave_one_out(self) -> Array:
        return super()._leave_one_out()[self._places]

    def _as_distances(self, scores: Array) -> Array:
        return np.sqrt(np.clip(scores, 0, limits.MAGNITUDE**2))

    def _parts(self, own: Array) -> Array:
        return self._fit.contributions(own)


def _fit_gaussian(values: Array) -> GaussianFit:
    rows, moments = Rows.of(Table(values, "data")), Moments.of(values)
    # A covariance that is nearly singular gives distances so wild that they drown all the others.
    if len(values) <= 2 * values.shape[1]:
        distinct, rounding = wide.distinct_rows(values), Standardiser.lenient(values).rounding
        if len(distinct) >= wide.FEWEST_ROWS and rounding.varies.any():
            return WideFit(rows, moments, distinct, rounding)
    return fit_t_squared(rows, moments)
