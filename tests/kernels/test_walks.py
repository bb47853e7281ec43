import numpy as np
import pytest
from numpy.testing import assert_allclose

from elmx._kernels.auto import walks


@pytest.mark.parametrize("stiffness", [0.3, 40.0, np.inf])
def test_random_walks_solve_their_normal_equations(instruction_set, rng, stiffness):
    curvatures = rng.random((3, 9)) * (rng.random((3, 9)) < 0.7)
    pulls = rng.normal(size=(3, 9)) * curvatures
    smoothed = walks.random_walks(pulls, curvatures, stiffness, 0.2)

    def solved(series, n):
        steps = np.diff(np.eye(n), axis=0)
        matrix = np.diag(curvatures[series, :n]) + min(stiffness, 1e8) * steps.T @ steps
        matrix[0, 0] += 0.2
        return np.linalg.solve(matrix, pulls[series, :n])

    for series in range(3):
        assert_allclose(smoothed[series], solved(series, 9), atol=1e-5)

    filtered = np.array([[solved(series, n)[-1] for n in range(1, 10)] for series in range(3)])
    horizons, stiffnesses = np.array([1, 4]), np.array([1.0, stiffness])
    found = walks.forecast_gains(pulls, curvatures, stiffnesses, 0.2, horizons)
    for gains, horizon in zip(found, horizons, strict=True):
        is_ahead = np.tri(9, k=-1) - np.tri(9, k=-1 - horizon)
        pull, mass = pulls @ is_ahead, curvatures @ is_ahead
        expected = filtered * (pull - mass * filtered / 2), pull**2 / (2 * mass + 1e-30)
        assert_allclose(gains[1:], np.sum(expected, axis=(1, 2)), atol=1e-5)


def test_runs_of_steps_have_enough_rows(instruction_set, rng):
    assert walks.run_ends(np.array([[2, 2, 0, 3, 1, 0]]), 3).tolist() == [[2, 2, 2, 5, 5, 5]]
    counts = rng.poisson(1, (20, 30))
    for own, ends in zip(counts, walks.run_ends(counts, 4), strict=True):
        assert (ends >= np.arange(30)).all()
        assert (np.bincount(ends, own)[np.unique(ends)] >= 4).all()


def test_arrays_that_do_not_match():
    pulls, curvatures = np.ones((2, 3)), np.ones((2, 2))
    with pytest.raises(ValueError, match="do not match"):
        walks.random_walks(pulls, curvatures, 1, 1)
    with pytest.raises(ValueError, match="do not match"):
        walks.forecast_gains(pulls, curvatures, np.ones(1), 1, np.array([1]))
