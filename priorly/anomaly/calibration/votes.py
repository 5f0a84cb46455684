"""Limits on a score that takes few values and has a largest one, so that it has no tail to fit."""

from dataclasses import dataclass, field

import numpy as np

from priorly.alerts import ThresholdError
from priorly.anomaly.calibration.labelled import TwoClasses, draw_alarm_rates
from priorly.anomaly.calibration.law import Question
from priorly.anomaly.calibration.order_statistics import knot_ranks
from priorly.anomaly.calibration.sources import Source
from priorly.arrays import Array
from priorly.results import Draws


@dataclass(frozen=True)
class Votes(TwoClasses):
    """``ceiling`` is the score of a unanimous vote for the second of the two ``labels``."""

    ceiling: float = field(kw_only=True)
    labels: tuple[object, object] = field(kw_only=True)

    def limit(self, alpha: float | None) -> float:
        return self.balanced if alpha is None else self._read(self.normal.rank(alpha), alpha)

    def confident_limit(self, alpha: float, confidence: float) -> float:
        return self._read(self.normal.confident_rank(alpha, confidence), alpha)

    def survival(self, scores: Array) -> Array:
        return np.maximum(self.normal.survival(scores), 1 / (len(self.normal.scores) + 1))

    def _read(self, rank: int, alpha: float) -> float:
        (first, second), count = self.labels, len(self.normal.scores)
        limit = float(np.sort(self.normal.scores)[-max(rank, 1)])
        if limit >= self.ceiling:
            raise ThresholdError(
                f"At significance_level={alpha:g}, no row can be assigned to {second!r} rather "
                f"than {first!r}: even a unanimous vote is wrong more often. Raise "
                "significance_level or k_determine."
            )
        if not rank:
            raise ThresholdError(
                f"The {count:,} rows of {first!r} are too few to hold significance_level="
                f"{alpha:g}: their highest score has a false-alarm rate of about "
                f"{1 / (count + 1):.2g}. Raise significance_level, lower confidence, or add rows."
            )
        return limit

    def _draw_for_a_rate(self, question: Question, source: Source) -> Draws:
        descending = np.sort(self.normal.scores)[::-1]
        ranks = knot_ranks(len(descending), question.alpha, [], self.normal.inflation(0.5))
        cuts = np.union1d(descending[ranks - 1], question.limit)
        rates = draw_alarm_rates(self.normal, cuts, source)
        # Any threshold up to the next score is as ideal as the lowest cut that holds the rate.
        scores = np.union1d(descending, [self.ceiling, self.ceiling + 1])
        lows = np.append(cuts, self.ceiling)[(rates > question.alpha).sum(axis=1)]
        highs = scores[np.searchsorted(scores, lows, "right")]
        return {
            "threshold": source.rng.uniform(lows, highs),
            "false_alarm_rate": rates[:, np.searchsorted(cuts, question.limit)],
        }
