"""Pruning and class weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import recall_score
from sklearn.utils.class_weight import compute_sample_weight

from elmx import ELMClassifier, ELMRegressor, RVFLClassifier
from tests import reference
from tests.reference import smooth_table

X, Y = smooth_table()
X_NEW, Y_NEW = smooth_table(seed=1)
RARE, RARE_NEW = (np.where(y > 1.6, "rare", "usual") for y in (Y, Y_NEW))


def test_pruning_halves_the_nodes_and_keeps_the_accuracy():
    whole, pruned = (ELMRegressor(n_hidden=300, prune=p, random_state=0) for p in (False, True))
    assert pruned.fit(X, Y).n_hidden_ == len(pruned.coef_) <= 150
    assert pruned.score(X_NEW, Y_NEW) > whole.fit(X, Y).score(X_NEW, Y_NEW) - 0.01
    assert set(pruned.hidden_biases_) < set(whole.hidden_biases_)


@pytest.mark.parametrize(("alpha", "intercept"), [(0, False), (0, True), (0.01, True)])
def test_pruning_follows_forward_selection_and_real_leave_one_out(rng, alpha, intercept):
    model = ELMRegressor(n_hidden=14, alpha=alpha, fit_intercept=intercept, random_state=0)
    rows, T, weights = X[:40], Y[:40, None], rng.uniform(0.5, 2, 40)
    H = np.insert(model.fit(rows, T, weights).hidden_matrix(rows), 14, 1, axis=1)
    chosen, errors = [14] * intercept, []

    def objective(columns):
        coef = reference.ridge(H[:, columns], T, alpha, weights, intercept)
        return weights @ (H[:, columns] @ coef - T) ** 2 + alpha * np.sum(coef[intercept:] ** 2)

    for _ in range(14):
        chosen.append(min({*range(14)} - {*chosen}, key=lambda j: objective([*chosen, j])))
        left_out = reference.leave_one_out(H[:, chosen], T, alpha, weights, intercept)
        errors.append(weights @ (left_out - T)[:, 0] ** 2)
    size = 1 + np.argmax(errors <= min(errors) * (1 + 0.5 * np.sqrt(2 / 40)))
    expected = model.hidden_biases_[chosen[intercept:][:size]]
    assert size < 14
    assert_array_equal(model.set_params(prune=True).fit(rows, T, weights).hidden_biases_, expected)


def test_a_pruned_model_goes_on_learning_with_its_nodes():
    model = ELMRegressor(n_hidden=80, prune=True, random_state=0).fit(X[:200], Y[:200])
    biases = model.hidden_biases_
    model.partial_fit(X[200:399], Y[200:399]).partial_fit(X[399:], Y[399:])
    H = np.insert(model.hidden_matrix(X), 0, 1, axis=1)
    expected = H @ reference.ridge(H, Y[:, None], model.alpha_, intercept=True)
    assert_array_equal(model.hidden_biases_, biases)
    assert_allclose(model.predict(X), expected[:, 0], atol=1e-6)


@pytest.fixture(params=[ELMClassifier, RVFLClassifier])
def model(request):
    return request.param(n_hidden=30, random_state=0)


@pytest.mark.parametrize("class_weight", ["balanced", {"rare": 7.5}])
def test_class_weights_multiply_the_sample_weights(model, rng, class_weight):
    weights = rng.uniform(0.5, 2, len(X))
    factors = compute_sample_weight(class_weight, RARE)
    if class_weight == "balanced":
        totals = {label: weights[label == RARE].sum() for label in set(RARE)}
        factors = np.array([weights.sum() / 2 / totals[label] for label in RARE])
    expected = clone(model).fit(X, RARE, weights * factors).predict_proba(X)
    model.set_params(class_weight=class_weight).fit(X, RARE, weights)
    assert_allclose(model.predict_proba(X), expected, atol=1e-8)


def test_balancing_finds_more_of_a_rare_class(model):
    def recall(class_weight):
        predicted = model.set_params(class_weight=class_weight).fit(X, RARE).predict(X_NEW)
        return recall_score(RARE_NEW, predicted, pos_label="rare")

    assert recall("balanced") > max(recall(None) + 0.2, 0.85)


def test_whole_class_weights_on_a_short_table_are_not_taken_for_repeated_rows(model):
    def alpha(**class_weight):
        return (
            model.set_params(n_hidden=100, class_weight=class_weight).fit(X[:90], RARE[:90]).alpha_
        )

    assert_allclose(alpha(rare=10, usual=1), 10 * alpha(rare=1, usual=0.1))


def test_a_class_of_weight_zero_is_never_predicted(model):
    assert set(model.set_params(class_weight={"rare": 0}).fit(X, RARE).predict(X)) == {"usual"}


def test_class_weights_hold_in_a_stream_for_a_class_that_comes_later():
    order, weights = np.argsort(RARE == "rare"), {"rare": 7.5}
    model = ELMClassifier(
        n_hidden=20, alpha=0.1, scaling=None, class_weight=weights, random_state=0
    )
    expected = clone(model).fit(X, RARE).predict_proba(X)
    for batch in np.split(order, [100, 101, 398, 399]):
        model.partial_fit(X[batch], RARE[batch])
    assert_allclose(model.predict_proba(X), expected, atol=1e-8)


def test_a_balanced_stream_weighs_each_batch_by_the_rows_so_far():
    model = ELMClassifier(n_hidden=20, alpha=0.1, scaling=None, random_state=0)
    stream, weights = clone(model).set_params(class_weight="balanced"), []
    for start, stop in [(0, 200), (200, 201), (201, 400)]:
        stream.partial_fit(X[start:stop], RARE[start:stop])
        weights.extend(compute_sample_weight("balanced", RARE[:stop])[start:])
    assert_allclose(
        stream.predict_proba(X), model.fit(X, RARE, weights).predict_proba(X), atol=1e-8
    )


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [
        ("even", "'balanced' or None"),
        ({"rare": -1}, r"class_weight\['rare'\] must be a number of at least 0"),
        ({"Rare": 2}, r"names 'Rare', which is not among the classes \['rare', 'usual'\]"),
        ({"rare": 0, "usual": 0}, "zero for every class"),
    ],
)
def test_bad_class_weights(model, class_weight, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(class_weight=class_weight).fit(X, RARE)
