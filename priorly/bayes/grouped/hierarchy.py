"""The full hierarchical model of groups of counts, and how empirical Bayes differs from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from priorly import limits
from priorly.arrays import Array, row_blocks
from priorly.bayes.grouped.belief import GROUP
from priorly.bayes.grouped.pooling import pooled_prior, population_of
from priorly.distributions.seeding import fold_data
from priorly.families.populations import Population
from priorly.mcmc.populations import sample_population
from priorly.plots.intervals import plot_intervals
from priorly.results import (
    Axes,
    Draws,
    describe_draws,
    inference_data,
    interval_tails,
    read_ci_prob,
    summary_table,
)
from priorly.views import Card

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Hierarchy(Card):
    """The result of ``hierarchical()``.

    Beside each group's parameter it has the ``population_mean``, the ``log_strength`` of the
    population in trials or exposure, and the ``shrinkage`` of a group of the median size.

    Attributes
    ----------
    table : DataFrame
        For each group: its ``raw`` share or rate, the mean and sd by empirical Bayes (``pooled_``)
        and in the full model (``full_``), the ``shift`` of the first mean from the second in full
        sds, and the ``sd_ratio`` of the first to the second.
    """

    table: "pd.DataFrame"
    _population: Population
    _pooled: Any
    _groups: dict[str, Draws]
    _axes: Axes

    def summary(
        self, var_names: str | Iterable[str] | None = None, ci_prob: float | None = None
    ) -> "pd.DataFrame":
        """Means, sds and equal-tailed intervals of the draws."""
        draws, tails = self._groups["posterior"], interval_tails(ci_prob)
        described = {n: describe_draws(draws[n], tails) for n in self._axes.select(var_names)}
        return summary_table(described, self._axes, ci_prob)

    def to_arviz(self) -> Any:
        """The draws and the sampler's statistics, for ArviZ."""
        return inference_data(self._groups, self._axes)

    def to_pymc(self) -> Any:
        """The hierarchy as an ordinary ``pm.Model``, with each group's totals observed as ``y``."""
        from priorly.mcmc.population_models import full_model

        return full_model(self._population, self._name, self._axes)

    def plot(self, index: Any = 0, *, ax: Any = None) -> Any:
        """Draw each group's interval in the full model and by empirical Bayes.

        Parameters
        ----------
        index : label or int
            The category, if there are several.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        name, pooled, tails = self._name, self._pooled, interval_tails()
        entry, draws = pooled.own_axes.locate(name, index), self._groups["posterior"][name]
        series = {
            "full model": describe_draws(draws.reshape(*draws.shape[:3], -1)[..., entry], tails),
            "empirical Bayes": pooled.table(name, tails)[:, entry],
        }
        quantity = pooled.own_axes.entries(name)[entry]
        title = f"{pooled.name}, partly pooled"
        return plot_intervals(series, pooled.labels.values, quantity, title, read_ci_prob(), ax)

    def __repr__(self) -> str:
        shifts, ratios = self.table["shift"].abs(), self.table["sd_ratio"]
        return (
            f"In {len(self._pooled.labels):,} groups, the empirical-Bayes means are within "
            f"{shifts.max():.2f} sd of the full model's (furthest: {shifts.idxmax()}), and their "
            f"sds are {ratios.min():.0%} to {ratios.max():.0%} of its sds."
        )

    @cached_property
    def _name(self) -> str:
        return next(iter(self._pooled.axes.dims))

    def _shown_table(self) -> "pd.DataFrame":
        return self.table.sort_values("shift", key=np.abs, ascending=False, kind="stable")


def fit_hierarchy(
    belief: Any, rng: np.random.Generator, size: tuple[int, int], progressbar: bool
) -> Hierarchy:
    population = population_of(belief)
    limits.require_drawable(size[0] * size[1], population.counts.size)
    pooled = belief.with_prior(pooled_prior(belief, population))
    ((name, dims),) = pooled.axes.dims.items()
    # Users see a share of successes without that of failures.
    shown: Any = slice(None) if dims != (GROUP,) else 0
    rng = fold_data(rng, population.counts, population.sizes)
    run = sample_population(population, rng, size, progressbar)
    mean, strength = run.draws["mean"], run.draws["strength"]
    draws, means, sds = _given_population(population, mean, strength, rng)
    posterior = {
        "population_mean": mean[..., shown],
        # The strength itself has no finite mean.
        "log_strength": np.log(strength),
        "shrinkage": strength / (strength + population.typical_size),
        name: draws[..., shown],
    }
    own_dims = {"population_mean": dims[1:], "log_strength": (), "shrinkage": (), name: dims}
    with np.errstate(invalid="ignore"):
        raw = population.counts / population.sizes[:, None]
    table = _comparison(pooled, name, *(part[..., shown].ravel() for part in (raw, means, sds)))
    groups = {"posterior": posterior, "sample_stats": run.sample_stats}
    return Hierarchy(table, population, pooled, groups, Axes(own_dims, pooled.axes.coords))


def _given_population(
    population: Population, mean: Array, strength: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Each group's draws, and its mean and sd from those that are exact at each population."""
    counts, strength = population.counts, strength[..., None, None]
    draws = np.empty((*mean.shape[:2], *counts.shape))
    means, sds = np.empty(counts.shape), np.empty(counts.shape)
    for block in row_blocks(len(counts), mean.size, 2**20):
        alpha = strength * mean[..., None, :] + counts[block]
        total = strength + population.sizes[block, None]
        draws[:, :, block] = population.draw(alpha, total, rng)
        centres, variances = population.moments(alpha, total)
        means[block] = centres.mean(axis=(0, 1))
        sds[block] = np.sqrt(variances.mean(axis=(0, 1)) + centres.var(axis=(0, 1)))
    return draws, means, sds


def _comparison(pooled: Any, name: str, raw: Array, means: Array, sds: Array) -> "pd.DataFrame":
    import pandas as pd

    own_means, own_sds = pooled.table(name, np.empty(0)).reshape(-1, 2).T
    columns = {
        "raw": raw,
        "pooled_mean": own_means,
        "full_mean": means,
        "pooled_sd": own_sds,
        "full_sd": sds,
        "shift": (own_means - means) / sds,
        "sd_ratio": own_sds / sds,
    }
    return pd.DataFrame(columns, index=pooled.axes.entries(name))
