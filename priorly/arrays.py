"""Array types, and the matrix square roots that keep Gaussian arithmetic stable.

Leading axes are batch axes throughout.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Seed = int | np.random.Generator | None

EPSILON = float(np.finfo(float).eps)
# 256 kB of float64: a block and its working copy stay in the processor's cache.
_BLOCK_VALUES = 2**15


def row_blocks(rows: int, width: int, values: int = _BLOCK_VALUES) -> Iterator[slice]:
    """Cut ``rows`` rows into slices of about ``values`` numbers."""
    step = max(1, values // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def centred_blocks(values: Array, centre: Array, block_rows: int) -> Iterator[tuple[slice, Array]]:
    """Each slice of the (n, d) rows, and those rows minus ``centre``, in one reused buffer."""
    # NumPy subtracts equal shapes in one run, but broadcasts a short row slowly.
    centres = np.empty_like(values[:block_rows])
    centres[:] = centre
    buffer = np.empty_like(centres)
    for block in row_blocks(len(values), 1, block_rows):
        size = block.stop - block.start
        yield block, np.subtract(values[block], centres[:size], out=buffer[:size])


def of_counts(function: Callable[[Array], Array], counts: Array) -> Array:
    """``function`` of each count, by table when many small whole ones repeat."""
    if counts.size > 256 and 0 <= counts.min() <= (largest := counts.max()) < counts.size / 4:
        whole = counts.astype(np.intp)
        if (whole == counts).all():
            return function(np.arange(largest + 1))[whole]
    return function(counts)


def diagonal(matrix: Array) -> Array:
    return np.diagonal(matrix, axis1=-2, axis2=-1)


def outer(vector: Array) -> Array:
    return vector[..., :, None] * vector[..., None, :]


def square(root: Array) -> Array:
    """The matrix ``root @ root.T``."""
    return root @ root.mT


def log_determinant(triangular_root: Array) -> Array:
    """log det(root @ root.T)."""
    return 2 * np.log(diagonal(triangular_root)).sum(axis=-1)


def scaled_spectrum(matrix: Array) -> tuple[Array, Array, Array]:
    """Scales, eigenvalues and eigenvectors of a semi-definite matrix brought to a unit diagonal.

    Scaling first keeps unequal units from passing for singularity. Eigenvalues that rounding
    alone explains come back as exactly zero.
    """
    scales = np.sqrt(np.maximum(diagonal(matrix), 0))
    values, vectors = np.linalg.eigh(matrix / outer(np.where(scales > 0, scales, 1)))
    return scales, np.where(values > noise_floor(values), values, 0), vectors


def noise_floor(eigenvalues: Array) -> Array:
    """The largest eigenvalue that cannot be told from zero, given all in ascending order."""
    return 64 * EPSILON * eigenvalues.shape[-1] * eigenvalues[..., -1:]


def semidefinite_root(matrix: Array) -> Array:
    """A square, not triangular, root of a matrix that may be singular."""
    scales, values, vectors = scaled_spectrum(matrix)
    return scales[..., :, None] * vectors * np.sqrt(values)[..., None, :]


def root_of_sum(*roots: Array) -> Array:
    """The Cholesky factor of the sum of ``root @ root.T``, without forming that sum.

    Forming it would lose a term of size 1 beside one of size 1e18.
    """
    batch = np.broadcast_shapes(*(root.shape[:-1] for root in roots))
    stacked = np.concatenate([np.broadcast_to(r, (*batch, r.shape[-1])) for r in roots], axis=-1)
    lower = np.linalg.qr(stacked.mT, mode="r").mT
    return lower * np.where(diagonal(lower) < 0, -1.0, 1.0)[..., None, :]


def invert_lower(lower: Array) -> Array:
    """The inverse of a lower-triangular matrix."""
    # LU never pivots on an upper-triangular matrix, so this is plain back substitution.
    return np.linalg.inv(lower.mT).mT


def kept_digits(remainder: Array, whole: Any) -> Array:
    """What is left of ``whole`` after a subtraction, or NaN if that cancelled most of it."""
    return np.where(remainder > 1e-6 * whole, remainder, np.nan)


def brief(values: Any) -> str:
    """An array on one line, for a repr."""
    return " ".join(
        np.array2string(np.asarray(values), precision=4, separator=", ", threshold=30).split()
    )
