"""Large-margin nearest-neighbour metric learning."""

from priorly.anomaly.neighbors.lmnn.transform import learn_transform

__all__ = ["learn_transform"]
