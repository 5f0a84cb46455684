"""Two Dirichlet posteriors over the columns of a table of counts, and their out-of-fold scores."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import special

from priorly.anomaly.calibration.choice import Choice, choose_for_classes
from priorly.anomaly.calibration.held_out import Drift, HeldOutLogRatios
from priorly.anomaly.calibration.labelled import TwoClasses, best_cut, stratified_folds
from priorly.anomaly.calibration.sources import Source
from priorly.anomaly.copies import first_copies_of_counts
from priorly.anomaly.fit import Fit
from priorly.arrays import Array
from priorly.families.multinomial import Dirichlet
from priorly.families.rows import Totals
from priorly.results import Draws


class Tally(Totals):
    """The rows and the column totals of the normal class, and of the anomalous one."""

    @classmethod
    def of(cls, counts: Any, flags: Array) -> Tally:
        members = np.column_stack([~flags, flags]).astype(float)
        return cls(members.sum(axis=0), (counts.T @ members).T, 0.0)


class CountFit(Fit):
    """``rows`` are the counts and their flags. Without them it can score, but not calibrate."""

    parameters = {"p": ("class_label", "feature")}  # noqa: RUF012

    def __init__(self, prior: Dirichlet, tally: Tally, rows: Any, folds: int) -> None:
        self._prior, self._tally, self._rows, self._folds = prior, tally, rows, folds
        self.posterior = prior.update(tally)
        self.weights = _log_ratios(self.posterior.alpha)

    def score(self, values: Any) -> Array:
        return values @ self.weights

    def for_scoring(self) -> CountFit:
        return CountFit(self._prior, self._tally, None, self._folds)

    @cached_property
    def held_out(self) -> Array:
        counts, flags = self._rows
        scores = np.empty(len(flags))
        for fold in stratified_folds(
            flags.astype(np.intp), self._folds, first_copies_of_counts(counts)
        ):
            part = counts[fold]
            # Whole counts subtract exactly, and a tiny alpha added first would be lost.
            rest = self._tally.counts - Tally.of(part, flags[fold]).counts
            scores[fold] = part @ _log_ratios(self._prior.alpha + rest)
        return scores

    def calibrate(self, method: str, for_confidence: bool) -> Choice:
        scores, flags = self.held_out, self._rows[1]
        method, reason = choose_for_classes(method, flags.astype(np.intp), scores[:, None])
        return two_class_choice(method, reason, scores[~flags], scores[flags], self._shift_sd())

    def draw_parameters(self, names: tuple[str, ...], choice: Choice, source: Source) -> Draws:
        drawn = [source.rng.dirichlet(alpha, source.size) for alpha in self.posterior.alpha]
        return {"p": np.stack(drawn, axis=1)}

    def _shift_sd(self) -> float:
        """How far the two Dirichlets leave the score of a row midway between the classes open."""
        row, alpha = (
            (self._tally.counts / self._tally.weight[:, None]).mean(axis=0),
            self.posterior.alpha,
        )
        # Var ln θ is the trigamma of alpha. For a column never seen, that would speak of a tiny
        # prior rather than of how the score changes with the sample, so use the latter's size.
        own = row**2 * special.polygamma(1, np.maximum(alpha, 1))
        shared = row.sum() ** 2 * special.polygamma(1, np.maximum(alpha, 1).sum(axis=1))
        return float(np.sqrt(max(own.sum() - shared.sum(), 0)))


def two_class_choice(
    method: str, reason: str, normal: Array, anomalous: Array, shift_sd: float
) -> Choice:
    """From each class's held-out scores."""
    first, second = (
        HeldOutLogRatios(scores, partial(Drift, sd=shift_sd), method == "blocked")
        for scores in (normal, anomalous)
    )
    return Choice(method, reason, TwoClasses(first, second, best_cut(normal, anomalous)))


def _log_ratios(alpha: Array) -> Array:
    logs = np.log(alpha) - np.log(alpha.sum(axis=1, keepdims=True))
    return logs[1] - logs[0]
