"""Runs an exported model in onnxruntime, and compares it with the original."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

import elmx


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def session_of(exported):
    onnx.checker.check_model(exported, full_check=True)
    nodes = list(all_nodes(exported.graph))
    assert {node.domain for node in nodes} <= {"", "ai.onnx.ml"}
    # The runtime would warn of each constant that nothing reads.
    assert {each.name for each in exported.graph.initializer} <= {n for e in nodes for n in e.input}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(
        exported.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def as_input(column, kind, note=""):
    """A frame's column as the docs say to pass it."""
    if kind == "tensor(string)":
        return column.astype(object).fillna("").astype(str).to_numpy(object)
    if column.dtype.kind == "M":
        if "local clock" not in note:
            column = pd.to_datetime(column, utc=True)
        column = (column.dt.tz_localize(None) - pd.Timestamp(0)) / np.timedelta64(1, "D")
    elif column.dtype.kind == "m":
        column = column / np.timedelta64(1, "s")
    return column.to_numpy(np.float64, na_value=np.nan)


def run(model, X):
    session = session_of(exported := elmx.to_onnx(model))
    if isinstance(X, np.ndarray):
        return session.run(None, {"X": X})
    notes = {each.name: each.doc_string for each in exported.graph.input}
    inputs = {i.name: as_input(X[i.name], i.type, notes[i.name]) for i in session.get_inputs()}
    return session.run(None, inputs)


def assert_agrees(model, X, atol=1e-7):
    found, expected = run(model, X), model.predict(X)
    assert len(found) == 1 + is_classifier(model)
    if is_classifier(model):
        assert found[0].tolist() == expected.tolist()
        assert_allclose(found[1], model.predict_proba(X), rtol=0, atol=atol, strict=True)
    else:
        assert_allclose(found[0], expected, rtol=0, atol=atol, strict=True)
