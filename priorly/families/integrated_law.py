"""What `conjugate` gives for a belief that is known by quadrature."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from priorly import limits
from priorly.arrays import Seed
from priorly.inputs import listing, read_generator


@dataclass(frozen=True, repr=False, eq=False)
class IntegratedLaw:
    """The joint law of a model's unknowns. It can serve as a prior.

    ``law[name]`` is the marginal of a scalar. ``start`` has the prior that each began with.
    """

    start: dict[str, Any]
    belief: Any

    @property
    def names(self) -> list[str]:
        return self.belief.likelihood.primary

    def __getitem__(self, name: str) -> Any:
        if name not in self.belief.likelihood.scalars:
            raise KeyError(f"{name!r} is not among {listing(self.belief.likelihood.scalars)}.")
        return self.belief.marginals(name).frozen(0)

    def logpdf(self, *values: Any) -> Any:
        """At a value of each unknown, in the order of ``names``."""
        if len(values) != len(self.names):
            raise ValueError(f"Pass one value for each of {listing(self.names)}.")
        at = {name: np.asarray(x, dtype=float) for name, x in zip(self.names, values, strict=True)}
        is_outside = sum(at[name] <= 0 for name in self.belief.likelihood.scalars)
        with np.errstate(all="ignore"):
            return np.where(is_outside, -np.inf, sum(self.belief.log_density(at).values()))[()]

    def pdf(self, *values: Any) -> Any:
        return np.exp(self.logpdf(*values))

    def rvs(self, size: Any = None, random_state: Seed = None) -> Any:
        """Draws of the one unknown, or a tuple with those of each."""
        shape = () if size is None else tuple(np.atleast_1d(size))
        limits.require_drawable(int(np.prod(shape)), self.belief.likelihood.free_size)
        draws = self.belief.draw(read_generator(random_state), shape or (1,))
        each = tuple(draws[name] if shape else draws[name][0] for name in self.names)
        return each if len(each) > 1 else each[0]

    def family(self, read: Callable[[Any], Any]) -> Any:
        family = read(self.start)
        if type(family.likelihood) is not type(self.belief.likelihood):
            raise ValueError("prior is the posterior of another kind of model.")
        return replace(family, statistics=self.belief.statistics)

    def __repr__(self) -> str:
        rows = self.belief.statistics.weight
        return f"<the law of {' and '.join(self.names)} after {rows:,.10g} row(s), by quadrature>"
