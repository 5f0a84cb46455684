"""What a file says of a model: its constructor, arguments and evidence. `restoring` reads it."""

import warnings
from typing import Any

from priorly.bayes import any_prior, frozen
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.conjugates import are_same
from priorly.bayes.grouped.belief import GroupedBelief
from priorly.bayes.legacy_priors import name_default_prior
from priorly.bayes.named_laws import Lkj
from priorly.bayes.prior_forms import MODEL_FORMS
from priorly.bayes.recipe import Continued, map_parts
from priorly.families.rows import Rows
from priorly.families.saved_statistics import describe_statistics
from priorly.mcmc.sampled import Sampled
from priorly.storage import archive
from priorly.storage.codec import UnsavableError, encode

READER_FACTS = {
    "is_ordered": "order_matters",
    "pair": "outcome_columns",
    "column_name": "column_name",
}
"""The saved names of what only some readers learn."""


class Saved:
    """Gives a model `save`."""

    @property
    def belief(self) -> Any:
        raise NotImplementedError

    def save(self, path: archive.FilePath) -> None:
        """Write the model to one file, from which `priorly.load` continues exactly.

        The file holds the rows for as long as the model keeps them, and no draws. A save that
        fails leaves an earlier file as it was.

        Parameters
        ----------
        path : str or path-like
            Used as it is given. The usual suffix is ``.npz``.

        Raises
        ------
        ValueError
            For a family of your own, or a prior that is a function or a graph, since a file holds
            no code.
        """
        archive.write(path, *encode(describe_model(self.belief), MODEL_FORMS))


def describe_model(belief: Any) -> dict[str, Any]:
    if isinstance(belief, GroupedBelief):
        return describe_model(belief.blank) | {"groups": _groups(belief)}
    if not isinstance(belief, BuiltinBelief):
        raise UnsavableError("a family of your own, which is made of functions", "Use pickle")
    reader = belief.reader
    facts = {saved: getattr(reader, n) for n, saved in READER_FACTS.items() if hasattr(reader, n)}
    return {
        "model": belief.name,
        "kernel": belief.kernel,
        "prior": _prior(belief),
        "keys_name_parameters": True,
        "sampler_seed": belief.sampling.seed,
        "progressbar": belief.sampling.progressbar,
        "width": reader.width,
        "labels": None if reader.labels is None else list(reader.labels),
        **facts,
        "forgetting": belief.forgetting,
        "evidence": None if belief.family is None else _evidence(belief),
    }


def _evidence(belief: BuiltinBelief) -> dict[str, Any]:
    evidence = belief.evidence
    rows = evidence.rows(belief.prior.likelihood)
    return {
        "statistics": describe_statistics(evidence.statistics),
        "from_distributions": describe_statistics(evidence.expected),
        "rows": _rows(rows),
    }


def _groups(belief: Any) -> dict[str, Any]:
    rows = belief.seen.rows
    return {
        "labels": list(belief.labels.values),
        "statistics": describe_statistics(belief.seen.statistics),
        "rows": _rows(rows),
        "codes": None if rows is None else rows.codes,
    }


def _rows(rows: Rows | None) -> dict[str, Any] | None:
    if rows is None:
        return None
    return {"values": rows.values, "weights": rows.weights, "sizes": rows.sizes}


def _prior(belief: BuiltinBelief) -> Any:
    """In its plainest spelling, so that a closed form loads without PyMC."""
    family, given = belief.family, belief.given_prior
    if given is None:
        return name_default_prior(belief.name)
    if isinstance(family, Sampled):
        is_posterior = belief.has_sampled_posterior_as_prior
        map_parts(family.spelling if is_posterior else given, _refuse_function)
        map_parts(family.spelling, _refuse_graph)
        if is_posterior:
            return Continued(family.spelling, describe_statistics(family.statistics), family.seed)
        return family.spelling
    map_parts(given, _refuse_function)
    coords = dict.fromkeys(("category", "feature", "feature_bis"), range(belief.reader.width or 1))
    with warnings.catch_warnings(action="ignore"):
        plain = map_parts(given, lambda part: any_prior.plainest(part, "x", "prior", coords)[0])
        is_unchanged = are_same(belief.under(plain).family, family)
    if not is_unchanged:
        raise ValueError(
            "The prior was changed in place after the model read it, so the file would hold "
            "another model. Change it back, or save model.with_prior(prior)."
        )
    return plain


def _refuse_function(part: Any) -> None:
    is_standard = type(part).__module__.startswith(
        ("scipy.", "preliz.", "pymc_extras.", "priorly.")
    )
    if callable(part) and not is_standard:
        raise UnsavableError(
            "a prior that is a function",
            "Pass a SciPy, PyMC, PreliZ or pymc-extras distribution as prior, or use pickle",
        )


def _refuse_graph(part: Any) -> None:
    part = part.sd if isinstance(part, Lkj) else part
    is_own = frozen.is_frozen(part) and not any(f.matches(part) for f in MODEL_FORMS.values())
    if hasattr(part, "owner") or is_own:
        raise UnsavableError(
            f"the prior {frozen.describe(part)}, which no standard name and numbers describe",
            "Pass a standard distribution with fixed arguments, or use pickle",
        )
