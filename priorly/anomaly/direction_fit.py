"""Rows at length 1: their statistics, and their scores from the mean direction."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from priorly.anomaly.calibration.chi_squared import ScaledChiSquared
from priorly.anomaly.calibration.choice import Choice
from priorly.anomaly.calibration.sources import Source
from priorly.anomaly.distances import Distance, squared_norms
from priorly.anomaly.fit import OneClassFit
from priorly.anomaly.rows import Rows
from priorly.arrays import EPSILON, Array, row_blocks
from priorly.distributions import von_mises_fisher as law
from priorly.inputs import Table
from priorly.inputs.directions import as_directions, unit
from priorly.results import Draws

# Two copies of one direction, once stored as float32, can score this much apart.
_ROUNDING = float(np.finfo(np.float32).eps) ** 2


@dataclass(frozen=True)
class Directions:
    """The number of rows, their sum, and the sum of their squared distances from their mean."""

    weight: float
    total: Array
    squares: float

    @classmethod
    def of(cls, values: Array, codes: Array) -> Self:
        total = np.dot(np.ones(len(values)), values)
        gaps = _Euclidean(total / max(1, len(values))).score(values)
        return cls(float(len(values)), total, float(gaps.sum()))

    def merge(self, other: Self) -> Self:
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight = self.weight + other.weight
        gap = self.total / self.weight - other.total / other.weight
        between = float(gap @ gap) * self.weight * other.weight / weight
        return type(self)(weight, self.total + other.total, self.squares + other.squares + between)

    def checked(self) -> Self:
        if np.linalg.norm(self.total) <= 64 * EPSILON * self.weight:
            raise ValueError(
                "The rows' directions cancel out, so they have no mean direction. "
                "anomaly.Neighbors serves rows that point several ways."
            )
        return self

    @property
    def spread(self) -> float:
        """1 minus the mean resultant length, by a route that keeps its digits near zero."""
        spread = self.squares / (self.weight + float(np.linalg.norm(self.total)))
        return min(1.0, spread) if spread > _ROUNDING else 0.0


class _Euclidean(Distance):
    def _score_centred(self, centred: Array) -> Array:
        return squared_norms(centred)


class _FromDirection(Distance):
    def _score_centred(self, centred: Array) -> Array:
        return _score_gaps(centred)


class DirectionFit(OneClassFit):
    parameters = {"mean": ("feature",), "kappa": ()}  # noqa: RUF012

    def __init__(self, rows: Rows, directions: Directions) -> None:
        self._rows, self._spread, self._total = rows, directions.spread, directions.total
        self._distance = _FromDirection(unit(self._total))

    @property
    def values(self) -> Array:
        return self._rows.values

    def score(self, values: Array) -> Array:
        return self._distance.score(values)

    def for_scoring(self) -> Distance:
        return self._distance

    @property
    def model(self) -> ScaledChiSquared:
        return replace(ScaledChiSquared.of(self.left_out), expected_freedom=len(self._total) - 1)

    def score_held_out(self, fold: Array) -> Array:
        held = self.values[fold]
        # A fold of a sample stands for as large a part of the whole table.
        whole = held.sum(axis=0) * (len(self._rows) / len(self.values))
        return _FromDirection(unit(self._total - whole)).score(held)

    def draw_parameters(self, names: tuple[str, ...], choice: Choice, source: Source) -> Draws:
        count, mean = len(self._rows) / choice.law.inflation(0.5), self._distance.centre
        return law.draw_posterior(
            mean, self._spread, count, source.size, source.rng, "mean" in names
        )

    def _leave_one_out(self) -> Array:
        blocks = (self.values[block] for block in row_blocks(*self.values.shape))
        return np.concatenate([_score_gaps(rows - unit(self._total - rows)) for rows in blocks])


def read_directions(read: Callable[[Any], Table], data: Any) -> Table:
    return as_directions(read(data))


def _score_gaps(gaps: Array) -> Array:
    """1 - mean·x as half a squared distance, which keeps its digits near zero."""
    scores = squared_norms(gaps) / 2
    return np.where(scores > _ROUNDING, scores, 0)
