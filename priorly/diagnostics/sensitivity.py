"""How far other priors move the posterior."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from priorly.arrays import Array
from priorly.bayes import Bayes
from priorly.bayes.builtin import BuiltinBelief
from priorly.diagnostics.beliefs import (
    AnyBelief,
    distinct_entries,
    holding_rows,
    log_evidence_or_nan,
    read_fitted,
    read_own_data,
)
from priorly.results import interval_tails, summary_table
from priorly.views import Card

if TYPE_CHECKING:
    import pandas as pd

_CURRENT = "current"
_MEDIAN_AND_ONE_SD = special.ndtr([-1.0, 0.0, 1.0])


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Card):
    """The result of ``prior_sensitivity``.

    Attributes
    ----------
    table : DataFrame
        A row for each parameter and prior, with the model's own as ``"current"``. It holds the
        columns of ``summary``; ``shift``, the change of the mean in current posterior sds;
        ``sd_ratio``; and ``log_evidence``, which is NaN under an improper prior. Where a mean or
        an sd does not exist, the median and half the central 68% interval stand in.
    """

    table: "pd.DataFrame"

    @property
    def largest_shift(self) -> float:
        """The furthest that any prior moves any parameter, in current posterior sds."""
        return float(self.table["shift"].abs().max())

    def __repr__(self) -> str:
        parameter, prior = self.table["shift"].abs().idxmax()
        return (
            f"The largest shift is {self.largest_shift:.2g} posterior sds, of {parameter} under "
            f"{prior!r}.\n{self.table.to_string(float_format='{:.4g}'.format, max_rows=60)}"
        )


def prior_sensitivity(
    model: Bayes,
    priors: Sequence[Any] | Mapping[Any, Any],
    *,
    var_names: str | Iterable[str] | None = None,
    ci_prob: float | None = None,
    data: Any = None,
) -> Sensitivity:
    """One table of how far each of several priors moves the answer.

    Parameters
    ----------
    model : Bayes
        It does not change.
    priors : list or dict
        Anything that ``prior=`` takes. A dict names them; a list numbers them from 0.
    var_names : str or list of str, optional
        The parameters to show. By default all of the likelihood's.
    ci_prob : float, optional
        The probability of the equal-tailed intervals.
        By default, ArviZ's ``rcParams["stats.ci_prob"]``.
    data : array-like, optional
        The rows again, for a family of your own past the row limit.

    Returns
    -------
    Sensitivity

    Examples
    --------
    >>> from scipy import stats
    >>> from priorly import bayes
    >>> births = bayes.binomial().update_posterior(437, trials=980)
    >>> found = prior_sensitivity(births, {"firm": stats.beta(97, 103)})
    >>> print(round(found.largest_shift, 2))
    0.41
    """
    import pandas as pd

    current, tails = read_fitted(model), interval_tails(ci_prob)
    batch = read_own_data(data, current)
    current = holding_rows(current, batch)
    if var_names is None and isinstance(current, BuiltinBelief):
        var_names = current.prior.likelihood.dims
    names = current.axes.select(var_names)
    probabilities = np.concatenate([tails, _MEDIAN_AND_ONE_SD])
    baseline = {name: current.marginals(name).describe(probabilities) for name in names}

    def table_of(belief: AnyBelief) -> "pd.DataFrame":
        shared = [name for name in names if name in belief.axes.dims]
        if not shared:
            raise ValueError("it is about other parameters. Give a prior on the model's own.")
        parts = []
        for name in shared:
            described = baseline[name]
            if belief is not current:
                described = belief.marginals(name).describe(probabilities)
            part = summary_table({name: described[:, :4]}, belief.axes, ci_prob)
            part["shift"], part["sd_ratio"] = _movement(baseline[name], described)
            parts.append(part.iloc[distinct_entries(belief.axes, name)])
        return pd.concat(parts).assign(
            log_evidence=log_evidence_or_nan(holding_rows(belief, batch))
        )

    tables = {_CURRENT: table_of(current)}
    for label, prior in _read_priors(priors).items():
        try:
            tables[label] = table_of(current.with_prior(prior))
        except ValueError as error:
            raise ValueError(f"priors has a fault in {label!r}: {error}") from error
    table = pd.concat(tables, names=["prior", "parameter"]).swaplevel()
    order = tables[_CURRENT].index.get_indexer(table.index.get_level_values("parameter"))
    return Sensitivity(table.iloc[np.argsort(order, kind="stable")])


def _read_priors(priors: Any) -> Mapping[str, Any]:
    if not isinstance(priors, Mapping | list | tuple) or not priors:
        raise ValueError("priors must be a list of one or more priors, or a dict of them by name.")
    if not isinstance(priors, Mapping):
        return {f"prior {position}": prior for position, prior in enumerate(priors)}
    if _CURRENT in priors:
        raise ValueError(f"priors cannot use the name {_CURRENT!r}, which the model's own has.")
    return {str(label): prior for label, prior in priors.items()}


def _movement(before: Array, after: Array) -> tuple[Array, Array]:
    has_moments = np.isfinite(before[:, :2]).all(axis=1) & np.isfinite(after[:, :2]).all(axis=1)

    def centre_and_spread(described: Array) -> Array:
        low, median, high = described[:, -3:].T
        return np.where(has_moments, described[:, :2].T, [median, (high - low) / 2])

    (centre, spread), (new_centre, new_spread) = map(centre_and_spread, (before, after))
    # A graph's zeros have no spread.
    is_fixed = (spread == 0) & (new_spread == 0) & (new_centre == centre)
    with np.errstate(invalid="ignore", divide="ignore"):
        shifts, ratios = (new_centre - centre) / spread, new_spread / spread
    return np.where(is_fixed, 0, shifts), np.where(is_fixed, 1, ratios)
