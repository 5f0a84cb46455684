"""Rows that are read a chunk at a time: Dask collections, and large arrays in memory or on disk."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Self

import numpy as np

from priorly.inputs.containers import get_row_index, is_dask, unpack
from priorly.inputs.indexes import require_equal_index, require_same_indexes
from priorly.inputs.tables import Place, require_one_for_each_row
from priorly.threads import in_threads

_CHUNK_VALUES, _MOST_ROWS = 2**20, 2**18
# Enough rows to outweigh a d × d summary of each chunk, unless they would take too much memory.
_FEWEST_ROWS, _MOST_VALUES = 1024, 2**23
_MERGED_AT_ONCE = 8


@dataclass(frozen=True)
class Chunks:
    """Each of ``parts`` holds a chunk of ``data``, and then its share of each per-row argument.

    ``empty`` has the data's columns and no rows. ``lengths`` is None where Dask does not know them.
    """

    data: Any
    empty: Any
    parts: list[tuple[Any, ...]]
    lengths: list[int] | None

    @classmethod
    def of(cls, data: Any, argument: str = "data", **per_row: Any) -> Self | None:
        """None for data that are read whole."""
        if isinstance(data, np.ndarray):
            if data.size <= _CHUNK_VALUES or data.dtype.kind not in "biuf" or data.ndim > 2:
                return None
            chunks = cls._of_array(_as_table(data))
        elif _is_frame(data) and getattr(data, "ndim", None):
            chunks, per_row = cls._of_frame(data, per_row)
        elif is_dask(data) and getattr(data, "ndim", None):
            chunks = cls._of_dask_array(data)
        else:
            return None
        require_same_indexes(**per_row)
        for name, value in per_row.items():
            chunks = chunks._beside(value, name, argument)
        return chunks

    @property
    def is_in_memory(self) -> bool:
        return not (is_dask(self.data) or isinstance(self.data, np.memmap))

    def column(self, position: int) -> Self:
        """One member of each part, so that the others are never computed."""
        return replace(self, parts=[(part[position],) for part in self.parts])

    def map[Result](
        self, function: Callable[..., Result], *each: Sequence[Any]
    ) -> Iterator[Result]:
        """``function`` of each part, and of its own member of any further sequences."""
        calls = self._calls(function, each)
        return iter(_compute(calls)) if is_dask(self.data) else in_threads(_call, calls)

    def fold[Result](
        self, function: Callable[..., Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """The results of ``map``, merged in order. Dask merges them where they are."""
        if not is_dask(self.data):
            return reduce(merge, self.map(function))
        import dask

        tasks, step = self._calls(function), _MERGED_AT_ONCE
        while len(tasks) > 1:
            groups = (tasks[first : first + step] for first in range(0, len(tasks), step))
            tasks = [dask.delayed(reduce)(merge, group) for group in groups]
        return _compute(tasks)[0]

    def first[Result](self, function: Callable[..., Result | None]) -> Result | None:
        """The first result of ``map`` that is not None. Later chunks are not read."""
        run = (lambda task: task.compute()) if is_dask(self.data) else _call
        return next((found for found in map(run, self._calls(function)) if found is not None), None)

    def answer(self, function: Callable[[Any], Any], of_empty: Any) -> Any:
        """One answer for each row, in a container like ``of_empty``. For Dask it is lazy."""
        if _is_frame(self.data):
            return self._answer_on_frame(function, of_empty)
        results = self._calls(function) if is_dask(self.data) else list(self.map(function))
        if isinstance(of_empty, dict):
            return {k: self._joined([r[k] for r in results], one) for k, one in of_empty.items()}
        return self._joined(results, of_empty)

    def _answer_on_frame(self, function: Callable[[Any], Any], of_empty: Any) -> Any:
        """Within the frame's own graph, so that both see one order of a shuffle's rows."""
        if isinstance(of_empty, dict):
            each = {key: partial(_entry, function, key) for key in of_empty}
            return {key: self._answer_on_frame(each[key], one) for key, one in of_empty.items()}
        in_order = partial(_in_order, empty=self.empty)
        return self.data.map_partitions(
            _on_partition, function, in_order, meta=of_empty, enforce_metadata=False
        )

    def _joined(self, results: list[Any], of_empty: Any) -> Any:
        if not is_dask(self.data):
            return np.concatenate(results)
        import dask.array as da

        pairs = zip(results, self.data.chunks[0], strict=True)
        return da.concatenate([da.from_delayed(task, (n,), of_empty.dtype) for task, n in pairs])

    @classmethod
    def _of_array(cls, data: Any) -> Self:
        rows, width = data.shape
        step = max(1, _CHUNK_VALUES // width, min(_FEWEST_ROWS, _MOST_VALUES // width))
        parts = np.array_split(data, math.ceil(rows / min(step, _MOST_ROWS)))
        return cls(data, data[:0], [(part,) for part in parts], [len(part) for part in parts])

    @classmethod
    def _of_frame(cls, data: Any, per_row: dict[str, Any]) -> tuple[Self, dict[str, Any]]:
        """And ``per_row``, with each frame that is cut like ``data`` as its `_Shares`."""
        alike = [
            k for k, v in per_row.items() if _is_frame(v) and v.npartitions == data.npartitions
        ]
        # In one graph: apart, each would run its own shuffle, and get rows in its own order.
        together = data.map_partitions(
            partial(_together, data._meta),
            *(per_row[name] for name in alike),
            meta=data._meta,
            enforce_metadata=False,
            align_dataframes=False,
        ).to_delayed()
        shares = {name: _Shares(part[i] for part in together) for i, name in enumerate(alike, 1)}
        return cls(data, data._meta, [(part[0],) for part in together], None), per_row | shares

    @classmethod
    def _of_dask_array(cls, data: Any) -> Self:
        data = _as_table(data)
        is_known = not math.isnan(data.shape[0])
        if data.numblocks[1] > 1:
            data = data.rechunk({0: "auto", 1: -1} if is_known else {1: -1})
        parts = [(part,) for part in data.to_delayed().ravel()]
        empty = np.empty((0, *data.shape[1:]), data.dtype)
        return cls(data, empty, parts, list(data.chunks[0]) if is_known else None)

    def _beside(self, value: Any, name: str, argument: str) -> Self:
        chunks, count = self, len(self.parts)
        if isinstance(value, _Shares):
            shares: list[Any] = value
        elif value is None or isinstance(value, str) or not np.ndim(value):
            shares = [value] * count
        elif self.lengths is None and is_dask(value) and value.npartitions == count:
            whole = self._of_frame(value, {})[0] if _is_frame(value) else self._of_dask_array(value)
            shares = [part for (part,) in whole.parts]
        else:
            lengths = self.lengths or list(self.column(0).map(_length))
            chunks, shares = (
                replace(self, lengths=lengths),
                self._cut(value, lengths, name, argument),
            )
        parts = [(*part, share) for part, share in zip(self.parts, shares, strict=True)]
        return replace(chunks, parts=parts)

    def _cut(self, value: Any, lengths: list[int], name: str, argument: str) -> list[Any]:
        if not (is_dask(value) and is_dask(self.data)):
            contents = unpack(value, name)
            require_one_for_each_row(name, len(contents.cells), argument, sum(lengths))
            if _is_frame(self.data) and (index := get_row_index(value)) is not None:
                require_equal_index(name, index, argument, self.data.index.compute())
            parts = np.split(_as_table(contents.cells), np.cumsum(lengths)[:-1])
            return [replace(contents, cells=part, index=None, is_series=False) for part in parts]
        if _is_frame(value) and _is_frame(self.data):
            require_equal_index(name, value.index.compute(), argument, self.data.index.compute())
        array = value.to_dask_array(lengths=True) if _is_frame(value) else value.copy()
        if math.isnan(array.shape[0]):
            array.compute_chunk_sizes()
        require_one_for_each_row(name, array.shape[0], argument, sum(lengths))
        return list(_as_table(array).rechunk({0: tuple(lengths), 1: -1}).to_delayed().ravel())

    def _calls(self, function: Callable[..., Any], each: Sequence[Sequence[Any]] = ()) -> list[Any]:
        places = [Place(partition=number) for number in range(len(self.parts))]
        if self.lengths is not None:
            places = [Place(first) for first in itertools.accumulate(self.lengths[:-1], initial=0)]
        bind: Any = partial(partial, _at_place)
        if is_dask(self.data):
            import dask

            # As one task of its own, so that a large function travels to each worker once.
            function, bind = dask.delayed(function, traverse=False), dask.delayed(_at_place)
        together = zip(places, self.parts, *each, strict=True)
        return [bind(place, function, *part, *more) for place, part, *more in together]


class _Shares(list[Any]):
    """A per-row argument that is already cut."""


def _together(empty: Any, rows: Any, *others: Any) -> tuple[Any, ...]:
    return _in_order(rows, empty), *others


def _in_order(rows: Any, empty: Any) -> Any:
    """Partitions from several files may each order the columns their own way."""
    is_reordered = rows.ndim == 2 and not rows.columns.equals(empty.columns)
    return rows[empty.columns] if is_reordered and set(rows) == set(empty) else rows


def _on_partition(rows: Any, function: Any, in_order: Any, partition_info: Any = None) -> Any:
    return _at_place(Place(partition=partition_info["number"]), function, in_order(rows))


def _entry(function: Callable[[Any], Any], key: Any, rows: Any) -> Any:
    return function(rows)[key]


def _at_place[Result](place: Place, function: Callable[..., Result], *arguments: Any) -> Result:
    with place.named_in_errors():
        return function(*arguments)


def _as_table(array: Any) -> Any:
    """A chunk of a vector must never pass for one row."""
    return array[:, None] if array.ndim == 1 else array


def _is_frame(collection: Any) -> bool:
    return is_dask(collection) and hasattr(collection, "divisions")


def _length(part: Any) -> int:
    return int(part.shape[0])


def _call[Result](bound: Callable[[], Result]) -> Result:
    return bound()


def _compute(tasks: list[Any]) -> Sequence[Any]:
    import dask

    return dask.compute(*tasks)
