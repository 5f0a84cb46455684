"""The subspace ensemble."""

from collections.abc import Hashable
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priorly import limits
from priorly.anomaly.detector import Detector
from priorly.anomaly.rows import Rows
from priorly.anomaly.subspaces.fit import EnsembleFit
from priorly.anomaly.subspaces.masks import Masks, read_masks
from priorly.anomaly.subspaces.members import HotellingMember, NeighborsMember
from priorly.arrays import Array, Seed
from priorly.inputs import Table, read_choice, read_positive_integer, read_table
from priorly.progress import track
from priorly.threads import on_snapshot, one_at_a_time

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_ROWS = 3
_MOST_MASKS = 1_000
# Rows × columns × masks. Each member has its own copies of its columns: about 3 GB in all.
_MOST_VALUES = 200_000_000


class Subspaces(Detector):
    """Flag rows that are far from the training rows in some subsets of the columns.

    One base detector is fitted to the columns of each mask. Its distance is divided by the mean of
    its held-out distances, and the score is the weighted power mean of these ratios, of order 4.
    A usual row scores about 1. The limit is set on this score, not member by member.

    Parameters
    ----------
    data : array-like or data frame of shape (n, d)
        Normal rows: at least three.
    significance_level : float
        The share of new normal rows to flag.
    base : {"neighbors", "hotelling"}
        The distance of one-class `Neighbors`, or the root of the T² of `Hotelling`.
    masks : {"random", "vgan"}, or array-like or data frame of shape (m, d)
        ``"random"`` masks keep from half of the columns to all but one. ``"vgan"`` learns masks
        that change the rows' law little (arXiv 2504.07522). Both add one mask of all the columns.
        A table holds your own, with True for a column that is kept.
    n_masks : int
        How many random masks to draw, or how many of V-GAN's commonest to keep.
    k_determine : int, optional
        For ``"neighbors"``, how many nearest rows to average: 1 by default.
    mask_seed : int
        Seeds the masks. It is fixed by default, so equal rows give equal scores.
    calibration : {"auto", "model", "empirical", "blocked"}
        How to set the limit. ``"model"`` fits a scaled χ².
    confidence : float, optional
        Raise the limit until the true rate is at most ``significance_level`` with this probability.
    random_seed : int, numpy.random.Generator or None
        Seeds `summary` and `to_arviz`, and not the masks.
    progressbar : bool
        Show a bar during work that takes over a second. It can be assigned later.

    Examples
    --------
    >>> from priorly import anomaly, datasets
    >>> flowers = datasets.iris().drop(columns="species")
    >>> int(anomaly.Subspaces(flowers[:50]).predict(flowers[50:]).sum())
    100
    """

    def __init__(
        self,
        data: Any,
        significance_level: float = 0.05,
        *,
        base: str = "neighbors",
        masks: Any = "random",
        n_masks: int = 30,
        k_determine: int | None = None,
        mask_seed: int = 0,
        calibration: str = "auto",
        confidence: float | None = None,
        random_seed: Seed = None,
        progressbar: bool = True,
    ) -> None:
        super().__init__(significance_level, calibration, confidence, random_seed, progressbar)
        table = read_table(data)
        limits.require_columns(table.width, "data")
        self._fix_columns(table, len(table), _FEWEST_ROWS)
        self._options: dict[str, Any] = {
            "base": read_choice(base, "base", ("neighbors", "hotelling")),
            "masks": read_masks(masks, table),
            "n_masks": _read_up_to(n_masks, "n_masks", _MOST_MASKS),
            "k_determine": _read_k(k_determine, base),
            "mask_seed": _read_seed(mask_seed),
        }
        self._require_room(len(table))
        self._replace_state(rows=Rows.of(table))

    @property
    def x(self) -> Array:
        """A copy of all the training rows, of shape (n, d)."""
        return self._rows.values.copy()

    @property
    def masks(self) -> "pd.DataFrame":
        """One row for each distinct mask, the heaviest first, with True for a column it keeps."""
        flags = self._masks.flags.copy()
        return self._by_column(flags, Table(flags, "masks"))

    @property
    def weights(self) -> Array:
        """How often each of `masks` was drawn, as shares that sum to 1."""
        return self._masks.weights.copy()

    @one_at_a_time
    def update(self, data: Any) -> Self:
        """Add normal rows, and return the detector. The result equals a fit on all the rows.

        V-GAN's masks are learnt again.
        """
        table = self._read(data)
        if len(table):
            self._require_room(len(self._rows) + len(table))
            self._replace_state(rows=self._rows.add_table(table))
        return self

    def explain(self, data: Any) -> "pd.DataFrame":
        """Each column's part of the score, over all the masks that keep it.

        A member's part is split as by `Hotelling.explain`, or by the squared gaps to the nearest
        rows.

        Returns
        -------
        DataFrame of shape (m, d)
            Each row sums to its score.
        """
        table, fit = self._read(data), self._fit
        with self._progress("Explaining"):
            return self._by_column(fit.contributions(table.values), table)

    @property
    @on_snapshot
    def _masks(self) -> Masks:
        return self._state.get_or_compute("masks", self._build_masks)

    def _get_reusable_results(self) -> dict[Hashable, Any]:
        return {} if self._options["masks"] == "vgan" else self._state.select_cached("masks")

    def _build_masks(self) -> Masks:
        masks, count, seed = (self._options[name] for name in ("masks", "n_masks", "mask_seed"))
        if isinstance(masks, str):
            return Masks.draw(masks, self._rows.values, count, seed)
        return Masks.of(np.array(masks))

    def _new_fit(self) -> EnsembleFit:
        values, masks, k = self._rows.values, self._masks, self._options["k_determine"]
        member = HotellingMember if k is None else partial(NeighborsMember, k=k)
        return EnsembleFit(values, [member(values, m) for m in track(masks.flags)], masks.weights)

    def _describe_rows(self) -> str:
        count = len(self._masks.weights)
        return f"{super()._describe_rows()}, {count:,} mask{'s' * (count > 1)}"

    def _own_settings(self) -> dict[str, Any]:
        masks = self._options["masks"]
        return self._options | {"masks": masks if isinstance(masks, str) else [*map(list, masks)]}

    def _require_room(self, rows: int) -> None:
        masks, width = self._options["masks"], self._column_count
        count = self._options["n_masks"] + 1 if isinstance(masks, str) else len(masks)
        if rows * width * (count := min(count, 2**width - 1)) > _MOST_VALUES:
            raise ValueError(
                f"{rows:,} rows × {width:,} columns × {count:,} masks pass the limit of "
                f"{_MOST_VALUES:,} numbers. Use fewer masks, or a sample of the rows."
            )


def _read_up_to(value: Any, argument: str, most: int) -> int:
    if (count := read_positive_integer(value, argument)) > most:
        raise ValueError(f"{argument} is {count:,}, past the limit of {most:,}.")
    return count


def _read_k(k: Any, base: str) -> int | None:
    if base == "neighbors":
        return _read_up_to(1 if k is None else k, "k_determine", limits.NEIGHBOURS)
    if k is not None:
        raise ValueError('k_determine counts neighbours, so it needs base="neighbors".')
    return None


def _read_seed(seed: Any) -> int:
    """Not a generator, which would give other masks after an update than in one fit."""
    if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
        raise ValueError(f"mask_seed must be a whole number from 0 up, not {seed!r}.")
    return int(seed)
