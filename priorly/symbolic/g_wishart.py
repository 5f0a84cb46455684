"""A G-Wishart precision in PyMC. Importing this module imports PyMC.

The graph enters as numbers, so one compiled model serves all graphs with as many edges and fills.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.graph.basic import Constant
from pytensor.tensor.random.op import RandomVariable

from priorly.arrays import Array
from priorly.distributions.graph import Graph
from priorly.distributions.graph_wishart import GraphWishart
from priorly.distributions.wishart import Wishart
from priorly.symbolic.tensors import diagonal, precision_root

_PARAMETERS = ("delta", "lent", "scatter_root", "adjacency", "log_normalizer")


class _GWishartRV(RandomVariable):
    name = "g_wishart"
    signature = "(),(),(d,d),(d,d),(),(d,d)->(d,d)"
    dtype = "floatX"
    _print_name = ("GWishart", "\\operatorname{GWishart}")

    @classmethod
    def rng_fn(cls, rng: Any, delta: Any, lent: Any, root: Any, edges: Any, *rest: Any) -> Any:
        square, size = root.shape[-2:], () if rest[-1] is None else tuple(rest[-1])
        complete = Wishart(np.asarray(delta).item() + square[0] - 1, root.reshape(square))
        return GraphWishart(Graph(edges.reshape(square) > 0), complete).draw_precisions(rng, size)


class GWishartMatrix(pm.Continuous):
    """The density of the diagonal and the edges. Sampling begins at ``start``.

    ``lent`` is 1 where a flat mean's density holds a factor |K|^½, which this one then leaves out.
    """

    rv_op = _GWishartRV()

    @classmethod
    def dist(cls, *parameters: Any, **size: Any) -> Any:
        return super().dist(list(parameters), **size)

    def support_point(variable: Any, size: Any, *parameters: Any) -> Any:
        return parameters[-1]

    def logp(precision: Any, delta: Any, lent: Any, scatter_root: Any, *rest: Any) -> Any:
        _, log_normalizer, _ = rest
        root = precision_root(pt.specify_shape(precision, scatter_root.type.shape))
        power = (delta - lent - 2) * pt.log(diagonal(root)).sum()
        return power - ((root @ scatter_root) ** 2).sum() / 2 - log_normalizer


class OnGraph(Transform):
    """A precision with a graph's zeros, from the whitened free entries of its factor.

    The first entries are the logs of the diagonal. See ``priorly.distributions.graph_parts``.
    """

    name = "whitened"
    ndim_supp = 2

    def __init__(self, constants: Mapping[str, Any]) -> None:
        self.given = constants
        count, self.width = constants["owners"].type.shape
        self.free_shape = (count,)

    def forward(self, value: Any, *inputs: Any) -> Any:
        given, order = self.given, self.given["order"]
        factor = order.T @ pt.linalg.cholesky(order @ value @ order.T).T @ order
        white = (given["owners"] @ factor * given["readers"]).sum(axis=1)
        logs = pt.log(white[: self.width]) / given["spreads"]
        return pt.concatenate([logs, white[self.width :]])

    def backward(self, value: Any, *inputs: Any) -> Any:
        given, width = self.given, self.width
        white = pt.concatenate([pt.exp(value[:width] * given["spreads"]), value[width:]])
        factor = (given["owners"].T * white) @ given["directions"]
        turns = range(given["filled"].type.shape[0] if "filled" in given else 0)
        fills = [(given["filled"][turn], given["cancellers"][turn]) for turn in turns]
        precision = _precision(factor, fills) * (given["adjacency"] + np.eye(width))
        return pt.specify_shape(precision, (width, width))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return self.given["log_slope"] + (self.given["powers"] * value[: self.width]).sum()


def declare_graph_root(constants: Mapping[str, Any], variable: Callable[..., Any]) -> Any:
    """Declare ``precision``, and give its root."""
    law = GWishartMatrix.dist(*(constants[name] for name in (*_PARAMETERS, "start")))
    root = precision_root(
        pt.specify_shape(
            variable("precision", law, OnGraph(constants)), constants["start"].type.shape
        )
    )
    # Only the model that verifies has swappable numbers, and its draws are read as roots.
    is_for_users = isinstance(constants["delta"], Constant)
    return root if is_for_users else pm.Deterministic("precision_root", root)


def coordinates_of(guide: GraphWishart) -> dict[str, Any]:
    """The numbers of `OnGraph` under which ``guide`` is near a standard normal."""
    rows, width = guide.rows, guide.graph.width
    unit = np.eye(width)
    on_diagonal, on_edges, filled, cancellers = [], [], [], []
    for row in rows:
        step, spread_out = row.step, unit[row.step.support]
        typical = np.append(np.ones(len(step.support) - 1), np.sqrt(max(row.df - 1, 0.5)))[:, None]
        directions, readers = (
            typical * row.inverse @ spread_out,
            row.cholesky.T / typical @ spread_out,
        )
        entries = [(unit[step.vertex], *pair) for pair in zip(directions, readers, strict=True)]
        on_diagonal.append(entries[-1])
        on_edges += entries[: len(step.neighbours)]
        if len(step.fills):
            fills = step.at_fills
            filled.append(unit[step.vertex])
            cancellers.append(unit[step.fills].T @ row.cholesky[fills, fills] @ directions[fills])
    owners, directions, readers = map(np.array, zip(*on_diagonal, *on_edges, strict=True))
    spreads = 1 / np.sqrt([2 * row.df for row in rows])
    # K's free entries have the Jacobian 2 M_ii^(neighbours + 1) in those of each row.
    powers: Array = np.array([len(row.step.neighbours) + 2 for row in rows])
    pivots = (owners * directions).sum(axis=1)[:width]
    of_edges = sum(np.log(np.diag(row.inverse)[: len(row.step.neighbours)]).sum() for row in rows)
    origin = owners[:width].T @ directions[:width]
    numbers = {
        "owners": owners,
        "directions": directions,
        "readers": readers,
        "order": owners[:width],
        "spreads": spreads,
        "powers": powers * spreads,
        "log_slope": (np.log(2 * spreads) + powers * np.log(pivots)).sum() + of_edges,
        "start": guide.with_zeros(_precision(origin, zip(filled, cancellers, strict=True))),
    }
    return numbers | ({"filled": filled, "cancellers": cancellers} if filled else {})


def _precision(factor: Any, fills: Any) -> Any:
    """Of arrays or tensors. Each row with fills first moves to cancel K's entries there."""
    for vertex, canceller in fills:
        column = factor @ vertex
        factor = factor - vertex[:, None] * ((column @ factor) @ canceller / (column @ vertex))
    return factor.T @ factor
