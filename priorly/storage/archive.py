"""The container: a zip of .npy members, of which one holds the header as JSON."""

import json
import math
import os
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from priorly import limits
from priorly.arrays import Array

type FilePath = str | os.PathLike[str]

FORMAT = 1
ARRAY_KINDS = "biufmM"
_HEADER = "priorly"
_NPY_HEADER_BYTES = 128
_OTHER_FILES = {npy.MAGIC_PREFIX: "a single .npy array", b"\x80": "a pickle, which is never opened"}


def write(path: FilePath, content: Any, arrays: Mapping[str, Array]) -> None:
    """Write beside ``path`` and then rename, so that a failure leaves everything as it was."""
    text = json.dumps({"format": FORMAT, "content": content}, allow_nan=False)
    members: dict[str, Any] = {_HEADER: np.frombuffer(text.encode(), np.uint8), **arrays}
    size = sum(array.nbytes + _NPY_HEADER_BYTES for array in members.values())
    limits.require_file_size(size, "The file")
    target = os.path.realpath(_checked(path))
    if os.path.exists(target) and not os.path.isfile(target):
        raise ValueError(f"path {os.fspath(path)!r} is a folder or a device. Name a file.")
    try:
        with tempfile.TemporaryDirectory(prefix=".priorly", dir=os.path.dirname(target)) as folder:
            draft = os.path.join(folder, "draft")
            with open(draft, "wb") as file:
                np.savez(file, **members)
                file.flush()
                os.fsync(file.fileno())
            if os.path.exists(target):
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except OSError as error:
        if error.filename is not None:
            error.filename = os.fspath(path)  # The draft's name would mean nothing to the user.
        raise


def read(path: FilePath) -> tuple[Any, dict[str, Array]]:
    """The header's content, and the arrays by name."""
    shown = repr(os.fspath(_checked(path)))
    with open(path, "rb") as file:
        try:
            _require_zip(file.read(len(npy.MAGIC_PREFIX)), shown)
            return _read_zip(file, shown)
        except _Refusal as refusal:
            raise ValueError(*refusal.args) from None
        except MemoryError:
            raise
        except Exception as error:  # Damage shows as any of a dozen errors of zipfile and NumPy.
            raise ValueError(
                f"{shown} is truncated or corrupted ({error}). Restore it from a copy."
            ) from error


class _Refusal(ValueError):
    """Already names its cause."""


def _checked(path: FilePath) -> FilePath:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must be text or a pathlib.Path, not {path!r}.")
    return path


def _require_zip(start: bytes, shown: str) -> None:
    if not start:
        raise ValueError(f"{shown} is empty: it is truncated, or not a priorly file.")
    if not b"PK".startswith(start[:2]):
        kinds = (kind for magic, kind in _OTHER_FILES.items() if start.startswith(magic))
        raise _foreign(shown, next(kinds, "not an .npz archive"))


def _foreign(shown: str, kind: str) -> ValueError:
    return _Refusal(f"{shown} is not a priorly file: it is {kind}. Pass one that save() wrote.")


def _read_zip(file: IO[bytes], shown: str) -> tuple[Any, dict[str, Array]]:
    with zipfile.ZipFile(file) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        if _HEADER not in members:
            raise _foreign(shown, "an archive without priorly's header")
        _require_size(sum(member.file_size for member in members.values()), shown)
        header = json.loads(_read_array(archive, members.pop(_HEADER), shown).tobytes())
        version = header.get("format") if isinstance(header, dict) else None
        if type(version) is not int or version < 1:
            raise ValueError("its header gives no format")
        if version > FORMAT:
            raise _Refusal(
                f"{shown} has format {version}, which is newer than the format {FORMAT} of this "
                "priorly. Upgrade priorly."
            )
        arrays = {name: _read_array(archive, member, shown) for name, member in members.items()}
    return header.get("content"), arrays


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, shown: str) -> Array:
    with archive.open(member) as stream:
        if npy.read_magic(stream) != (1, 0):
            raise ValueError(f"{member.filename} is not in version 1 of .npy")
        shape, _, dtype = npy.read_array_header_1_0(stream)
        if dtype.kind not in ARRAY_KINDS:
            raise _foreign(shown, f"an archive with an array of {dtype}, and not of numbers")
        declared = math.prod(shape) * dtype.itemsize
        _require_size(declared, shown)
        if declared != member.file_size - stream.tell():
            raise ValueError(f"{member.filename} does not hold the shape {shape} that it declares")
        stream.seek(0)
        array = npy.read_array(stream, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)


def _require_size(size: int, shown: str) -> None:
    try:
        limits.require_file_size(size, shown)
    except ValueError as error:
        raise _Refusal(*error.args) from None
