"""Check the labels and the options of a nearest-neighbour detector."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from priorly import limits
from priorly.arrays import Array
from priorly.inputs import (
    Labels,
    Table,
    in_label_order,
    listing,
    read_classes,
    read_vector,
    require_anomalous_label,
)

_NEED_LABELS = {
    "anomalous_label": None,
    "kamap_optimizer": None,
    "nearing_mode": "KNN",
    "prior_prob_determine": None,
}


@dataclass(frozen=True)
class Classes:
    """Each row's position among the ``classes``: sorted, but with an ``anomalous`` one last."""

    codes: Array
    classes: Labels

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, dtype=np.intp), ())

    def with_labels(self, labels: Any, rows: Table, anomalous: Any) -> Self:
        codes, seen = read_classes(labels, rows)
        if self.classes and {isinstance(c, str) for c in seen} - {
            isinstance(c, str) for c in self.classes
        }:
            raise ValueError(
                f"labels has {listing(seen)}, but the classes are {listing(self.classes)}. "
                "Do not mix text with numbers."
            )
        classes = in_label_order({*self.classes, *seen})
        if len(classes) < 2:
            raise ValueError(
                f"labels has the one class {listing(classes)}. Pass two or more, or leave labels "
                "out to flag rows that are unlike these."
            )
        if len(classes) > limits.CLASSES:
            raise ValueError(
                f"labels has {len(classes):,} classes, past the limit of {limits.CLASSES}. "
                "Labels name classes: group measurements or identifiers first."
            )
        if anomalous is not None and anomalous not in classes:
            raise ValueError(f"anomalous_label is {anomalous!r}, not one of {listing(classes)}.")
        classes = tuple(sorted(classes, key=lambda label: bool(label == anomalous)))
        old, new = (
            np.array([classes.index(c) for c in part], np.intp) for part in (self.classes, seen)
        )
        return type(self)(np.append(old[self.codes], new[codes]), classes)

    def anomalous_of_two(self) -> Any:
        """The class that a false-alarm rate takes for the anomalies, unless the user says."""
        if len(self.classes) != 2:
            return None
        first, second = self.classes
        if require_anomalous_label(self.classes, np.bincount(self.codes)) != second:
            raise ValueError(
                f"A false positive rate is for the normal class, which could be {first!r} (the "
                f"first) or {second!r} (the majority). Create the detector with anomalous_label=."
            )
        return second

    def decode(self, codes: Array) -> Array:
        is_numeric = all(isinstance(label, int | float) for label in self.classes)
        labels = np.array(self.classes) if is_numeric else np.fromiter(self.classes, dtype=object)
        return labels[codes]


def read_optimizer(optimizer: Any) -> Any:
    if optimizer is not None and not callable(optimizer):
        raise ValueError(
            f"kamap_optimizer must be a function of (scores, k_axis, a_axis), not {optimizer!r}."
        )
    return optimizer


def read_weights(weights: Any) -> list[float] | dict[Any, float] | None:
    if weights is None:
        return None
    labelled = dict(weights) if hasattr(weights, "keys") else None
    given = weights if labelled is None else list(labelled.values())
    values = read_vector(given, "prior_prob_determine")
    if values.min() <= 0:
        raise ValueError(f"prior_prob_determine must be above 0, but it holds {values.min():g}.")
    return (
        values.tolist() if labelled is None else dict(zip(labelled, values.tolist(), strict=True))
    )


def log_priors(weights: Any, classes: Labels) -> Array:
    if weights is None:
        return np.zeros(len(classes))
    is_labelled = isinstance(weights, Mapping)
    if not (set(classes) <= set(weights) if is_labelled else len(weights) == len(classes)):
        raise ValueError(
            f"prior_prob_determine has {listing(weights)}, but it needs one weight for each of "
            f"the classes {listing(classes)}."
        )
    by_label = weights if is_labelled else dict(zip(in_label_order(classes), weights, strict=True))
    return np.log([by_label[label] for label in classes])


def require_usable(options: Mapping[str, Any], is_labelled: bool) -> None:
    if options["k_determine"] > limits.NEIGHBOURS:
        raise ValueError(
            f"k_determine is {options['k_determine']:,}, past the limit of {limits.NEIGHBOURS:,}."
        )
    for name, default in _NEED_LABELS.items():
        if not is_labelled and options[name] != default:
            raise ValueError(f"{name}={options[name]!r} tells classes apart, so it needs labels.")
