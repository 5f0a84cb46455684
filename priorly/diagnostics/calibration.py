"""Simulation-based calibration: a right posterior ranks the truth uniformly."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from priorly import limits
from priorly.arrays import Array, Seed
from priorly.bayes import Bayes
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.readers.base import Batch, read_amounts
from priorly.diagnostics import own_rows
from priorly.diagnostics.beliefs import read_belief, require_proper_prior
from priorly.diagnostics.rank_plot import plot_ranks
from priorly.diagnostics.ranks import POSTERIOR_DRAWS, Ranks, family_ranks, own_ranks
from priorly.diagnostics.uniformity import Uniformity
from priorly.inputs import Table, read_generator, read_positive_integer
from priorly.mcmc.verification import FALSE_ALARM_RATE
from priorly.progress import Progress
from priorly.views import Card

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_SIMULATIONS = 30
_MOST_LOST_SHARE = 0.02


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Card):
    """The result of ``simulation_based_calibration``. It is truthy only when it passes.

    Attributes
    ----------
    table : DataFrame
        For each test quantity: the ``p_value`` of its ranks' uniformity, the ``coverage`` of the
        truth by central 90% intervals, the ``mean_rank`` from 0 to 1, and whether it ``passes``.
    ranks : DataFrame
        For each simulation and quantity, how many of 99 posterior draws lay below the truth.
    doubts : tuple of str
        Why the run cannot vouch for the model, if it cannot.
    """

    name: str
    table: "pd.DataFrame"
    ranks: "pd.DataFrame"
    doubts: tuple[str, ...]

    @property
    def p_value(self) -> float:
        """The smallest in the table, times the number of quantities."""
        return min(1.0, float(self.table["p_value"].min() * len(self.table)))

    @property
    def status(self) -> Literal["passes", "fails", "inconclusive"]:
        """A right update fails in at most one run of 1,000."""
        if not self.table["passes"].all():
            return "fails"
        return "inconclusive" if self.doubts else "passes"

    def plot(self, ax: Any = None) -> Any:
        """Draw each quantity's rank cdf less the uniform one, and return the axes.

        A line leaves the band if and only if its quantity fails. A hump means that the posterior
        is too high, and a dip too low. A hump then a dip means too narrow; the reverse, too wide.
        """
        order = np.argsort(self.table["p_value"].to_numpy(), kind="stable")
        test = Uniformity(len(self.ranks), POSTERIOR_DRAWS + 1)
        title = f"Calibration of {self.name}: {self.status}"
        ranks, names = self.ranks.to_numpy()[:, order], list(self.table.index[order])
        return plot_ranks(ranks, names, title, test, FALSE_ALARM_RATE / len(order), ax)

    def __bool__(self) -> bool:
        return self.status == "passes"

    def __repr__(self) -> str:
        if self.status == "inconclusive":
            return f"inconclusive: {' and '.join(self.doubts)}."
        run = f"{len(self.ranks):,} simulations (p = {self.p_value:.2g})"
        if self:
            return f"passes: the ranks of {len(self.table)} quantities are uniform over {run}."
        worst = self.table.iloc[self.table["p_value"].argmin()]
        return (
            f"fails: the ranks of {worst.name} are not uniform over {run}. Its 90% intervals hold "
            f"the truth {worst['coverage']:.0%} of the time, and on average "
            f"{worst['mean_rank']:.0%} of the posterior lies below the truth."
        )


def simulation_based_calibration(
    model: Bayes,
    rows: int = 10,
    simulations: int = 1000,
    *,
    trials: Any = None,
    exposure: Any = None,
    design: Any = None,
    simulate: own_rows.Simulate | None = None,
    random_seed: Seed = None,
    progressbar: bool = True,
) -> Calibration:
    """Test an update on data simulated from the model's own prior.

    Each simulation draws a truth from the prior and rows from the truth, updates the prior, and
    ranks the truth among posterior draws. Every scalar is tested, and so are quantities that
    depend on the data, without which an update that ignored the data would pass.

    Parameters
    ----------
    model : Bayes
        With a proper prior. What it has seen is not counted, and it does not change.
    rows : int
        In each simulated data set. With few rows, a mistake in the prior's part shows best.
    simulations : int
        For a non-conjugate prior, each costs one MCMC run.
    trials, exposure : number or array of shape (rows,), optional
        By default the kernel's trials, or else those of the rows seen, or else 1.
    design : array-like, optional
        For a regression. Its rows are repeated or cut to ``rows``. By default, those seen.
    simulate : callable, optional
        ``simulate(parameter, rows, rng)`` gives that many rows. ``parameter`` is the true value,
        or a dict if there are several. A family of your own needs this or a ``pymc_model``.
    random_seed : int or Generator, optional
    progressbar : bool
        Whether to show a status line.

    Returns
    -------
    Calibration

    Examples
    --------
    >>> from scipy import stats
    >>> from priorly import bayes
    >>> model = bayes.poisson(prior=stats.gamma(1))
    >>> simulation_based_calibration(model, random_seed=1, progressbar=False)
    passes: the ranks of 2 quantities are uniform over 1,000 simulations (p = ...).
    """
    belief, rng = read_belief(model), read_generator(random_seed)
    rows = read_positive_integer(rows, "rows")
    count = read_positive_integer(simulations, "simulations")
    simulate = own_rows.read_simulate(simulate)
    given = Batch(None, None, trials, exposure, design, "simulate's result")
    require_proper_prior(belief, "truths to simulate from")
    with Progress(f"Calibrating on {count:,} simulations", progressbar):
        if isinstance(belief, BuiltinBelief):
            limits.require_drawable(count, belief.prior.likelihood.free_size)
            sizes = _read_sizes(belief, rows, given)
            ranks = family_ranks(belief, given, sizes, count, rng, simulate)
        elif any(size is not None for size in given.per_row.values()):
            raise ValueError(
                "A family of your own takes no trials=, exposure= or design=. Put them in a column."
            )
        else:
            ranks = own_ranks(belief, rows, count, rng, simulate)
        return _judge(belief.name, ranks, count)


def _read_sizes(belief: BuiltinBelief, rows: int, batch: Batch) -> Array:
    reader = belief.reader
    given, seen = reader.size_given(batch), belief.evidence.rows(belief.prior.likelihood)
    if given is None and seen and not reader.trials:
        return seen.all_sizes[np.arange(rows) % len(seen)]
    if reader.size_argument == "design":
        design = reader.read_size(batch)
        return design[np.arange(rows) % len(design)]
    if given is None:
        return np.full(rows, float(reader.trials or 1))
    simulated = Table(np.zeros((rows, 1)), "each simulation")
    sizes = read_amounts(given, str(reader.size_argument), simulated)
    if batch.trials is not None and (sizes % 1).any():
        raise ValueError("trials must be whole numbers. Round them.")
    return np.broadcast_to(sizes, rows)


def _judge(name: str, ranks: Ranks, attempts: int) -> Calibration:
    import pandas as pd

    values, levels = ranks.values, POSTERIOR_DRAWS + 1
    doubts = []
    if (lost := attempts - len(values)) > _MOST_LOST_SHARE * attempts:
        doubts.append(f"the sampler did not converge in {lost:,} of {attempts:,} simulations")
    if len(values) < _FEWEST_SIMULATIONS:
        doubts.append(f"fewer than {_FEWEST_SIMULATIONS} simulations can show little")
    test, shares = Uniformity(len(values), levels), pd.DataFrame((values + 0.5) / levels)
    table = pd.DataFrame(
        {
            "p_value": [test.p_value(column) for column in values.T],
            "coverage": ((shares - 0.5).abs() < 0.45).mean().to_numpy(),
            "mean_rank": shares.mean().to_numpy(),
        },
        index=pd.Index(ranks.quantities, name="quantity"),
    )
    table["passes"] = table["p_value"] >= FALSE_ALARM_RATE / len(table)
    return Calibration(name, table, pd.DataFrame(values, columns=table.index), tuple(doubts))
