"""Put columns on one scale, and charge a row for doing what no training row does."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from priorly import limits
from priorly.anomaly.distances import Distance, SpanDistance, breach, is_alone
from priorly.anomaly.rounding import SAMPLE_ROWS, Rounding
from priorly.anomaly.totals import with_exact_totals
from priorly.arrays import Array, diagonal
from priorly.families.moments import Moments

# A column left with less than this share of its variance was moved by the held-out row alone.
FLAT_SHARE = 1e-10


@dataclass(frozen=True)
class Standardiser:
    """Constant columns are left out of the standardised rows, and enter through `charge`.

    In a sparse table some training row is alone in moving a column, so a normal row may well move
    a constant one. That then costs ``allowance``, about what it cost that training row.
    """

    centre: Array
    sds: Array
    rounding: Rounding
    span: SpanDistance | None = None
    relations: Distance | None = None
    allowance: float | None = None

    @classmethod
    def lenient(cls, values: Array, held_out: int = 0) -> Self:
        """Takes the table for sparse, as it must when some of its rows are ``held_out``."""
        from_first = values - values[0]
        offset = from_first.mean(axis=0)
        from_first -= offset
        sds = np.sqrt(np.einsum("ij,ij->j", from_first, from_first) / max(1, len(values) - 1))
        return cls._of_scales(values[0] + offset, sds, values, len(values) + held_out)

    @classmethod
    def lenient_by(cls, moments: Moments, sample: Array, held_out: int = 0) -> Self:
        """`lenient`, of the rows behind ``moments``."""
        sds = np.sqrt(np.maximum(diagonal(moments.covariance), 0))
        return cls._of_scales(moments.mean, sds, sample, moments.weight + held_out)

    @classmethod
    def _of_scales(cls, centre: Array, sds: Array, sample: Array, count: Any) -> Self:
        rounding = Rounding.of(centre, sds, sample[:SAMPLE_ROWS])
        return cls(centre, sds * rounding.varies, rounding, allowance=float(count))

    @classmethod
    def of(cls, values: Array, moments: Moments | None = None) -> Self:
        """``values`` may be a sample of the rows behind ``moments``."""
        count, width = values.shape
        # Any few rows obey some exact relation, so only many can show a real one.
        if moments is None and count > 2 * width:
            moments = Moments.of(values)
        count = count if moments is None else int(moments.weight)
        lenient = cls.lenient(values) if moments is None else cls.lenient_by(moments, values)
        extremes = lenient.standardise(np.array([values.min(axis=0), values.max(axis=0)]))
        if (variance_shares(extremes, count) < FLAT_SHARE).any():
            return lenient
        if moments is not None and count > 2 * width:
            covariance = moments.covariance
            span = SpanDistance.of(lenient.centre, covariance, lenient.rounding)
            if span.rank < lenient.rounding.varies.sum():
                if is_alone(span.score(values), count).any():
                    return lenient
                bare = replace(span, whitener=span.whitener[:, :0])
                relations = with_exact_totals(bare, values, covariance, lenient.rounding)
                return replace(lenient, span=bare, relations=relations, allowance=None)
        return replace(lenient, allowance=None)

    def standardise(self, values: Array) -> Array:
        varies = self.rounding.varies
        with np.errstate(over="ignore"):
            standard = (values[:, varies] - self.centre[varies]) / self.sds[varies]
        return np.clip(standard, -limits.MAGNITUDE, limits.MAGNITUDE, out=standard)

    def charge(self, values: Array) -> Array:
        """In squared sds, for moving a constant column or breaking a relation such as c = a + b."""
        if self.relations is not None:
            return self.relations.score(values)
        return self._charges_of_constants(values).sum(axis=1)

    def blame(self, values: Array) -> Array:
        """`charge`, by column."""
        if self.span is not None:
            return self.span.contributions(values, self.sds, self.charge(values))
        parts = np.zeros(values.shape)
        parts[:, ~self.rounding.varies] = self._charges_of_constants(values)
        return parts

    def _charges_of_constants(self, values: Array) -> Array:
        fixed = ~self.rounding.varies
        with np.errstate(over="ignore"):
            moves = np.abs(values[:, fixed] - self.centre[fixed]) / self.rounding.tolerance[fixed]
        if self.allowance is not None:
            return self.allowance * (moves > 1)
        return breach(np.minimum(moves, 1e100).reshape(-1, 1)).reshape(moves.shape)


def variance_shares(standard: Array, count: int) -> Array:
    """Each column's variance without each of these rows, as a share of its variance with it."""
    return (count - 1 - count / (count - 1) * standard**2) / (count - 2)
