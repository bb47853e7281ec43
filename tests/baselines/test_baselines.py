import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.preprocessing import scale

import elmx
from elmx import aggregation, baselines
from tests import reference
from tests.reference import as_classes, smooth_table

X, Y = smooth_table()
LABELS = as_classes(Y)
SETTINGS = {"n_hidden": 12, "random_state": 0}


def test_noelm_with_one_output_is_qec():
    expected = elmx.QECELMRegressor(**SETTINGS, radius=1).fit(X, Y).predict(X)
    assert_allclose(baselines.NOELMRegressor(**SETTINGS).fit(X, Y).predict(X), expected, atol=1e-9)


def test_noelm_is_orthonormal_and_its_sweeps_lower_the_error():
    def error(max_sweeps):
        model = baselines.NOELMClassifier(**SETTINGS, max_sweeps=max_sweeps).fit(X, LABELS)
        assert_allclose(model.coef_.T @ model.coef_, np.eye(3), atol=1e-10)
        return np.sum((model.hidden_matrix(X) @ model.coef_ - np.eye(3)[LABELS]) ** 2)

    assert error(20) < error(2) < error(1)
    with pytest.raises(ValueError, match="at least the 3 outputs"):
        baselines.NOELMClassifier(n_hidden=2).fit(X, LABELS)


def test_plain_ensembles_average_or_vote_independent_fits():
    draws = np.random.default_rng(0).uniform(-1, 1, (10, 6, 12))
    H = np.array([reference.hidden(scale(X), theta, "sigmoid") for theta in draws])
    projections = H @ np.linalg.pinv(H)
    mean = baselines.EnsembleELMRegressor(**SETTINGS, scaling="standard").fit(X, Y)
    assert_allclose(mean.predict(X), (projections @ (Y - Y.mean())).mean(axis=0) + Y.mean())
    votes = aggregation.vote((projections @ np.eye(3)[LABELS]).argmax(axis=2))
    assert_array_equal(baselines.ENELMClassifier(**SETTINGS).fit(X, LABELS).predict(X), votes)


@pytest.mark.parametrize(
    ("kind", "change"),
    [(baselines.EEELMRegressor, {"n_iter": 0}), (baselines.GEELMRegressor, {"search": "genetic"})],
)
def test_searched_baselines_are_settings_of_the_pipeline(kind, change):
    paper = {"n_hidden": 50, "weight_scale": 1.0, "scaling": "standard", "alpha": 0.0}
    expected = elmx.LEAEnsembleRegressor(activation="sigmoid", screening=False, **paper, **change)
    assert kind().get_params() == expected.get_params()


@pytest.mark.parametrize(
    "kind",
    [
        baselines.BaggingELMRegressor,
        baselines.BaggingELMClassifier,
        baselines.AdaBoostELMRegressor,
        baselines.AdaBoostELMClassifier,
    ],
)
def test_the_kept_members_predict_as_scikit_learns_ensemble(kind):
    model = kind(**SETTINGS)
    y, new = LABELS if is_classifier(model) else Y, smooth_table(seed=1)[0]
    expected = model._ensemble(is_classifier(model)).fit(X, y).predict(new)
    assert_allclose(model.fit(X, y).predict(new), expected)


def test_nfelm_weighs_rows_by_their_membership():
    model, Z = baselines.NFELMClassifier(**SETTINGS).fit(X, LABELS), scale(X)
    weights = np.empty(len(X))
    for label in range(3):
        own = label == LABELS
        distances = np.linalg.norm(Z[own] - Z[own].mean(axis=0), axis=1)
        weights[own] = 1 - distances / (distances.max() + 1e-3)
    expected = reference.ridge(model.hidden_matrix(X), np.eye(3)[LABELS], 1.0, weights)
    assert_allclose(model.coef_, expected)


def test_rafelm_sees_only_a_rows_direction():
    model = baselines.RAFELMClassifier(**SETTINGS, scaling=None).fit(X, LABELS)
    assert_allclose(model.predict_proba(7 * X), model.predict_proba(X))
    assert model.alpha_ > 0
