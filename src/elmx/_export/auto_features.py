"""AutoELM's dense features and their bins, as ONNX operators. Both have shape (features, rows)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from elmx._auto.features import DenseFeatures
from elmx._auto.grid import QuantileGrid
from elmx._auto.sparse_nodes import CategoryNodes, MatrixNodes, SparseLayer, WordNodes
from elmx._export.graph import Value
from elmx._typing import Float32Array, Indices


@dataclass(frozen=True)
class GraphTable:
    """What `Columns` holds, apart from words, but of shape (rows, columns). `matrix` is dense."""

    numbers: Value | None
    codes: Value | None
    matrix: Value | None = None

    @property
    def parts(self) -> dict[str, Value]:
        return {name: part for name, part in vars(self).items() if part}


def word_columns(dense: DenseFeatures, n_texts: int, read: Indices) -> set[int]:
    """The texts on which any of the features `read` depends."""
    first = sum(map(len, (dense.fills, dense.blanks, dense.cycles, dense.flags, dense.lookups)))
    by_feature = [{j} for j in range(n_texts)]
    for layer in dense.layers:
        texts = {part.column for part in layer.parts if isinstance(part, WordNodes)}
        by_feature += [texts] * layer.coef.shape[1]
    return {j for index in set(read[read >= first] - first) for j in by_feature[index]}


def _category_outputs(nodes: CategoryNodes, coef: Float32Array, codes: Value) -> Value:
    keys = (codes.take(nodes.columns, axis=1) + 2) @ nodes.multipliers.T
    found = keys.look_up({key: i for i, key in enumerate(nodes.keys.tolist())}, default=-1)
    weights = codes.graph.constant(np.concatenate([coef, 0 * coef[:1]])).take(found)
    return (weights * nodes.values[:, None]).reduce("Sum", 1)


def _matrix_outputs(nodes: MatrixNodes, coef: Float32Array, matrix: Value) -> Value:
    values = (matrix.take(nodes.keys, axis=1) * nodes.factors).apply("Clip", -1e38, 1e38)
    return values.astype(np.float32).apply("Asinh") @ coef


def _zeros(table: GraphTable, count: int) -> Value:
    some, *_ = table.parts.values()
    return some.graph.op("Expand", np.zeros((count, 1)), some.length())


def _layer_outputs(layer: SparseLayer, table: GraphTable) -> Value:
    total = _zeros(table, layer.coef.shape[1])
    ends = np.cumsum([len(part.keys) for part in layer.parts])
    for part, coef in zip(layer.parts, np.split(layer.coef, ends[:-1]), strict=True):
        if isinstance(part, CategoryNodes) and table.codes and len(coef):
            total += _category_outputs(part, coef, table.codes).T.astype(np.float64)
        elif isinstance(part, MatrixNodes) and table.matrix:
            total += _matrix_outputs(part, coef, table.matrix).T.astype(np.float64)
    return total


def _from_numbers(dense: DenseFeatures, numbers: Value) -> Iterator[Value]:
    blank = numbers.is_nan()
    numbers = numbers.like(dense.fills[:, None]).where(blank, numbers)
    yield numbers
    if len(dense.blanks):
        yield blank.take(dense.blanks)
    if len(dense.cycles):
        periods = dense.periods[:, None]
        rest = (numbers.take(dense.cycles) + dense.shifts[:, None]).apply("Mod", periods, fmod=1)
        yield (rest + periods).where(rest < 0, rest)


def _from_codes(dense: DenseFeatures, codes: Value) -> Iterator[Value]:
    if len(dense.flags):
        yield codes.take(dense.flags[:, 0]).equals(dense.flags[:, 1:])
    if len(dense.lookups):
        entries = codes.take(dense.lookups[:, 0]) + (dense.lookups[:, 1:] + 1)
        yield codes.graph.constant(dense.tables).take(entries)


def features(dense: DenseFeatures, table: GraphTable, n_texts: int) -> Value:
    """Words count for nothing here, so a model that reads the `word_columns` must be refused."""
    blocks = [
        *(_from_numbers(dense, table.numbers.T) if table.numbers else ()),
        *(_from_codes(dense, table.codes.T) if table.codes else ()),
        *([_zeros(table, n_texts)] if n_texts else ()),
        *(_layer_outputs(layer, table) for layer in dense.layers),
    ]
    return blocks[0].graph.vstack([block.astype(np.float64) for block in blocks])


def positions(grid: QuantileGrid, values: Value) -> Value:
    """`QuantileGrid.transform`, by a binary search in all the columns at once."""
    graph, last = values.graph, np.cumsum(grid.n_knots, dtype=np.int64)[:, None] - 1
    first = last + 1 - grid.n_knots[:, None]
    knots, widths = graph.constant(grid.knots), np.diff(grid.knots, append=0)
    widths[last] = 1
    values = values.take(grid.columns).apply("Max", grid.knots[first])
    values, low = values.apply("Min", grid.knots[last]), graph.constant(first)
    for bit in reversed(range(int(grid.n_knots.max()).bit_length())):
        probe = (low + (1 << bit)).apply("Min", last)
        low = probe.where(values >= knots.take(probe), low)
    fraction = (values - knots.take(low)) / graph.constant(widths).take(low)
    return ((low - first).astype(np.float64) + fraction).astype(np.float32)
