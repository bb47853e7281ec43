"""`partial_fit` on single rows and short batches, with and without forgetting."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import elmx
from elmx import ELMClassifier, ELMRegressor
from elmx._solvers.online import OnlineFactor
from elmx._solvers.ridge import RowSums
from tests import reference
from tests.estimators.test_failed_fits import count_calls
from tests.reference import as_classes, smooth_table

X, Y = smooth_table(600)
X_NEW, Y_NEW = smooth_table(seed=1)


def feed(model, X, y):
    for i in range(len(y)):
        model.partial_fit(X[i : i + 1], y[i : i + 1])
    return model


def ridge_predictions(model, X, T, weights=None):
    """Those of one fit with the model's nodes and penalty."""
    H = model.hidden_matrix(X)
    if model.fit_intercept:
        H = np.insert(H, 0, 1, axis=1)
    return H @ reference.ridge(H, T, model.alpha_, weights, model.fit_intercept)


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_batches_equals_one_weighted_fit(seed):
    rng = np.random.default_rng(seed)
    forgetting, alpha = [1, 0.99, 0.9][seed % 3], ["loo", 0.01, 3.0, 0.01][seed % 4]
    model = ELMRegressor(n_hidden=24, alpha=alpha, forgetting_factor=forgetting, random_state=seed)
    T, weights = np.column_stack([Y, 100 * X[:, 3] + 7]), rng.uniform(0.5, 2, 600)
    form = sparse.csr_array if seed == 5 else np.asarray
    ends = np.cumsum([30, *rng.choice([1, 1, 1, 2, 5, 20], 50), 1])
    for batch in np.split(np.arange(ends[-1]), ends[:-1]):
        model.partial_fit(form(X[batch]), T[batch], weights[batch])
    n = ends[-1]
    expected = ridge_predictions(
        model, X[:n], T[:n], weights[:n] * forgetting ** np.arange(n)[::-1]
    )
    assert alpha in ("loo", model.alpha_)
    assert_allclose(model.predict(X[:n]), expected, atol=1e-6)


@pytest.mark.parametrize("first", [3, 100])
@pytest.mark.parametrize("intercept", [False, True])
def test_without_a_penalty_single_rows_give_the_pseudo_inverse(first, intercept):
    model = ELMRegressor(
        n_hidden=12, alpha=0, fit_intercept=intercept, scaling=None, random_state=0
    )
    stream = clone(model).fit(X[:first], Y[:first])
    for start, stop in [(first, first + 4), (first + 4, first + 40)]:
        feed(stream, X[start:stop], Y[start:stop])
        expected = model.fit(X[:stop], Y[:stop]).predict(X_NEW)
        assert_allclose(stream.predict(X_NEW), expected, atol=1e-6)


def test_a_tiny_penalty_survives_the_way_from_single_rows_to_a_batch():
    x = np.random.default_rng(0).uniform(-10, 10, (400, 1))
    y = np.sinc(x[:, 0] / np.pi)
    model = ELMRegressor(n_hidden=40, alpha=1e-16, scaling=None, random_state=0)
    stream = feed(clone(model).fit(x[:50], y[:50]), x[50:60], y[50:60]).partial_fit(x[60:], y[60:])
    assert_allclose(stream.predict(x), model.fit(x, y).predict(x), atol=1e-8)


@pytest.mark.parametrize("settings", [{}, {"alpha": 0}, {"forgetting_factor": 0.999}])
def test_single_rows_seldom_need_a_decomposition(settings, monkeypatch):
    model = ELMRegressor(n_hidden=30, random_state=0, **settings).fit(X[:300], Y[:300])
    calls, factorise, decompose = [], OnlineFactor.of, RowSums.spectrum
    monkeypatch.setattr(OnlineFactor, "of", lambda *given: calls.append(1) or factorise(*given))
    monkeypatch.setattr(RowSums, "spectrum", lambda sums: calls.append(1) or decompose(sums))
    feed(model, X[300:], Y[300:])
    assert 1 <= len(calls) <= 3


def test_a_stream_chooses_its_penalty_again_as_it_grows():
    model = ELMRegressor(n_hidden=60, random_state=0).fit(X[:8], Y[:8] * 0)
    first = model.alpha_
    assert feed(model, X[8:], Y[8:]).alpha_ < first / 100
    assert model.score(X_NEW, Y_NEW) > 0.9


def test_a_changed_penalty_applies_to_all_the_rows():
    model = feed(ELMRegressor(n_hidden=20, alpha=1.0).fit(X[:50], Y[:50]), X[50:52], Y[50:52])
    feed(model.set_params(alpha=0.01), X[52:53], Y[52:53])
    assert model.alpha_ == 0.01
    assert_allclose(model.predict(X[:53]), ridge_predictions(model, X[:53], Y[:53, None])[:, 0])


def test_classes_and_columns_that_appear_in_single_rows_are_learned():
    labels, late = as_classes(Y[:120], ["a", "b", "c"]), X[:120].copy()
    late[:60, 4], labels[:80][labels[:80] == "b"] = 2, "a"
    model = ELMClassifier(n_hidden=20, alpha=0.1, random_state=0).fit(late[:40], labels[:40])
    feed(model, late[40:], labels[40:])
    expected = ridge_predictions(model, late, 1.0 * (labels[:, None] == ["a", "b", "c"]))
    assert model.hidden_weights_[4].all()
    assert_allclose(model.hidden_matrix(late) @ model.coef_ + model.intercept_, expected, atol=1e-9)


