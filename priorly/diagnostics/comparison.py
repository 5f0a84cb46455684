"""Compare models of the same data, by evidence and by leave-one-out scores."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from priorly.arrays import Array
from priorly.bayes import Bayes
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.column_order import permute_evidence
from priorly.bayes.readers.base import Batch
from priorly.diagnostics.beliefs import (
    AnyBelief,
    as_matrix,
    have_flat_means,
    holding_rows,
    log_evidence_or_nan,
    read_fitted,
    read_own_data,
    require_proper_prior,
    rows_of,
)
from priorly.diagnostics.leave_one_out import loo, sum_with_error
from priorly.families.rows import Rows
from priorly.views import Card

if TYPE_CHECKING:
    import pandas as pd

_STRENGTHS = ((150, "very strong"), (20, "strong"), (3, "moderate"), (0, "slight"))


@dataclass(frozen=True, repr=False)
class BayesFactor(Card):
    """The result of ``bayes_factor``.

    Attributes
    ----------
    log, log_error : float
        The natural log of the factor, and its numerical error: 0 for closed forms.
    """

    log: float
    log_error: float

    @property
    def value(self) -> float:
        """How many times more probable the data are under ``a``. It is inf past 1e308."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log))

    def __repr__(self) -> str:
        size = abs(self.log)
        log = f"log Bayes factor {self.log:.2f}" + f" ± {self.log_error:.2g}" * bool(self.log_error)
        if size <= max(2 * self.log_error, 0.005):
            return f"The data favour neither model ({log})."
        strength = next(word for least, word in _STRENGTHS if not least or size > math.log(least))
        factor = f"{math.exp(size):.3g}" if size < 700 else f"exp({size:.0f})"
        winner, loser = "ab" if self.log > 0 else "ba"
        return (
            f"The data are {factor} times as probable under {winner} as under {loser}: "
            f"{strength} evidence ({log})."
        )


def bayes_factor(a: Bayes, b: Bayes, *, data: Any = None) -> BayesFactor:
    """The evidence for ``a`` over the evidence for ``b``.

    Parameters
    ----------
    a, b : Bayes
        Models with proper priors that have seen the same rows, in any order. Two ``GWishart``
        models may both leave the mean flat.
    data : array-like, optional
        The rows again, for a family of your own past the row limit.

    Returns
    -------
    BayesFactor

    Examples
    --------
    >>> from scipy import stats
    >>> from priorly import bayes
    >>> flat = bayes.binomial().update_posterior(437, trials=980)
    >>> bayes_factor(flat.with_prior(stats.beta(45, 55)), flat)
    The data are 7.62 times as probable under a as under b: moderate evidence
    (log Bayes factor 2.03).
    """
    beliefs = {"a": read_fitted(a, "a"), "b": read_fitted(b, "b")}
    if not have_flat_means(*beliefs.values()):
        for argument, belief in beliefs.items():
            require_proper_prior(belief, "Bayes factor", argument)
    batch = read_own_data(data, *beliefs.values())
    _require_same_data(beliefs, batch)
    a, b = (Bayes.of(holding_rows(belief, batch)) for belief in beliefs.values())
    error = math.hypot(a.log_evidence_error, b.log_evidence_error)
    return BayesFactor(a.log_evidence - b.log_evidence, error)


