import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error

import elmx
from elmx import AutoELMClassifier
from tests.auto.tables import fast
from tests.export.runtime import assert_agrees


def correlated(rng, n, width):
    return rng.normal(size=(n, width)) + rng.normal(size=(n, 3)) @ rng.normal(size=(3, width))


@pytest.mark.parametrize("whitened", [512, 0], ids=["whitened", "scaled only"])
@pytest.mark.parametrize(("n", "width"), [(1200, 150), (9000, 40)])
def test_a_linear_table_is_fitted_as_well_as_by_ridge(rng, monkeypatch, n, width, whitened):
    monkeypatch.setattr("elmx._auto.tuning.WHITENED_FEATURES", whitened)
    X = correlated(rng, n + 1000, width)
    y = X @ rng.normal(size=width) + rng.normal(size=len(X))
    ridge = RidgeCV().fit(X[:n], y[:n]).predict(X[n:])
    error = fast().fit(X[:n], y[:n]).error(X[n:], y[n:])
    assert error < 1.1 * root_mean_squared_error(y[n:], ridge)


def test_ramps_add_what_a_linear_fit_leaves(rng):
    X = rng.normal(size=(4000, 60))
    y = X @ rng.normal(size=60) + 4 * (X[:, 0] > 0) * (X[:, 1] > 0) + 0.5 * rng.normal(size=4000)
    assert fast().fit(X[:3000], y[:3000]).error(X[3000:], y[3000:]) < 0.7


def test_constrained_weights_keep_their_signs(rng):
    X = correlated(rng, 1500, 30)
    y = X @ np.linspace(-1, 2, 30) + rng.normal(size=1500)
    model = fast(monotonic_cst=[1] * 30).fit(X, y)
    assert "linear nodes" in model.summary()
    assert (model.predict(X[0] + np.eye(30)) >= model.predict(X[:1]) - 1e-6).all()
    assert model.score(X, y) > 0.8


def test_many_classes_of_few_rows_each(rng):
    y, centres = np.arange(3000) % 100, 1.2 * rng.normal(size=(100, 12))
    X = centres[y] + rng.normal(size=(3000, 12))
    peer = LinearDiscriminantAnalysis().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
    error = fast(AutoELMClassifier).fit(X[:1000], y[:1000]).error(X[1000:], y[1000:])
    assert error < 1.25 * (1 - peer)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_linear_table_is_followed_beyond_its_range(rng, sign, tmp_path):
    X, slopes = sign * rng.lognormal(size=(1500, 4)), np.arange(4.0)
    model = fast().fit(X, X @ slopes - 20 * sign + rng.normal(size=1500))
    far = sign * (1 + 150 * np.eye(4) + 30 * np.eye(4)[1])
    assert_allclose(model.predict(far), far @ slopes - 20 * sign, atol=10)
    elmx.save(model, tmp_path / "model")
    assert_allclose(elmx.load(tmp_path / "model").predict(far), model.predict(far))
    assert_agrees(model, far, 1e-2)


def test_a_curve_is_not_followed_beyond_its_range(rng):
    X = rng.uniform(size=(1500, 2))
    model = fast().fit(X, np.minimum(X[:, 0], 0.6) + 0.02 * rng.normal(size=1500))
    assert_allclose(model.predict([[5, 0.5]]), 0.6, atol=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_a_linear_table_with_long_tails(seed):
    rng = np.random.default_rng(seed)
    X = rng.pareto(1.5, (1500, 6))
    y = X[:, :3].sum(axis=1) + rng.normal(size=1500)
    ridge = RidgeCV().fit(X[:700], y[:700]).predict(X[700:])
    error = fast().fit(X[:700], y[:700]).error(X[700:], y[700:])
    assert error < 1.15 * root_mean_squared_error(y[700:], ridge)


def test_a_class_that_follows_what_two_parts_leave_of_a_total(rng):
    X, rest = rng.lognormal(4, 0.7, (2500, 6)), rng.normal(0, 4, 2500)
    X[:, 2], y = X[:, 0] + X[:, 1] + rest, rng.logistic(size=2500) < rest
    error = fast(AutoELMClassifier).fit(X[:500], y[:500]).error(X[500:], y[500:])
    assert error < 1.15 * np.mean((rest > 0) != y)


@pytest.mark.parametrize("seed", range(5))
def test_a_short_table_shows_what_two_parts_leave_of_a_total(seed):
    rng = np.random.default_rng(seed)
    X, rest = rng.normal(size=(2000, 6)) * [100, 100, 1, 1, 1, 1], rng.normal(size=2000)
    X[:, 2], y = X[:, 0] + X[:, 1] + rest, rest + X[:, 3] + 0.2 * rng.normal(size=2000)
    assert fast().fit(X[:90], y[:90]).error(X[90:], y[90:]) < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_terms_that_cancel_do_so_beyond_the_range(seed):
    rng = np.random.default_rng(seed)
    X, rest = rng.normal(size=(600, 5)) * [100, 100, 1, 1, 1], rng.normal(size=600)
    X[:, 2] = X[:, 0] + X[:, 1] + rest
    y = rest + np.abs(X[:, 3]) + 0.3 * rng.normal(size=600)
    far = [[600, 400, 1000, 1, 0], [-900, 100, -800, 1, 0]]
    assert_allclose(fast().fit(X, y).predict(far), 1, atol=1)


@pytest.mark.parametrize(("n", "seed"), [(1000, 0), (8000, 1), (8000, 3)])
def test_a_step_beside_a_line_with_long_tails(n, seed):
    """The blend must not keep members that err widely, and the line must carry on."""
    rng = np.random.default_rng(seed)
    X = rng.lognormal(0, 1.5, (n + 4000, 6))
    y = X[:, 0] - X[:, 1] + 3 * (X[:, 2] > 1) + 0.3 * rng.normal(size=len(X))
    model = elmx.AutoELMRegressor(random_state=seed).fit(X[:n], y[:n])
    lower, upper = model.predict_interval(X[n:]).T
    assert model.error(X[n:], y[n:]) < 0.45
    assert np.mean((lower <= y[n:]) & (y[n:] <= upper)) > 0.87
