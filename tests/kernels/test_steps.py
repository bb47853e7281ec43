import numpy as np
import pytest
from numpy.testing import assert_allclose

from elmx._kernels.auto.steps import likeliest_penalty, ridge_steps, shrunk_weights


@pytest.mark.parametrize("n_grams", [1, 3])
def test_ridge_steps_read_the_lower_triangles(instruction_set, rng, n_grams):
    designs, gradients = rng.normal(size=(2, n_grams, 6, 20)), rng.normal(size=(2, 3, 6))
    grams, ridge = designs @ designs.swapaxes(2, 3), rng.random(6)
    expected = np.linalg.solve(grams + np.diag(ridge), -gradients[..., None])[..., 0]
    assert_allclose(ridge_steps(np.tril(grams), gradients, ridge), expected, atol=1e-5)


def test_a_gram_matrix_that_rounding_made_indefinite_still_gives_a_descent():
    gram, gradient = np.array([[1, 0], [1.0001, 1]]), np.array([1.0, 1.0])
    step = ridge_steps(gram[None, None], gradient[None, None], np.zeros(2))
    assert_allclose(step.ravel(), [-0.5, -0.5], rtol=0.01)


def cells(rng, n_lines, n_cells=12):
    curvatures = 5 * rng.random((n_lines, n_cells))
    return curvatures * rng.normal(1, size=(2, n_cells)), curvatures, rng.random(n_cells) < 0.7


@pytest.mark.parametrize("n_lines", [1, 2])
def test_shrunk_weights_are_a_free_mean_and_penalised_departures(instruction_set, rng, n_lines):
    pulls, curvatures, is_own = cells(rng, n_lines)
    design = np.column_stack([np.ones(12), np.eye(12)[:, is_own]])
    penalty = np.diag([0, *[3.0] * is_own.sum()])
    for j, found in enumerate(shrunk_weights(pulls, curvatures, is_own, 3.0)):
        gram = design.T * curvatures[j % n_lines] @ design
        assert_allclose(found, design @ np.linalg.solve(gram + penalty, design.T @ pulls[j]))


@pytest.mark.parametrize("n_lines", [1, 2])
def test_a_round_of_the_fixed_point(instruction_set, rng, n_lines):
    pulls, curvatures, is_own = cells(rng, n_lines)
    is_own[0] = False
    weights = shrunk_weights(pulls, curvatures, is_own, 3.0)
    n_effective = (curvatures / (curvatures + 3))[:, is_own].mean(axis=0).sum()
    spread = np.square(weights - weights[:, :1]).mean(axis=0).sum() / n_effective
    assert likeliest_penalty(pulls, curvatures, is_own, 3.0, 0.7, 1) == pytest.approx(0.7 / spread)


def test_the_penalty_is_the_noise_over_the_variance_of_the_effects(rng):
    curvatures = np.full((1, 5000), 4.0)
    pulls = curvatures * rng.normal(3, 0.5, 5000) + 2 * rng.normal(size=5000)
    found = likeliest_penalty(pulls, curvatures, np.ones(5000, bool), 1.0, 1.0, 20)
    assert found == pytest.approx(1 / 0.5**2, rel=0.1)


def test_arrays_that_do_not_match(rng):
    pulls, curvatures, is_own = cells(rng, 1)
    for attempt in (
        lambda: ridge_steps(np.ones((1, 2, 3, 3)), np.ones((1, 3, 3)), np.ones(3)),
        lambda: shrunk_weights(pulls, curvatures, is_own[1:], 1),
        lambda: likeliest_penalty(pulls, curvatures, is_own, 0, 1, 1),
    ):
        with pytest.raises(ValueError, match="do not match"):
            attempt()
