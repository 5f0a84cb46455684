"""Spearman's rho between measurements with many zeros, the range it can take, and its posterior."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from priorly import limits
from priorly.arrays import Array, Seed
from priorly.diagnostics.rank_table import RankTable
from priorly.distributions.seeding import fold_data
from priorly.inputs import Table, read_generator, read_positive_integer, read_table
from priorly.inputs.tables import require_same_order
from priorly.plots.dependence import plot_within_bounds
from priorly.results import (
    Axes,
    describe_draws,
    inference_data,
    interval_tails,
    read_ci_prob,
    summary_table,
)
from priorly.views import Card

if TYPE_CHECKING:
    import pandas as pd

_AXES = Axes({"rho": ()})
_CHAINS, _DRAWS = 4, 1000


@dataclass(frozen=True, repr=False, eq=False)
class ZeroInflatedSpearman(Card):
    """The result of ``zero_inflated_spearman``.

    Attributes
    ----------
    rho : float
        12 times the covariance of the mid-ranks, on the scale of 0 to 1.
    bounds : (float, float)
        The least and the most that ``rho`` could be, for any pairing of these x and these y.
    zero_shares : (float, float)
        Of x and of y.
    """

    rho: float
    bounds: tuple[float, float]
    zero_shares: tuple[float, float]
    _table: RankTable
    _seed: int

    def summary(
        self,
        ci_prob: float | None = None,
        *,
        draws: int = _DRAWS,
        chains: int = _CHAINS,
        random_seed: Seed = None,
    ) -> "pd.DataFrame":
        """The posterior mean, sd and equal-tailed interval of ``rho``, under ArviZ's names."""
        tails = interval_tails(ci_prob)
        described = describe_draws(self._draw(chains, draws, random_seed), tails)
        return summary_table({"rho": described}, _AXES, ci_prob)

    def to_arviz(self, draws: int = _DRAWS, chains: int = _CHAINS, random_seed: Seed = None) -> Any:
        """Independent posterior draws of ``rho``. With no seed, they are those behind `summary`.

        Returns
        -------
        xarray.DataTree
        """
        return inference_data({"posterior": {"rho": self._draw(chains, draws, random_seed)}}, _AXES)

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the posterior of ``rho`` between its bounds. Returns the axes."""
        draws = self._usual_draws.ravel()
        low, high = np.quantile(draws, interval_tails())
        name = f"{100 * read_ci_prob():g}% interval"
        return plot_within_bounds(draws, self.rho, self.bounds, (low, high), name, ax)

    def __repr__(self) -> str:
        (low, high), (x, y) = self.bounds, self.zero_shares
        return (
            f"rho = {self.rho:.3g}, where these margins allow {low:.3g} to {high:.3g}. "
            f"Zeros are {100 * x:.3g}% of x and {100 * y:.3g}% of y."
        )

    def _shown_table(self) -> "pd.DataFrame":
        return self.summary()

    @cached_property
    def _usual_draws(self) -> Array:
        return self._draw(_CHAINS, _DRAWS, self._seed)

    def _draw(self, chains: int, draws: int, random_seed: Seed) -> Array:
        shape = read_positive_integer(chains, "chains"), read_positive_integer(draws, "draws")
        if random_seed is None and shape == (_CHAINS, _DRAWS):
            return self._usual_draws.copy()
        limits.require_drawable(size := shape[0] * shape[1], 1)
        rng = read_generator(self._seed if random_seed is None else random_seed)
        rng = fold_data(rng, self._table.levels, self._table.counts)
        return self._table.draw(size, rng).reshape(shape)


def zero_inflated_spearman(x: Any, y: Any, *, random_seed: Seed = None) -> ZeroInflatedSpearman:
    """Spearman's rho for counts or amounts with many zeros, and the range that the ties leave it.

    It is the rho of arXiv 2503.13148, which unlike ``scipy.stats.spearmanr`` is not rescaled for
    ties. Read it against ``bounds``. The posterior is drawn when it is first asked for.

    Parameters
    ----------
    x, y : array-like of shape (n,)
        Independent pairs, matched by position.
    random_seed : int, numpy.random.Generator or None
        Seeds the posterior. ``rho`` and ``bounds`` are not random.

    Returns
    -------
    ZeroInflatedSpearman

    Examples
    --------
    >>> zero_inflated_spearman([0, 0, 0, 0, 0, 0, 1, 2, 4, 9], [0, 0, 0, 0, 0, 3, 0, 1, 5, 7])
    rho = 0.579, where these margins allow -0.48 to 0.78. Zeros are 60% of x and 60% of y.
    """
    first, second = _read_column(x, "x"), _read_column(y, "y")
    if len(first) != len(second):
        raise ValueError(f"x has {len(first):,} values and y has {len(second):,}. Pass pairs.")
    require_same_order(second, first)
    seed = int(read_generator(random_seed).integers(2**63))
    table = RankTable.of(first.values[:, 0], second.values[:, 0])
    zeros = float(np.mean(first.values == 0)), float(np.mean(second.values == 0))
    # Rounding alone could put rho a hair outside them.
    low, high = table.bounds
    return ZeroInflatedSpearman(min(max(table.rho, low), high), (low, high), zeros, table, seed)


def _read_column(data: Any, argument: str) -> Table:
    table = read_table(data, argument)
    if table.width > 1:
        raise ValueError(f"{argument} has {table.width} columns. Pass one.")
    if not len(table) or not np.ptp(table.values):
        raise ValueError(f"{argument} needs two or more distinct values to have ranks.")
    return table
