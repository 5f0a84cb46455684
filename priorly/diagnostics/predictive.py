"""Ask whether data that the model simulates resemble the real data in a chosen respect."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from priorly import limits
from priorly.arrays import Array, Seed
from priorly.bayes import Bayes, family_groups
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.readers.base import Batch
from priorly.diagnostics import own_rows
from priorly.diagnostics.beliefs import AnyBelief, read_fitted, require_proper_prior, rows_of
from priorly.diagnostics.named_statistics import NAMED, dispersion
from priorly.diagnostics.tails import require_resolution, tail_area
from priorly.diagnostics.verdict import Verdict
from priorly.families.base import Standalone, Transformed
from priorly.families.gaussian import Gaussian
from priorly.families.rows import Rows
from priorly.inputs import listing, read_generator, read_positive_integer, read_probability
from priorly.progress import Progress
from priorly.results import Axes

_QUICK_VALUES = 20_000_000


@dataclass(frozen=True, repr=False, eq=False)
class PredictiveCheck(Verdict):
    """The result of ``predictive_check``. It is truthy only when ``status`` is ``"passes"``.

    Attributes
    ----------
    statistic : str
        The statistic's name.
    observed : float
        Its value on the data.
    replicates : array of shape (draws,)
        Its value on each simulated data set.
    p_value : float
        Twice the share of replicates at or beyond ``observed``, on the nearer side.
    """

    statistic: str
    group: str
    observed: float
    replicates: Array
    p_value: float
    significance_level: float

    def __repr__(self) -> str:
        low, high = np.quantile(self.replicates, [0.025, 0.975], method="nearest")
        is_beyond_all = not self.replicates.min() <= self.observed <= self.replicates.max()
        return (
            f"{self.status}: the data's {self.statistic} is {self.observed:.4g}, "
            f"{'and' if self else 'but'} 95% of {self.group} predictive replicates have "
            f"{low:.4g} to {high:.4g} (p {'≤' if is_beyond_all else '='} {self.p_value:.2g})."
        )


def predictive_check(
    model: Bayes,
    statistic: str | Callable[[Array], float],
    *,
    column: Any = None,
    group: Literal["posterior", "prior"] = "posterior",
    draws: int = 1000,
    significance_level: float = 0.05,
    random_seed: Seed = None,
    simulate: own_rows.Simulate | None = None,
    data: Any = None,
    weights: Any = None,
    trials: Any = None,
    exposure: Any = None,
    design: Any = None,
    progressbar: bool = True,
) -> PredictiveCheck:
    """Compare a statistic of the data with the same statistic of simulated data.

    Parameters
    ----------
    model : Bayes
    statistic : str or callable
        ``"min"``, ``"max"``, ``"mean"``, ``"median"``, ``"sd"``, ``"zeros"``, ``"skewness"``,
        ``"autocorrelation"`` or ``"dispersion"``, which allows for trials and exposure. Or a
        function from an array of shape (rows,) or (rows, columns) to one number. Categorical rows
        are positions from 0, and binomial rows are successes.
    column : label or int, optional
        The one column to look at. A named statistic needs it if there are several.
    group : {"posterior", "prior"}
        Where the parameters are drawn from.
    draws : int
        The number of simulated data sets. Only a bounded block of them is held at a time.
    significance_level : float
        The check fails at a two-sided p-value below this.
    random_seed : int or Generator, optional
    simulate : callable, optional
        For a family of your own, in place of its ``pymc_model``:
        ``simulate(parameter, rows, rng)`` gives that many rows.
    data, weights, trials, exposure, design : optional
        The rows again, for a model past the row limit.
    progressbar : bool
        Whether long work shows a status line.

    Returns
    -------
    PredictiveCheck

    Examples
    --------
    >>> from priorly import bayes, datasets
    >>> kicks = bayes.poisson().update_posterior(datasets.horse_kicks()["deaths"])
    >>> predictive_check(kicks, "dispersion", random_seed=1)
    passes: the data's dispersion is 1.002, and 95% of posterior predictive replicates have ...
    """
    belief, rng = read_fitted(model), read_generator(random_seed)
    draws = read_positive_integer(draws, "draws")
    level = read_probability(significance_level, "significance_level")
    require_resolution(2, draws, level, "draws")
    if group not in ("posterior", "prior"):
        raise ValueError(f'group must be "posterior" or "prior", not {group!r}.')
    if group == "prior":
        require_proper_prior(belief, "prior predictive")
    rows = rows_of(belief, Batch.if_given(data, weights, trials, exposure, design))
    if (rows.all_weights != 1).any():
        raise ValueError(
            "model has weights that are fractions, or too large to spell out as repeated rows, so "
            "its data cannot be simulated. Check a model of the unweighted rows."
        )
    name, measure = _read_statistic(statistic, column, belief, rows)
    is_count = isinstance(belief, BuiltinBelief) and belief.prior.likelihood.is_discrete
    observed = float(
        measure(rows.values.astype(np.int64 if is_count else rows.values.dtype)[None])[0]
    )
    source = belief if group == "posterior" else belief.unseen()
    is_long = draws * rows.values.size > _QUICK_VALUES
    with Progress(f"Simulating {draws:,} data sets", progressbar and is_long):
        blocks = _simulated(source, rows, draws, rng, own_rows.read_simulate(simulate))
        replicates = np.concatenate([measure(block) for block in blocks]).astype(float)
    if np.isnan(observed) or np.isnan(replicates).any():
        where = "the data" if np.isnan(observed) else f"{np.isnan(replicates).sum()} replicate(s)"
        raise ValueError(f"statistic is NaN for {where}. Make it a number for any data set.")
    return PredictiveCheck(
        name, group, observed, replicates, tail_area(replicates, observed), level
    )


def _has_no_dispersion(belief: AnyBelief) -> bool:
    return isinstance(belief, BuiltinBelief) and isinstance(
        belief.prior.likelihood, Gaussian | Standalone | Transformed
    )


def _simulated(
    belief: AnyBelief,
    rows: Rows,
    draws: int,
    rng: np.random.Generator,
    simulate: own_rows.Simulate | None,
) -> Iterator[Array]:
    """Blocks of shape (draws, rows, ...)."""
    if not isinstance(belief, BuiltinBelief):
        sets = own_rows.replicates(belief, belief.draw(rng, (draws,)), rows.values, rng, simulate)
        return (values[None] for values in sets)
    if simulate is not None:
        raise ValueError("simulate= is for a family of your own. Leave it out for this model.")
    likelihood = belief.prior.likelihood
    limits.require_drawable(draws, likelihood.free_size)
    chain = {name: values[None] for name, values in belief.posterior.draw(rng, (draws,)).items()}
    return family_groups.simulate(likelihood, chain, rows, rng)


def _read_statistic(
    statistic: Any, column: Any, belief: AnyBelief, rows: Rows
) -> tuple[str, Callable[[Array], Array]]:
    """A name, and a function from a block of data sets to one number for each."""
    names = [*NAMED, "dispersion"]
    if not callable(statistic) and not (isinstance(statistic, str) and statistic in names):
        raise ValueError(
            f"statistic must be a function of the rows, or one of {', '.join(names)}; "
            f"not {statistic!r}."
        )
    position = _read_column(column, belief, rows.values)
    if callable(statistic):
        name, reduce = getattr(statistic, "__name__", "<lambda>"), partial(_apply, statistic)
        name = "statistic" if name == "<lambda>" else name
    elif position is None and rows.values.ndim > 1:
        raise ValueError(
            f"statistic {statistic!r} is for one column, and the data have several. "
            "Choose one with column=, or pass a function of the whole table."
        )
    elif statistic != "dispersion":
        name, reduce = statistic, partial(NAMED[statistic])
    elif _has_no_dispersion(belief):
        raise ValueError('statistic "dispersion" is for counts of events or successes. Use "sd".')
    else:
        are_trials = isinstance(belief, BuiltinBelief) and "p" in belief.prior.likelihood.dims
        name, reduce = statistic, partial(dispersion, sizes=rows.all_sizes, are_trials=are_trials)
    name += "" if column is None else f" of {column}"
    return name, lambda block: reduce(block if position is None else block[..., position])


def _read_column(column: Any, belief: AnyBelief, values: Array) -> int | None:
    if column is None:
        return 0 if values.shape[1:] == (1,) else None
    if values.ndim != 2:
        raise ValueError("column= is for rows with several columns. Leave it out for this model.")
    labels = belief.reader.labels if isinstance(belief, BuiltinBelief) else None
    columns = labels or range(values.shape[1])
    try:
        return Axes({"y": ("column",)}, {"column": columns}).locate("y", column)
    except ValueError:
        raise ValueError(
            f"column {column!r} is not in the data. Choose from {listing(columns)}."
        ) from None


def _apply(statistic: Callable[[Array], Any], block: Array) -> Array:
    results = np.array([statistic(values) for values in block])
    if results.size != len(block) or results.dtype.kind not in "biuf":
        raise ValueError(f"statistic must return one number, not {results[0]!r}.")
    return results.ravel()
