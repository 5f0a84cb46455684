"""Arithmetic on PyTensor variables that the densities and transforms share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pytensor.tensor as pt


def as_tensors(constants: Mapping[str, Any]) -> dict[str, Any]:
    return {name: pt.as_tensor(np.array(value, dtype=float)) for name, value in constants.items()}


def precision_root(precision: Any) -> Any:
    root = pt.linalg.cholesky(precision[::-1, ::-1]).T[::-1, ::-1]
    return pt.specify_shape(root, precision.type.shape)


def log_jacobian_of_square(root: Any) -> Any:
    width = root.type.shape[-1]
    return width * np.log(2) + (np.arange(1, width + 1) * pt.log(diagonal(root))).sum()


def invert_lower(lower: Any) -> Any:
    # Unlike a triangular solve, an inverse runs on a whole batch of draws in one NumPy call.
    return pt.specify_shape(pt.linalg.inv(lower.T).T, lower.type.shape)


def diagonal(matrix: Any) -> Any:
    return (matrix * np.eye(matrix.type.shape[-1])).sum(axis=-1)


def require_proper(is_proper: Any) -> None:
    if not is_proper:
        raise ValueError("The reference prior is improper, so nothing can be drawn from it.")
