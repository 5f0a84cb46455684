"""The unit-Lindley law and its conjugate prior. Importing this module imports PyMC."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.continuous import UnitContinuous
from pymc.distributions.shape_utils import rv_size_is_none
from pytensor.tensor.random.op import RandomVariable

from priorly.distributions.lindley_conjugate import TiltedBeta
from priorly.distributions.unit_lindley import draw_shares
from priorly.symbolic import require_proper


class _UnitLindleyRV(RandomVariable):
    name = "unit_lindley"
    signature = "()->()"
    dtype = "floatX"
    _print_name = ("UnitLindley", "\\operatorname{UnitLindley}")

    @classmethod
    def rng_fn(cls, rng: Any, logit_mu: Any, size: Any) -> Any:
        shape = np.shape(logit_mu) if size is None else size
        return np.asarray(draw_shares(np.broadcast_to(logit_mu, shape), rng))


class UnitLindley(UnitContinuous):
    """Given by the logit of its mean."""

    rv_op = _UnitLindleyRV()

    @classmethod
    def dist(cls, logit_mu: Any, **size: Any) -> Any:
        return super().dist([logit_mu], **size)

    def support_point(variable: Any, size: Any, logit_mu: Any) -> Any:
        mu = pt.sigmoid(logit_mu)
        return mu if rv_size_is_none(size) else pt.full(size, mu)

    def logp(value: Any, logit_mu: Any) -> Any:
        constant = -logit_mu - pt.softplus(logit_mu)
        density = constant - 3 * pt.log1p(-value) - pt.exp(-logit_mu) * (value / (1 - value))
        return pt.switch((value >= 0) & (value < 1), density, -np.inf)


class _ConjugateRV(RandomVariable):
    name = "lindley_conjugate"
    signature = "(),(),(),(),()->()"
    dtype = "floatX"
    _print_name = ("LindleyConjugate", "\\operatorname{LindleyConjugate}")

    @classmethod
    def rng_fn(cls, rng: Any, *arguments: Any) -> Any:
        a, b, c = (np.asarray(number).item() for number in arguments[:3])
        require_proper(a > 0)
        return np.asarray(TiltedBeta(a, b, c).draw(rng, arguments[-1]))


class LindleyConjugate(UnitContinuous):
    """Of the mean. Sampling begins at ``start``."""

    rv_op = _ConjugateRV()

    @classmethod
    def dist(cls, a: Any, b: Any, c: Any, log_normalizer: Any, start: Any, **size: Any) -> Any:
        return super().dist([a, b, c, log_normalizer, start], **size)

    def support_point(variable: Any, size: Any, *parameters: Any) -> Any:
        return parameters[-1]

    def logp(value: Any, a: Any, b: Any, c: Any, log_normalizer: Any, start: Any) -> Any:
        beta = (a - 1) * pt.log1p(-value) + (c - a - 1) * pt.log(value)
        density = beta - b * (1 - value) / value - log_normalizer
        return pt.switch((value > 0) & (value < 1), density, -np.inf)
