"""The log likelihood of pooled rows. Importing this module imports PyMC."""

from collections.abc import Mapping
from typing import Any

import pymc as pm
import pytensor.tensor as pt


def pooled_logp(likelihood: Any, parameters: Mapping[str, Any], pooled: Mapping[str, Any]) -> Any:
    (count,) = pooled["weights"].type.shape
    distribution = likelihood.pooled.declare(parameters, pooled["sizes"], count)
    logp = pm.logp(distribution, pooled["values"].astype(distribution.dtype), warn_rvs=False)
    # A row of no weight may be impossible, and must still count for nothing.
    weighted = pt.switch(pt.neq(pooled["weights"], 0), pooled["weights"] * logp, 0)
    return weighted.sum() + pooled["offset"]


def add_earlier_rows(
    likelihood: Any, parameters: Mapping[str, Any], constants: Mapping[str, Any]
) -> None:
    """The rows within a prior, from the constants whose names begin with ``earlier_``."""
    pooled = {k.removeprefix("earlier_"): a for k, a in constants.items() if "earlier_" in k}
    known = {name: constants[name] for name in likelihood.known}
    pm.Potential("earlier_rows", pooled_logp(likelihood, {**parameters, **known}, pooled))
