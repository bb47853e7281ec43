"""The log loss's kernel and the sampling of rows, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from elmx._kernels.auto import derivatives


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("spread", [2, 200])
def test_log_loss(instruction_set, rng, n_outputs, spread):
    scores = np.float32(spread * rng.normal(size=(n_outputs, 700)))
    y, weights = np.float32(rng.random(scores.shape) < 0.3), rng.random(700, np.float32)
    proba = expit(np.float64(scores)) if n_outputs == 1 else softmax(np.float64(scores), axis=0)
    inside = (np.arange(700) >= 5) & (np.arange(700) < 690)
    gradients, hessians, alone = np.zeros((3, *scores.shape), np.float32)
    derivatives.log_loss(y, scores, weights, 5, 690, gradients, hessians)
    assert_allclose(gradients, (proba - y) * weights * inside, atol=3e-7)
    assert_allclose(hessians, np.maximum(proba * (1 - proba), 1e-6) * weights * inside, atol=3e-7)
    derivatives.log_loss(y, scores, weights, 5, 690, alone, None)
    assert_array_equal(alone, gradients)


@pytest.mark.parametrize("count", [1, 50, 400])
def test_draw_rows(rng, count):
    inputs, hessians = rng.random((2, 2, 500), np.float32)
    gradients = np.float32(rng.standard_t(2, (3, 500)))
    energy, curvature = np.square(gradients)[:, 7:490].sum(axis=0), hessians[:, 7:490].sum(axis=0)
    need = np.sqrt(energy + 0.5 * curvature * energy.sum() / curvature.sum(), dtype=np.float64)
    proba = np.minimum(count * need / need.sum(), 1)
    drawn = np.flatnonzero(np.diff(np.floor(0.3 + proba.cumsum()), prepend=0))
    found = derivatives.draw_rows(inputs, gradients, hessians, 7, 490, count, 0.5, 0.3)
    n = len(drawn)
    assert found[0].shape[1] == -(-n // 64) * 64
    assert_array_equal(found[0], inputs[:, 7 + np.resize(drawn, found[0].shape[1])])
    for lines, taken in zip((gradients, hessians), found[1:], strict=True):
        assert_allclose(taken[:, :n], lines[:, 7 + drawn] / proba[drawn], rtol=1e-5)
        assert not taken[:, n:].any()


def test_arrays_that_do_not_match():
    lines = np.ones((2, 9), np.float32)
    with pytest.raises(ValueError, match="do not match"):
        derivatives.log_loss(lines, lines, lines[0], 0, 9, lines, lines[:1])
    with pytest.raises(ValueError, match="do not match"):
        derivatives.draw_rows(lines, lines, lines, 0, 10, 3, 0.5, 0.0)
