"""Choose and fill the ArviZ groups of a model."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from priorly import alerts, limits
from priorly.inputs import listing
from priorly.results import Axes, Draws, inference_data

PER_ROW = ("prior_predictive", "posterior_predictive", "log_likelihood")
GROUPS = ("posterior", "prior", *PER_ROW, "log_prior", "observed_data")
ALL_DRAWS = slice(None)


@dataclass(frozen=True)
class Groups:
    """What a belief can give ArviZ. Nothing is computed until it is chosen.

    The ``makers`` of the groups in ``PER_ROW`` take an optional slice of each chain's draws.
    ``lacking`` says why each other group cannot be had. ``companions`` come along with a group.
    ``row_values`` counts the numbers in the observed data, and is None if they were not kept.
    """

    axes: Axes
    parameters: tuple[str, ...]
    makers: Mapping[str, Callable[..., Draws]]
    lacking: Mapping[str, str]
    row_values: int | None
    companions: Mapping[str, Mapping[str, Callable[[], Draws]]] = field(default_factory=dict)


def assemble(offered: Groups, wanted: str | Iterable[str] | None, size: tuple[int, int]) -> Any:
    names = _by_default(offered) if wanted is None else _as_asked(offered, wanted)
    is_large = math.prod(size) * (offered.row_values or 0) > limits.DEFAULT_GROUP_VALUES
    deferred = [name for name in names if name in PER_ROW and is_large and wanted is None]
    scalars = sum(math.prod(offered.axes.shape(name)) for name in offered.parameters)
    per_draw = {"posterior": scalars, "prior": scalars} | dict.fromkeys(PER_ROW, offered.row_values)
    computed = (name for name in names if name not in deferred)
    limits.require_drawable(math.prod(size), sum(per_draw.get(name) or 0 for name in computed))
    groups = {}
    for name in names:
        groups[name] = (
            offered.makers[name](slice(1)) if name in deferred else offered.makers[name]()
        )
        groups |= {other: make() for other, make in offered.companions.get(name, {}).items()}
    axes = offered.axes
    if "design" in groups.get("constant_data", ()):
        predictors = _split_design(groups["constant_data"], axes)
        groups["constant_data"] = predictors | groups["constant_data"]
        axes = Axes({**axes.dims, **dict.fromkeys(predictors, ("row",))}, axes.coords)
    tree = inference_data({name: group for name, group in groups.items() if group}, axes)
    for name in deferred:
        from priorly.bayes.lazy_groups import defer_group

        tree[name] = defer_group(tree[name].to_dataset(), offered.makers[name], size[1])
    return tree


def select_draws(draws: Draws, selection: slice) -> Draws:
    """``selection`` applies within each chain."""
    return {name: values[:, selection] for name, values in draws.items()}


def _split_design(constant_data: Draws, axes: Axes) -> Draws:
    """Each column that varies, as a variable. ``az.plot_lm`` takes the first as its default x."""
    design, labels = constant_data["design"], axes.coords["feature"]
    taken = {*constant_data, *axes.dims, *axes.coords, "chain", "draw"}
    predictors = {}
    for index in np.flatnonzero(np.ptp(design, axis=0)).tolist():
        name = labels[index]
        if not isinstance(name, str) or not name or "/" in name or name in taken:
            name = f"design_{index}"
        predictors[name] = design[:, index]
    return predictors


def _by_default(offered: Groups) -> list[str]:
    if offered.row_values is None:
        alerts.warn(
            "to_arviz leaves out the groups that need rows, as this model keeps only their "
            'statistics. Pass the rows as data=, or groups="posterior" if that is enough.'
        )
    return [name for name in GROUPS if name in offered.makers]


def _as_asked(offered: Groups, wanted: str | Iterable[str]) -> list[str]:
    names = [wanted] if isinstance(wanted, str) else list(wanted)
    if not names or not set(names) <= set(GROUPS):
        raise ValueError(f"groups cannot be {wanted!r}. Choose from {listing(GROUPS)}.")
    for name in names:
        if name not in offered.makers:
            raise ValueError(f"groups asks for {name!r}, but {offered.lacking[name]}.")
    return [name for name in GROUPS if name in names]


def lacking_rows(row_values: int | None) -> dict[str, str]:
    if row_values:
        return {}
    kept_none = "this model keeps only the statistics of its rows. Pass them again as data="
    reason = kept_none if row_values is None else "this model has seen no rows"
    return dict.fromkeys((*PER_ROW, "observed_data"), reason)
