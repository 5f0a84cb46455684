"""Checks of what a file holds. Each message completes "the file is inconsistent: ..."."""

from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.inputs import Labels


def require(holds: Any, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def numbers(value: Any, name: str, shape: tuple[int | None, ...], least: float = -np.inf) -> Array:
    """Finite floats. None in ``shape`` stands for any length."""
    array = np.asarray(value)
    require(array.dtype.kind in "iuf", f"{name} must hold numbers")
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} has shape {array.shape}, not {str(shape).replace('None', 'n')}")
    require(np.isfinite(array).all(), f"{name} holds NaN or inf")
    require((array >= least).all(), f"{name} holds a number below {least:g}")
    return array.astype(float, copy=False)


def positions(value: Any, name: str, count: int | None, below: int) -> Array:
    array = numbers(value, name, (count,), least=0)
    require(((array < below) & (array % 1 == 0)).all(), f"{name} must be whole and below {below}")
    return array.astype(np.intp)


def whole_number(value: Any, name: str) -> int:
    require(type(value) is int and value >= 0, f"{name} must be a whole number, not {value!r}")
    return int(value)


def labels(value: Any, name: str, count: int | None) -> Labels | None:
    if value is None:
        return None
    require(isinstance(value, list) and len(value) == count, f"{name} must list {count} labels")
    hash(tuple(value))
    return tuple(value)
