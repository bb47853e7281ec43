"""Targets that suit no classifier, and the corners of scikit-learn."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.feature_selection import RFE, RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.pipeline import make_pipeline

import elmx
from tests.estimators.catalogue import CLASSIFIERS, ESTIMATORS, name_of
from tests.reference import as_classes, smooth_table

X, Y = smooth_table(200)

many_classes = pytest.mark.filterwarnings("ignore:The number of unique classes")


@many_classes
@pytest.mark.parametrize("model", [*CLASSIFIERS, elmx.AutoELMClassifier()], ids=name_of)
def test_prices_are_refused_as_classes_before_memory_is_taken(model, rng):
    wide, prices = rng.random((20_000, 2)), rng.integers(50_000, 900_000, 20_000)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"at most 5,000 classes.*prices, use a regressor"):
            clone(model).fit(wide, prices)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@many_classes
def test_batches_cannot_pass_the_limit_on_classes():
    model = elmx.ELMClassifier(n_hidden=5).fit(X, np.resize(["a", "b"], len(X)))
    with pytest.raises(ValueError, match=r"5,001 distinct values.*identifiers"):
        model.partial_fit(X[:2], ["a", "b"], classes=np.arange(4999).astype(str))
    assert list(model.classes_) == ["a", "b"]


def test_a_thousand_classes_are_learned(rng):
    centers, y = rng.normal(size=(1000, 30)), np.arange(3000) % 1000
    model = elmx.ELMClassifier(n_hidden=200, alpha=1e-3, random_state=0)
    model.fit(centers[y] + 0.05 * rng.normal(size=(3000, 30)), y)
    assert model.score(centers, y[:1000]) > 0.9


@pytest.mark.parametrize("model", ESTIMATORS, ids=name_of)
def test_no_selector_takes_weights_of_nodes_for_those_of_columns(model):
    model, y = clone(model).set_params(n_hidden=5), as_classes(Y)
    with pytest.raises(ValueError, match=r"cannot rank columns|should have `coef_`"):
        RFE(model).fit(X, y)


@pytest.mark.parametrize(
    "selector",
    [
        SelectFromModel(elmx.ELMRegressor(n_hidden=5)),
        RFECV(elmx.ELMRegressor(n_hidden=5), cv=2),
        RFE(make_pipeline(elmx.ELMRegressor()), importance_getter="named_steps.elmregressor.coef_"),
    ],
    ids=name_of,
)
def test_the_refusal_names_a_selector_that_works(selector):
    with pytest.raises(ValueError, match="Use SequentialFeatureSelector"):
        selector.fit_transform(X, Y)


def test_the_selectors_that_the_refusal_names_find_the_column():
    auto = elmx.AutoELMRegressor(effort="fast", random_state=0)
    for selector in [
        SequentialFeatureSelector(elmx.ELMRegressor(n_hidden=9), n_features_to_select=1, cv=2),
        RFE(auto, n_features_to_select=1, step=4),
    ]:
        assert list(selector.fit(X, X[:, 1]).get_support(indices=True)) == [1]


@pytest.mark.parametrize("model", ESTIMATORS, ids=name_of)
def test_metadata_routing_does_not_change_a_weighted_fit(model, rng):
    model, y, weights = clone(model).set_params(n_hidden=9), as_classes(Y), rng.random(len(X))
    expected = model.fit(X, y, sample_weight=weights).predict(X)
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(clone(model).set_fit_request(sample_weight=True))
        assert_array_equal(routed.fit(X, y, sample_weight=weights).predict(X), expected)
