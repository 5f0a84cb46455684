"""Hierarchical PyMC models of groups of counts. Importing this module imports PyMC."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from priorly.families.populations import HALF, Population, Rates, log_rising
from priorly.results import OBSERVED, Axes, Draws


def full_model(population: Population, name: str, axes: Axes) -> Any:
    """The model that a user would write, with each group's totals observed."""
    counts, sizes, dims = population.counts, population.sizes, axes.dims[name]
    is_whole = not (counts % 1).any()
    with pm.Model(coords=dict(axes.coords), model=None) as model:
        shrinkage = pm.Uniform("shrinkage")
        odds = shrinkage / (1 - shrinkage)
        strength = population.typical_size * odds
        pm.Deterministic("log_strength", pt.log(strength))
        if isinstance(population, Rates):
            mean = pm.Gamma("population_mean", HALF, HALF / population.highest)
            rate = pm.Gamma(name, strength * mean, strength, dims=dims)
            observed, law = counts[:, 0], pm.Poisson.dist(rate * sizes)
            kernel = observed * pt.log(rate) - rate * sizes
        elif len(dims) == 1:
            mean = pm.Beta("population_mean", HALF, HALF)
            p = pm.Beta(name, strength * mean, strength * (1 - mean), dims=dims)
            observed, law = counts[:, 0], pm.Binomial.dist(_whole(sizes), p)
            kernel = observed * pt.log(p) + counts[:, 1] * pt.log1p(-p)
        else:
            mean = pm.Dirichlet("population_mean", np.full(counts.shape[1], HALF), dims=dims[1:])
            p = pm.Dirichlet(name, strength * mean, dims=dims)
            observed, law = counts, pm.Multinomial.dist(_whole(sizes), p)
            kernel = counts * pt.log(p)
        if is_whole:
            model.register_rv(law, OBSERVED, observed=observed, dims=dims)
        else:
            # Weights and forgetting give fractions of a count, which PyMC would truncate.
            pm.Potential(OBSERVED, kernel.sum())
    return model


def collapsed_model(are_rates: bool, values: Draws) -> Any:
    """`full_model` with the groups' own parameters integrated out, and so with no funnel.

    ``values`` are swappable, for any number of groups. ``centre`` and ``information`` only set the
    sampler's coordinates.
    """
    width = len(values["centre"])
    with pm.Model(check_bounds=False, model=None) as model:
        data = {name: pm.Data(name, value) for name, value in values.items()}
        counts, sizes, typical = data["counts"], data["sizes"], data["scales"][0]
        free = pm.Flat("free", shape=width)
        centre = pt.specify_shape(data["centre"], width)
        log_strength = centre[-1] + free[-1]
        strength = pt.exp(log_strength)
        shrinkage = strength / (strength + typical)
        units = pt.specify_shape(1 + data["information"] * shrinkage, width - 1) ** -0.5
        logs = centre[:-1] + units * free[:-1]
        pm.Deterministic("point", pt.concatenate([logs, log_strength[None]]))
        if are_rates:
            mean = pt.exp(logs)
            prior = HALF * (logs - mean / data["scales"][1]).sum()
            rest = (strength * mean[0] + counts[:, 0]) * pt.log1p(sizes / strength)
            rest += counts[:, 0] * log_strength
        else:
            # The commonest category comes last.
            mean = pt.exp(pt.concatenate([logs, pt.zeros(1)])) / (1 + pt.exp(logs).sum())
            prior = HALF * pt.log(mean).sum()
            rest = _log_rising(strength, sizes)
        prior += log_strength - 2 * pt.log(strength + typical) + pt.log(units).sum()
        pm.Potential(OBSERVED, prior + _log_rising(strength * mean, counts).sum() - rest.sum())
    return model


def _log_rising(start: Any, counts: Any) -> Any:
    return log_rising(start, counts, pt, pt.gammaln)


def _whole(sizes: Any) -> Any:
    # PyMC would narrow an integer array to int32.
    return pt.as_tensor(np.rint(sizes).astype("int64"))