@pytest.mark.parametrize("alpha", ["loo", 0.01])
def test_forgetting_follows_a_reversed_relation(alpha):
    def score(forgetting):
        model = ELMRegressor(n_hidden=30, alpha=alpha, forgetting_factor=forgetting, random_state=0)
        return feed(model.fit(X, Y), X[:300], -Y[:300]).score(X_NEW, -Y_NEW)

    assert score(1) < 0 < 0.8 < score(0.98)


@pytest.mark.parametrize("alpha", ["loo", 0.01, 0])
def test_forgetting_is_stable_through_a_long_idle_stretch(rng, alpha):
    model = ELMRegressor(n_hidden=16, alpha=alpha, forgetting_factor=0.97, random_state=0).fit(X, Y)
    # The earlier rows fade to 1e-40, and an inverse of HᵀH would grow as much.
    for _ in range(750):
        model.partial_fit(np.ones((4, 5)), rng.normal(1, 0.1, 4))
    assert_allclose(model.predict(X_NEW), 1, atol=0.1)
    assert feed(model, X[:150], Y[:150]).score(X_NEW, Y_NEW) > 0.6


def test_a_memory_of_one_row_predicts_that_rows_target():
    model = ELMRegressor(n_hidden=20, alpha=1.0, forgetting_factor=1e-200).fit(X, Y)
    assert_allclose(model.partial_fit(X[:3], Y[:3]).predict(X_NEW), Y[2])


def test_fit_forgets_nothing():
    forgetful, plain = (ELMRegressor(forgetting_factor=f, random_state=0) for f in (0.5, 1))
    assert_array_equal(forgetful.fit(X[:50], Y[:50]).coef_, plain.fit(X[:50], Y[:50]).coef_)


@pytest.fixture
def stream():
    model = ELMRegressor(n_hidden=20, alpha=0.1, forgetting_factor=0.99, random_state=0)
    return feed(model.fit(X[:50], Y[:50]), X[50:55], Y[50:55])


def test_saved_pickled_and_copied_streams_go_on_alike(stream, tmp_path):
    elmx.save(stream, tmp_path / "stream")
    others = elmx.load(tmp_path / "stream"), pickle.loads(pickle.dumps(stream)), copy.copy(stream)
    expected = feed(stream, X[55:60], Y[55:60]).predict(X)
    for other in others:
        assert_array_equal(feed(other, X[55:60], Y[55:60]).predict(X), expected)


@pytest.mark.parametrize(
    ("row", "target", "message"),
    [
        (X[:1], [np.nan], "y contains NaN"),
        (X[:1], np.array([np.inf]), "y contains inf"),
        (X[:1] * np.nan, [1], "X contains NaN"),
        (X[:1, :3], [1], "3 features"),
        (X[:1], Y[:2], "inconsistent numbers"),
        (X[:1], np.ones((1, 2)), "2 outputs"),
        (X[:1], [1e300], "overflows"),
    ],
)
def test_a_refused_row_changes_nothing(stream, row, target, message):
    before = pickle.dumps(stream)
    with pytest.raises(ValueError, match=message):
        stream.partial_fit(row, target)
    assert pickle.dumps(stream) == before


def test_an_interrupted_row_changes_nothing(stream):
    before, spare = pickle.dumps(stream), copy.copy(stream)
    for call in range(count_calls(lambda: spare.partial_fit(X[:1], Y[:1]))):
        with pytest.raises(KeyboardInterrupt):
            count_calls(lambda: stream.partial_fit(X[:1], Y[:1]), call + 1)
        assert pickle.dumps(stream) == before


def test_settings_that_change_in_mid_stream_are_checked(stream):
    with pytest.raises(ValueError, match="alpha must be"):
        feed(stream.set_params(alpha=-1), X[:1], Y[:1])
    feed(stream.set_params(alpha=0.1), X[:1], Y[:1]).set_params(n_hidden=9).fit(X, Y)
    with pytest.raises(ValueError, match="cannot change n_hidden"):
        feed(stream.set_params(n_hidden=20), X[:1], Y[:1])


def test_a_dict_that_changes_in_mid_stream_is_checked():
    settings = {"a": 0.4}
    model = ELMRegressor(n_hidden=9, activation="faf", activation_params=settings)
    feed(model.fit(X[:50], Y[:50]), X[50:52], Y[50:52])
    settings["a"] = 0.6
    with pytest.raises(ValueError, match="cannot change n_hidden, the activation"):
        feed(model, X[:1], Y[:1])


def test_a_row_of_a_frame_is_matched_by_name():
    frame = pd.DataFrame(X[:51], columns=list("abcde"))
    model = ELMRegressor(n_hidden=9).fit(frame[:50], Y[:50]).partial_fit(frame[50:], Y[50:51])
    with pytest.raises(ValueError, match="same order"):
        model.partial_fit(frame.iloc[50:, ::-1], Y[50:51])


@pytest.mark.parametrize("factor", [0, 1.01, -1, np.nan, "0.9", True])
def test_a_bad_forgetting_factor(factor):
    with pytest.raises(ValueError, match="forgetting_factor must be above 0 and at most 1"):
        ELMRegressor(forgetting_factor=factor).partial_fit(X, Y)
