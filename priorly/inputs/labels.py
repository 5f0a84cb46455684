"""Read a column of category labels."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.inputs.chunks import Chunks
from priorly.inputs.containers import Contents, Labels, is_missing, listing, plain, unpack
from priorly.inputs.tables import Table, require_same_order

_MIN_CLASS_RATIO = 2
"""Normal rows per anomalous row at which frequency alone identifies the anomalous class."""


def read_categories(categories: Any) -> Labels:
    """The ``categories=`` argument."""
    if isinstance(categories, str | set | frozenset) or not np.iterable(categories):
        raise ValueError(f"categories must be a list of labels in order, not {categories!r}.")
    labels = tuple(map(plain, categories))
    if len(set(labels)) < max(2, len(labels)) or any(map(is_missing, labels)):
        raise ValueError(
            f"categories must hold two or more distinct labels, not {listing(labels)}."
        )
    return labels


def read_outcome_names(categories: Any) -> Labels | None:
    """The ``categories=`` argument of a model with two outcomes."""
    if categories is None:
        return None
    if len(labels := read_categories(categories)) != 2:
        raise ValueError(
            f"categories must be [success, failure], got {listing(labels)}. "
            "For more categories, use bayes.multinomial."
        )
    return labels


def read_labels(contents: Contents, argument: str, categories: Labels | None) -> Table:
    """Each row's position among the categories, which become the table's ``columns``.

    Without ``categories`` they are the distinct labels, sorted.
    """
    table = Table(
        contents.cells.reshape(-1, 1),
        argument,
        index=contents.index,
        has_implicit_index=contents.has_implicit_index,
    )
    if categories is not None and _are_positions(table.values, categories):
        return replace(table, columns=categories)
    import pandas as pd

    try:
        codes, seen = pd.factorize(table.values[:, 0])
    except TypeError:
        raise ValueError(f"{argument} must hold one label, such as text, in each row.") from None
    table.require(codes >= 0, "a missing label", "Drop that row, or give gaps a label of their own")
    if categories is None:
        categories = in_label_order(map(plain, seen))
    position = {label: i for i, label in enumerate(categories)}
    positions = np.array([position.get(label, -1) for label in seen], dtype=np.intp)[codes]
    table.require(
        positions >= 0,
        f"not one of the categories ({listing(categories)})",
        "Declare every category with categories=[...] when you make the model; "
        "for counts of each category, use bayes.multinomial",
    )
    return replace(table, values=positions[:, None], columns=categories)


def read_classes(labels: Any, rows: Table) -> tuple[Array, Labels]:
    """One label for each of ``rows``: its position among the distinct labels, and those, sorted."""
    contents = unpack(labels, "labels")
    if isinstance(labels, str) and len(rows) != 1:
        raise ValueError(
            f"labels must hold one label a row. For a column, pass data.pop({labels!r})."
        )
    if contents.cells.shape[1:] not in ((), (1,)) or contents.cells.size != len(rows):
        raise ValueError(
            f"labels has shape {contents.cells.shape}, but {rows.argument} has {len(rows)} "
            "row(s). Pass one label for each row."
        )
    table = read_labels(contents, "labels", None)
    require_same_order(table, rows)
    if measured := [
        label for label in table.columns or () if isinstance(label, float) and label % 1
    ]:
        raise ValueError(
            f"labels has {listing(measured)}, which look like measurements. Name classes by whole "
            "numbers or by text."
        )
    return table.values[:, 0], table.columns or ()


def count_labels(chunks: Chunks) -> tuple[Labels, Array]:
    """The distinct labels in all the chunks, sorted, and the rows of each."""
    counts = chunks.fold(_count_chunk, add)
    labels = in_label_order(counts)
    return labels, np.array([counts[label] for label in labels])


def labels_of(chunks: Chunks, argument: str) -> Contents:
    """Each distinct label once, with the categories that all the chunks declare, if they do."""
    found = chunks.fold(partial(_distinct_in_chunk, argument), _unite)
    return replace(found, cells=found.cells[:, None])


def _count_chunk(labels: Any) -> Counter[Any]:
    table = read_labels(unpack(labels, "labels"), "labels", None)
    counts = np.bincount(table.values[:, 0]).tolist()
    return Counter(dict(zip(table.columns or (), counts, strict=True)))


def _distinct_in_chunk(argument: str, data: Any) -> Contents:
    contents = unpack(data, argument)
    seen = read_labels(contents, argument, None).columns or ()
    return Contents(np.fromiter(seen, object), categories=contents.categories)


def _unite(one: Contents, other: Contents) -> Contents:
    declared = one.categories if one.categories == other.categories else None
    labels = in_label_order({*one.cells, *other.cells})
    return Contents(np.fromiter(labels, object), categories=declared)


def find_anomalous_label(classes: Labels, counts: Array) -> Any:
    """The anomalous one of two sorted classes, or None if the labels do not determine it."""
    if classes == (0, 1):
        return classes[1]
    minority = int(counts[1] <= counts[0])
    if counts[1 - minority] < _MIN_CLASS_RATIO * counts[minority]:
        return None
    # By convention the larger number is anomalous, except for scikit-learn's -1 and 1.
    is_ordered = classes != (-1, 1) and all(isinstance(label, int | float) for label in classes)
    return None if is_ordered and minority == 0 else classes[minority]


def require_anomalous_label(classes: Labels, counts: Array) -> Any:
    if (label := find_anomalous_label(classes, counts)) is None:
        first, second = classes
        raise ValueError(
            f"labels has {counts[0]:,} rows of {first!r} and {counts[1]:,} of {second!r}, which "
            f"does not determine the anomalous class. Pass anomalous_label={first!r} or "
            f"anomalous_label={second!r}."
        )
    return label


def in_label_order(labels: Iterable[Any]) -> Labels:
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def _are_positions(cells: Array, categories: Labels) -> bool:
    if cells.dtype.kind not in "iu" or not cells.size:
        return False
    in_range = cells.min() >= 0 and cells.max() < len(categories)
    return bool(in_range) and categories == tuple(range(len(categories)))
