"""Rows of one number, scored by the predictive's own tails."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from priorly import limits
from priorly.anomaly.predictive import laws
from priorly.anomaly.predictive.ladder import Ladder, levels_around
from priorly.anomaly.predictive.overdispersion import OverdispersedPredictive
from priorly.anomaly.predictive.scorer import FAR, Layout, Limits, Scorer, UsualSizes
from priorly.anomaly.predictive.shortcuts import (
    crossing,
    least_count,
    once_for_each,
    screened,
    tabulated,
)
from priorly.arrays import Array
from priorly.families.base import Family
from priorly.families.rows import Rows
from priorly.results import Draws

_IMPOSSIBLE = 1e6
_LARGEST = 1e300
_RELATIVE_STEP = 1e-7
# One minus the other tail would give a smaller one too few digits.
_SMALL_TAIL = 1e-3


@dataclass(frozen=True)
class OneNumber(Scorer):
    """``tail`` is "upper", "lower" or "both". A value under ``floor`` is scored as that.

    No row is under ``least``. ``scale`` is a row's rough magnitude: for counts, at size 1.
    """

    tail: str
    least: float
    scale: float
    floor: float

    @classmethod
    def of(cls, family: Family, layout: Layout, usual: UsualSizes, tail: str, seen: Array) -> Self:
        likelihood, draws, size = family.likelihood, laws.few_draws(family), usual.sizes[-1:]
        least, floor = laws.least_value(likelihood, draws), -np.inf
        scale = float(np.median(np.abs(likelihood.simulate(draws, size, np.random.default_rng(0)))))
        if likelihood.is_discrete:
            scale /= size.item() or 1
        elif len(seen) and seen.min() <= least < seen.max():
            # The least value has no chance, but rounding can make it common. Its score would
            # then set a held-out limit that nothing else could pass.
            floor = (least + seen[seen > least].min()) / 2
        return cls(family, layout, usual, tail, least, scale, floor)

    def score(self, values: Array) -> Array:
        exact = super().score
        if self._is_discrete or self.layout.size_name:
            return exact(values)
        return tabulated(lambda points: exact(points[:, None]), values[:, 0], self.least)

    def is_above(self, values: Array, limit: float) -> Array:
        if (values[:, 1:] != values[:1, 1:]).any():
            return super().is_above(values, limit)
        return screened(lambda chosen: self.score(values[chosen]) > limit, values[:, 0])

    def untied_score(self, values: Array, jitter: Array) -> Array:
        if not self._is_discrete:
            return replace(self, tail="both").score(values)
        near, beyond, _ = self._in_blocks(partial(once_for_each, self._place), values).T
        with np.errstate(divide="ignore"):
            within = near - np.log1p(jitter * np.expm1(np.minimum(near - beyond, 0)))
            return np.maximum(within, -np.log(-np.expm1(-within))) - math.log(2)

    def residuals(self, values: Array) -> Array:
        """The middle of each row's step in the predictive cdf, whose mean is ½ at any size."""
        if not self._is_discrete:
            return np.exp(-replace(self, tail="lower").score(values))[:, None]
        near, beyond, sign = self._in_blocks(partial(once_for_each, self._place), values).T
        return (sign * (1 - np.exp(-near) - np.exp(-beyond)) / 2)[:, None]

    def limits_given(self, alpha: float, limit: float) -> Limits:
        levels, sizes = np.append(levels_around(-math.log(alpha)), limit), self.usual.sizes
        shape, step = (len(sizes), len(levels)), float(self._is_discrete)
        each = np.repeat(sizes, len(levels), axis=0)
        ends = {up: self._end(np.tile(levels, len(sizes)), each, up) for up in self._sides}
        flagged = {up: end + (step if up else -step) for up, end in ends.items()}
        below = above = levels
        if self._is_discrete:
            below = np.max([self._score_at(end, each) for end in ends.values()], axis=0)
            above = np.min([self._score_at(end, each) for end in flagged.values()], axis=0)
            below, above = below.reshape(shape).max(axis=0), above.reshape(shape).min(axis=0)

        def rate(parameters: Draws, shares: Array, places: Array) -> Array:
            given = partial(laws.tail_given, self.family.likelihood, parameters)
            with np.errstate(all="ignore"):
                tails = [given(v.reshape(shape)[:, places], sizes, up) for up, v in flagged.items()]
            return np.minimum((shares * np.sum(tails, axis=0)).sum(axis=0), 1)

        def answer(parameters: Draws, rng: np.random.Generator) -> tuple[Array, Array]:
            count = len(next(iter(parameters.values())))
            ladder = Ladder(levels[:-1], below[:-1], above[:-1])
            at = partial(rate, parameters, self.usual.draw_shares(count, rng).T)
            return ladder.climb(at, alpha, count), at(np.full(count, -1))

        return answer

    def explain(self, values: Array, limit: float) -> dict[str, Array]:
        rows = self.layout.unpack(values)
        sizes, places = np.unique(rows.all_sizes, return_inverse=True, axis=0)
        facts = {"value": values[:, 0]}
        half = np.full(len(sizes), math.log(2))
        facts["median"] = replace(self, tail="lower")._end(half, sizes, False)[places.ravel()]
        for is_upper in sorted(self._sides):
            ends = self._end(np.full(len(sizes), limit), sizes, is_upper)
            facts["upper" if is_upper else "lower"] = ends[places.ravel()]
        return facts

    def _score(self, rows: Rows) -> Array:
        return (
            once_for_each(self._score_each, rows) if self._is_discrete else self._score_each(rows)
        )

    def _score_each(self, rows: Rows) -> Array:
        if self.tail != "both":
            return self._surprise(rows, self.tail == "upper")
        return np.maximum(self._nearer_tail(rows)[0] - math.log(2), 0)

    def _score_at(self, counts: Array, sizes: Array) -> Array:
        """Infinite for a count that no row can have."""
        is_possible = (counts >= self.least) & (counts <= self._most(sizes))
        scores = np.full(len(counts), np.inf)
        scores[is_possible] = self._score(self._rows(counts[is_possible], sizes[is_possible]))
        return scores

    def _nearer_tail(self, rows: Rows) -> tuple[Array, Array]:
        """The surprise in the smaller tail, and whether that is the upper one."""
        if not self._is_discrete:
            upper = self._tail(self._floored(rows), True)
            nearer, is_upper = np.minimum(upper, 1 - upper), upper <= 0.5
            surprises = -np.log(np.maximum(nearer, _SMALL_TAIL))
            small = np.flatnonzero(~(nearer > _SMALL_TAIL))
            surprises[small] = self._surprise_by_side(rows[small], is_upper[small])
            return surprises, is_upper
        is_upper = rows.values >= self.scale * rows.all_sizes
        surprises = self._surprise_by_side(rows, is_upper)
        # A tail under a half is the smaller one, so most guesses need no second look.
        unsure = np.flatnonzero(surprises < math.log(2))
        others = self._surprise_by_side(rows[unsure], ~is_upper[unsure])
        is_upper[unsure] ^= others > surprises[unsure]
        surprises[unsure] = np.maximum(surprises[unsure], others)
        return surprises, is_upper

    def _surprise_by_side(self, rows: Rows, is_upper: Array) -> Array:
        surprises = np.empty(len(rows))
        for side in (True, False):
            if len(chosen := np.flatnonzero(is_upper == side)):
                surprises[chosen] = self._surprise(rows[chosen], side)
        return surprises

    def _place(self, rows: Rows) -> Array:
        """The surprise in the smaller tail, that past the row's own value, and the tail's sign."""
        near, is_upper = self._nearer_tail(rows)
        beyond = near.copy()
        for side, step in ((True, 1), (False, -1)):
            chosen = rows[is_upper == side]
            tails = self._tail(replace(chosen, values=chosen.values + step), side)
            with np.errstate(divide="ignore"):
                beyond[is_upper == side] = -np.log(tails)
        return np.column_stack([near, beyond, np.where(is_upper, 1.0, -1.0)])

    def _tail(self, rows: Rows, is_upper: bool) -> Array:
        if not len(rows):
            return np.empty(0)
        with np.errstate(all="ignore"):
            return self._tails(rows, is_upper)

    def _surprise(self, rows: Rows, is_upper: bool) -> Array:
        rows = self._floored(rows)
        with np.errstate(divide="ignore"):
            surprises = np.abs(np.log(np.minimum(self._tail(rows, is_upper), 1)))
        if (is_far := ~(surprises < FAR)).any():
            surprises[is_far] = self._far_surprise(rows[is_far], 1 if is_upper else -1)
        return surprises

    def _far_surprise(self, rows: Rows, sign: int) -> Array:
        """Out here the density falls at a nearly steady rate, so the tail is a geometric sum."""
        values, sizes = rows.values.reshape(-1), rows.all_sizes
        steps = _RELATIVE_STEP * np.minimum(np.abs(values) + self.scale, values - self.least)
        if self._is_discrete:
            steps = np.maximum(np.round(steps), 1)
        further = np.clip(values + sign * steps, self.least, self._most(sizes))
        with np.errstate(all="ignore"):
            here = self._log_density(rows)
            slopes = (here - self._log_density(self._rows(further, sizes))) / steps
            shares = -np.expm1(-slopes) if self._is_discrete else slopes
            surprises = np.log(np.where(np.isfinite(shares) & (shares > 0), shares, 1)) - here
        is_possible = np.isfinite(surprises) & (self._is_discrete | (values > self.least))
        impossible = _IMPOSSIBLE + sign * np.arcsinh(values)
        return np.where(is_possible, np.clip(surprises, FAR, _LARGEST), impossible)

    def _end(self, levels: Array, sizes: Array, is_upper: bool) -> Array:
        """The furthest value on one side that scores no more than each level."""
        levels, sign = levels + math.log(2) * (self.tail == "both"), 1 if is_upper else -1

        def excess(values: Array, which: Array | slice = slice(None)) -> Array:
            rows, side = (
                self._rows(values, sizes[which]),
                partial(self._surprise, is_upper=is_upper),
            )
            return (once_for_each(side, rows, self._is_discrete) - levels[which]) * sign

        if not self._is_discrete:
            return crossing(excess, len(levels), self.least)
        low = np.full(len(levels), self.least)
        most = np.broadcast_to(self._most(sizes), low.shape)
        if is_upper:
            return least_count(lambda counts: excess(counts) > 0, low, most) - 1
        return least_count(lambda counts: excess(counts) >= 0, low, most)

    def _floored(self, rows: Rows) -> Rows:
        if self.floor == -np.inf:
            return rows
        return replace(rows, values=np.maximum(rows.values, self.floor))

    def _rows(self, values: Array, sizes: Array) -> Rows:
        shaped = values.reshape(-1, *self.layout.value_shape)
        return Rows(shaped, sizes=None if self.layout.size_name is None else sizes)

    def _most(self, sizes: Array) -> Array | float:
        if self.layout.size_name == "trials":
            return sizes
        return float(limits.COUNT - 1) if self._is_discrete else limits.MAGNITUDE

    @property
    def _sides(self) -> tuple[bool, ...]:
        return {"upper": (True,), "lower": (False,), "both": (True, False)}[self.tail]

    @property
    def _is_discrete(self) -> bool:
        return bool(self.family.likelihood.is_discrete)

    @cached_property
    def _tails(self) -> laws.Tails:
        return self._combine(laws.predictive_tails, OverdispersedPredictive.compute_tails)
