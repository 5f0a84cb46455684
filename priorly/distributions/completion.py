"""Change a covariance off a graph, so that its inverse has the graph's zeros."""

import numpy as np
from scipy import linalg

from priorly.arrays import Array, invert_lower, log_determinant, square
from priorly.distributions.graph import Graph

_MOST_STEPS, _MOST_HALVINGS = 200, 40


def completed(correlations: Array, graph: Graph, tolerance: float) -> Array:
    """The matrix of largest determinant among those with the same entries on the graph.

    It stops when the log determinant gains less than ``tolerance``. Sweeps over the columns crawl
    where correlations are strong, so Newton's method goes first. That fails in its turn where two
    columns are almost collinear, and the sweeps then finish the work.
    """
    # The entries on the graph are put back, so rounding can cost speed but never change the law.
    answer = np.where(graph.is_free, correlations, _by_newton(correlations, graph, tolerance))
    if np.linalg.eigvalsh(answer)[0] <= 0:
        answer = correlations.copy()
    for _ in range(_MOST_STEPS):
        before = np.linalg.slogdet(answer)[1]
        for vertex, is_linked in enumerate(graph.adjacency):
            near, far = np.flatnonzero(is_linked), ~graph.is_free[vertex]
            slopes = np.linalg.solve(answer[near[:, None], near], answer[near, vertex])
            answer[vertex, far] = answer[far, vertex] = (slopes @ answer[near])[far]
        if np.linalg.slogdet(answer)[1] - before < tolerance:
            break
    return answer


def _by_newton(correlations: Array, graph: Graph, tolerance: float) -> Array:
    """The inverse of the most likely precision on the graph."""
    rows, columns = np.nonzero(np.triu(graph.is_free))
    precision = covariance = np.eye(graph.width)
    loss = float(graph.width)
    for _ in range(_MOST_STEPS):
        gaps = (covariance - correlations)[rows, columns]
        first, second = covariance[rows], covariance[columns]
        curvature = first[:, rows] * second[:, columns] + first[:, columns] * second[:, rows]
        try:
            solved = linalg.cho_solve(linalg.cho_factor(curvature), gaps)
        except np.linalg.LinAlgError:
            break
        step = np.zeros_like(precision)
        step[rows, columns] = solved
        if (found := _descend(precision, step + step.T, correlations, loss)) is None:
            break
        precision, covariance, loss = found
        if solved @ gaps < tolerance:
            break
    return covariance


def _descend(
    precision: Array, step: Array, correlations: Array, loss: float
) -> tuple[Array, Array, float] | None:
    """The first of ever shorter steps that lowers the loss, with its inverse and that loss."""
    for halvings in range(_MOST_HALVINGS):
        moved = precision + step / 2**halvings
        try:
            root = np.linalg.cholesky(moved)
        except np.linalg.LinAlgError:
            continue
        if (lower := float((moved * correlations).sum() - log_determinant(root))) < loss:
            return moved, square(invert_lower(root).T), lower
    return None
