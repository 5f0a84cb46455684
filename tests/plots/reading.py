"""Read back what a picture shows."""

import numpy as np
from matplotlib.text import Text

AWKWARD = ["<b>$x^$", "_x", r"\$ $\frac$"]


def lines(ax, label):
    return [line.get_data() for line in ax.lines if line.get_label() == label]


def line(ax, label):
    ((x, y),) = lines(ax, label)
    return np.asarray(x), np.asarray(y)


def patch(ax, label):
    (found,) = [patch for patch in ax.patches if patch.get_label() == label]
    return found


def words(ax):
    """All the text, on one line."""
    return " ".join(" ".join(text.get_text().split()) for text in ax.findobj(Text))


def ticks(axis):
    return [tick.get_text() for tick in axis.get_ticklabels()]


def assert_follows(ax, label, density, tolerance=1e-9):
    """To within ``tolerance`` of the density's peak."""
    x, y = line(ax, label)
    expected = density(x[1:-1])
    np.testing.assert_allclose(y[1:-1], expected, atol=tolerance * expected.max(), rtol=1e-9)
