"""The immutable state behind a ``Bayes`` model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from priorly.arrays import Array
from priorly.bayes.arviz_groups import Groups
from priorly.bayes.readers.base import Batch
from priorly.distributions.marginals import Marginals
from priorly.mcmc.verification import Verification
from priorly.results import Axes, Draws


class Belief(ABC):
    """A change makes a new belief, so one that fails leaves the model as it was."""

    name: str
    kernel: Any
    update_conjugate: Callable[..., Any]
    update_predictive: Callable[..., Any]
    forgetting: float = 1.0

    @property
    def plain_row(self) -> Callable[[Any], Any]:
        """See ``Reader.plain_row``."""
        return _never_plain

    def plain_grouped_row(self, data: Any, label: Any) -> Any:
        """The same, for a row that comes with its group's label."""
        return None

    def forgetting_at(self, rate: float) -> Self:
        """The same belief, but for how the rows from now on discount those before them."""
        if rate == 1:
            return self
        raise ValueError(
            "A family of your own takes no forgetting=, since only it knows its statistics. "
            "Discount them in update_conjugate."
        )

    def with_plain_rows(self, rows: list[Any]) -> Self:
        raise NotImplementedError

    @abstractmethod
    def updated(self, batch: Batch) -> Self: ...

    @abstractmethod
    def merged(self, other: Belief) -> Self: ...

    @property
    def can_conflict(self) -> bool:
        """Whether `warn_of_conflict` can warn at all."""
        return False

    def warn_of_conflict(self, earlier: Self) -> None:
        """Warn if the evidence since ``earlier`` contradicts the prior."""
        return

    @property
    @abstractmethod
    def weight(self) -> float:
        """How many rows it has seen."""

    @abstractmethod
    def conjugate(self) -> Any: ...

    @abstractmethod
    def predictive(self, **sizes: Any) -> Any: ...

    @property
    @abstractmethod
    def axes(self) -> Axes: ...

    @abstractmethod
    def marginals(self, name: str) -> Marginals: ...

    def described(self, var_names: str | Iterable[str] | None, tails: Array) -> dict[str, Array]:
        """The rows of a summary, by variable."""
        return {name: self.marginals(name).describe(tails) for name in self.axes.select(var_names)}

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        """Posterior draws of the variables in ``axes``."""

    @abstractmethod
    def groups(
        self, batch: Batch | None, rng: np.random.Generator, size: tuple[int, int]
    ) -> Groups:
        """The ArviZ groups on offer, for (chains, draws) of ``size``."""

    @abstractmethod
    def with_prior(self, prior: Any) -> Self:
        """The same evidence under another prior."""

    @abstractmethod
    def unseen(self) -> Self:
        """The same prior with no evidence."""

    def log_evidence_error(self) -> float:
        return 0.0

    @abstractmethod
    def log_evidence(self) -> float: ...

    @abstractmethod
    def to_pymc(self, batch: Batch | None) -> Any: ...

    @abstractmethod
    def verify(
        self, batch: Batch | None, rng: np.random.Generator, progressbar: bool
    ) -> Verification: ...


def _never_plain(data: Any) -> None:
    return None
