"""PyMC building blocks for the families. Importing this package imports PyMC."""

from priorly.symbolic.gaussian import NormalByRoot, WishartMatrix, WishartRoot, declare_precision
from priorly.symbolic.tensors import as_tensors, invert_lower, precision_root, require_proper
from priorly.symbolic.transforms import NonCentred, Squared, Whitened, WhitenedRoot

__all__ = [
    "NonCentred",
    "NormalByRoot",
    "Squared",
    "Whitened",
    "WhitenedRoot",
    "WishartMatrix",
    "WishartRoot",
    "as_tensors",
    "declare_precision",
    "invert_lower",
    "precision_root",
    "require_proper",
]
