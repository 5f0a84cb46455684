"""The ArviZ groups of a built-in model, computed in NumPy from its family."""

import copy
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from priorly.arrays import Array, row_blocks
from priorly.bayes.arviz_groups import ALL_DRAWS, Groups, lacking_rows, select_draws
from priorly.distributions.seeding import fold_data, fold_posterior
from priorly.families.base import Family, Likelihood
from priorly.families.mixture import parts_of
from priorly.families.rows import Rows
from priorly.mcmc.sampled import Sampled
from priorly.results import OBSERVED, Axes, Draws, flatten

_BLOCK_VALUES = 2**18


def family_groups(
    prior: Family,
    posterior: Callable[[], Family],
    axes: Axes,
    rows: Rows | None,
    size_name: str | None,
    rng: np.random.Generator,
    size: tuple[int, int],
) -> Groups:
    """``size_name`` is what the rows' sizes are called: trials or exposure."""
    likelihood, parameters = prior.likelihood, tuple(axes.dims)
    # A stream for each group, so that its draws do not depend on which others are chosen.
    seeded, names = rng.spawn(1)[0], ("after", "before", "new after", "new before")
    streams = cache(
        lambda: dict(zip(names, fold_family(seeded, posterior()).spawn(4), strict=True))
    )
    after = cache(lambda: posterior().draw(streams()["after"], size))
    before = cache(lambda: prior.draw(streams()["before"], size))
    makers: dict[str, Callable[..., Draws]] = {
        "posterior": lambda: prior.variables(after()),
        "prior": lambda: prior.variables(before()),
        "log_prior": lambda: prior.log_density(after()),
    }
    companions = {"posterior": {"sample_stats": lambda: posterior().sample_stats(size)}}
    row_values = None if rows is None else rows.values.size
    lacking = lacking_rows(row_values)
    if rows is not None and len(rows):
        # One column is shown as plain rows, which is what ArviZ's predictive checks expect.
        row_dims = likelihood.row_dims if likelihood.width > 1 else ()
        shape = (len(rows), likelihood.width) if row_dims else (len(rows),)

        def get_size(selection: slice) -> tuple[int, int]:
            return size[0], len(range(size[1])[selection])

        def simulated(
            draw: Callable[[], Draws], stream: str, selection: slice = ALL_DRAWS
        ) -> Draws:
            draws, selected_size = select_draws(draw(), selection), get_size(selection)
            # A copy, so that no call depends on the calls before it.
            blocks = simulate(likelihood, draws, rows, copy.deepcopy(streams()[stream]))
            return {OBSERVED: _gather(blocks, selected_size).reshape(*selected_size, *shape)}

        def log_likelihood(selection: slice = ALL_DRAWS) -> Draws:
            blocks = _in_blocks(select_draws(after(), selection), rows)
            terms = (likelihood.log_likelihood(block, rows) * rows.all_weights for block in blocks)
            return {OBSERVED: _gather(terms, get_size(selection))}

        given = {size_name or "": rows.sizes, "weights": rows.weights}
        constant = {name: values for name, values in given.items() if values is not None}
        observed = rows.values.astype(np.int64 if likelihood.is_discrete else float)
        makers |= {
            "prior_predictive": partial(simulated, before, "new before"),
            "posterior_predictive": partial(simulated, after, "new after"),
            "log_likelihood": log_likelihood,
            "observed_data": lambda: {OBSERVED: observed.reshape(shape)},
        }
        companions["observed_data"] = {"constant_data": lambda: constant}
        dims = {OBSERVED: ("row", *row_dims)} | dict.fromkeys(constant, ("row", "feature"))
        axes = Axes({**axes.dims, **dims}, {**axes.coords, "row": range(len(rows))})
    if prior.why_improper():
        lacking |= dict.fromkeys(("prior", "prior_predictive"), "an improper prior has no draws")
    offered = {name: make for name, make in makers.items() if name not in lacking}
    return Groups(axes, parameters, offered, lacking, row_values, companions)


def fold_family(rng: np.random.Generator, posterior: Family) -> np.random.Generator:
    """Return a generator seeded by ``rng`` and by ``posterior``."""
    if isinstance(posterior, Sampled):
        return posterior.fold_into(rng)
    # A few draws of a mixture identify neither its weights nor all its components.
    log_weights, components = parts_of(posterior)
    for component in components:
        rng = fold_posterior(rng, partial(_draw_flat, component))
    return fold_data(rng, np.exp(log_weights).round(7))


def _draw_flat(family: Family, rng: np.random.Generator, draw_count: int) -> Draws:
    return family.draw(rng, (draw_count,))


def simulate(
    likelihood: Likelihood, parameters: Draws, rows: Rows, rng: np.random.Generator
) -> Iterator[Array]:
    """A replicate of ``rows`` for each (chain, draw), a bounded block of draws at a time."""
    sizes = rows.all_sizes
    return (likelihood.simulate(block, sizes, rng) for block in _in_blocks(parameters, rows))


def _in_blocks(parameters: Draws, rows: Rows) -> Iterator[Draws]:
    flat = flatten(parameters)
    count = len(next(iter(flat.values())))
    for block in row_blocks(count, rows.values.size, _BLOCK_VALUES):
        yield {name: draws[block] for name, draws in flat.items()}


def _gather(blocks: Iterator[Array], size: tuple[int, int]) -> Array:
    """Fill one array as the blocks come, where concatenating would hold everything twice."""
    first = next(blocks)
    whole = np.empty((size[0] * size[1], *first.shape[1:]), first.dtype)
    whole[: (filled := len(first))] = first
    for block in blocks:
        whole[filled : filled + len(block)] = block
        filled += len(block)
    return whole.reshape(*size, *whole.shape[1:])
