"""Check one change against NUTS on a switch-point model, with the switch summed out."""

from typing import Any

import numpy as np
from scipy import special

from priorly import limits
from priorly.anomaly.change_point import tables
from priorly.anomaly.change_point.lengths import Lengths
from priorly.anomaly.change_point.record import Record
from priorly.anomaly.change_point.segments import FamilySegments
from priorly.arrays import Array
from priorly.families.base import Family
from priorly.families.rows import Rows
from priorly.mcmc import sampler
from priorly.mcmc.verification import Verification, verify_draws, verify_family
from priorly.results import Axes, Draws, flatten

MOST_ROWS = 5_000
_DIRECT_DRAWS = 100_000
_SIDES = ("before", "after")
_CHANCES = "log_chances"


def verify(
    record: Record, change: int, rng: np.random.Generator, progressbar: bool
) -> Verification:
    model, edges = record.stream.model, record.edges
    assert isinstance(model, FamilySegments)
    prior = model.segment_prior
    if len(edges) == 2:
        whole = record.segment(0)
        return verify_family(prior, whole, prior.update(whole), model.axes, rng, progressbar)
    if prior.likelihood.has_wall:
        raise ValueError(
            f"verify cannot check a change in a {model.name} model: its likelihood jumps at every "
            "row's value, and NUTS needs a smooth one. Call verify on a model of one segment."
        )
    start, stop = edges[change], edges[change + 2]
    if start < record.first or stop - start > MOST_ROWS:
        raise ValueError(
            f"verify needs the rows on both sides of a change, at most {MOST_ROWS:,} and all still "
            f"recorded. This one has rows {start:,} to {stop - 1:,}. Check a shorter stretch."
        )
    limits.require_sampleable(2 * prior.likelihood.free_size)
    rows = record.rows[start - record.first : stop - record.first]
    log_prior = _log_prior(record.stream.lengths, len(rows), is_open=stop == edges[-1])
    guides = [prior.update(record.segment(change + side)) for side in (0, 1)]
    reference = _direct_draws(model, rows, log_prior, rng)
    sampled, run = _sample(prior, guides, rows, log_prior, rng, progressbar)
    dims = {f"{name}_{side}": own for side in _SIDES for name, own in model.axes.dims.items()}
    for draws in (sampled, reference):
        # Quantiles of whole numbers have no normal error, so each row is spread over its width.
        draws["change_point"] = start + draws["change_point"] + rng.uniform(-0.5, 0.5, _size(draws))
    axes = Axes({"change_point": (), **dims}, model.axes.coords)
    return verify_draws(sampled, [run], reference, axes)


def _size(draws: Draws) -> int:
    return len(draws["change_point"])


def _log_prior(lengths: Lengths, count: int, is_open: bool) -> Array:
    """Of a switch at each row but the first. The last segment of a stream has not ended."""
    before = np.arange(1, count)
    log_ending = lengths.log_reaching(before) + lengths.log_hazard(before)
    return log_ending + (lengths.log_reaching(before) if is_open else log_ending)[::-1]


def _direct_draws(
    model: FamilySegments, rows: Rows, log_prior: Array, rng: np.random.Generator
) -> Draws:
    """From the statistics and the prior that the filter works with."""
    each, count = model.statistics_of_each(rows), len(rows)
    heads = tables.running(tables.take(each, np.arange(count - 1)), count - 1)
    tails = tables.running(tables.take(each, np.arange(count - 1, 0, -1)), count - 1)
    sides = heads, tables.take(tails, np.arange(count - 1)[::-1])
    prior = model.segment_prior
    # The other terms of the evidence are equal at every switch point.
    chances = special.softmax(log_prior + sum(prior.update(s).log_normalizer() for s in sides))
    scalars = sum(len(model.axes.entries(name)) for name in model.axes.dims)
    limits.require_drawable(_DIRECT_DRAWS, 2 * scalars)
    counts = rng.multinomial(_DIRECT_DRAWS, chances)
    draws = {"change_point": np.repeat(np.arange(1, count), counts)}
    for side, table in zip(_SIDES, sides, strict=True):
        posteriors = ((prior.update(tables.take(table, k)), k) for k in np.flatnonzero(counts))
        parts = [own.variables(own.draw(rng, (counts[k],))) for own, k in posteriors]
        draws |= {f"{n}_{side}": np.concatenate([own[n] for own in parts]) for n in parts[0]}
    return draws


def _sample(
    prior: Family,
    guides: list[Family],
    rows: Rows,
    log_prior: Array,
    rng: np.random.Generator,
    progressbar: bool,
) -> tuple[Draws, sampler.Run]:
    model, names = _pymc_model(prior, guides, rows, log_prior)
    compiled = sampler.compile_model(model, progressbar)
    compiled = sampler.starting_from(compiled, lambda rng: rng.uniform(-1, 1, compiled.n_dim))
    watched = [name for name in compiled.shapes if name.endswith("_free")]
    run = sampler.sample(compiled, watched, rng, progressbar)
    flat = flatten(run.draws)
    draws = {
        "change_point": 1 + np.argmax(flat[_CHANCES] + rng.gumbel(size=flat[_CHANCES].shape), 1)
    }
    for side in _SIDES:
        variables = prior.likelihood.variables({name: flat[f"{side}::{name}"] for name in names})
        draws |= {f"{name}_{side}": values for name, values in variables.items()}
    return draws, run


def _pymc_model(
    prior: Family, guides: list[Family], rows: Rows, log_prior: Array
) -> tuple[Any, list[str]]:
    """Prior × likelihood, and the names of a side's unknowns. ``guides`` only set coordinates."""
    import pymc as pm
    import pytensor.tensor as pt

    from priorly.mcmc.models import whitened_variable
    from priorly.symbolic import as_tensors

    likelihood, by_row = prior.likelihood, []
    with pm.Model(check_bounds=False, model=None) as model:
        for side, guide in zip(_SIDES, guides, strict=True):
            with pm.Model(side):
                unknowns = prior.declare(as_tensors(prior.constants(guide)), whitened_variable)
            parameters = {**unknowns, **as_tensors(likelihood.known)}
            law = likelihood.declare(parameters, pt.as_tensor(rows.all_sizes.copy()), len(rows))
            by_row.append(pm.logp(law, rows.values.astype(law.dtype), warn_rvs=False))
        before, after = by_row
        joint = log_prior + pt.cumsum(before[:-1]) + pt.cumsum(after[:0:-1])[::-1]
        pm.Potential("switch", pm.math.logsumexp(pm.Deterministic(_CHANCES, joint)))
    return model, list(unknowns)
