import numpy as np
import pytest
from numpy.testing import assert_allclose

from elmx._auto.features.blocks import OPERATIONS
from elmx._kernels.auto.arithmetic import N_BINS, N_LANES, bin_sums


@pytest.mark.parametrize("n_rows", [64, 700])
def test_bin_sums(rng, n_rows):
    numbers = np.vstack([rng.normal(size=(2, n_rows)), rng.integers(3, size=n_rows)])
    terms = rng.random((n_rows, N_LANES), np.float32)
    formulas = np.argwhere(np.ones((5, 3, 3))).copy()
    functions = [*OPERATIONS.values(), lambda first, second: first]
    for (code, a, b), found in zip(formulas, bin_sums(numbers, formulas, terms), strict=True):
        values = np.float32(functions[code](numbers[a], numbers[b]))
        bins = np.searchsorted(np.sort(values[:64])[3:-1:4], values)
        assert_allclose(found, (bins == np.arange(N_BINS)[:, None]) @ terms, rtol=1e-5)


def test_arrays_that_do_not_match():
    numbers, terms = np.ones((2, 64)), np.ones((64, N_LANES), np.float32)
    for formula, rows in [([0, 0, 2], 64), ([0, -1, 1], 64), ([0, 0, 1], 63)]:
        with pytest.raises(ValueError, match="do not match"):
            bin_sums(numbers[:, :rows].copy(), np.array([formula]), terms[:rows])
