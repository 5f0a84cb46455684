"""The numbers behind the picture of a posterior predictive against the rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from priorly.alerts import ConvergenceError
from priorly.arrays import Array
from priorly.bayes import frozen
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.custom import _read as read_own_rows
from priorly.bayes.readers.base import Batch
from priorly.distributions.drawn import Empirical
from priorly.distributions.mixtures import FrozenMixture
from priorly.distributions.sphere import angles_of
from priorly.distributions.tabulated import smoothed
from priorly.families.base import Transformed
from priorly.families.gaussian import Gaussian
from priorly.families.multinomial import Categorical, Multinomial
from priorly.families.normal_graph import NextRow
from priorly.families.poisson import Poisson
from priorly.families.regression import Linear
from priorly.families.rows import Rows
from priorly.families.spherical import Spherical
from priorly.plots import style
from priorly.plots.observations import (
    Captions,
    Observed,
    plot_categories,
    plot_counts,
    plot_measurements,
)
from priorly.plots.responses import plot_responses
from priorly.results import Axes, interval_tails, read_ci_prob

_NODES = 4096
_GOLDEN = (5**0.5 - 1) / 2
_DRAWS, _RESPONSE_DRAWS = 20_000, 8000
_MOST_CATEGORIES, _MOST_RESPONSES = 24, 2000
_DROPPED = "The model no longer holds its rows: pass data= to see them."


def title_of(belief: Any) -> str:
    rows = f"after {belief.weight:,.10g} row{'s' * (belief.weight != 1)}"
    if belief.weight and hasattr(belief, "evidence") and belief.name in ("binomial", "multinomial"):
        rows += f" with {belief.evidence.statistics.counts.sum():,.10g} trials"
    return f"{belief.name}, {rows if belief.weight else 'before any data'}"


def plot_predictive(belief: Any, index: Any, data: Any, ax: Any) -> Any:
    if frozen.is_frozen(data):
        raise ValueError("data must be rows. A distribution has none to draw.")
    batch = Batch.if_given(data)
    plot = _plot_builtin if isinstance(belief, BuiltinBelief) else _plot_own
    return plot(belief, index, batch, ax)


def _plot_builtin(belief: BuiltinBelief, index: Any, batch: Batch | None, ax: Any) -> Any:
    likelihood = belief.prior.likelihood
    labels = belief.reader.labels or range(likelihood.width)
    column = _locate(labels, index)
    if isinstance(likelihood, Linear):
        return _plot_regression(belief, batch, ax)
    rows, notes = _rows(belief, batch)
    values = rows.values if rows.values.ndim == 1 else rows.values[:, column]
    observed = Observed.of(values, rows.all_weights)
    name = style.shown(labels[column]) if belief.reader.labels else f"column {column}"
    try:
        if isinstance(likelihood, Spherical) and likelihood.width == 2:
            name, law = "Angle in radians", belief.predictive().angle
            observed = Observed.of(angles_of(rows.values, np.mean(law.support())), rows.all_weights)
        elif isinstance(likelihood, Transformed):
            name, law = "Count" if likelihood.is_discrete else "Value", belief.predictive()
        elif isinstance(likelihood, Gaussian | Spherical):
            law = _column_of(belief.predictive(), column)
        else:
            marginals = belief.marginals(*likelihood.dims)
    except (ValueError, ConvergenceError) as error:
        reason = str(error).partition(". ")[0].removesuffix(".") + "."
        return _plot_law(None, observed, _captions(belief, name, [reason]), ax)
    if isinstance(likelihood, Transformed):
        plot = plot_counts if likelihood.is_discrete else plot_measurements
        return plot(law, observed, _captions(belief, name, notes), ax)
    if isinstance(likelihood, Gaussian | Spherical):
        return _plot_law(law, observed, _captions(belief, name, notes), ax)
    if isinstance(likelihood, Categorical) and not isinstance(likelihood, Multinomial):
        seen = belief.evidence.statistics if batch is None else likelihood.statistics(rows)
        means = marginals.describe(np.array([0.5]))[:, 0]
        return _plot_categories(belief, labels, means, seen.counts, column, ax)
    if observed is None:
        rows = Rows(np.zeros(1), sizes=np.array([belief.reader.trials or 1.0]))
    is_poisson = isinstance(likelihood, Poisson)
    law = _Counts.of(marginals.frozen(column), rows, is_poisson)
    counted = f"Count of {name}" if likelihood.width > 1 else "Count" if is_poisson else "Successes"
    quantity = counted + _describe_sizes(law.sizes, is_poisson)
    return plot_counts(law, observed, _captions(belief, quantity, notes), ax)


def _plot_regression(belief: BuiltinBelief, batch: Batch | None, ax: Any) -> Any:
    if batch is not None:
        raise ValueError("A regression draws its own rows. For new ones, use predictive_for.")
    rows, notes = _rows(belief, None)
    rows = rows[rows.all_weights > 0]
    if not len(rows):
        return style.say(ax, title_of(belief), notes or ["There are no rows to predict yet."])
    if (step := math.ceil(len(rows) / _MOST_RESPONSES)) > 1:
        rows, notes = rows[::step], [f"One row in {step:,} is drawn."]
    try:
        law = belief.posterior.predictive(rows.all_sizes)
    except (ValueError, ConvergenceError) as error:
        return style.say(ax, title_of(belief), [str(error)])
    probabilities = np.insert(interval_tails(), 1, 0.5)
    if belief.posterior.is_exact:
        quantiles = law.ppf(probabilities[:, None])
    else:  # Exact quantiles of a mixture for each row would take seconds.
        quantiles = np.quantile(law.rvs(_RESPONSE_DRAWS, 0), probabilities, axis=0)
    return plot_responses(
        rows.values, quantiles, read_ci_prob(), _captions(belief, "Observed", notes), ax
    )


def _rows(belief: BuiltinBelief, batch: Batch | None) -> tuple[Rows, list[str]]:
    likelihood, evidence = belief.prior.likelihood, belief.evidence
    if batch is not None:
        seen = evidence.statistics
        had_exposure = isinstance(likelihood, Poisson) and seen.exposure != seen.weight
        notes = ["Each row of data is taken to have an exposure of 1."] * bool(had_exposure)
        return belief.reader.read(batch)[0], notes
    if (rows := evidence.rows(likelihood)) is None:
        return likelihood.no_rows(), [_DROPPED]
    return rows, ["Evidence that came as a distribution is not drawn."] * bool(evidence.expected)


def _plot_categories(
    belief: Any, labels: Any, predicted: Array, counts: Array, column: int, ax: Any
) -> Any:
    shares = counts / (counts.sum() or 1)
    prominence = np.maximum(predicted, shares)
    prominence[column] = np.inf
    shown = np.sort(np.argsort(-prominence, kind="stable")[:_MOST_CATEGORIES])
    left_out = len(labels) - len(shown)
    notes = [f"{left_out:,} rarer categories are left out."] * bool(left_out)
    names, observed = [labels[place] for place in shown], shares[shown] if counts.any() else None
    captions = _captions(belief, "Category", notes)
    return plot_categories(names, predicted[shown], observed, captions, ax)


def _plot_own(belief: Any, index: Any, batch: Batch | None, ax: Any) -> Any:
    is_dropped = batch is None and belief.batches is None
    notes = [_DROPPED] * is_dropped
    rows = np.empty(0) if is_dropped else read_own_rows(batch) if batch else belief.rows(None)
    if rows.dtype.kind not in "biuf":
        return style.say(ax, title_of(belief), ["Rows that are not numbers cannot be drawn."])
    law, observed, column = None, None, index
    if len(rows):
        table = rows.reshape(len(rows), -1).astype(float)
        column = _locate(range(table.shape[1]), index)
        observed = Observed.of(table[:, column], np.ones(len(table)))
    if belief.update_predictive is None:
        notes.append("This model has no predictive: pass update_predictive= to Bayes.")
    elif (law := _column_of(belief.predictive(), column)) is None:
        notes.append("The predictive cannot be drawn, since it has no rvs.")
    quantity = f"column {column}" if rows.ndim > 1 else "Value"
    return _plot_law(law, observed, _captions(belief, quantity, notes), ax)


def _plot_law(law: Any, observed: Observed | None, captions: Captions, ax: Any) -> Any:
    if law is None and observed is None:
        return style.say(ax, captions.title, captions.notes)
    is_count = isinstance(law, Empirical) or hasattr(law, "pmf")
    return (plot_counts if is_count else plot_measurements)(law, observed, captions, ax)


def _captions(belief: Any, quantity: str, notes: list[str]) -> Captions:
    law = f"{'posterior' if belief.weight else 'prior'} predictive"
    return Captions(title_of(belief), quantity, law, notes)


def _locate(labels: Any, index: Any) -> int:
    return Axes({"a row": ("column",)}, {"column": labels}).locate("a row", index)


def _column_of(law: Any, index: Any) -> Any:
    """One column's law: exact where SciPy has it, and else from draws. None if it has none."""
    law = law.on_cliques if isinstance(law, NextRow) else law
    if isinstance(law, FrozenMixture):
        each = tuple(_column_of(one, index) for one in law.components)
        return FrozenMixture(law.log_weights, each)
    if frozen.is_frozen(law) and not frozen.is_multivariate(law) and not frozen.shape_of(law):
        return law
    if isinstance(law, type(stats.multivariate_normal())):
        column = _locate(range(law.dim), index)
        return stats.norm(law.mean[column], np.sqrt(law.cov[column, column]))
    if isinstance(law, type(stats.multivariate_t())):
        column = _locate(range(law.dim), index)
        return stats.t(law.df, law.loc[column], np.sqrt(law.shape[column, column]))
    if not hasattr(law, "rvs"):
        return None
    shape = frozen.shape_of(law) if hasattr(law, "dist") else ()
    draws = law.rvs(size=(_DRAWS, *shape) if shape else _DRAWS, random_state=0).reshape(_DRAWS, -1)
    draws = draws[:, _locate(range(draws.shape[1]), index)]
    return smoothed(draws) if draws.dtype.kind == "f" else Empirical(draws)


