"""Predictions stay where their target can be."""

import numpy as np
import pytest

from tests.auto.tables import fast

LOSSES = [{}, {"loss": "absolute_error"}, {"loss": "huber"}, {"loss": "quantile", "quantile": 0.3}]


@pytest.mark.parametrize("settings", LOSSES, ids=str)
def test_amounts_are_never_negative_and_lie_in_their_intervals(rng, settings):
    X = rng.normal(size=(3000, 3))
    y = np.maximum(X.sum(axis=1) + rng.normal(size=3000), 0) ** 2
    model = fast(**settings).fit(X[:800], y[:800])
    predicted = model.predict(2 * X)
    assert predicted.min() >= 0
    for coverage in (0.45, 0.9):
        lower, upper = model.predict_interval(2 * X, coverage).T
        assert ((lower <= predicted) & (predicted <= upper)).all()


def test_a_far_quantile_may_lie_outside_a_narrow_interval(rng):
    X = rng.normal(size=(1500, 2))
    model = fast(loss="quantile", quantile=0.95).fit(X, X[:, 0] + rng.normal(size=1500))
    assert np.mean(model.predict(X) > model.predict_interval(X, 0.5)[:, 1]) > 0.95


def test_weights_of_one_over_the_target_lower_the_percentage_error(rng):
    X = rng.normal(size=(3000, 4))
    y = np.exp(X.sum(axis=1) + 0.1 * rng.normal(size=3000))
    model = fast(loss="absolute_error").fit(X[:1500], y[:1500], 1 / y[:1500])
    assert np.mean(np.abs(model.predict(X[1500:]) / y[1500:] - 1)) < 0.13
