"""Which columns each member sees, and what it weighs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from priorly.anomaly.subspaces import vgan
from priorly.arrays import Array
from priorly.inputs import Table, read_choice, read_table
from priorly.storage import checks

_VGAN_DRAWS = 500


@dataclass(frozen=True)
class Masks:
    """Distinct masks as (m, d) ``flags``, the heaviest first. The ``weights`` sum to 1."""

    flags: Array
    weights: Array

    @classmethod
    def of(cls, flags: Array, counts: Array | None = None, most: int | None = None) -> Self:
        """Repeats add up, and only the ``most`` commonest remain."""
        distinct, places = np.unique(flags, axis=0, return_inverse=True)
        totals = np.bincount(places.ravel(), counts)
        kept = np.argsort(-totals, kind="stable")[:most]
        return cls(distinct[kept], totals[kept] / totals[kept].sum())

    @classmethod
    def draw(cls, law: str, values: Array, count: int, seed: int) -> Self:
        """At most ``count``, and one of all the columns, so that no column or relation is lost."""
        rng, width = np.random.default_rng(seed), values.shape[1]
        if law == "vgan":
            drawn = cls.of(vgan.learn_masks(values, max(count, _VGAN_DRAWS), rng), most=count)
        else:
            drawn = cls.of(random_masks(count, width, width // 2, width - 1, rng))
        flags = np.vstack([drawn.flags, np.ones(width, dtype=bool)])
        return cls.of(flags, np.append(count * drawn.weights, 1))

    @classmethod
    def restore(cls, flags: Any, weights: Any, width: int) -> Self:
        flags = checks.numbers(flags, "masks", (None, width)) != 0
        weights = checks.numbers(weights, "weights", flags.shape[:1], least=0)
        checks.require(flags.any(axis=1).all(), "a mask keeps no column")
        checks.require(np.isclose(weights.sum(), 1), "weights must sum to 1")
        return cls(flags, weights)


def random_masks(count: int, width: int, fewest: int, most: int, rng: np.random.Generator) -> Array:
    """Each keeps from ``fewest`` to ``most`` columns, and at least one."""
    ranks = rng.random((count, width)).argsort(axis=1)
    return ranks < rng.integers(max(fewest, 1), max(most, 1) + 1, (count, 1))


def read_masks(masks: Any, rows: Table) -> str | list[list[bool]]:
    """The name of a law, or flags in the order of the columns of ``rows``."""
    if masks is None or np.isscalar(masks):
        return read_choice(masks, "masks", ("random", "vgan"))
    table = read_table(masks, "masks", width=rows.width, columns=rows.columns)
    remedy = "Pass one row for each mask, with True for the columns that it keeps"
    if not len(table):
        raise ValueError(f"masks is empty. {remedy}.")
    table.require(np.isin(table.values, (0, 1)), "not True or False", remedy)
    table.require(table.values.any(axis=1), "a mask that keeps no column", remedy)
    return table.values.astype(bool).tolist()
