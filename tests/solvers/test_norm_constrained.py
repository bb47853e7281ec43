import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.numpy_recipe import projection_iteration
from elmx import readout
from elmx._kernels import projection
from tests.sphere_problems import KINDS, check, problem


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("kind", KINDS)
def test_the_certificate_holds(kind):
    assert np.median([check(*problem(kind, seed)) for seed in range(100)]) < 15


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("start", "acceleration"), [(1, 0.5), (1e9, 0), (1e9, 3), (-1e9, 0.5)])
def test_any_start_finds_the_optimum(kind, start, acceleration):
    for seed in range(40):
        assert check(*problem(kind, seed), start=start, acceleration=acceleration) < 200


@pytest.mark.parametrize(
    ("gaps", "c", "first_branch"), [([0, 3, 9], [0.5, 2, 3], True), ([0, 30], [0.1, 12], False)]
)
def test_one_step_of_each_branch_is_the_papers_formula(gaps, c, first_branch):
    gaps, c, start, a = np.array(gaps, float), np.array(c), 0.55, 0.7
    beta, rho = c / (gaps + start), c / (gaps + start) ** 2
    K = (beta @ beta) * (rho @ rho) - (beta @ rho) ** 2
    delta = (beta @ beta) ** 2 * (rho @ rho) - K
    assert (delta >= 0) == first_branch
    if first_branch:
        expected = start + (np.sqrt(delta) - beta @ rho) / (rho @ rho)
    else:
        expected = start - beta @ rho / (rho @ rho + np.linalg.norm(beta) ** (a - 2) * K)
    # A tolerance that the start just misses stops the iteration after one step.
    _, shift, steps = projection.solve(gaps, c, a, 0.999 * abs(np.linalg.norm(beta) - 1), start)
    assert steps == 1
    assert_allclose(shift, expected)


def test_the_hard_case_example():
    found = readout.norm_constrained(np.diag([2.0, 1.0]), [1, 0])
    assert_allclose(np.abs(found.coef), [2 / 3, np.sqrt(5) / 3])
    assert_allclose(found.multiplier, -1)


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_the_multiplier_agrees_with_two_independent_methods(rng, scale):
    H, y = rng.normal(size=(30, 6)), scale * rng.normal(size=30)
    A, g, found = H.T @ H, H.T @ y, readout.norm_constrained(H, y)
    pencil = np.block([[-A, np.eye(6)], [np.outer(g, g), -A]])
    assert_allclose(found.multiplier, np.linalg.eigvals(pencil).real.max(), rtol=1e-7)
    assert_allclose(found.coef, projection_iteration(H, y), atol=1e-8)


def test_a_large_radius_keeps_what_the_gram_matrix_loses():
    x = np.linspace(0, 1, 500)
    H, y = x[:, None] ** np.arange(14), np.sin(9 * x)
    radius = np.linalg.norm(np.linalg.lstsq(H, y, 1e-15)[0])
    assert_allclose(H @ readout.norm_constrained(H, y, radius).coef, y, atol=1e-5)


def test_outputs_are_solved_apart_and_weights_repeat_rows(rng):
    H, T, counts = rng.normal(size=(6, 9)), rng.normal(size=(6, 2)), rng.integers(1, 4, 6)
    found = readout.norm_constrained(H, T, 30, sample_weight=counts)
    for j in range(2):
        alone = readout.norm_constrained(H.repeat(counts, axis=0), T[:, j].repeat(counts), 30)
        assert_allclose(found.coef[:, j], alone.coef)


@pytest.mark.parametrize("radius", [0, -1, np.nan, np.inf, "auto"])
def test_a_bad_radius(radius):
    with pytest.raises(ValueError, match="radius must be a positive number"):
        readout.norm_constrained(np.eye(2), [1, 1], radius)


@pytest.mark.parametrize("solve", [readout.norm_constrained, readout.least_squares])
def test_a_matrix_too_small_to_square_is_refused(solve):
    with pytest.raises(ValueError, match="underflows"):
        solve(1e-170 * np.eye(2), [1, 1])
