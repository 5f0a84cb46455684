"""Freeze SciPy's distributions without the half millisecond that it spends on their docstrings."""

from typing import Any

from scipy import stats

from priorly.arrays import Array

_first_frozen: dict[Any, Any] = {}


def freeze(distribution: Any, *shapes: float, **place: float) -> Any:
    """``distribution(*shapes, **place)``, for one whose support does not depend on its shapes."""
    if distribution not in _first_frozen:
        _first_frozen[distribution] = distribution(*shapes)
    like = _first_frozen[distribution]
    # Each needs a ``dist`` of its own, which holds its random state.
    return _twin(like, args=shapes, kwds=place, dist=_twin(like.dist))


def freeze_dirichlet(alpha: Array) -> Any:
    return _twin(_DIRICHLET, alpha=alpha.copy(), _dist=_twin(_DIRICHLET._dist))


def _twin(value: Any, **changes: Any) -> Any:
    """``copy.copy`` would rebuild its methods."""
    twin = object.__new__(type(value))
    vars(twin).update(vars(value), **changes)
    return twin


_DIRICHLET = stats.dirichlet([1, 1])
