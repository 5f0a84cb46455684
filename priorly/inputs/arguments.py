"""Check the arguments that are not data."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from priorly import limits
from priorly.arrays import Array, Seed, diagonal, outer
from priorly.inputs.containers import is_real, listing, plain


def read_number(value: Any, argument: str, *, above: float = -math.inf) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = plain(value.flat[0])
    if isinstance(value, bool) or not is_real(value) or not math.isfinite(value):
        raise ValueError(f"{argument} must be one finite number, not {value!r}.")
    if not float(value) > above:
        raise ValueError(f"{argument} must be above {above:g}, not {float(value):g}.")
    return float(value)


def read_probability(value: Any, argument: str) -> float:
    number = read_number(value, argument)
    if not 0 < number < 1:
        percent = number if 1 <= number < 100 else 5
        raise ValueError(
            f"{argument} must lie strictly between 0 and 1, not {number:g}. "
            f"Write {percent:g}% as {percent / 100:g}."
        )
    return number


def read_positive_integer(value: Any, argument: str) -> int:
    number = read_number(value, argument, above=0)
    if not number.is_integer():
        raise ValueError(f"{argument} must be a whole number, not {number:g}.")
    return int(number)


def read_flag(value: Any, argument: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{argument} must be True or False, not {value!r}.")
    return bool(value)


def read_choice(value: Any, argument: str, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{argument} must be one of {listing(choices)}, not {value!r}.")
    return value


def read_generator(random_seed: Seed) -> np.random.Generator:
    is_seed = isinstance(random_seed, Integral) and int(random_seed) >= 0
    if not (is_seed or random_seed is None or isinstance(random_seed, np.random.Generator)):
        raise ValueError(
            "random_seed must be a non-negative integer, a numpy.random.Generator or None, "
            f"not {random_seed!r}."
        )
    return np.random.default_rng(random_seed)


def read_vector(value: Any, argument: str) -> Array:
    vector = np.atleast_1d(_finite_copy(value, argument))
    if vector.ndim != 1 or not vector.size:
        raise ValueError(f"{argument} must be a vector, not an array of shape {vector.shape}.")
    return vector


def read_root(value: Any, argument: str, width: int | None = None) -> Array:
    """The Cholesky factor of a symmetric positive definite matrix."""
    matrix = np.atleast_2d(_finite_copy(value, argument))
    width = len(matrix) if width is None else width
    limits.require_columns(width, argument)
    if matrix.shape != (width, width):
        raise ValueError(f"{argument} must have shape ({width}, {width}), not {matrix.shape}.")
    # Loose enough for a matrix that came out of np.linalg.inv.
    if (np.abs(matrix - matrix.T) > 1e-6 * outer(np.sqrt(np.abs(diagonal(matrix))))).any():
        raise ValueError(f"{argument} must be symmetric. Pass the whole matrix, not a factor.")
    try:
        return np.linalg.cholesky((matrix + matrix.T) / 2)
    except np.linalg.LinAlgError:
        raise ValueError(
            f"{argument} must be positive definite. Drop columns that the others determine."
        ) from None


def _finite_copy(value: Any, argument: str) -> Array:
    try:
        array = np.array(value, dtype=float)
    except TypeError, ValueError:
        raise ValueError(f"{argument} must hold numbers, not {value!r}.") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{argument} must be finite, but it holds NaN or inf.")
    return array
