"""Writing is all or nothing, and a bad file is named for what it is."""

import io
import json
import os
import pickle
import zipfile

import numpy as np
import pytest

import priorly
from priorly import bayes, limits
from tests.storage.catalogue import CLOSED_FORMS, DETECTORS, FOLDER

MODEL = bayes.poisson().update_posterior([1, 2])


def parts(name):
    with np.load(FOLDER / f"{name}.npz") as file:
        arrays = dict(file)
    return json.loads(arrays.pop("priorly").tobytes()), arrays


def write(path, header, arrays):
    np.savez(path, priorly=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@pytest.mark.parametrize("name", ["bare", "other.suffix", "é" * 120])
def test_the_path_is_used_as_given(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save(name)
    assert os.listdir() == [name]
    assert repr(priorly.load(name)) == repr(MODEL)


def test_permissions_and_links_are_as_for_any_write(path):
    usual, link = path.with_name("usual"), path.with_name("link")
    usual.touch()
    bayes.binomial().save(path)
    assert path.stat().st_mode == usual.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    MODEL.save(link)
    assert (path.stat().st_mode & 0o777, priorly.load(path).name) == (0o640, "poisson")


@pytest.mark.parametrize("error", [OSError("disk full"), KeyboardInterrupt()])
def test_a_failed_save_changes_nothing(error, path, monkeypatch):
    def fail(descriptor):
        raise error

    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        MODEL.save(path)
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "earlier")


def test_a_bad_path_is_named(path):
    with pytest.raises(FileNotFoundError, match=r"saved\.npz.inner"):
        MODEL.save(path / "inner")
    with pytest.raises(ValueError, match="is a folder"):
        MODEL.save(path.parent)
    with pytest.raises(ValueError, match="path must be text"):
        priorly.load(io.BytesIO())


@pytest.mark.parametrize(
    ("fill", "message"),
    [
        (lambda file: None, "is empty"),
        (lambda file: file.write(b"a,b\n1,2\n"), "not an .npz archive"),
        (lambda file: pickle.dump(MODEL, file), "a pickle"),
        (lambda file: np.save(file, [1]), "a single .npy array"),
        (lambda file: np.savez(file, a=[1]), "without priorly's header"),
        (lambda file: np.savez(file, priorly=np.array([{}])), "an array of object"),
        (lambda file: np.savez(file, priorly=[1]), "corrupted"),
        (lambda file: write(file, [], {}), "gives no format"),
        (lambda file: write(file, {"format": 2}, {"a": ["x"]}), "format 2, which is newer"),
    ],
)
def test_a_foreign_file_is_named(fill, message, path):
    with path.open("wb") as file:
        fill(file)
    with pytest.raises(ValueError, match=message):
        priorly.load(path)


def test_damage_never_gives_another_model(path):
    whole = (FOLDER / "poisson.npz").read_bytes()
    wanted = CLOSED_FORMS["poisson"]().log_evidence
    for place in range(1, len(whole), 13):
        path.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="truncated or corrupted"):
            priorly.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            found = priorly.load(path).log_evidence
        except ValueError:
            continue
        assert found == pytest.approx(wanted, rel=1e-12)


@pytest.mark.parametrize("name", CLOSED_FORMS | DETECTORS)
def test_each_array_is_checked(name, path):
    header, arrays = parts(name)
    for key, array in arrays.items():
        spoilt = [{}, {key: np.stack([array] * 2, axis=-1)}]
        if array.dtype == float:
            spoilt.append({key: array * np.nan})
        for replacement in spoilt:
            write(path, header, {k: a for k, a in arrays.items() if k != key} | replacement)
            with pytest.raises(ValueError, match="is inconsistent"):
                priorly.load(path)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("poisson", '"model": "poisson"', '"model": "Bayes"', "'Bayes' is no model"),
        ("poisson", '"name": "gamma"', '"name": "describe"', "no SciPy distribution"),
        ("poisson", '"$": "scipy"', '"$": "module"', "no kind of value"),
        ("poisson", '"a": 2.5', '"a": -1', "must be above 0"),
        ("poisson", '"weight": 6.0', '"weight": 7.0', "not those of the rows"),
        ("poisson", '"sampler_seed"', '"seed"', "'sampler_seed' is missing"),
        ("multinomial", '"width": 3', '"width": 3000000000000', "width fits no statistics"),
        ("multinomial", '"a", "b", ', "", "must list 3 labels"),
        ("pymc", '"Truncated"', '"sample"', "no PyMC distribution"),
        ("pymc_extras", '"exp"', '"load"', "no known transform"),
        ("hotelling", '"Hotelling"', '"Detector"', "no detector"),
        ("hotelling", '"significance_level": 0.1', '"significance_level": 7', "between 0 and 1"),
    ],
)
def test_an_inconsistent_header_is_named(name, old, new, message, path):
    header, arrays = parts(name)
    write(path, json.loads(json.dumps(header).replace(old, new)), arrays)
    with pytest.raises(ValueError, match=f"is inconsistent: .*{message}"):
        priorly.load(path)


def test_the_size_limit_is_the_same_both_ways(path, monkeypatch):
    MODEL.save(path)
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    monkeypatch.setattr(limits, "FILE_BYTES", size)
    priorly.load(path).save(path)
    monkeypatch.setattr(limits, "FILE_BYTES", size - 1)
    for call in (MODEL.save, priorly.load):
        with pytest.raises(ValueError, match=f"too large: its {size:,} bytes"):
            call(path)


@pytest.mark.parametrize(("length", "message"), [(10**12, "too large"), (10**9, "does not hold")])
def test_a_declared_size_is_judged_before_it_is_allocated(length, message, path):
    MODEL.save(path)
    declared = {"descr": "<f8", "fortran_order": False, "shape": (length,)}
    with zipfile.ZipFile(path, "a") as archive, archive.open("large.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, declared)
    with pytest.raises(ValueError, match=message):
        priorly.load(path)
