"""What a model with groups gives ArviZ: each group's own offer, side by side.

The draws outweigh the loop, and this way every family and prior is served alike.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from priorly.arrays import Array
from priorly.bayes.arviz_groups import ALL_DRAWS, PER_ROW, Groups
from priorly.bayes.grouped.belief import GroupedBelief
from priorly.families.rows import GroupedRows, Rows, rows_by_group
from priorly.results import OBSERVED, Axes, Draws, coordinate

ROW_GROUP = "row_group"
"""The label of each row, in ``constant_data``."""

Offer = Callable[[int, Rows | None, np.random.Generator], Groups]
"""Takes a group's position, its rows, and a generator of its own."""


def offered_by_groups(
    belief: GroupedBelief, offer: Offer, rows: GroupedRows | None, rng: np.random.Generator
) -> Groups:
    count, proper = len(belief.labels), np.flatnonzero(belief.is_proper).tolist()
    if not proper:
        belief.member(0).conjugate()  # Raises, with the cause.
    belief.warn_of_improper()
    whole = None if rows is None else rows.ungrouped()
    parts = [] if rows is None else rows_by_group(rows.codes, count)
    seed = int(rng.integers(2**63))

    @cache
    def own(position: int) -> Groups:
        own_rows = None if whole is None else whole[parts[position]]
        return offer(position, own_rows, np.random.default_rng([seed, position]))

    def by_group(name: str) -> Draws:
        gathered: Draws = {}
        for position in proper:
            for variable, draws in own(position).makers[name]().items():
                if variable not in gathered:
                    gathered[variable] = np.full(
                        (*draws.shape[:2], count, *draws.shape[2:]), np.nan
                    )
                gathered[variable][:, :, position] = draws
        return gathered

    def by_row(name: str, selection: slice = ALL_DRAWS) -> Draws:
        gathered: Array | None = None
        for position in (position for position in proper if len(parts[position])):
            draws = own(position).makers[name](selection)[OBSERVED]
            if gathered is None:
                shape = *draws.shape[:2], sum(map(len, parts)), *draws.shape[3:]
                gathered = np.empty(shape, draws.dtype)
            gathered[:, :, parts[position]] = draws
        return {} if gathered is None else {OBSERVED: gathered}

    # An offer for all the rows at once tells what there is, and shows the observed data.
    like = offer(proper[0], whole, rng)
    makers = {
        name: make
        if name == "observed_data"
        else partial(by_row if name in PER_ROW else by_group, name)
        for name, make in like.makers.items()
    }
    companions = {}
    if rows is not None and "observed_data" in makers:
        labels = {ROW_GROUP: coordinate(belief.labels.values)[rows.codes]}
        constant = like.companions["observed_data"]["constant_data"]
        companions["observed_data"] = {"constant_data": lambda: constant() | labels}
    dims = {**like.axes.dims, **belief.axes.dims, ROW_GROUP: ("row",)}
    axes = Axes(dims, {**like.axes.coords, **belief.axes.coords})
    return Groups(axes, like.parameters, makers, like.lacking, like.row_values, companions)
