"""A model holds no training rows, in its file, its pickle or its graph."""

import pickle
from collections import Counter
from functools import cache

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import rankdata, spearmanr

import elmx
from elmx._auto.data.words import read_words
from elmx._auto.members.radial.layer import CENTRE_UNIT
from elmx._auto.members.radial.member import RadialMember
from tests.auto.tables import categories, fast

pytestmark = pytest.mark.usefixtures("two_folds")


def numeric(rng, n):
    X = pd.DataFrame(rng.normal(50, 15, (n, 6))).add_prefix("x")
    return X, np.exp(-np.square(X - 50).sum(axis=1) / 1500) + rng.normal(0, 0.005, n)


def categorical(rng, n):
    codes = rng.integers(5, size=(n, 8))
    X = pd.DataFrame({f"c{j}": categories(own) for j, own in enumerate(codes.T)})
    names = [f"Person{row}" if row < 40 else f"Firm{rng.integers(40)}" for row in range(n)]
    # The target follows a row's likeness to three others, which calls for radial nodes.
    likeness = (codes[:, None] == rng.integers(5, size=(3, 8))).sum(axis=2)
    return X.assign(name=names), np.square(likeness).sum(axis=1) + rng.normal(0, 0.3, n)


def text(rng, n):
    words = rng.choice(np.char.add("w", np.arange(40).astype(str)), (n, 7))
    cells = [" ".join([*own, f"secret{row // 2}"]) for row, own in enumerate(words)]
    # Some texts recur, so that the column is no identifier.
    cells[: n // 2] = cells[n // 2 :]
    X, y = numeric(rng, n)
    return X.assign(note=cells), y + 0.05 * np.array([cell.count("w1") for cell in cells])


TABLES = {"numeric": (numeric, 400), "categorical": (categorical, 400), "text": (text, 300)}
TABLES["thirty rows"] = numeric, 30


@cache
def fitted(table, **settings):
    make, n = TABLES[table]
    X, y = make(np.random.default_rng(0), n)
    return X, y, elmx.AutoELMRegressor(random_state=0, **settings).fit(X, y)


def leaves(thing, seen):
    if id(thing) in seen or isinstance(thing, type):
        return
    seen[id(thing)] = thing
    if isinstance(thing, np.ndarray | str):
        yield thing
    elif isinstance(thing, dict):
        yield from leaves([*thing, *thing.values()], seen)
    elif isinstance(thing, list | tuple):
        for part in thing:
            yield from leaves(part, seen)
    else:
        yield from leaves(getattr(thing, "__dict__", {}), seen)


def graph_leaves(graph):
    yield from map(onnx.numpy_helper.to_array, graph.initializer)
    for attribute in (own for node in graph.node for own in node.attribute):
        yield from (cell.decode() for cell in attribute.strings)
        yield np.array(attribute.ints)
        yield from graph_leaves(attribute.g)


@pytest.fixture(params=["file", "pickle", "graph"])
def contents(request, tmp_path):
    """Gives a table, and all the arrays and texts in its model."""

    def read(table, **settings):
        if request.param == "graph" and table == "text":
            # A graph cannot read words, but it could still hold whole cells.
            settings["text_features"] = None
        X, _, model = fitted(table, **settings)
        if request.param == "graph":
            return X, list(graph_leaves(elmx.to_onnx(model).graph))
        if request.param == "pickle":
            return X, list(leaves(pickle.loads(pickle.dumps(model)), {}))
        elmx.save(model, tmp_path / "m.elmx")
        return X, list(leaves(elmx.load(tmp_path / "m.elmx"), {}))

    return read


def n_rows_found(X, held):
    """In arrays with a line for each row, in any order and under any rising map of each column."""
    cells = X.drop(columns=["name", "note"], errors="ignore")
    columns = pd.get_dummies(cells, dtype=float).to_numpy()
    ranks, found = rankdata(columns, axis=0), 0
    arrays = [own for own in held if getattr(own, "ndim", 0) == 2 and own.dtype.kind in "fiu"]
    for lines in (own for array in arrays for own in (array, array.T) if len(own) == len(X)):
        # Such an array has a column's ties, and two columns' rank correlation.
        theirs = rankdata(lines[:, np.ptp(lines, axis=0) > 0], axis=0)
        if theirs.shape[1] > 2:
            between = np.abs(spearmanr(ranks).statistic - spearmanr(theirs).statistic[0, 1])
            found = max(found, len(X) * (between.min() < 0.005))
    for lines in (own for array in arrays for own in (array, array.T)):
        if lines.shape[1] == columns.shape[1]:
            errors = np.abs(lines[:, None] - columns) / columns.std(axis=0)
            found = max(found, int((errors.max(axis=2) < 0.01).any(axis=0).sum()))
    return found


@pytest.mark.parametrize("table", TABLES)
def test_no_row_is_found(table, contents):
    X, held = contents(table)
    assert n_rows_found(X, held) == 0
    assert not any(np.ndim(own) > 1 and len(X) in own.shape for own in held)


@pytest.mark.parametrize("table", TABLES)
def test_the_search_finds_the_rows_of_a_model_that_may_keep_them(table, contents):
    X, held = contents(table, min_samples_node=1)
    assert n_rows_found(X, held) == len(X)


@pytest.mark.parametrize("table", ["numeric", "thirty rows"])
def test_no_cell_is_found(table, contents):
    def n_found(X, held):
        held = [own.ravel() for own in held if getattr(own, "dtype", 0) == np.float64]
        return np.isin(X, np.concatenate(held)).sum()

    # Each column's median is kept, to fill its blanks.
    assert n_found(*contents(table)) <= 6
    assert n_found(*contents(table, min_samples_node=1)) > 100


@pytest.mark.parametrize(("table", "column"), [("categorical", "name"), ("text", "note")])
def test_rare_names_texts_and_words_are_not_kept(table, column, contents):
    def n_found(X, held):
        counts = Counter(X[column])
        texts = {str(cell) for own in held for cell in np.ravel(own) if isinstance(cell, str)}
        keys = [own.ravel() for own in held if getattr(own, "dtype", 0) == np.int64]
        secrets = read_words([f"secret{row}" for row in range(len(X))], np.empty(0, np.intp)).keys
        n_texts = sum(counts[cell] < 3 for cell in texts & {*counts})
        return n_texts + np.isin(secrets, np.concatenate(keys)).sum()

    assert n_found(*contents(table)) == 0
    assert n_found(*contents(table, min_samples_node=1)) > 0


def test_copies_do_not_make_a_name_common(rng):
    X, y = categorical(rng, 200)
    rows = np.tile(np.arange(200), 4)
    kept = fast().fit(X.iloc[rows], y[rows]).encoder_.categories_["name"]
    assert {*kept} == {name for name, count in Counter(X["name"]).items() if count >= 3}


def test_the_names_of_groups_are_not_kept(rng):
    X, y = numeric(rng, 200)
    X["patient"] = categories(np.arange(200) % 20)
    assert fast().fit(X, y, groups="patient").encoder_.categories_["patient"] == ("",)


def test_rare_names_are_no_surprise_later(rng):
    X = pd.DataFrame({"name": categories(rng.zipf(1.2, 2000) % 10**6), "x": rng.normal(size=2000)})
    model = fast().fit(X[:1000], X["x"][:1000])
    assert model.score(X[1000:], X["x"][1000:]) > 0.95


def test_no_centre_is_a_row_that_repeats(rng):
    X, y = numeric(rng, 150)
    rows = rng.integers(150, size=600)
    model = elmx.AutoELMRegressor(random_state=0).fit(X.iloc[rows], rng.normal(y[rows], 0.005))
    columns, distances = model._reader(X, model._model).read_all(), []
    for fold in model._model.ensemble.folds:
        (member,) = (own for own in fold.members if isinstance(own, RadialMember))
        bins, centres = fold.binned(columns)[member.columns], member.centres * CENTRE_UNIT
        distances.append(np.abs(bins[:, :, None] - centres[:, None]).max(axis=0).min())
    assert min(distances) > 1


def test_no_point_of_the_background_is_a_row():
    X, _, model = fitted("categorical")
    rows = model._reader(X, model._model).read_all().codes
    points = model._model.background.rows.codes
    assert not (rows[:, :, None] == points[:, None]).all(axis=0).any()


def test_the_levels_of_a_short_series_are_not_its_targets(rng):
    X, y = pd.DataFrame({"day": np.arange(90.0)}), rng.normal(size=90).cumsum()
    members = fast().fit(X, y, time="day")._model.ensemble.folds[0].members
    (levels,) = (own.coef for own in members if hasattr(own, "crosses"))
    assert 5 < len(np.unique(levels)) <= 30 * (len(levels) // 128)


def test_a_sparse_column_of_two_rows_gets_no_node(rng):
    X = sparse.random_array((300, 400), density=0.01, format="csr", random_state=rng)
    model = fast().fit(X, X @ rng.normal(size=400))._model
    (layer,) = (own for own in model.ensemble.folds[0].features.blocks if hasattr(own, "parts"))
    counts = np.bincount(X.indices)
    assert counts[layer.parts[0].keys].min() == 3
    assert counts[model.background.rows.matrix.indices].min() >= 3


@pytest.mark.parametrize("table", ["numeric", "categorical", "text"])
def test_explanations_are_near_those_against_the_whole_table(table):
    X, _, model = fitted(table)
    found, whole = model.explain(X[:6]), model.explain(X[:6], X)
    assert np.abs(found.values - whole.values).sum() < 0.1 * np.abs(whole.values).sum()
    assert_allclose(found.base_values, model.predict(X).mean())
    assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(X[:6]))


def test_the_base_value_of_a_rare_class(rng):
    X = rng.normal(size=(8000, 3))
    model = fast(elmx.AutoELMClassifier).fit(X, X[:, 0] + rng.normal(0, 0.2, 8000) > 2.7)
    mean = model.predict_proba(X).mean(axis=0)
    assert_allclose(model.explain(X[:1]).base_values[0], mean, rtol=0.03)


@pytest.mark.parametrize("bad", [0, 2.5, None])
def test_a_bad_setting(bad):
    with pytest.raises((TypeError, ValueError), match="min_samples_node"):
        fast(min_samples_node=bad).fit(*numeric(np.random.default_rng(0), 30))


def test_the_value_that_fills_a_blank_is_no_rows_own(rng):
    X = rng.normal(size=(201, 3))
    X[2:, 2] = np.nan
    for fold in fast().fit(X, X[:, 0])._model.ensemble.folds:
        assert not np.isin(fold.features.fills, X).any()
        assert_allclose(fold.features.fills[:2], np.median(X[:, :2], axis=0), atol=0.05)


def test_the_summary_names_a_column_whose_categories_are_too_rare(rng):
    X = pd.DataFrame({"sku": categories(rng.integers(200, size=500)), "x": rng.normal(size=500)})
    assert "have a category of 'sku' with fewer than 3 rows" in fast().fit(X, X["x"]).summary()
    assert "with fewer than" not in fast(min_samples_node=1).fit(X, X["x"]).summary()
