"""Inputs on which ELM libraries tend to go silently wrong. Every estimator must get them right."""

import pickle
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from tests.estimators.catalogue import ESTIMATORS, OPTIONS, lean, name_of
from tests.reference import as_classes, smooth_table

X, Y = smooth_table()
EXACT = np.float64(np.float32(X * (np.abs(X) > 0.2)))
# On so small a table, threads only add time. The tests of threads ask for them.
MODELS = {name_of(model): lean(model) for model in ESTIMATORS} | OPTIONS
MODELS = {name: clone(model).set_params(n_jobs=1) for name, model in MODELS.items()}


@pytest.fixture(params=list(MODELS))
def name(request):
    return request.param


@pytest.fixture
def model(name):
    return clone(MODELS[name])


@cache
def fitted(name, exact=False):
    """The model on X or EXACT, for the tests that only predict with it."""
    return clone(MODELS[name]).fit(EXACT if exact else X, target_for(MODELS[name], Y))


@pytest.fixture(params=[name for name, model in MODELS.items() if is_classifier(model)])
def classifier(request):
    return clone(MODELS[request.param])


@pytest.fixture(params=[name for name, model in MODELS.items() if not is_classifier(model)])
def regressor(request):
    return clone(MODELS[request.param])


@pytest.fixture
def y(model):
    return target_for(model, Y)


def target_for(model, values):
    return as_classes(values) if is_classifier(model) else values.copy()


def outputs(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@pytest.mark.parametrize(
    "labels", [(10, 20, 30), ("low", "mid", "high"), (False, True), (-1.0, 2.0)]
)
@pytest.mark.parametrize("form", [np.asarray, list, pd.Series, pd.Categorical])
def test_labels_come_back(classifier, labels, form):
    y = as_classes(Y, labels)
    predicted = classifier.fit(X, form(y)).predict(X)
    assert set(predicted) == set(labels)
    assert np.array(predicted.tolist()).dtype.kind == y.dtype.kind
    assert np.mean(predicted == y) > 0.7


@pytest.mark.parametrize("labels", [(10, 20, 30), (False, True)])
def test_labels_held_as_objects_are_scored(classifier, labels):
    y = as_classes(Y, labels)
    boxed = pd.Series(y, dtype=object)
    assert classifier.fit(X, boxed).score(X, boxed) == np.mean(classifier.predict(X) == y)


def test_two_classifiers_do_not_affect_each_other(classifier):
    before = classifier.fit(X, as_classes(Y)).predict(X)
    clone(classifier).fit(X, as_classes(-Y, list("abcd")))
    assert_array_equal(classifier.predict(X), before)


@pytest.mark.parametrize("n_classes", [2, 7])
def test_probabilities(classifier, rng, n_classes):
    classifier.fit(X, as_classes(Y, range(n_classes)))
    wide = rng.normal(size=(500, 5)) * rng.choice([1, 3, 1000], (500, 1))
    proba = classifier.predict_proba(wide)
    assert proba.shape == (500, n_classes)
    assert 0 <= proba.min() <= proba.max() <= 1
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(classifier.classes_[proba.argmax(axis=1)], classifier.predict(wide))


def test_roc_auc_scoring(classifier):
    assert cross_val_score(classifier, X, Y > 0, scoring="roc_auc", cv=2).min() > 0.8


def test_grid_search_pipeline_pickle_and_score(model, y):
    grid = {f"{name_of(model).lower()}__random_state": [1, 2]}
    found = GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=2).fit(X, y)
    metric = accuracy_score if is_classifier(model) else r2_score
    assert found.score(X, y) == metric(y, found.predict(X)) > 0.6
    assert_array_equal(pickle.loads(pickle.dumps(found)).predict(X), found.predict(X))


def test_a_second_fit_forgets_the_first(name, model, y):
    other = as_classes(Y, list("ab")) if is_classifier(model) else -Y
    if get_tags(model).target_tags.multi_output:
        other = np.column_stack([other, other])
    model.fit(pd.DataFrame(X[:, :3] * 9, columns=list("abc")), other).fit(X, y)
    assert_array_equal(outputs(model, X), outputs(fitted(name), X))


def test_a_failed_fit_loses_nothing(model, y):
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.fit(X, y[1:])
    with pytest.raises(NotFittedError):
        model.predict(X)
    before = outputs(model.fit(X, y), X)
    with pytest.raises(ValueError, match="sample_weight has negative"):
        model.fit(X[:, :2], y + 1, sample_weight=-np.ones(len(X)))
    assert_array_equal(outputs(model, X), before)


@pytest.mark.parametrize(("bad", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_values_that_are_not_finite(name, model, y, bad, word):
    bad_X, bad_y = X.copy(), y.astype(float)
    bad_X[7, 2] = bad_y[7] = bad
    with pytest.raises(ValueError, match=f"y contains {word}"):
        model.fit(X, bad_y)
    with pytest.raises(ValueError, match=f"X contains {word}"):
        model.fit(bad_X, y)
    for rows in (bad_X, bad_X[7:8], sparse.csr_array(bad_X)):
        with pytest.raises(ValueError, match=f"X contains {word}"):
            fitted(name).predict(rows)


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA])
def test_a_blank_among_text_labels(classifier, blank):
    y = as_classes(Y, list("ab")).astype(object)
    y[3] = blank
    for form in (y, list(y)):
        with pytest.raises(ValueError, match="no NaN or other blank"):
            classifier.fit(X, form)


