"""Draw a truth from the prior and rows from the truth, and rank the truth in the posterior."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from priorly import alerts
from priorly.arrays import Array
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.custom import CustomBelief
from priorly.bayes.readers.base import Batch
from priorly.diagnostics import own_rows
from priorly.diagnostics.beliefs import as_matrix, distinct_entries, quiet_prior
from priorly.families.rows import Rows
from priorly.results import Axes, Draws

POSTERIOR_DRAWS = 99
_SCORED_ROWS = 200
_PILOT_SIMULATIONS = 200


@dataclass(frozen=True)
class Ranks:
    """``values`` has a row for each simulation whose sampler converged."""

    quantities: list[str]
    values: Array


class _Scalars:
    """The distinct scalars among a model's variables."""

    def __init__(self, axes: Axes) -> None:
        self._chosen = {name: distinct_entries(axes, name) for name in axes.dims}
        self._shares = [name for name, dims in axes.dims.items() if dims == ("category",)]
        self.labels: list[str] = []
        for name, entries in self._chosen.items():
            self.labels += np.array(axes.entries(name))[entries].tolist()

    def of(self, variables: Draws) -> Array:
        """Of shape (draw, scalar)."""
        # Under a sparse Dirichlet, NumPy's shares are exact only to 1e-16. Tiny ones must tie.
        variables = variables | {name: variables[name].round(12) for name in self._shares}
        return np.hstack([as_matrix(variables[name])[:, at] for name, at in self._chosen.items()])


def family_ranks(
    belief: BuiltinBelief,
    given: Batch,
    sizes: Array,
    count: int,
    rng: np.random.Generator,
    simulate: own_rows.Simulate | None,
) -> Ranks:
    """Of every scalar, and of the log likelihood, which an update that ignores the data fails."""
    prior, likelihood = quiet_prior(belief), belief.prior.likelihood
    # An angle is shown near its own belief's centre, so a truth's cannot be ranked among them.
    ranked = likelihood.dims if prior.is_exact else belief.axes.dims
    scalars = _Scalars(Axes(ranked, belief.axes.coords))
    truths, ranks = prior.draw(rng, (count,)), []
    for position in range(count):
        truth = {name: values[[position]] for name, values in truths.items()}
        if simulate is None:
            rows = Rows(likelihood.simulate(truth, sizes, rng)[0].astype(float), None, sizes)
        else:
            (data,) = own_rows.called(simulate, likelihood.variables(truth), len(sizes), rng)
            rows, _ = belief.reader.read(replace(given, data=data))
        try:
            draws = prior.update(likelihood.statistics(rows)).draw(rng, (POSTERIOR_DRAWS,))
        except alerts.ConvergenceError:
            continue
        both = {name: np.concatenate([truth[name], draws[name]]) for name in truth}
        fit = likelihood.log_likelihood(both, rows[:_SCORED_ROWS]).sum(axis=1).round(9)
        ranks.append(_rank(np.column_stack([scalars.of(prior.variables(both)), fit]), rng))
    quantities = [*scalars.labels, "log likelihood"]
    return Ranks(quantities, np.array(ranks, dtype=np.intp).reshape(-1, len(quantities)))


def own_ranks(
    belief: CustomBelief,
    rows: int,
    count: int,
    rng: np.random.Generator,
    simulate: own_rows.Simulate | None,
) -> Ranks:
    """Of every scalar, and of that scalar times a sign that the data decide.

    The sign says whether the data point to a high or a low value. A right posterior already knows
    that, so its ranks stay uniform. One that ignores the data finds the truth on that side.
    """
    template = own_rows.template_of(belief, rows, rng) if simulate is None else np.empty(rows)
    unseen = replace(belief.unseen(), batches=None)
    if belief.pymc_model is not None and simulate is None:
        unseen = replace(unseen, parameter=belief.declared(template).free_RVs[0].name)
    elif unseen.parameter is None:
        unseen = replace(unseen, parameter="theta")
    scalars = _Scalars(unseen.axes)
    variables = unseen.draw(rng, (_PILOT_SIMULATIONS + count,))
    truths = scalars.of(variables)
    sets: Iterator[Any] = own_rows.replicates(unseen, variables, template, rng, simulate)
    summaries, found = [], []
    for position, (truth, data) in enumerate(zip(truths, sets, strict=True)):
        summaries.append(_summaries(data))
        if position >= _PILOT_SIMULATIONS:
            posterior = unseen.updated(Batch(data, argument="A simulated data set"))
            draws = scalars.of(posterior.draw(rng, (POSTERIOR_DRAWS,)))
            found.append(_rank(np.vstack([truth, draws]), rng))
    ranks = np.array(found)
    signed = np.where(_points_high(np.array(summaries), truths), ranks, POSTERIOR_DRAWS - ranks)
    labels = scalars.labels
    quantities = [*labels, *(f"{label} × sign of the data" for label in labels)]
    return Ranks(quantities, np.hstack([ranks, signed]))


def _summaries(data: Array) -> Array:
    """Each column's mean and sd, of which one usually follows any parameter."""
    columns = as_matrix(data)
    if columns.dtype.kind not in "biuf":
        raise ValueError("simulate must return numbers. Code the categories as 0, 1, 2 and so on.")
    return np.concatenate([columns.mean(axis=0), columns.std(axis=0)])


def _points_high(summaries: Array, truths: Array) -> Array:
    """For each simulation after the pilot and each scalar, by the summary that follows it best.

    Choosing on the pilot alone keeps the choice independent of the ranks that it will flip.
    """
    pilot, rest = slice(_PILOT_SIMULATIONS), slice(_PILOT_SIMULATIONS, None)
    places = stats.rankdata(summaries, axis=0) - (len(summaries) + 1) / 2
    truth_places = stats.rankdata(truths[pilot], axis=0) - (_PILOT_SIMULATIONS + 1) / 2
    links = places[pilot].T @ truth_places
    best = np.abs(links).argmax(axis=0)
    return places[rest][:, best] * links[best, np.arange(len(best))] > 0


def _rank(values: Array, rng: np.random.Generator) -> Array:
    """Of the first row among the others. Ties are broken at random."""
    truth, draws = values[0], values[1:]
    return (draws < truth).sum(axis=0) + rng.integers((draws == truth).sum(axis=0) + 1)
