"""PyMC building blocks for a regression. Importing this module imports PyMC."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor.random.op import RandomVariable

from priorly.symbolic import NonCentred, Whitened, require_proper


class _InverseChiRV(RandomVariable):
    name = "inverse_chi"
    signature = "(),(),(),()->()"
    dtype = "floatX"
    _print_name = ("InverseChi", "\\operatorname{InverseChi}")

    @classmethod
    def rng_fn(cls, rng: Any, df: Any, scale: Any, normalizer: Any, start: Any, size: Any) -> Any:
        require_proper(np.all(df > 0))
        return np.asarray(scale / np.sqrt(rng.chisquare(df, size)))


class InverseChi(pm.Continuous):
    """``scale`` over the root of a χ² variable. Sampling begins at ``start``."""

    rv_op = _InverseChiRV()

    @classmethod
    def dist(cls, df: Any, scale: Any, log_normalizer: Any, start: Any, **size: Any) -> Any:
        return super().dist([df, scale, log_normalizer, start], **size)

    def support_point(variable: Any, size: Any, *parameters: Any) -> Any:
        return parameters[-1]

    def logp(sd: Any, df: Any, scale: Any, log_normalizer: Any, start: Any) -> Any:
        return -(df + 1) * pt.log(sd) - (scale / sd) ** 2 / 2 - log_normalizer


class WhitenedBySd(Whitened):
    """For a ``NormalByRoot`` whose root is a constant over an sd, so few rows make no funnel."""

    def forward(self, value: Any, *inputs: Any) -> Any:
        return super().forward(value) * NonCentred.root(inputs)[0, 0]

    def backward(self, value: Any, *inputs: Any) -> Any:
        return super().backward(value / NonCentred.root(inputs)[0, 0])

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        corner = NonCentred.root(inputs)[0, 0]
        return super().log_jac_det(value) - self.free_shape[0] * pt.log(corner)