@dataclass(frozen=True)
class _Counts:
    """A count's law, averaged over a lattice of the posterior's quantiles and the rows' sizes.

    That serves any prior, at a cost that grows neither with the rows nor with the counts.
    """

    given: Any
    sizes: Array

    @classmethod
    def of(cls, parameter: Any, rows: Rows, is_poisson: bool) -> "_Counts":
        steps = np.arange(_NODES) + 0.5
        values = parameter.ppf(steps / _NODES)
        sizes = np.quantile(
            rows.all_sizes, steps * _GOLDEN % 1, method="inverted_cdf", weights=rows.all_weights
        )
        if is_poisson:
            return cls(stats.poisson(np.minimum(values * sizes, 1e15)), sizes)
        return cls(stats.binom(sizes.astype(np.int64), values), sizes)

    def cdf(self, counts: Array) -> Array:
        return self.given.cdf(counts[:, None]).mean(axis=1)

    def ppf(self, shares: Array) -> Array:
        draws = self.given.rvs((8, _NODES), random_state=np.random.default_rng(0))
        return np.quantile(draws, shares, method="nearest")


def _describe_sizes(sizes: Array, is_poisson: bool) -> str:
    if np.ptp(sizes):
        return f", at each row's own {'exposure' if is_poisson else 'trials'}"
    size = sizes[0]
    if is_poisson:
        return "" if size == 1 else f", at an exposure of {size:,.6g}"
    return f" in {size:,.0f} trial{'s' * bool(size != 1)}"
