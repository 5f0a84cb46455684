"""Limits that separate the held-out scores of two classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorly.anomaly.calibration.held_out import HeldOutLogRatios
from priorly.anomaly.calibration.law import Question, ScoreLaw
from priorly.anomaly.calibration.sources import MOST_CELLS, Source
from priorly.arrays import Array
from priorly.results import Draws

# A cut this many sds worse than the best has no real chance of being the ideal one.
_CONTENDING_SDS = 3.0


def harmonic_mean(first: Array, second: Array) -> Array:
    return 2 * first * second / np.maximum(first + second, np.finfo(float).tiny)


def recalls(normal: Array, anomalous: Array, cuts: Array) -> tuple[Array, Array]:
    """The share of each class that each cut gets right. A score above the cut is an alarm."""
    passed, missed = (np.searchsorted(np.sort(s), cuts, "right") for s in (normal, anomalous))
    return passed / len(normal), 1 - missed / len(anomalous)


def best_cut(normal: Array, anomalous: Array) -> float:
    """The middle of the gap between scores that maximises the harmonic mean of the recalls."""
    cuts = _gaps(normal, anomalous).mean(axis=1)
    balance = harmonic_mean(*recalls(normal, anomalous, cuts))
    (best,) = np.nonzero(balance == balance.max())
    return float(cuts[best[len(best) // 2]])


@dataclass(frozen=True)
class TwoClasses(ScoreLaw):
    """With no ``alpha``, the limit is ``balanced``; with one, it comes from the normal class.

    The ideal balance is that of the scores less ``offset``. The normal class's drift moves both.
    """

    normal: HeldOutLogRatios
    anomalous: HeldOutLogRatios
    balanced: float
    offset: float = 0.0

    def limit(self, alpha: float | None) -> float:
        return self.balanced if alpha is None else self.normal.limit(alpha)

    def confident_limit(self, alpha: float, confidence: float) -> float:
        return self.normal.confident_limit(alpha, confidence)

    def survival(self, scores: Array) -> Array:
        return self.normal.survival(scores)

    def achieved_rate(self, limit: float) -> float:
        return self.normal.achieved_rate(limit)

    def draw(self, question: Question, source: Source) -> Draws:
        if question.alpha is not None:
            drawn = self._draw_for_a_rate(question, source)
            detected = draw_alarm_rates(self.anomalous, np.array([question.limit]), source)
            return drawn | {"detection_rate": detected[:, 0]}
        gaps = self._contending_gaps(question.limit)
        cuts = gaps.mean(axis=1)
        false_alarms = draw_alarm_rates(self.normal, cuts, source)
        detections = draw_alarm_rates(self.anomalous, cuts, source)
        low, high = gaps[harmonic_mean(1 - false_alarms, detections).argmax(axis=1)].T
        shifts = source.rng.normal(0, self.normal.drift.sd, source.size)
        borders = (gaps[:-1, 1] + gaps[1:, 0]) / 2
        in_use = np.arange(source.size), np.searchsorted(borders, question.limit - shifts, "right")
        return {
            "threshold": source.rng.uniform(low, high) + shifts - self.offset,
            "false_alarm_rate": false_alarms[in_use],
            "detection_rate": detections[in_use],
        }

    def describe(self, alpha: float | None) -> str:
        if alpha is not None:
            return self.normal.describe(alpha)
        count = len(self.normal.scores) + len(self.anomalous.scores)
        return f"limit that balances the two recalls on {count:,} held-out scores"

    def _draw_for_a_rate(self, question: Question, source: Source) -> Draws:
        return self.normal.draw(question, source)

    def _contending_gaps(self, limit: float) -> Array:
        """Ascending (low, high) gaps: some that could hold the ideal limit, and the limit's own."""
        normal, anomalous = self.normal.scores, self.anomalous.scores
        gaps = _gaps(normal, anomalous)
        passed, caught = recalls(normal, anomalous, gaps.mean(axis=1))
        balance = harmonic_mean(passed, caught)
        best = np.argmax(balance)
        # Two cuts differ only in the rows between them.
        variance = sum(
            np.abs(recall - recall[best]) * law.inflation(0.5) / (4 * len(law.scores))
            for recall, law in [(passed, self.normal), (caught, self.anomalous)]
        )
        (near,) = np.nonzero(balance[best] - balance <= _CONTENDING_SDS * np.sqrt(variance))
        near = near[np.linspace(0, len(near) - 1, MOST_CELLS - 3).round().astype(int)]
        scores = np.append(normal, anomalous)
        below, above = scores[scores <= limit], scores[scores > limit]
        own = [below.max() if below.size else limit, above.min() if above.size else limit]
        return np.unique(np.vstack([gaps[near], gaps[best], own]), axis=0)


