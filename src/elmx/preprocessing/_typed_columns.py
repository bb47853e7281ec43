"""A raw table's columns as numbers, codes and text, before any target is looked at.

AutoELM reads a table this way, and does its own encoding within its folds.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from elmx._typing import Floats
from elmx._utils.validation import check_weights
from elmx.preprocessing._column_encoders import (
    CategoricalEncoder,
    ColumnEncoder,
    DroppedColumn,
    TypedColumn,
)
from elmx.preprocessing._column_reader import ColumnReader
from elmx.preprocessing._raw_table import RawTable
from elmx.preprocessing._table_encoder import TableEncoder

__all__ = [
    "ColumnReader",
    "TypedColumn",
    "blank_columns",
    "column_encoders",
    "column_names",
    "encoded",
    "fit_columns",
    "folds_case",
    "optional_keys",
]


def fit_columns(encoder: TableEncoder, X: Any, weights: Floats | None) -> list[TypedColumn]:
    """Fit the encoder, and return all the columns, with the text of those that hold any."""
    with encoder._all_or_nothing():
        table = RawTable(X)
        weights = check_weights(weights, table.n_rows)
        # With no target, all that matters is which rows count.
        return list(
            encoder._fit(table, None, None if weights is None or weights.all() else weights)
        )


def column_names(encoder: TableEncoder) -> list[str]:
    """As messages and settings name them. An array's columns are "x0", "x1" and so on."""
    return encoder._names


def column_encoders(encoder: TableEncoder) -> list[ColumnEncoder]:
    return encoder._codes


def optional_keys(encoder: TableEncoder) -> frozenset[str]:
    """The columns that a record may leave out."""
    return encoder._record_reader.optional


def folds_case(encoder: TableEncoder) -> bool:
    """Whether words are matched by Unicode's case folding, or else letter by letter."""
    return encoder._folds_case


def blank_columns(encoder: TableEncoder) -> list[TypedColumn]:
    """Columns of no rows, in the form in which a reader gives each."""

    def blank(code: ColumnEncoder) -> TypedColumn:
        if isinstance(code, CategoricalEncoder):
            ranks = np.empty(0) if code.levels else None
            return TypedColumn(code.kind, ranks, np.empty(0, np.int32), len(code.categories))
        return TypedColumn(code.kind, None if isinstance(code, DroppedColumn) else np.empty(0))

    return list(map(blank, encoder._codes))


def encoded(encoder: TableEncoder, columns: list[TypedColumn], n_rows: int) -> Floats:
    """What `transform` gives for the rows that a reader has read."""
    matrix = np.empty((n_rows, len(encoder.source_columns_)), order="F")
    encoder._encode(columns, matrix)
    return matrix
