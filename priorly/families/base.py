"""What a family must provide. Evidence, ArviZ output and verification are derived from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from priorly.arrays import Array
from priorly.distributions.marginals import Marginals
from priorly.families.rows import GroupedRows, Rows
from priorly.results import Axes, Draws

type Symbols = Mapping[str, Any]
"""Arrays or PyTensor variables, by name."""

type Declare = Callable[[str, Any, Any], Any]
"""Takes a name, an unnamed PyMC distribution and a sampler's transform; gives the variable."""

type Simulated = tuple[str, float, Array]
"""A statistic's name, its value on the data, and its value for each draw of the parameters."""

CONFLICT_TAIL = 1e-5
"""A tail probability under the prior that no stream of updates should meet by chance."""


class Likelihood(ABC):
    """How rows arise from parameters, whatever the prior.

    ``parameters`` are the ones that the likelihood computes with. ``variables`` turns them into
    the ones that users see.
    """

    row_dims: ClassVar[tuple[str, ...]] = ()
    """The dimensions of one row."""

    is_discrete: ClassVar[bool] = True
    """Whether rows are whole numbers."""

    has_wall: ClassVar[bool] = False
    """Whether rows rule some parameters out, so that a sampler's paths end abruptly there."""

    @property
    def width(self) -> int:
        """The number of columns or categories."""
        return 1

    @property
    @abstractmethod
    def dims(self) -> Mapping[str, tuple[str, ...]]:
        """The dimensions of each variable that users see."""

    @property
    def primary(self) -> list[str]:
        """The variables in ``dims`` that the others are derived from."""
        return list(self.dims)

    @property
    def free_size(self) -> int:
        """The number of unknown scalars."""
        return 1

    @property
    def known(self) -> Draws:
        """The parameters that the kernel fixes."""
        return {}

    def variables(self, parameters: Draws) -> Draws:
        return {name: parameters[name] for name in self.dims}

    @abstractmethod
    def statistics(self, rows: Rows) -> Any:
        """An immutable summary, with ``weight``, ``log_base``, ``merge`` and ``matches``."""

    def grouped_statistics(self, rows: Rows, codes: Array, count: int) -> Any:
        """With a leading axis of ``count`` groups. ``codes`` gives each row's."""
        return self.statistics(GroupedRows(rows.values, rows.weights, rows.sizes, codes, count))

    def no_rows(self) -> Rows:
        return Rows(np.empty((0, self.width) if self.row_dims else 0))

    def no_statistics(self) -> Any:
        return self.statistics(self.no_rows())

    @abstractmethod
    def pool(self, statistics: Any) -> Rows:
        """A fixed number of weighted rows with the same likelihood, up to a constant factor."""

    @property
    def pooled(self) -> Likelihood:
        """The likelihood that the rows from ``pool`` follow."""
        return self

    @abstractmethod
    def log_likelihood(self, parameters: Draws, rows: Rows) -> Array:
        """Of shape (draws, rows), for parameters with one leading axis. Weights play no part."""

    @abstractmethod
    def simulate(self, parameters: Draws, sizes: Array, rng: np.random.Generator) -> Array:
        """Values of shape (draws, rows, ...): one row for each of ``sizes``."""

    @abstractmethod
    def declare(self, parameters: Symbols, sizes: Any, rows: int) -> Any:
        """The unnamed PyMC distribution of ``rows`` rows."""

    def declare_derived(self, parameters: Symbols) -> Symbols:
        """The variables in ``dims`` that are functions of the parameters."""
        return {}


class Transformed(Likelihood):
    """One number a row, whose likelihood is that of a simpler family's rows, up to a factor."""

    @abstractmethod
    def given(self, parameters: Draws) -> Any:
        """The frozen SciPy distribution of a row, in the shape of the draws."""

    def simulate(self, parameters: Draws, sizes: Array, rng: np.random.Generator) -> Array:
        draws = len(next(iter(parameters.values())))
        with np.errstate(divide="ignore", over="ignore"):
            return self.given(parameters).rvs((len(sizes), draws), rng).T


