"""What declaring a non-conjugate prior in PyMC gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Declaration:
    """``parameters`` are the likelihood's unknowns, as PyTensor variables.

    ``outside`` is the share of a variable's prior that was cut off, where that is known and the
    density allows for it. ``ranges`` says whether a variable is in range, where it is not known.
    """

    parameters: dict[str, Any] = field(default_factory=dict)
    outside: dict[str, float] = field(default_factory=dict)
    ranges: dict[str, Any] = field(default_factory=dict)

    def enforce_ranges(self) -> None:
        import pymc as pm

        for name, inside in self.ranges.items():
            pm.Potential(f"{name}_in_range", pm.math.switch(inside, 0.0, -np.inf))


def create_point_mass_error(argument: str) -> ValueError:
    return ValueError(
        f"{argument} has point masses, as a censored or hurdle distribution does, and NUTS cannot "
        "sample those. Pass a continuous distribution, such as a truncated one, or fit a model "
        "for each part and compare their log_evidence."
    )
