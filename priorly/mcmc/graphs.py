"""Evaluate PyTensor graphs on many draws through NumPy. Importing this module imports PyMC.

Compiling with numba takes seconds, which only the sampler's inner loop repays.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.custom import CustomSymbolicDistRV
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.distributions.shape_utils import change_dist_size
from pymc.pytensorf import find_rng_nodes, reseed_rngs
from pytensor import scalar
from pytensor.compile import SharedVariable
from pytensor.graph import rewrite_graph, vectorize_graph
from pytensor.graph.basic import Constant
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors, toposort
from pytensor.tensor.random.op import RandomVariable

from priorly.arrays import Array

UNCOMPILED = "FAST_COMPILE"
_CLIPPING = (scalar.Clip, scalar.Maximum, scalar.Minimum)


def evaluate(variable: Any) -> Array:
    return np.asarray(pt.as_tensor(variable).eval(mode=UNCOMPILED))


def shape_of(variable: Any) -> tuple[int, ...]:
    if None not in variable.type.shape:
        return tuple(variable.type.shape)
    return tuple(int(length) for length in evaluate(variable.shape))


def batched(inputs: Sequence[Any], outputs: Sequence[Any]) -> Callable[..., list[Array]]:
    """A function of arrays with one more leading axis than ``inputs``."""
    # An invalid parameter must give −inf for its own draw, and not fail the whole batch.
    checked = rewrite_graph(
        clone_replace(list(outputs)), include=("local_check_parameter_to_ninf_switch",)
    )
    stacked = [pt.tensor(dtype=one.dtype, shape=(None, *one.type.shape)) for one in inputs]
    results = vectorize_graph(checked, dict(zip(inputs, stacked, strict=True)))
    function = pytensor.function(stacked, results, mode=UNCOMPILED, on_unused_input="ignore")

    def call(*arrays: Array) -> list[Array]:
        with np.errstate(all="ignore"):
            values = function(*arrays)
        return [
            np.broadcast_to(value, (len(arrays[0]), *value.shape[value.ndim - output.ndim :]))
            for value, output in zip(values, outputs, strict=True)
        ]

    return call


def drawing(outputs: Sequence[Any], given: Sequence[Any] = ()) -> Callable[..., list[Array]]:
    """A function ``(rng, count, *arrays)`` that draws ``outputs`` for each draw of ``given``."""
    if not given and not any(is_random(a) for one in outputs for a in ancestors(one.owner.inputs)):
        return partial(_draw_independent, outputs)
    inputs = [variable.type() for variable in given]
    outputs = clone_replace(list(outputs), dict(zip(given, inputs, strict=True)))
    function = pm.pytensorf.compile(inputs, outputs, mode=UNCOMPILED, on_unused_input="ignore")
    generators = find_rng_nodes(function.maker.fgraph.outputs)

    def call(rng: np.random.Generator, count: int, *arrays: Array) -> list[Array]:
        reseed_rngs(generators, int(rng.integers(2**63)))
        with np.errstate(all="ignore"):
            draws = [function(*(array[i] for array in arrays)) for i in range(count)]
        return [np.array(column) for column in zip(*draws, strict=True)]

    return call


def is_random(variable: Any) -> bool:
    return isinstance(getattr(variable.owner, "op", None), RandomVariable | SymbolicRandomVariable)


def has_point_mass(variable: Any) -> bool:
    """Whether a random variable is censored, clipped or constant, or has such a component."""
    op = variable.owner.op
    if isinstance(op, pm.DiracDelta.rv_type | pm.Censored.rv_type):
        return True
    if not isinstance(op, SymbolicRandomVariable):
        return False
    if isinstance(op, CustomSymbolicDistRV):
        output = op.inner_outputs[variable.index]
        if isinstance(getattr(output.owner.op, "scalar_op", None), _CLIPPING):
            return True
    parts = [*variable.owner.inputs, *ancestors(op.inner_outputs)]
    return any(has_point_mass(part) for part in parts if is_random(part))


def _draw_independent(variables: Sequence[Any], rng: np.random.Generator, count: int) -> Any:
    batches = [change_dist_size(variable, count, expand=True) for variable in variables]
    with np.errstate(all="ignore"):
        return pm.draw(batches, random_seed=int(rng.integers(2**63)), mode=UNCOMPILED)


def fingerprint(outputs: Sequence[Any]) -> Hashable:
    """Equal for graphs that compute the same thing."""
    numbers: dict[Any, int] = {}

    def describe(variable: Any) -> Hashable:
        if variable in numbers:
            return numbers[variable]
        if isinstance(variable, Constant):
            return variable.signature()
        if isinstance(variable, SharedVariable):
            return variable.type, np.asarray(variable.get_value()).tobytes()
        return variable.type, variable.name

    steps = []
    for node in toposort(outputs):
        steps.append((node.op, *map(describe, node.inputs)))
        for output in node.outputs:
            numbers[output] = len(numbers)
    return (*steps, *map(describe, outputs))
