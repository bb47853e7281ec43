"""AutoELM as ONNX operators, from raw columns to predictions or probabilities."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce

import numpy as np

from elmx._auto.ensemble import FoldModel
from elmx._auto.format1 import LOG_FLOOR, Format1Model
from elmx._auto.members import GlobalMember, Member
from elmx._auto.table_model import TableModel
from elmx._export.auto_features import GraphTable, features, positions, word_columns
from elmx._export.auto_members import member_scores
from elmx._export.columns import typed_columns
from elmx._export.graph import Graph, Value
from elmx._export.inputs import matrix_input
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Indices
from elmx._utils.text import quoted
from elmx.preprocessing._column_encoders import DroppedColumn

# So many rows are in hand at once, which bounds the memory that a long table takes.
_BLOCK_ROWS = 128


def _two_classes(scores: Value) -> Value:
    return (scores * [-1, 1]).apply("Sigmoid")


_INVERSE_LINKS: dict[str, Callable[[Value], Value]] = {
    "identity": lambda scores: scores,
    "log": lambda scores: scores.apply("Clip", -700, 700).apply("Exp"),
    "logit": _two_classes,
    "softmax": lambda scores: scores.apply("Softmax", axis=1),
}


def _total(values: Iterable[Value]) -> Value:
    return reduce(Value.__add__, values)


def _bins_read(member: Member) -> Indices:
    if not isinstance(member, GlobalMember):
        return member.columns.astype(np.intp)
    if member.layer.view is not None:
        return member.layer.view.columns.astype(np.intp)
    ramps = member.layer.nodes
    assert isinstance(ramps, RampNodes)
    return ramps.inputs[ramps.inputs >= 0].astype(np.intp)


def _texts_read(fold: FoldModel, n_texts: int) -> set[int]:
    read = fold.grid.columns[np.concatenate([_bins_read(member) for member in fold.members])]
    return word_columns(fold.features, n_texts, read)


def _words_error(model: TableModel, texts: Iterable[int]) -> ValueError:
    assert model.table is not None
    names = [quoted(model.table.names[model.sources.words[j]]) for j in sorted(texts)]
    return ValueError(
        f"The column{'s' * (len(names) > 1)} {', '.join(names)} cannot be exported, since the "
        "model reads words there, and ONNX cannot split text as elmx does. "
        "Fit again with text_features=None."
    )


def _inputs(model: TableModel, graph: Graph) -> GraphTable:
    sources = model.sources
    if model.table is None:
        matrix = matrix_input(graph, model.n_columns)
        return GraphTable(matrix.take(sources.numbers, axis=1), None, matrix)
    used = {*sources.numbers.tolist(), *sources.codes.tolist()}
    if not used:
        raise _words_error(model, range(len(sources.words)))
    encoders = [
        encoder if j in used else DroppedColumn(encoder.kind)
        for j, encoder in enumerate(model.table.encoders)
    ]
    columns = typed_columns(replace(model.table, encoders=encoders), graph)

    def stacked(values: list[Value | None]) -> Value | None:
        return graph.hstack([each.as_column() for each in values if each]) if values else None

    return GraphTable(
        stacked([columns[j].numbers for j in sources.numbers]),
        stacked([columns[j].codes for j in sources.codes]),
    )


def table_outputs(model: TableModel, graph: Graph) -> Value:
    ensemble, n_texts = model.ensemble, len(model.sources.words)
    folds = [fold for fold in ensemble.folds if fold.members]
    if texts := {j for fold in folds for j in _texts_read(fold, n_texts)}:
        raise _words_error(model, texts)
    table = _inputs(model, graph)

    def block_scores(*parts: Value) -> Value:
        block = replace(table, **dict(zip(table.parts, parts, strict=True)))
        scores = [graph.op("Expand", ensemble.intercept[:, None], parts[0].length())]
        for fold in folds:
            X_binned = positions(fold.grid, features(fold.features, block, n_texts))
            scores += [member_scores(member, X_binned) for member in fold.members]
        return _total(scores).T

    scores = graph.in_blocks(block_scores, list(table.parts.values()), _BLOCK_ROWS)
    return _INVERSE_LINKS[ensemble.loss.link](scores) * ensemble.scale + ensemble.center


def format1_outputs(model: Format1Model, encoded: Value) -> Value:
    ensemble, graph = model.ensemble, encoded.graph

    def block_outputs(rows: Value) -> Value:
        X_binned, outputs = positions(ensemble.grid.current, rows.T), []
        for member, share in zip(ensemble.members, ensemble.shares, strict=True):
            scores = member_scores(member, X_binned)
            outputs.append((scores.apply("Sigmoid") if member.logistic else scores) * share)
        return _total(outputs).T

    outputs = graph.in_blocks(block_outputs, [encoded], _BLOCK_ROWS)
    outputs = outputs * ensemble.scale + ensemble.center
    if (calibration := model.calibration) is None:
        return outputs
    if len(ensemble.center) == 1:
        outputs = graph.hstack([1 - outputs, outputs])
    logarithms = (outputs.apply("Max", 0) + LOG_FLOOR).apply("Log")
    scores = calibration.linear * outputs + calibration.logarithmic * logarithms
    return scores.apply("Softmax", axis=1)
