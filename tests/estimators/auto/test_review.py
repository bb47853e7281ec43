"""Held-out metrics, thresholds, quantiles, and explanations as tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn import metrics

import elmx
from elmx import AutoELMClassifier
from tests.auto.tables import categories, fast
from tests.export.runtime import assert_agrees


def rare_events(rng, n):
    X = rng.normal(size=(n, 3))
    return X, np.where(rng.logistic(size=n) < 1.5 * X[:, 0] - 3, "yes", "no")


def test_validation_scores_of_two_classes_match_those_of_new_rows(rng):
    X, y = rare_events(rng, 24_000)
    model = fast(AutoELMClassifier, threshold=0.2).fit(X[:12_000], y[:12_000])
    occurs, proba = y[12_000:] == "yes", model.predict_proba(X[12_000:])[:, 1]
    expected = {"log_loss": metrics.log_loss(occurs, proba)}
    for name in ("roc_auc", "average_precision"):
        expected[name] = getattr(metrics, f"{name}_score")(occurs, proba)
    for name in ("accuracy", "balanced_accuracy", "precision", "recall", "f1"):
        expected[name] = getattr(metrics, f"{name}_score")(occurs, proba > 0.2)
    assert model.validation_scores_ == pytest.approx(expected, abs=0.07)
    assert model.estimated_error_ == pytest.approx(1 - model.validation_scores_["accuracy"])


def test_validation_rows_count_by_their_weights(rng):
    X = rng.normal(size=(1500, 2))
    is_noisy = np.arange(1500) % 2 == 1
    y, weights = X[:, 0] + rng.normal(0, np.where(is_noisy, 3, 0.3)), np.where(is_noisy, 0.01, 1)
    weights[-1], y[-1] = 0, 1e4
    given = {"X_val": X[1000:], "y_val": y[1000:], "sample_weight_val": 7 * weights[1000:]}
    model = fast().fit(X[:1000], y[:1000], weights[:1000], **given)
    rows = y[1000:], model.predict(X[1000:])
    expected = {
        "r2": metrics.r2_score(*rows, sample_weight=weights[1000:]),
        "mean_absolute_error": metrics.mean_absolute_error(*rows, sample_weight=weights[1000:]),
        "root_mean_squared_error": model.error(X[1000:], y[1000:], weights[1000:]),
    }
    assert model.validation_scores_ == pytest.approx(expected, rel=0.03)
    with pytest.raises(ValueError, match="needs both X_val and y_val"):
        fast().fit(X[:99], y[:99], sample_weight_val=weights)


def test_a_tuned_threshold_travels_with_the_model(rng, tmp_path):
    X, y = rare_events(rng, 5000)
    model = fast(AutoELMClassifier, threshold="balanced_accuracy").fit(X, y)
    # For this metric, the best threshold is the class's share.
    assert model.threshold_ == pytest.approx(np.mean(y == "yes"), abs=0.05)
    expected = np.where(model.predict_proba(X)[:, 1] > model.threshold_, "yes", "no")
    assert_array_equal(model.predict(X), expected)
    elmx.save(model, tmp_path / "model")
    assert_array_equal(elmx.load(tmp_path / "model").predict(X), expected)
    assert_agrees(model, X[:300], 1e-3)


@pytest.mark.parametrize("threshold", [0, 1, 1.5, True, "roc_auc", "F1", [0.5]])
def test_a_bad_threshold(threshold):
    with pytest.raises((ValueError, TypeError), match="threshold must be"):
        fast(AutoELMClassifier, threshold=threshold).fit(np.eye(8), np.arange(8) % 2)


def test_more_classes_have_no_threshold(rng):
    X, y = rng.normal(size=(60, 2)), np.arange(60) % 3
    model = fast(AutoELMClassifier).fit(X, y)
    assert model.threshold_ is None
    assert set(model.validation_scores_) == {"accuracy", "balanced_accuracy", "log_loss"}
    with pytest.raises(ValueError, match="threshold needs two classes"):
        fast(AutoELMClassifier, threshold=0.3).fit(X, y)


def test_quantiles_follow_a_spread_that_varies(rng):
    X, levels = rng.uniform(size=(9000, 2)), [0.95, 0.05, 0.25, 0.5, 0.75]
    spread = 0.3 + 2 * X[:, 1]
    model = fast().fit(X, rng.normal(5 * X[:, 0], spread))
    found = model.predict_quantiles(X, levels)
    true = norm.ppf(levels, 5 * X[:, :1], spread[:, None])
    assert (np.abs(found - true).mean(axis=0) < 0.2).all()
    assert (np.diff(found[:, np.argsort(levels)]) >= 0).all()
    assert_allclose(found[:, [1, 0]], model.predict_interval(X), atol=0.1)
    for bad in ([], [0.5, 1], [[0.5]], [np.nan], ["half"]):
        with pytest.raises((ValueError, TypeError), match="quantiles must be"):
            model.predict_quantiles(X, bad)


@pytest.mark.parametrize("loss", ["poisson", "squared_error"])
def test_low_quantiles_of_a_count_are_zero_where_zeros_are_common(rng, loss):
    X = rng.uniform(size=(3000, 2))
    y = rng.poisson(np.exp(-2 + 2.5 * X[:, 0]))
    model = fast(loss=loss).fit(X, np.column_stack([y, y + 10]))
    found = model.predict_quantiles(X, [0.05, 0.99])
    assert not found[:, 0, 0].any()
    assert not model.predict_interval(X)[:, 0, 0].any()
    assert (found[:, 1, 0] > 8).all()
    assert (found[:, 0, 1] > 0).all()


@pytest.fixture(scope="module")
def raw():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200), "shop": categories(rng.integers(3, size=200))})
    X = X.assign(day=pd.date_range("2020", periods=200), note="a b c")
    X.loc[::7, ["x", "shop"]] = None
    return X, fast(AutoELMClassifier).fit(X, rng.choice(["a", "b", "c"], 200))


def test_an_explanation_is_indexed_like_its_values(raw):
    X, model = raw
    reasons = model.explain(X[:6])
    assert_array_equal(reasons[1:4].values, reasons.values[1:4])
    assert_array_equal(reasons[..., 1].values, reasons.values[..., 1])
    part = reasons[-1, ["day", "x"], "b"]
    assert_array_equal(part.values, reasons.values[-1:, [2, 0], 1])
    assert_array_equal(part.base_values, reasons.base_values[-1:, 1])
    assert (part.feature_names, part.data[0, 1], len(part)) == (["day", "x"], X["x"][5], 1)
    assert reasons[:, :, [2, 0]].output_names == ["c", "a"]
    assert_array_equal(reasons.to_frame()["c", "shop"], reasons.values[:, 1, 2])
    assert_array_equal(reasons[:, :, 2].to_frame()["shop"], reasons.values[:, 1, 2])
    with pytest.raises(KeyError, match="no column or class 'z'"):
        reasons[:, "z"]


def test_an_explanation_goes_to_shap_as_numbers(raw):
    pytest.importorskip("shap")
    X, model = raw
    converted = model.explain(X[:9]).to_shap()
    assert_array_equal(converted.data[:, 0], X["x"][:9])
    assert_array_equal(converted.data[:, 2], range(9))
    assert list(converted.display_data[:2, 1]) == ["(blank)", X["shop"][1]]


def test_a_model_survives_skops(raw):
    skops = pytest.importorskip("skops.io")
    X, model = raw
    expected = model.predict_proba(X)
    model.predict(X[1:2].to_dict("records"))
    saved = skops.dumps(model)
    loaded = skops.loads(saved, trusted=skops.get_untrusted_types(data=saved))
    assert_array_equal(loaded.predict_proba(X), expected)
    assert_allclose(loaded.predict_proba(X[1:2].to_dict("records")), expected[1:2])
