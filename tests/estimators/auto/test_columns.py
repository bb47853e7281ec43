"""Text, categories and sparse matrices."""

import tracemalloc
import unicodedata
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from elmx import AutoELMClassifier, load
from elmx._auto.data.words import is_free_text, read_words
from elmx.preprocessing._typed_columns import folds_case
from tests.auto.tables import categories, coverage, fast, pairs, reviews

SCRIPTS = {
    "latin": ("délicieux affreux le repas était très et nous", " "),
    "greek": ("καλός κακός το φαγητό ήταν πολύ και εμείς", " "),
    "cyrillic": ("отлично ужасно еда была очень и мы там", " "),
    "arabic": ("ممتاز سيئ الطعام كان جدا و نحن هناك", " "),
    "devanagari": ("दिल दाल खाना था बहुत और हम वहाँ", " "),
    "hangul": ("좋다 나쁘다 음식 매우 그리고 우리 거기 직원", " "),
    "chinese": ("好吃 难吃 我们 这里 非常 服务 今天 晚饭", ""),
    "thai": ("อร่อย แย่ อาหาร มาก และ เรา วันนี้ ร้าน", ""),
    "emoji": ("😀 😡 the food was very and we", " "),
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_text_in_any_script_as_the_only_column(script):
    words, gap = SCRIPTS[script]
    texts, liked = reviews(500, 0, words.split(), gap)
    X = pd.DataFrame({"review": texts})
    model = fast(AutoELMClassifier).fit(X[:300], liked[:300])
    assert model.score(X[300:], liked[300:]) > 0.97
    assert "Read as words: review" in model.summary()
    assert "Unused" not in model.summary()
    assert_array_equal(model.feature_importances_, [1])
    retyped = X.map(lambda text: unicodedata.normalize("NFD", text.upper()))
    assert_allclose(model.predict_proba(retyped), model.predict_proba(X), atol=1e-6)


@pytest.mark.filterwarnings("ignore::elmx.ColumnWarning")
def test_text_beside_other_columns_with_blanks_and_new_words(rng):
    (texts, liked), x = reviews(600, 0), rng.normal(size=600)
    X = pd.DataFrame({"x": x, "review": texts, "kind": categories(rng.integers(9, size=600))})
    X.loc[::20, "review"] = None
    y = 3 * liked + x
    model = fast().fit(X[:400], y[:400], X_val=X[400:500], y_val=y[400:500])
    assert model.score(X[500:], y[500:]) > 0.9
    assert model.feature_importances_[1] > model.feature_importances_[0] > 0.1
    records = X[:3].to_dict("records")
    assert_array_equal(model.predict(records), model.predict(X)[:3])
    assert_array_equal(model.predict(X[:1].assign(review=np.nan)), model.predict(X[:1]))
    for odd in ("", "wholly new words", 17, "\ud800", "great " * 10_000):
        found = model.predict(X[:2].assign(review=pd.Series([odd] * 2, dtype=object)))
        assert (np.abs(found - y.mean()) < np.ptp(y) / 2).all()


def test_text_features_says_which_columns_are_words(rng):
    texts, liked = reviews(300, 0)
    X = pd.DataFrame({"x": rng.normal(size=300), "tags": [t.replace(" ", ",") for t in texts]})
    for declared in (["tags"], [1], [False, True]):
        assert fast(AutoELMClassifier, text_features=declared).fit(X, liked).estimated_error_ < 0.05
    model = fast(AutoELMClassifier, text_features=None).fit(X.assign(tags=texts), liked)
    assert "Read as words" not in model.summary()
    for declared, message in [(["x"], "not text"), (["y"], "neither the name"), ("x", "a list")]:
        with pytest.raises(ValueError, match=f"text_features .*{message}"):
            fast(text_features=declared).fit(X, liked)


def test_categories_that_matter_only_in_pairs():
    assert fast().fit(*pairs(1500, 1)).error(*pairs(1500, 2)) < 0.42


def test_the_order_of_an_ordered_categorical_is_used(rng):
    codes = rng.integers(40, size=2150)
    levels = pd.CategoricalDtype(categories(rng.permutation(40)), ordered=True)
    y = codes / 8 + rng.normal(size=2150)
    ordered, numeric = (
        fast().fit(X[:150], y[:150]).score(X[150:], y[150:])
        for X in map(pd.DataFrame, [pd.Categorical.from_codes(codes, dtype=levels), codes])
    )
    assert ordered > numeric - 0.04 > 0.55


def bag_of_words(n, width, rng):
    """Two common columns and a hundred rare ones set the target."""
    columns = np.column_stack(
        [rng.integers(*span, size=n) for span in [(0, 4), (100, 200), *[(200, width)] * 4]]
    )
    X = sparse.csr_array((np.ones(6 * n), columns.ravel(), 6 * np.arange(n + 1)), (n, width))
    return X, 3 * (columns[:, 0] == 2) + np.sin(columns[:, 1]) + 0.2 * rng.normal(size=n)


def test_a_sparse_matrix_is_never_made_dense(rng):
    X, y = bag_of_words(4000, 100_000, rng)
    tracemalloc.start()
    model = fast().fit(X[:3000], y[:3000])
    error = model.error(X[3000:], y[3000:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.03 * 8 * 3000 * 100_000
    assert error < 0.35
    assert_allclose(coverage(model, X[3000:], y[3000:]), 0.9, atol=0.06)
    shares = model.feature_importances_
    assert shares[:4].sum() > shares[100:200].sum() > 5 * shares[200:].sum()


def test_the_form_of_a_sparse_matrix_does_not_matter(rng):
    X, y = bag_of_words(300, 250, rng)
    before, model = X.copy(), fast().fit(X, y)
    assert_array_equal(X.indices, before.indices)
    wide = sparse.csr_array((X.data, np.int64(X.indices), np.int64(X.indptr)), X.shape)
    for form in (sparse.csc_matrix(X), X.tocoo().astype(np.int8), X.tolil(), wide):
        assert_array_equal(fast().fit(form, y).predict(form), model.predict(X))
    assert_array_equal(model.predict(X.toarray()), model.predict(X))
    with pytest.raises(ValueError, match="X has 249 features"):
        model.predict(X[:, 1:])


def test_a_sparse_matrix_with_weights_groups_and_a_validation_set(rng):
    X, y = bag_of_words(600, 250, rng)
    kept, labels = np.arange(600) % 3 > 0, np.digitize(y, [0, 2])
    weighted = fast().fit(X, np.where(kept, y, 99), kept)
    assert_array_equal(weighted.predict(X), fast().fit(X[kept], y[kept]).predict(X))
    for more in (
        {"groups": np.arange(500) // 5},
        {"time": np.arange(500)},
        {"X_val": X[500:], "y_val": labels[500:]},
    ):
        model = fast(AutoELMClassifier).fit(X[:500], labels[:500], **more)
        assert model.score(X[500:], labels[500:]) > 0.7


def test_odd_sparse_matrices(rng):
    X, y = bag_of_words(60, 250, rng)
    assert_allclose(fast().fit(0 * X, y).predict(X), y.mean(), atol=0.5)
    assert_allclose(fast().fit(sparse.csr_array(X.shape), y).predict(X), y.mean(), atol=0.5)
    for factor in (1e-300, 1e300):
        assert fast().fit(factor * X, y).score(factor * X, y) > 0.5
    for settings, arguments, message in [
        ({}, {"groups": "x0"}, "groups must be an array"),
        ({"text_features": [0]}, {}, "text_features cannot apply to a sparse X"),
        ({"categorical_features": [0]}, {}, "categorical_features cannot apply to a sparse X"),
    ]:
        with pytest.raises(ValueError, match=message):
            fast(**settings).fit(X, y, **arguments)
    with pytest.raises(ValueError, match="X contains infinity"):
        fast().fit(np.inf * X, y)


@pytest.mark.parametrize("n_rows", [600, 3000])
def test_the_same_model_at_any_thread_count(rng, n_rows):
    (X, y), (texts, liked) = pairs(n_rows, 0), reviews(n_rows, 0)
    X = X.assign(review=texts, x=rng.normal(size=n_rows), z=rng.normal(size=n_rows))
    y += liked + np.sin(2 * X["x"] * X["z"])
    models = [fast(n_jobs=n).fit(X, y) for n in (1, 2, 5)]
    for model in models[1:]:
        assert_array_equal(model.predict_interval(X), models[0].predict_interval(X))
        assert_array_equal(model.feature_importances_, models[0].feature_importances_)


def test_the_summary_escapes_what_a_terminal_would_obey(rng):
    (texts, liked), wipe = reviews(100, 0), "\x1b[2J\n"
    X = pd.DataFrame(
        {
            f"text{wipe}": texts,
            f"day{wipe}": pd.date_range("2020", periods=100),
            f"empty{wipe}": np.nan,
        }
    )
    summary = fast().fit(X, liked).summary()
    assert "\x1b" not in summary
    assert all(f"{name}\\x1b[2J\\n" in summary for name in ("text", "day", "empty"))


def test_words_match_by_case_folding_unless_the_model_is_older():
    words = ["groß", "süß", "İyi", "ﬁne", "ΐ", "das", "war"]
    texts, liked = reviews(200, 0, words)
    model = fast().fit(pd.DataFrame({"t": texts}), 1.0 * liked)
    later = [texts[0].upper(), texts[0].replace("ß", "ss").replace("İ", "i")]
    assert_array_equal(*model.predict([{"t": text} for text in later]))
    assert_allclose(
        model.predict(pd.DataFrame({"t": list(map(str.upper, texts))})), liked, atol=0.2
    )
    rows = np.arange(2)
    folded, by_letter = (read_words(["groß", "gros"], rows, folds).keys for folds in (True, False))
    assert (folded[0] != folded[1], by_letter[0] == by_letter[1]) == (True, True)
    old = load(Path(__file__).parents[2] / "persistence/formats/v2/AutoELM-words.elmx")
    assert (folds_case(model.encoder_), folds_case(old.encoder_)) == (True, False)


@pytest.mark.parametrize("separator", [",", ";", "|", "/", "+", "\n"])
def test_a_list_of_tags_is_free_text(separator):
    assert is_free_text(reviews(50, 0, gap=separator)[0])
    assert not is_free_text([f"order{separator}{number}" for number in range(50)])


def test_a_nan_in_a_sparse_matrix_is_a_blank(rng):
    X = rng.random((200, 3))
    X[:60, 0] = np.nan
    y = np.where(np.isnan(X[:, 0]), 5, X[:, 1])
    matrix = sparse.csr_array(X)
    for table in matrix, X:
        assert_allclose(fast(monotonic_cst=[0, 1, 0]).fit(table, y).predict(matrix), y, atol=0.5)
    assert np.isnan(matrix.data).sum() == 60


def test_a_lone_record_may_lack_a_key_that_was_sometimes_blank():
    records = [{"x": n, "town": "Ash"} if n % 3 else {"x": n} for n in range(40)]
    model = fast().fit(records, np.arange(40) % 3 / 2)
    assert_allclose(model.predict(records[:1]), model.predict(records[:2])[:1], atol=1e-6)
    with pytest.raises(ValueError, match="held numbers in fit"):
        model.predict([{"x": "big"}])


def test_validation_targets_are_matched_by_name(rng):
    X = rng.random((120, 2))
    y = pd.DataFrame(X, columns=["heat", "cool"])
    usual, swapped = (
        fast().fit(X[:90], y[:90], X_val=X[90:], y_val=y[90:][order])
        for order in (["heat", "cool"], ["cool", "heat"])
    )
    assert_array_equal(swapped.predict(X), usual.predict(X))
    assert usual.error(X, y[["cool", "heat"]]) == usual.error(X, y)


def test_a_table_too_large_for_the_memory_is_refused_by_its_size(monkeypatch, rng):
    X = rng.random((30, 4))
    with monkeypatch.context() as patch:
        patch.setattr("elmx._utils.validation.usable_memory", lambda: 2000)
        with pytest.raises(MemoryError, match="Fitting 30 rows by 4 columns would need"):
            fast().fit(X, X[:, 0])
    monkeypatch.setattr("elmx.estimators.auto.base.train", Mock(side_effect=MemoryError))
    with pytest.raises(ValueError, match="Fitting 30 rows by 4 columns needs more memory"):
        fast().fit(X, X[:, 0])
