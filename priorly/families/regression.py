"""A linear regression, with a normal-inverse-gamma belief about its coefficients and sd."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special, stats

from priorly.arrays import Array, kept_digits, root_of_sum
from priorly.distributions.marginals import Marginals, ScipyMarginals
from priorly.distributions.normal_inverse_gamma import (
    NormalInverseGamma,
    Quadratic,
    log_sd_normalizer,
)
from priorly.distributions.one_number import OnePerRow
from priorly.distributions.wishart import Wishart
from priorly.distributions.wishart_entries import inverse_chi
from priorly.families.base import CONFLICT_TAIL, Declare, Family, Simulated, Standalone, Symbols
from priorly.families.factors import Factor
from priorly.families.normal_precision import spread_conflict
from priorly.families.rows import GroupedRows, Rows
from priorly.results import Draws


@dataclass(frozen=True)
class Linear(Standalone):
    """y ~ Normal(design @ coef, sd). The design is the rows' ``sizes``."""

    columns: int
    sd: float | None = None
    is_discrete: ClassVar[bool] = False

    @property
    def width(self) -> int:
        return self.columns

    @property
    def dims(self) -> Mapping[str, tuple[str, ...]]:
        return {"coef": ("feature",)} | ({} if self.sd else {"sd": ()})

    @property
    def free_size(self) -> int:
        return self.columns + (not self.sd)

    @property
    def known(self) -> Draws:
        return {"sd": np.asarray(self.sd)} if self.sd else {}

    def no_rows(self) -> Rows:
        return Rows(np.empty(0), sizes=np.empty((0, self.columns)))

    def statistics(self, rows: Rows) -> Factor:
        return Factor.of_groups(rows) if isinstance(rows, GroupedRows) else Factor.of(rows)

    def pool(self, statistics: Factor) -> Rows:
        weight = statistics.weight / (self.columns + 1)
        table = statistics.root.T / np.sqrt(weight or 1)
        return Rows(table[:, -1], np.full(len(table), weight), table[:, :-1])

    def log_likelihood(self, parameters: Draws, rows: Rows) -> Array:
        means, sd = self.predicted(parameters, rows.all_sizes)
        return -(((rows.values - means) / sd) ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * sd)

    def simulate(self, parameters: Draws, sizes: Array, rng: np.random.Generator) -> Array:
        return rng.normal(*self.predicted(parameters, sizes))

    def predicted(self, parameters: Draws, design: Array) -> tuple[Array, Array]:
        """Means of shape (draws, rows), and sds that broadcast with them."""
        return parameters["coef"] @ design.T, (parameters | self.known)["sd"][..., None]

    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        import pymc as pm

        return pm.Normal.dist(sizes @ parameters["coef"], parameters["sd"], size=rows)

    def objective(self) -> Family:
        nothing = Quadratic(-float(self.columns), self.no_statistics().root)
        return Regression(nothing, Linear(self.columns), is_objective=True)

    def profile(self, statistics: Factor, name: str, entry: int) -> Any:
        if self.objective().update(statistics).why_improper():
            return None
        fit = Quadratic(statistics.weight - 1, statistics.root)
        if self.sd:
            return stats.norm(fit.mean[entry], self.sd * np.linalg.norm(fit.spread[entry]))
        return _marginals(fit, name).frozen(entry)

    def simulate_totals(
        self, parameters: Draws, statistics: Any, labels: Sequence[Any], rng: np.random.Generator
    ) -> Iterator[Simulated]:
        seen, df = Quadratic(0, statistics.root), statistics.weight - self.columns
        effects, sd = self.predicted(parameters, seen.precision_root.T)
        # With too few rows to fit every coefficient, any fixed choice among the fits will do.
        units = np.maximum(np.linalg.norm(seen.precision_root, axis=1), np.finfo(float).tiny)
        fit = np.linalg.pinv(seen.precision_root / units[:, None], rtol=1e-12) / units
        estimates, found = rng.normal(effects, sd) @ fit, statistics.root[-1, :-1] @ fit
        names = (f"fitted coef[{label}]" for label in labels)
        yield from zip(names, found, estimates.T, strict=True)
        if not self.sd and self.objective().update(statistics).why_improper() is None:
            spreads = sd[:, 0] * np.sqrt(rng.chisquare(df, len(sd)) / df)
            yield "residual sd", float(seen.residual / np.sqrt(df)), spreads


