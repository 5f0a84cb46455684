"""Ask whether the prior could have produced the data."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from priorly.arrays import Array, Seed
from priorly.bayes import Bayes
from priorly.bayes.custom import CustomBelief
from priorly.bayes.readers.base import Batch
from priorly.diagnostics import own_rows
from priorly.diagnostics.beliefs import (
    AnyBelief,
    is_sampled,
    read_fitted,
    require_proper_prior,
    rows_of,
)
from priorly.diagnostics.conflict_tails import Tail, family_tails, simulated_tail
from priorly.diagnostics.tails import require_resolution
from priorly.diagnostics.verdict import Verdict
from priorly.families.lognormal import LogNormal
from priorly.inputs import read_generator, read_positive_integer, read_probability
from priorly.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

_SIMULATIONS, _SLOW_SIMULATIONS = 10_000, 1_000


@dataclass(frozen=True, repr=False, eq=False)
class Conflict(Verdict):
    """The result of ``prior_data_conflict``. It is truthy when the check passes: no conflict.

    Attributes
    ----------
    table : DataFrame
        For each statistic: its ``observed`` value, the median that the prior ``expected``, its
        ``p_value``, and whether the ``method`` was ``"exact"`` or ``"simulation"``.
    simulations : int
        How many are behind each simulated p-value, which is at least 1 / (simulations + 1).
    """

    table: "pd.DataFrame"
    significance_level: float
    simulations: int

    @property
    def p_value(self) -> float:
        """The smallest in the table, times the number of statistics."""
        return min(1.0, float(self.table["p_value"].min() * len(self.table)))

    def __repr__(self) -> str:
        row = self.table.iloc[self.table["p_value"].argmin()]
        finding = "the data are plausible under the prior" if self else "prior and data conflict"
        is_floor = row["method"] == "simulation" and row["p_value"] <= 1 / (self.simulations + 1)
        return (
            f"{self.status}: {finding} (p {'≤' if is_floor else '='} {self.p_value:.2g}). "
            f"The data have {row.name} "
            f"{row['observed']:.6g}, where the prior expects about {row['expected']:.6g}."
        )


def prior_data_conflict(
    model: Bayes,
    *,
    significance_level: float = 0.01,
    simulations: int | None = None,
    random_seed: Seed = None,
    simulate: own_rows.Simulate | None = None,
    data: Any = None,
    progressbar: bool = True,
) -> Conflict:
    """Prior predictive tail probabilities of the sufficient statistics.

    This is Evans and Moshonov's check: the chance, under the prior, of statistics no more probable
    than those seen. It tests the prior, where ``predictive_check`` tests the likelihood. A
    built-in model needs no rows for it. For a family of your own, the statistics are the posterior
    medians, which depend on the data through the sufficient statistics alone.

    Parameters
    ----------
    model : Bayes
        With a proper prior.
    significance_level : float
        The check fails at a p-value below this, corrected for the number of statistics.
    simulations : int, optional
        Where there is no closed form. By default 10,000. For a sampled prior or a family of your
        own, which simulate slowly, it is 1,000, or more if there are many statistics.
    random_seed : int or Generator, optional
    simulate : callable, optional
        For a family of your own, in place of its ``pymc_model``:
        ``simulate(parameter, rows, rng)`` gives that many rows.
    data : array-like, optional
        The rows again, for a family of your own past the row limit.
    progressbar : bool
        Whether long work shows a status line.

    Returns
    -------
    Conflict

    Examples
    --------
    >>> from scipy import stats
    >>> from priorly import bayes
    >>> model = bayes.binomial(prior=stats.beta(20, 80)).update_posterior(42, trials=100)
    >>> prior_data_conflict(model)
    fails: prior and data conflict (p = 0.00...). The data have successes 42, where the prior
    expects about 20.
    """
    import pandas as pd

    belief, rng = read_fitted(model), read_generator(random_seed)
    require_proper_prior(belief, "prior predictive")
    level = read_probability(significance_level, "significance_level")
    if simulations is None:
        simulations = _default_simulations(belief, level)
    count = read_positive_integer(simulations, "simulations")
    if isinstance(belief, CustomBelief):
        rows = rows_of(belief, Batch.if_given(data)).values
        with Progress(f"Simulating {count:,} data sets", progressbar):
            tails = _own_tails(belief, rows, count, rng, own_rows.read_simulate(simulate))
    elif simulate is not None or data is not None:
        raise ValueError("simulate= and data= are for a family of your own. Leave them out.")
    else:
        labels = belief.reader.labels or range(belief.prior.likelihood.width)
        if isinstance(belief.prior.likelihood, LogNormal):
            labels = ("log(data)",)
        tails = family_tails(belief.prior, belief.evidence.statistics, labels, count, rng)
    if any(tail.method == "simulation" for tail in tails):
        require_resolution(len(tails), count, level, "simulations")
    return Conflict(pd.DataFrame(tails).set_index("statistic"), level, count)


def _default_simulations(belief: AnyBelief, level: float) -> int:
    if isinstance(belief, CustomBelief):
        statistics = sum(math.prod(belief.axes.shape(name)) for name in belief.axes.dims)
    elif is_sampled(belief):
        statistics = 2 * belief.prior.likelihood.width
    else:
        return _SIMULATIONS
    # Twice the fewest that could fail the check.
    return int(np.clip(2 * statistics / level, _SLOW_SIMULATIONS, _SIMULATIONS))


def _own_tails(
    belief: CustomBelief,
    rows: Array,
    count: int,
    rng: np.random.Generator,
    simulate: own_rows.Simulate | None,
) -> list[Tail]:
    unseen, axes = belief.unseen(), belief.axes

    def medians(posterior: CustomBelief) -> Array:
        half = np.array([0.5])
        return np.concatenate(
            [posterior.marginals(name).describe(half)[:, 2] for name in axes.dims]
        )

    sets = own_rows.replicates(belief, unseen.draw(rng, (count,)), rows, rng, simulate)
    simulated = np.array([medians(unseen.updated(Batch(values))) for values in sets])
    names = [f"posterior median of {entry}" for name in axes.dims for entry in axes.entries(name)]
    return list(map(simulated_tail, names, medians(belief), simulated.T, strict=True))
