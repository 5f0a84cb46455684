"""Join the row labels of batches, of which some may have none."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from priorly.arrays import Array


def join_indexes(batches: Iterable[Any]) -> Any:
    """A batch is a pandas index, a list of labels, or the row count of rows without labels.

    Such rows get missing labels (``NaT``, ``NA`` or ``nan``) of the known labels' dtype. The result
    is the total row count if no row has a label.
    """
    parts: list[Any] = []
    has_unlabeled_rows = False
    for batch in batches:
        # After rows without labels, pandas' default index says nothing of which row is which.
        part = len(batch) if has_unlabeled_rows and _is_default_index(batch) else batch
        is_count = isinstance(part, int)
        if is_count and parts and isinstance(parts[-1], int):
            parts[-1] += part
        else:
            parts.append(part)
        has_unlabeled_rows = has_unlabeled_rows or is_count
    if len(parts) == 1 and not isinstance(parts[0], list):
        return parts[0]
    import pandas as pd

    first, *rest = (pd.Index(p) if isinstance(p, list) else p for p in parts if type(p) is not int)
    known = first.append(rest) if rest else first
    if not has_unlabeled_rows:
        return known
    lengths = [part if isinstance(part, int) else len(part) for part in parts]
    is_known = np.repeat([not isinstance(part, int) for part in parts], lengths)
    if known.name is None and known.equals(pd.Index(np.flatnonzero(is_known))):
        return len(is_known)  # The labels are the positions.
    if isinstance(known.dtype, np.dtype) and known.dtype.kind in "biu":
        known = pd.Index(pd.array(known.to_numpy()), name=known.name)
    positions = np.where(is_known, np.cumsum(is_known) - 1, -1)
    return known.take(positions, allow_fill=True, fill_value=np.nan)


def find_missing_labels(index: Any) -> Array:
    """True for each row with no label at any level of ``index``."""
    return np.all([index.get_level_values(level).isna() for level in range(index.nlevels)], axis=0)


def fill_missing_labels(index: Any) -> Any:
    """``index`` as a flat one, with the row's position in place of each missing label."""
    import pandas as pd

    flat = index.to_flat_index()
    is_missing = find_missing_labels(index)
    if not is_missing.any():
        return flat
    labels = np.where(is_missing, np.arange(len(flat)), flat.to_numpy(object))
    return pd.Index(labels, dtype=object, name=flat.name, tupleize_cols=False)


def _is_default_index(batch: Any) -> bool:
    is_range = type(batch).__name__ == "RangeIndex"
    return is_range and batch.name is None and (batch.start, batch.step) == (0, 1)
