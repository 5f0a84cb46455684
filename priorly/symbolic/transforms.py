"""Coordinates for the sampler. They never change the density, so the closed form may tune them."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from priorly.symbolic.tensors import (
    diagonal,
    invert_lower,
    log_jacobian_of_square,
    precision_root,
)


class Whitened(Transform):
    """``base``'s coordinates as ``shift + scale @ z``; ``scale`` is a number or a factor."""

    name = "whitened"

    def __init__(self, shift: Any, scale: Any, base: Any = None) -> None:
        self.shift, self.scale = pt.as_tensor(shift), pt.as_tensor(scale)
        self.base = base
        self.ndim_supp, self.free_shape = self.shift.ndim, self.shift.type.shape

    def forward(self, value: Any, *inputs: Any) -> Any:
        residual = (self.base.forward(value, *inputs) if self.base else value) - self.shift
        if not self.ndim_supp:
            return residual / self.scale
        return pt.linalg.solve_triangular(self.scale, residual, lower=True, b_ndim=1)

    def backward(self, value: Any, *inputs: Any) -> Any:
        moved = self._moved(value)
        return self.base.backward(moved, *inputs) if self.base else moved

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        own = pt.log(diagonal(self.scale) if self.ndim_supp else self.scale).sum()
        return own + (self.base.log_jac_det(self._moved(value), *inputs) if self.base else 0)

    def _moved(self, value: Any) -> Any:
        return self.shift + (self.scale @ value if self.ndim_supp else self.scale * value)


class NonCentred(Transform):
    """A ``NormalByRoot`` variable as ``shift + scale * M⁻¹ z``, so few rows make no funnel."""

    name = "whitened"
    ndim_supp = 1

    def __init__(self, shift: Any, scale: Any) -> None:
        self.shift, self.scale, self.free_shape = shift, scale, shift.type.shape

    def forward(self, value: Any, *inputs: Any) -> Any:
        return self.root(inputs) @ (value - self.shift) / self.scale

    def backward(self, value: Any, *inputs: Any) -> Any:
        solved = pt.linalg.solve_triangular(self.root(inputs), value, lower=True, b_ndim=1)
        return self.shift + self.scale * solved

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return pt.log(self.scale / diagonal(self.root(inputs))).sum()

    @staticmethod
    def root(inputs: tuple[Any, ...]) -> Any:
        return next(given for given in inputs if getattr(given, "ndim", 0) == 2)


class WhitenedRoot(Transform):
    """A precision root as ``B @ start``: z holds B below its diagonal, and its logs on it."""

    name = "whitened"
    ndim_supp = 2

    def __init__(self, width: int, start: Any, spread: Any) -> None:
        self.start, self.spread = pt.as_tensor(start), pt.as_tensor(spread)
        self.rows, self.columns = np.tril_indices(width)
        self.free_shape = self.rows.shape
        self.identity, self.below = np.eye(width), np.tri(width, k=-1)
        self.positions = np.zeros((width, width), dtype=int)
        self.positions[self.rows, self.columns] = np.arange(len(self.rows))

    def forward(self, value: Any, *inputs: Any) -> Any:
        factor = value @ invert_lower(self.start)
        logs = pt.log(diagonal(factor))
        unpacked = (factor * self.below + self.identity * logs) / self.spread[:, None]
        return unpacked[self.rows, self.columns]

    def backward(self, value: Any, *inputs: Any) -> Any:
        unpacked = value[self.positions] * self.spread[:, None]
        factor = unpacked * self.below + self.identity * pt.exp(unpacked * self.identity)
        return factor @ self.start

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        logs = (value[self.positions] * self.spread[:, None] * self.identity).sum()
        per_row = np.arange(1, len(self.identity) + 1)
        constant = per_row * pt.log(self.spread) + per_row[::-1] * pt.log(diagonal(self.start))
        return logs + constant.sum()


class Squared(Transform):
    """A precision matrix, in the coordinates that ``base`` gives its root."""

    name = "whitened"
    ndim_supp = 2

    def __init__(self, base: WhitenedRoot) -> None:
        self.of_root = base

    def forward(self, value: Any, *inputs: Any) -> Any:
        return self.of_root.forward(
            precision_root(pt.specify_shape(value, self.of_root.below.shape))
        )

    def backward(self, value: Any, *inputs: Any) -> Any:
        root = self.of_root.backward(value)
        return root.T @ root

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        root = self.of_root.backward(value)
        return self.of_root.log_jac_det(value) + log_jacobian_of_square(root)
