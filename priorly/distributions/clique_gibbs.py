"""Gibbs sampling of a G-Wishart precision, for graphs on which rejection accepts too little.

Given the rest of K, the covariance of any clique is inverse Wishart.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from scipy import stats

from priorly.alerts import ConvergenceError
from priorly.arrays import Array, diagonal, root_of_sum, square
from priorly.distributions.graph import Graph
from priorly.distributions.wishart import Wishart

_STATE_VALUES = 2**16
_PILOT_CHAINS, _PILOT_SWEEPS = 32, (40, 160, 640)
_LARGEST_CORRELATION = 0.15
# In spacings of the kept draws: the burn-in, and the least length of a pilot run.
_BURN_IN, _PILOT_LENGTH = 8, 6


@dataclass(frozen=True)
class CliqueGibbs:
    """``scale_root`` is any square root of the scale, and ``start`` a precision near the mode."""

    graph: Graph
    delta: float
    scale_root: Array
    start: Array

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """Precisions from many chains, which take turns."""
        chains = min(count, int(np.clip(_STATE_VALUES // self.start.size, 8, 512)))
        state = np.tile(self.start, (chains, 1, 1))
        self._sweep(state, rng, _BURN_IN * self.spacing)
        draws = np.empty((ceil(count / chains), *state.shape))
        for draw in draws:
            self._sweep(state, rng, self.spacing)
            draw[:] = state
        return draws.reshape(-1, *self.start.shape)[:count]

    @cached_property
    def spacing(self) -> int:
        """The sweeps after which a pilot run has little autocorrelation left in any quantity."""
        rng, state = np.random.default_rng(0), np.tile(self.start, (_PILOT_CHAINS, 1, 1))
        for sweeps in _PILOT_SWEEPS:
            self._sweep(state, rng, sweeps // 4)
            trace = []
            for _ in range(sweeps):
                self._sweep(state, rng, 1)
                trace.append(self._watched(state))
            scores = stats.zscore(np.reshape(trace, (sweeps * _PILOT_CHAINS, -1)))
            for lag in range(1, sweeps // _PILOT_LENGTH + 1):
                pairs = scores[lag * _PILOT_CHAINS :] * scores[: -lag * _PILOT_CHAINS]
                if pairs.mean(axis=0).max() < _LARGEST_CORRELATION:
                    return lag
        raise ConvergenceError(
            f"Draws under this graph still depend on each other after {lag} sweeps. Drop columns "
            "that are almost collinear, raise delta, or add edges until the graph is decomposable."
        )

    def _watched(self, precisions: Array) -> Array:
        """Each chain's partial correlations, log precisions, log variances and log determinant."""
        rows, columns = np.nonzero(np.triu(self.graph.adjacency))
        own, variances = diagonal(precisions), diagonal(np.linalg.inv(precisions))
        partial = precisions[:, rows, columns] / np.sqrt(own[:, rows] * own[:, columns])
        whole = np.linalg.slogdet(precisions)[1]
        return np.column_stack([partial, np.log(own), np.log(variances), whole])

    def _sweep(self, precisions: Array, rng: np.random.Generator, sweeps: int) -> None:
        """In place."""
        for _ in range(sweeps):
            covariances = np.linalg.inv(precisions)
            for clique, law in self._cliques:
                cells = (..., clique[:, None], clique)
                new = square(law.draw_roots(rng, precisions.shape[-3:-2]).mT)
                old = np.linalg.inv(own := covariances[cells])
                precisions[cells] += new - (old + old.mT) / 2
                slopes = old @ covariances[..., clique, :]
                covariances += slopes.mT @ ((np.linalg.inv(new) - own) @ slopes)

    @cached_property
    def _cliques(self) -> list[tuple[Array, Wishart]]:
        return [
            (clique, Wishart(self.delta + len(clique) - 1, root_of_sum(self.scale_root[clique])))
            for clique in self.graph.covering_cliques()
        ]
