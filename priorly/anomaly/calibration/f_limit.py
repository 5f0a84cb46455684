"""The limit on T² for independent Gaussian rows, and its posterior under the reference prior."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from priorly.anomaly.calibration.gaussian import Frame, draw_whitened
from priorly.anomaly.calibration.law import Question, ScoreModel
from priorly.anomaly.calibration.quadratic_form import QuadraticForm
from priorly.anomaly.calibration.sources import SampledSource, Source
from priorly.arrays import Array, row_blocks
from priorly.results import Draws

_SMALLEST = float(np.finfo(float).tiny)
# Enough draws in a block to outweigh a Python loop over the columns.
_BLOCK_VALUES = 2**22


@dataclass(frozen=True)
class FLimit(ScoreModel):
    """T² of a new row is r(n+1)(n-1) / (n(n-r)) F(r, n-r), for n ``rows`` of ``rank`` r.

    ``frame`` is needed only to draw the mean and the covariance.
    """

    rows: int
    rank: int
    frame: Frame | None = None

    @property
    def name(self) -> str:
        return "F limit"

    def limit(self, alpha: float) -> float:
        if not self.rank:
            return 0.0
        a, b = self.rank / 2, (self.rows - self.rank) / 2
        # F is the odds of a beta variable. Inverting each tail keeps a tiny alpha's digits.
        share, rest = special.betainccinv(a, b, alpha), special.betaincinv(b, a, alpha)
        return self._scale * float(share) / max(float(rest), _SMALLEST)

    def survival(self, scores: Array) -> Array:
        if not self.rank:
            return (scores <= 0).astype(float)
        rest = self._scale / (self._scale + scores)
        return special.betainc((self.rows - self.rank) / 2, self.rank / 2, rest)

    def held_out_survival(self, scores: Array) -> Array:
        return FLimit(self.rows - 1, self.rank).survival(scores)

    def as_gamma(self, scores: Array) -> tuple[Array, float]:
        # This is minus the log of a Beta(b, a) variable.
        ends = np.array([self.rows - 1 - self.rank, self.rows - 1]) / 2
        (mean,), (variance,) = np.diff(special.digamma(ends)), -np.diff(special.zeta(2, ends))
        return np.log1p(scores / FLimit(self.rows - 1, self.rank)._scale), mean**2 / variance

    def draw(self, question: Question, source: Source) -> Draws:
        return self.draw_answers(_answer, question, source)

    def draw_answers(
        self, answer: Callable[[QuadraticForm, Question], Draws], question: Question, source: Source
    ) -> Draws:
        """``answer`` gives the threshold and the rate that follow from each drawn Gaussian."""
        if not self.rank:
            return {"threshold": np.zeros(source.size), "false_alarm_rate": np.zeros(source.size)}
        if isinstance(source, SampledSource):
            means, roots = draw_whitened(self.rows, self.rank, source)
            form = QuadraticForm.of_norm(means, roots)
            return answer(form, question) | self._variables(question, means, roots)
        # A stream of their own, so that asking for parameters changes no other draw.
        (turns,) = source.rng.spawn(1)
        parts = []
        for block in row_blocks(source.size, self.rank, _BLOCK_VALUES):
            form = self.draw_score_laws(block.stop - block.start, source.rng)
            parts.append(answer(form, question))
            if question.parameters and self.frame:
                for few in row_blocks(len(form.shift), self.frame.axes.size, _BLOCK_VALUES // 8):
                    parts.append(self._variables(question, *form[few].draw_gaussians(turns)))
        names = dict.fromkeys(name for part in parts for name in part)
        return {name: np.concatenate([p[name] for p in parts if name in p]) for name in names}

    def describe(self, alpha: float) -> str:
        return f"{self.name} at rank {self.rank}"

    def draw_score_laws(self, size: int, generator: np.random.Generator) -> QuadraticForm:
        """The law of a new row's score, for each of ``size`` draws of the true mean and precision.

        Where the sample covariance is I, the precision is Wishart(n-1, I / (n-1)), and the mean is
        N(0, I / n) of its sds away: the data enter through n and r alone. Rotations take that shift
        to the first axis, and the precision to B Bᵀ, with B bidiagonal and made of independent χs.
        """
        freedom, place = self.rows - 1, np.arange(self.rank)[:, None]
        diagonal = generator.chisquare(freedom - place, (self.rank, size))
        beside = generator.chisquare(self.rank - place[1:], (self.rank - 1, size))
        shift = generator.chisquare(self.rank, size)
        return QuadraticForm(diagonal / freedom, beside / freedom, shift / self.rows)

    @property
    def _scale(self) -> float:
        return (self.rows**2 - 1) / self.rows

    def _variables(self, question: Question, means: Array, roots: Array) -> Draws:
        return self.frame.variables(question.parameters, means, roots) if self.frame else {}


def _answer(form: QuadraticForm, question: Question) -> Draws:
    return {
        "threshold": form.upper_quantile(question.alpha),
        "false_alarm_rate": form.survival(question.limit),
    }
