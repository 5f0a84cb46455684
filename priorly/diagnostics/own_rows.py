"""Simulate the data of a user's own family, in the form that her update takes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from priorly.arrays import Array, row_blocks
from priorly.bayes.custom import CustomBelief
from priorly.results import Draws

Simulate = Callable[[Any, int, np.random.Generator], Any]
"""``simulate(parameter, rows, rng)`` gives that many rows."""

_BLOCK_VALUES = 2**18


def read_simulate(simulate: Any) -> Simulate | None:
    if simulate is not None and not callable(simulate):
        raise ValueError(
            f"simulate must be a function simulate(parameter, rows, rng), not {simulate!r}."
        )
    return simulate


def called(
    simulate: Simulate, variables: Draws, rows: int, rng: np.random.Generator
) -> Iterator[Any]:
    """One data set for each draw. A lone variable is passed bare, and several as a dict."""
    for values in zip(*variables.values(), strict=True):
        parameter = values[0] if len(values) == 1 else dict(zip(variables, values, strict=True))
        data = simulate(parameter, rows, rng)
        if np.shape(data)[:1] != (rows,):
            raise ValueError(
                f"simulate must return {rows} row(s), but gave an array of shape {np.shape(data)}."
            )
        yield data


def replicates(
    belief: CustomBelief,
    variables: Draws,
    template: Array,
    rng: np.random.Generator,
    simulate: Simulate | None,
) -> Iterator[Array]:
    """A data set like ``template`` for each draw. Unobserved columns stay as they are."""
    if simulate is not None:
        yield from map(np.asarray, called(simulate, variables, len(template), rng))
        return
    if belief.pymc_model is None:
        raise ValueError(
            "This call must simulate rows. Pass simulate= to it, or pymc_model= to Bayes."
        )
    from priorly.mcmc.user_model import UserModel

    model = belief.declared(template)
    user = UserModel(model)
    places = {name: _place(values, template) for name, values in user.observed().items()}
    if not places or len(variables) != 1:
        raise ValueError(
            "pymc_model must observe the data, given the one variable that conjugate describes. "
            "Otherwise pass simulate=."
        )
    (draws,) = variables.values()
    for block in row_blocks(len(draws), template.size, _BLOCK_VALUES):
        simulated = user.simulate({model.free_RVs[0].name: draws[None, block]}, rng)
        dtype = np.result_type(template, *simulated.values())
        for draw in range(block.stop - block.start):
            data = template.astype(dtype)
            for name, place in places.items():
                data[place] = simulated[name][0, draw].reshape(data[place].shape)
            yield data


def template_of(belief: CustomBelief, rows: int, rng: np.random.Generator) -> Array:
    """``rows`` rows that the user's PyMC model accepts: her own, or else simulated ones."""
    if belief.count and isinstance(belief.latest, np.ndarray):
        seen = belief.rows(None) if belief.batches else belief.latest
        return seen[np.arange(rows) % len(seen)]
    ones = np.ones(rows, dtype=np.int64)
    if belief.pymc_model is None:
        return ones
    try:
        # Ones would hide a model that observes, say, the squares of the data.
        return next(replicates(belief, belief.draw(rng, (1,)), ones, rng, None))
    except (ValueError, IndexError, TypeError) as error:
        raise ValueError(
            f"pymc_model cannot simulate {rows} rows of one column ({error}). Update the model "
            "with a few rows to show their form, or pass simulate=."
        ) from error


def _place(observed: Array, template: Array) -> Any:
    """Where in the data an observed variable lies: all of it, or one column."""
    if np.array_equal(observed.ravel(), template.ravel()):
        return ...
    if template.ndim == 2:
        matches = [j for j, column in enumerate(template.T) if np.array_equal(observed, column)]
        if len(matches) == 1:
            return slice(None), matches[0]
    raise ValueError(
        "pymc_model observes something other than the data or one column of them, so its "
        "simulations cannot stand for rows. Pass simulate=."
    )
