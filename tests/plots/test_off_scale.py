"""A constant column that moves gives a huge score, which must not flatten the others."""

import numpy as np
import pytest

from priorly.anomaly import Hotelling, Neighbors, Subspaces
from tests.plots.reading import line


@pytest.fixture
def tables(rng):
    training, new = rng.normal(size=(2, 200, 4)) * [1, 1, 1, 0]
    new[120:130, 3] = 1
    return training, new


@pytest.mark.parametrize("kind", [Hotelling, Neighbors, Subspaces])
def test_ordinary_scores_fill_the_chart(draw, tables, kind):
    detector, new = kind(tables[0]), tables[1]
    ax = draw(detector.plot, new)
    heights = np.delete(
        ax.transData.transform(np.column_stack(line(ax, "scores"))), range(120, 130), 0
    )
    assert np.ptp(heights[:, 1]) > 0.2 * ax.bbox.height
    assert line(ax, "off scale")[0].tolist() == list(range(120, 130))
    for title in ax.get_title(), draw(detector.plot, new, kind="contributions").get_title():
        assert f"{100 * detector.predict(new).mean():g}% of rows flagged" in " ".join(title.split())


def test_other_columns_keep_visible_bars(draw, tables):
    detector, row = Hotelling(tables[0]), [3, 0, 0, 1]
    ax = draw(detector.plot, row, kind="contributions")
    first, second = (bar.get_width() for bar in ax.patches[:2])
    assert second == pytest.approx(detector.explain(row)[0].item())
    assert second < first < 5 * second
    assert f"{detector.explain(row)[3].item():.3g}" in ax.texts[0].get_text()


def test_neighbors_names_the_column_that_moved(draw, tables):
    title = draw(Neighbors(tables[0]).plot, tables[1], kind="contributions").get_title()
    assert " ".join(title.split()).endswith("in column 3")