def compare(
    models: Mapping[Any, Bayes],
    *,
    data: Any = None,
    weights: Any = None,
    trials: Any = None,
    exposure: Any = None,
    design: Any = None,
    max_refits: int = 50,
    progressbar: bool = True,
) -> "pd.DataFrame":
    """Rank models by their leave-one-out scores, the best first.

    Parameters
    ----------
    models : dict of Bayes
        By name. They must have seen the same rows, in any order.
    data, weights, trials, exposure, design, max_refits, progressbar : optional
        As for ``loo``.

    Returns
    -------
    DataFrame
        ``elpd``, ``se`` and ``p_loo``; ``elpd_diff``, which is ``elpd`` less the best model's, and
        its standard error ``dse``; and ``log_evidence``, which is NaN under an improper prior.

    Examples
    --------
    >>> from scipy import stats
    >>> from priorly import bayes, datasets
    >>> deaths = datasets.horse_kicks()["deaths"]
    >>> vague = bayes.poisson(prior=stats.gamma(1)).update_posterior(deaths)
    >>> compare({"firm": vague.with_prior(stats.gamma(100, scale=0.01)), "vague": vague}).round(1)
            elpd    se  p_loo  elpd_diff  dse  log_evidence
    vague -207.1  10.1    1.0        0.0  0.0        -208.7
    firm  -209.1   8.1    0.6       -2.0  2.1        -213.0
    """
    import pandas as pd

    if not isinstance(models, Mapping) or len(models) < 2:
        raise ValueError('models must name two or more models, as in {"vague": a, "firm": b}.')
    arguments = {name: f"models[{name!r}]" for name in models}
    beliefs = {arguments[name]: read_fitted(models[name], arguments[name]) for name in models}
    batch = Batch.if_given(data, weights, trials, exposure, design)
    _require_same_data(beliefs, batch)
    given = {} if batch is None else {"data": data, **batch.per_row}
    first = next(iter(beliefs.values()))
    records, scores, are_flat = {}, {}, have_flat_means(*beliefs.values())
    for name, belief in zip(models, beliefs.values(), strict=True):
        found = loo(models[name], **given, max_refits=max_refits, progressbar=progressbar)
        order = _order(rows_of(_align_columns(belief, first), batch))
        scores[name] = found.pointwise[order], found.copies[order]
        evidence = belief.log_evidence() if are_flat else log_evidence_or_nan(belief)
        records[name] = [found.elpd, found.se, found.p_loo, evidence]
    names = sorted(models, key=lambda name: -records[name][0])
    best, copies = scores[names[0]]
    table = pd.DataFrame(
        [records[name] for name in names], names, ["elpd", "se", "p_loo", "log_evidence"]
    )
    gaps, errors = zip(
        *(sum_with_error(scores[name][0] - best, copies) for name in names), strict=True
    )
    table.insert(3, "elpd_diff", gaps)
    table.insert(4, "dse", errors)
    return table


def _align_columns(belief: AnyBelief, reference: AnyBelief) -> AnyBelief:
    """Return the evidence of ``belief`` in the column order of ``reference``, but not its prior."""
    if not (isinstance(belief, BuiltinBelief) and isinstance(reference, BuiltinBelief)):
        return belief
    if (order := reference.find_column_order(belief)) is None:
        return belief
    seen = permute_evidence(belief.evidence, belief.prior.likelihood, order)
    return replace(belief, reader=replace(belief.reader, labels=reference.reader.labels), seen=seen)


def _require_same_data(beliefs: Mapping[str, AnyBelief], batch: Batch | None) -> None:
    (first, one), *others = beliefs.items()
    for second, other in others:
        if not _same_data(one, _align_columns(other, one), batch):
            raise ValueError(
                f"{first} ({one.weight:,g} rows) and {second} ({other.weight:,g} rows) have not "
                "seen the same data, so they cannot be compared. Update both with the same rows, "
                "or make one from the other by with_prior."
            )


def _same_data(one: AnyBelief, other: AnyBelief, batch: Batch | None) -> bool:
    builtin = [belief for belief in (one, other) if isinstance(belief, BuiltinBelief)]
    evidence = [belief.evidence for belief in builtin]
    has_expected = any(seen.expected is not None for seen in evidence)
    if has_expected or (batch is None and any(seen.batches is None for seen in evidence)):
        kinds = [(type(b.prior.likelihood), b.prior.likelihood.width) for b in builtin]
        if len(kinds) < 2 or kinds[0] != kinds[1]:
            raise ValueError(
                "Without their rows, models of two families cannot be shown to have seen the same "
                "data. If they have, subtract their log_evidence."
            )
        mine, theirs = (seen.statistics for seen in evidence)
        return mine.matches(theirs) and math.isclose(mine.log_base, theirs.log_base, abs_tol=1e-9)
    # Trials are data. An exposure or a design is a choice of model, which users want to test.
    has_trials = [belief.reader.size_argument for belief in builtin] == ["trials"] * 2
    tables = []
    for belief in (one, other):
        rows = rows_of(belief, batch)
        rows = rows[_order(rows)]
        trials = rows.all_sizes if has_trials else ()
        tables.append([as_matrix(rows.values), rows.all_weights, trials])
    return all(map(np.array_equal, *tables, strict=True))


def _order(rows: Rows) -> Array:
    """Sorting pairs up the rows of models that took them in different orders."""
    sizes = [rows.all_sizes] if rows.all_sizes.ndim == 1 else []
    return np.lexsort((*sizes, rows.all_weights, *as_matrix(rows.values).T))
