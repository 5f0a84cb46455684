"""A Pareto prior that a sampler can start above the rows. Importing this module imports PyMC."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor.random.op import RandomVariable

from priorly.symbolic import require_proper


class _ParetoRV(RandomVariable):
    name = "started_pareto"
    signature = "(),(),()->()"
    dtype = "floatX"
    _print_name = ("Pareto", "\\operatorname{Pareto}")

    @classmethod
    def rng_fn(cls, rng: Any, shape: Any, least: Any, start: Any, size: Any) -> Any:
        require_proper(np.all(least > 0))
        return np.asarray(least * (1 + rng.pareto(shape, size)))


class Pareto(pm.Continuous):
    """With ``shape`` and ``least`` 0 it is the improper limit. Sampling begins at ``start``."""

    rv_op = _ParetoRV()

    @classmethod
    def dist(cls, shape: Any, least: Any, start: Any, **size: Any) -> Any:
        return super().dist([shape, least, start], **size)

    def support_point(variable: Any, size: Any, *parameters: Any) -> Any:
        return parameters[-1]

    def logp(value: Any, shape: Any, least: Any, start: Any) -> Any:
        constant = pt.switch(least > 0, pt.log(shape) + shape * pt.log(least), 0)
        return pt.switch(value >= least, constant - (shape + 1) * pt.log(value), -np.inf)
