"""Statistics of columns whose rows either equal a point mass or follow a line."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from priorly.anomaly.change_point import tables
from priorly.anomaly.change_point.stretches import Stretch
from priorly.arrays import Array

# It is low because a Markov chain also explains part of a change in the frequency.
_MARKOV_PROBABILITY = 0.01
# With fewer switches, a Markov chain would explain one or two pulses as no change.
_MIN_MARKOV_SWITCHES = 5


@dataclass(frozen=True)
class IndicatorCounts:
    """Of binary sequences: the lengths, the ones, the switches, and the first and last entries."""

    count: Array
    ones: Array
    switches: Array
    first: Array
    last: Array

    def merge(self, later: Self) -> Self:
        is_switch = (self.last != later.first) & (self.count > 0) & (later.count > 0)
        return type(self)(
            self.count + later.count,
            self.ones + later.ones,
            self.switches + later.switches + is_switch,
            np.where(self.count > 0, self.first, later.first),
            np.where(later.count > 0, later.last, self.last),
        )

    def compute_log_evidence(self, is_initial: Array) -> Array:
        """Of independent entries or a Markov chain, with a uniform prior on each probability.

        Where not ``is_initial``, it is 0 for a sequence of zeros, so a point mass that is found
        later changes no earlier evidence.
        """
        log_evidence = np.zeros(self.ones.shape)
        is_modeled = (self.ones > 0) | (is_initial & (self.count > 0))
        count, ones, switches, first, last = (part[is_modeled] for part in vars(self).values())
        rises, falls = (switches + last - first) / 2, (switches - last + first) / 2
        repeated_ones = ones - last - falls
        repeated_zeros = count - 1 - switches - repeated_ones
        independent = special.betaln(ones + 1, count - ones + 1)
        markov = special.betaln(rises + 1, repeated_zeros + 1) - np.log(2)
        markov += special.betaln(falls + 1, repeated_ones + 1)
        markov[(switches > 0) & (switches < _MIN_MARKOV_SWITCHES)] = -np.inf
        log_evidence[is_modeled] = np.logaddexp(
            independent + np.log1p(-_MARKOV_PROBABILITY), markov + np.log(_MARKOV_PROBABILITY)
        )
        return log_evidence


@dataclass(frozen=True)
class HurdleStatistics:
    """The last axis is the columns'.

    ``indicators`` has an axis of point masses before it. Each one's sequence skips the rows that
    equal an earlier one. ``stretch`` is of the remaining rows, as if they were consecutive, and is
    all zeros if there are none.
    """

    stretch: Stretch
    indicators: IndicatorCounts

    @classmethod
    def from_each_row(cls, prepared: Array, point_mass_count: int) -> Self:
        """``prepared`` holds values, roughness and codes along its second axis.

        A code is the index of a point mass, or else their number. Roughness 0 marks a row that
        stays out of ``stretch``.
        """
        values, roughness, codes = prepared.transpose(1, 0, 2)
        stretch = replace(Stretch.of_each(values, roughness), count=1.0 * (roughness > 0))
        indices = np.arange(point_mass_count)[:, None]
        count, ones = 1.0 * (codes[:, None] >= indices), 1.0 * (codes[:, None] == indices)
        return cls(stretch, IndicatorCounts(count, ones, np.zeros_like(ones), ones, ones))

    def merge(self, later: Self) -> Self:
        stretch = _merge_stretches(self.stretch, later.stretch)
        return type(self)(stretch, self.indicators.merge(later.indicators))


def share_count(stretch: Stretch) -> Stretch:
    """Keep one count if all columns have the same, so that its functions are computed once."""
    count = stretch.count[..., :1]
    return replace(stretch, count=count) if (stretch.count == count).all() else stretch


def _merge_stretches(earlier: Stretch, later: Stretch) -> Stretch:
    with np.errstate(divide="ignore", invalid="ignore"):
        merged = share_count(earlier).merge(share_count(later))
    merged = replace(merged, count=earlier.count + later.count)
    is_either_empty = earlier.count * later.count == 0
    if not is_either_empty.any():
        return merged

    def select_field(both: Array, first: Array, second: Array) -> Any:
        return np.where(is_either_empty, first + second, both)

    return tables.map_fields(select_field, merged, earlier, later)
