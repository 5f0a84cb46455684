"""Sufficient statistics as a file holds them, for models and detectors alike."""

from dataclasses import fields
from typing import Any

import numpy as np

from priorly.arrays import diagonal, outer, square
from priorly.families.factors import Factor
from priorly.families.moments import Moments
from priorly.storage.checks import numbers, require

# Far above the rounding of any run of merges.
_TOLERANCE = 1e-6
_NOT_NEGATIVE = frozenset({"weight", "counts", "exposure", "squares"})


def describe_statistics(statistics: Any) -> dict[str, Any] | None:
    if statistics is None:
        return None
    return {name: getattr(statistics, name) for name in _parts(statistics)}


def restore_statistics(saved: Any, like: Any, groups: tuple[int, ...] = ()) -> Any:
    """``like`` gives the type, and the shapes after the leading ``groups``."""
    parts = {
        name: numbers(saved[name], name, groups + np.shape(getattr(like, name)), _least(name))[()]
        for name in _parts(like)
    }
    return type(like)(**parts)


def require_of_rows(saved: Any, of_rows: Any) -> None:
    """Saved statistics keep their own rounding, but must be those of the saved rows."""
    if isinstance(saved, Moments):
        size = np.sqrt(saved.weight)[..., None]
        units = np.sqrt(np.abs(diagonal(saved.scatter))) + _TOLERANCE * size * np.abs(saved.mean)
        gaps = [
            (saved.weight - of_rows.weight, saved.weight),
            ((saved.mean - of_rows.mean) * size, units),
            (saved.scatter - of_rows.scatter, outer(units)),
        ]
    elif isinstance(saved, Factor):
        mine, theirs = square(saved.root), square(of_rows.root)
        gaps = [(saved.weight - of_rows.weight, saved.weight)]
        gaps.append((mine - theirs, outer(np.sqrt(diagonal(mine)))))
    else:
        pairs = ((getattr(saved, name), getattr(of_rows, name)) for name in _parts(saved))
        gaps = [(mine - theirs, 1 + np.abs(mine)) for mine, theirs in pairs]
    tiny = np.finfo(float).tiny
    agree = all(np.all(np.abs(gap) <= _TOLERANCE * scale + tiny) for gap, scale in gaps)
    require(agree, "the statistics are not those of the rows")


def _parts(statistics: Any) -> list[str]:
    """Files hold these names, so no field of any statistics may be renamed."""
    return [field.name for field in fields(statistics)]


def _least(part: str) -> float:
    return 0.0 if part in _NOT_NEGATIVE else -np.inf
