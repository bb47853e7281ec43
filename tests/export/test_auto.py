from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import elmx
from elmx._auto import efforts
from elmx._auto.members import (
    FeatureMap,
    GlobalMember,
    Layer,
    Partition,
    RadialLayer,
    RadialMember,
)
from elmx._export.auto_members import member_scores
from elmx._export.graph import Graph
from elmx._kernels.auto.inputs import LinearNodes, RadialNodes, RampNodes
from tests.export.runtime import assert_agrees, run, session_of
from tests.export.test_raw_columns import LATER, TRAIN, Y
from tests.persistence.models import RAW
from tests.persistence.test_old_files import FORMATS

pytestmark = pytest.mark.filterwarnings("ignore::elmx.ColumnWarning")

ATOL = 1e-4
KINDS = ["manhattan", "laplace", "matern", "gaussian"]


@pytest.fixture(autouse=True)
def one_fold(monkeypatch):
    fast = replace(efforts.EFFORTS["fast"], folds_below=((100, 2), (np.inf, 1)))
    monkeypatch.setitem(efforts.EFFORTS, "fast", fast)


def regressor(text_features=None, **settings):
    return elmx.AutoELMRegressor(
        effort="fast", text_features=text_features, random_state=0, **settings
    )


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
    assert model._ensemble.folds[0].features.layers
    assert inputs_of(model) == ["a", "b"]
    assert_agrees(model, X[:300].replace({"c3": "new", "c4": None}), ATOL)


def test_a_model_of_a_sparse_matrix_takes_it_dense():
    X = sparse.random_array((1500, 200), density=0.04, rng=0).tocsr()
    model = regressor().fit(X, X @ np.random.default_rng(0).normal(size=200))
    assert model._ensemble.folds[0].features.layers
    assert_agrees(model, X[:200].toarray(), ATOL)


@pytest.mark.parametrize("name", ["AutoELMRegressor", "AutoELMClassifier"])
def test_a_model_of_format_1(name):
    assert_agrees(elmx.load(FORMATS / "v1" / f"{name}.elmx"), RAW, ATOL)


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


def members():
    rng = np.random.default_rng(0)

    def normal(*shape):
        return rng.normal(size=shape).astype(np.float32)

    view = FeatureMap(np.int32([2, 0, 1]), 0.1 * normal(3, 128).cumsum(axis=1, dtype=np.float32))
    inputs = np.int32([[0, -1], [-1, 2], [3, 1], [-1, -1]])
    layers = [Layer(RampNodes(inputs, 0.02 * normal(4, 2), 0.5 + 0 * normal(4, 2)))]
    layers += [Layer(LinearNodes(3), view), Layer(RadialNodes("laplace", normal(9, 3)), view)]
    for layer in layers:
        yield GlobalMember(layer, rng.normal(size=(len(layer.nodes) + 1, 2)))
    for kind, n_outputs, sharpness in zip(KINDS, [1, 1, 3, 2], [0, 11, 40, 0], strict=True):
        layer = RadialLayer(
            kind,
            replace(view, projection=rng.normal(size=(2, 3))) if sharpness else view,
            Partition(np.int32([0, 1, 1]), np.float32([0, 0.1, -0.1])),
            np.float32([0.5, 1, 2, 3]),
            normal(4, n_outputs),
            np.int32([0, 7, 7, 8, 20]),
            rng.permutation(20).astype(np.uint32),
            normal(20, n_outputs),
            sharpness,
            0.7,
        )
        centres = rng.integers(127 * 512, size=(3, 20)).astype(np.uint16)
        yield RadialMember(np.int32([0, 1, 3]), centres, (layer, layer))


@pytest.mark.parametrize("member", list(members()))
def test_each_kind_of_member_whatever_a_fit_would_choose(member):
    X_binned = np.random.default_rng(1).uniform(-9, 136, (4, 300)).clip(0, 127).astype(np.float32)
    graph, expected = Graph([]), member.scores(X_binned)
    scores = member_scores(member, graph.input("X", np.float32, X_binned.shape))
    graph.output("scores", scores, expected.shape)
    (found,) = session_of(graph.model({})).run(None, {"X": X_binned})
    assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
