"""Read an undirected graph on a table's columns."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from priorly import limits
from priorly.arrays import Array
from priorly.inputs.containers import Labels, is_missing, listing, plain, unpack

type AxisLabels = Labels | range
"""A range holds default labels, which align with a permutation of themselves and name nothing."""

_FORMS = "graph must be a square matrix of 0s and 1s, or a list of edges such as [(0, 1), (1, 2)]"


@dataclass(frozen=True)
class Links:
    """``is_open`` marks a list of edges, which leaves out any column that has none."""

    adjacency: Array
    labels: Labels | None
    is_open: bool = False

    def over(self, labels: Labels | None, width: int) -> Links:
        """The same edges among these columns: by name if both have names, else by position."""
        places = self.places(labels, width)
        adjacency = np.zeros((width, width), dtype=bool)
        adjacency[np.ix_(places, places)] = self.adjacency
        return Links(adjacency, labels or self.labels)

    def places(self, labels: Labels | None, width: int) -> Array:
        """Of each vertex among the columns."""
        limits.require_columns(width, "graph", limits.GRAPH_COLUMNS)
        own = len(self.adjacency)
        places = positions_in(labels, self.labels, "graph") if labels and self.labels else None
        if own > width or (own < width and not self.is_open):
            raise ValueError(
                f"graph has {own} vertices, but there are {width} columns. Give it one for each "
                "column; positions count from 0."
            )
        if places is None and self.is_open and _are_other_positions(labels, own):
            raise ValueError(
                f"graph's edges could be positions, or the names {listing(labels or ())}. "
                "Give GWishart columns= to mean names, or pass the data as an array."
            )
        return np.arange(own) if places is None else places


def _are_other_positions(labels: Labels | None, vertices: int) -> bool:
    named = enumerate(labels or ())
    return any(isinstance(name, int) and name < vertices and name != at for at, name in named)


def read_graph(graph: Any, columns: Any = None) -> Links:
    """``columns`` names every vertex, in order."""
    labels = _read_columns(columns)
    graph = graph.toarray() if sparse.issparse(graph) else graph
    is_table = hasattr(graph, "shape") or hasattr(graph, "columns")
    if isinstance(graph, str | dict) or not (is_table or np.iterable(graph)):
        raise ValueError(f"{_FORMS}, not {graph!r:.80}.")
    cells: Any
    cells, names = by_label(graph, "graph") if is_table else (list(graph), None)
    if not np.iterable(cells) or any(isinstance(r, str) or not np.iterable(r) for r in cells):
        raise ValueError(f"{_FORMS}.")
    cells = cells if is_table else [tuple(row) for row in cells]
    lengths = {len(row) for row in cells}
    if lengths == {len(cells)} and (len(cells) != 2 or all(c in (0, 1) for r in cells for c in r)):
        links = _of_matrix(np.asarray(cells), names)
    elif lengths <= {2}:
        links = _of_edges([tuple(map(plain, edge)) for edge in cells], labels)
    else:
        raise ValueError(f"{_FORMS}.")
    return links if labels is None else links.over(labels, len(labels))


def positions_in(labels: Labels, wanted: Labels, argument: str) -> Array:
    place = {label: position for position, label in enumerate(labels)}
    if missing := [label for label in wanted if label not in place]:
        raise ValueError(
            f"{argument} names {listing(missing)}, but the columns are {listing(labels)}. "
            "Use the same names in both."
        )
    return np.array([place[label] for label in wanted], dtype=np.intp)


def by_label(value: Any, argument: str) -> tuple[Any, Labels | None]:
    """As `read_labeled`, with None for the default labels."""
    cells, labels = read_labeled(value, argument)
    return cells, None if isinstance(labels, range) else labels


def read_labeled(value: Any, argument: str) -> tuple[Any, AxisLabels | None]:
    """A vector or a square matrix, and its labels if it has any. Rows follow the columns."""
    if not (hasattr(value, "columns") or hasattr(value, "to_frame") or hasattr(value, "coords")):
        return value, None
    contents = unpack(value, argument)
    index = None if contents.index is None else tuple(map(plain, contents.index))
    cells, labels = contents.cells, contents.columns
    if contents.is_series:
        cells, labels = cells.ravel(), index
    elif labels and index and len(index) == len(labels) and set(index) & set(labels):
        # Default labels on one axis say nothing about other labels on the other axis.
        has_defaults = are_positions(index) or are_positions(labels)
        if set(index) == set(labels) or not has_defaults:
            cells = cells[positions_in(index, labels, f"{argument}'s header")]
    if labels is None or (contents.is_series and contents.has_implicit_index):
        return cells, None
    return cells, range(len(labels)) if are_positions(labels) else labels


def are_positions(labels: AxisLabels) -> bool:
    """Whether ``labels`` are the integers 0 to d − 1, in that order."""
    return is_position_permutation(labels) and tuple(labels) == tuple(range(len(labels)))


def is_position_permutation(labels: AxisLabels) -> bool:
    """Whether ``labels`` are the integers 0 to d − 1, in any order."""
    has_booleans = any(isinstance(label, bool | np.bool_) for label in labels)
    return not has_booleans and set(labels) == set(range(len(labels)))


def _read_columns(columns: Any) -> Labels | None:
    if columns is None:
        return None
    if isinstance(columns, str | set | frozenset) or not np.iterable(columns):
        raise ValueError(f"columns must be a list of names in order, not {columns!r}.")
    labels = tuple(map(plain, columns))
    if len(set(labels)) < max(1, len(labels)):
        raise ValueError(f"columns must hold distinct names, not [{listing(labels)}].")
    return labels


def _of_matrix(cells: Array, labels: Labels | None) -> Links:
    limits.require_columns(len(cells), "graph", limits.GRAPH_COLUMNS)
    if cells.dtype.kind == "O" and any(map(is_missing, cells.ravel())):
        raise ValueError("graph has a missing value. Write 0 where there is no edge.")
    adjacency, is_off = cells == 1, ~np.eye(len(cells), dtype=bool)
    names = labels or range(len(cells))
    for i, j in np.argwhere(~adjacency & (cells != 0) & is_off)[:1]:
        raise ValueError(
            f"graph has {plain(cells[i, j])!r} at ({names[i]!r}, {names[j]!r}). Write 1 for an "
            "edge and 0 for none; for a matrix of weights, pass weights != 0."
        )
    for i, j in np.argwhere(adjacency & ~adjacency.T)[:1]:
        raise ValueError(
            f"graph links {names[i]!r} to {names[j]!r} but not back. Edges have no direction, so "
            "make it symmetric."
        )
    return Links(adjacency & is_off, labels)


def _of_edges(edges: list[tuple[Any, ...]], columns: Labels | None) -> Links:
    ends = [end for edge in edges for end in edge]
    if any(is_missing(end) or isinstance(end, list | np.ndarray) for end in ends):
        raise ValueError("graph has an edge whose end is neither a name nor a position.")
    if loops := [one for one, other in edges if one == other]:
        raise ValueError(f"graph links {loops[0]!r} to itself. Drop that edge.")
    are_whole = all(isinstance(e, Integral) or (isinstance(e, float) and e % 1 == 0) for e in ends)
    labels = None
    if are_whole and not (columns and ends and set(ends) <= set(columns)):
        if min(ends, default=0) < 0:
            raise ValueError(f"graph has the position {min(ends)}. Positions count from 0.")
        width = int(max(ends, default=0)) + 1
    else:
        labels = tuple(dict.fromkeys(ends))
        width, ends = len(labels), positions_in(labels, tuple(ends), "graph").tolist()
    limits.require_columns(width, "graph", limits.GRAPH_COLUMNS)
    adjacency = np.zeros((width, width), dtype=bool)
    adjacency[*np.array(ends, dtype=np.intp).reshape(-1, 2).T] = True
    return Links(adjacency | adjacency.T, labels, is_open=True)