@pytest.mark.parametrize(("factor", "offset"), [(1, 1e6), (1e-12, 0), (1e12, 0)])
def test_the_targets_units_do_not_matter(regressor, factor, offset):
    moved = Y * factor + offset
    assert_allclose(
        clone(regressor).fit(X, moved).score(X, moved), regressor.fit(X, Y).score(X, Y), 1e-6
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * [1e9, 1, 1e-9, 1, 1],
        lambda X: X + [1e6, 0, 0, 0, 0],  # noqa: RUF005
        lambda X: np.insert(X, 2, 0.1, axis=1),
    ],
    ids=["scaled", "shifted", "constant"],
)
def test_a_columns_units_do_not_matter(name, model, y, change):
    changed = clone(model).fit(change(X), y).score(change(X), y)
    assert_allclose(changed, fitted(name).score(X, y), 1e-6)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    return np.frombuffer(b"x" + X.tobytes(), offset=1).reshape(X.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.float32,
        np.asfortranarray,
        lambda X: X.repeat(2, axis=1)[:, ::2],
        read_only,
        unaligned,
        lambda X: X.astype(">f8"),
        sparse.csr_matrix,
        sparse.coo_array,
    ],
)
def test_the_form_of_x_does_not_matter(name, model, y, form):
    expected = outputs(fitted(name, exact=True), EXACT)
    assert_allclose(outputs(model.fit(form(EXACT), y), form(EXACT)), expected, atol=1e-6)


@pytest.mark.parametrize("names", [list("abcde"), range(5)])
def test_reordered_columns_are_refused(model, y, names):
    frame = pd.DataFrame(X, columns=names)
    with pytest.raises(ValueError, match="same order"):
        model.fit(frame, y).predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("width", [40, 120])
def test_as_many_nodes_as_rows_or_more(model, y, width):
    assert np.isfinite(outputs(model.set_params(n_hidden=width).fit(X[:40], y[:40]), X)).all()


def test_one_class(classifier):
    classifier.fit(X, ["only"] * len(X))
    assert set(classifier.predict(X)) == {"only"}
    assert_array_equal(classifier.predict_proba(X), np.ones((len(X), 1)))


def test_a_class_with_one_row(classifier):
    y = np.append(as_classes(Y[:-1]), 9)
    assert classifier.fit(X, y).score(X, y) > 0.7
    assert list(classifier.classes_) == [0, 1, 2, 9]


def test_three_rows(model):
    if "n_bases" in model.get_params():
        model.set_params(n_bases=2)
    assert np.isfinite(outputs(model.fit(X[:3], [0, 1, 1]), X)).all()


def test_a_constant_target(regressor):
    assert_allclose(regressor.fit(X, np.full(len(X), 7.5)).predict(X), 7.5)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"activation": "sigmod"}, "'faf', 'sigmoid', 'tanh'"),
        ({"n_hidden": -5}, "n_hidden must be an integer of at least 1"),
        ({"n_hidden": 2.5}, "n_hidden must be an integer"),
        ({"n_hidden": 500_000}, r"would need about [\d,.]+ GB"),
        ({"scaling": "z"}, "'robust', 'standard', 'minmax' or None"),
        ({"weight_scale": 0}, "positive number or 'auto'"),
        ({"activation": "faf", "activation_params": {"s": 1}}, "'s0', 'a', 'c' or 'sigma'"),
        ({"activation": "relu", "activation_params": {"a": 1}}, "'faf' only"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_settings_say_what_is_allowed(model, y, setting, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**setting).fit(X, y)


def test_the_thread_count_does_not_change_the_model(model):
    X, values = smooth_table(12_000)
    y = target_for(model, values)
    model = lean(model, n_hidden=160, population_size=2, n_members=2, n_bases=2, max_iter=2)
    one, three = (outputs(model.set_params(n_jobs=n).fit(X, y), X[:3000]) for n in (1, 3))
    assert_array_equal(one, three)


def test_rows_of_weight_zero_have_no_effect(name, model, y):
    padded, weights = np.vstack([X, X[:50] + 1e3]), np.repeat([1, 0], [len(X), 50])
    weighted = clone(model).fit(padded, np.append(y, y[50:100]), sample_weight=weights)
    assert_allclose(outputs(weighted, X), outputs(fitted(name), X), atol=1e-6)


def test_weights_decide_between_rows_that_disagree(regressor):
    regressor.fit(np.vstack([X, X]), np.append(Y, -Y), sample_weight=np.repeat([50, 0.5], len(X)))
    assert regressor.score(X, Y) > 0.5


def test_a_pickle_does_not_grow_with_the_table(model):
    def size(model, n):
        X, values = smooth_table(n)
        return len(pickle.dumps(model.set_params(n_hidden=10).fit(X, target_for(model, values))))

    # More rows may keep more nodes from being pruned, up to all of them.
    assert size(model, 3000) < size(lean(model, prune=False), 400) + 100


def test_predicting_a_million_rows_needs_little_more_than_the_output(model, y, rng):
    model = lean(model, n_hidden=4, n_members=2, n_bases=2).set_params(n_jobs=2).fit(X, y)
    many = rng.random((1_000_000, 5), np.float32)
    tracemalloc.start()
    predicted = model.predict(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < predicted.nbytes + 10e6
    assert_array_equal(predicted[-3000:], model.predict(many[-3000:]))


def test_masked_cells_are_refused_as_blanks(model, y):
    def masked(values):
        return np.ma.masked_array(values, np.arange(values.size).reshape(values.shape) == 7)

    for arguments in [(masked(X), y), (X, masked(y))]:
        with pytest.raises(ValueError, match="NaN"):
            model.fit(*arguments)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X, y, sample_weight=masked(np.ones(len(y))))
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.ma.masked_array(X), y).predict(masked(X))
