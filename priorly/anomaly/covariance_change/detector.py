"""The detector of growth in covariance."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priorly import limits
from priorly.anomaly.covariance_change.fit import FEWEST_WINDOWS, WindowFit, cut
from priorly.anomaly.detector import Detector
from priorly.anomaly.rows import Rows
from priorly.arrays import Array, Seed
from priorly.inputs import Table, read_positive_integer, read_table
from priorly.threads import one_at_a_time

if TYPE_CHECKING:
    import pandas as pd

# Each calibration takes a decomposition of the covariance for every fold or posterior draw.
_MOST_COLUMNS = 1000


class CovarianceChange(Detector):
    """Flag windows of rows whose covariance has grown in some direction.

    The score is the largest eigenvalue of sigma⁻¹ C, with C a window's covariance about its own
    mean: the most that any combination of the columns has grown in variance. It sees a new
    correlation that leaves every single row looking normal. It does not see a shift of the mean
    between windows, or a variance that falls.

    Every call on new rows cuts them into consecutive windows, and gives one answer for each. If
    rows are left over, the last window ends at the last row, and overlaps the one before it. With
    pandas, an answer has the label of its window's last row.

    Parameters
    ----------
    data : array-like or data frame of shape (n, d)
        Normal rows, in time order if they have one: at least eight, and best many windows' worth.
    window : int
        The rows in a window, two or more.
    significance_level : float
        The share of new normal windows to flag.
    calibration : {"auto", "model", "empirical", "blocked"}
        How to set the limit. `calibration` then says what was chosen and why.
    confidence : float, optional
        Raise the limit until the true rate is at most ``significance_level`` with this probability.
    random_seed : int, numpy.random.Generator or None
        Seeds `summary` and `to_arviz`. Scores and the limit are not random.
    progressbar : bool
        Show a bar during work that takes over a second. It can be assigned later.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(1)
    >>> detector = CovarianceChange(rng.normal(size=(1000, 4)), window=50)
    >>> new = rng.normal(size=(100, 4))
    >>> new[50:, 1:] = new[50:, :1]  # Each column keeps its law, but they now move as one.
    >>> detector.predict(new)
    array([False,  True])
    """

    _unit = "window"

    def __init__(
        self,
        data: Any,
        window: int,
        significance_level: float = 0.05,
        *,
        calibration: str = "auto",
        confidence: float | None = None,
        random_seed: Seed = None,
        progressbar: bool = True,
    ) -> None:
        super().__init__(significance_level, calibration, confidence, random_seed, progressbar)
        self._window = read_positive_integer(window, "window")
        if self._window < 2:
            raise ValueError(
                "window is 1, but a covariance needs two rows. For single rows, use Hotelling."
            )
        table = read_table(data)
        limits.require_columns(table.width, "data", _MOST_COLUMNS)
        self._fix_columns(table, len(table), 2 * FEWEST_WINDOWS)
        self._replace_state(rows=Rows.of(table))
        # Now, since only the fit can tell these.
        if not self._fit.reference.rank:
            raise ValueError("No column of data varies, so there is no covariance to compare with.")
        if calibration == "model":
            self._choice  # noqa: B018

    @property
    def window(self) -> int:
        """The rows in a window."""
        return self._window

    @property
    def sigma(self) -> Array:
        """The reference covariance, of shape (d, d), with divisor n - 1.

        With fewer than 2d + 4 training rows, their correlations are halved.
        """
        return self._fit.reference.covariance.copy()

    @one_at_a_time
    def update(self, data: Any) -> Self:
        """Add normal rows, and return the detector. The result equals a fit on all the rows."""
        if len(table := super()._read(data)):
            self._replace_state(rows=self._rows.add_table(table))
        return self

    def explain(self, data: Any) -> "pd.DataFrame":
        """The direction along which each window has spread the most.

        It says how the columns move together, each in its own training sds. Of a window that moves
        a constant column or breaks a relation such as c = a + b, it has the columns at fault.

        Returns
        -------
        DataFrame of shape (windows, d)
            Each row has length 1, and its largest entry is positive.

        Examples
        --------
        >>> import numpy as np
        >>> rng = np.random.default_rng(1)
        >>> detector = CovarianceChange(rng.normal(size=(5000, 3)), window=500)
        >>> new = rng.normal(size=(500, 3)) + rng.normal(size=(500, 1)) * [4, -3, 0]
        >>> detector.explain(new).round(1).abs().to_numpy()
        array([[0.8, 0.6, 0. ]])
        """
        windows = self._read(data)
        return self._by_column(self._fit.reference.directions(windows.values), windows)

    @property
    def _read(self) -> Callable[[Any], Table]:
        return partial(_read_windows, super()._read, self._window)

    @property
    def _charted_rows(self) -> Table:
        fit = self._fit
        index = None if fit.is_shuffled else self._rows.index
        labels = None if index is None else _last_labels(index[fit.kept], fit.length)
        return Table(fit.windows, "data", index=labels)

    def _chunks(self, data: Any) -> None:
        """A window may lie across two chunks, so rows are read whole."""
        return

    def _explain_values(self, values: Array) -> "pd.DataFrame":
        """The score, shared out by the squares of the direction."""
        parts = np.square(self._fit.reference.directions(values)) * self._fit.score(values)[:, None]
        return self._by_column(parts, Table(values, "data"))

    def _describe_rows(self) -> str:
        return f"{super()._describe_rows()}, window={self._window}"

    def _new_fit(self) -> WindowFit:
        return WindowFit(self._rows, self._window, may_shuffle=self._method != "blocked")

    def _coords(self) -> dict[str, Any]:
        return dict.fromkeys(("feature", "feature_bis"), super()._coords()["feature"])

    def _own_settings(self) -> dict[str, Any]:
        return {"window": self._window}


def _read_windows(read: Callable[[Any], Table], window: int, data: Any) -> Table:
    """A table whose values have shape (windows, rows, d)."""
    table = read(data)
    if 0 < len(table) < window:
        raise ValueError(
            f"data has {len(table)} row(s), fewer than one window of {window}. Wait for more rows, "
            "or make a detector with a shorter window."
        )
    windows, stops = cut(table.values, window), np.arange(window, len(table) + 1, window)
    if len(table) % window:
        windows = np.concatenate([windows, table.values[None, -window:]])
        index = None if table.index is None else table.index[np.append(stops, len(table)) - 1]
    else:
        index = None if table.index is None else _last_labels(table.index, window)
    return replace(table, values=windows, index=index)


def _last_labels(index: Any, window: int) -> Any:
    return index[window - 1 :: window]
