"""The model in PyMC, and NUTS on it. Importing this module imports PyMC."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from priorly.bayes.arma.recursion import FREE, PRIOR_SD, Recursion, from_partials
from priorly.families.base import Symbols
from priorly.mcmc import sampler
from priorly.mcmc.constants import CONSTANTS, pack
from priorly.mcmc.models import swappable
from priorly.results import OBSERVED, Axes, Draws
from priorly.symbolic import as_tensors
from priorly.symbolic.lindley import UnitLindley


def ordinary_model(recursion: Recursion, shares: Any, axes: Axes) -> Any:
    """``shares`` are those of the modelled rows."""
    with pm.Model(coords=dict(axes.coords), model=None):
        logit_mu, centred, scaled, ar, ma = _declare(recursion, as_tensors(_data(recursion)), axes)
        coef = scaled / recursion.scale
        offset = recursion.level - (coef * recursion.centre).sum()
        pm.Deterministic("intercept", centred + (1 - sum(ar)) * offset)
        for name, entries in {"coef": coef, "ar": ar, "ma": ma}.items():
            if name in axes.dims:
                pm.Deterministic(name, pt.as_tensor(entries), dims=axes.dims[name])
        UnitLindley(OBSERVED, logit_mu, observed=shares, dims="row")
        return pm.modelcontext(None)


def sample(
    recursion: Recursion, shares: Any, axes: Axes, rng: np.random.Generator, progressbar: bool
) -> sampler.Run:
    """The run's draws are ``{"points": ...}``. It starts knowing nothing of the fast posterior."""
    constants = _data(recursion) | {OBSERVED: shares}

    def build() -> Any:
        with pm.Model(coords=dict(axes.coords), check_bounds=False, model=None) as model:
            data = swappable(constants)
            row = UnitLindley.dist(_declare(recursion, data, axes)[0])
            pm.Potential(OBSERVED, pm.logp(row, data[OBSERVED], warn_rvs=False).sum())
        return model

    key = Recursion, recursion.p, recursion.q, recursion.table.shape
    compiled = sampler.compile_once(key, build, progressbar).with_data(
        **{CONSTANTS: pack(constants)}
    )
    compiled = sampler.starting_from(compiled, lambda rng: rng.uniform(-0.5, 0.5, recursion.size))
    names = [name for name in FREE if name in axes.dims]
    run = sampler.sample(compiled, names, rng, progressbar)
    points = np.concatenate([np.atleast_3d(run.draws[name]) for name in names], axis=2)
    return sampler.Run({"points": points}, run.sample_stats, run.doubts)


def _data(recursion: Recursion) -> Draws:
    design = {"design": recursion.table[:, 1:]} if len(recursion.scale) else {}
    return {"logits": recursion.table[:, 0], "level": np.asarray(recursion.level)} | design


def _declare(recursion: Recursion, data: Symbols, axes: Axes) -> tuple[Any, ...]:
    """logit μ of each modelled row, and the parts as `Recursion.parts` gives them."""
    p, q, count = recursion.p, recursion.q, len(recursion)

    def stationary(name: str, order: int) -> list[Any]:
        partials = pm.Uniform(name, -1, 1, dims=axes.dims[name], shape=order) if order else None
        return from_partials(partials, order)

    intercept, coef = pm.Normal("centred_intercept", 0, PRIOR_SD), pt.zeros(0)
    errors = data["logits"]
    if "design" in data:
        coef = pm.Normal("scaled_coef", 0, PRIOR_SD, dims="feature", shape=len(recursion.scale))
        errors = errors - (data["design"] * coef).sum(axis=1)
    ar, ma = stationary("ar_partial", p), [-one for one in stationary("ma_partial", q)]
    lags = (one * errors[p - lag : p - lag + count] for lag, one in enumerate(ar, 1))
    residuals = errors[p:] - intercept - sum(lags)
    residuals = _undo_ma(residuals, ma, count) if q else residuals
    return data["level"] + data["logits"][p:] - residuals, intercept, coef, ar, ma


def _undo_ma(values: Any, ma: list[Any], count: int) -> Any:
    """r[t] = values[t] − Σ ma[k] r[t − k], in log₂(count) passes. A scan samples far slower.

    Each pass doubles the number of earlier rows that the last q residuals have summed.
    """
    q = len(ma)
    first = np.eye(q, 1)
    step, state = np.eye(q, k=-1) - first * pt.stack(ma), first * values
    for lag in (2**k for k in range((count - 1).bit_length())):
        earlier = state[:, :-lag]
        state = pt.inc_subtensor(state[:, lag:], step * earlier if q == 1 else step @ earlier)
        step = step * step if q == 1 else step @ step
    return state[0]
