"""Fast shortlists of near rows, each with a proof of how far away all the other rows are."""

import math
from abc import ABC, abstractmethod

import numpy as np

from priorly.anomaly.neighbors.search.minkowski import SMALLEST_SAFE_SUM
from priorly.arrays import EPSILON, Array, row_blocks

_LARGEST = float(np.finfo(float).max)
# Past this order the largest gap is nearly the distance, and needs no powers.
_HIGHEST_ORDER = 16
_SCAN_VALUES = 2**21
_CENTRING_ROWS = 1000


class Screen(ABC):
    # Rows to shortlist beyond those wanted, so that the first try usually settles a query.
    spare = 4

    @abstractmethod
    def shortlist(self, queries: Array, count: int) -> tuple[Array, Array]:
        """Positions (m, count) of near rows, and floors (m,) that no other row is nearer than."""


class TreeScreen(Screen):
    """A k-d tree, for few columns."""

    spare = 1

    def __init__(self, rows: Array, order: float) -> None:
        from scipy.spatial import cKDTree

        self._norm = _SafeNorm(rows, max(order, 1))
        self._tree = cKDTree(self._norm.clip(rows), leafsize=32, balanced_tree=False)

    def shortlist(self, queries: Array, count: int) -> tuple[Array, Array]:
        distances, positions = self._tree.query(self._norm.clip(queries), count, p=self._norm.order)
        return positions, self._norm.floors(distances[:, -1])


class PairScreen(Screen):
    """A scan of the differences of all pairs, for any order and any spread of values."""

    def __init__(self, rows: Array, order: float) -> None:
        self._norm = _SafeNorm(rows, order)
        self._rows = self._norm.clip(rows)

    def shortlist(self, queries: Array, count: int) -> tuple[Array, Array]:
        from scipy.spatial.distance import cdist

        queries = self._norm.clip(queries)
        positions, distances = np.empty((len(queries), count), np.intp), np.empty(len(queries))
        for block in row_blocks(len(queries), len(self._rows), _SCAN_VALUES):
            pairs = cdist(queries[block], self._rows, "minkowski", p=self._norm.order)
            positions[block], distances[block] = _smallest(pairs, count)
        return positions, self._norm.floors(distances)


class ProductScreen(Screen):
    """A Euclidean scan by matrix products: |q|² - 2 q·x + |x|², less all that rounding can add.

    The allowance is a share of |q|² + |x|², so an outlier blurs only its own distances.
    """

    def __init__(self, rows: Array, precision: type[np.floating]) -> None:
        width = rows.shape[1]
        limits = np.finfo(precision)
        # The product rounds in `precision`; the squares and the final distances in float64.
        self._allowance = (width + 8) * (float(limits.eps) + 2 * EPSILON)
        self._underflow = (width + 8) * 4 * float(limits.tiny)
        self._reach = math.sqrt(float(limits.max) / width) / 4
        sample = rows[:: 1 + len(rows) // _CENTRING_ROWS]
        self._centre = np.quantile(sample, 0.5, axis=0, method="lower")
        with np.errstate(over="ignore"):
            radii = np.abs(sample - self._centre).max(axis=1)
        self._exponent = math.frexp(np.quantile(radii, 0.5, method="higher"))[1]
        scaled, squares = self._standardise(rows)
        self._factors = np.empty((width + 1, len(rows)), precision)
        self._factors[:-1], self._factors[-1] = -2 * scaled.T, squares

    def shortlist(self, queries: Array, count: int) -> tuple[Array, Array]:
        terms, n = self._factors.shape
        positions, bounds = np.empty((len(queries), count), np.intp), np.empty(len(queries))
        # With too few queries in a block, the time goes on reading the rows.
        fewest = min(16 + terms, 128)
        step = min(len(queries), max(_SCAN_VALUES // max(n, terms), fewest))
        left = np.ones((step, terms), self._factors.dtype)
        products = np.empty((step, n), self._factors.dtype)
        for block in row_blocks(len(queries), 1, step):
            size = block.stop - block.start
            left[:size, :-1], squares = self._standardise(queries[block])
            np.matmul(left[:size], self._factors, out=products[:size])
            positions[block], largest = _smallest(products[:size], count)
            bounds[block] = squares + largest - self._underflow
        with np.errstate(over="ignore"):
            return positions, np.ldexp(np.sqrt(np.maximum(bounds, 0)), self._exponent)

    def _standardise(self, values: Array) -> tuple[Array, Array]:
        """Centred rows of about unit size, and their squared norms less the allowance."""
        with np.errstate(over="ignore"):
            scaled = np.ldexp(values - self._centre, -self._exponent)
        # Clipping prevents overflow, and can only shorten a distance.
        scaled.clip(-self._reach, self._reach, out=scaled)
        return scaled, (1 - self._allowance) * np.einsum("ij,ij->i", scaled, scaled)


class _SafeNorm:
    """A distance that SciPy computes without overflow and that never exceeds the one asked for.

    Raising the order and clipping the values can both only shorten a distance.
    """

    def __init__(self, rows: Array, order: float) -> None:
        width = rows.shape[1]
        magnitude = math.frexp(max(rows.max(), -rows.min()))[1]
        powers_fit = order <= _HIGHEST_ORDER and -600 < magnitude * order < 950
        self.order = order if powers_fit or order <= 1 else math.inf
        power = 1 if self.order == math.inf else max(order, 1)
        self._reach = (_LARGEST / width) ** (1 / power) / 4
        self._resolution = SMALLEST_SAFE_SUM ** (1 / power)
        # Sums round once a column, a tree once a level, and a root by the logarithm of its input.
        self._allowance = (2 * width + 1024) * EPSILON / min(order, 1)

    def clip(self, values: Array) -> Array:
        return values.clip(-self._reach, self._reach)

    def floors(self, distances: Array) -> Array:
        lowered = np.minimum(distances, _LARGEST) * max(1 - self._allowance, 0)
        return np.where(distances > self._resolution, lowered, 0)


def _smallest(values: Array, count: int) -> tuple[Array, Array]:
    """The columns of each row's ``count`` smallest values, and the largest of those values.

    They lie in the ``count`` groups of columns with the smallest minima, and taking minima is
    many times faster than partitioning whole rows.
    """
    m, n = values.shape
    depth = max(1, math.isqrt(n // (4 * count)))
    groups = n // depth
    grouped = depth * groups
    minima = values[:, :grouped].reshape(m, depth, groups).min(axis=1)
    best, _ = _select(minima, count)
    members = (best[:, None] + np.arange(0, grouped, groups)[:, None]).reshape(m, -1)
    columns = np.hstack([members, np.broadcast_to(np.arange(grouped, n), (m, n - grouped))])
    kept, largest = _select(values.take(columns + n * np.arange(m)[:, None]), count)
    return np.take_along_axis(columns, kept, axis=1), largest


def _select(values: Array, count: int) -> tuple[Array, Array]:
    """As ``_smallest``, for short rows."""
    # Partitioning values is much faster than partitioning positions, which only ties require.
    largest = np.partition(values, count - 1, axis=1)[:, count - 1]
    within = np.flatnonzero(values <= largest[:, None])
    if len(within) == count * len(values):
        return within.reshape(-1, count) % values.shape[1], largest
    return np.argpartition(values, count - 1, axis=1)[:, :count], largest
