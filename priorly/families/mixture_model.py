"""Declare a mixture of conjugate beliefs in PyMC. Importing this module imports PyMC."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.basic import Constant
from scipy import special

from priorly.arrays import Array
from priorly.families.base import Declare, Family, Symbols
from priorly.symbolic import Squared, Whitened, WishartMatrix, precision_root


def declare_mixture(components: Sequence[Family], constants: Symbols, variable: Declare) -> Symbols:
    # Only the model that verifies has swappable numbers, and users never see its variables.
    is_for_users = isinstance(constants["log_weights"], Constant)
    return (_declare_summed if is_for_users else _declare_labelled)(components, constants, variable)


def _declare_summed(components: Sequence[Family], constants: Symbols, variable: Declare) -> Symbols:
    """Each variable is a mixture, with weights conditional on the variables before it."""
    log_weights, heaviest = constants["log_weights"], np.argmax(constants["guide_log_weights"].data)
    declared: dict[str, Any] = {}
    while True:
        upcoming = [
            _first_undeclared(one, _constants_of(components[0], constants, position), declared)
            for position, one in enumerate(components)
        ]
        if not upcoming[0]:
            return declared
        name, _, transform = upcoming[heaviest]
        laws = [law for _, law, _ in upcoming]
        if declared:
            mixed = _mixture_by_log_weights(log_weights, laws)
            declared[name] = variable(name, mixed, transform)
        else:
            declared[name] = _declare_first(name, log_weights, laws, transform, variable)
        log_weights += pm.math.stack([pm.logp(law, declared[name]) for law in laws])
        log_weights -= pm.math.logsumexp(log_weights)


def _declare_labelled(
    components: Sequence[Family], constants: Symbols, variable: Declare
) -> Symbols:
    """A normal variable picks the component, which brings its own whitened coordinates.

    The modes then lie on top of each other, so NUTS has no valley to cross. The guide only
    cuts that variable's range into shares, and the potential divides them out again.
    """
    picker = variable("component", pm.Normal.dist(), Whitened(np.zeros(()), np.ones(())))
    log_shares = constants["guide_log_weights"]
    position = (pm.math.invprobit(picker) > pm.math.exp(log_shares).cumsum()[:-1]).sum()
    pm.Potential("component_weight", (constants["log_weights"] - log_shares)[position])
    return components[0].declare(_constants_of(components[0], constants, position), variable)


def _constants_of(first: Family, constants: Symbols, position: Any) -> Symbols:
    return {name: constants[name][position] for name in first.constants(first)}


def _first_undeclared(family: Family, constants: Symbols, declared: Symbols) -> tuple[Any, ...]:
    """The name, distribution and transform of the family's next variable, if there is one."""
    found = []

    def collect(name: str, distribution: Any, transform: Any) -> Any:
        if name not in declared:
            found.append((name, distribution, transform))
        return declared.get(name, distribution)

    family.declare(constants, collect)
    return found[0] if found else ()


def _declare_first(
    name: str, log_weights: Any, laws: Sequence[Any], transform: Any, variable: Declare
) -> Any:
    if name != "precision_root":
        return variable(name, pm.Mixture.dist(pm.math.exp(log_weights), laws), transform)
    # A user's model has the precision itself as its free variable.
    matrices = [WishartMatrix.dist(*law.owner.op.dist_params(law.owner)) for law in laws]
    mixed = _mixture_by_log_weights(log_weights, matrices)
    return precision_root(variable("precision", mixed, Squared(transform)))


def _mixture_by_log_weights(log_weights: Any, laws: Sequence[Any]) -> Any:
    """``pm.Mixture`` lets weights underflow, and hides shapes and parameters that priorly reads."""
    op = laws[0].owner.op
    inputs, output = op.signature.split("->")
    count = len(op.dist_params(laws[0].owner))

    def split(flat: Sequence[Any]) -> list[Sequence[Any]]:
        return [flat[start : start + count] for start in range(0, len(flat), count)]

    def rebuilt(parameters: Sequence[Any]) -> Any:
        return op.make_node(*laws[0].owner.inputs[:-count], *parameters).outputs[-1]

    def logp(value: Any, log_weights: Any, *flat: Any) -> Any:
        each = pm.math.stack([pm.logp(rebuilt(own), value) for own in split(flat)])
        return pm.math.logsumexp(log_weights + each, keepdims=False)

    def random(log_weights: Array, *flat: Array, rng: Any, size: Any) -> Array:
        position = rng.choice(len(log_weights), p=special.softmax(log_weights))
        return op.rng_fn(rng, *split(flat)[position], size)

    def support_point(variable: Any, size: Any, log_weights: Any, *flat: Any) -> Any:
        points = [pm.distributions.distribution.support_point(rebuilt(own)) for own in split(flat)]
        return pm.math.stack(points)[log_weights.argmax()]

    return pm.CustomDist.dist(
        log_weights,
        *(parameter for law in laws for parameter in op.dist_params(law.owner)),
        logp=logp,
        random=random,
        support_point=support_point,
        signature=f"(k),{','.join([inputs] * len(laws))}->{output}",
        class_name="Mixture",
    )
