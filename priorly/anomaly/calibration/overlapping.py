"""A limit read from many windows that share their rows."""

import numpy as np
from scipy import special

from priorly.anomaly.calibration.held_out import Drift, HeldOutLimit, log_scores
from priorly.anomaly.calibration.law import Question, ScoreLaw
from priorly.anomaly.calibration.sources import Source
from priorly.arrays import Array
from priorly.results import Draws

_FEWEST_TAIL_SCORES = 30


class OverlappingLimit(HeldOutLimit):
    """The ``scores`` tell no less than the ``disjoint`` windows that the rows would make.

    So the posterior gives the log limit the error that it would have from those alone, and adds
    ``reference_sd``, the part that comes from the rows that are their reference.
    """

    def __init__(self, scores: Array, disjoint: float, reference_sd: float) -> None:
        super().__init__(scores)
        self._disjoint, self._reference_sd = disjoint, reference_sd

    def draw(self, question: Question, source: Source) -> Draws:
        drift = Drift(sd=self._log_error(question.alpha))
        return HeldOutLimit(self.scores, lambda: drift).draw(question, source)

    def confident_limit(self, alpha: float, confidence: float) -> float:
        # Wilks's rank is for independent scores.
        return ScoreLaw.confident_limit(self, alpha, confidence)

    def describe(self, alpha: float) -> str:
        return super().describe(alpha).replace("held-out scores", "resampled windows")

    def _log_error(self, alpha: float) -> float:
        top = log_scores(self._ascending[-max(self.rank(alpha), _FEWEST_TAIL_SCORES) - 1 :])
        excess = (top[1:] - top[0]).mean()
        # The k-th largest of many exponentials has about this variance. `draw` has the second.
        few, many = special.polygamma(1, 1 + alpha * np.array([self._disjoint, len(self.scores)]))
        return float(np.hypot(excess * np.sqrt(max(few - many, 0)), self._reference_sd))
