"""A Gaussian with known mean, and a Wishart belief about its precision."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, diagonal, invert_lower, semidefinite_root, square
from priorly.distributions.elliptical import MultivariateT
from priorly.distributions.marginals import Marginals
from priorly.distributions.wishart import Wishart
from priorly.families.base import CONFLICT_TAIL, Declare, Symbols
from priorly.families.gaussian import Gaussian
from priorly.families.moments import Moments
from priorly.families.rows import Rows
from priorly.families.stackable import Stackable
from priorly.results import Draws


@dataclass(frozen=True)
class NormalPrecision(Stackable):
    """precision ~ Wishart(nu, W). ``is_objective`` says that it began as an improper prior."""

    wishart: Wishart
    likelihood: Gaussian
    is_objective: bool = False
    shown_as: str = field(default="wishart", compare=False)
    """The SciPy name of `frozen`, which follows the prior's: or "invwishart", or "invgamma"."""

    def update(self, statistics: Moments) -> Self:
        gap = statistics.distance_from(self._mean)
        wishart = add_scatter(self.wishart, statistics, gap, statistics.weight)
        return replace(self, wishart=wishart)

    def log_normalizer(self) -> Any:
        return self.wishart.log_normalizer()

    def is_improper(self) -> Any:
        return self.is_objective and self.wishart.is_degenerate()

    def why_improper(self) -> str | None:
        return why_data_fall_short(self.wishart, self.wishart.nu) if self.is_objective else None

    def log_density(self, parameters: Draws) -> Draws:
        return {"precision": self.wishart.log_density(parameters["precision_root"])}

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        values, log_slopes = self.likelihood.measured(rows)
        change = self.wishart.log_normalizer_change(powers, values - self._mean)
        return change + powers * (log_slopes - self.wishart.width / 2 * np.log(2 * np.pi))

    def conflict(self, statistics: Moments) -> str | None:
        if self.is_objective:
            return None
        gap = statistics.distance_from(self._mean)
        squares = diagonal(statistics.scatter) + statistics.weight * gap**2
        return spread_conflict(self.wishart, squares, statistics.weight)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        return {"precision_root": self.wishart.draw_roots(rng, size)}

    def marginals(self, name: str) -> Marginals:
        return self.wishart.marginals(name)

    def frozen(self) -> Any:
        nu, scatter = float(self.wishart.nu), square(self.wishart.scatter_root)
        if self.shown_as == "invgamma":
            return stats.invgamma(nu / 2, scale=scatter.item() / 2)
        if self.shown_as == "invwishart":
            return stats.invwishart(nu, scatter)
        return stats.wishart(nu, self.wishart.scale)

    def predictive(self, size: float) -> Any:
        df = self.wishart.column_df
        law = MultivariateT(self._mean, self.wishart.scatter_root / np.sqrt(df), df)
        return self.likelihood.predictive(law)

    def constants(self, guide: Self) -> Draws:
        return root_constants(self.wishart, guide.wishart)

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        return {"precision_root": declare_root(constants, variable, self.wishart.width)}

    @property
    def _mean(self) -> Array:
        return self.likelihood.known["mean"]


def add_scatter(wishart: Wishart, statistics: Moments, gap: Array, gap_weight: Array) -> Wishart:
    """Add the rows' centred scatter, and ``gap_weight × gap gapᵀ`` for their distance."""
    between = (np.sqrt(gap_weight)[..., None] * gap)[..., None]
    return wishart.add(statistics.weight, between, semidefinite_root(statistics.scatter))


def why_data_fall_short(wishart: Wishart, rows: float) -> str | None:
    """Why a scatter that comes from the rows alone gives no proper belief, if it does not."""
    remedy = "or pass a proper prior"
    if wishart.column_df <= 0:
        return (
            f"the reference prior needs more than {rows - wishart.column_df:g} row(s) for "
            f"{wishart.width} column(s), and has {float(rows):g}. Add rows, {remedy}"
        )
    if (column := wishart.singular_column()) is not None:
        return (
            f"column {column} is constant, or the columns before it determine it, so the "
            f"reference prior finds no variance there. Drop that column, {remedy}"
        )
    return None


def spread_conflict(wishart: Wishart, squares: Array, df: Any) -> str | None:
    """Whether the prior's own scatter swamps sums of squares that it could not have produced.

    Data wider than the prior expects soon override it, so only the narrow side does harm.
    """
    own = diagonal(square(wishart.scatter_root))
    tails = special.betainc(df / 2, wishart.column_df / 2, squares / (squares + own))
    # Exact ties come from rounding, and in a few rows they say little about the spread.
    at_fault = (tails * len(own) < CONFLICT_TAIL) & (own > squares) & ((squares > 0) | (df > 10))
    if not at_fault.any():
        return None
    first = np.argmax(at_fault)
    where = f" in column {first}" if len(own) > 1 else ""
    observed, expected = np.sqrt(squares[first] / df), np.sqrt(own[first] / wishart.nu)
    return f"the data's sd{where} is {observed:.4g}, but the prior expects {expected:.4g}"


def root_constants(prior: Wishart, guide: Wishart) -> Draws:
    typical = np.sqrt(np.maximum(guide.bartlett_df - 1, 0.5))
    return {
        "nu": prior.nu,
        "scatter_root": prior.scatter_root,
        "log_normalizer": prior.log_constant(),
        "root_start": typical[:, None] * invert_lower(guide.scatter_root),
        "root_spread": 1 / np.sqrt(2 * guide.bartlett_df),
    }


def declare_root(constants: Symbols, variable: Declare, width: int) -> Any:
    from priorly import symbolic

    start = constants["root_start"]
    prior = symbolic.WishartRoot.dist(
        constants["nu"], constants["scatter_root"], constants["log_normalizer"], start
    )
    transform = symbolic.WhitenedRoot(width, start, constants["root_spread"])
    return variable("precision_root", prior, transform)
