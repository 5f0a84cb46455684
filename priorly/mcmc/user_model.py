"""Simulate and score rows with a user's PyMC model. Importing this module imports PyMC."""

from functools import cached_property
from typing import Any

import numpy as np
from pymc.model.transform.conditioning import remove_value_transforms

from priorly.arrays import Array
from priorly.mcmc import graphs
from priorly.results import Draws, unflatten


class UserModel:
    """A model with one free variable. Draws of it lead with (chain, draw)."""

    def __init__(self, model: Any) -> None:
        self._model = remove_value_transforms(model)
        (self._free,) = self._model.free_RVs
        self._names = [variable.name for variable in self._model.observed_RVs]

    def observed(self) -> Draws:
        values = (self._model.rvs_to_values[variable] for variable in self._model.observed_RVs)
        return dict(zip(self._names, map(graphs.evaluate, values), strict=True))

    def simulate(self, draws: Draws, rng: np.random.Generator) -> Draws:
        flat, size = self._flat(draws)
        return self._shaped(self._simulator(rng, len(flat), flat), size)

    def log_likelihood(self, draws: Draws) -> Draws:
        flat, size = self._flat(draws)
        terms = self._model.logp(self._model.observed_RVs, sum=False)
        return self._shaped(graphs.batched(self._model.value_vars, terms)(flat), size)

    @cached_property
    def _simulator(self) -> Any:
        return graphs.drawing(self._model.observed_RVs, [self._free])

    def _flat(self, draws: Draws) -> tuple[Array, tuple[int, ...]]:
        values = draws[self._free.name]
        shape = graphs.shape_of(self._free)
        return values.reshape(-1, *shape), values.shape[:2]

    def _shaped(self, columns: list[Array], size: tuple[int, ...]) -> Draws:
        return unflatten(dict(zip(self._names, columns, strict=True)), size)
