"""Raw columns as a graph's inputs, typed as a fitted `TableEncoder` types them.

A graph cannot parse text, so numbers and dates come as float64, and only categories as strings.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from elmx._export.graph import Graph, Value
from elmx._export.inputs import DAYS, SECONDS, column_input, matrix_input
from elmx._utils.text import quoted
from elmx.preprocessing._cells.blanks import NULL_MARKS
from elmx.preprocessing._cells.clocks import UTC
from elmx.preprocessing._cells.times import OFFSETS
from elmx.preprocessing._cells.units import DURATION
from elmx.preprocessing._column_encoders import (
    CategoricalEncoder,
    ColumnEncoder,
    DroppedColumn,
    EncodedColumns,
    QuantityEncoder,
)


@dataclass(frozen=True)
class GraphColumn:
    """What a `TypedColumn` holds, as values of shape (rows,). A dropped column has neither."""

    numbers: Value | None = None
    codes: Value | None = None


def _note(encoder: QuantityEncoder) -> str:
    kinds = {"date": DAYS, "boolean": "1 for true and 0 for false"}
    units = {DURATION: SECONDS, "%": "number, 0.12 for 12%"}
    note = kinds.get(encoder.kind) or units.get(encoder.format.unit or "", "number")
    if encoder.format.clock != UTC:
        zone = "the time's own zone" if encoder.format.zone == OFFSETS else encoder.format.clock
        note += f", on the local clock of {zone}"
    return f"{note}; NaN for a blank"


def _known_cells(encoder: CategoricalEncoder) -> list[str]:
    return list(dict.fromkeys(["", *encoder.categories, *encoder.levels]))


def _as_numbers(cells: list[str]) -> list[float] | None:
    try:
        return [float(cell) if cell else math.nan for cell in cells]
    except ValueError:
        return None


def _categorical(encoder: CategoricalEncoder, cells: list[str], positions: Value) -> GraphColumn:
    """`positions` index `cells`, and are −1 for any other."""
    graph, codes = positions.graph, np.array([encoder.matcher.find(cell)[0] for cell in cells])
    ranks = encoder.ranks(cells, codes)
    return GraphColumn(
        None if ranks is None else graph.constant(np.append(ranks, np.nan)).take(positions),
        graph.constant(np.append(codes, -1), np.int64).take(positions),
    )


def _from_text(graph: Graph, name: str, encoder: CategoricalEncoder) -> GraphColumn:
    cells = _known_cells(encoder)
    # One blank turns a column of whole numbers into floats, which are then written as "3.0".
    floats = [f"{cell}.0" for cell in cells if cell.removeprefix("-").isdecimal()]
    cells = list(dict.fromkeys([*cells, *floats, *sorted(NULL_MARKS)]))
    text = column_input(graph, name, object, 'text; "" for a blank')
    try:
        positions = text.look_up({cell: i for i, cell in enumerate(cells)}, default=-1)
    except UnicodeEncodeError:
        raise ValueError(
            f"The column {quoted(name)} cannot be exported, since a category is not valid "
            "Unicode. Correct it, and fit again."
        ) from None
    return _categorical(encoder, cells, positions)


def _from_numbers(numbers: Value, encoder: CategoricalEncoder) -> GraphColumn:
    cells = _known_cells(encoder)
    matches = numbers.as_column().equals(_as_numbers(cells)).astype(np.int32)
    found = matches.argmax(1).where(matches.reduce("Max", 1) >= 1, -1)
    return _categorical(encoder, cells, found.like(0).where(numbers.is_nan(), found))


def _fits_in_a_matrix(encoder: ColumnEncoder) -> bool:
    if isinstance(encoder, CategoricalEncoder):
        return _as_numbers(_known_cells(encoder)) is not None
    return True


def typed_columns(table: EncodedColumns, graph: Graph) -> list[GraphColumn]:
    """Declare the inputs: a matrix for an array of numbers, or else each column that is used."""
    is_matrix = not table.has_names and all(map(_fits_in_a_matrix, table.encoders))
    matrix = matrix_input(graph, len(table.names)) if is_matrix else None

    def typed(index: int, name: str, encoder: ColumnEncoder) -> GraphColumn:
        if isinstance(encoder, DroppedColumn):
            return GraphColumn()
        if matrix is not None:
            numbers = matrix.take(index, axis=1)
            return (
                _from_numbers(numbers, encoder)
                if isinstance(encoder, CategoricalEncoder)
                else GraphColumn(numbers)
            )
        if isinstance(encoder, CategoricalEncoder):
            return _from_text(graph, name, encoder)
        return GraphColumn(column_input(graph, name, np.float64, _note(encoder)))

    return [typed(i, *pair) for i, pair in enumerate(zip(table.names, table.encoders, strict=True))]
