import pandas as pd
import pytest

from priorly import datasets

SHAPES = {
    "election_poll": (1, 3),
    "horse_kicks": (200, 1),
    "iris": (150, 5),
    "nile": (100, 2),
    "placenta_previa": (1, 2),
    "stackloss": (21, 4),
    "wine": (178, 14),
}


@pytest.mark.parametrize("name", datasets.__all__)
def test_table_is_whole_and_has_its_documented_shape(name):
    table = getattr(datasets, name)()
    assert table.shape == SHAPES[name]
    assert table.notna().all(axis=None)
    assert all(column.isidentifier() for column in table.columns)


@pytest.mark.parametrize(
    ("name", "column", "mean", "last_digit"),
    [
        ("horse_kicks", "deaths", 0.61, 0.01),
        ("iris", "sepal_length", 5.84, 0.01),
        ("iris", "petal_width", 1.20, 0.01),
        ("nile", "volume", 919.35, 0.01),
        ("stackloss", "stack_loss", 17.52, 0.01),
        ("wine", "alcohol", 13.0, 0.1),
        ("wine", "od280_od315", 2.61, 0.01),
    ],
)
def test_means_match_the_sources(name, column, mean, last_digit):
    assert getattr(datasets, name)()[column].mean() == pytest.approx(mean, abs=last_digit / 2)


def test_editing_a_table_leaves_the_next_one_whole():
    table = datasets.nile()
    before = table.copy()
    table.loc[0, "volume"] = -1
    pd.testing.assert_frame_equal(datasets.nile(), before)
