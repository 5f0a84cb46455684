"""The forms of Python's and NumPy's own values: labels, containers, sparse rows and generators."""

import datetime as dt
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
from scipy import sparse

from priorly.storage.codec import Form, UnsavableError, choose, instance_of

_BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


def _as_text(kind: Any, write: Any = str, read: Any = None) -> Form:
    return Form(
        instance_of(kind), lambda value: {"text": write(value)}, lambda text: (read or kind)(text)
    )


def _as_items(kind: Any) -> Form:
    return Form(instance_of(kind), lambda value: {"items": list(value)}, lambda items: kind(items))


def _as_ticks(kind: Any) -> Form:
    return Form(
        instance_of(kind),
        lambda value: {"ticks": value.astype(np.int64), "unit": np.datetime_data(value.dtype)},
        lambda ticks, unit: kind(ticks, unit),
    )


def _describe_zone(zone: Any) -> dict[str, Any]:
    # As zoneinfo, pytz and dateutil each hold it.
    key = getattr(zone, "key", None) or getattr(zone, "zone", None)
    key = key or getattr(zone, "_filename", "").partition("zoneinfo/")[2]
    if key:
        return {"key": key}
    if (offset := zone.utcoffset(None)) is None:
        raise UnsavableError(f"the time zone {zone!r}", "Convert to one such as 'Europe/Paris'")
    return {"offset": offset}


def _describe_datetime(moment: dt.datetime) -> dict[str, Any]:
    universal = moment if moment.tzinfo is None else moment.astimezone(dt.UTC)
    return {"text": universal.isoformat(), "zone": moment.tzinfo}


def _datetime(text: str, zone: dt.tzinfo | None) -> dt.datetime:
    moment = dt.datetime.fromisoformat(text)
    return moment if zone is None else moment.astimezone(zone)


def _describe_sparse(rows: Any) -> dict[str, Any]:
    return {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr, "shape": rows.shape}


def _sparse(data: Any, indices: Any, indptr: Any, shape: tuple[int, int]) -> Any:
    rows = sparse.csr_array((data, indices, indptr), shape=shape)
    rows.check_format(full_check=True)
    return rows


def _is_generator(value: Any) -> bool:
    is_generator = isinstance(value, np.random.Generator)
    return is_generator and type(value.bit_generator) in _BIT_GENERATORS.values()


def _generator(state: dict[str, Any]) -> np.random.Generator:
    bits = choose(_BIT_GENERATORS, state["bit_generator"], "bit generator")()
    bits.state = state
    return np.random.Generator(bits)


VALUE_FORMS = {
    "tuple": _as_items(tuple),
    "frozenset": _as_items(frozenset),
    "mapping": Form(
        instance_of(Mapping),
        lambda mapping: {"items": [list(item) for item in mapping.items()]},
        lambda items: dict(items),
    ),
    "float": _as_text(float),
    "decimal": _as_text(Decimal),
    "fraction": Form(
        instance_of(Fraction),
        lambda value: {"numerator": value.numerator, "denominator": value.denominator},
        lambda numerator, denominator: Fraction(numerator, denominator),
    ),
    "bytes": _as_text(bytes, bytes.hex, bytes.fromhex),
    "uuid": _as_text(UUID),
    # Before "date", since a datetime is one.
    "datetime": Form(instance_of(dt.datetime), _describe_datetime, _datetime),
    "date": _as_text(dt.date, read=dt.date.fromisoformat),
    "time": _as_text(dt.time, read=dt.time.fromisoformat),
    "timedelta": Form(
        instance_of(dt.timedelta),
        lambda span: {"microseconds": span // dt.timedelta.resolution},
        lambda microseconds: dt.timedelta(microseconds=microseconds),
    ),
    "time zone": Form(
        instance_of(dt.tzinfo),
        _describe_zone,
        lambda key=None, offset=None: dt.timezone(offset) if key is None else ZoneInfo(key),
    ),
    "numpy.datetime64": _as_ticks(np.datetime64),
    "numpy.timedelta64": _as_ticks(np.timedelta64),
    "numpy.Generator": Form(
        _is_generator, lambda rng: {"state": rng.bit_generator.state}, _generator
    ),
    "sparse rows": Form(instance_of(sparse.csr_array), _describe_sparse, _sparse),
}
