"""Assemble a family's declarations into PyMC models. Importing this module imports PyMC."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from priorly.families.base import Family, Likelihood, Symbols
from priorly.families.rows import Rows
from priorly.mcmc.constants import CONSTANTS, likelihood_constants, pack
from priorly.results import OBSERVED, Axes, Draws
from priorly.symbolic import as_tensors, declare_precision
from priorly.symbolic.pooled import pooled_logp


def ordinary_model(prior: Family, guide: Family, axes: Axes, rows: Rows, expected: Any) -> Any:
    """The model that a user would write: one observed variable for the rows.

    ``expected`` holds the statistics of evidence that came as distributions, or is None.
    """
    likelihood = prior.likelihood
    coords = {dim: axes.coords[dim] for dims in likelihood.dims.values() for dim in dims}
    with pm.Model(coords={**coords, "row": range(len(rows))}, model=None) as model:

        def variable(name: str, distribution: Any, transform: Any) -> Any:
            if name == "precision_root":
                # Draws from to_arviz hold the precision, and must fit this model's free variables.
                return declare_precision(distribution, transform, dims=axes.dims["precision"])
            # PyMC's own distributions keep the transforms that its users know.
            transform = getattr(transform, "base", None) or transform
            dims = axes.dims[name] or None
            return model.register_rv(distribution, name, dims=dims, default_transform=transform)

        constants = as_tensors(prior.constants(guide) | likelihood.known)
        parameters = _declare_parameters(prior, constants, variable)
        for name, derived in {**parameters, **likelihood.declare_derived(parameters)}.items():
            if name in likelihood.dims and name not in model.named_vars:
                pm.Deterministic(name, derived, dims=axes.dims[name] or None)
        if len(rows):
            _observe(model, likelihood, parameters, rows)
        if expected is not None:
            add_pooled_potential("expected_evidence", likelihood, parameters, expected)
    return model


def pooled_model(prior: Family, constants: Draws) -> Any:
    """Prior × likelihood on pooled rows, with every number as swappable data."""
    with pm.Model(check_bounds=False, model=None) as model:
        data = swappable(constants)
        parameters = _declare_parameters(prior, data, whitened_variable)
        pm.Potential(OBSERVED, pooled_logp(prior.likelihood, parameters, data))
    return model


def whitened_variable(name: str, distribution: Any, transform: Any) -> Any:
    # By hand, because PyMC's own transform step cannot read swappable data.
    inputs = distribution.owner.inputs
    free = pm.Flat(f"{name}_free", shape=transform.free_shape)
    value = transform.backward(free, *inputs)
    density = pm.logp(distribution, value) + transform.log_jac_det(free, *inputs)
    pm.Potential(f"{name}_prior", density)
    return pm.Deterministic(name, value)


def add_pooled_potential(
    name: str, likelihood: Likelihood, parameters: Symbols, statistics: Any
) -> None:
    """The likelihood of evidence that has no rows to observe."""
    constants = as_tensors(likelihood_constants(likelihood, statistics))
    known = {name: constants[name] for name in likelihood.known}
    pm.Potential(name, pooled_logp(likelihood, {**parameters, **known}, constants))


def swappable(constants: Draws) -> Symbols:
    """Views into one data vector: each further data container adds to the time to compile."""
    packed = pm.Data(CONSTANTS, pack(constants))
    views, start = {}, 0
    for name, value in constants.items():
        shape, stop = np.shape(value), start + np.size(value)
        views[name] = packed[start:stop].reshape(shape) if shape else packed[start]
        start = stop
    return views


def _declare_parameters(prior: Family, constants: Symbols, variable: Callable[..., Any]) -> Symbols:
    known = {name: constants[name] for name in prior.likelihood.known}
    return {**prior.declare(constants, variable), **known}


def _observe(model: Any, likelihood: Likelihood, parameters: Symbols, rows: Rows) -> None:
    def distribution() -> Any:
        return likelihood.declare(parameters, pt.as_tensor(rows.all_sizes.copy()), len(rows))

    dims = ("row", *likelihood.row_dims)
    # PyMC would narrow an integer array to int32; floats reach it whole.
    observed = model.register_rv(
        distribution(), OBSERVED, observed=rows.values.astype(float), dims=dims
    )
    if rows.weights is not None:
        logp = pm.logp(distribution(), rows.values.astype(observed.dtype), warn_rvs=False)
        pm.Potential("weights", ((rows.weights - 1) * logp).sum())
