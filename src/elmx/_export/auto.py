"""AutoELM as ONNX operators, from raw columns to predictions or probabilities."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from elmx._auto import links
from elmx._auto.model import TableModel
from elmx._export.auto_features import GraphTable, features, positions
from elmx._export.auto_members import member_scores, total
from elmx._export.columns import typed_columns
from elmx._export.graph import Graph, Value
from elmx._export.inputs import matrix_input
from elmx._utils.text import quoted
from elmx.preprocessing._column_encoders import DroppedColumn

# So many rows are in hand at once, which bounds the memory that a long table takes.
_BLOCK_ROWS = 128


def _exponential(scores: Value) -> Value:
    return scores.apply("Clip", -links.LARGEST_SCORE, links.LARGEST_SCORE).apply("Exp")


# Each takes scores of shape (rows, outputs). Two classes get a column each.
_INVERSE_LINKS: dict[type[links.Link], Callable[[Value], Value]] = {
    links.IdentityLink: lambda scores: scores,
    links.LogLink: _exponential,
    links.LogitLink: lambda scores: (scores * [-1, 1]).apply("Sigmoid"),
    links.SoftmaxLink: lambda scores: scores.apply("Softmax", axis=1),
}


def _words_error(stage: TableModel, columns: Iterable[int]) -> ValueError:
    assert stage.table is not None
    names = [quoted(stage.table.names[column]) for column in sorted(columns)]
    noun = "columns" if len(names) > 1 else "column"
    return ValueError(
        f"The {noun} {', '.join(names)} cannot be exported, since the model reads words there, "
        "and ONNX cannot split text as elmx does. Fit again with text_features=None."
    )


def _inputs(stage: TableModel, graph: Graph) -> GraphTable:
    sources = stage.model.sources
    if stage.table is None:
        matrix = matrix_input(graph, stage.model.n_columns)
        return GraphTable(matrix.take(sources.numbers, axis=1), None, matrix)
    used = {*sources.numbers.tolist(), *sources.codes.tolist()}
    if not used:
        raise _words_error(stage, sources.words.tolist())
    encoders = [
        encoder if j in used else DroppedColumn(encoder.kind)
        for j, encoder in enumerate(stage.table.encoders)
    ]
    columns = typed_columns(replace(stage.table, encoders=encoders), graph)

    def stacked(values: list[Value | None]) -> Value | None:
        return graph.hstack([each.as_column() for each in values if each]) if values else None

    return GraphTable(
        stacked([columns[j].numbers for j in sources.numbers]),
        stacked([columns[j].codes for j in sources.codes]),
    )


def table_outputs(stage: TableModel, graph: Graph) -> Value:
    if texts := stage.model.texts_read():
        raise _words_error(stage, texts)
    ensemble, table = stage.model.ensemble, _inputs(stage, graph)

    def block_scores(*parts: Value) -> Value:
        block = replace(table, **dict(zip(table.parts, parts, strict=True)))
        scores = [graph.op("Expand", ensemble.intercept[:, None], parts[0].length())]
        for fold in ensemble.folds:
            if fold.members:
                X_binned = positions(fold.grid, features(fold.features, block))
                scores += [member_scores(member, X_binned) for member in fold.members]
        return total(scores).T

    scores = graph.in_blocks(block_scores, list(table.parts.values()), _BLOCK_ROWS)
    return _INVERSE_LINKS[type(ensemble.loss.link)](scores) * ensemble.scale + ensemble.center
