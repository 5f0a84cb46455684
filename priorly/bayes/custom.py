"""The belief of a user's own family: her callables, and the distribution that they last gave."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from priorly import limits
from priorly.arrays import Array
from priorly.bayes import frozen
from priorly.bayes.arviz_groups import Groups
from priorly.bayes.belief import Belief
from priorly.bayes.custom_groups import custom_groups
from priorly.bayes.evidence import append_batches
from priorly.bayes.readers.base import Batch
from priorly.bayes.stated import Stated, state
from priorly.distributions.marginals import Marginals
from priorly.families.rows import Rows
from priorly.inputs import Labels, listing, read_table, unpack
from priorly.mcmc.verification import Verification, verify_model
from priorly.results import Axes, Draws


@dataclass(frozen=True)
class CustomBelief(Belief):
    """``batches`` is None once the rows are too many, or a distribution has stood in for some."""

    name: str
    kernel: Any
    prior: Any
    likelihood_check: Callable[[Any], Any] | None
    update_conjugate: Callable[..., Any]
    update_predictive: Any
    pymc_model: Callable[[Any, Any], Any] | None
    posterior: Any
    latest: Any
    batches: tuple[Rows, ...] | None = ()
    count: int = 0
    parameter: str | None = None
    columns: Labels | None = None

    @classmethod
    def start(cls, name: str, kernel: Any, prior: Any, *callables: Any) -> Self:
        arguments = ("likelihood_check", "update_conjugate", "update_predictive", "pymc_model")
        for argument, given in zip(arguments, callables, strict=True):
            if not callable(given) and (given is not None or argument == "update_conjugate"):
                raise ValueError(f"{argument} must be a function, not {given!r}.")
        if prior is None:
            raise ValueError("prior is missing. Pass the belief before any data.")
        check, update, predict, pymc_model = callables
        return cls(name, kernel, prior, check, update, predict, pymc_model, prior, kernel)

    def __getstate__(self) -> dict[str, Any]:
        # The cached ``stated`` holds closures.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def weight(self) -> float:
        return self.count

    def updated(self, batch: Batch) -> Self:
        is_distribution = frozen.is_frozen(batch.data)
        data = _read(batch, self.columns)
        if not is_distribution and not len(data):
            return self
        if self.likelihood_check is not None and not np.all(self.likelihood_check(data)):
            raise ValueError(
                f"{batch.argument} fails the likelihood_check of the {self.name} model. "
                "Correct the data, or the check."
            )
        # The callable gets a copy, so what it does to its argument spoils no kept row.
        posterior = self.update_conjugate(self.posterior, data if is_distribution else data.copy())
        if posterior is None:
            raise ValueError("update_conjugate returned None. Return the posterior distribution.")
        is_kept = not is_distribution and all(
            kept.values.shape[1:] == data.shape[1:] for kept in self.batches or ()
        )
        batches = append_batches(self.batches, (Rows(data),) if is_kept else None)
        count = self.count + (1 if is_distribution else len(data))
        columns = self.columns or (None if is_distribution else get_column_names(batch))
        return replace(
            self, posterior=posterior, latest=data, batches=batches, count=count, columns=columns
        )

    def merged(self, other: Belief) -> Self:
        if not isinstance(other, CustomBelief) or other.update_conjugate != self.update_conjugate:
            raise ValueError("other has another update_conjugate. Merge models of one family.")
        if other.batches is None:
            raise ValueError("other no longer holds its rows. Pass them to update_posterior.")
        if self.columns and other.columns and self.columns != other.columns:
            raise ValueError(
                f"other has the columns {listing(other.columns)}, but this model has "
                f"{listing(self.columns)}. Give both the same columns, in the same order."
            )
        belief = replace(self, columns=self.columns or other.columns)
        return belief.updated(Batch(other.rows(None)))

    def conjugate(self) -> Any:
        return self.posterior

    def predictive(self, **sizes: Any) -> Any:
        _refuse_options(Batch(None, **sizes))
        if self.update_predictive is None:
            raise ValueError("This model has no predictive. Pass update_predictive= to Bayes.")
        if len(inspect.signature(self.update_predictive).parameters) == 1:
            return self.update_predictive(self.posterior)
        return self.update_predictive(self.posterior, self.latest)

    @cached_property
    def stated(self) -> Stated:
        return state(self.posterior, self.parameter or self._parameter_name)

    @property
    def axes(self) -> Axes:
        return self.stated.axes

    def marginals(self, name: str) -> Marginals:
        return self.stated.marginals(name)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        return self.stated.draw(rng, size)

    def groups(
        self, batch: Batch | None, rng: np.random.Generator, size: tuple[int, int]
    ) -> Groups:
        rows = None if batch is None and self.batches is None else self.rows(batch)
        model = self.declared(rows) if self.pymc_model and rows is not None and len(rows) else None
        return custom_groups(self.unseen().stated, self.stated, rows, model, rng, size)

    def with_prior(self, prior: Any) -> Self:
        return replace(self, prior=prior).unseen().updated(Batch(self.rows(None)))

    def unseen(self) -> Self:
        # Without rows, the user's PyMC model may not build to tell its variable's name.
        name = self.parameter or (self._parameter_name if self.count else None)
        return replace(
            self, posterior=self.prior, latest=self.kernel, batches=(), count=0, parameter=name
        )

    def log_evidence(self) -> float:
        """The sum of the one-step predictives."""
        belief = replace(self.unseen(), batches=None)
        total = 0.0
        for row in self.rows(None):
            predictive = belief.predictive()
            density = predictive.logpmf if hasattr(predictive, "logpmf") else predictive.logpdf
            total += float(np.sum(density(row)))
            belief = belief.updated(Batch(row[None]))
        return total

    def to_pymc(self, batch: Batch | None) -> Any:
        return self.declared(self.rows(batch))

    def declared(self, rows: Array) -> Any:
        import pymc as pm

        if self.pymc_model is None:
            raise ValueError("This model has no PyMC model. Pass pymc_model= to Bayes.")
        model = self.pymc_model(self.prior, rows)
        if not isinstance(model, pm.Model):
            raise ValueError(f"pymc_model must return a pm.Model, not {model!r}.")
        if len(model.free_RVs) != 1:
            raise ValueError(
                f"pymc_model must have one free variable, the one that conjugate describes, but "
                f"it has {len(model.free_RVs)}. Did you leave observed= off the likelihood?"
            )
        return model

    def verify(
        self, batch: Batch | None, rng: np.random.Generator, progressbar: bool
    ) -> Verification:
        return verify_model(self.to_pymc(batch), self.marginals, self.axes, rng, progressbar)

    def rows(self, batch: Batch | None) -> Array:
        if batch is not None:
            rows = _read(batch, self.columns)
            if len(rows) != self.count:
                raise ValueError(
                    f"data ({len(rows):,} rows) is not what the model has seen "
                    f"({self.count:,} rows). Pass all of it."
                )
            return rows
        if self.batches is None:
            raise ValueError(
                f"This call needs the rows. They are dropped past {limits.KEPT_VALUES:,} "
                "numbers, or when a batch is a distribution or of another shape. Pass data=."
            )
        return Rows.join(self.batches).values if self.batches else np.empty(0)

    @property
    def _parameter_name(self) -> str:
        if self.pymc_model is None:
            return "theta"
        rows = self.latest if isinstance(self.latest, np.ndarray) else np.empty(0)
        return str(self.declared(rows).free_RVs[0].name)


def _read(batch: Batch, columns: Labels | None = None) -> Any:
    """A distribution as it is, or a checked copy of the rows in their own shape and dtype."""
    _refuse_options(batch)
    if frozen.is_frozen(batch.data):
        return batch.data
    contents = replace(batch.unpack_data(), categorical_columns=())
    cells = np.atleast_1d(contents.cells)
    if any(isinstance(cell, str) for cell in cells.flat[:1]):
        return cells.copy()
    checked = read_table(
        contents if cells.ndim < 3 else cells.reshape(len(cells), -1),
        batch.argument,
        columns=columns if cells.ndim == 2 else None,
    )
    # Narrow dtypes would overflow in the user's own sums.
    dtype = np.int64 if cells.dtype.kind in "iu" else bool if cells.dtype == bool else float
    return checked.values.reshape(cells.shape).astype(dtype)


def get_column_names(batch: Batch) -> Labels | None:
    contents = unpack(batch.data, batch.argument)
    return contents.columns if contents.cells.ndim == 2 else None


def _refuse_options(batch: Batch) -> None:
    for option in batch.per_row:
        if getattr(batch, option) is not None:
            raise ValueError(
                f"A family of your own takes no {option}=. Put it in a column of the data."
            )
