"""ArviZ groups that are computed when they are first read. Importing this module imports xarray."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, Self

import numpy as np
import xarray as xr
from xarray.core import indexing

from priorly.arrays import Array
from priorly.results import Draws

MAX_DEFERRED_VALUES = 100_000_000
"""Numbers (800 MB) in one group. ``az.loo`` needs several times the memory of its input."""


def defer_group(
    first_draw: xr.Dataset, compute: Callable[[slice], Draws], draw_count: int
) -> xr.Dataset:
    """Extend ``first_draw`` to all draws, or to every k-th if that is needed to bound its size.

    ``compute`` takes a slice of the draws of each chain.
    """
    values_per_draw = sum(variable.size for variable in first_draw.data_vars.values())
    max_draw_count = max(MAX_DEFERRED_VALUES // values_per_draw, 1)
    selection = slice(None, None, math.ceil(draw_count / max_draw_count))
    draws, compute_once = np.arange(draw_count)[selection], cache(lambda: compute(selection))
    variables = {}
    for name, template in first_draw.data_vars.items():
        shape = (template.shape[0], len(draws), *template.shape[2:])
        array = _DeferredArray(compute_once, str(name), shape, template.dtype)
        lazy = indexing.CopyOnWriteArray(indexing.LazilyIndexedArray(array))
        variables[name] = xr.Variable(template.dims, indexing.MemoryCachedArray(lazy))
    dataset = xr.Dataset(variables, first_draw.drop_vars("draw").coords, first_draw.attrs)
    if selection.step == 1:
        return dataset.assign_coords(draw=draws)
    # With labels, a function that pairs it with the posterior would fill in NaN and not raise.
    return dataset.assign_attrs(draw_step=selection.step)


class _DeferredArray(xr.backends.BackendArray):
    def __init__(
        self, compute: Callable[[], Draws], name: str, shape: tuple[int, ...], dtype: Any
    ) -> None:
        self._compute, self._name, self.shape, self.dtype = compute, name, shape, dtype

    def __getitem__(self, key: Any) -> Array:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._compute()[self._name].__getitem__
        )

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # The function is a closure, which does not pickle.
        return indexing.NumpyIndexingAdapter, (self._compute()[self._name],)
