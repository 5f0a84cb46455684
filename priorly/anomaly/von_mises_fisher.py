"""The von Mises-Fisher detector, for rows whose direction matters and whose length does not."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

from priorly.anomaly.detector import Detector
from priorly.anomaly.direction_fit import (
    DirectionFit,
    Directions,
    as_directions,
    read_directions,
    unit,
)
from priorly.anomaly.fit import OneClassFit
from priorly.anomaly.intake import Intake, Learner
from priorly.arrays import Array, Seed
from priorly.distributions import von_mises_fisher as law
from priorly.inputs import Table, read_table
from priorly.threads import on_snapshot, one_at_a_time

_FEWEST_ROWS = 3


class VonMisesFisher(Detector):
    """Flag rows that point away from the training rows.

    Each row is scaled to length 1, and its score is 1 - mean·x: 0 along the mean direction, and 2
    opposite it. The ``"model"`` limit is that of s·χ²(m), fitted to the leave-one-out scores.

    Parameters
    ----------
    data : array-like or data frame of shape (n, d)
        Normal rows: at least three, of two or more columns, and none all zero.
    significance_level : float
        The share of new normal rows to flag.
    calibration : {"auto", "model", "empirical", "blocked"}
        How to set the limit. `calibration` then says what was chosen and why.
    confidence : float, optional
        Raise the limit until the true rate is at most ``significance_level`` with this probability.
    random_seed : int, numpy.random.Generator or None
        Seeds `summary` and `to_arviz`. Scores and the limit are not random.
    progressbar : bool
        Show a bar during work that takes over a second. It can be assigned later.

    Examples
    --------
    >>> from priorly import anomaly, datasets
    >>> flowers = datasets.iris().drop(columns="species")
    >>> detector = anomaly.VonMisesFisher(flowers[:50], significance_level=0.05)
    >>> int(detector.predict(flowers[50:]).sum()), detector.predict(10 * flowers[:1]).item()
    (100, False)
    """

    _max_score = 2.0

    def __init__(
        self,
        data: Any,
        significance_level: float = 0.05,
        *,
        calibration: str = "auto",
        confidence: float | None = None,
        random_seed: Seed = None,
        progressbar: bool = True,
    ) -> None:
        super().__init__(significance_level, calibration, confidence, random_seed, progressbar)
        intake = Intake(data, read_table)
        if intake.table.width == 1:
            raise ValueError(
                "data has one column, but a direction needs two or more. For angles in radians, "
                "pass np.column_stack([np.cos(angles), np.sin(angles)])."
            )
        intake.table = as_directions(intake.table)
        directions = intake.summarise(Learner(partial(read_directions, read_table), Directions.of))
        self._fix_columns(intake.table, int(directions.weight), _FEWEST_ROWS)
        self._replace_state(statistics=directions.checked(), rows=intake.add_to())

    @property
    def model(self) -> Array:
        """A copy of the training rows at length 1. Of a huge table on disk, a sample."""
        return self._rows.values.copy()

    @property
    def mean(self) -> Array:
        """The mean direction, of length 1."""
        return unit(self._directions.total)

    @property
    def a(self) -> Array:
        """Each training row's score from a fit without it."""
        return self._fit.left_out.copy()

    @property
    def m(self) -> float:
        """The degrees of freedom of the χ² fitted to `a`: 2 mean² / variance."""
        return self._fit.model.freedom

    @property
    def s(self) -> float:
        """The scale of the χ² fitted to `a`: variance / (2 mean). For the law, 1 / (2 κ)."""
        return self._fit.model.scale

    @property
    def kappa(self) -> float:
        """The maximum-likelihood concentration."""
        return law.most_likely_kappa(self._column_count, self._directions.spread)

    @property
    @on_snapshot
    def dis(self) -> law.VonMisesFisher:
        """The frozen von Mises-Fisher distribution with this `mean` and `kappa`."""
        return law.VonMisesFisher(self.mean, self.kappa)

    @one_at_a_time
    def update(self, data: Any) -> Self:
        """Add normal rows, and return the detector. The result equals a fit on all the rows."""
        intake = Intake(data, self._read)
        added = intake.summarise(Learner(self._read, Directions.of))
        if added.weight:
            directions = self._directions.merge(added).checked()
            self._replace_state(rows=intake.add_to(self._rows), statistics=directions)
        return self

    def explain(self, data: Any) -> Any:
        """Each column's part of the score: half its squared gap from the mean direction.

        Returns
        -------
        DataFrame of shape (m, d)
            Each row sums to its score.
        """
        table = self._read(data)
        return self._by_column((table.values - self.mean) ** 2 / 2, table)

    @property
    def _directions(self) -> Directions:
        return self._state.statistics

    @property
    def _read(self) -> Callable[[Any], Table]:
        return partial(read_directions, super()._read)

    def _new_fit(self) -> OneClassFit:
        return DirectionFit(self._rows, self._directions)
