import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx._kernels.auto import few_rows, nodes
from tests.kernels.test_auto import layer_and_values

KINDS = ["manhattan", "laplace", "matern", "gaussian", "ramp"]


@pytest.mark.parametrize(("n_rows", "n_nodes"), [(1, 1), (1, 200), (3, 64), (9, 65)])
@pytest.mark.parametrize("kind", KINDS)
def test_outputs_are_those_of_numpy_and_of_a_batch(instruction_set, rng, kind, n_rows, n_nodes):
    layer, inputs, H = layer_and_values(kind, rng, n_rows, n_nodes)
    coef = rng.normal(size=(n_nodes + 1, 3))
    found = few_rows.outputs(layer, np.asfortranarray(inputs), coef)
    # A ramp's foot is snapped to zero.
    assert_allclose(found.T, coef[0] + H.T @ coef[1:], atol=3e-4 if kind == "ramp" else 1e-5)
    assert_array_equal(found, nodes.outputs(layer, inputs, coef))


@pytest.mark.parametrize("kind", ["matern", "ramp"])
def test_shapes_that_do_not_match(rng, kind):
    layer, inputs, H = layer_and_values(kind, rng, 2)
    with pytest.raises(ValueError, match="do not match their inputs"):
        few_rows.outputs(layer, inputs[:2], np.ones((len(H) + 1, 1)))
    with pytest.raises(ValueError, match="output weights that match"):
        few_rows.outputs(layer, inputs, np.ones((len(H), 1)))


@pytest.mark.parametrize("kind", ["matern", "ramp"])
def test_a_prediction_adds_nothing_to_a_pickle(rng, kind):
    layer, inputs, H = layer_and_values(kind, rng, 1)
    before = pickle.dumps(layer)
    few_rows.outputs(layer, inputs, np.ones((len(H) + 1, 1)))
    assert pickle.dumps(layer) == before
