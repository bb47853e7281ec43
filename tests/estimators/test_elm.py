import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

from benchmarks import tables
from elmx import ELMClassifier, ELMRegressor
from tests import reference
from tests.reference import as_classes, smooth_table

X, Y = smooth_table()
X_NEW, Y_NEW = smooth_table(seed=1)


@pytest.mark.parametrize("activation", reference.ACTIVATIONS)
def test_the_bare_fit_is_the_textbook_elm(activation):
    bare = {"alpha": 0, "fit_intercept": False, "scaling": None, "weight_scale": 0.5}
    model = ELMRegressor(n_hidden=20, activation=activation, random_state=0, **bare).fit(X, Y)
    H = reference.hidden(X, np.vstack([model.hidden_weights_, model.hidden_biases_]), activation)
    assert_allclose(model.hidden_matrix(X), H, rtol=1e-10, atol=1e-12)
    assert_allclose(model.predict(X), H @ np.linalg.pinv(H) @ Y, atol=1e-7)


@pytest.mark.parametrize("activation", reference.ACTIVATIONS)
def test_every_activation_learns_with_the_defaults(activation):
    assert ELMRegressor(activation=activation, random_state=0).fit(X, Y).score(X_NEW, Y_NEW) > 0.7


def test_weighted_ridge_with_intercept_and_many_outputs(rng):
    targets, weights = np.column_stack([Y, 1e3 * X[:, 0] + 5]), rng.random(len(X))
    model = ELMRegressor(n_hidden=30, alpha=0.3, random_state=0).fit(X, targets, weights)
    H = np.insert(model.hidden_matrix(X), 0, 1, axis=1)
    expected = reference.ridge(H, targets, 0.3, weights, intercept=True)
    assert_allclose(np.vstack([model.intercept_, model.coef_]), expected, rtol=1e-7)
    assert_allclose(model.predict(X), H @ expected, rtol=1e-7)


def test_alpha_is_best_by_real_leave_one_out():
    model = ELMRegressor(n_hidden=40, random_state=0).fit(X[:60], Y[:60])
    H, T = np.insert(model.hidden_matrix(X[:60]), 0, 1, axis=1), Y[:60, None]
    errors = [
        np.mean((reference.leave_one_out(H, T, model.alpha_ * 10**step, intercept=True) - T) ** 2)
        for step in np.arange(-4, 5) / 2
    ]
    assert np.argmin(errors) == 4


def test_faf_settings_reach_the_kernel():
    settings = {"s0": 2.0, "c": 0.5}
    model = ELMRegressor(activation="faf", activation_params=settings, scaling=None).fit(X, Y)
    expected = reference.faf(X @ model.hidden_weights_ + model.hidden_biases_, **settings)
    assert_allclose(model.hidden_matrix(X), expected, atol=1e-13)


@pytest.mark.parametrize("n_hidden", ["auto", 80, 600])
def test_more_nodes_than_rows_still_scores_well(n_hidden):
    model = ELMRegressor(n_hidden=n_hidden, random_state=0).fit(X[:80], Y[:80])
    assert model.score(X_NEW, Y_NEW) > 0.8


@pytest.mark.parametrize("distance", [200, -200, 1e300])
def test_a_row_far_out_is_predicted_near_the_targets_range(distance):
    predicted = ELMRegressor(random_state=0).fit(X, Y).predict(distance * np.eye(5))
    assert Y.min() - np.ptp(Y) < predicted.min() < predicted.max() < Y.max() + np.ptp(Y)


def test_overflow_is_an_error_at_fit_and_at_predict():
    model = ELMRegressor(activation="gaussian_signed", scaling=None, alpha=1.0, random_state=0)
    with pytest.raises(ValueError, match="overflows"):
        model.fit(X * 1e3, Y)
    with pytest.raises(ValueError, match="overflows"):
        model.fit(X, Y).predict(X * 1e3)


def test_a_very_wide_sparse_table(rng):
    places = rng.integers(2000, size=10_000), rng.integers(50_000, size=10_000)
    words = sparse.coo_array((rng.random(10_000), places), shape=(2000, 50_000))
    wide = sparse.hstack([sparse.csr_array(smooth_table(2000)[0]), words], format="csr")
    model = ELMRegressor(n_hidden=30, scaling=None, random_state=0).fit(wide, rng.normal(size=2000))
    assert_allclose(model.predict(wide[:20]), model.predict(wide[:20].toarray()))
    assert np.isfinite(
        model.set_params(scaling="robust").fit(wide, model.predict(wide)).coef_
    ).all()


def test_repeated_sparse_entries_add_up():
    model = ELMRegressor(random_state=0).fit(X, Y)
    repeated = sparse.csr_array(([1.0, 2.0], [3, 3], [0, 2]), shape=(1, 5))
    assert_allclose(model.predict(repeated), model.predict([[0, 0, 0, 3, 0]]))
    assert repeated.nnz == 2


