"""AutoELM's dense features and their bins, as ONNX operators. Both have shape (features, rows)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from elmx._auto.features import blocks
from elmx._auto.features.binning import QuantileGrid
from elmx._auto.features.dense import DenseFeatures
from elmx._auto.features.sparse import CombinationNodes, MatrixNodes, SparseLayer
from elmx._export.calendar import calendar_part
from elmx._export.graph import Value
from elmx._export.table_encoder import waves
from elmx._typing import Float32Array

_OPERATORS = {"-": "Sub", "+": "Add", "*": "Mul", "/": "Div"}


@dataclass(frozen=True)
class GraphTable:
    """What `Columns` holds, apart from words, but of shape (rows, columns). `matrix` is dense."""

    numbers: Value | None
    codes: Value | None
    matrix: Value | None = None

    @property
    def parts(self) -> dict[str, Value]:
        return {name: part for name, part in vars(self).items() if part}


@dataclass(frozen=True)
class _Inputs:
    """A table, and its numbers with the blanks filled."""

    table: GraphTable
    filled: Value | None

    def numbers(self, block: blocks.NumberBlock) -> Value:
        assert self.filled is not None
        return self.filled.take(block.columns)

    def codes(self, block: blocks.CodeBlock) -> Value:
        assert self.table.codes is not None
        return self.table.codes.take(block.columns, axis=1).T

    def zeros(self, count: int) -> Value:
        some, *_ = self.table.parts.values()
        return some.graph.op("Expand", np.zeros((count, 1)), some.length())


def _category_outputs(nodes: CombinationNodes, coef: Float32Array, codes: Value) -> Value:
    keys = (codes.take(nodes.columns, axis=1) + 2) @ nodes.multipliers.T
    found = keys.look_up({key: i for i, key in enumerate(nodes.keys.tolist())}, default=-1)
    weights = codes.graph.constant(np.concatenate([coef, 0 * coef[:1]])).take(found)
    return (weights * nodes.values[:, None]).reduce("Sum", 1)


def _matrix_outputs(nodes: MatrixNodes, coef: Float32Array, matrix: Value) -> Value:
    values = (matrix.take(nodes.keys, axis=1) * nodes.factors).apply("Clip", -1e38, 1e38)
    return values.astype(np.float32).apply("Asinh") @ coef


def _sparse_layer(layer: SparseLayer, inputs: _Inputs) -> Value:
    total, table = inputs.zeros(len(layer)), inputs.table
    for part, coef in layer.by_part():
        if isinstance(part, CombinationNodes) and table.codes and len(coef):
            total += _category_outputs(part, coef, table.codes).T.astype(np.float64)
        elif isinstance(part, MatrixNodes) and table.matrix:
            total += _matrix_outputs(part, coef, table.matrix).T.astype(np.float64)
    return total


def _blanks(block: blocks.Blanks, inputs: _Inputs) -> Value:
    assert inputs.table.numbers is not None
    return inputs.table.numbers.take(block.columns, axis=1).T.is_nan()


def _cycles(block: blocks.Cycles, inputs: _Inputs) -> Value:
    periods = block.periods[:, None]
    rest = (inputs.numbers(block) + block.shifts[:, None]).apply("Mod", periods, fmod=1)
    # The remainder of a date before 1970 is negative here.
    return (rest + periods).where(rest < 0, rest)


def _calendar(block: blocks.Calendar, inputs: _Inputs) -> Value:
    days = inputs.numbers(block)
    parts = [calendar_part(days.take([row]), part) for row, part in enumerate(block.parts)]
    return days.graph.vstack(parts)


def _steps(block: blocks.Steps, inputs: _Inputs) -> Value:
    steps = (inputs.numbers(block) - block.origins[:, None]) / block.widths[:, None]
    return steps.apply("Floor").apply("Max", 0).apply("Min", block.counts[:, None] - 1)


def _waves(block: blocks.Waves, inputs: _Inputs) -> Value:
    days = inputs.numbers(block)
    return days.graph.vstack(waves(days, block.periods[:, None]))


def _formulas(block: blocks.Formulas, inputs: _Inputs) -> Value:
    assert inputs.filled is not None
    results = []
    for name, column, other in zip(block.operations, block.columns, block.others, strict=True):
        first, second = inputs.filled.take([column]), inputs.filled.take([other])
        result = first.apply(_OPERATORS[name], second)
        results.append(second.where(second.equals(0), result) if name == "/" else result)
    largest = blocks.LARGEST_RESULT
    return inputs.filled.graph.vstack(results).apply("Max", -largest).apply("Min", largest)


def _lookups(block: blocks.Lookups, inputs: _Inputs) -> Value:
    entries = inputs.codes(block) + (block.offsets[:, None] + 1)
    narrow = block.tables.astype(np.float32)
    tables = narrow if np.array_equal(narrow, block.tables) else block.tables
    return entries.graph.constant(tables).take(entries)


# Words count for nothing here, so a model whose members read any must be refused.
_BLOCKS: dict[type[blocks.Block], Callable[[Any, _Inputs], Value]] = {
    blocks.Blanks: _blanks,
    blocks.Cycles: _cycles,
    blocks.Calendar: _calendar,
    blocks.Steps: _steps,
    blocks.Waves: _waves,
    blocks.Formulas: _formulas,
    blocks.OneHot: lambda block, inputs: inputs.codes(block).equals(block.codes[:, None]),
    blocks.Codes: lambda block, inputs: inputs.codes(block),
    blocks.Lookups: _lookups,
    blocks.TextLength: lambda block, inputs: inputs.zeros(1),
    SparseLayer: _sparse_layer,
}


def features(dense: DenseFeatures, table: GraphTable) -> Value:
    parts, filled = [], None
    if table.numbers:
        numbers = table.numbers.T
        filled = numbers.like(dense.fills[:, None]).where(numbers.is_nan(), numbers)
        parts.append(filled)
    inputs = _Inputs(table, filled)
    parts += [_BLOCKS[type(block)](block, inputs).astype(np.float64) for block in dense.blocks]
    return parts[0].graph.vstack(parts)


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
