"""Integrate an unnormalised density on the sampler's coordinates, without the sampler's help."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from priorly.arrays import Array, root_of_sum
from priorly.distributions.elliptical import MultivariateT

type LogDensity = Callable[[Array], Array]
"""From points of shape (n, k) to n values, with −inf for impossible points."""

_TOLERANCE = 1e-10
_MOST_MASS_A_PANEL = 1e-3
_MOST_PANELS, _MOST_ROUNDS = 20_000, 80
_PROPOSAL_DF = 6


@dataclass(frozen=True)
class Integral:
    """The log integral with its error, and weighted points that stand for the density."""

    log_value: float
    error: float
    points: Array
    weights: Array

    @property
    def effective_size(self) -> float:
        return float(1 / (self.weights**2).sum())


def by_quadrature(log_density: LogDensity, hints: list[Array]) -> Integral:
    """Adaptive Simpson's rule in one dimension. Each of ``hints`` is points where mass may lie."""
    stretch = np.sinh(np.linspace(-20, 20, 321))
    around = [np.median(hint) + (np.std(hint) or 1) * stretch for hint in hints if len(hint)]
    edges = np.unique(np.concatenate([stretch, *around]))
    nodes = np.insert(edges, np.arange(1, len(edges)), (edges[:-1] + edges[1:]) / 2)
    logs = log_density(nodes[:, None])
    for round_ in range(_MOST_ROUNDS):
        peak = logs.max()
        heights, widths = np.exp(logs - peak), nodes[2::2] - nodes[:-2:2]
        ends, middles = heights[:-2:2] + heights[2::2], heights[1::2]
        masses = widths * (ends + 4 * middles) / 6
        errors = widths * np.abs(ends - 2 * middles) / 12
        rough = (errors > 100 * _TOLERANCE * masses.sum()) | (
            masses > _MOST_MASS_A_PANEL * masses.sum()
        )
        rough &= widths > 16 * np.spacing(np.abs(nodes[1::2]))
        if not rough.any() or len(masses) > _MOST_PANELS or round_ == _MOST_ROUNDS - 1:
            break
        gaps = np.flatnonzero(np.repeat(rough, 2))
        added = (nodes[gaps] + nodes[gaps + 1]) / 2
        nodes = np.insert(nodes, gaps + 1, added)
        logs = np.insert(logs, gaps + 1, log_density(added[:, None]))
    # Each panel's mass sits at its centre of mass, by Simpson's rule again.
    held = masses > 1e-18 * masses.sum()
    lean = widths[held] ** 2 * (heights[2::2] - heights[:-2:2])[held] / (12 * masses[held])
    total = masses.sum()
    points = (nodes[1::2][held] + lean)[:, None]
    return Integral(peak + np.log(total), errors.sum() / total, points, masses[held] / total)


def by_importance(
    log_density: LogDensity, draws: Array, count: int, rng: np.random.Generator
) -> Integral:
    """Importance sampling from a t distribution that is fitted to ``draws``."""
    points, ratios = _propose(log_density, _fitted_t(draws), count, rng)
    total = special.logsumexp(ratios)
    weights = np.exp(ratios - total)
    error = np.sqrt(max(0, (weights**2).sum() - 1 / count))
    held = weights > 0
    return Integral(total - np.log(count), error, points[held], weights[held])


def by_bridge(
    log_density: LogDensity,
    chains: Array,
    effective_size: Callable[[Array], Array],
    rng: np.random.Generator,
) -> tuple[float, float]:
    """The log integral and its standard error by bridge sampling, from (chain, draw, k) draws.

    The first half of each chain fits the proposal, and the second half is used with it.
    """
    early, late = np.array_split(chains, 2, axis=1)
    proposal = _fitted_t(early.reshape(-1, chains.shape[-1]))
    draws = late.reshape(-1, chains.shape[-1])
    at_draws = log_density(draws) - proposal.logpdf(draws)
    _, at_proposals = _propose(log_density, proposal, len(draws), rng)
    estimate = np.median(at_draws)
    for _ in range(200):
        above, below = special.expit(at_proposals - estimate), special.expit(estimate - at_draws)
        step = np.log(above.mean() / below.mean())
        estimate += step
        if abs(step) < 1e-10:
            break
    independent = float(effective_size(below.reshape(late.shape[:2])))
    variance = above.var() / above.mean() ** 2 / len(above)
    return float(estimate), float(np.sqrt(variance + below.var() / below.mean() ** 2 / independent))


def _fitted_t(draws: Array) -> MultivariateT:
    centre = draws.mean(axis=0)
    return MultivariateT(
        centre, root_of_sum((draws - centre).T / np.sqrt(len(draws))), _PROPOSAL_DF
    )


def _propose(
    log_density: LogDensity, proposal: MultivariateT, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    points = proposal.rvs(count, rng).reshape(count, -1)
    return points, log_density(points) - proposal.logpdf(points)
