"""V-GAN's gradient and what it learns, and the myopicity test."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist

from priorly.anomaly import Neighbors, Subspaces
from priorly.anomaly.subspaces import vgan
from priorly.anomaly.subspaces.discrepancy import Kernel, about_medians
from priorly.diagnostics import myopicity
from priorly.diagnostics.myopic import _compare_halves


def squared_mmd(one, other, bandwidth):
    def mean_kernel(a, b):
        squares = cdist(a, b, "sqeuclidean")
        return sum(np.exp(-squares / (2.0**k * bandwidth)) for k in range(-2, 3)).mean()

    return mean_kernel(one, one) + mean_kernel(other, other) - 2 * mean_kernel(one, other)


def test_the_gradient_is_pytensors(rng):
    import pytensor
    import pytensor.tensor as pt

    rows, generator = rng.normal(size=(12, 7)), rng.normal(size=(3, 7))
    noise, bandwidth = vgan.draw_noise(generator, 12, rng), pdist(rows, "sqeuclidean").mean()

    def mean_kernel(a, b):
        squares = ((a[:, None] - b[None]) ** 2).sum(axis=2)
        return sum(pt.exp(-squares / (2.0**k * bandwidth)) for k in range(-2, 3)).mean()

    weights, real = pt.dmatrix(), pt.as_tensor(rows)
    shares = pt.special.softmax(pt.dot(noise, weights), axis=1)
    masked = pt.switch(shares >= 1 / 7, 1, shares) * real
    loss = mean_kernel(real, real) + mean_kernel(masked, masked) - 2 * mean_kernel(real, masked)
    mode = pytensor.compile.Mode("py", None)
    wanted = pytensor.function([weights], pytensor.grad(loss, weights), mode=mode)(generator)
    assert np.abs(wanted).min() > 1e-6
    assert_allclose(vgan.gradient(generator, noise, rows, Kernel.of(rows)), wanted, rtol=1e-8)


@pytest.mark.parametrize("width", [6, 40])
def test_masks_that_drop_only_resting_columns_are_learnt_and_pass_the_test(width, rng):
    moves = np.arange(width) % 2 == 0
    seen = 5 + rng.normal(size=(300, width)) * moves
    learnt, drawn = Subspaces(seen, masks="vgan"), Subspaces(seen)
    assert learnt.weights @ learnt.masks.eq(moves).all(axis=1) > 0.9
    assert myopicity(learnt, random_seed=1).status == "passes"
    assert myopicity(drawn, random_seed=1).status == "fails"
    assert learnt.predict(seen[0] + ~moves).item()


def test_training_lowers_the_discrepancy_of_sparse_rows(rng):
    rows = about_medians(rng.normal(size=(300, 20)) * (rng.random((300, 20)) < [1, 0.03] * 10))
    masks, bandwidth = vgan.learn_masks(rows, 300, rng), Kernel.of(rows).bandwidth
    shuffled = rng.permuted(masks, axis=1)
    learnt, by_chance = (squared_mmd(rows, rows * m, bandwidth) for m in (masks, shuffled))
    assert learnt < by_chance / 2


def test_the_p_value_is_that_of_all_the_splits(rng):
    rows = rng.normal(size=(10, 2)) + np.repeat([[0], [1]], 5, axis=0)
    bandwidth = pdist(rows, "sqeuclidean").mean()
    splits = map(list, combinations(range(10), 5))
    every = np.array([squared_mmd(rows[s], np.delete(rows, s, 0), bandwidth) for s in splits])
    statistic, p_value = _compare_halves(rows, 20_000, rng)
    assert statistic == pytest.approx(every[0])
    assert p_value == pytest.approx(np.mean(every >= every[0] - 1e-12), abs=0.01)


def test_masks_that_change_nothing_fail_at_the_stated_rate(rng):
    detector = Subspaces(rng.normal(size=(5, 3)), masks=[[1, 1, 1]])
    options = {"significance_level": 0.2, "permutations": 99, "random_seed": rng}
    passed = [bool(myopicity(detector, rng.lognormal(size=(30, 3)), **options)) for _ in range(600)]
    assert np.mean(passed) == pytest.approx(0.81, abs=0.05)


def test_equal_rows_pass():
    result = myopicity(Subspaces([[1, 2]] * 10))
    assert result.p_value == 1
    assert "cannot be told" in result._repr_html_()


def test_bad_arguments_are_named(rows):
    detector = Subspaces(rows)
    for arguments, options, message in [
        ([Neighbors(rows)], {}, "not Neighbors"),
        ([detector, rows[:9]], {}, "at least 10 rows"),
        ([detector, rows[:, :2]], {}, "2 column"),
        ([detector], {"permutations": 19}, "able to fail"),
        ([detector], {"permutations": 10**9}, "at most"),
        ([detector], {"significance_level": 5}, "significance_level"),
    ]:
        with pytest.raises(ValueError, match=message):
            myopicity(*arguments, **options)
