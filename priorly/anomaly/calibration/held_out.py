"""A limit read from held-out scores, with a fitted tail past the largest of them."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from priorly import limits
from priorly.alerts import ThresholdError
from priorly.anomaly.calibration.dependence import variance_inflation
from priorly.anomaly.calibration.law import Question, ScoreLaw
from priorly.anomaly.calibration.order_statistics import (
    DrawnLaws,
    find_tail_start,
    knot_ranks,
    mass_above,
    tail_excesses,
)
from priorly.anomaly.calibration.sources import Source
from priorly.arrays import EPSILON, Array, row_blocks
from priorly.results import Draws

_MAX_EXTRAPOLATION = 100


@dataclass(frozen=True)
class Drift:
    """From the logs of held-out scores to those of new rows under the full fit.

    Their mean moves by ``shift``, give or take ``sd``, and their spread grows by ``stretch``.
    """

    shift: float = 0.0
    stretch: float = 1.0
    sd: float = 0.0

    def apply(self, logs: Array) -> Array:
        return logs + self.shift + (self.stretch - 1) * (logs - logs.mean())


class HeldOutLimit(ScoreLaw):
    """The ⌈(n+1)(1-α)⌉-th smallest of n positive scores, each from a fit without its row.

    Past the largest, the limit follows a power law, which errs toward too few alarms. The posterior
    says by how much. It calls ``measure_drift`` once, when first drawn, since that may take refits.
    Scores that are ``dependent`` must be in time order. The power law is in the score plus an
    offset of at least ``min_offset``: a larger offset makes the tail lighter.
    """

    tail = "a power-law tail"
    distance_power: float = 2
    """The power of a distance that the score is, or infinity if it is no distance."""

    def __init__(
        self,
        scores: Array,
        measure_drift: Callable[[], Drift] = Drift,
        dependent: bool = False,
        min_offset: float = 0.0,
    ) -> None:
        self.scores, self._measure_drift, self._dependent = scores, measure_drift, dependent
        self._min_offset = min_offset

    def limit(self, alpha: float) -> float:
        if rank := self.rank(alpha):
            return float(self._ascending[-rank])
        if len(self.scores) < 2:
            raise ValueError("A class of one row cannot show a false-alarm rate. Add rows to it.")
        return self.extrapolate_threshold(self._ascending[-1], alpha * (len(self.scores) + 1))

    def extrapolate_threshold(self, anchor: float, ratio: float) -> float:
        """The score that the fitted tail passes ``ratio`` times as often as ``anchor``."""
        rise = self._reach(ratio) * self._excesses.sum()
        # A few scores cannot rule out distances with an infinite mean, but seldom come from them.
        rise = min(rise, -self.distance_power * math.log(ratio))
        return self._require_reachable(max(anchor, self._from_logs(self._to_logs(anchor) + rise)))

    def extrapolate_survival(self, anchor: float, scores: Array) -> Array:
        """The inverse of `extrapolate_threshold`, for a vector of scores above ``anchor``."""
        ratios = np.ones(len(scores))
        # Scores that are all equal say nothing of how rare a higher one is.
        if self._excesses.any():
            rises = self._to_logs(scores) - self._to_logs(anchor)
            weights = self._tail_weights / self._excesses.sum()
            for block in row_blocks(len(scores), len(weights)):
                ratios[block] = np.exp(-np.log1p(rises[block, None] * weights).sum(axis=1))
            ratios = np.minimum(ratios, np.exp(-rises / self.distance_power))
        return ratios

    def confident_limit(self, alpha: float, confidence: float) -> float:
        if (rank := self.confident_rank(alpha, confidence)) and self.drift == Drift():
            return float(self._ascending[-rank])
        return self._require_reachable(super().confident_limit(alpha, confidence))

    def confident_rank(self, alpha: float, confidence: float) -> int:
        """The place from the top of Wilks's tolerance limit, or 0 if the scores are too few."""
        count, inflation = len(self.scores), self.inflation(alpha)

        def is_too_low(rank: int) -> bool:
            above = mass_above(inflation) + (rank - 1) / inflation
            below = (count + 1 - rank) / inflation
            return bool(special.betainc(above, below, alpha) < confidence)

        return bisect.bisect_left(range(1, count + 1), True, key=is_too_low)

    def survival(self, scores: Array) -> Array:
        count, top = len(self.scores), self._ascending[-1]
        chances = (count + 1 - np.searchsorted(self._ascending, scores)) / (count + 1)
        (beyond,) = np.nonzero(scores > top)
        chances[beyond] *= self.extrapolate_survival(top, scores[beyond])
        return chances

    def draw(self, question: Question, source: Source) -> Draws:
        logs = self.drift.apply(self._to_logs(self._ascending[::-1]))
        limit, inflation = self._to_logs(question.limit), self.inflation(question.alpha)
        # Both ends of the scores that tie with the limit: none of them raises an alarm.
        ties = [int(np.sum(logs > limit)) + 1, int(np.sum(logs >= limit))]
        ranks = knot_ranks(len(logs), question.alpha, ties, inflation)
        laws = DrawnLaws.draw(logs, ranks, inflation, 1 / self.distance_power, source)
        errors = source.rng.normal(0, self.drift.sd, source.size)
        return {
            "threshold": self._from_logs(laws.upper_quantile(question.alpha) + errors),
            "false_alarm_rate": laws.survival(limit - errors),
        }

    def describe(self, alpha: float) -> str:
        extended = "" if self.rank(alpha) else f", extended by {self.tail}"
        return f"limit from {len(self.scores):,} held-out scores{extended}"

    def achieved_rate(self, limit: float) -> float:
        return float(np.mean(self.scores > limit))

    def inflation(self, alpha: float) -> float:
        return variance_inflation(self.scores, alpha) if self._dependent else 1.0

    def _require_reachable(self, threshold: Any) -> float:
        rise = self._to_logs(threshold) - self._to_logs(self._ascending[-1])
        if rise > self.distance_power * math.log(_MAX_EXTRAPOLATION):
            raise ThresholdError(
                f"{len(self.scores):,} held-out scores are too few for this significance_level: "
                f"its threshold would lie over {_MAX_EXTRAPOLATION} times as far out as any "
                "training row. Add rows, raise significance_level, lower confidence, or pass "
                'calibration="model" to assume the tail\'s form.'
            )
        return float(threshold)

    def _to_logs(self, scores: Any) -> Array:
        return log_scores(scores + self._offset)

    def _from_logs(self, logs: Array) -> Array:
        # Capped, since a tail fitted to a handful of scores can run past any float.
        shifted = np.exp(np.minimum(logs, math.log(limits.MAGNITUDE)))
        return np.maximum(shifted - self._offset, 0)

    @cached_property
    def _offset(self) -> float:
        """Added before the logarithm, so that the tail starts no lower than the mean score.

        Rounded and zero-inflated rows give scores at or near 0, whose logarithms would make the
        tail look arbitrarily heavy. With the offset, Jensen's inequality bounds the mean excess.
        """
        shortfall = float(self.scores.mean()) - find_tail_start(self._ascending[::-1])
        return max(self._min_offset, shortfall)

    @cached_property
    def _ascending(self) -> Array:
        return np.sort(self.scores)

    @cached_property
    def drift(self) -> Drift:
        return self._measure_drift()

    @cached_property
    def _excesses(self) -> Array:
        return tail_excesses(self._to_logs(self._ascending[::-1]))

    @property
    def _tail_weights(self) -> Array:
        ranks = np.arange(1, len(self._excesses) + 1)
        return ranks / (ranks + 1)

    def rank(self, alpha: float) -> int:
        """The limit's place from the top, or 0 if the scores are too few to reach ``alpha``."""
        count = len(self.scores)
        # Without the nudge, 100 × 0.29 would round down to 28.
        return min(count, math.floor((count + 1) * alpha + 1e-9))

    def _reach(self, ratio: float) -> float:
        """The multiple of the tail's total excess that lowers the mean rate by ``ratio``."""
        weights, target = self._tail_weights, -math.log(ratio)
        # Solve Σ log(1 + weights × reach) = target. It is concave, so Newton climbs from below.
        reach, step = 0.0, math.inf
        while step > 1e-12 * reach:
            slope = (weights / (1 + weights * reach)).sum()
            step = float((target - np.log1p(weights * reach).sum()) / slope)
            reach += step
        return reach


class HeldOutDistances(HeldOutLimit):
    """For scores that are distances, not their squares."""

    distance_power = 1


class HeldOutLogRatios(HeldOutLimit):
    """For scores that are logs already, and so have either sign."""

    tail = "an exponential tail"
    distance_power = math.inf

    def _to_logs(self, scores: Any) -> Array:
        return scores

    def _from_logs(self, logs: Array) -> Array:
        return logs


def log_scores(scores: Array) -> Array:
    """Finite, even for a score of zero."""
    return np.log(np.maximum(scores, EPSILON))
