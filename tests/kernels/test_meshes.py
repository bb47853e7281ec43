import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx._kernels.auto.keys import KeyTable
from elmx._kernels.auto.meshes import MOST_CUTS, N_LANES, ridge_step, sides


@pytest.mark.parametrize("n_rows", [0, 1, 255, 600])
def test_a_key_has_the_mesh_and_a_bit_for_each_cut(instruction_set, rng, n_rows):
    inputs = np.float32(rng.integers(5, size=(4, n_rows + 3)))[:, 3:]
    features = rng.integers(-1, 4, (3, MOST_CUTS), dtype=np.int32)
    thresholds = np.float32(rng.integers(10, size=features.shape) / 2)
    is_above = (inputs[features] > thresholds[..., None]) & (features >= 0)[..., None]
    bits = is_above << np.arange(MOST_CUTS)[::-1, None]
    expected = bits.sum(axis=1) + (np.arange(3)[:, None] << MOST_CUTS)
    assert_array_equal(sides(inputs, features, thresholds), expected)


def test_a_cut_on_a_missing_input_is_refused():
    features = np.full((1, MOST_CUTS), 2, np.int32)
    with pytest.raises(ValueError, match="do not match"):
        sides(np.zeros((2, 5), np.float32), features, np.float32(features))


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_a_step_is_a_ridge_solve_in_each_lane(instruction_set, rng, n_outputs):
    nodes = rng.integers(-1, 30, 200, dtype=np.int32)
    weights = np.float32(rng.random((200, N_LANES)) * rng.integers(2, size=(200, N_LANES)))
    residuals = np.float32(rng.normal(size=(200, n_outputs, N_LANES)))
    left = residuals.copy()
    coef = ridge_step(nodes, 31, weights, left, 2.0, 3)
    for lane, own in enumerate(weights.T):
        hidden = nodes[:, None] == np.arange(31)
        hidden = hidden * (hidden[own > 0].sum(axis=0) >= 3)
        gram = hidden.T * own @ hidden + 2 * np.eye(31)
        expected = np.linalg.solve(gram, hidden.T * own @ residuals[:, :, lane])
        assert_allclose(coef[:, :, lane], expected, atol=1e-5)
        assert_allclose(left[:, :, lane], residuals[:, :, lane] - hidden @ expected, atol=1e-5)


@pytest.mark.parametrize("node", [-2, 4])
def test_a_node_out_of_range_is_refused(node):
    weights = np.ones((1, N_LANES), np.float32)
    with pytest.raises(ValueError, match="do not match"):
        ridge_step(np.int32([node]), 4, weights, weights[:, None].copy(), 1.0, 1)


def test_sums_of_the_weights_that_keys_name(rng):
    table, keys, coef = KeyTable(), rng.integers(12, size=(5, 40)), rng.normal(size=(9, 2))
    table.add(np.arange(8))
    assert_allclose(table.sums(keys, coef), coef[np.where(keys < 8, keys + 1, 0)].sum(axis=0).T)
    with pytest.raises(ValueError, match="do not match"):
        table.sums(keys, coef[1:])
