import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from elmx._layers.lstm import LSTM
from elmx.baselines import MetaELMRegressor, MetaLSTMRegressor
from tests.reference import smooth_table

X, Y = smooth_table()


def random_lstm(rng, inputs, units, outputs):
    return LSTM(
        rng.normal(size=(4 * units, inputs + units + 1)), rng.normal(size=(outputs, units + 1))
    )


def textbook(lstm, sequence):
    cell = state = np.zeros(len(lstm.gates) // 4)
    for values in sequence:
        admit, keep, emit, candidate = np.split(lstm.gates @ np.r_[values, state, 1], 4)
        cell = expit(keep) * cell + expit(admit) * np.tanh(candidate)
        state = expit(emit) * np.tanh(cell)
    return lstm.readout @ np.r_[state, 1]


def test_the_lstm_follows_the_textbook(rng):
    lstm, sequences = random_lstm(rng, 2, 3, 2), rng.normal(size=(5, 2, 9))
    expected = [textbook(lstm, sequences[:, :, row]) for row in range(9)]
    assert_allclose(lstm.outputs(sequences).T, expected)


@pytest.mark.parametrize(("steps", "inputs", "units"), [(1, 1, 1), (6, 1, 4), (3, 2, 3)])
def test_the_gradient_equals_central_differences(rng, steps, inputs, units):
    lstm, sequences = random_lstm(rng, inputs, units, inputs), rng.normal(size=(steps, inputs, 20))
    targets, weights = rng.normal(size=(inputs, 20)), rng.random(20)

    def loss(flat):
        return np.sum(weights * (lstm.with_values(flat).outputs(sequences) - targets) ** 2) / 2

    value, gradient = lstm.loss_and_gradient(sequences, targets, weights)
    flat = lstm.flat()
    differences = [(loss(flat + h) - loss(flat - h)) / 2e-6 for h in 1e-6 * np.eye(len(flat))]
    assert_allclose(value, loss(flat))
    assert_allclose(gradient, differences, rtol=1e-6, atol=1e-7)


def test_it_reads_meta_elms_bases_and_learns_to_weigh_them():
    model, meta = (k(random_state=0).fit(X, Y) for k in (MetaLSTMRegressor, MetaELMRegressor))
    bases = model._sequences(X)[:, 0] * Y.std() + Y.mean()
    assert_allclose(meta.member_weights_ @ (bases - Y.min()) + Y.min(), meta.predict(X))
    assert model.score(X, Y) > meta.score(X, Y)
    assert 10 < model.n_iter_ <= 100


@pytest.mark.parametrize("setting", [{"n_units": 0}, {"max_iter": 0.5}, {"n_units": 10**6}])
def test_bad_settings(setting):
    with pytest.raises(ValueError, match=r"must be an integer|would need about"):
        MetaLSTMRegressor(**setting).fit(X, Y)
