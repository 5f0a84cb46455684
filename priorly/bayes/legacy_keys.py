"""Read the Weibull priors of files that lack ``keys_name_parameters``."""

from dataclasses import fields, replace
from typing import Any

from priorly.bayes import frozen
from priorly.bayes.recipe import Recipe


def remove_rate_key(prior: Any) -> Any:
    """Those files mean by ``{"rate": invgamma}`` what an inverse gamma with no key means."""
    if isinstance(prior, dict) and frozen.scipy_name(prior.get("rate")) == "invgamma":
        return prior["rate"]
    if isinstance(prior, tuple):
        return tuple(map(remove_rate_key, prior))
    if isinstance(prior, Recipe):
        recipe: Any = prior
        parts = {f.name: remove_rate_key(getattr(recipe, f.name)) for f in fields(recipe)}
        return replace(recipe, **parts)
    return prior
