"""Measure how far MCMC draws are from exact marginals, in units of Monte Carlo error."""

from typing import TYPE_CHECKING

import numpy as np

from priorly.arrays import Array
from priorly.distributions.marginals import Marginals
from priorly.mcmc.sampler import effective_size

if TYPE_CHECKING:
    import pandas as pd

_QUANTILES = np.array([0.05, 0.5, 0.95])
_STATISTICS = ("mean", "sd", "5%", "50%", "95%")
_FAR_TAIL = 1e-5
# How far the 1e-5 quantile may lie from the median, in widths of the central 90%, before the
# error of a sample mean or sd stops being normal. They admit t with 3 and 5 degrees of freedom.
_REACH_FOR_MEAN, _REACH_FOR_SD = 10.5, 5.2


def compare(
    draws: Array, exact: Marginals, entries: list[str], is_symmetric: bool, caution: float = 1.0
) -> "pd.DataFrame":
    """Five rows for each scalar of (chain, draw, ...) draws. ``z`` is NaN where it is unsound.

    ``caution`` takes tails for that much longer, before it trusts a mean or an sd.
    """
    import pandas as pd

    described = exact.describe(np.array([_FAR_TAIL, *_QUANTILES, 1 - _FAR_TAIL]))
    chosen = np.flatnonzero(np.tri(draws.shape[-1]).T) if is_symmetric else np.arange(len(entries))
    if is_symmetric:  # A graph's zeros have no spread to compare.
        chosen = chosen[described[chosen, 1] != 0]
    mean, sd, far_low, *quantiles, far_high = described[chosen].T
    low, median, high = quantiles
    scalars = draws.reshape(*draws.shape[:2], -1)[..., chosen]
    with np.errstate(all="ignore"):
        reach = caution * np.maximum(far_high - median, median - far_low) / (high - low)
        columns = [
            _compare_mean(scalars, mean, sd, reach < _REACH_FOR_MEAN),
            _compare_sd(scalars, sd, reach < _REACH_FOR_SD),
            *(
                _compare_quantile(scalars, *pair)
                for pair in zip(_QUANTILES, quantiles, strict=True)
            ),
        ]
    index = pd.MultiIndex.from_product(
        [[entries[entry] for entry in chosen], _STATISTICS], names=["parameter", "statistic"]
    )
    rows = np.array(columns).transpose(2, 0, 1).reshape(-1, 4)
    return pd.DataFrame(rows, index=index, columns=["exact", "mcmc", "mcse", "z"])


def _compare_mean(draws: Array, mean: Array, sd: Array, is_stable: Array) -> list[Array]:
    found, spread = draws.mean(axis=(0, 1)), draws.std(axis=(0, 1))
    # The larger sd: a run that missed a long tail also understates its own error.
    error = np.maximum(spread, sd) / np.sqrt(effective_size((draws - found) / spread))
    return [mean, found, error, np.where(is_stable, (found - mean) / error, np.nan)]


def _compare_sd(draws: Array, sd: Array, is_stable: Array) -> list[Array]:
    found = draws.std(axis=(0, 1), ddof=1)
    squares = ((draws - draws.mean(axis=(0, 1))) / found) ** 2
    relative_error = squares.std(axis=(0, 1)) / np.sqrt(effective_size(squares)) / 2
    error = relative_error * np.maximum(found, sd)
    return [sd, found, error, np.where(is_stable, (found - sd) / error, np.nan)]


def _compare_quantile(draws: Array, probability: float, quantile: Array) -> list[Array]:
    """By the share of draws below the exact quantile, whose error is normal under any tail."""
    ordered = np.sort(draws.reshape(-1, draws.shape[-1]), axis=0)

    def at(share: Array | float) -> Array:
        positions = np.clip(np.rint(share * (len(ordered) - 1)), 0, len(ordered) - 1)
        return ordered[positions.astype(int), np.arange(ordered.shape[1])]

    found = at(probability)
    size = effective_size((draws <= found).astype(float))
    error = np.sqrt(probability * (1 - probability) / size)
    # Draws equal to the quantile, as rounding makes them, count for whichever side suits.
    below = np.clip(
        probability, (ordered < quantile).mean(axis=0), (ordered <= quantile).mean(axis=0)
    )
    spread = (at(probability + error) - at(probability - error)) / 2
    return [quantile, found, spread, (probability - below) / error]
