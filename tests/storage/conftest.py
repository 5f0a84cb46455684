import copy
import pickle

import pytest

import priorly


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.npz"


@pytest.fixture
def reloaded(path):
    def through_a_file(original):
        original.save(path)
        return priorly.load(path)

    return through_a_file


@pytest.fixture
def twins(reloaded):
    return lambda one: [reloaded(one), pickle.loads(pickle.dumps(one)), copy.deepcopy(one)]
