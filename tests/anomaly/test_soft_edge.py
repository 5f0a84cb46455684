"""The largest eigenvalue's law, against published values and simulation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from priorly.anomaly.calibration.largest_root import LargestRoot
from priorly.distributions import tracy_widom
from priorly.distributions.soft_edge import SoftEdge


def wishart(rng, width, freedom, size=40_000):
    rows = rng.normal(size=(size, freedom, width))
    return rows.mT @ rows


def test_tracy_widom_has_its_published_values():
    assert np.exp(tracy_widom.log_cdf(np.zeros(1))) == pytest.approx(0.83190806620295, abs=1e-13)
    assert np.exp(tracy_widom.log_survival(np.array(0.979316))) == pytest.approx(0.05, abs=1e-7)


@pytest.mark.parametrize("point", [4, 8, 12, 25])
def test_far_out_the_tail_is_the_expected_number_of_eigenvalues(point):
    def level_density(s):
        ai, slope = special.airy(s)[:2]
        return slope**2 - s * ai**2 + ai * (1 - above(lambda x: special.airy(x)[0], s)) / 2

    def above(function, s):
        return integrate.fixed_quad(np.vectorize(function), s, s + 10, n=30)[0]

    tail = np.exp(tracy_widom.log_survival(np.array(point)))
    assert tail / above(level_density, point) == pytest.approx(1, rel=0.03 if point > 9 else 1e-3)


@pytest.mark.parametrize(("width", "freedom", "exact"), [(5, 20, 48.1483), (10, 40, 94.7233)])
def test_the_correction_nears_the_exact_95_percent_point(width, freedom, exact):
    law = SoftEdge.of_wishart(freedom, np.ones(width))
    a, b = np.sqrt([width - 0.5, freedom - 0.5])
    r = 1 / a + 1 / b
    assert_allclose([law.centre, law.scale], [(a + b) ** 2, (a + b) * r ** (1 / 3)])
    assert_allclose([law.h, law.poles[0] / law.h], [r ** (4 / 3) / 4, 4 / ((a + b) * r)])
    plain = law.centre + 0.979316 * law.scale
    assert abs(law.upper_quantile(0.05) - exact) < min(0.07, abs(plain - exact) / 3)


@pytest.mark.parametrize(
    ("width", "window", "rows"), [(1, 8, 12), (4, 2, 12), (2, 11, 31), (3, 6, 13), (8, 5, 25)]
)
def test_the_two_sample_law_holds_its_rate(rng, width, window, rows):
    whitener = np.linalg.inv(np.linalg.cholesky(wishart(rng, width, rows - 1) / (rows - 1)))
    relative = whitener @ wishart(rng, width, window - 1) @ whitener.mT / (window - 1)
    scores, law = np.linalg.eigvalsh(relative)[:, -1], LargestRoot(rows, width, window)
    for alpha, tolerance in [(0.5, 0.06), (0.05, 0.13), (0.01, 0.25)]:
        assert np.mean(scores > law.limit(alpha)) == pytest.approx(alpha, rel=tolerance)


def test_unequal_variances_move_the_edge(rng):
    variances = np.array([0.6, 0.8, 1, 1.2, 1.6])
    scatters = wishart(rng, 5, 20) * np.sqrt(np.outer(variances, variances))
    limit = SoftEdge.of_wishart(20, variances).upper_quantile(0.05)
    assert np.mean(np.linalg.eigvalsh(scatters)[:, -1] > limit) == pytest.approx(0.05, rel=0.12)


@pytest.mark.parametrize("shape", [(8, 2, 3), (10**6, 2, 10**4), (3000, 1000, 5), (60, 20, 500)])
def test_the_law_is_proper_and_its_limits_invert_it(shape):
    law = LargestRoot(*shape)
    chances = law.survival(np.append(0, np.geomspace(1e-3, 1e300, 5000)))
    assert (np.diff(chances) <= 1e-9 * chances[1:]).all()
    alphas = [0.8, 0.5, 0.05, 1e-4, 1e-12]
    assert_allclose(law.survival(np.array([law.limit(a) for a in alphas])), alphas, rtol=1e-8)


def test_one_column_has_the_f_test():
    assert LargestRoot(30, 1, 10).limit(0.01) == pytest.approx(stats.f.isf(0.01, 9, 29))
