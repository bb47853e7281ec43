import sys

import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import elmx
from tests.export.runtime import session_of
from tests.reference import smooth_table

X, Y = smooth_table(60, 3)
FRAME = pd.DataFrame(X, columns=["a", "b\x1b[2J", "c"])


@pytest.fixture
def model():
    model = elmx.ELMRegressor(n_hidden=8).fit(FRAME, Y)
    elmx.save(model, "model")
    return model


def test_a_saved_model_becomes_a_graph(succeed, model):
    shown = succeed("export", "model", "-o", "model.onnx").out
    assert "Outputs: prediction" in shown
    assert "\x1b" not in shown
    session = session_of(onnx.load("model.onnx"))
    (found,) = session.run(None, {name: FRAME[name].to_numpy() for name in FRAME})
    assert_allclose(found, model.predict(FRAME))


def test_refusals(refuse, model, monkeypatch):
    elmx.save(elmx.baselines.BaggingELMRegressor(n_hidden=3).fit(X, Y), "bagging")
    assert "Cannot export a BaggingELMRegressor" in refuse("export", "bagging", "-o", "out")
    assert "model" in refuse("export", "model", "-o", "model")
    assert "absent" in refuse("export", "absent", "-o", "out")
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert ".[onnx]" in refuse("export", "model", "-o", "out")
