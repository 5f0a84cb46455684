"""PyMC building blocks for unit vectors. Importing this module imports PyMC."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import rv_size_is_none
from pymc.logprob.transforms import Transform
from pytensor.tensor.random.op import RandomVariable
from scipy import special

from priorly.distributions.von_mises_fisher import draw_directions, log_area

_STEPS = np.linspace(-50, 50, 241)
_THICKNESS = 0.1


def _log_mean_weight(width: int, kappa: Any) -> Any:
    """log E exp(−kappa × gap) on the sphere, by a quadrature that owes nothing to Bessel series.

    Half the gap is a symmetric beta variable. The nodes lie around the mode of its logit.
    """
    half = (width - 1) / 2
    steps = _STEPS / np.sqrt(2 * half)
    logits = steps - pt.arcsinh(kappa / half)[..., None]
    logs = half * (logits - 2 * pt.softplus(logits)) - 2 * kappa[..., None] * pt.sigmoid(logits)
    peak = logs[..., len(steps) // 2]
    total = pt.exp(logs - peak[..., None]).sum(axis=-1) * (steps[1] - steps[0])
    return peak + pt.log(total) - special.betaln(half, half)


class _VonMisesFisherRV(RandomVariable):
    name = "von_mises_fisher"
    signature = "(d),(),(d)->(d)"
    dtype = "floatX"
    _print_name = ("VonMisesFisher", "\\operatorname{VonMisesFisher}")

    @classmethod
    def rng_fn(cls, rng: Any, mean: Any, kappa: Any, start: Any, size: Any) -> Any:
        batch = np.broadcast_shapes(mean.shape[:-1], kappa.shape) if size is None else tuple(size)
        means = np.broadcast_to(mean, (*batch, mean.shape[-1]))
        flat = means.reshape(-1, mean.shape[-1]), np.broadcast_to(kappa, batch).ravel()
        return draw_directions(*flat, rng).reshape(means.shape)


class VonMisesFisher(pm.Continuous):
    """Its density is for each unit of the sphere's area. Sampling begins at ``start``."""

    rv_op = _VonMisesFisherRV()

    @classmethod
    def dist(cls, mean: Any, kappa: Any, start: Any = None, **size: Any) -> Any:
        mean, kappa = pt.as_tensor(mean), pt.cast(kappa, "float64")
        return super().dist([mean, kappa, mean if start is None else start], **size)

    def support_point(variable: Any, size: Any, *parameters: Any) -> Any:
        start = parameters[-1]
        return start if rv_size_is_none(size) else pt.full((*size, start.shape[-1]), start)

    def logp(value: Any, mean: Any, kappa: Any, start: Any) -> Any:
        width, gaps = mean.type.shape[-1], ((value - mean) ** 2).sum(axis=-1) / 2
        return -kappa * gaps - _log_mean_weight(width, kappa) - log_area(width)


class _ShellRV(_VonMisesFisherRV):
    name = "shell"

    @classmethod
    def rng_fn(cls, rng: Any, *arguments: Any) -> Any:
        directions = super().rng_fn(rng, *arguments)
        return directions * rng.lognormal(0, _THICKNESS, (*directions.shape[:-1], 1))


class Shell(VonMisesFisher):
    """A von Mises-Fisher direction times a length near 1.

    Any chart of a sphere has a seam. This has none, so it needs no word of where the data lie.
    """

    rv_op = _ShellRV()

    def support_point(variable: Any, size: Any, *parameters: Any) -> Any:
        return parameters[-1]

    def logp(value: Any, mean: Any, kappa: Any, start: Any) -> Any:
        log_length = pt.log((value**2).sum(axis=-1)) / 2
        of_length = pm.logp(pm.Normal.dist(0, _THICKNESS), log_length)
        of_direction = VonMisesFisher.logp(value / pt.exp(log_length), mean, kappa, start)
        return of_direction + of_length - mean.type.shape[-1] * log_length


class Stereographic(Transform):
    """The sphere seen from the point opposite ``centre``, with the far side drawn in by a sinh."""

    name = "whitened"
    ndim_supp = 1

    def __init__(self, centre: Any, spread: Any) -> None:
        self.width, self.spread = centre.type.shape[0], spread
        self.free_shape = (self.width - 1,)
        # A reflection in this vector swaps the centre with the first axis, or with its opposite.
        self.side = pt.switch(centre[0] > 0, -1.0, 1.0)
        mirror = centre - self.side * np.eye(1, self.width)[0]
        self.mirror = mirror / pt.sqrt((mirror**2).sum())

    def forward(self, value: Any, *inputs: Any) -> Any:
        turned = self._reflected(value)
        return pt.arcsinh(turned[1:] / (1 + self.side * turned[0])) / self.spread

    def backward(self, value: Any, *inputs: Any) -> Any:
        flat = pt.sinh(self.spread * value)
        squares = (flat**2).sum(keepdims=True)
        turned = pt.concatenate([self.side * (1 - squares), 2 * flat]) / (1 + squares)
        return pt.specify_shape(self._reflected(turned), self.width)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        squares = pt.sinh(self.spread * value) ** 2
        stretch = pt.log(2 * self.spread) - pt.log1p(squares.sum())
        return pt.log1p(squares).sum() / 2 + (self.width - 1) * stretch

    def _reflected(self, vector: Any) -> Any:
        return vector - 2 * (self.mirror * vector).sum() * self.mirror
