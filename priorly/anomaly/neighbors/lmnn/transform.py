"""Bring a table to well-scaled coordinates, learn the metric there, and map it back."""

import numpy as np

from priorly.anomaly.neighbors.lmnn.descent import descend
from priorly.anomaly.neighbors.lmnn.loss import MOST_PAIRS, MarginLoss, Targets
from priorly.anomaly.rounding import SAMPLE_ROWS, Rounding
from priorly.arrays import Array

# The search for impostors is quadratic in the rows, so a longer table is sampled.
_MOST_ROWS = 5_000
# The principal components cost rows × columns², so a wide table is sampled sooner.
_MOST_VALUES = 2_500_000
# A step is quadratic in the columns, so a wider table keeps its leading components.
_MOST_COMPONENTS = 100
# With about as many components as rows, any classes can be separated and nothing generalises.
_ROWS_PER_COMPONENT = 3
_FEWEST_COMPONENTS = 5
# Stretches the gaps between class means, so that the leading components include them.
_CLASS_EMPHASIS = 3.0
# In column sds. Snapping to it keeps a change of units from breaking ties between neighbours.
_GRID = 2.0**-24
# A component this much shorter than the longest may be nothing but that snapping.
_SHORTEST_COMPONENT = 1e-5
# The start puts targets at about this squared distance, which is near where they end.
_START_DISTANCE = 3.0
# Caps the starting weight of a direction in which targets hardly differ.
_RIDGE = 1e-3


def learn_transform(rows: Array, classes: Array, targets: int, first_step: float) -> Array:
    """The (d, d) matrix L for which ``rows @ L.T`` keeps other classes a margin away.

    With d² the squared distance between mapped rows, L minimises the sum over rows n and their
    ``targets`` nearest classmates j of d²(n, j) + Σ max(0, 1 + d²(n, j) - d²(n, l)), where l runs
    over the other classes and each class has equal weight. It is a symmetric semi-definite matrix
    times diag(1 / column sd). ``first_step`` is the first move as a share of the starting matrix.
    """
    sd = (rows - rows[0]).std(axis=0)
    varies = Rounding.of(rows.mean(axis=0), sd, rows[:SAMPLE_ROWS]).varies
    transform = np.zeros((len(sd), len(sd)))
    if varies.any():
        standardised = (rows[:, varies] - rows[0, varies]) / sd[varies]
        root = _learn_root(np.round(standardised / _GRID) * _GRID, classes, targets, first_step)
        transform[np.ix_(varies, varies)] = root / sd[varies]
    return transform


def _learn_root(rows: Array, classes: Array, targets: int, first_step: float) -> Array:
    """The symmetric root of the metric, from the largest sample whose impostors can be held."""
    size = min(len(rows), _MOST_ROWS, _MOST_VALUES // rows.shape[1])
    while True:
        chosen = _balanced_sample(classes, size, targets + 1)
        sample, labels = rows[chosen], classes[chosen]
        neighbours = Targets.of(sample, labels, targets)
        if not neighbours.weights.any() or (sample == sample[0]).all():
            return np.eye(rows.shape[1])
        sample -= sample.mean(axis=0)
        basis = _whiten_targets(sample, _components(sample, labels), neighbours)
        loss = MarginLoss(sample @ basis, labels, neighbours)
        # Half the room is left for the impostors that the descent will meet.
        pairs = loss.impostors(np.eye(basis.shape[1]), MOST_PAIRS // 2)
        if pairs is not None:
            return _symmetric_root(basis @ descend(loss, pairs, first_step))
        size //= 2


def _balanced_sample(classes: Array, size: int, group: int) -> Array:
    """Sorted positions of ``size`` rows, drawn from each class in turn, ``group`` at a time."""
    shuffled = np.random.default_rng(0).permutation(len(classes))
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    ranks = np.arange(len(classes)) - np.searchsorted(classes[by_class], classes[by_class])
    return np.sort(by_class[np.argsort(ranks // group, kind="stable")[:size]])


def _components(centred: Array, classes: Array) -> Array:
    """Orthonormal (d, r) directions in which the metric is learned."""
    emphasised = centred.copy()
    for code in np.unique(classes):
        members = classes == code
        emphasised[members] += _CLASS_EMPHASIS * centred[members].mean(axis=0)
    _, lengths, axes = np.linalg.svd(emphasised, full_matrices=False)
    most = np.clip(len(centred) // _ROWS_PER_COMPONENT, _FEWEST_COMPONENTS, _MOST_COMPONENTS)
    return axes[lengths > _SHORTEST_COMPONENT * lengths[0]][:most].T


def _whiten_targets(rows: Array, components: Array, targets: Targets) -> Array:
    """A basis of the components in which the steps to targets are equally long every way."""
    scatter = targets.scatter(rows @ components) / targets.weights.sum()
    spreads, directions = np.linalg.eigh(scatter)
    # Targets that are all copies of their rows leave only the columns' own scale.
    ridge = _RIDGE * (spreads.mean() if spreads.mean() > _GRID**2 else 1)
    return components @ directions * np.sqrt(_START_DISTANCE / len(spreads) / (spreads + ridge))


def _symmetric_root(matrix: Array) -> Array:
    """The semi-definite square root of ``matrix @ matrix.T``."""
    vectors, lengths, _ = np.linalg.svd(matrix, full_matrices=False)
    return (vectors * lengths) @ vectors.T
