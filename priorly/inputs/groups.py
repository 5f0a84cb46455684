"""Read the label of each row's group."""

import sys
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from priorly.arrays import Array
from priorly.inputs.containers import Labels, listing, plain, unpack
from priorly.inputs.tables import Table, require_same_order

_PLAIN_KINDS: dict[type, Any] = {str: str, np.str_: str, int: int, np.int64: int, np.int32: int}


@dataclass(frozen=True, eq=False)
class GroupLabels:
    """Distinct labels, sorted, so that their order does not depend on how the rows came."""

    values: Labels = ()

    @classmethod
    def of(cls, labels: Iterable[Hashable]) -> Self:
        distinct = dict.fromkeys(labels)
        try:
            return cls(tuple(sorted(distinct)))  # type: ignore[type-var]
        except TypeError:
            _require_distinct_text(distinct)
            return cls(tuple(sorted(distinct, key=_mixed_order)))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return {label: position for position, label in enumerate(self.values)}

    def find(self, label: Any) -> int | None:
        try:
            return self.positions.get(_as_label(label))
        except TypeError:
            return None

    def locate(self, labels: Iterable[Hashable]) -> Array:
        return np.fromiter(map(self.positions.__getitem__, labels), np.intp)

    def including(self, other: Self) -> Self:
        if all(label in self.positions for label in other.values):
            return self
        return self.of(self.values + other.values)

    def plain_label(self, label: Any) -> str | int | None:
        """``label`` if it is plainly one label and can clash with none of these, else None."""
        if (kind := _PLAIN_KINDS.get(type(label))) is None:
            return None
        return kind(label) if self._kinds == {kind} or label in self.positions else None

    @cached_property
    def _kinds(self) -> set[type]:
        return set(map(type, self.values))


def read_groups(groups: Any, rows: Table) -> tuple[Array, GroupLabels]:
    """The position of each row's label, and the labels. A single label serves every row."""
    columns, index = _columns(groups, rows)
    if len(columns[0]) != len(rows):
        raise ValueError(
            f"groups has {len(columns[0])} label(s), but {rows.argument} has {len(rows)} row(s). "
            "Pass one for each row, or a single label for all."
        )
    place = Table(np.empty((len(rows), 0)), "groups", index=index)
    require_same_order(place, rows)
    each = [_factorised(column, place) for column in columns]
    if len(each) == 1:
        return each[0]
    combined = each[0][0]
    for codes, labels in each[1:]:
        _, first, combined = np.unique(
            combined * len(labels) + codes, return_index=True, return_inverse=True
        )
    parts = ([labels.values[code] for code in codes[first].tolist()] for codes, labels in each)
    return _in_order(combined, list(zip(*parts, strict=True)))


def _columns(groups: Any, rows: Table) -> tuple[list[Any], Any]:
    """One array for each part of the label, and the index that came with them."""
    pandas = sys.modules.get("pandas")
    # pandas factorises its own text and categories far faster than it makes objects of them.
    if pandas and isinstance(groups, pandas.Series):
        return [groups], groups.index
    if pandas and isinstance(groups, pandas.MultiIndex):
        return [groups.get_level_values(level) for level in range(groups.nlevels)], None
    if pandas and isinstance(groups, pandas.DataFrame) and groups.shape[1]:
        return [column for _, column in groups.items()], groups.index
    if isinstance(groups, str) and groups in (rows.columns or ()):
        raise ValueError(
            f"groups must hold labels, not a column's name. Pass groups=data.pop({groups!r})."
        )
    if isinstance(groups, np.str_):
        groups = str(groups)
    contents = unpack(groups, "groups")
    cells = contents.cells
    if cells.ndim > 2 or 0 in cells.shape[1:]:
        raise ValueError(f"groups has shape {cells.shape}. Pass one label for each row.")
    if not cells.ndim:
        cells = np.broadcast_to(cells, len(rows))
    index = None if contents.has_implicit_index else contents.index
    return [cells] if cells.ndim == 1 else list(cells.T), index


def _factorised(column: Any, place: Table) -> tuple[Array, GroupLabels]:
    import pandas as pd

    if column.dtype.name.startswith("dictionary"):
        # pandas gives a code to a null that is stored in an Arrow dictionary.
        column = unpack(column, "groups").cells
    is_whole = isinstance(column.dtype, np.dtype) and column.dtype.kind == "i"
    if is_whole and (counted := _by_counting(np.asarray(column, np.intp))):
        return counted
    is_uniform = column.dtype != object and not isinstance(column.dtype, pd.CategoricalDtype)
    try:
        codes, seen = pd.factorize(column, sort=is_uniform)
    except TypeError, NotImplementedError:
        raise ValueError(
            "groups must hold one label, such as text, a number or a date, in each row."
        ) from None
    if codes.min(initial=0) < 0:
        replace(place, values=np.asarray(column, dtype=object)[:, None]).require(
            codes >= 0, "a missing label", "Drop that row, or give gaps a label of their own"
        )
    if is_uniform:
        return codes, GroupLabels(tuple(pd.Index(seen).to_numpy(object).tolist()))
    return _in_order(codes, [_as_label(label) for label in seen])


def _by_counting(numbers: Array) -> tuple[Array, GroupLabels] | None:
    """Whole numbers in a narrow range need neither hashing nor sorting."""
    if not len(numbers) or int(numbers.max()) - (least := int(numbers.min())) > 4 * len(numbers):
        return None
    steps = numbers - least if least else numbers
    is_used = np.bincount(steps) > 0
    codes = steps if is_used.all() else (np.cumsum(is_used) - 1)[steps]
    return codes, GroupLabels(tuple((np.flatnonzero(is_used) + least).tolist()))


def _in_order(codes: Array, seen: list[Any]) -> tuple[Array, GroupLabels]:
    labels = GroupLabels.of(seen)
    return labels.locate(seen)[codes], labels


def _as_label(value: Any) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64):
        import pandas as pd

        return pd.Index([value])[0]
    return plain(value)


def _mixed_order(label: Any) -> tuple[Any, ...]:
    """Numbers, then text, then any other type."""
    if isinstance(label, tuple):
        return 2, tuple(map(_mixed_order, label))
    if isinstance(label, Real | str):
        return int(isinstance(label, str)), label
    return 3, type(label).__name__, str(label)


def _require_distinct_text(labels: Iterable[Any]) -> None:
    by_text: dict[str, Any] = {}
    for label in labels:
        if (twin := by_text.setdefault(str(label), label)) is not label:
            raise ValueError(
                f"groups has the labels {listing([twin, label])}, which differ only in type. "
                "Give the labels of every batch the same type."
            )
