import io
from contextlib import redirect_stderr

import numpy as np
import pytest

from priorly import anomaly, progress
from priorly.progress import Progress, track


@pytest.fixture
def all_work_is_long(monkeypatch, stderr_is_terminal):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_REDRAWS", -1)


@pytest.mark.usefixtures("all_work_is_long")
def test_outer_loop_moves_the_bar_and_the_line_is_erased(capsys):
    with Progress("Adding", waits=True):
        assert sum(i * j for i in track(range(4)) for j in track(range(3))) == 18
    *lines, blank, _ = capsys.readouterr().err.split("\r")
    assert sorted({line.count("#") for line in lines}) == [0, 5, 10, 15]
    assert blank.isspace()


@pytest.mark.usefixtures("all_work_is_long")
@pytest.mark.parametrize("progressbar", [True, False])
def test_detector_shows_a_bar_unless_told_not_to(capsys, progressbar):
    rows = np.random.default_rng(0).normal(size=(100, 3))
    anomaly.Neighbors(rows, calibration="blocked", progressbar=progressbar).predict(rows)
    shown = capsys.readouterr().err
    assert "Calibrating... [##" in shown if progressbar else not shown


@pytest.mark.usefixtures("stderr_is_terminal")
def test_work_that_is_not_long_shows_nothing(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_REDRAWS", np.inf)
    anomaly.Neighbors(np.arange(50) % 7).predict(3)
    assert not capsys.readouterr().err


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("stream_type", "is_shown"), [(io.StringIO, False), (Terminal, True), (Notebook, True)]
)
def test_only_a_terminal_or_a_notebook_gets_progress(stream_type, is_shown, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_REDRAWS", -1)
    rows = np.random.default_rng(0).normal(size=(100, 3))
    with redirect_stderr(stream_type()) as stream:
        anomaly.Neighbors(rows, calibration="blocked").predict(rows)
    assert bool(stream.getvalue()) == is_shown
