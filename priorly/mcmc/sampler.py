"""Run NUTS through nutpie, judge the run, and retry with more care while it is in doubt."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.mcmc.recent import Recent
from priorly.progress import Progress
from priorly.results import Draws

DRAWS, CHAINS = 1000, 4
_LEAST_ESS = 400
_MOST_RHAT = 1.01
# Tuning steps, target acceptance, and the thinning that buys more effective draws.
_ATTEMPTS = ((400, 0.85, 1), (1000, 0.95, 2), (2000, 0.995, 5))
_SAMPLE_STATS = ("diverging", "energy", "logp", "n_steps", "step_size")
_compiled: Recent[Any] = Recent()


@dataclass(frozen=True)
class Run:
    """Arrays lead with (chain, draw). ``doubts`` is empty for a sound run."""

    draws: Draws
    sample_stats: Draws
    doubts: tuple[str, ...]


def compile_model(model: Any, progressbar: bool) -> Any:
    import nutpie

    with Progress("Compiling the PyMC model", progressbar), quiet_pytensor():
        return nutpie.compile_pymc_model(model)


def compile_once(key: Hashable, build: Callable[[], Any], progressbar: bool) -> Any:
    """The compiled model for ``key``, built only if it is not among those last used."""

    def build_and_compile() -> Any:
        with Progress("Loading PyMC", progressbar):
            model = build()
        return compile_model(model, progressbar)

    return _compiled.get(key, build_and_compile)


def starting_from(compiled: Any, start: Callable[[np.random.Generator], Array]) -> Any:
    """``start`` draws one chain's first point, in the sampler's own coordinates."""
    return replace(compiled, initial_point_func=lambda seed: start(np.random.default_rng(seed)))


def sample(
    compiled: Any,
    watched: Sequence[str],
    rng: np.random.Generator,
    progressbar: bool,
    size: tuple[int, int] = (CHAINS, DRAWS),
    most_depth: int = 10,
    has_wall: bool = False,
) -> Run:
    """The first sound run, or else the last. ``watched`` names the variables to judge it by.

    Paths that meet a wall in the density count as divergent, yet leave the draws sound.
    """
    import nutpie

    for attempt, (tune, target_accept, thinning) in enumerate(_ATTEMPTS):
        stage = "Sampling again, with smaller steps" if attempt else "Sampling"
        with Progress(stage, progressbar):
            running = nutpie.sample(
                compiled,
                chains=size[0],
                draws=size[1] * thinning,
                tune=tune,
                target_accept=target_accept,
                maxdepth=most_depth + attempt,
                seed=int(rng.integers(2**31)),
                save_warmup=False,
                progress_bar=False,
                # nutpie's own conversion to ArviZ takes as long as the sampling.
                return_raw_trace=True,
                # A blocking call catches KeyboardInterrupt, and returns the draws so far.
                blocking=False,
            )
            try:
                trace = running.wait()
            except BaseException:
                running.cancel()
                raise
        draw_batches, stat_batches = trace.get_arrow_trace()
        kept = size[1] * thinning
        draws = {
            name: _chains(draw_batches, name, kept).reshape(size[0], kept, *shape)[:, ::thinning]
            for name, shape in compiled.shapes.items()
        }
        diverging = _chains(stat_batches, "diverging", kept) & (not has_wall)
        doubts, least_size = _diagnose([draws[name] for name in watched], int(diverging.sum()))
        is_hopeless = diverging.mean() > 0.02 or not least_size > _LEAST_ESS / 10
        if not doubts or (attempt and is_hopeless):
            break
    stats = {name: _chains(stat_batches, name, kept)[:, ::thinning] for name in _SAMPLE_STATS}
    stats["lp"] = stats.pop("logp")
    return Run(draws, stats, doubts)


def _chains(batches: Sequence[Any], name: str, draws: int) -> Array:
    """The last ``draws`` of one Arrow column in each chain, flattened: the rest is tuning."""
    import pyarrow

    columns = (pyarrow.array(batch.column(name))[-draws:] for batch in batches)
    flat = (column.flatten() if hasattr(column, "flatten") else column for column in columns)
    return np.stack([column.to_numpy(zero_copy_only=False) for column in flat])


def effective_size(draws: Array, method: str = "mean", **options: Any) -> Array:
    """Of (chain, draw, ...) draws."""
    from arviz_stats.base import array_stats

    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(array_stats.ess(draws, 0, 1, method=method, **options))


@contextmanager
def quiet_pytensor() -> Iterator[None]:
    """Silence what a user cannot act on: notes on back ends, and overflow in a vague prior."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")
        warnings.filterwarnings("ignore", "Numba will use object mode")
        warnings.filterwarnings("ignore", ".*is faster on contiguous arrays")
        warnings.filterwarnings("ignore", ".*should implement `pullback`", FutureWarning)
        yield


def _diagnose(variables: list[Array], divergences: int) -> tuple[tuple[str, ...], float]:
    """The doubts, and the least effective sample size."""
    from arviz_stats.base import array_stats

    scalars = np.concatenate([draws.reshape(*draws.shape[:2], -1) for draws in variables], axis=2)
    # ArviZ takes draws that span less than 1e-15 for a constant, so work in their own units.
    spans = np.ptp(scalars, axis=(0, 1))
    if not (np.isfinite(spans) & (spans > 0)).all():
        return ("the chains did not move, or left the range of floating point",), 0.0
    scalars = (scalars - scalars[0, 0]) / spans
    doubts = [f"{divergences} transition(s) diverged"] if divergences else []
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = np.max(array_stats.rhat(scalars, 0, 1))
    if not rhat <= _MOST_RHAT:
        doubts.append(f"R-hat is {rhat:.3f}, above {_MOST_RHAT}")
    tail = effective_size(scalars, "tail", prob=(0.05, 0.95))
    least = np.min([effective_size(scalars, "bulk"), tail])
    if not least >= _LEAST_ESS:
        doubts.append(f"the effective sample size is {least:.0f}, below {_LEAST_ESS}")
    return tuple(doubts), float(least)
