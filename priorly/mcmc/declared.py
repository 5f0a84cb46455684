"""A prior that is declared in PyMC, made usable from NumPy. Importing this module imports PyMC."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.replace import clone_replace

from priorly import limits
from priorly.arrays import Array, row_blocks
from priorly.families.base import Likelihood
from priorly.mcmc import graphs, sampler
from priorly.mcmc.constants import likelihood_constants
from priorly.mcmc.declaration import Declaration, create_point_mass_error
from priorly.mcmc.models import swappable
from priorly.mcmc.recent import Recent
from priorly.results import Axes, Draws
from priorly.symbolic.pooled import pooled_logp

_PILOT_DRAWS = 1000
_PROBE_POINTS = 16
_kept: Recent["DeclaredPrior"] = Recent()


def declare_once(declare: Callable[[], Declaration], likelihood: Likelihood) -> DeclaredPrior:
    """Priors with the same graph share one object, and with it everything that is compiled."""
    fresh = DeclaredPrior(declare, likelihood)
    return _kept.get(fresh.key, lambda: fresh)


def _unwrap_angles(model: Any) -> None:
    """PyMC's circular transform repeats the density along the line, so its integral is infinite."""
    transforms = pm.distributions.transforms
    for variable in model.free_RVs:
        if isinstance(model.rvs_to_transforms[variable], type(transforms.circular)):
            del model.values_to_rvs[model.rvs_to_values[variable]]
            interval = transforms.Interval(-np.pi, np.pi)
            model.create_value_var(variable, default_transform=interval, transform=None)
            model.set_initval(variable, np.zeros(graphs.shape_of(variable)))


