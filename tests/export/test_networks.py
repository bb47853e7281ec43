import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import elmx
from tests.estimators.catalogue import ESTIMATORS, VARIANTS, name_of
from tests.export.runtime import assert_agrees, run, session_of
from tests.reference import ACTIVATIONS, as_classes, smooth_table

X, Y = smooth_table(200)
NEW = np.vstack([smooth_table(50, seed=1)[0], 200 * X[:5], np.median(X, axis=0)])
NOT_ONE_NETWORK = ("Bagging", "AdaBoost", "MetaLSTM")


@pytest.mark.parametrize("model", ESTIMATORS + VARIANTS, ids=name_of)
def test_each_estimator_agrees_or_is_refused(model):
    model = clone(model).fit(X, as_classes(Y) if is_classifier(model) else Y)
    if name_of(model).startswith(NOT_ONE_NETWORK):
        with pytest.raises(TypeError, match=f"Cannot export a {name_of(model)}"):
            elmx.to_onnx(model)
        return
    assert_agrees(model, NEW)
    assert_agrees(model, NEW[:1])
    assert [len(output) for output in run(model, NEW[:0])] == [0] * (1 + is_classifier(model))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("scaling", ["robust", None])
@pytest.mark.parametrize(
    "model", [elmx.ELMRegressor(), elmx.RVFLRegressor(n_layers=3)], ids=name_of
)
def test_each_activation_with_many_outputs(model, activation, scaling):
    settings = {"s0": 0.7, "a": 2, "c": 0.3, "sigma": 0.6} if activation == "faf" else None
    model.set_params(n_hidden=12, activation=activation, activation_params=settings)
    model.set_params(weight_scale=0.1 if activation == "gaussian_signed" else "auto")
    model.set_params(scaling=scaling, random_state=0).fit(X, np.column_stack([Y, -(Y**2)]))
    assert_agrees(model, np.vstack([NEW[:50], np.zeros(5)]), atol=1e-9)


def test_one_input_with_huge_output_weights(rng):
    x = rng.uniform(-10, 10, (1000, 1))
    model = elmx.QECELMRegressor(n_hidden=20, radius="auto", random_state=0)
    assert model.fit(x, np.sinc(x[:, 0] / np.pi)).radius_ > 1e8
    assert_agrees(model, 1.5 * x, atol=1e-3)


@pytest.mark.parametrize("factor", [1e-60, 1e60])
def test_units_beyond_float32(factor):
    model = elmx.ELMRegressor(n_hidden=9, scaling="standard").fit(factor * X[:, :1], Y)
    assert_agrees(model, factor * NEW[:, :1])


@pytest.mark.parametrize(
    "labels", [["é", "007", "b"], [False, True], [-1.0, 2.0], np.array([3, 9], np.uint8), ["one"]]
)
def test_labels_come_back(labels):
    model = elmx.ELMClassifier(n_hidden=9).fit(X, as_classes(Y, labels))
    assert_agrees(model, NEW)


def test_a_frame_gives_an_input_for_each_name():
    frame = pd.DataFrame(X, columns=["_0", "_3", "X", "floor area", "é"])
    model = elmx.ELMRegressor(n_hidden=9).fit(frame, Y[:, None])
    inputs = session_of(elmx.to_onnx(model)).get_inputs()
    assert [(i.name, i.shape, i.type) for i in inputs] == [
        (name, ["rows"], "tensor(double)") for name in frame
    ]
    assert_agrees(model, frame)


@pytest.mark.parametrize(
    "model",
    [
        elmx.ELMClassifier(activation="hardlim"),
        elmx.RVFLClassifier(activation="relu"),
        elmx.baselines.ENELMClassifier(),
        elmx.QECELMRegressor(radius="auto"),
    ],
    ids=name_of,
)
def test_a_blank_that_predict_refuses_gives_nan(model):
    rows = NEW[:2].copy()
    rows[0, 2] = np.nan
    blank, whole = run(model.fit(X, as_classes(Y)), rows)[-1]
    assert np.isnan(blank).all()
    assert np.isfinite(whole).all()


def test_a_pipeline_of_layers():
    inner = make_pipeline(elmx.HiddenLayer(n_hidden=9), "passthrough")
    assert_agrees(make_pipeline(inner, elmx.ELMRegressor(n_hidden=9)).fit(X, Y), NEW)


def test_what_cannot_be_exported_is_named():
    elm = elmx.ELMClassifier(n_hidden=4)
    with pytest.raises(NotFittedError):
        elmx.to_onnx(elm)
    for model, message in [
        (Ridge(), "a Ridge"),
        (make_pipeline(StandardScaler(), elmx.ELMRegressor()), "a StandardScaler"),
        (elmx.HiddenLayer(), "does not predict"),
    ]:
        with pytest.raises(TypeError, match=message):
            elmx.to_onnx(model.fit(X, Y))
    for name in ("prediction", ""):
        with pytest.raises(ValueError, match=f"column .{name}. cannot be exported.*Rename"):
            elmx.to_onnx(elm.fit(pd.DataFrame({name: Y}), Y > 0))
    with pytest.raises(ValueError, match="classes that are dates"):
        elmx.to_onnx(elm.fit(X, as_classes(Y, np.array([1, 2], "datetime64[D]"))))


def test_a_model_beyond_the_formats_limit(monkeypatch):
    monkeypatch.setattr("elmx._export.graph._LARGEST_CONSTANTS", 1000)
    with pytest.raises(ValueError, match="2 GB"):
        elmx.to_onnx(elmx.ELMRegressor().fit(X, Y))


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="'onnx' extra"):
        elmx.to_onnx(elmx.ELMRegressor())
