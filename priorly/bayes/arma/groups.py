"""The ArviZ groups of a series. Each row is predicted from the observed rows before it."""

import copy
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from priorly.arrays import Array
from priorly.bayes.arma.belief import SeriesBelief
from priorly.bayes.arviz_groups import ALL_DRAWS, Groups
from priorly.distributions.unit_lindley import draw_shares, log_base, log_kernel
from priorly.results import OBSERVED, Axes, Draws, unflatten


def series_groups(belief: SeriesBelief, rng: np.random.Generator, size: tuple[int, int]) -> Groups:
    recursion, own, count = belief.recursion, belief.all_axes, size[0] * size[1]
    # A stream for each group, so that its draws do not depend on which others are chosen.
    streams = belief.fold_into(rng).spawn(4)
    after = cache(lambda: belief.posterior.draw(streams[0], count))
    before = cache(lambda: recursion.draw_prior(streams[1], count))

    def shaped(draws: Draws) -> Draws:
        return unflatten({name: values for name, values in draws.items() if values.size}, size)

    def per_row(
        points: Array, function: Callable[[slice, Array], Array], selection: slice
    ) -> Draws:
        points = points[np.arange(count).reshape(size)[:, selection].ravel()]
        whole = np.empty((len(points), len(recursion)))
        for rows, residuals in recursion.residuals(points):
            whole[:, rows] = function(rows, residuals).T
        return {OBSERVED: whole.reshape(size[0], -1, len(recursion))}

    def simulated(draw: Callable[[], Array], index: int, selection: slice = ALL_DRAWS) -> Draws:
        stream = copy.deepcopy(streams[index])
        return per_row(
            draw(), lambda rows, r: draw_shares(recursion.logits[rows, None] - r, stream), selection
        )

    def log_likelihood(rows: slice, residuals: Array) -> Array:
        odds = recursion.odds[rows, None]
        return log_kernel(residuals, odds) + log_base(odds)

    makers: dict[str, Callable[..., Draws]] = {
        "posterior": lambda: shaped(recursion.variables(after()) | recursion.free(after())),
        "prior": lambda: shaped(recursion.variables(before()) | recursion.free(before())),
        "prior_predictive": partial(simulated, before, 2),
        "posterior_predictive": partial(simulated, after, 3),
        "log_likelihood": lambda selection=ALL_DRAWS: per_row(after(), log_likelihood, selection),
        "log_prior": lambda: shaped(recursion.free(recursion.log_prior(after()))),
        "observed_data": lambda: {OBSERVED: belief.modelled_shares},
    }
    design = {"design": belief.rows[belief.first_modelled :, 1:].copy()} if belief.columns else {}
    axes = Axes({**own.dims, OBSERVED: ("row",), "design": ("row", "feature")}, own.coords)
    companions = {"observed_data": {"constant_data": lambda: design}}
    return Groups(axes, tuple(own.dims), makers, {}, len(recursion), companions)
