import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx._kernels.auto import pools


def greedy_pools(points, size):
    """With no window."""
    numbers, n = np.full(len(points), -1), len(points)
    for pool in range(n // size):
        free = np.flatnonzero(numbers < 0)
        distances = np.abs(points[free] - points[free[0]]).sum(axis=1)
        numbers[free[np.argsort(distances, kind="stable")[:size]]] = pool
    return np.where(numbers < 0, n // size - 1, numbers)


@pytest.mark.parametrize("size", [1, 3, 7])
@pytest.mark.parametrize("n", [0, 2, 50, 101])
def test_each_free_row_takes_its_nearest(rng, size, n):
    points = rng.normal(size=(4, n)).astype(np.float32)
    assert_array_equal(pools.nearest_pools(points, size, n), greedy_pools(points.T, size))


@pytest.mark.parametrize("window", [0, 1, 5, 40])
def test_no_pool_falls_short_in_a_narrow_window(rng, window):
    numbers = pools.nearest_pools(rng.normal(size=(2, 203)).astype(np.float32), 5, window)
    assert_array_equal(np.bincount(numbers), [5] * 39 + [8])


def test_the_factor_whitens_the_lines(rng):
    roots = rng.normal(size=(30, 60))
    kernel, lines = np.float32(roots @ roots.T), np.float32(rng.normal(size=(30, 17)))
    lower, factor = np.linalg.cholesky(kernel + 2 * np.eye(30)), pools.cholesky(kernel, 2)
    assert_allclose(np.tril(factor), lower, atol=1e-4)
    for m, transposed in [(30, False), (30, True), (12, False), (12, True)]:
        found, block = lines[:m].copy(), lower[:m, :m]
        pools.divide(factor, found, transposed)
        expected = np.linalg.solve(block.T if transposed else block, lines[:m])
        assert_allclose(found, expected, atol=1e-5)


def test_the_gram_matrix_adds_up_over_ranges(rng):
    lines, gram = np.float32(rng.normal(size=(9, 40))), np.zeros((9, 9), np.float32)
    for start, stop in [(5, 20), (20, 20), (20, 40)]:
        pools.add_gram(lines, start, stop, gram)
    assert_allclose(np.triu(gram), np.triu(lines[:, 5:] @ lines[:, 5:].T), atol=1e-4)


def test_bad_input():
    square, wide = np.eye(3, dtype=np.float32), np.ones((4, 5), np.float32)
    with pytest.raises(np.linalg.LinAlgError):
        pools.cholesky(-square, 0)
    for call in (
        lambda: pools.nearest_pools(wide, 0, 5),
        lambda: pools.cholesky(wide, 0),
        lambda: pools.divide(square, wide, False),
        lambda: pools.add_gram(wide, 0, 5, square),
        lambda: pools.add_gram(wide[:3], 0, 6, square),
    ):
        with pytest.raises(ValueError, match=r"needs a row|square|do not match"):
            call()
