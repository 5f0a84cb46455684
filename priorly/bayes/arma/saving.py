"""What a file says of a series: its settings and rows. The posterior is found again from them."""

from dataclasses import replace
from typing import Any

from priorly.bayes.any_prior import Sampling
from priorly.bayes.arma.belief import SeriesBelief
from priorly.bayes.readers.base import Batch
from priorly.storage import checks

KEY = "unit_lindley_arma"


def describe_series(belief: SeriesBelief) -> dict[str, Any]:
    return {
        KEY: {"order": [belief.p, belief.q], "start": belief.start},
        "sampler_seed": belief.sampling.seed,
        "progressbar": belief.sampling.progressbar,
        "rows": belief.rows,
        "index": belief.index,
        "labels": None if belief.labels is None else list(belief.labels),
        "column_name": belief.column_name,
    }


def restore_series(blank: SeriesBelief, saved: dict[str, Any]) -> SeriesBelief:
    """``blank`` has the saved settings, and no rows."""
    seed = checks.whole_number(saved["sampler_seed"], "sampler_seed")
    rows, index = checks.numbers(saved["rows"], "rows", (None, None)), saved["index"]
    fits = index is None or getattr(index, "shape", None) == rows.shape[:1]
    checks.require(fits, "the index must have one label for each row")
    design = rows[:, 1:] if rows.shape[1] > 1 else None
    belief = blank.updated(Batch(rows[:, 0], design=design, argument="rows"))
    labels = checks.labels(saved["labels"], "labels", belief.columns)
    sampling = Sampling(seed, bool(saved["progressbar"]))
    name = saved.get("column_name")
    checks.require(name is None or isinstance(name, str), "column_name must be text")
    return replace(belief, sampling=sampling, index=index, labels=labels, column_name=name)
