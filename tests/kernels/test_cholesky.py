import numpy as np
import pytest
from numpy.testing import assert_allclose

from elmx._kernels import cholesky
from tests import reference


def gram_of(H, T):
    return (np.hstack([H, T]).T @ H)[None]


@pytest.mark.parametrize(("alpha", "intercept"), [(0, False), (2.5, False), (2.5, True)])
@pytest.mark.parametrize("n_outputs", [1, 6])
def test_solution(rng, alpha, intercept, n_outputs):
    H, T = rng.normal(size=(60, 11)), rng.normal(size=(60, n_outputs))
    coef, _ = cholesky.solve(gram_of(H, T), alpha, intercept)
    assert_allclose(coef[0], reference.ridge(H, T, alpha, intercept=intercept), atol=1e-12)


@pytest.mark.parametrize("seed", range(50))
def test_condition_estimate_has_the_right_size(seed):
    rng = np.random.default_rng(seed)
    width = rng.integers(2, 60)
    singular = 10 ** rng.uniform(-rng.uniform(0, 6), 0, width)
    H = singular[:, None] * np.linalg.qr(rng.normal(size=(width, width)))[0]
    exact = np.sum(singular**2) / singular.min() ** 2
    assert exact / 30 < cholesky.solve(gram_of(H, H[:, :1]), 0.0)[1][0] < exact * 1.01


@pytest.mark.parametrize("column", ["copy", 0.0, np.nan])
def test_singular_or_broken_systems_are_flagged(rng, column):
    H = rng.normal(size=(60, 8))
    H[:, 5] = H[:, 2] if column == "copy" else column
    assert cholesky.solve(gram_of(H, H[:, :1]), 0.0)[1][0] > 1e14
