import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def draw():
    """Calls a ``plot`` on axes of its own, renders them, and checks that nothing else changed."""

    def drawn(plot, *arguments, **options):
        figure = Figure(figsize=(7, 4), dpi=40)
        ax, settings, figures = figure.subplots(), mpl.rcParams.copy(), plt.get_fignums()
        assert plot(*arguments, ax=ax, **options) is ax
        FigureCanvasAgg(figure).draw()
        # As plain dicts, since reading rcParams["backend"] would choose one.
        assert dict.__eq__(mpl.rcParams, settings)
        assert plt.get_fignums() == figures
        return ax

    return drawn
