"""The probability that unseen and rare symbols hold, in a stream whose symbols are dependent."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from priorly.arrays import Array
from priorly.bayes import Bayes
from priorly.diagnostics import wing_it
from priorly.diagnostics.beliefs import read_fitted, rows_of
from priorly.inputs import Labels, read_labels, read_positive_integer, unpack
from priorly.plots.dependence import plot_flattening
from priorly.views import Card

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class StationaryMass(Card):
    """The result of ``stationary_mass``.

    Attributes
    ----------
    tau : int
        The distance from which two positions were taken to be independent.
    has_flattened : bool
        False if the unseen mass still climbs at a tenth of the stream's length. The stream is
        then short for its memory, and the estimate is too low.
    """

    tau: int
    has_flattened: bool
    _columns: dict[str, Array]
    _unseen_at_each_tau: Array

    @property
    def unseen(self) -> float:
        """The mass of the symbols that the stream never showed."""
        return float(self._columns["mass"][0])

    @property
    def model_unseen(self) -> float | None:
        """What the model gives those symbols, if there is one."""
        return float(self._columns["model"][0]) if "model" in self._columns else None

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each ``count``, the times that a symbol was seen.

        ``symbols`` is how many were seen that often, and ``mass`` estimates their probability in
        the long run. ``wing_it`` and ``plug_in`` are the two estimates that it is made of. With a
        model, ``model`` is the chance that the model gives them for the next row.
        """
        import pandas as pd

        table = pd.DataFrame(self._columns).rename_axis("count")
        is_shown = (table.index == 0) | (table["symbols"] > 0) | (table["wing_it"] > 0)
        return table[is_shown].astype({"symbols": "Int64"})

    @property
    def unseen_by_tau(self) -> "pd.Series":
        """The mass of unseen symbols, over a range of ``tau``."""
        import pandas as pd

        masses = self._unseen_at_each_tau
        taus = np.geomspace(1, max(len(masses) // 5, 2), 100).round().astype(int)
        taus = np.union1d(taus, self.tau)
        return pd.Series(masses[taus - 1], pd.Index(taus, name="tau"), name="unseen")

    def plot(self, *, ax: Any = None) -> Any:
        """Draw `unseen_by_tau`, with `tau` and the model's figure. Returns the axes."""
        curve = self.unseen_by_tau
        return plot_flattening(curve.index, curve.to_numpy(), self.tau, self.model_unseen, ax)

    def __repr__(self) -> str:
        given = self.model_unseen
        model = "" if given is None else f" The model gives them {given:.3g}."
        doubt = "" if self.has_flattened else " The stream is short for its memory: it may be more."
        return (
            f"Unseen symbols hold {self.unseen:.3g} of the mass (tau = {self.tau:,}).{doubt}{model}"
        )


def stationary_mass(
    data: Any, model: Bayes | None = None, *, tau: int | None = None
) -> StationaryMass:
    """Estimate the probability of the symbols that a stream shows never, once, twice and so on.

    Good-Turing takes a symbol that repeats at once for a common one. WingIt (arXiv 2503.12808)
    counts only its occurrences at least ``tau`` positions away.

    Parameters
    ----------
    data : array-like of shape (n,), or Bayes
        Labels of any kind, in time order. A fitted ``bayes.categorical`` stands for its own rows.
    model : Bayes, optional
        A ``bayes.categorical`` that has seen the stream, to set beside the estimate. It can give
        mass only to categories that were declared.
    tau : int, optional
        By default, where the mass of unseen symbols flattens. 1 is Good-Turing.

    Returns
    -------
    StationaryMass

    Examples
    --------
    >>> found = stationary_mass([0, 0, 1, 2, 2, 2, 0, 3, 1, 4], tau=2)
    >>> found.table["wing_it"].tolist()
    [0.3, 0.6, 0.1, 0.0]
    """
    codes, chances = _read_stream(data, model)
    if len(codes) < 2:
        raise ValueError(f"data has {len(codes)} symbol(s). Pass a stream of at least two.")
    if tau is not None and (tau := read_positive_integer(tau, "tau")) >= len(codes):
        raise ValueError(f"tau is {tau:,}, but must be below the stream's length, {len(codes):,}.")
    stream = wing_it.Stream(codes)
    chosen, has_flattened = stream.flattening()
    tau = tau or chosen
    counts = np.bincount(codes, minlength=0 if chances is None else len(chances))
    columns = {"symbols": np.bincount(counts).astype(float), **stream.masses(tau)}
    if chances is None:
        columns["symbols"][0] = np.nan
    else:
        columns["model"] = np.bincount(counts, chances)
    return StationaryMass(tau, has_flattened, columns, stream.unseen)


def _read_stream(data: Any, model: Any) -> tuple[Array, Array | None]:
    """Each symbol as a position, and the model's chance for each position."""
    if not isinstance(data, Bayes):
        categories, chances = (None, None) if model is None else _read_model(model, "model")
        contents = unpack(data, "data")
        if contents.frequencies is not None:
            raise ValueError("data is a frequency table. Pass the symbols themselves, in order.")
        if isinstance(data, str) or contents.cells.shape[1:] not in ((), (1,)):
            raise ValueError("data must hold one symbol a row: a list, an array or one column.")
        codes = read_labels(contents, "data", categories).values[:, 0].astype(np.intp)
        if model is not None and model.forgetting == 1 and model.belief.weight != len(codes):
            raise ValueError(
                f"model has seen {model.belief.weight:,g} rows, but data has {len(codes):,}. "
                "Update it with the same stream."
            )
        return codes, chances
    if model is not None:
        raise ValueError("data is a model already. Pass the stream first, and the model second.")
    _, chances = _read_model(data, "data")
    rows = rows_of(read_fitted(data), None)
    if rows.weights is not None and (rows.weights != 1).any():
        raise ValueError("The model's rows have weights, so they are no stream. Pass that first.")
    return rows.values.astype(np.intp), chances


def _read_model(model: Any, argument: str) -> tuple[Labels, Array]:
    belief = read_fitted(model, argument)
    if model.name != "categorical" or "category" not in belief.axes.coords:
        raise ValueError(f"{argument} must be a bayes.categorical, not a {model.name} model.")
    return tuple(belief.axes.coords["category"]), belief.marginals("p").describe(np.empty(0))[:, 0]
