"""A model's HTML view. It never starts a sampler, and never fails."""

from dataclasses import replace
from typing import Any

from priorly.bayes import frozen
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.grouped.belief import GROUP, GroupedBelief
from priorly.bayes.readers.measurements import MeasurementReader
from priorly.results import Axes, interval_tails, read_ci_prob, summary_table
from priorly.views import MOST_ROWS, card


def progress_of(belief: Any) -> str:
    groups = f" in {len(belief.labels):,} group(s)" if isinstance(belief, GroupedBelief) else ""
    rows = f"row(s){_format_column_count(belief)}{groups}"
    if belief.forgetting == 1:
        return f"after {belief.weight:,.10g} {rows}"
    return f"remembering {belief.weight:,.6g} {rows}, forgetting={belief.forgetting}"


def _format_column_count(belief: Any) -> str:
    """For a Gaussian, which reads a flat list as one row or as one column."""
    reader = getattr(belief.blank if isinstance(belief, GroupedBelief) else belief, "reader", None)
    is_known = isinstance(reader, MeasurementReader) and reader.width is not None
    return f" × {reader.width:,} column(s)" if reader and is_known else ""


def model_card(model: Any) -> str:
    belief = model.belief
    title = f"{belief.name} model, {progress_of(belief)}"
    if isinstance(belief, GroupedBelief):
        return _groups_card(belief, title)
    is_builtin = isinstance(belief, BuiltinBelief)
    given = belief.given_prior if is_builtin else None
    facts = {} if given is None else {"prior": frozen.describe(given)}
    try:
        if is_builtin and not belief.posterior.is_drawn:
            return card(title, "summary() or any other answer will run MCMC.", facts)
        source = belief.posterior.source if is_builtin else "in closed form"
        return card(
            title, f"The posterior is {source}.", facts, model.summary(_vectors(belief.axes))
        )
    except ValueError as error:
        return card(title, str(error), facts)


def _groups_card(belief: GroupedBelief, title: str) -> str:
    """Only the groups that show are computed."""
    is_builtin = isinstance(belief.blank, BuiltinBelief)
    given = belief.blank.given_prior if is_builtin else None
    facts = {} if given is None else {"prior": frozen.describe(given)}
    if is_builtin and not belief.blank.prior.is_exact:
        return card(title, "summary() will run MCMC for each group.", facts)
    try:
        own, tails = belief.own_axes, interval_tails()
        names = _vectors(own)
        scalars = sum(len(own.entries(name)) for name in names)
        labels = belief.labels.values[: max(1, MOST_ROWS // scalars)]
        described = {name: belief.first_rows(name, tails, len(labels)) for name in names}
    except ValueError as error:
        return card(title, str(error), facts)
    axes = replace(belief.axes, coords={**own.coords, GROUP: labels})
    some = f"These are the first {len(labels)}; summary() has them all. "
    note = some * (len(labels) < len(belief.labels)) + "model[label] is one group's model."
    return card(title, note, facts, summary_table(described, axes, read_ci_prob()))


def _vectors(axes: Axes) -> list[str]:
    """A matrix has many entries, and slow quantiles, so it shows only if there is nothing else."""
    return [name for name, dims in axes.dims.items() if len(dims) < 2] or list(axes.dims)
