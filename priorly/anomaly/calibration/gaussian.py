"""The reference posterior of Gaussian rows, in coordinates z of mean 0 and covariance I."""

from dataclasses import dataclass

import numpy as np

from priorly.anomaly.calibration.sources import Source
from priorly.arrays import Array, invert_lower, square
from priorly.families.moments import Moments
from priorly.families.normal_wishart import NormalWishart
from priorly.results import Draws


@dataclass(frozen=True)
class Frame:
    """A row is ``centre + axes @ z``, with ``axes`` of shape (d, rank)."""

    centre: Array
    axes: Array

    def variables(self, names: tuple[str, ...], means: Array, roots: Array) -> Draws:
        """In the columns' own units, from draws of z's mean and of a root of its covariance."""
        variables = {"mean": self.centre + means @ self.axes.T}
        if {"sd", "covariance"} & set(names):
            roots = self.axes @ roots
            variables["sd"] = np.linalg.norm(roots, axis=-1)
        if "covariance" in names:
            variables["covariance"] = square(roots)
        return {name: variables[name] for name in names}


def draw_whitened(rows: int, rank: int, source: Source) -> tuple[Array, Array]:
    """Draws of z's true mean, and of the Cholesky factor of its true covariance."""
    zeros = np.zeros(rank)
    statistics = Moments(np.asarray(float(rows)), zeros, zeros, (rows - 1) * np.eye(rank))
    drawn = source.parameters(NormalWishart.reference(rank), statistics)
    return drawn["mean"], invert_lower(drawn["precision_root"])
