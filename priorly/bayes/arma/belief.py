"""The immutable state of a `UnitLindleyARMA`: its settings, its rows, and their posterior."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from priorly import limits
from priorly.alerts import ConvergenceError
from priorly.arrays import Array
from priorly.bayes import frozen
from priorly.bayes.any_prior import Sampling
from priorly.bayes.arma import dates
from priorly.bayes.arma.peaks import Place, Surface
from priorly.bayes.arma.recursion import FREE, Recursion
from priorly.bayes.readers.base import Batch
from priorly.bayes.shares import SHARES
from priorly.distributions.drawn import DrawnMarginals
from priorly.distributions.seeding import fold_data
from priorly.inputs import Labels, Table, read_covariates, unpack
from priorly.inputs.column_names import get_column_name
from priorly.inputs.tables import require_same_order
from priorly.mcmc import sampler
from priorly.mcmc.importance import by_growing_mixture
from priorly.mcmc.verification import Verification, judge
from priorly.progress import Progress
from priorly.results import Axes, unflatten

MOST_ORDER, MOST_COLUMNS, MOST_ROWS = 24, 50, 200_000
_SPARE_ROWS = 5


@dataclass(frozen=True)
class Weighted:
    """Points that stand for the posterior. ``weights`` sum to 1."""

    points: Array
    weights: Array
    source: str

    @property
    def effective_size(self) -> float:
        return float(1 / (self.weights @ self.weights))

    def evenly(self, count: int, offset: float = 0.5) -> Array:
        """Points of equal weight, by systematic resampling."""
        marks = (np.arange(count) + offset) / count
        return self.points[np.cumsum(self.weights[:-1]).searchsorted(marks)]

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        return rng.permutation(self.evenly(count, rng.random()))


@dataclass(frozen=True, eq=False)
class SeriesBelief:
    """``rows`` has the shares, and then the design, whose columns are ``labels``.

    ``column_name`` is the name of the shares, if they came with one.
    """

    p: int
    q: int
    start: str
    sampling: Sampling
    rows: Array = field(default_factory=lambda: np.empty((0, 1)))
    index: Any = None
    labels: Labels | None = None
    column_name: str | None = None

    @property
    def name(self) -> str:
        return f"unit-Lindley ARMA({self.p}, {self.q})"

    @property
    def weight(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> int:
        return self.rows.shape[1] - 1

    @property
    def first_modelled(self) -> int:
        return self.p if self.start == "rows" else 0

    @property
    def fewest_rows(self) -> int:
        return self.first_modelled + 1 + self.columns + self.p + self.q + _SPARE_ROWS

    def read(self, batch: Batch) -> Table:
        """Rows that follow those so far, each beside its design. The columns are the design's."""
        if frozen.is_frozen(batch.data):
            raise ValueError(
                f"{batch.argument} is a distribution. Pass the series' rows, in order."
            )
        replace(SHARES, column_name=self.column_name).require_same_column(batch)
        table, rows, _ = SHARES.read_with_table(replace(batch, design=None))
        if not len(table):
            return Table(self.rows[:0], batch.argument, index=table.index)
        dates.require_time_order(self.index, table.index, batch.argument)
        design = self.read_design(batch.design, len(table), batch.argument)
        require_same_order(design, table)
        values = np.column_stack([rows.values, design.values])
        return Table(values, batch.argument, design.columns, table.index, is_private=True)

    def read_design(self, design: Any, count: int | None, of: str) -> Table:
        """One row for each of the ``count`` that the argument ``of`` has, if that is known."""
        if self.weight and (design is None) == bool(self.columns):
            if self.columns:
                raise ValueError("The earlier rows came with design=, so these need it too.")
            raise ValueError("The earlier rows had no design=, so these cannot. Leave it out.")
        if design is None:
            return Table(np.empty((count or 0, 0)), "design")
        width = self.columns or None
        table = read_covariates(
            design, "design", width=width, columns=self.labels, vector_is_row=count == 1
        )
        limits.require_columns(table.width, "design", MOST_COLUMNS)
        if count not in (None, len(table)):
            raise ValueError(
                f"design has {len(table)} row(s), but {of} has {count}. Pass one for each share."
            )
        return table

    def updated(self, batch: Batch) -> Self:
        if not len(table := self.read(batch)):
            return self
        if (count := self.weight + len(table)) > MOST_ROWS:
            raise ValueError(
                f"The series would have {count:,} rows, past the limit of {MOST_ROWS:,}. "
                "Make a model of the latest ones."
            )
        if self.weight:
            index = dates.joined(self.index, self.weight, table.index, len(table))
            later = replace(self, rows=np.vstack([self.rows, table.values]), index=index)
        else:
            later = replace(self, rows=table.values, index=table.index, labels=table.columns)
        if self.column_name is None:
            later = replace(later, column_name=get_column_name(unpack(batch.data, batch.argument)))
        is_constant = (np.ptp(later.rows[:, 1:], axis=0) == 0) & (later.rows[0, 1:] != 0)
        if count >= later.fewest_rows and is_constant.any():
            column = (later.labels or range(later.columns))[is_constant.argmax()]
            raise ValueError(
                f"design's column {column!r} is constant, and the model has its own intercept. "
                "Leave that column out, or subtract the constant."
            )
        return later

    @cached_property
    def recursion(self) -> Recursion:
        if self.weight < self.fewest_rows:
            raise ValueError(
                f"This {self.name} model needs at least {self.fewest_rows} rows, and has "
                f"{self.weight}. Pass more to update_posterior."
            )
        return Recursion.of(self.p, self.q, self.rows, self.start == "zeros")

    @property
    def modelled_shares(self) -> Array:
        return self.rows[self.first_modelled :, 0].copy()

    def fold_into(self, rng: np.random.Generator) -> np.random.Generator:
        """Return a generator seeded by ``rng`` and by all that determines the posterior."""
        return fold_data(rng, self.rows, [self.p, self.q, self.start == "zeros"])

    @cached_property
    def peaks(self) -> list[Place]:
        return Surface(self.recursion).peaks()

    @cached_property
    def posterior(self) -> Weighted:
        rng, surface = np.random.default_rng(self.sampling.seed), Surface(self.recursion)
        with Progress("Weighing draws", self.sampling.progressbar, waits=True):
            found = by_growing_mixture(
                self.recursion.log_density,
                [peak.point for peak in self.peaks],
                lambda point: surface.at(point).curvature,
                rng,
            )
        if found is not None:
            return Weighted(found.points, found.weights, "importance sampling")
        run = self._sample(rng, self.sampling.progressbar)
        if run.doubts:
            raise ConvergenceError(
                f"Importance sampling failed, and so did MCMC: {' and '.join(run.doubts)}. "
                "Lower the order, since AR and MA terms that cancel cannot be told apart."
            )
        points = run.draws["points"].reshape(-1, self.recursion.size)
        return Weighted(points, np.full(len(points), 1 / len(points)), "MCMC")

    @cached_property
    def axes(self) -> Axes:
        """Of the parameters in the data's own units."""
        features = self.labels or range(self.columns)
        coords = {
            "feature": features,
            "ar_lag": range(1, self.p + 1),
            "ma_lag": range(1, self.q + 1),
        }
        dims = {name: (dim,) for name, dim in zip(("coef", "ar", "ma"), coords, strict=True)}
        dims = {name: dim for name, dim in dims.items() if coords[dim[0]]}
        return Axes({"intercept": (), **dims}, {dim: coords[dim] for (dim,) in dims.values()})

    @cached_property
    def all_axes(self) -> Axes:
        """With the free variables of the PyMC model, and the modelled rows."""
        own, pairs = self.axes, zip(FREE, ("intercept", "coef", "ar", "ma"), strict=True)
        free = {name: own.dims[shown] for name, shown in pairs if shown in own.dims}
        rows = range(self.first_modelled, self.weight)
        return Axes({**own.dims, **free}, {**own.coords, "row": rows})

    def marginals(self, name: str) -> DrawnMarginals:
        posterior = self.posterior
        return DrawnMarginals(self.recursion.variables(posterior.points)[name], posterior.weights)

    def to_pymc(self) -> Any:
        recursion = self.recursion
        from priorly.bayes.arma import declared

        return declared.ordinary_model(recursion, self.modelled_shares, self.all_axes)

    def verify(self, rng: np.random.Generator, progressbar: bool) -> Verification:
        posterior, size = self.posterior, (sampler.CHAINS, sampler.DRAWS)
        run = self._sample(rng, progressbar)
        if posterior.source == "MCMC":
            doubt = "the posterior is itself from MCMC, so nothing independent checks it"
            run = replace(run, doubts=(*run.doubts, doubt))
        points = run.draws["points"].reshape(-1, self.recursion.size)
        draws = unflatten(self.recursion.variables(points), size)
        noise = np.sqrt(1 + len(points) / posterior.effective_size)
        return judge(draws, run, self.marginals, self.axes, posterior.source, noise)

    def _sample(self, rng: np.random.Generator, progressbar: bool) -> sampler.Run:
        from priorly.bayes.arma import declared

        return declared.sample(
            self.recursion, self.modelled_shares, self.all_axes, rng, progressbar
        )
