"""What the diagnostics ask of a model, whether built in or a user's own."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.bayes import Bayes
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.custom import CustomBelief
from priorly.bayes.proper_priors import suggest_proper_prior
from priorly.bayes.readers.base import Batch
from priorly.families.base import Family
from priorly.families.rows import Rows
from priorly.mcmc.sampled import Sampled
from priorly.results import Axes

type AnyBelief = BuiltinBelief | CustomBelief


def read_belief(model: Any, argument: str = "model") -> AnyBelief:
    if not isinstance(model, Bayes):
        raise ValueError(
            f"{argument} must be a Bayes model, such as bayes.poisson(), "
            f"not a {type(model).__name__}."
        )
    if model.groups:
        raise ValueError(
            f"{argument} holds a posterior for each of {len(model.groups):,} group(s), and this "
            f"call takes one. Use model[label], as in {argument}[{model.groups[0]!r}]."
        )
    return model.belief


def read_fitted(model: Any, argument: str = "model") -> AnyBelief:
    belief = read_belief(model, argument)
    if not belief.weight:
        raise ValueError(f"{argument} has seen no data. Call update_posterior first.")
    return belief


def rows_of(belief: AnyBelief, batch: Batch | None) -> Rows:
    """The rows behind the posterior: those kept, or those that the user passes again."""
    if isinstance(belief, BuiltinBelief):
        rows = belief.rows(batch)
        if not len(rows):
            raise ValueError(
                "model has seen only distributions, and this call needs rows. "
                "Update it with the rows themselves."
            )
        return rows
    return Rows(belief.rows(batch))


def holding_rows(belief: AnyBelief, batch: Batch | None) -> AnyBelief:
    """A user's own family with its rows put back, for its evidence and its refits."""
    if batch is None or not isinstance(belief, CustomBelief):
        return belief
    return replace(belief, batches=(rows_of(belief, batch),))


def read_own_data(data: Any, *beliefs: AnyBelief) -> Batch | None:
    """``data=`` for a call in which a built-in model needs only its statistics."""
    if data is not None and not any(isinstance(belief, CustomBelief) for belief in beliefs):
        raise ValueError("data= is for a family of your own. Leave it out.")
    return Batch.if_given(data)


def is_sampled(belief: AnyBelief) -> bool:
    return isinstance(belief, BuiltinBelief) and not belief.prior.is_exact


def quiet_prior(belief: BuiltinBelief) -> Family:
    """For many updates under one status line, where each run of a sampler would show its own."""
    prior = belief.prior
    return replace(prior, progressbar=False) if isinstance(prior, Sampled) else prior


def has_improper_prior(belief: AnyBelief) -> bool:
    return isinstance(belief, BuiltinBelief) and belief.prior.why_improper() is not None


def have_flat_means(*beliefs: AnyBelief) -> bool:
    """Whether all share the one improper part, which then cancels between their evidences."""
    return all(isinstance(one, BuiltinBelief) and one.prior.has_flat_mean for one in beliefs)


def require_proper_prior(belief: AnyBelief, lacking: str, argument: str = "model") -> None:
    if has_improper_prior(belief):
        call = "model.with_prior(prior)"
        if isinstance(belief, BuiltinBelief):
            call = suggest_proper_prior(belief.prior)
        raise ValueError(
            f"{argument} has an improper prior, which gives no {lacking}. "
            f"Pass a proper one, as in {call}."
        )


def log_evidence_or_nan(belief: AnyBelief) -> float:
    """For a table, in which one model without evidence should not hide the rest."""
    if isinstance(belief, CustomBelief):
        is_defined = belief.update_predictive is not None and belief.batches is not None
    else:
        is_defined = not has_improper_prior(belief)
    return belief.log_evidence() if is_defined else math.nan


def as_matrix(values: Array) -> Array:
    """One row for each entry of the first axis, even if there are none."""
    return values.reshape(len(values), math.prod(values.shape[1:]))


def distinct_entries(axes: Axes, name: str) -> Array:
    """The positions of a variable's scalars. A symmetric matrix gives its upper triangle."""
    dims, shape = axes.dims[name], axes.shape(name)
    is_symmetric = len(dims) == 2 and dims[1] == f"{dims[0]}_bis"
    return np.flatnonzero(np.tri(shape[0]).T) if is_symmetric else np.arange(math.prod(shape))