@dataclass(frozen=True)
class Regression(Family):
    """``is_objective`` says that it began as the reference prior, 1 / sd."""

    quadratic: Quadratic
    likelihood: Linear
    is_objective: bool = False

    def update(self, statistics: Factor) -> Self:
        root = root_of_sum(statistics.root, self.quadratic.root)
        return replace(self, quadratic=Quadratic(self.quadratic.df + statistics.weight, root))

    def log_normalizer(self) -> Any:
        return self.quadratic.log_normalizer()

    def why_improper(self) -> str | None:
        if not self.is_objective:
            return None
        width, remedy = self.likelihood.width, "or pass a proper prior"
        if self.quadratic.df <= 0:
            return (
                f"the reference prior needs more rows than the design's {width} column(s), and "
                f"has {self.quadratic.df + width:g}. Add rows, {remedy}"
            )
        column = Wishart(0, self.quadratic.root).singular_column()
        if column == width:
            return f"the design fits the response exactly, so sd could be 0. Add rows, {remedy}"
        if column is not None:
            return (
                f"column {column} of the design is zero, or the columns before it determine it. "
                f"Drop that column, {remedy}"
            )
        return None

    def log_density(self, parameters: Draws) -> Draws:
        coef, sd = parameters["coef"], parameters["sd"]
        if self.quadratic.df <= 0:
            return {"coef": np.zeros_like(sd), "sd": -np.log(sd)}
        return self.quadratic.log_terms(coef, sd)

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        means, leverages = self._at(rows.all_sizes)
        df, residual = self.quadratic.df, self.quadratic.residual
        widening = kept_digits(1 + powers * leverages, 1)
        growth = kept_digits(1 + powers * ((rows.values - means) / residual) ** 2 / widening, 1)
        after = log_sd_normalizer(
            np.where(df + powers > 0, df + powers, np.nan), residual * growth**0.5
        )
        change = after - log_sd_normalizer(df, residual)
        return change - (np.log(widening) + powers * np.log(2 * np.pi)) / 2

    def conflict(self, statistics: Factor) -> str | None:
        if self.is_objective:
            return None
        prior, own = self.quadratic, Quadratic(0, statistics.root)
        df, width = max(0.0, statistics.weight - self.likelihood.width), self.likelihood.width
        # Given what the rows' own fit leaves, their distance from the prior's follows an F law.
        within = prior.residual**2 + own.residual**2
        share = min(1.0, within / self.update(statistics).quadratic.residual ** 2)
        if share < 0.9 and special.betainc((prior.df + df) / 2, width / 2, share) < CONFLICT_TAIL:
            return "the data's coefficients lie far from the prior's mean"
        of_variance = Wishart(prior.df, prior.residual.reshape(1, 1))
        return spread_conflict(of_variance, own.residual.reshape(1) ** 2, df) if df else None

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        return self.quadratic.draw(rng, size)

    def marginals(self, name: str) -> Marginals:
        return _marginals(self.quadratic, name)

    def frozen(self) -> NormalInverseGamma:
        return NormalInverseGamma.of(self.quadratic)

    def predictive(self, size: Any) -> Any:
        """``size`` is a design. The law has one entry for each of its rows."""
        (means, leverages), df = self._at(size), self.quadratic.df
        scales = self.quadratic.residual * np.sqrt((1 + leverages) / df)
        return OnePerRow(stats.t(df, means, scales))

    def constants(self, guide: Self) -> Draws:
        prior, after = self.quadratic, guide.quadratic
        if is_proper := prior.df > 0:
            centre, root = prior.mean, prior.precision_root.T
        else:
            centre, root = after.mean, np.eye(self.likelihood.width)
        return {
            "df": prior.df,
            "residual": prior.residual,
            "log_normalizer": log_sd_normalizer(prior.df, prior.residual) if is_proper else 0.0,
            "centre": centre,
            "root": root,
            "worth": float(is_proper),
            "shift": after.mean,
            "spread": root_of_sum(after.spread) * root[0, 0],
            "sd_shift": np.log(after.residual / np.sqrt(after.df)),
            "sd_spread": np.sqrt(special.polygamma(1, after.df / 2)) / 2,
        }

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        import pymc as pm

        from priorly import symbolic
        from priorly.symbolic.regression import InverseChi, WhitenedBySd

        c, log = constants, pm.distributions.transforms.log
        of_sd = InverseChi.dist(c["df"], c["residual"], c["log_normalizer"], c["sd_shift"].exp())
        sd = variable("sd", of_sd, symbolic.Whitened(c["sd_shift"], c["sd_spread"], log))
        of_coef = symbolic.NormalByRoot.dist(c["centre"], c["root"] / sd, c["worth"], c["shift"])
        return {"coef": variable("coef", of_coef, WhitenedBySd(c["shift"], c["spread"])), "sd": sd}

    def _at(self, design: Array) -> tuple[Array, Array]:
        """The mean response at each row, and that mean's variance at an sd of 1."""
        whitened = design @ self.quadratic.spread
        return design @ self.quadratic.mean, np.einsum("...i,...i", whitened, whitened)


def _marginals(quadratic: Quadratic, name: str) -> Marginals:
    df, residual = quadratic.df, quadratic.residual
    if name == "sd":
        return ScipyMarginals(inverse_chi, (df,), scale=residual)
    scale = np.linalg.norm(quadratic.spread, axis=-1) * residual / np.sqrt(df)
    return ScipyMarginals(stats.t, (df,), quadratic.mean, scale)
