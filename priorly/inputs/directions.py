"""Rows as unit vectors."""

from dataclasses import replace

import numpy as np

from priorly.arrays import Array
from priorly.inputs.tables import Table


def as_directions(table: Table) -> Table:
    values = table.values
    squares = np.einsum("ij,ij->i", values, values)
    if squares.min(initial=1) >= 1e-280:
        # In place where it can be, since the table may be most of the memory.
        out = values if table.is_private else None
        return replace(
            table, values=np.divide(values, np.sqrt(squares)[:, None], out=out), is_private=True
        )
    # Squares of tiny numbers underflow, so bring such rows to size 1 first.
    sizes = np.abs(values).max(axis=1)
    table.require(sizes > 0, "a row of zeros has no direction", "Drop that row")
    return replace(table, values=unit(values / sizes[:, None]), is_private=True)


def unit(vectors: Array) -> Array:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)
