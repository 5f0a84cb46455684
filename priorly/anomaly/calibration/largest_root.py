"""The limit on a window's largest eigenvalue, for independent Gaussian rows."""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import lapack

from priorly.anomaly.calibration.f_limit import FLimit
from priorly.anomaly.calibration.gaussian import Frame
from priorly.anomaly.calibration.law import Question, ScoreModel
from priorly.anomaly.calibration.quadratic_form import QuadraticForm
from priorly.anomaly.calibration.sources import Source
from priorly.arrays import Array
from priorly.distributions.soft_edge import SoftEdge
from priorly.results import Draws


@dataclass(frozen=True)
class LargestRoot(ScoreModel):
    """Of a ``window``'s covariance over that of ``rows`` other rows of ``rank`` r.

    ``frame`` is needed only to draw the covariance.
    """

    rows: int
    rank: int
    window: int
    frame: Frame | None = None

    @property
    def name(self) -> str:
        return "largest-eigenvalue limit"

    def limit(self, alpha: float) -> float:
        if self._is_one_eigenvalue:
            law, scale = self._f_law
            return scale * law.limit(alpha)
        return self._scale * float(self._edge.upper_quantile(alpha))

    def survival(self, scores: Array) -> Array:
        if self._is_one_eigenvalue:
            law, scale = self._f_law
            return law.survival(scores / scale)
        return self._edge.survival(scores / self._scale)

    def draw(self, question: Question, source: Source) -> Draws:
        """Under the reference prior, as for the F limit."""
        return FLimit(self.rows, self.rank, self.frame).draw_answers(self._answer, question, source)

    def describe(self, alpha: float) -> str:
        return f"{self.name} at rank {self.rank}"

    @property
    def _scale(self) -> float:
        """From a ratio of scatters to one of covariances."""
        return (self.rows - 1) / (self.window - 1)

    @property
    def _edge(self) -> SoftEdge:
        return SoftEdge.of_ratio(self.rank, self.window - 1, self.rows - 1)

    @property
    def _is_one_eigenvalue(self) -> bool:
        return min(self.rank, self.window - 1) == 1

    @property
    def _f_law(self) -> tuple[FLimit, float]:
        """A lone eigenvalue is exactly a ratio of χ²s, as T² is. And the factor from that T²."""
        above = max(self.rank, self.window - 1)
        rows = above + self.rows - self.rank
        return FLimit(rows, above), self._scale * rows / (rows**2 - 1)

    def _answer(self, form: QuadraticForm, question: Question) -> Draws:
        """Given the true covariance, a window's whitened scatter is Wishart."""
        freedom, variances = self.window - 1, _variances(form)
        if self.rank == 1:
            scales = variances[:, 0] / freedom
            return {
                "threshold": scales * special.chdtri(freedom, question.alpha),
                "false_alarm_rate": special.chdtrc(freedom, question.limit / scales),
            }
        law = SoftEdge.of_wishart(freedom, variances / freedom)
        return {
            "threshold": law.upper_quantile(question.alpha),
            "false_alarm_rate": law.survival(question.limit),
        }


def _variances(form: QuadraticForm) -> Array:
    """The ascending eigenvalues of (B Bᵀ)⁻¹, as (batch, d)."""
    middle, beside = form.diagonal.T.copy(), np.sqrt(form.diagonal[:-1] * form.beside).T
    middle[:, 1:] += form.beside.T
    if beside.size:
        middle = np.array([lapack.dsterf(*bands)[0] for bands in zip(middle, beside, strict=True)])
    return 1 / middle[:, ::-1]