@dataclass(frozen=True)
class Pairs(ScoreLaw):
    """One law for each pair of classes. The last axis of every answer runs over them.

    The ``balanced`` limits need no laws, which may take refits to build.
    """

    balanced: Array
    build_laws: Callable[[], list[TwoClasses]]

    @cached_property
    def laws(self) -> list[TwoClasses]:
        return self.build_laws()

    def limit(self, alpha: float | None) -> Array:
        return self.balanced if alpha is None else np.array([law.limit(alpha) for law in self.laws])

    def achieved_rate(self, limit: Array) -> Array:
        return np.array([law.achieved_rate(own) for law, own in self._with(limit)])

    def confident_limit(self, alpha: float, confidence: float) -> Array:
        return np.array([law.confident_limit(alpha, confidence) for law in self.laws])

    def survival(self, scores: Array) -> Array:
        return np.column_stack([law.survival(own) for law, own in self._with(scores)])

    def chance_past_ideal_limit(self, scores: Array, alpha: Any) -> Array:
        chances = [law.chance_past_ideal_limit(own, alpha) for law, own in self._with(scores)]
        return np.column_stack(chances)

    def draw(self, question: Question, source: Source) -> Draws:
        parts = [
            law.draw(Question(question.alpha, limit), source)
            for law, limit in self._with(question.limit)
        ]
        return {name: np.column_stack([part[name] for part in parts]) for name in parts[0]}

    def describe(self, alpha: float | None) -> str:
        aim = "balances the two recalls" if alpha is None else "holds the first class's rate"
        return f"limit for each pair that {aim} on held-out scores"

    def _with(self, values: Array) -> Any:
        return zip(self.laws, values.T, strict=True)


def stratified_folds(classes: Array, folds: int, firsts: Array | None = None) -> list[Array]:
    """Positions. A fold holds one run of each class, so it serves dependent rows too.

    With ``firsts``, each row joins the fold of the row that it copies.
    """
    assigned, folds = np.empty(len(classes), dtype=np.intp), min(folds, len(classes))
    positions = np.arange(len(classes))
    firsts = positions if firsts is None else firsts
    for code in range(classes.max() + 1):
        (members,) = np.nonzero((classes == code) & (firsts == positions))
        # The offset keeps tiny classes from all landing in the first fold.
        assigned[members] = (np.arange(len(members)) * folds // max(1, len(members)) + code) % folds
    assigned = assigned[firsts]
    parts = np.split(np.argsort(assigned, kind="stable"), np.cumsum(np.bincount(assigned)))
    return [part for part in parts if len(part)]


def _gaps(normal: Array, anomalous: Array) -> Array:
    """(low, high) between neighbouring scores, with a normal row below and an anomaly above.

    No other gap can be the best. If there is none, it gives them all.
    """
    scores = np.unique(np.append(normal, anomalous))
    if len(scores) == 1:
        return np.array([[scores[0], scores[0]]])
    gaps = np.column_stack([scores[:-1], scores[1:]])
    is_corner = np.isin(gaps[:, 0], normal) & np.isin(gaps[:, 1], anomalous)
    return gaps[is_corner] if is_corner.any() else gaps


def draw_alarm_rates(law: HeldOutLogRatios, cuts: Array, source: Source) -> Array:
    """The class's true share above each ascending cut, under a flat prior at any one cut."""
    counts = np.bincount(np.searchsorted(cuts, law.scores), minlength=len(cuts) + 1)
    prior = np.zeros(len(counts))
    prior[[0, -1]] = 1
    shares = source.shares(prior, counts / law.inflation(0.5))
    return np.cumsum(shares[:, :0:-1], axis=1)[:, ::-1]