class DeclaredPrior:
    """A *point* is a vector of the sampler's unconstrained coordinates."""

    def __init__(self, declare: Callable[[], Declaration], likelihood: Likelihood) -> None:
        coords = {dim: range(likelihood.width) for dims in likelihood.dims.values() for dim in dims}
        with pm.Model(coords=coords, model=None) as model, sampler.quiet_pytensor():
            self.declaration = declare()
            _unwrap_angles(model)
            self.has_own_terms = bool(model.potentials or model.observed_RVs)
            self.declaration.enforce_ranges()
            self._terms = [*model.free_RVs, *model.observed_RVs, *model.potentials]
            named = [
                v for v in model.free_RVs + model.deterministics if v.name not in likelihood.dims
            ]
        if model.discrete_value_vars:
            raise ValueError("prior has a discrete variable, which NUTS cannot sample. Sum it out.")
        if any(map(graphs.has_point_mass, model.free_RVs)):
            raise create_point_mass_error("prior")
        self._likelihood = likelihood
        self._model, self._own = model, {variable.name: variable for variable in named}
        self._outputs = {**self.declaration.parameters, **self._own}
        try:
            with sampler.quiet_pytensor():
                self._values = model.replace_rvs_by_values(list(self._outputs.values()))
                self._log_prior = model.logp(self._terms)
        except (ValueError, NotImplementedError, RuntimeError) as error:
            raise ValueError(
                "PyMC finds no density for prior. A .dist() can have only fixed arguments: for "
                "more levels, pass a function that takes a name and declares each with its own."
            ) from error
        shape = (type(likelihood.pooled), likelihood.width, *likelihood.known)
        labels = (*self._outputs, *model.named_vars_to_dims.items(), *model.coords.items())
        self.key = (shape, repr(labels), graphs.fingerprint([self._log_prior, *self._values]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeclaredPrior) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @cached_property
    def axes(self) -> Axes:
        """Of the variables that the prior adds to the likelihood's."""
        dims, coords = {}, {}
        for name in self._own:
            shape = self.start[name].shape[1:]
            given = self._model.named_vars_to_dims.get(name) or [None] * len(shape)
            dims[name] = tuple(dim or f"{name}_dim_{i}" for i, dim in enumerate(given))
            for dim, length in zip(dims[name], shape, strict=True):
                coords[dim] = self._model.coords.get(dim) or range(length)
        return Axes(dims, coords)

    @property
    def size(self) -> int:
        return sum(value.size for value in self._start)

    @property
    def free_names(self) -> list[str]:
        return [variable.name for variable in self._model.free_RVs]

    def compiled(self, progressbar: bool) -> Any:
        limits.require_sampleable(self.size)
        return sampler.compile_once(self.key, lambda: self._with_likelihood, progressbar)

    def evaluate(self, points: Array) -> tuple[Array, Draws]:
        """The prior's log density in these coordinates, and the parameters."""
        blocks = [
            self._evaluate(*self._split(points[b]))
            for b in row_blocks(len(points), self.size, 2**18)
        ]
        density, *values = (np.concatenate(column) for column in zip(*blocks, strict=True))
        return density, dict(zip(self._outputs, values, strict=True))

    def points(self, variables: Draws) -> Array:
        """From each free variable's draws, by name."""
        count = len(variables[self.free_names[0]])
        shaped = (
            variables[name].reshape(count, *shape)
            for name, shape in zip(self.free_names, self._free_shapes, strict=True)
        )
        return np.hstack([values.reshape(count, -1) for values in self._unconstrain(*shaped)])

    def log_terms(self, points: Array) -> Draws:
        """The log density of each variable on its own scale."""
        names = (term.name for term in self._terms)
        return dict(zip(names, self._log_terms(*self._split(points)), strict=True))

    @cached_property
    def start(self) -> Draws:
        """The parameters at one point of the prior's support, as a batch of one."""
        return self.evaluate(np.concatenate([value.ravel() for value in self._start])[None])[1]

    @cached_property
    def probe(self) -> list[Array]:
        """The log density and the parameters at fixed points, which identify it in any process."""
        start = np.concatenate([value.ravel() for value in self._start])
        offsets = np.random.default_rng(0).normal(size=(_PROBE_POINTS, self.size))
        density, parameters = self.evaluate(start + offsets)
        return [density, *parameters.values()]

    @cached_property
    def pilot(self) -> tuple[Draws, float] | None:
        """Some prior draws, and the share of them that was in range. None if it has no draws."""
        if self.has_own_terms:
            return None
        try:
            draws, inside = self._draw_untruncated(np.random.default_rng(0), _PILOT_DRAWS)
        except NotImplementedError:
            return None
        return {name: values[inside] for name, values in draws.items()}, float(inside.mean())

    @cached_property
    def log_mass(self) -> tuple[float, float]:
        """Of the part in range, where the density leaves it out, with its standard error."""
        if not self.declaration.ranges or self.pilot is None or self.pilot[1] == 1:
            return 0.0, 0.0
        count = 20 * _PILOT_DRAWS
        share = self._draw_untruncated(np.random.default_rng(1), count)[1].mean()
        return float(np.log(share)), float(np.sqrt((1 - share) / (share * count)))

    def draw(self, rng: np.random.Generator, count: int) -> Draws:
        kept: list[Draws] = []
        missing = count
        while missing > 0:
            draws, inside = self._draw_untruncated(rng, max(missing, 100))
            kept.append({name: values[inside] for name, values in draws.items()})
            missing -= inside.sum()
        return {name: np.concatenate([part[name] for part in kept])[:count] for name in kept[0]}

    def _draw_untruncated(self, rng: np.random.Generator, count: int) -> tuple[Draws, Array]:
        inside, *values = self._derive(*self._drawing(rng, count))
        return dict(zip(self._outputs, values, strict=True)), inside

    def _split(self, points: Array) -> list[Array]:
        pieces = np.split(points, np.cumsum([value.size for value in self._start])[:-1], axis=1)
        return [p.reshape(-1, *v.shape) for p, v in zip(pieces, self._start, strict=True)]

    @cached_property
    def _with_likelihood(self) -> Any:
        """Left until it is compiled, since most priors are declared only to find their twin."""
        likelihood = self._likelihood
        with self._model:
            data = swappable(likelihood_constants(likelihood, likelihood.no_statistics()))
            known = {name: data[name] for name in likelihood.known}
            parameters = {**self.declaration.parameters, **known}
            pm.Potential("priorly_likelihood", pooled_logp(likelihood, parameters, data))
        return self._model

    @cached_property
    def _start(self) -> list[Array]:
        with sampler.quiet_pytensor():
            point = self._model.initial_point(0)
        return [np.asarray(point[value.name]) for value in self._model.value_vars]

    @cached_property
    def _free_shapes(self) -> list[tuple[int, ...]]:
        return [graphs.shape_of(variable) for variable in self._model.free_RVs]

    @cached_property
    def _evaluate(self) -> Any:
        return graphs.batched(self._model.value_vars, [self._log_prior, *self._values])

    @cached_property
    def _log_terms(self) -> Any:
        terms = self._model.logp(self._terms, jacobian=False, sum=False)
        return graphs.batched(self._model.value_vars, [term.sum() for term in terms])

    @cached_property
    def _unconstrain(self) -> Any:
        variables = self._model.free_RVs
        forward = [
            v if (t := self._model.rvs_to_transforms[v]) is None else t.forward(v, *v.owner.inputs)
            for v in variables
        ]
        return self._of_free_variables(forward)

    @cached_property
    def _derive(self) -> Any:
        inside = pt.all(pt.stack([pt.as_tensor(np.array(True)), *self.declaration.ranges.values()]))
        return self._of_free_variables([inside, *self._outputs.values()])

    @cached_property
    def _drawing(self) -> Any:
        return graphs.drawing(self._model.free_RVs)

    def _of_free_variables(self, outputs: list[Any]) -> Any:
        inputs = [variable.type() for variable in self._model.free_RVs]
        replacements = dict(zip(self._model.free_RVs, inputs, strict=True))
        return graphs.batched(inputs, clone_replace(outputs, replacements))
