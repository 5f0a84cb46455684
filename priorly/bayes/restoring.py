"""Make a model from what `saving` wrote. Its constructor checks the kernel and the prior."""

from dataclasses import replace
from typing import Any

import numpy as np

from priorly import bayes
from priorly.bayes.any_prior import Sampling
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.evidence import Evidence
from priorly.bayes.grouped.builtin import BuiltinGroups
from priorly.bayes.grouped.evidence import GroupedEvidence
from priorly.bayes.legacy_keys import remove_rate_key
from priorly.bayes.legacy_priors import restore_prior
from priorly.bayes.model import Bayes
from priorly.bayes.readers.base import Reader
from priorly.bayes.saving import READER_FACTS
from priorly.families.base import Likelihood
from priorly.families.forgetting import read_forgetting
from priorly.families.multinomial import Categorical
from priorly.families.rows import Rows
from priorly.families.saved_statistics import require_of_rows, restore_statistics
from priorly.inputs.groups import GroupLabels
from priorly.storage import checks
from priorly.storage.codec import choose

_FAINT = 1e-6


def restore_model(saved: dict[str, Any]) -> Bayes:
    constructors = {name: getattr(bayes, name) for name in bayes.__all__ if name.islower()}
    belief = choose(constructors, saved["model"], "model")(saved["kernel"]).belief
    seed = checks.whole_number(saved["sampler_seed"], "sampler_seed")
    belief = belief.sampled_by(Sampling(seed, bool(saved["progressbar"])))
    belief = replace(belief, reader=_reader(belief.reader, saved))
    prior = saved["prior"]
    if belief.name == "weibull" and not saved.get("keys_name_parameters"):
        prior = remove_rate_key(prior)
    belief = belief.under(restore_prior(prior, belief))
    belief = belief.forgetting_at(read_forgetting(saved.get("forgetting", 1.0)))
    evidence = saved["evidence"]
    checks.require((evidence is None) == (belief.family is None), "prior and evidence disagree")
    if evidence is not None:
        belief = replace(belief, seen=_evidence(evidence, belief))
    if "groups" in saved:
        return Bayes.of(BuiltinGroups(belief, _groups(saved["groups"], belief)))
    return Bayes.of(belief)


def _reader(reader: Reader, saved: dict[str, Any]) -> Reader:
    if (width := saved["width"]) is not None:
        # Before a default prior of that width is allocated.
        held = max(np.size(part) for part in saved["evidence"]["statistics"].values())
        checks.require(0 < checks.whole_number(width, "width") <= held, "width fits no statistics")
        reader = reader.of_width(width, "width")
    facts = {
        name: saved[key]
        for name, key in READER_FACTS.items()
        if hasattr(reader, name) and key in saved
    }
    return replace(reader, labels=checks.labels(saved["labels"], "labels", width), **facts)


def _evidence(saved: dict[str, Any], belief: BuiltinBelief) -> Evidence:
    likelihood = belief.prior.likelihood
    empty, expected = likelihood.no_statistics(), saved["from_distributions"]
    statistics = restore_statistics(saved["statistics"], empty)
    if expected is not None:
        expected = restore_statistics(expected, empty)
    if saved["rows"] is None:
        return Evidence(statistics, None, expected)
    rows = _rows(saved["rows"], likelihood)
    of_rows = likelihood.statistics(rows).merge(expected or empty)
    _require_agreement(statistics, of_rows, rows, belief.forgetting)
    return Evidence(statistics, (rows,) if len(rows) else (), expected)


def _groups(saved: dict[str, Any], belief: BuiltinBelief) -> GroupedEvidence:
    prior = belief.prior
    likelihood, count = prior.likelihood, len(saved["labels"])
    labels = GroupLabels(checks.labels(saved["labels"], "groups", count) or ())
    checks.require(0 < count == len(labels.positions), "the groups must have distinct labels")
    statistics = restore_statistics(saved["statistics"], likelihood.no_statistics(), (count,))
    if saved["rows"] is None:
        return GroupedEvidence(labels, statistics, likelihood, prior.is_vectorised, None)
    rows = _rows(saved["rows"], likelihood)
    codes = checks.positions(saved["codes"], "codes", len(rows), count)
    of_rows = GroupedEvidence.of(prior, rows, codes, labels, 1.0)
    _require_agreement(statistics, of_rows.statistics, rows, belief.forgetting)
    return replace(of_rows, statistics=statistics)


def _require_agreement(statistics: Any, of_rows: Any, rows: Rows, forgetting: float) -> None:
    if forgetting == 1 and not ((rows.all_weights > 0) & (rows.all_weights < _FAINT)).any():
        require_of_rows(statistics, of_rows)
    # Beyond faint rows lie dropped ones, and a huge one of those still shows in the statistics.
    agree = np.allclose(statistics.weight, of_rows.weight, rtol=1e-6, atol=1e-6)
    checks.require(agree, "the statistics are not those of the rows")


def _rows(saved: dict[str, Any], likelihood: Likelihood) -> Rows:
    empty, least = likelihood.no_rows(), 0 if likelihood.is_discrete else -np.inf
    values = checks.numbers(saved["values"], "rows", (None, *empty.values.shape[1:]), least)
    if type(likelihood) is Categorical:
        checks.positions(values, "rows", None, likelihood.width)
    weights, sizes = saved["weights"], saved["sizes"]
    if weights is not None:
        weights = checks.numbers(weights, "weights", (len(values),), 0)
    if sizes is not None or empty.sizes is not None:
        sizes = checks.numbers(sizes, "sizes", (len(values), *empty.all_sizes.shape[1:]), least)
    return Rows(values, weights, sizes)