@pytest.mark.parametrize("cuts", [(1, 2, 3, 50), (10, 200), (390,)])
@pytest.mark.parametrize("alpha", [0, 1e-3, 5])
@pytest.mark.parametrize("activation", ["sigmoid", "relu"])
def test_batches_equal_one_fit_with_collinear_features(rng, cuts, alpha, activation):
    collinear, weights = X[:, :2] @ rng.normal(size=(2, 6)), rng.uniform(0.5, 2, len(X))
    model = ELMRegressor(
        n_hidden=25, activation=activation, alpha=alpha, scaling=None, random_state=0
    )
    whole = clone(model).fit(collinear, Y, weights)
    for batch in np.split(np.arange(len(X)), cuts):
        model.partial_fit(collinear[batch], Y[batch], weights[batch])
    assert_allclose(model.predict(collinear), whole.predict(collinear), atol=1e-5)


@pytest.mark.parametrize("first", [5, 300])
def test_partial_fit_after_a_default_fit_is_ridge_on_all_rows(first):
    model = ELMRegressor(random_state=0).fit(X[:first], Y[:first]).partial_fit(X[first:], Y[first:])
    H = np.insert(model.hidden_matrix(X), 0, 1, axis=1)
    expected = H @ reference.ridge(H, Y[:, None], model.alpha_, intercept=True)
    assert_allclose(model.predict(X), expected[:, 0], atol=1e-5)
    assert model.score(X_NEW, Y_NEW) > 0.9


def test_a_column_that_is_constant_in_the_first_batch_is_learned_later():
    early = X * [1, 0, 1, 1, 1]
    model = ELMRegressor(random_state=0).partial_fit(early[:50], Y[:50] - 0.5 * X[:50, 1])
    assert model.partial_fit(X[50:], Y[50:]).score(X_NEW, Y_NEW) > 0.95


@pytest.mark.parametrize("activation", [*reference.RADIAL, "angular"])
def test_radial_nodes_refuse_a_column_that_starts_to_vary(activation):
    model = ELMRegressor(activation=activation).partial_fit(X * [1, 0, 1, 1, 1], Y)
    with pytest.raises(ValueError, match="Column 1 was constant"):
        model.partial_fit(X, Y)


@pytest.mark.parametrize("n_batches", [1, 2])
@pytest.mark.parametrize("kind", ["classes", "survey", "skewed"])
def test_uneven_weights_do_not_cause_an_overfit(rng, kind, n_batches):
    X, X_test, y, y_test = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    weights = {
        "classes": np.resize([1, 10], len(y)),
        "survey": rng.integers(1, 100, len(y)),
        "skewed": rng.lognormal(0, 1.5, len(y)),
    }[kind]
    model = ELMRegressor(random_state=0)
    for rows in np.array_split(np.arange(len(y)), n_batches):
        model.partial_fit(X[rows], y[rows], weights[rows])
    linear = LinearRegression().fit(X, y, weights)
    assert model.score(X_test, y_test) > linear.score(X_test, y_test) - 0.1


@pytest.mark.parametrize("activation", ["sigmoid", "gaussian"])
def test_sparse_rows_keep_their_digits_beside_a_large_offset(activation):
    shifted = X * (np.abs(X) > 0.5) + [1.7e9, 0, 0, 0, 0]
    model = ELMRegressor(activation=activation, scaling="standard", random_state=0).fit(shifted, Y)
    shifted[:3, 0] = 0
    assert_allclose(model.predict(sparse.csr_array(shifted)), model.predict(shifted), atol=1e-8)


def test_rounding_dust_in_a_mostly_zero_column_changes_nothing(rng):
    clean = X * [1, 0, 1, 1, 1] + np.outer(X[:, 1] * (X[:, 1] > 0.8), [0, 1, 0, 0, 0])
    model = ELMRegressor(random_state=0)
    dusty = clone(model).fit(clean + 1e-16 * rng.normal(size=X.shape), Y)
    assert_allclose(dusty.predict(clean), model.fit(clean, Y).predict(clean), atol=1e-6)


@pytest.mark.parametrize("classes", [None, ["a", "bb", "c"]])
def test_classes_that_arrive_later_are_learned(classes):
    y = as_classes(Y, ["a", "bb", "c"])
    model = ELMClassifier(n_hidden=30, alpha=0.1, scaling=None, random_state=0)
    whole = clone(model).fit(X, y)
    for label in ("c", "a", "bb"):
        model.partial_fit(X[y == label], y[y == label], classes)
        assert classes is None or list(model.classes_) == classes
    assert_array_equal(model.classes_, whole.classes_)
    assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=1e-8)


def test_a_refused_batch_changes_nothing():
    model = ELMClassifier(random_state=0).fit(X, as_classes(Y))
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="'new'"):
        model.partial_fit(X[:1], ["new"])
    with pytest.raises(ValueError, match="features"):
        model.partial_fit(X[:1, :3], [7])
    with pytest.raises(ValueError, match="cannot change n_hidden"):
        model.set_params(n_hidden=3).partial_fit(X[:1], [7])
    assert_array_equal(model.predict_proba(X), before)


@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize(
    ("model", "name", "bar"), [(ELMClassifier, "letter", 0.90), (ELMRegressor, "california", 0.74)]
)
def test_defaults_on_raw_tables(model, name, bar):
    X, X_test, y, y_test = train_test_split(*tables.load(name), random_state=0)
    assert model(random_state=0).fit(X, y).score(X_test, y_test) > bar
