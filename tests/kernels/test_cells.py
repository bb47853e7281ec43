from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose

from elmx._kernels.auto import cells


def test_sums_and_additions_by_cell(instruction_set, rng):
    own, factors = rng.integers(7, size=200, dtype=np.int32), np.float32(rng.normal(size=200))
    values, one_hot = np.float32(rng.normal(size=(3, 400)))[:, ::2], own[:, None] == np.arange(9)
    assert_allclose(cells.cell_sums(own, 9, factors, values), values * factors @ one_hot, atol=1e-5)
    weights, totals = np.float32(rng.normal(size=(3, 9))), values.copy()
    cells.add_cells(own, factors, weights, totals)
    assert_allclose(totals, values + factors * weights[:, own], atol=1e-5)


def numpy_forecast_sums(inputs, sizes, cross, terms, priors):
    lines = [line for line in cross if line >= 0]
    seen, sums = defaultdict(lambda: np.zeros(terms.shape[1:])), np.zeros((3, len(priors)))
    for cell, (gradient, hessian) in zip(inputs[lines].T, terms, strict=True):
        if (cell % 1 == 0).all() and (cell < sizes[lines]).all():
            before = seen[tuple(cell)]
            mean = before[0] / (before[1] + priors)
            sums += gradient * mean, (gradient * mean) ** 2, hessian * mean**2
            before += gradient, hessian
    return sums


@pytest.mark.parametrize("n_lanes", [1, cells.N_LANES])
def test_forecasts_from_the_earlier_rows_of_a_cell(instruction_set, rng, n_lanes):
    sizes = np.int32([5, 3, 4])
    inputs = np.float32(rng.integers(0, [6, 3, 4], (300, 3)).T).copy()
    inputs[1, ::7] += 0.5
    terms, priors = np.float32(rng.random((300, 2, n_lanes)) - [[0.5], [0]]), rng.random(n_lanes)
    crosses = np.int32([[0, -1, -1], [1, 2, -1], [0, 1, 2]])
    found = cells.forecast_sums(inputs, sizes, crosses, terms, np.float32(priors + 1))
    for own, cross in zip(found.swapaxes(0, 1), crosses, strict=True):
        assert_allclose(
            own, numpy_forecast_sums(inputs, sizes, cross, terms, priors + 1), atol=1e-4
        )


def test_cells_that_outnumber_the_rows_still_show_their_effect(rng):
    codes = rng.integers(10**6, size=(2, 40))[:, rng.integers(40, size=2000)]
    effects = np.sin(codes[0] * 1.0)
    terms = np.float32([[effects, np.ones(2000)], [rng.permutation(effects), np.ones(2000)]])
    given = np.float32(codes).copy(), np.int32([10**6] * 2), np.int32([[0, 1, -1]])
    real, shuffled = (
        cells.forecast_sums(*given, own.T[:, :, None].copy(), np.float32([1])).ravel()
        for own in terms
    )
    assert real[0] / np.sqrt(real[1]) > 20
    assert abs(shuffled[0]) / np.sqrt(shuffled[1]) < 3


def test_arrays_that_do_not_match():
    own, ones = np.int32([0, 3]), np.ones((2, 2), np.float32)
    sizes, terms = np.int32([2, 2]), np.ones((2, 2, 1), np.float32)
    for attempt in (
        lambda: cells.cell_sums(own, 3, ones[0], ones),
        lambda: cells.cell_sums(-own, 4, ones[0], ones),
        lambda: cells.add_cells(own, ones[0], ones, ones.copy()),
        lambda: cells.forecast_sums(ones, sizes, np.int32([[2, -1, -1]]), terms, ones[0, :1]),
        lambda: cells.forecast_sums(ones, sizes, np.int32([[0, -1, -1]]), terms, ones[0]),
    ):
        with pytest.raises(ValueError, match="do not match"):
            attempt()
