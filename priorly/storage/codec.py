"""Values as JSON and arrays. Each type that JSON lacks has a named `Form`.

The names of forms and of their arguments are the file format: add to them, and change none.
"""

import json
import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from priorly.arrays import Array
from priorly.storage.archive import ARRAY_KINDS

_TAG = "$"


class Form(NamedTuple):
    """``build(**describe(value))`` equals any value that ``matches``."""

    matches: Callable[[Any], bool]
    describe: Callable[[Any], dict[str, Any]]
    build: Callable[..., Any]


type Forms = Mapping[str, Form]


class UnsavableError(ValueError):
    """``what`` cannot be described by data."""

    def __init__(self, what: str, remedy: str) -> None:
        super().__init__(what, remedy)

    def __str__(self) -> str:
        return "Cannot save {}: a file holds only data. {}.".format(*self.args)


def instance_of(kind: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


def encode(value: Any, forms: Forms) -> tuple[Any, dict[str, Array]]:
    """What JSON can write, and the arrays that it refers to by name."""
    arrays: dict[str, Array] = {}

    def plain(value: Any) -> Any:
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        if isinstance(value, list):
            return [plain(item) for item in value]
        if type(value) is dict and all(isinstance(key, str) and key != _TAG for key in value):
            return {key: plain(item) for key, item in value.items()}
        is_numeric = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf"
        if is_numeric and not value.ndim:
            return plain(float(value) if value.dtype.kind == "f" else value.item())
        if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
            arrays[name := f"array_{len(arrays)}"] = value
            return {_TAG: "array", "name": name}
        for name, form in forms.items():
            if form.matches(value):
                return {_TAG: name, **plain(form.describe(value))}
        raise UnsavableError(
            f"the {type(value).__name__} {repr(value)[:80]}",
            "Use text, numbers, dates or tuples as labels, and a standard distribution as prior",
        )

    return plain(value), arrays


def decode(encoded: Any, arrays: Mapping[str, Array], forms: Forms) -> Any:
    # Each array serves once, so what is built is no larger than what the file declared.
    unused = dict(arrays)

    def built(node: Any) -> Any:
        if isinstance(node, list):
            return [built(item) for item in node]
        if not isinstance(node, dict):
            return node
        arguments = {key: built(item) for key, item in node.items() if key != _TAG}
        if _TAG not in node:
            return arguments
        if node[_TAG] == "array":
            if arguments["name"] not in unused:
                raise ValueError(f"the array {arguments['name']!r} is missing")
            return unused.pop(arguments["name"])
        return choose(forms, node[_TAG], "kind of value").build(**arguments)

    return built(encoded)


def choose(known: Mapping[str, Any], name: Any, what: str) -> Any:
    """The only way from a name in a file to code."""
    if not isinstance(name, str) or name not in known:
        raise ValueError(f"{name!r} is no {what} that this version of priorly knows")
    return known[name]


def fingerprint(value: Any, forms: Forms) -> Hashable:
    """Equal for values that would be saved alike. One that cannot be saved stands for itself."""
    try:
        encoded, arrays = encode(value, forms)
    except UnsavableError:
        return value
    return json.dumps(encoded), *((a.dtype, a.shape, a.tobytes()) for a in arrays.values())
