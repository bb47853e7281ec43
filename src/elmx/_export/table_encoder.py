"""The outputs of a `TableEncoder`, from its typed columns."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from elmx._export.columns import GraphColumn, typed_columns
from elmx._export.graph import Graph, Value
from elmx._typing import Floats
from elmx.preprocessing._column_encoders import (
    CategoricalEncoder,
    DateEncoder,
    EncodedColumns,
    QuantityEncoder,
)
from elmx.preprocessing._cycles import CYCLE_DAYS


def _filled(column: GraphColumn, value: float) -> tuple[Value, Value]:
    """The numbers with `value` for each blank, and where the blanks were, as columns."""
    assert column.numbers is not None
    numbers = column.numbers.as_column()
    blank = numbers.is_nan()
    return numbers.like(value).where(blank, numbers), blank


def waves(days: Value, period: Floats | float) -> list[Value]:
    """The sine and the cosine of each date's angle, rounded as `_cycles.waves` rounds them."""
    angle = 2 * math.pi * (days / period).apply("Mod", 1, fmod=1)
    both = (angle + phase for phase in (0, math.pi / 2))
    return [(own.apply("Sin") * 1e6).apply("Round") / 1e6 for own in both]


def _quantity(encoder: QuantityEncoder, column: GraphColumn) -> Iterator[Value]:
    filled, blank = _filled(column, encoder.median)
    yield filled
    if encoder.flags_blanks:
        yield blank.astype(np.float64)
    for cycle in encoder.cycles if isinstance(encoder, DateEncoder) else ():
        yield filled.graph.hstack(waves(filled, CYCLE_DAYS[cycle]))


def _categories(encoder: CategoricalEncoder, column: GraphColumn) -> Iterator[Value]:
    assert column.codes is not None
    if encoder.flagged:
        flags = [encoder.matcher.exact.get(label, -2) for label in encoder.flagged]
        yield column.codes.as_column().equals(flags).astype(np.float64)
    if encoder.levels:
        yield _filled(column, (len(encoder.levels) - 1) / 2)[0]
    if encoder.labels:
        yield column.codes.graph.constant(encoder.statistics).take(column.codes)


def encoded_matrix(table: EncodedColumns, graph: Graph) -> Value:
    blocks: list[Value] = []
    for encoder, column in zip(table.encoders, typed_columns(table, graph), strict=True):
        if isinstance(encoder, CategoricalEncoder):
            blocks += _categories(encoder, column)
        elif isinstance(encoder, QuantityEncoder):
            blocks += _quantity(encoder, column)
    return graph.hstack(blocks)
