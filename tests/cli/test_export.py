import sys
from pathlib import Path

import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import elmx
from tests.cli.houses import delimited, houses
from tests.export.runtime import as_input, session_of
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


@pytest.mark.parametrize("target", ["price", "town"])
def test_a_model_of_fit_answers_as_predict_does(succeed, target):
    (data := Path("houses.csv")).write_bytes(delimited())
    succeed("fit", data, "--target", target, "--model", "rvfl", "-o", "model")
    succeed("export", "model", "-o", "model.onnx")
    session, table = session_of(onnx.load("model.onnx")), houses()
    found = session.run(
        None, {i.name: as_input(table[i.name], i.type) for i in session.get_inputs()}
    )
    expected = succeed("predict", "model", data).table.iloc[:, 0]
    assert found[0].tolist() == pytest.approx(expected.tolist())
