"""The numbers that go into a compiled model. Nothing here needs PyMC."""

from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.families.base import Likelihood, row_constants
from priorly.results import Draws

CONSTANTS = "priorly_constants"
"""The name of a compiled model's one data vector."""


def likelihood_constants(likelihood: Likelihood, statistics: Any) -> Draws:
    """Known parameters, pooled rows, and the offset from their log likelihood to the real rows'."""
    rows = likelihood.pool(statistics)
    offset = statistics.log_base - likelihood.pooled.statistics(rows).log_base
    return likelihood.known | row_constants(rows, offset)


def pack(constants: Draws) -> Array:
    return np.concatenate([np.ravel(value) for value in constants.values()], dtype=float)
