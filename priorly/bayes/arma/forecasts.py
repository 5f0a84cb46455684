"""Simulate the rows to come, and put them in a table or a picture."""

from typing import TYPE_CHECKING, Any

import numpy as np

from priorly import limits
from priorly.arrays import Array, Seed
from priorly.bayes.arma import dates
from priorly.bayes.arma.belief import SeriesBelief
from priorly.distributions.unit_lindley import draw_shares, to_shares
from priorly.inputs import read_generator, read_positive_integer
from priorly.plots.forecasts import plot_forecast
from priorly.results import Axes, describe_draws, interval_tails, read_ci_prob, summary_table

if TYPE_CHECKING:
    import pandas as pd

PATHS = 10_000
_SHOWN_ROWS, _SHOWN_DRAWS = 200, 4000


def draw_paths(
    belief: SeriesBelief, steps: Any, design: Any, draws: Any, random_seed: Seed
) -> tuple[Array, Any]:
    """Shares of shape (draws, steps), and the labels of the steps if they have any."""
    recursion, count = belief.recursion, read_positive_integer(draws, "draws")
    if steps is not None or design is None:
        steps = read_positive_integer(1 if steps is None else steps, "steps")
        limits.require_drawable(count, steps)
    table = belief.read_design(design, steps, "steps")
    if not len(table):
        raise ValueError("design has no rows. Pass one for each step.")
    limits.require_drawable(count, len(table) + recursion.size)
    dates.require_time_order(belief.index, table.index, "design")
    # Not the stream that proposed the posterior's points.
    rng = read_generator(belief.sampling.seed + 1 if random_seed is None else random_seed)
    rng = belief.fold_into(rng)
    paths = recursion.simulate(belief.posterior.draw(rng, count), table.values, rng)
    index = dates.following(belief.index, len(table)) if table.index is None else table.index
    return to_shares(paths), index


def forecast_table(
    belief: SeriesBelief, paths: Array, index: Any, ci_prob: float | None
) -> "pd.DataFrame":
    steps = range(belief.weight, belief.weight + paths.shape[1])
    described = {"y": describe_draws(paths[None], interval_tails(ci_prob))}
    table = summary_table(described, Axes({"y": ("row",)}, {"row": steps}), ci_prob)
    return table.set_axis(steps if index is None else index)


def plot_series(belief: SeriesBelief, steps: Any, design: Any, ax: Any) -> Any:
    import pandas as pd

    recursion, rng = belief.recursion, np.random.default_rng(0)
    first = len(recursion) - min(len(recursion), _SHOWN_ROWS)
    blocks = recursion.residuals(belief.posterior.evenly(_SHOWN_DRAWS))
    logits = [recursion.logits[rows, None] - r for rows, r in blocks if rows.stop > first]
    fitted = _mean_and_interval(draw_shares(np.vstack(logits)[-_SHOWN_ROWS:].T, rng))
    ahead, index = np.empty((0, 3)), belief.index
    if steps is not None or design is not None:
        paths, later = draw_paths(belief, steps, design, PATHS, None)
        ahead = _mean_and_interval(paths)
        # A design that counts its own rows from 0 does not say when they are.
        is_own = later is not None and index is not None and not later.isin(index).any()
        later = later if is_own and later.dtype == index.dtype else None
        index = dates.joined(index, belief.weight, later, len(ahead))
    index = pd.RangeIndex(belief.weight + len(ahead)) if index is None else index
    shares = belief.rows[-_SHOWN_ROWS:, 0]
    title = belief.name + f", the last {_SHOWN_ROWS} of {belief.weight:,} rows" * (
        belief.weight > _SHOWN_ROWS
    )
    return plot_forecast(
        index[belief.weight - len(shares) :], shares, fitted, ahead, read_ci_prob(), title, ax
    )


def _mean_and_interval(draws: Array) -> Array:
    return describe_draws(draws[None], interval_tails())[:, [0, 2, 3]]
