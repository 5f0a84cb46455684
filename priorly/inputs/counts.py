"""Read a table of counts that may be sparse, and keep it so."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from priorly.arrays import Array
from priorly.inputs.containers import Labels
from priorly.inputs.tables import Table, conformed, read_table


class SparseTable(Table):
    """``values`` is a CSR array."""

    values: Any

    @property
    def cells(self) -> Array:
        return self.values.data

    def locate(self, holds: Array) -> tuple[int, ...]:
        entry = np.argmin(holds)
        return int(self.values.indptr.searchsorted(entry, "right") - 1), int(
            self.values.indices[entry]
        )


def read_counts(
    data: Any, width: int | None = None, columns: Labels | None = None, fractional: bool = False
) -> Table:
    """As `read_table`, for numbers of zero or more, which are whole unless ``fractional``."""
    names = index = None
    if _is_sparse_frame(data):
        names, index, data = tuple(data.columns), data.index, data.sparse.to_coo()
    if sparse.issparse(data):
        if data.dtype.kind not in "biuf":
            raise ValueError(f"data holds {data.dtype} numbers, which are not counts.")
        fractional = fractional or data.dtype.kind != "f"  # Integers need no test.
        values = sparse.csr_array(data.reshape(1, -1) if data.ndim == 1 else data, dtype=float)
        table = conformed(SparseTable(values, "data", names, index), width, columns)
        table.require_finite()
    else:
        table = read_table(data, width=width, columns=columns)
    table.require_counts(
        "Correct it, or for weights such as tf-idf pass fractional=True", fractional
    )
    return table


def _is_sparse_frame(data: Any) -> bool:
    if not nw.dependencies.is_pandas_dataframe(data) or not data.shape[1]:
        return False
    return all(getattr(dtype, "fill_value", None) in (0,) for dtype in set(data.dtypes))
