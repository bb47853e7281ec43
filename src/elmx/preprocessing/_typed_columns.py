"""A raw table's columns as numbers, codes and text, before any target is looked at.

AutoELM reads a table this way, and does its own encoding within its folds.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from elmx._typing import Floats, Indices, Int32Array
from elmx._utils.feature_names import validate_columns
from elmx.preprocessing._column_encoders import CategoricalEncoder, DateEncoder, NumericEncoder
from elmx.preprocessing._raw_table import Cells, RawTable
from elmx.preprocessing._table_encoder import TableEncoder


@dataclass(frozen=True)
class TypedColumn:
    """Each array has one entry per row.

    `numbers` has NaN for a blank, and days since 1970 for a date. `codes` index the
    `n_categories` categories of training, blank being one, and are −1 for any other. `texts` is
    the distinct cells and each row's index among them.
    """

    kind: str
    numbers: Floats | None = None
    codes: Int32Array | None = None
    n_categories: int = 0
    texts: tuple[list[str], Indices] | None = None


def _typed(cells: Cells, encoder: object, kind: str, with_texts: bool) -> TypedColumn:
    if isinstance(encoder, NumericEncoder):
        return TypedColumn(kind, cells.numbers(encoder.blank_words))
    if isinstance(encoder, DateEncoder):
        return TypedColumn(kind, cells.days())
    if not isinstance(encoder, CategoricalEncoder):
        return TypedColumn(
            kind, texts=cells.labels() if with_texts and kind == "identifier" else None
        )
    labels, rows = cells.labels()
    known = {label: code for code, label in enumerate(encoder.labels or encoder.flagged)}
    codes = np.array([known.get(label, -1) for label in labels], np.int32)[rows]
    return TypedColumn(kind, None, codes, len(known), (labels, rows) if with_texts else None)


class ColumnReader:
    """Reads a batch for a fitted encoder, a range of rows at a time, from any thread.

    `unchecked` has the positions of columns whose categories are expected to be all new.
    """

    def __init__(self, encoder: TableEncoder, X: object, unchecked: Collection[int] = ()) -> None:
        self._unchecked = unchecked
        self._encoder, self._table = encoder, RawTable(X)
        validate_columns(encoder, self._table.data, reset=False)
        self.n_rows = self._table.n_rows

    def read(self, rows: slice, texts: Collection[int] = ()) -> list[TypedColumn]:
        """`texts` has the positions of the columns whose text is wanted."""
        table = RawTable(self._table.rows(rows.start, rows.stop))
        return [
            _typed(table.column(index), encoder, encoder.kind, index in texts)
            for index, encoder in enumerate(self._encoder._codes)
        ]

    def finish(self) -> None:
        """Warn of what only the whole batch can show. Call it after the last `read`."""


def fit_columns(encoder: TableEncoder, X: object, weights: Floats | None) -> list[TypedColumn]:
    """Fit the encoder, and return all the columns, with the text of those that hold any."""
    with encoder._all_or_nothing():
        columns = encoder._fit(RawTable(X), None, weights)[2]
    pairs = zip(columns, encoder._codes, strict=True)
    return [_typed(cells, code, code.kind, True) for cells, code in pairs]
