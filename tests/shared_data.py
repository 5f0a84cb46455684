"""Public tables that the project may not ship, found through ``PRIORLY_DATA``."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse


def shared_path(name):
    """One file of the public data folder, or skip the test if no folder is set."""
    folder = os.environ.get("PRIORLY_DATA")
    if not folder:
        pytest.skip(f"needs {name}: set PRIORLY_DATA to the folder of public data")
    return Path(folder) / name


def shared_csv(name):
    return pd.read_csv(shared_path(name))


def labelled_tables():
    """ADBench: each table's name, normal rows and anomalies."""
    for path in sorted(shared_path("adbench").glob("*.npz")):
        with np.load(path) as table:
            rows, flags = table["X"], table["y"] == 1
        yield path.stem.partition("_")[2], rows[~flags], rows[flags]


def plant():
    """Tennessee Eastman: training rows, normal rows, and each fault's rows once it has begun."""
    with np.load(shared_path("tennessee_eastman.npz")) as runs:
        return runs["train"], runs["normal"], runs["faults"][:, 160:]


def messages():
    """SMS: sparse word counts and spam flags, for training and then for testing."""
    with np.load(shared_path("sms/labels.npz")) as labels:
        parts = ("train", "test")
        return [(sparse.load_npz(shared_path(f"sms/{part}.npz")), labels[part]) for part in parts]
