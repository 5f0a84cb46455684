"""What a file says of a stream, and the stream that it gives back."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from priorly.anomaly.change_point import tables
from priorly.anomaly.change_point.adaptive_scale import AdaptiveScale
from priorly.anomaly.change_point.candidates import Candidates
from priorly.anomaly.change_point.endings import Endings
from priorly.anomaly.change_point.labels import LabelBatch, RowLabels
from priorly.anomaly.change_point.lines import LineSegments
from priorly.anomaly.change_point.scale import Scale
from priorly.anomaly.change_point.segments import BLOCK_ROWS, FamilySegments, SegmentModel
from priorly.anomaly.change_point.sparse_changes import SparseChangeSegments
from priorly.anomaly.change_point.stream import Block, Stream
from priorly.bayes.readers.measurements import MeasurementReader
from priorly.bayes.restoring import restore_model
from priorly.bayes.saving import describe_model
from priorly.families.rows import Rows
from priorly.storage import checks

_SCORES = ("log_before", "best_before", "log_since")


def describe(stream: Stream, labels: RowLabels) -> dict[str, Any]:
    index, is_labeled = labels.get_known_labels(stream.seen - stream.first_recorded)
    saved = {
        **_describe_model(stream.model),
        "index": index,
        "is_labeled": is_labeled,
        "rows": None,
        "filter": None,
    }
    if stream.waiting is not None:
        saved["rows"] = asdict(Rows.join([*(b.rows for b in stream.blocks), stream.waiting]))
    if stream.candidates is not None:
        held = [*(block.before for block in stream.blocks), stream.candidates]
        endings = stream.endings.prune_unreachable(stream.candidates.starts).by_row
        saved["filter"] = {
            "first_row": stream.first_recorded,
            "prepared": Rows.join([block.prepared for block in stream.blocks]).values,
            "candidates": np.array([len(own) for own in held]),
            **{n: np.concatenate([getattr(own, n) for own in held]) for n in ("starts", *_SCORES)},
            "statistics": tables.flattened(tables.join(*(own.statistics for own in held))),
            "changes": np.array(list(endings), dtype=np.int64),
            "previous_starts": np.array([own[0] for own in endings.values()], dtype=np.int64),
            "ended": np.array([own[1] for own in endings.values()]).ravel(),
        }
    return saved


def restore(saved: dict[str, Any], empty: Stream) -> tuple[Stream, RowLabels]:
    """``empty`` holds the settings."""
    stream = replace(empty, model=_restore_model(saved))
    if saved["rows"] is None:
        return stream, RowLabels()
    rows, index = _restore_rows(saved["rows"], stream.model), saved["index"]
    is_labeled = np.asarray(saved.get("is_labeled", np.full(len(rows), index is not None)), bool)
    label_count = 0 if index is None else len(index)
    is_consistent = is_labeled.shape == (len(rows),) and is_labeled.sum() == label_count
    checks.require(is_consistent, "the index does not fit the rows")
    stream = replace(stream, waiting=rows)
    if saved["filter"] is not None:
        stream = _restore_filter(saved["filter"], stream, rows)
    return stream, RowLabels((LabelBatch(index, is_labeled),))


def _describe_model(model: SegmentModel) -> dict[str, Any]:
    if isinstance(model, FamilySegments):
        prior = model.calibrated_prior
        return {
            "segment_model": describe_model(model.belief),
            "calibration_rows": prior and asdict(prior.rows),
        }
    assert isinstance(model, LineSegments)
    saved: dict[str, Any] = {
        "segment_model": None,
        "width": model.reader.width,
        "columns": model.columns and list(model.columns),
        "column_name": model.reader.column_name,
        "scale": model.known_scale and asdict(model.known_scale),
        "default_model_version": 1,
    }
    if isinstance(model, SparseChangeSegments):
        saved |= {
            "default_model_version": 2,
            "point_masses": model.point_masses,
            "is_initial_point_mass": model.is_initial,
            "redundancy": model.redundancy,
        }
    return saved


def _restore_model(saved: dict[str, Any]) -> SegmentModel:
    if saved["segment_model"] is not None:
        model = FamilySegments.of(restore_model(saved["segment_model"]))
        if saved["filter"] is None or not model.has_improper_prior:
            return model
        return model.warmed(_restore_rows(saved["calibration_rows"], model))
    width = None if saved["width"] is None else checks.whole_number(saved["width"], "width")
    labels = checks.labels(saved["columns"], "columns", width)
    reader = MeasurementReader(width, labels, column_name=saved.get("column_name"))
    checks.require((saved["scale"] is None) == (saved["filter"] is None), "scale and rows disagree")
    version = saved.get("default_model_version", 1)
    checks.require(version in (1, 2), f"default_model_version must be 1 or 2, not {version!r}")
    if saved["scale"] is None:
        return LineSegments(reader) if version == 1 else SparseChangeSegments(reader)
    parts = {
        name: checks.numbers(part, name, (width,), -np.inf if name == "centre" else 0)
        for name, part in saved["scale"].items()
    }
    if version == 1:
        return LineSegments(reader, Scale(**parts))
    # NaN marks an unused entry.
    point_masses = saved["point_masses"]
    shape = checks.numbers(np.nan_to_num(point_masses), "point_masses", (None, width)).shape
    is_initial = np.asarray(saved["is_initial_point_mass"], dtype=bool).reshape(shape)
    redundancy = checks.numbers(saved["redundancy"], "redundancy", (width,), 0)
    scale = AdaptiveScale(**parts)
    return SparseChangeSegments(reader, scale, point_masses, is_initial, redundancy)


def _restore_rows(saved: dict[str, Any], model: SegmentModel) -> Rows:
    like = model.no_rows()
    values = checks.numbers(saved["values"], "rows", (None, *like.values.shape[1:]))
    checks.require(len(values), "rows is empty")
    if (sizes := saved["sizes"]) is not None or like.sizes is not None:
        sizes = checks.numbers(sizes, "sizes", (len(values), *like.all_sizes.shape[1:]))
    return Rows(values, sizes=sizes)


def _restore_filter(saved: dict[str, Any], stream: Stream, rows: Rows) -> Stream:
    first = checks.whole_number(saved["first_row"], "first_row")
    counts = checks.positions(saved["candidates"], "candidates", None, 2**31)
    filtered, total = (len(counts) - 1) * BLOCK_ROWS, int(counts.sum())
    is_whole = 0 < filtered <= len(rows) and counts[1:].all() and bool(counts[0]) == bool(first)
    checks.require(is_whole, "the candidates do not fit the rows")
    shape = stream.model.prepared(rows, slice(0, 1))[0].values.shape[1:]
    values = checks.numbers(saved["prepared"], "prepared", (filtered, *shape))
    prepared = replace(rows[:filtered], values=values)
    like = stream.model.statistics_of_each(prepared[:1])
    width = tables.flattened(like).size
    every = Candidates(
        0,
        checks.positions(saved["starts"], "starts", total, first + filtered),
        *(checks.numbers(saved[name], name, (total,)) for name in _SCORES),  # type: ignore[call-arg]
        tables.unflattened(checks.numbers(saved["statistics"], "statistics", (total, width)), like),
    )
    *befores, candidates = (
        replace(every.take(own), seen=first + number * BLOCK_ROWS)
        for number, own in enumerate(np.split(np.arange(total), np.cumsum(counts)[:-1]))
    )
    blocks = []
    for before in befores:
        own = slice(before.seen - first, before.seen - first + BLOCK_ROWS)
        is_ordered = (np.diff(before.starts, append=before.seen) > 0).all()
        checks.require(is_ordered, "the starts are out of order")
        blocks.append(Block(before, rows[own], prepared[own]))
    endings = _restore_endings(saved, width, candidates.seen).prune_unreachable(candidates.starts)
    return replace(
        stream,
        candidates=candidates,
        waiting=rows[filtered:],
        blocks=tuple(blocks),
        endings=endings,
    )


def _restore_endings(saved: dict[str, Any], width: int, seen: int) -> Endings:
    changes = checks.positions(saved["changes"], "changes", None, seen)
    previous = checks.positions(saved["previous_starts"], "previous_starts", len(changes), seen)
    checks.require((previous < changes).all(), "a segment ends before it starts")
    ended = checks.numbers(saved["ended"], "ended", (len(changes) * width,)).reshape(-1, width)
    entries = zip(previous.tolist(), ended, strict=True)
    return Endings(dict(zip(changes.tolist(), entries, strict=True)))
