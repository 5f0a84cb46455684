"""The large-margin loss of rows mapped to ``rows @ matrix``, and the impostors that enter it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import coo_array

from priorly.anomaly.neighbors.search import Index
from priorly.arrays import Array, row_blocks

MOST_PAIRS = 500_000
"""Pairs of a row and an impostor held at once: the time and memory of a step grow with them."""

# Rows a little outside a margin are watched too, since the next steps may bring them inside.
_SLACK = 1.2
# Enough rows for a fast matrix product, in 1 or 2 MB.
_SCAN_VALUES = 2**18
_SINGLE_EPSILON = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Targets:
    """Each row's target neighbours as (targets, n) positions, and the weight of each pair.

    A row with too few neighbours is padded with itself, at weight zero.
    """

    positions: Array
    weights: Array

    @classmethod
    def of(cls, rows: Array, classes: Array, most: int) -> Self:
        codes, sizes = np.unique(classes, return_counts=True)
        positions = np.tile(np.arange(len(rows)), (min(most, int(sizes.max()) - 1), 1))
        weights = np.zeros(positions.shape)
        for code in codes[sizes > 1]:
            (members,) = np.nonzero(classes == code)
            count = min(most, len(members) - 1)
            _, nearest = Index(rows[members]).query_own(count)
            positions[:count, members] = members[nearest.T]
            weights[:count, members] = 1 / (len(codes) * len(members))
        return cls(positions, weights)

    def scatter(self, rows: Array) -> Array:
        """The (d, d) weighted sum of outer products of the steps from rows to their targets."""
        total = np.zeros((rows.shape[1], rows.shape[1]))
        for positions, weights in zip(self.positions, self.weights, strict=True):
            steps = (rows - rows[positions]) * np.sqrt(weights)[:, None]
            total += steps.T @ steps
        return total

    def squared_distances(self, rows: Array) -> Array:
        starts = np.tile(np.arange(len(rows)), len(self.positions))
        return _squared_lengths(rows, starts, self.positions.ravel()).reshape(self.positions.shape)


@dataclass(frozen=True)
class MarginLoss:
    """The loss of (n, d) ``rows``.

    A pair of a row and an impostor is coded as ``row * n + impostor``. The hinge is rounded over
    its first ``softness`` of the margin, since a line search sticks at a sharp corner.
    Distances are taken in single precision if that should err by under ``blur`` of the margin.
    """

    rows: Array
    classes: Array
    targets: Targets
    softness: float = 0.01
    blur: float = 1e-3

    def impostors(self, matrix: Array, most: int) -> Array | None:
        """The sorted pairs in or near a margin, or None if there are more than ``most``."""
        _, mapped = self._map(matrix)
        count = len(mapped)
        reach = _SLACK * (1 + self.targets.squared_distances(mapped).max(axis=0))
        norms = _row_dots(mapped)
        # |a - b|² < reach is 2 a·b - |b|² > |a|² - reach, whose left side is one product.
        left = np.column_stack([2 * mapped, -np.ones_like(norms)])
        right, floors = np.vstack([mapped.T, norms]), (norms - reach).astype(mapped.dtype)
        found = []
        for block in row_blocks(count, count, _SCAN_VALUES):
            is_near = left[block] @ right > floors[block, None]
            pairs = np.flatnonzero(is_near) + block.start * count
            found.append(pairs[self.classes[pairs // count] != self.classes[pairs % count]])
            most -= len(found[-1])
            if most < 0:
                return None
        return np.concatenate(found)

    def evaluate(self, matrix: Array, pairs: Array) -> tuple[float, Array]:
        """The loss and its gradient, counting only the impostors in ``pairs``."""
        rows, mapped = self._map(matrix)
        count = len(mapped)
        anchors = pairs // count
        impostors = pairs - anchors * count
        to_impostors = _squared_lengths(mapped, anchors, impostors)
        to_targets = self.targets.squared_distances(mapped)

        (inside,) = np.nonzero(to_impostors < 1 + to_targets.max(axis=0)[anchors])
        anchors, impostors, to_impostors = anchors[inside], impostors[inside], to_impostors[inside]
        value = np.vdot(self.targets.weights, to_targets)
        pulls, pushes = self.targets.weights.copy(), np.zeros(len(anchors))
        for pull, weights, to_target in zip(pulls, self.targets.weights, to_targets, strict=True):
            depths = 1 + to_target[anchors] - to_impostors
            slopes = (depths / self.softness).clip(0, 1)
            breaches = weights[anchors] * slopes
            value += breaches @ (depths - slopes * (self.softness / 2))
            pull += np.bincount(anchors, breaches, count)
            pushes += breaches

        forces = _spring_forces(
            mapped,
            np.concatenate([np.tile(np.arange(count), len(pulls)), anchors]),
            np.concatenate([self.targets.positions.ravel(), impostors]),
            np.concatenate([pulls.ravel(), -pushes]),
        )
        return float(value), 2 * (rows.T @ forces).astype(float)

    def _map(self, matrix: Array) -> tuple[Array, Array]:
        """The rows and their images, in the lowest precision that will do."""
        # A squared distance errs by a share of the squared lengths of its ends.
        error = _SINGLE_EPSILON * self._squared_radius * _row_dots(matrix).max()
        rows = self._single_rows if error < self.blur else self.rows
        return rows, rows @ matrix.astype(rows.dtype)

    @cached_property
    def _squared_radius(self) -> float:
        return float(_row_dots(self.rows).max())

    @cached_property
    def _single_rows(self) -> Array:
        return self.rows.astype(np.float32)


def _squared_lengths(points: Array, starts: Array, ends: Array) -> Array:
    lengths = np.empty(len(starts))
    for block in row_blocks(len(starts), points.shape[1]):
        steps = points.take(starts[block], axis=0)
        steps -= points.take(ends[block], axis=0)
        lengths[block] = _row_dots(steps)
    return lengths


def _spring_forces(points: Array, starts: Array, ends: Array, stiffness: Array) -> Array:
    """Half the gradient in ``points`` of the sum of stiffness × |start - end|²."""
    count = len(points)
    totals = np.bincount(starts, stiffness, count) + np.bincount(ends, stiffness, count)
    own = np.arange(count)
    # The matrix serves one product, so sorting it into rows would cost more than it saves.
    laplacian = coo_array(
        (
            np.concatenate([-stiffness, -stiffness, totals], dtype=points.dtype),
            (np.concatenate([starts, ends, own]), np.concatenate([ends, starts, own])),
        ),
        shape=(count, count),
    )
    return laplacian @ points


def _row_dots(rows: Array) -> Array:
    # One matrix product is several times as fast as a dot product for each short row.
    return np.square(rows) @ np.ones(rows.shape[1], rows.dtype)
