"""The online update and the ranking of nodes against NumPy, on each instruction set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx._kernels import online, outputs
from elmx._kernels.inputs import Activation, Layers, Rows
from elmx._kernels.ranking import forward_selection
from tests import reference

pytestmark = pytest.mark.usefixtures("instruction_set")


@pytest.mark.parametrize("seed", range(8))
def test_added_rows_give_the_weighted_ridge_fit(seed):
    rng, intercept = np.random.default_rng(seed), bool(seed % 2)
    width, k = [1, 7, 8, 16, 23, 40, 9, 31][seed], rng.integers(1, 11)
    X, T, weights = rng.normal(size=(300, 4)), rng.normal(size=(300, k)), rng.random(300)
    layer = Layers(rng.uniform(-1, 1, (1, 5, width)), Activation("tanh"))
    H = np.hstack([np.ones((300, int(intercept))), reference.hidden(X, layer.theta[0], "tanh")])
    m, rows = H.shape[1], Rows(X, targets=T, weights=weights)
    empty = np.hstack([np.diag(2.0 * (np.arange(m) >= intercept)), np.zeros((m, k))])
    panels = start = online.pack(empty)
    for part, decay in [(slice(1), 1), (slice(1, 4), 1), (slice(4, 300), 0.25)]:
        panels, squares, target_squares = online.add_rows(
            panels, rows[part], layer, intercept, decay
        )
    assert_array_equal(online.unpack(start, m, k), empty)
    assert_allclose(squares, weights[4:] @ np.sum(H[4:] ** 2, axis=1))
    assert_allclose(target_squares, weights[4:] @ np.sum(T[4:] ** 2, axis=1))

    # The penalty of 4 has faded to 1 along with the first rows.
    faded = np.append(0.25 * weights[:4], weights[4:])
    for shift in (0, 0.5, -0.3):
        expected = reference.ridge(H, T, 1 + shift, faded, intercept)
        assert_allclose(online.solve(panels, m, k, intercept, shift), expected, atol=1e-10)
    upper = online.unpack(panels, m, k)[:, :m]
    assert 0.99 < online.least_eigenvalue(panels, m, k) / np.linalg.svd(upper)[1][-1] ** 2 < 30


def test_a_factor_of_another_shape_is_refused():
    panels, rows = online.pack(np.eye(3, 4)), Rows(np.ones((1, 1)), targets=np.ones((1, 1)))
    with pytest.raises(ValueError, match="does not match"):
        online.add_rows(panels, rows, Layers(np.ones((1, 2, 9)), Activation("tanh")), False, 1)
    with pytest.raises(ValueError, match="does not match"):
        online.solve(panels, 3, 9, False, 0)


@pytest.mark.parametrize("activation", reference.ADDITIVE)
def test_a_lone_row_gets_the_nodes_that_it_gets_among_others(rng, activation, instruction_set):
    X, layers = rng.normal(size=(9, 5)), Layers(rng.normal(size=(2, 6, 21)), Activation(activation))
    together, alone = np.empty((9, 42)), np.empty((1, 42))
    outputs.hidden_matrix(Rows(X), layers, together)
    outputs.hidden_matrix(Rows(X[4:5]), layers, alone)
    # BLAS promises no order of summation.
    assert_allclose(alone[0], together[4], rtol=0, atol=1e-14 * (instruction_set == "baseline"))


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_forward_selection_takes_the_best_column_each_time(rng, n_outputs):
    H, T = rng.normal(size=(12, 12)), rng.normal(size=(12, n_outputs))
    H[:, 5] = 0

    def error(columns):
        return np.sum((H[:, columns] @ reference.ridge(H[:, columns], T, 0) - T) ** 2)

    expected = []
    for _ in range(11):
        expected.append(min({*range(12)} - {5, *expected}, key=lambda j: error([*expected, j])))
    order, upper, rotated = forward_selection(H.T, T.T, 1e-20)
    assert list(order) == expected
    assert_allclose(np.linalg.solve(upper, rotated), reference.ridge(H[:, order], T, 0), atol=1e-9)
