from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import elmx
from elmx._auto import efforts
from elmx._auto.features.sparse import SparseLayer
from tests.export.runtime import assert_agrees, run
from tests.export.test_raw_columns import LATER, TRAIN, Y
from tests.persistence.test_old_files import FORMATS, MODELS

pytestmark = pytest.mark.filterwarnings("ignore::elmx.ColumnWarning")

ATOL = 1e-4


@pytest.fixture(autouse=True)
def one_fold(monkeypatch):
    fast = replace(efforts.EFFORTS["fast"], folds_below=((100, 2), (np.inf, 1)))
    monkeypatch.setitem(efforts.EFFORTS, "fast", fast)


def regressor(text_features=None, **settings):
    return elmx.AutoELMRegressor(
        effort="fast", text_features=text_features, random_state=0, **settings
    )


def has_sparse_layer(model):
    blocks = model._model.ensemble.folds[0].features.blocks
    return any(isinstance(block, SparseLayer) for block in blocks)


def inputs_of(model):
    return [each.name for each in elmx.to_onnx(model).graph.input]


@pytest.mark.parametrize(
    "loss", ["squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"]
)
def test_each_loss_on_every_kind_of_column_with_blanks_and_new_categories(loss):
    level = {"quantile": 0.8} if loss == "quantile" else {}
    model = regressor(loss=loss, categorical_features=["code"], **level).fit(TRAIN, Y + 5)
    assert_agrees(model, LATER, ATOL)


@pytest.mark.parametrize("labels", [[False, True], list("abc")])
def test_classes(labels):
    y = np.array(labels)[pd.qcut(Y, len(labels), labels=False)]
    model = elmx.AutoELMClassifier(effort="fast", text_features=None, random_state=0).fit(TRAIN, y)
    assert_agrees(model, LATER, ATOL)
    assert run(model, LATER[:0])[1].shape == (0, len(labels))


def test_an_array_with_two_outputs_in_any_number_of_rows():
    X = TRAIN[["area", "empty", "whole"]].to_numpy()
    model = regressor().fit(X[:90], np.column_stack([Y, X[:, 2] ** 2])[:90])
    for n_rows in (1, 128, 257):
        assert_agrees(model, X[-n_rows:], ATOL)
    assert run(model, X[:0])[0].shape == (0, 2)


def test_a_trend_and_a_weekly_cycle_on_both_sides_of_1970():
    days = pd.DataFrame({"day": pd.date_range("1969-01-01", periods=900)})
    y = 0.01 * np.arange(900) + (days["day"].dt.day_of_week > 4)
    model = regressor().fit(days[:600], y[:600], time="day")
    assert run(model, days[-50:])[0].mean() > y[:600].max()
    assert_agrees(model, days, ATOL)


def test_pairs_of_categories_and_no_input_for_the_groups():
    rng = np.random.default_rng(0)
    a, b = rng.integers(40, size=4000), rng.integers(6, size=4000)
    X = pd.DataFrame({"a": a, "b": b, "user": rng.integers(500, size=4000)}).map("c{}".format)
    model = regressor().fit(X, rng.normal(size=(40, 6))[a, b], groups="user")
    assert has_sparse_layer(model)
    assert inputs_of(model) == ["a", "b"]
    assert_agrees(model, X[:300].replace({"c3": "new", "c4": None}), ATOL)


def test_a_model_of_a_sparse_matrix_takes_it_dense():
    X = sparse.random_array((1500, 200), density=0.04, random_state=0).tocsr()
    model = regressor().fit(X, X @ np.random.default_rng(0).normal(size=200))
    assert has_sparse_layer(model)
    assert_agrees(model, X[:200].toarray(), ATOL)


@pytest.mark.parametrize(
    "path", sorted(FORMATS.glob("v[12]/Auto*.elmx")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_model_of_an_older_format(path):
    model, own_rows = elmx.load(path), elmx.load_metadata(path).get("rows")
    if path.stem == "AutoELM-words":
        with pytest.raises(ValueError, match="reads words"):
            elmx.to_onnx(model)
        return
    rows = MODELS[path.stem][1] if own_rows is None else pd.DataFrame(own_rows)
    if own_rows is not None:
        rows["day"] = pd.to_datetime(rows["day"])
    assert_agrees(model, rows.toarray() if sparse.issparse(rows) else rows, ATOL)


def test_words_are_refused_only_if_the_model_reads_them():
    rng = np.random.default_rng(0)
    words = rng.choice(["good", "bad", *(f"w{i}" for i in range(30))], (400, 6))
    X = pd.DataFrame({"area": TRAIN["whole"], "review": list(map(" ".join, words))})
    y = (words == "good").any(axis=1) + 0.1 * X["area"]
    for columns in (["area", "review"], ["review"]):
        with pytest.raises(ValueError, match=r"column .review. cannot be .*text_features=None"):
            elmx.to_onnx(regressor("auto").fit(X[columns], y))
    assert_agrees(regressor(text_features=None).fit(X, y), X, ATOL)
    # All of one length, and with no word in two rows.
    X["review"] = [f"a{i} b{i}" for i in range(400)]
    model = regressor(text_features=["review"]).fit(X, X["area"])
    assert inputs_of(model) == ["area"]
    assert_agrees(model, X, ATOL)
