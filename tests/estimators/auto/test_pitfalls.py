"""Inputs on which ELM libraries tend to go silently wrong.

Where AutoELM behaves as the other estimators do, it takes their tests. The rest differ because it
imputes blanks, has sparse nodes for a sparse table, and has no `n_hidden`.
"""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from elmx import AutoELMClassifier, AutoELMRegressor
from tests.estimators import test_pitfalls as shared
from tests.estimators.test_pitfalls import X, Y, outputs, target_for
from tests.reference import smooth_table

pytestmark = pytest.mark.usefixtures("two_folds")

SHARED = [
    "test_labels_come_back",
    "test_labels_held_as_objects_are_scored",
    "test_two_classifiers_do_not_affect_each_other",
    "test_probabilities",
    "test_roc_auc_scoring",
    "test_grid_search_pipeline_pickle_and_score",
    "test_a_second_fit_forgets_the_first",
    "test_a_failed_fit_loses_nothing",
    "test_a_blank_among_text_labels",
    "test_the_targets_units_do_not_matter",
    "test_a_columns_units_do_not_matter",
    "test_reordered_columns_are_refused",
    "test_one_class",
    "test_a_class_with_one_row",
    "test_three_rows",
    "test_a_constant_target",
    "test_rows_of_weight_zero_have_no_effect",
    "test_weights_decide_between_rows_that_disagree",
]
globals().update({name: getattr(shared, name) for name in SHARED})


@pytest.fixture(params=[AutoELMRegressor, AutoELMClassifier])
def model(request):
    return request.param(random_state=0)


@pytest.fixture
def name(model, monkeypatch):
    """The shared tests keep one fit of each model, under its name."""
    monkeypatch.setitem(shared.MODELS, repr(model), clone(model))
    return repr(model)


@pytest.fixture
def classifier():
    return AutoELMClassifier(effort="fast", random_state=0)


@pytest.fixture
def regressor():
    return AutoELMRegressor(random_state=0)


@pytest.fixture
def y(model):
    return target_for(model, Y)


def test_values_that_are_not_finite(model, y):
    for bad, word in ((np.nan, "NaN"), (np.inf, "infinity")):
        with pytest.raises(ValueError, match=f"y contains {word}"):
            model.fit(X, np.append(y[1:], bad))
    bad_X = X.copy()
    bad_X[7, 2] = np.inf
    with pytest.raises(ValueError, match="X contains infinity, in column 'x2'"):
        model.fit(bad_X, y)
    with pytest.raises(ValueError, match="X contains infinity"):
        model.fit(X, y).predict(bad_X)
    bad_X[7, 2] = np.nan
    assert np.isfinite(outputs(model, bad_X)).all()


def test_masked_cells_are_blanks(model, y):
    masked = np.ma.masked_greater(X, np.quantile(X, 0.95))
    model.set_params(effort="fast").fit(masked, y)
    assert_array_equal(outputs(model, masked), outputs(model, masked.filled(np.nan)))


def test_the_form_of_x_does_not_matter(model, y):
    exact = np.float64(np.float32(X))
    expected = outputs(model.set_params(effort="fast").fit(exact, y), exact)
    forms = [np.float32(exact), np.asfortranarray(exact), exact.repeat(2, axis=1)[:, ::2]]
    forms += [shared.read_only(exact), shared.unaligned(exact), exact.astype(">f8"), exact.tolist()]
    for form in forms:
        assert_array_equal(outputs(model.fit(form, y), form), expected)
    assert_array_equal(outputs(model, sparse.csr_array(exact)), expected)


def test_a_row_far_out_is_predicted_near_the_targets_range(regressor):
    far = X[:10].copy()
    far[:, 0], far[5:, 1] = 200 * X.std(), -1e300
    assert np.abs(regressor.fit(X, Y).predict(far) - Y.mean()).max() < np.ptp(Y)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"effort": "quick"}, "'fast', 'balanced' or 'best'"),
        ({"time_limit": 0}, "time_limit must be a positive number or None"),
        ({"categorical_features": [9]}, "neither the name nor the position"),
        ({"verbose": "yes"}, "verbose must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_settings_say_what_is_allowed(model, y, setting, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**setting).fit(X, y)


def test_tables_with_nothing_to_learn_from(model):
    with pytest.raises(ValueError, match="at least 2 rows"):
        model.fit(X[:1], [1])
    with pytest.raises(ValueError, match="identifier or empty"):
        model.fit(np.full((30, 2), np.nan), np.arange(30) % 2)
    model.fit(np.ones((40, 2)), np.arange(40) % 4 > 0)
    assert_allclose(outputs(model, [[1, 5]]).flat[-1], 0.75, atol=0.1)


def test_the_thread_count_does_not_change_the_model(model):
    X, values = smooth_table(9000)
    y = target_for(model, values)
    model.set_params(effort="fast")
    one, three = (outputs(model.set_params(n_jobs=n).fit(X, y), X) for n in (1, 3))
    assert_array_equal(one, three)


def test_a_pickle_holds_centres_and_not_the_table(rng):
    X = rng.normal(size=(20_000, 20))
    model = AutoELMRegressor(effort="fast", random_state=0).fit(X, np.sin(X[:, 0] + X[:, 1]))
    assert len(pickle.dumps(model)) < X.nbytes / 5


def test_predicting_a_million_rows_needs_little_more_than_the_output(model, y, rng):
    model.set_params(effort="fast", n_jobs=2).fit(X[:30], y[:30])
    many = rng.random((1_000_000, 5), np.float32)
    tracemalloc.start()
    predicted = model.predict(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < predicted.nbytes + 10e6
    assert_array_equal(predicted[-3000:], model.predict(many[-3000:]))
