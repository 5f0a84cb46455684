"""How well a model predicts each row from all the others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.bayes import Bayes
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.custom import CustomBelief
from priorly.bayes.readers.base import Batch
from priorly.diagnostics.beliefs import as_matrix, is_sampled, quiet_prior, read_fitted, rows_of
from priorly.families.rows import Rows
from priorly.inputs import read_positive_integer
from priorly.progress import Progress, track
from priorly.views import Card

_QUICK_ROWS = 500
_STEP_SHARE = 1e-3


@dataclass(frozen=True, repr=False, eq=False)
class LeaveOneOut(Card):
    """The result of ``loo``.

    Attributes
    ----------
    elpd, se : float
        The sum of the scores, of which higher is better, and its standard error over rows.
    p_loo : float
        The effective number of parameters: how much better rows score when they are left in.
    pointwise : array of shape (rows,)
        The log predictive probability, or density, of each row given the others.
    copies : array of shape (rows,)
        How many rows each score stands for: 1, unless whole weights are too large to spell out.
    refits : int
        How many posteriors had to be computed afresh.
    """

    elpd: float
    se: float
    p_loo: float
    pointwise: Array
    copies: Array
    refits: int

    def __repr__(self) -> str:
        worst = int(np.argmin(self.pointwise))
        return (
            f"elpd {self.elpd:.2f} ± {self.se:.2f} over {self.copies.sum():,.0f} row(s), with "
            f"{self.p_loo:.2f} effective parameters. Row {worst} is predicted worst, at "
            f"{self.pointwise[worst]:.2f}."
        )


def loo(
    model: Bayes,
    *,
    data: Any = None,
    weights: Any = None,
    trials: Any = None,
    exposure: Any = None,
    design: Any = None,
    max_refits: int = 50,
    progressbar: bool = True,
) -> LeaveOneOut:
    """Leave-one-out log predictive scores.

    A closed form gives them exactly, in one pass over the rows. A sampled posterior gives them by
    Pareto-smoothed importance sampling, and is sampled again for each row where that is unsound.
    A family of your own is refitted through its callables, and needs ``update_predictive``.

    Parameters
    ----------
    model : Bayes
        Whole weights count as repeated rows, of which one is left out at a time. If any weight is
        a fraction, each row is left out and scored with all of its weight.
    data, weights, trials, exposure, design : optional
        The rows again, for a model past the row limit.
    max_refits : int
        The most MCMC runs to spend on rows that importance sampling cannot score.
    progressbar : bool
        Whether long work shows a status line.

    Returns
    -------
    LeaveOneOut

    Examples
    --------
    >>> from priorly import bayes, datasets
    >>> loo(bayes.poisson().update_posterior(datasets.horse_kicks()["deaths"]))
    elpd -207.11 ± 10.13 over 200 row(s), with 1.00 effective parameters.
    Row 199 is predicted worst, at -5.82.
    """
    belief = read_fitted(model)
    max_refits = read_positive_integer(max_refits, "max_refits")
    rows = rows_of(belief, Batch.if_given(data, weights, trials, exposure, design))
    copies = np.ones(len(rows)) if (rows.all_weights % 1).any() else rows.all_weights
    if isinstance(belief, CustomBelief):
        left_in, left_out = _own_scores(belief, rows.values), np.full(len(rows), np.nan)
        refit = _own_refit(belief, rows.values)
    else:
        powers = rows.all_weights / copies
        if is_sampled(belief):
            left_in, left_out = _sampled_scores(belief, rows, powers, progressbar)
        else:
            left_in, left_out = _exact_scores(belief, rows, powers, copies)
        refit = _family_refit(belief, rows, powers)

    unscored = np.flatnonzero(~np.isfinite(left_out))
    distinct, positions = _distinct(rows[unscored])
    if is_sampled(belief) and len(distinct) > max_refits:
        raise ValueError(
            f"{len(distinct):,} rows move the posterior too far for importance sampling, and each "
            f"needs its own MCMC run. Allow that with max_refits={len(distinct)}."
        )
    is_long = len(distinct) > (0 if is_sampled(belief) else _QUICK_ROWS)
    with Progress(f"Refitting without each of {len(distinct):,} rows", progressbar and is_long):
        left_out[unscored] = np.array([refit(row) for row in track(unscored[distinct])])[positions]
    elpd, se = sum_with_error(left_out, copies)
    p_loo = float(copies @ (left_in - left_out))
    return LeaveOneOut(elpd, se, p_loo, left_out, copies, len(distinct))


def sum_with_error(scores: Array, copies: Array) -> tuple[float, float]:
    """A sum over rows, and its standard error as ArviZ defines it."""
    total = float(copies @ scores)
    with np.errstate(invalid="ignore"):
        return total, float(np.sqrt(copies @ (scores - total / copies.sum()) ** 2))


def _sampled_scores(
    belief: BuiltinBelief, rows: Rows, powers: Array, progressbar: bool
) -> tuple[Array, Array]:
    """With each row left in, and left out. Each distinct row costs a pass over the draws."""
    distinct, positions = _distinct(rows)
    is_long = len(distinct) > _QUICK_ROWS
    with Progress(f"Scoring {len(distinct):,} rows", progressbar and is_long):
        added, removed = (
            sign * belief.posterior.log_predictive(rows[distinct], sign * powers[distinct])
            for sign in (1, -1)
        )
    return added[positions], removed[positions]


def _exact_scores(
    belief: BuiltinBelief, rows: Rows, powers: Array, copies: Array
) -> tuple[Array, Array]:
    """With each row left in, and left out."""
    # One copy among billions moves a normaliser by less than its rounding error. The log moment is
    # then quadratic in the power, so it is measured over a longer step and scaled back.
    steps = np.maximum(1, copies * _STEP_SHARE)
    with np.errstate(invalid="ignore", divide="ignore"):
        added = belief.posterior.log_predictive(rows, steps * powers) / steps
        removed = -belief.posterior.log_predictive(rows, -steps * powers) / steps
        excess = np.where(steps > 1, (added - removed) * (1 - 1 / steps) / 2, 0)
    return added - excess, removed + excess


def _family_refit(belief: BuiltinBelief, rows: Rows, powers: Array) -> Callable[[int], float]:
    prior, expected = quiet_prior(belief), belief.evidence.expected

    def refit(row: int) -> float:
        weights = rows.all_weights.copy()
        weights[row] -= powers[row]
        statistics = prior.likelihood.statistics(replace(rows, weights=weights)[weights > 0])
        if expected is not None:
            statistics = statistics.merge(expected)
        posterior = prior.update(statistics) if statistics.weight else prior
        if cause := posterior.why_improper():
            raise ValueError(
                f"model has no score for row {row}, as without it the posterior is improper: "
                f"{cause}."
            )
        return float(posterior.log_predictive(rows[[row]], powers[[row]])[0])

    return refit


def _own_scores(belief: CustomBelief, values: Array) -> Array:
    predictive = belief.predictive()
    density = predictive.logpmf if hasattr(predictive, "logpmf") else predictive.logpdf
    return np.array([np.sum(density(row)) for row in values])


def _own_refit(belief: CustomBelief, values: Array) -> Callable[[int], float]:
    unseen = replace(belief.unseen(), batches=None)

    def refit(row: int) -> float:
        others = unseen.updated(Batch(np.delete(values, row, axis=0)))
        return float(_own_scores(others, values[[row]])[0])

    return refit


def _distinct(rows: Rows) -> tuple[Array, Array]:
    """The first of each set of equal rows, and the set of each row. Equal rows score the same."""
    keys = np.column_stack([as_matrix(rows.values), rows.all_weights, rows.all_sizes])
    _, first, positions = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return first, positions.ravel()
