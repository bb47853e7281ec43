import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.preprocessing import scale

from elmx import ELMRegressor, RVFLClassifier, RVFLRegressor
from tests import reference
from tests.reference import as_classes, smooth_table

X, Y = smooth_table(150)
TEXTBOOK = {"n_hidden": 9, "weight_scale": 1.0, "scaling": "standard", "random_state": 0}


def designs(n_layers, activation="sigmoid"):
    """Each layer's constant, nodes and inputs, for what random_state=0 draws."""
    rng, Z, found = np.random.default_rng(0), scale(X), []
    read = Z
    for _ in range(n_layers):
        theta = rng.uniform(-1, 1, (read.shape[1] + 1, 9))
        read = np.hstack([reference.hidden(read, theta, activation), Z])
        found.append(np.column_stack([np.ones(len(X)), read]))
    return found


@pytest.mark.parametrize("activation", ["sigmoid", "relu", "faf", "multiquadric"])
@pytest.mark.parametrize(("n_layers", "alpha"), [(1, 0.0), (1, 0.3), (3, 0.0), (4, 0.3)])
def test_it_follows_the_recipe(instruction_set, rng, activation, n_layers, alpha):
    T, weights = np.column_stack([Y, 5 - Y**2]), rng.random(len(X))
    settings = {**TEXTBOOK, "scaling": None, "alpha": alpha, "activation": activation}
    model = RVFLRegressor(**settings, n_layers=n_layers).fit(scale(X), T, weights)
    fits = [D @ reference.ridge(D, T, alpha, weights, True) for D in designs(n_layers, activation)]
    assert_allclose(model.predict(scale(X)), np.mean(fits, axis=0), atol=1e-7)


def test_classes_without_an_intercept():
    labels = as_classes(Y)
    model = RVFLClassifier(**TEXTBOOK, alpha=1.0, fit_intercept=False, n_layers=2).fit(X, labels)
    fits = [D[:, 1:] @ reference.ridge(D[:, 1:], np.eye(3)[labels], 1.0) for D in designs(2)]
    assert_allclose(model.hidden_matrix(X) @ model.coef_, np.mean(fits, axis=0), atol=1e-10)
    assert_array_equal(model.predict(X), np.mean(fits, axis=0).argmax(axis=1))


def test_each_layer_has_its_own_leave_one_out_penalty():
    model = RVFLRegressor(**TEXTBOOK, n_layers=2).fit(X, Y)
    for D, alpha in zip(designs(2), model.alpha_, strict=True):
        left_out = (
            reference.leave_one_out(D, Y[:, None], alpha * 10**step, intercept=True)[:, 0]
            for step in (-0.5, 0, 0.5)
        )
        lower, chosen, higher = (np.sum((found - Y) ** 2) for found in left_out)
        assert chosen < min(lower * (1 + 1e-4), higher)


@pytest.mark.parametrize("n_layers", [1, 3])
def test_the_attributes_give_the_predictions(n_layers):
    long_X, y = smooth_table(5000)
    model = RVFLRegressor(n_hidden=60, n_layers=n_layers, random_state=0).fit(long_X, y)
    H = model.hidden_matrix(long_X)
    assert_allclose((H @ model.coef_ + model.intercept_)[:, 0], model.predict(long_X), atol=1e-7)
    assert_allclose(model.predict(sparse.csr_array(long_X)), model.predict(long_X), atol=1e-7)
    assert_allclose(
        H[:, :60], ELMRegressor(n_hidden=60, random_state=0).fit(long_X, y).hidden_matrix(long_X)
    )
    assert model.deep_layers_.shape == (n_layers - 1, 66, 60)
    assert np.ndim(model.alpha_) == (n_layers > 1)


def test_direct_links_carry_a_trend_past_the_training_rows():
    line = X @ np.arange(5.0)
    model = RVFLRegressor(**TEXTBOOK).fit(X, line)
    assert_allclose(model.predict(10 * X), 10 * line, atol=0.01)


def test_a_fit_never_holds_the_hidden_matrix():
    long_X, y = smooth_table(100_000)
    tracemalloc.start()
    RVFLRegressor(n_hidden=60, n_layers=2, n_jobs=1).fit(long_X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(y) * 60 * 8 / 5


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"n_layers": 0}, "n_layers must be an integer of at least 1"),
        ({"n_layers": 10**8}, "would need about"),
        ({"n_layers": 3, "activation": "gaussian_signed", "weight_scale": 9}, "overflows"),
    ],
)
def test_bad_settings(setting, message):
    with pytest.raises(ValueError, match=message):
        RVFLRegressor(**setting).fit(X, Y)
