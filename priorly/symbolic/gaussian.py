"""The normal and Wishart densities, on precision roots (see ``priorly.distributions.wishart``).

PyMC's Wishart truncates its degrees of freedom or cannot be sampled, and its MvNormal factors the
full matrix at every step.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import rv_size_is_none
from pytensor.tensor.random.op import RandomVariable

from priorly.arrays import square
from priorly.distributions.elliptical import draw_residuals
from priorly.distributions.wishart import Wishart
from priorly.symbolic.tensors import (
    diagonal,
    log_jacobian_of_square,
    precision_root,
    require_proper,
)
from priorly.symbolic.transforms import Squared


class _NormalByRootRV(RandomVariable):
    name = "mv_normal_by_root"
    signature = "(d),(d,d),(),(d)->(d)"
    dtype = "floatX"
    _print_name = ("MvNormalByRoot", "\\operatorname{MvNormalByRoot}")

    @classmethod
    def rng_fn(cls, rng: Any, mean: Any, root: Any, weight: Any, start: Any, size: Any) -> Any:
        require_proper(np.all(weight > 0))
        batch = np.broadcast_shapes(mean.shape[:-1], root.shape[:-2]) if size is None else size
        return mean + draw_residuals(root, tuple(batch), rng) / np.sqrt(weight)[..., None]


class NormalByRoot(pm.Continuous):
    """Normal with precision weight × MᵀM. At weight 0 it is the improper limit, |M|.

    Sampling begins at ``start``.
    """

    rv_op = _NormalByRootRV()

    @classmethod
    def dist(cls, mean: Any, root: Any, weight: Any = 1.0, start: Any = None, **size: Any) -> Any:
        start = mean if start is None else start
        return super().dist([mean, root, pt.cast(weight, "float64"), start], **size)

    def support_point(variable: Any, size: Any, *parameters: Any) -> Any:
        start = parameters[-1]
        return start if rv_size_is_none(size) else pt.full((*size, start.shape[-1]), start)

    def logp(value: Any, mean: Any, root: Any, weight: Any, start: Any) -> Any:
        # PyMC pads the parameters with unit axes to match a batch of rows.
        root = root.squeeze(tuple(range(root.ndim - 2)))
        distances = (((value - mean) @ root.T) ** 2).sum(axis=-1)
        constant = root.shape[-1] * pt.log(pt.switch(weight > 0, weight / (2 * np.pi), 1))
        return pt.log(diagonal(root)).sum() + (constant - weight * distances) / 2


class _WishartRootRV(RandomVariable):
    name = "wishart_root"
    signature = "(),(d,d),(),(d,d)->(d,d)"
    dtype = "floatX"
    _print_name = ("WishartRoot", "\\operatorname{WishartRoot}")

    @classmethod
    def rng_fn(cls, rng: Any, nu: Any, root: Any, normalizer: Any, start: Any, size: Any) -> Any:
        require_proper(np.all(nu > 0))
        return Wishart(nu, root).draw_roots(rng, () if size is None else tuple(size))


class WishartRoot(pm.Continuous):
    """The precision root of a Wishart(nu, W) matrix, where ``scatter_root`` factors W⁻¹."""

    rv_op = _WishartRootRV()

    @classmethod
    def dist(cls, nu: Any, scatter_root: Any, log_normalizer: Any, start: Any, **size: Any) -> Any:
        return super().dist([nu, scatter_root, log_normalizer, start], **size)

    def support_point(variable: Any, size: Any, *parameters: Any) -> Any:
        return parameters[-1]

    def logp(root: Any, nu: Any, scatter_root: Any, log_normalizer: Any, start: Any) -> Any:
        power = (nu - root.type.shape[-1] - 1) * pt.log(diagonal(root)).sum()
        trace = ((root @ scatter_root) ** 2).sum()
        return power - trace / 2 - log_normalizer + log_jacobian_of_square(root)


class _WishartMatrixRV(_WishartRootRV):
    name = "wishart_matrix"
    _print_name = ("Wishart", "\\operatorname{Wishart}")

    @classmethod
    def rng_fn(cls, *arguments: Any) -> Any:
        return square(super().rng_fn(*arguments).mT)


class WishartMatrix(pm.Continuous):
    """The precision matrix itself, with ``WishartRoot``'s parameters."""

    rv_op = _WishartMatrixRV()

    @classmethod
    def dist(cls, *parameters: Any, **size: Any) -> Any:
        return super().dist(list(parameters), **size)

    def support_point(variable: Any, size: Any, *parameters: Any) -> Any:
        return parameters[-1].T @ parameters[-1]

    def logp(precision: Any, *parameters: Any) -> Any:
        root = precision_root(precision)
        return WishartRoot.logp(root, *parameters) - log_jacobian_of_square(root)


def declare_precision(root_distribution: Any, transform: Any, **options: Any) -> Any:
    """Declare ``precision`` in place of a ``WishartRoot``, and give its root."""
    parameters = root_distribution.owner.op.dist_params(root_distribution.owner)
    precision = WishartMatrix(
        "precision", *parameters, default_transform=Squared(transform), **options
    )
    return precision_root(precision)
