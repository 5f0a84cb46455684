"""The one place where users' data and arguments are checked and become arrays."""

from priorly.inputs.arguments import (
    read_choice,
    read_flag,
    read_generator,
    read_number,
    read_positive_integer,
    read_probability,
    read_root,
    read_vector,
)
from priorly.inputs.chunks import Chunks
from priorly.inputs.containers import Contents, Labels, listing, unpack
from priorly.inputs.counts import read_counts
from priorly.inputs.indexes import require_same_indexes
from priorly.inputs.labels import (
    count_labels,
    find_anomalous_label,
    in_label_order,
    labels_of,
    read_categories,
    read_classes,
    read_labels,
    read_outcome_names,
    require_anomalous_label,
)
from priorly.inputs.tables import Table, read_covariates, read_per_row, read_table

__all__ = [
    "Chunks",
    "Contents",
    "Labels",
    "Table",
    "count_labels",
    "find_anomalous_label",
    "in_label_order",
    "labels_of",
    "listing",
    "read_categories",
    "read_choice",
    "read_classes",
    "read_counts",
    "read_covariates",
    "read_flag",
    "read_generator",
    "read_labels",
    "read_number",
    "read_outcome_names",
    "read_per_row",
    "read_positive_integer",
    "read_probability",
    "read_root",
    "read_table",
    "read_vector",
    "require_anomalous_label",
    "require_same_indexes",
    "unpack",
]