class Standalone(Likelihood):
    """A likelihood that is no other under a transform, and so says itself what data alone say."""

    @abstractmethod
    def objective(self) -> Family:
        """The reference prior."""

    @abstractmethod
    def profile(self, statistics: Any, name: str, entry: int) -> Any:
        """One scalar's profile likelihood as a law, or None while it has no finite area."""

    @abstractmethod
    def simulate_totals(
        self, parameters: Draws, statistics: Any, labels: Sequence[Any], rng: np.random.Generator
    ) -> Iterator[Simulated]:
        """The sufficient statistics of as many rows as ``statistics`` has."""


class Family(ABC):
    """An immutable belief about a likelihood's parameters. Prior and posterior are one type."""

    likelihood: Any
    is_exact: ClassVar[bool] = True
    """Whether its answers come without sampling."""

    is_vectorised: ClassVar[bool] = True
    """Whether ``update`` and ``log_normalizer`` take statistics with leading group axes."""

    @abstractmethod
    def update(self, statistics: Any) -> Self: ...

    @abstractmethod
    def log_normalizer(self) -> Any:
        """The log of the integral of the unnormalised density."""

    @property
    def source(self) -> str:
        """Of its answers, for a sentence."""
        return "in closed form" if self.is_exact else "by MCMC"

    @property
    def is_drawn(self) -> bool:
        """Whether its answers are at hand, with no sampler left to run."""
        return True

    @property
    def reference_draws(self) -> int | None:
        """How many direct draws stand in for the marginals that have no closed form."""
        return None

    @property
    def has_flat_mean(self) -> bool:
        """Whether only a flat mean makes it improper. Such priors' evidences can be compared."""
        return False

    def why_improper(self) -> str | None:
        """The cause and the remedy, if the density has no finite integral."""
        return None

    @abstractmethod
    def conflict(self, statistics: Any) -> str | None:
        """How the data contradict this prior, if they do so enough to spoil the posterior."""

    def log_normalizer_error(self) -> float:
        """The standard error of ``log_normalizer``, where it has no closed form."""
        return 0.0

    @abstractmethod
    def log_density(self, parameters: Draws) -> Draws:
        """Named terms that sum to the log density. An improper belief leaves out the constant."""

    @abstractmethod
    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        """log E[p(row | parameters)^power] for each row.

        Power 1 scores a new row. Power −1 gives minus the score of a row that is left out. It is
        NaN where leaving the row out cancels most digits, or leaves an improper belief.
        """

    @property
    def axes(self) -> Axes:
        """Variables beyond the likelihood's own, such as the levels of a hierarchical prior."""
        return Axes({})

    def variables(self, parameters: Draws) -> Draws:
        """What users see of a result of ``draw``."""
        own = {name: parameters[name] for name in self.axes.dims}
        return self.likelihood.variables(parameters) | own

    def sample_stats(self, size: tuple[int, int]) -> Draws:
        """The sampler's record of ``draw``, where there is a sampler."""
        return {}

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        """Draws of the unknown parameters: independent ones, unless they come from MCMC."""

    @abstractmethod
    def marginals(self, name: str) -> Marginals: ...

    @abstractmethod
    def frozen(self) -> Any:
        """This belief as a frozen distribution."""

    @abstractmethod
    def predictive(self, size: Any) -> Any:
        """The frozen distribution of one new row, of these trials, exposure or design."""

    @abstractmethod
    def constants(self, guide: Self) -> Draws:
        """The numbers that ``declare`` reads. ``guide``, the posterior, only tunes transforms."""

    @abstractmethod
    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        """Declare the unknown parameters in PyMC, from ``constants`` and shapes alone.

        One compiled model then serves every prior and data set of this family and shape.
        """


def log_evidence(prior: Family, posterior: Family, statistics: Any) -> Any:
    """Of the rows whose ``statistics`` turned ``prior`` into ``posterior``."""
    return posterior.log_normalizer() - prior.log_normalizer() + statistics.log_base


def row_constants(rows: Rows, offset: Any) -> Draws:
    """Pooled rows as a model reads them. ``offset`` is added to their log likelihood."""
    given = {"values": rows.values, "weights": rows.all_weights, "sizes": rows.all_sizes}
    return given | {"offset": offset}
