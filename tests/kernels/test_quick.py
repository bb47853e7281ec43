"""The float32 fits against NumPy, on each instruction set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx._kernels import quick, sums
from elmx._kernels.faf_ratio import faf_ratio
from elmx._kernels.inputs import Activation, Layers, Rows
from tests import reference

pytestmark = pytest.mark.usefixtures("instruction_set")


def problem(seed):
    """Rows that fill one tile or several, layers, and their weighted matrices H and T."""
    rng = np.random.default_rng(seed)
    width, k, n = rng.choice([1, 5, 6, 16, 31, 70]), rng.integers(1, 20), rng.choice([250, 1100])
    X, weights = rng.normal(size=(n, 8)), rng.uniform(0.2, 2, n)
    if seed % 2:
        labels = np.sort(rng.integers(k, size=n))
        rows, T = Rows(X, targets=labels, n_classes=k, weights=weights), np.eye(k)[labels]
    else:
        T = rng.normal(size=(n, k)) + X[:, :1]
        rows = Rows(X, targets=T, weights=weights)
    layers = Layers(rng.uniform(-1, 1, (3, 9, width)), Activation("faf"))
    roots = np.sqrt(weights)[:, None]
    return rows, layers, [roots * reference.hidden(X, t, "faf") for t in layers.theta], roots * T


@pytest.mark.parametrize("seed", range(12))
def test_fits_and_their_residuals(seed):
    (rows, layers, hidden, T), alpha = problem(seed), [0.0, 3.0, 0.0][seed % 3]
    found = *quick.fit(rows, layers, alpha), quick.explained_squares(rows, layers, alpha)
    for H, coef, condition, explained in zip(hidden, *found, strict=True):
        expected = reference.ridge(H, T, alpha)
        assert_allclose(coef, expected, atol=5e-5)
        assert_allclose(explained, np.sum(T * (H @ expected)), rtol=1e-4)
        values = np.linalg.eigvalsh(H.T @ H) + alpha
        assert 1 / 30 < condition / (values.sum() / values[0]) < 1.01


def test_singular_and_broken_layers_leave_their_neighbours_alone(rng):
    X, T = rng.normal(size=(200, 4)), rng.normal(size=(200, 2))
    rows, theta = Rows(X, targets=T), rng.uniform(-1, 1, (4, 5, 20))
    theta[0, :, 3], theta[1, :, 17], theta[2, 0, 0] = theta[0, :, 9] + 1e-6, 0, np.nan
    layers = Layers(theta, Activation("faf"))
    coef, condition = quick.fit(rows, layers, 0.0)
    assert (condition[:3] > 1e6).all()
    assert_array_equal(coef[3], quick.fit(rows, layers[3:], 0.0)[0][0])
    hidden = [reference.hidden(X, theta[i], "faf") for i in (0, 1, 3)]
    expected = [np.sum(T * (H @ np.linalg.pinv(H, 1e-4) @ T)) for H in hidden]
    assert_allclose(
        quick.explained_squares(rows, layers, 0.0), np.insert(expected, 2, np.nan), 2e-3
    )


@pytest.mark.parametrize(("activation", "sign"), [("faf", 1), ("faf", -1), ("sigmoid", 1)])
def test_a_twin_node_is_dropped_and_the_outputs_are_the_pseudo_inverses(rng, activation, sign):
    X, T, theta = rng.normal(size=(200, 8)), rng.normal(size=(200, 2)), rng.uniform(-1, 1, (9, 12))
    theta[:, 9] = sign * theta[:, 3]
    coef, condition = quick.fit(Rows(X, targets=T), Layers(theta[None], Activation(activation)), 0)
    H, H_new = (reference.hidden(Z, theta, activation) for Z in (X, rng.normal(size=(50, 8))))
    assert condition[0] < 1e4
    assert_allclose(H_new @ coef[0], H_new @ np.linalg.pinv(H, 1e-10) @ T, atol=1e-4)


@pytest.mark.parametrize(
    "settings", [{}, {"s0": 1.2, "a": 0.2}, {"c": 0.5}, {"s0": 0.1, "a": 0.1}, {"sigma": 0.05}]
)
def test_faf_in_float32_follows_its_formula(settings):
    """Where a ratio of polynomials would not, the kernel must not use one."""
    r = np.float32(np.append(np.linspace(-17, 17, 2000), [0, 1e-9, 15, -40, 1e30]))
    layers = Layers(np.column_stack([0 * r, r])[:, :, None], Activation("faf", **settings))
    # With a row of target 1, the second sum is the node's value.
    values = sums.gram(Rows(np.ones((1, 1)), targets=np.ones((1, 1))), layers, single=True)
    assert_allclose(values[:, 1, 0], reference.faf(np.float64(r), **settings), atol=4e-7)


def test_the_default_faf_has_a_ratio():
    assert faf_ratio(Activation("faf")).shape == (16,)


def test_rows_without_targets_are_refused():
    with pytest.raises(ValueError, match="with their targets"):
        quick.fit(Rows(np.ones((3, 1))), Layers(np.ones((1, 2, 2)), Activation("faf")), 0.0)
