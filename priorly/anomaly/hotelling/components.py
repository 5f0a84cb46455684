"""T² on the leading principal components, and the squared prediction error (SPE) off them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly import limits
from priorly.anomaly.calibration.law import ScoreModel
from priorly.anomaly.calibration.two_charts import TwoCharts
from priorly.anomaly.distances import squared_norms
from priorly.anomaly.hotelling.fits import GaussianFit
from priorly.anomaly.rows import Rows
from priorly.anomaly.standardiser import Standardiser
from priorly.arrays import Array, noise_floor, outer, row_blocks
from priorly.families.moments import Moments


@dataclass(frozen=True)
class Components:
    """The descending ``variances`` of all the components, and the ``axes`` of those kept."""

    standardiser: Standardiser
    variances: Array
    axes: Array

    @classmethod
    def of(cls, values: Array, moments: Moments, standardiser: Standardiser, kept: int) -> Self:
        """``values`` are read only if they are fewer than the columns that vary."""
        varies = standardiser.rounding.varies
        if is_wide := moments.weight < varies.sum():
            standard = standardiser.standardise(values) / np.sqrt(len(values) - 1)
            products = standard @ standard.T
        else:
            products = moments.covariance[np.ix_(varies, varies)] / outer(standardiser.sds[varies])
        variances, axes = np.linalg.eigh(products)
        variances = variances[variances > noise_floor(variances)][::-1]
        axes = axes[:, ::-1][:, : min(kept, len(variances))]
        if is_wide:
            axes = standard.T @ axes / np.sqrt(variances[:kept])
        return cls(standardiser, variances, axes)

    def split(self, values: Array) -> tuple[Array, Array]:
        """The kept coordinates at unit variance, and what is left of each standardised column."""
        standard = self.standardiser.standardise(values)
        kept = standard @ self.axes
        return kept / np.sqrt(self.variances[: kept.shape[1]]), standard - kept @ self.axes.T

    def statistics(self, values: Array) -> Array:
        """T² and SPE, as (m, 2)."""
        both = np.empty((len(values), 2))
        for block in row_blocks(len(values), values.shape[1], 2**18):
            kept, left = self.split(values[block])
            both[block, 0] = squared_norms(kept)
            both[block, 1] = squared_norms(left) + self.standardiser.charge(values[block])
        return np.minimum(both, limits.MAGNITUDE**2)


class ComponentsFit(GaussianFit):
    """The score is the larger of T² and SPE, each as a multiple of its textbook 99% limit."""

    why_not_modelled = "the textbook SPE limit is too low for new rows"

    def __init__(self, rows: Rows, moments: Moments, kept: int) -> None:
        super().__init__(rows, moments)
        self._kept, standardiser = kept, Standardiser.of(rows.values, moments)
        self._components = Components.of(rows.values, moments, standardiser, kept)
        rank = len(self._components.variances)
        if kept >= min(rank, len(rows) - 2):
            raise ValueError(
                f"n_components is {kept}, but {len(rows):,} rows with {rank} independent "
                "column(s) would then leave no residual. Keep fewer components, or pass "
                "n_components=None for T² on all the columns."
            )
        self._charts = TwoCharts(len(rows), self._components.variances, kept)

    def score(self, values: Array) -> Array:
        return self._larger(self._components, values)

    def statistics(self, values: Array) -> dict[str, Array]:
        return dict(zip(("t2", "spe"), self._components.statistics(values).T, strict=True))

    def for_scoring(self) -> Self:
        lean = object.__new__(type(self))
        lean._components, lean._charts = self._components, self._charts
        return lean

    def statistic_limits(self, limit: float) -> dict[str, float]:
        return dict(zip(("t2", "spe"), (limit * self._charts.units).tolist(), strict=True))

    def contributions(self, values: Array) -> Array:
        components, standardiser = self._components, self._components.standardiser
        ratios = components.statistics(values) / self._charts.units
        kept, left = components.split(values)
        is_t2 = ratios[:, :1] >= ratios[:, 1:]
        shares = np.where(is_t2, 0, standardiser.blame(values))
        shares[:, standardiser.rounding.varies] += (
            np.where(is_t2, kept @ components.axes.T, left) ** 2
        )
        return shares / np.where(is_t2, *self._charts.units)

    @property
    def model(self) -> ScoreModel:
        # Its posterior needs the rows to fix the whole covariance.
        is_tall = len(self._rows) > np.count_nonzero(self._components.standardiser.sds)
        return self._charts if is_tall else super().model

    def score_held_out(self, fold: Array) -> Array:
        moments, rest = self._pieces.without(fold)
        if moments.weight < self._rows.width:
            rest = np.delete(self.values, fold, axis=0)
        standardiser = Standardiser.lenient_by(moments, rest, len(fold))
        refit = Components.of(rest, moments, standardiser, self._kept)
        return self._larger(refit, self.values[fold])

    def _leave_one_out(self) -> Array:
        return self.score_in_interleaved_folds(np.arange(len(self.values)))

    def _larger(self, components: Components, values: Array) -> Array:
        return (components.statistics(values) / self._charts.units).max(axis=1)
