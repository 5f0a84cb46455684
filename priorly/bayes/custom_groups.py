"""The ArviZ groups of a user's own family. Those about rows come from her PyMC model."""

import copy
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.bayes.arviz_groups import ALL_DRAWS, PER_ROW, Groups, lacking_rows, select_draws
from priorly.bayes.stated import Stated
from priorly.distributions.seeding import fold_posterior
from priorly.results import OBSERVED, Axes, Draws


def custom_groups(
    prior: Stated,
    posterior: Stated,
    rows: Array | None,
    model: Any,
    rng: np.random.Generator,
    size: tuple[int, int],
) -> Groups:
    streams = fold_posterior(rng, lambda probe, count: posterior.draw(probe, (count,))).spawn(4)
    after = cache(lambda: posterior.draw(streams[0], size))
    before = cache(lambda: prior.draw(streams[1], size))
    makers: dict[str, Callable[..., Draws]] = {
        "posterior": after,
        "prior": before,
        "log_prior": lambda: prior.log_density(after()),
    }
    row_values = None if rows is None else rows.size
    lacking = dict.fromkeys(PER_ROW, "that needs a likelihood. Pass pymc_model= to Bayes")
    lacking |= lacking_rows(row_values)
    observed = {} if rows is None or not len(rows) else {OBSERVED: rows}
    if model is not None:
        from priorly.mcmc.user_model import UserModel

        user = UserModel(model)
        observed = user.observed()

        def simulate(draw: Callable[[], Draws], stream: int, selection: slice = ALL_DRAWS) -> Draws:
            return user.simulate(select_draws(draw(), selection), copy.deepcopy(streams[stream]))

        def compute_log_likelihood(selection: slice = ALL_DRAWS) -> Draws:
            return user.log_likelihood(select_draws(after(), selection))

        makers |= {
            "prior_predictive": partial(simulate, before, 2),
            "posterior_predictive": partial(simulate, after, 3),
            "log_likelihood": compute_log_likelihood,
        }
    if observed:
        makers["observed_data"] = lambda: observed
    dims, coords = dict(posterior.axes.dims), dict(posterior.axes.coords)
    for name, values in observed.items():
        dims[name] = tuple(f"{name}_dim_{axis}" for axis in range(values.ndim))
        coords |= dict(zip(dims[name], map(range, values.shape), strict=True))
    return Groups(Axes(dims, coords), tuple(posterior.axes.dims), makers, lacking, row_values)
