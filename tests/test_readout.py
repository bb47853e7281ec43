import numpy as np
import pytest
from numpy.testing import assert_allclose

from elmx import readout
from tests import reference


@pytest.mark.parametrize("shape", [(200, 12), (12, 12), (9, 40), (1, 3), (30_000, 60)])
@pytest.mark.parametrize("flaw", [None, "identical", "zero"])
def test_least_squares_is_the_pseudo_inverse(rng, shape, flaw):
    H, T = rng.random(shape), rng.normal(size=(shape[0], 2))
    if flaw:
        H[:, 2] = H[:, 0] if flaw == "identical" else 0
    assert_allclose(readout.least_squares(H, T), np.linalg.pinv(H, rtol=1e-13) @ T, atol=1e-7)


@pytest.mark.parametrize("shape", [(3000, 30), (300_000, 3), (2_000_000, 2), (2_000_000, 3)])
def test_identical_columns_share_a_weight_however_much_rounding_is_left(rng, shape):
    for _ in range(3):
        H = rng.random(shape)
        H[:, -1] = H[:, 0]
        coef = readout.least_squares(H, 2 * H[:, 0] + rng.normal(0, 0.01, len(H)))
        assert_allclose(coef[[0, -1]], 1, atol=0.01)


def test_a_small_column_beside_a_huge_one_is_not_taken_for_rounding(rng):
    milliseconds = 1.7e12 + 1e11 * rng.random(500)
    H, y = np.column_stack([np.ones(500), milliseconds]), (milliseconds - 1.7e12) / 1e11
    assert_allclose(H @ readout.least_squares(H, y), y, atol=1e-6)


def test_least_squares_keeps_what_the_normal_equations_lose():
    x = np.linspace(0, 1, 500)
    H = x[:, None] ** np.arange(16)
    assert_allclose(H @ readout.least_squares(H, np.sin(9 * x)), np.sin(9 * x), atol=1e-7)


@pytest.mark.parametrize("alpha", [0, 1e-14, 0.1, 1e6])
def test_weighted_ridge(rng, alpha):
    H, T, weights = rng.normal(size=(50, 7)), rng.normal(size=(50, 3)), rng.integers(0, 4, 50)
    found = readout.ridge(H, T, alpha, sample_weight=weights)
    assert_allclose(found, reference.ridge(H, T, alpha, weights), atol=1e-12)


@pytest.mark.parametrize("width", [6, 45])
def test_ridge_loo_picks_the_least_error_of_real_refits(rng, width):
    H = rng.normal(size=(30, width))
    y, alphas = H[:, 0] + rng.normal(size=30), [1e-3, 1.0, 10.0, 1e4]
    refits = [reference.leave_one_out(H, y[:, None], alpha)[:, 0] for alpha in alphas]
    errors = np.mean((refits - y) ** 2, axis=1)
    found = readout.ridge_loo(H, y, alphas)
    assert_allclose(found.errors, errors, rtol=1e-7)
    assert found.alpha == alphas[errors.argmin()]
    assert_allclose(found.predictions, refits[errors.argmin()], atol=1e-8)
    assert_allclose(found.coef, readout.ridge(H, y, found.alpha), atol=1e-10)


def test_whole_weights_on_a_small_table_are_counts_and_say_so(rng):
    H, y, counts = rng.normal(size=(19, 20)), rng.normal(size=19), rng.integers(2, 9, 19)
    counts[:2], alphas = (1, 0), [1e-3, 1, 1000]
    with pytest.warns(UserWarning, match="read as counts"):
        weighted = readout.ridge_loo(H, y, alphas, sample_weight=counts)
    repeated = readout.ridge_loo(H.repeat(counts, axis=0), y.repeat(counts), alphas)
    assert_allclose(weighted.errors, repeated.errors)
    assert_allclose(weighted.predictions.repeat(counts), repeated.predictions)
    assert_allclose(weighted.predictions[counts == 0], H[counts == 0] @ weighted.coef)


@pytest.mark.parametrize("weight", [1e-3, 1000])
def test_the_size_of_equal_weights_does_not_matter(rng, weight):
    H, y = rng.normal(size=(40, 30)), rng.normal(size=40)
    found = readout.ridge_loo(H, y, sample_weight=np.full(40, weight))
    assert_allclose(found.coef, readout.ridge_loo(H, y).coef)


def test_the_default_grid_reaches_below_the_normal_equations():
    x = np.linspace(0, 1, 500)
    assert readout.ridge_loo(x[:, None] ** np.arange(16), np.sin(9 * x)).errors.min() < 1e-14


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((3, 2)), np.ones(4), 1), "3 rows"),
        ((np.full((3, 2), np.nan), np.ones(3), 1), "H contains NaN"),
        ((np.ones((3, 2)), [1, np.inf, 1], 1), "T contains inf"),
        ((np.ones((3, 2)), np.ones(3), -1), "alpha must be"),
        ((np.full((3, 2), 1e200), np.ones(3), 1), "overflows"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        readout.ridge(*arguments)
