"""What a file says of a detector: its class, settings and rows. `restoring` reads it back."""

from collections.abc import Callable
from typing import Any

from priorly.bayes.arma.saving import describe_series
from priorly.bayes.prior_forms import MODEL_FORMS
from priorly.bayes.saving import describe_model
from priorly.families.saved_statistics import describe_statistics
from priorly.storage import archive
from priorly.storage.codec import UnsavableError, encode
from priorly.threads import on_snapshot


class Saved:
    """Gives a detector `save`."""

    @on_snapshot
    def save(self, path: archive.FilePath) -> None:
        """Write the detector to one file, from which `priorly.load` continues exactly.

        The file holds the training rows, unless they are those of a
        ``NaiveBayes(model_lightweight=False)``. A save that fails leaves an earlier file as it was.

        Parameters
        ----------
        path : str or path-like
            Used as it is given. The usual suffix is ``.npz``.

        Raises
        ------
        ValueError
            For a ``kamap_optimizer`` or a model that cannot be saved, since a file holds no code;
            and past the size limit.
        """
        archive.write(path, *encode(_describe(self), MODEL_FORMS))


def _describe(detector: Any) -> dict[str, Any]:
    kind = type(detector)
    if kind.__name__ not in _LEARNT or not kind.__module__.startswith("priorly."):
        raise UnsavableError(f"{kind.__name__}, a class of your own", "Use pickle")
    rows = detector._rows
    return {
        "detector": kind.__name__,
        "settings": detector.settings,
        "posterior_seed": detector._posterior_seed,
        "columns": None if detector.columns is None else list(detector.columns),
        "rows": None if rows is None else rows.values,
        "index": None if rows is None else rows.index,
        "sample_of": rows.counts if rows is not None and rows.is_sample else None,
        **_LEARNT[kind.__name__](detector),
    }


def _neighbors(detector: Any) -> dict[str, Any]:
    if detector.settings["kamap_optimizer"] is not None:
        raise UnsavableError("kamap_optimizer, which is a function", "Leave it out, or use pickle")
    if not detector.classes:
        return {"classes": None, "labels": None}
    return {"classes": list(detector.classes), "labels": detector._labels.codes}


def _naive_bayes(detector: Any) -> dict[str, Any]:
    tally = detector._tally
    learnt = {"classes": list(detector.classes), "class_rows": tally.weight, "totals": tally.counts}
    if detector._rows is not None:
        return learnt | {"labels": detector.y.astype("uint8")}
    choice = detector._choice
    first_fit = {
        "method": choice.method,
        "reason": choice.reason,
        "normal_scores": choice.law.normal.scores,
        "anomalous_scores": choice.law.anomalous.scores,
        "score_sd": choice.law.normal.drift.sd,
    }
    return learnt | {"calibration": first_fit}


def _predictive(detector: Any) -> dict[str, Any]:
    training = detector._training
    if detector._is_series:  # Its own rows are worked out from the model's.
        return {"of_series": describe_series(training.belief), "rows": None, "index": None}
    return {
        "of_model": describe_model(training.belief),
        "earlier": describe_statistics(training.earlier),
        "in_time_order": training.is_in_time_order,
    }


def _subspaces(detector: Any) -> dict[str, Any]:
    return {"masks": detector._masks.flags.astype("uint8"), "weights": detector.weights}


# Sums are saved beside the rows, since their last digits depend on how the rows were batched.
_LEARNT: dict[str, Callable[[Any], dict[str, Any]]] = {
    "Hotelling": lambda detector: {"statistics": describe_statistics(detector._moments)},
    "VonMisesFisher": lambda detector: {"statistics": describe_statistics(detector._directions)},
    "Neighbors": _neighbors,
    "NaiveBayes": _naive_bayes,
    "CovarianceChange": lambda detector: {},
    "Predictive": _predictive,
    "Subspaces": _subspaces,
}
