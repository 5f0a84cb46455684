"""What every detector does with new rows."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from priorly.anomaly.pictures import Pictured
from priorly.anomaly.saving import Saved
from priorly.anomaly.threshold import Thresholded
from priorly.arrays import Array
from priorly.inputs import Chunks, Labels, Table, read_probability, read_table
from priorly.threads import on_snapshot, take_snapshot
from priorly.views import card

type Cut = Callable[[Array], float] | None
"""From a table's p-values to the largest that raises an alarm. None stands for the limit."""


class Detector(Thresholded, Pictured, Saved):
    """New rows are an array or a data frame of shape (m, d), or one row of shape (d,).

    Named columns are matched by name, and pandas rows give answers on their own index. Dask
    arrays and frames give lazy answers.
    """

    @property
    def columns(self) -> Labels | None:
        """The names of the d columns, if the training rows had names."""
        return self._columns

    def predict_dissimilarity(self, data: Any) -> Any:
        """Score rows. A higher score is more anomalous.

        Returns
        -------
        ndarray or Series of shape (m,)
            Finite scores.
        """
        return self._answer("_scores", data)

    @on_snapshot
    def predict(self, data: Any, false_discovery_rate: float | None = None) -> Any:
        """Flag the rows whose score is above `threshold`.

        Parameters
        ----------
        data : array-like or data frame of shape (m, d), or one row of shape (d,)
        false_discovery_rate : float, optional
            Flag by the Benjamini-Hochberg rule on `p_value` instead, so that on average at most
            this share of the batch's alarms are false. Each answer then depends on the whole batch.

        Returns
        -------
        ndarray or Series of shape (m,)
            True for an anomaly.
        """
        if false_discovery_rate is None:
            return self._answer("_verdicts", data, None)
        rate = read_probability(false_discovery_rate, "false_discovery_rate")
        if (chunks := self._chunks(data)) is None:
            return self._answer("_verdicts", data, partial(_discovery_cut, rate))
        small = self._on_chunks("_small_p_values", chunks, rate)[0]
        counts, chances = zip(*chunks.map(small), strict=True)
        cut = _discovery_cut(rate, np.concatenate(chances), sum(counts))
        return self._answer("_verdicts", data, partial(_fixed_cut, cut))

    def p_value(self, data: Any) -> Any:
        """The chance that a new normal row scores at least as high.

        Without `confidence`, it is at most `significance_level` for just the rows that are flagged.

        Returns
        -------
        ndarray or Series of shape (m,)
        """
        return self._answer("_p_values", data)

    def anomaly_probability(self, data: Any) -> Any:
        """The posterior probability that a row's score is above the ideal threshold.

        It says how firm an alarm is, given that the limit was learnt from few rows. It is not the
        chance that the row is faulty, which would depend on how common faults are.

        Returns
        -------
        ndarray or Series of shape (m,)
        """
        return self._answer("_probabilities", data)

    @abstractmethod
    def explain(self, data: Any) -> Any: ...

    def __getstate__(self) -> dict[str, Any]:
        """For `copy` and `pickle`. Another thread may fill the cache while they read it."""
        state = self._state
        return vars(self) | {"_state": replace(state, cache=state.cache.copy())}

    @on_snapshot
    def __repr__(self) -> str:
        level = self.significance_level
        wanted = "" if level is None else f", significance_level={level:g}"
        title = f"{type(self).__name__}: {self._describe_rows()}{wanted}"
        try:
            limit = "" if np.ndim(self._limit) else f", threshold={self._limit:.4g}"
        except ValueError as error:
            return f"<{title} (no threshold: {error})>"
        return f"<{title}{limit} ({self._describe_limit()})>"

    @on_snapshot
    def _repr_html_(self) -> str:
        title, level = f"{type(self).__name__}: {self._describe_rows()}", self.significance_level
        facts = {} if level is None else {"significance_level": level}
        try:
            choice, limit = self._choice, self._limit
        except ValueError as error:
            return card(title, str(error), facts)
        if not np.ndim(limit):
            facts["threshold"] = limit
        facts |= {"limit": self._describe_limit(), choice.method: choice.reason}
        return card(title, facts=facts, table=self._shown_table())

    def _shown_table(self) -> Any:
        return self.summary()

    @property
    def _rows(self) -> Any:
        return self._state.rows

    @property
    def _columns(self) -> Labels | None:
        return self._state.columns

    @property
    def _column_count(self) -> int:
        return self._state.column_count

    @property
    def _row_count(self) -> int:
        return 0 if self._rows is None else len(self._rows)

    def _describe_rows(self) -> str:
        return f"{self._row_count:,} rows × {self._column_count:,} columns"

    def _fix_columns(self, table: Table, count: int, fewest_rows: int) -> None:
        if count < fewest_rows:
            raise ValueError(
                f"data has {count} row(s), too few to show how normal rows vary. "
                f"Pass at least {fewest_rows}, with one observation in each row."
            )
        self._state = replace(self._state, columns=table.columns, column_count=table.width)

    @property
    def _read(self) -> Callable[[Any], Table]:
        """Not a method, which would take the whole detector to each worker."""
        return partial(read_table, width=self._column_count, columns=self._columns)

    def _chunks(self, data: Any) -> Chunks | None:
        return Chunks.of(data)

    def _explain_values(self, values: Any) -> Any:
        """`explain`, for rows that have been read."""
        return self.explain(values)

    @property
    def _charted_rows(self) -> Any:
        """What the held-out scores are of: something with ``values`` and an ``index``."""
        return self._rows

    @property
    def _explains_by_parts(self) -> bool:
        return True

    @on_snapshot
    def _answer(self, method: str, data: Any, *options: Any) -> Any:
        if (chunks := self._chunks(data)) is None:
            return self._call(method, options, data)
        function, of_empty = self._on_chunks(method, chunks, *options)
        with self._progress("Scoring"):
            return chunks.answer(function, of_empty)

    def _call(self, method: str, options: tuple[Any, ...], *part: Any) -> Any:
        return getattr(self, method)(self._read(*part), *options)

    def _on_chunks(self, method: str, chunks: Chunks, *options: Any) -> tuple[Any, Any]:
        """``method`` on a copy with no rows, which sees no later change; and its empty answer."""
        # This checks the columns now, and fits all that the chunks will need.
        of_empty = self._call(method, options, chunks.empty)
        return partial(self._lean()._call, method, options), of_empty

    def _lean(self) -> Self:
        cache = self._state.select_cached(self._choice_key) | {"fit": self._fit.for_scoring()}
        lean = take_snapshot(self)
        lean._state, lean.progressbar = replace(self._state, rows=None, cache=cache), False
        return lean

    def _scores(self, table: Table) -> Any:
        return self._present(self._score(table), table, "score")

    def _verdicts(self, table: Table, cut: Cut) -> Any:
        return on_index(self._flag(self._score(table), cut), table, "anomaly")

    def _p_values(self, table: Table) -> Any:
        return self._present(self._choice.law.survival(self._score(table)), table, "p_value")

    def _small_p_values(self, table: Table, rate: float) -> tuple[int, Array]:
        chances = self._choice.law.survival(self._score(table))
        return len(table), chances[chances <= rate]

    def _probabilities(self, table: Table) -> Any:
        scores = self._score(table)
        chances = self._choice.law.chance_past_ideal_limit(scores, self.significance_level)
        return self._present(chances, table, "anomaly_probability")

    def _coords(self) -> dict[str, Any]:
        return {"feature": self._columns or range(self._column_count)}

    def _score(self, table: Table) -> Array:
        fit = self._fit
        with self._progress("Scoring"):
            return fit.score(table.values)

    def _flag(self, scores: Array, cut: Cut) -> Array:
        if cut is None:
            return scores > self._limit
        chances = self._choice.law.survival(scores)
        return chances <= cut(chances)

    def _present(self, values: Array, table: Table, name: str) -> Any:
        return on_index(values, table, name)

    def _by_column(self, values: Array, table: Table) -> Any:
        import pandas as pd

        names = None if self._columns is None else list(self._columns)
        return pd.DataFrame(values, index=table.index, columns=names)


def on_index(values: Array, table: Table, name: str) -> Any:
    if table.index is None:
        return values
    import pandas as pd

    return pd.Series(values, index=table.index, name=name)


def _discovery_cut(rate: float, chances: Array, count: int | None = None) -> float:
    """Benjamini and Hochberg's. Of ``count`` p-values, those above ``rate`` may be absent."""
    ordered = np.sort(chances, axis=None)
    is_passing = ordered * (count or len(ordered)) <= rate * np.arange(1, len(ordered) + 1)
    return float(ordered[is_passing].max(initial=-1))


def _fixed_cut(cut: float, chances: Array) -> float:
    return cut
