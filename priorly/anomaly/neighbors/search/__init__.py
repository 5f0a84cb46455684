"""Exact nearest-neighbour search."""

from priorly.anomaly.neighbors.search.index import Index
from priorly.anomaly.neighbors.search.own import OwnNeighbours

__all__ = ["Index", "OwnNeighbours"]
