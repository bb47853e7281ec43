"""Read a later batch by the encoders that were fitted to its columns."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Protocol

import numpy as np

from elmx._typing import Floats, Int32Array
from elmx._utils.feature_names import is_records, validate_columns
from elmx.preprocessing._categories import count_unmatched, read_categories
from elmx.preprocessing._column_cells import Cells, listed_cells
from elmx.preprocessing._column_encoders import (
    CategoricalEncoder,
    ColumnEncoder,
    DroppedColumn,
    TypedColumn,
)
from elmx.preprocessing._findings import FEWEST_ROWS_FOR_A_SHARE, Findings
from elmx.preprocessing._quantities import read_quantity, takes_plain_numbers
from elmx.preprocessing._raw_table import RawTable
from elmx.preprocessing._records import RecordReader


class FittedEncoder(Protocol):
    """What the reader needs of a `TableEncoder`."""

    _names: list[str]
    _codes: list[ColumnEncoder]
    _record_reader: RecordReader


class ColumnReader:
    """Reads a batch for a fitted encoder, a range of rows at a time, from any thread.

    `unchecked` has the positions of columns whose categories are expected to be all new. Each
    range of a frame costs about 0.1 ms a column, so ranges should be long.
    """

    def __init__(self, encoder: FittedEncoder, X: Any, unchecked: Collection[int] = ()) -> None:
        self._encoder, self._unchecked, self._findings = encoder, unchecked, Findings()
        self._records = X if is_records(X) and len(X) < FEWEST_ROWS_FOR_A_SHARE else None
        names, optional = encoder._record_reader.names, encoder._record_reader.optional
        if self._records and hasattr(encoder, "feature_names_in_"):
            if not all(type(record) is dict and record.keys() == names for record in X):
                validate_columns(encoder, X, reset=False, optional=optional)
            self.n_rows = len(X)
            return
        self._table = table = RawTable(X, encoder._names)
        validate_columns(encoder, table.data, reset=False, optional=optional)
        # scikit-learn compares only names that are strings.
        if table.is_frame and table.names != encoder._names and set(table.names) == names:
            raise ValueError("The columns of X must be in the same order as they were in fit.")
        self.n_rows = table.n_rows

    def read(self, rows: slice, texts: Collection[int] = ()) -> list[TypedColumn]:
        """`texts` has the positions of the columns whose text is wanted."""
        if self._records is not None:
            return self._read_records(self._records[rows], texts)
        table, encoders = self._table.part(rows), self._encoder._codes
        numbers = table.plain_numbers([i for i, e in enumerate(encoders) if takes_plain_numbers(e)])
        columns = []
        for index, encoder in enumerate(encoders):
            if index in numbers:
                columns.append(self._quantity(index, numbers[index]))
            elif isinstance(encoder, DroppedColumn) and index not in texts:
                columns.append(TypedColumn(encoder.kind))
            else:
                columns.append(self._typed(index, table.column(index), index in texts))
        return columns

    def stacked(
        self, rows: slice, numeric: list[int], categorical: list[int]
    ) -> tuple[Floats, Int32Array] | None:
        """A short cut for a few plain records: these columns' numbers and codes, as two arrays."""
        if self._records is None:
            return None
        return self._encoder._record_reader.stacked(self._records[rows], numeric, categorical)

    def finish(self) -> None:
        """Warn of all that was found. Call it after the last `read`."""
        self._findings.warn(self._encoder._names, self._encoder._codes, self.n_rows)

    def _read_records(self, records: Any, texts: Collection[int]) -> list[TypedColumn]:
        columns, left = self._encoder._record_reader.read(records)
        for index in sorted({*left, *texts}):
            name, encoder = self._encoder._names[index], self._encoder._codes[index]
            if isinstance(encoder, DroppedColumn) and index not in texts:
                columns[index] = TypedColumn(encoder.kind)
            else:
                cells = listed_cells(name, [record.get(name) for record in records])
                columns[index] = self._typed(index, cells, index in texts)
        return columns

    def _typed(self, index: int, cells: Cells, with_texts: bool) -> TypedColumn:
        encoder, report = self._encoder._codes[index], self._findings.reporter(index)
        if isinstance(encoder, DroppedColumn):
            return TypedColumn(encoder.kind, texts=cells.texts)
        if not isinstance(encoder, CategoricalEncoder):
            return self._quantity(index, read_quantity(cells, encoder, self._findings, index))
        cells = cells.as_objects()
        is_checked = not with_texts and index not in self._unchecked
        codes, ranks, rows = read_categories(cells, encoder, report if is_checked else _ignore)
        if self.n_rows >= FEWEST_ROWS_FOR_A_SHARE and index not in self._unchecked:
            unmatched = count_unmatched(cells, codes, encoder.matcher)
            self._findings.count(index, "blank", unmatched.n_blank)
            if is_checked:
                self._findings.count(index, "unseen", unmatched.n_unseen, unmatched.example)
        return TypedColumn(
            encoder.kind,
            None if ranks is None else ranks[rows],
            codes[rows],
            len(encoder.categories),
            cells.texts if with_texts else None,
        )

    def _quantity(self, index: int, numbers: Floats) -> TypedColumn:
        if self.n_rows >= FEWEST_ROWS_FOR_A_SHARE and index not in self._unchecked:
            self._findings.count(index, "blank", int(np.count_nonzero(np.isnan(numbers))))
        return TypedColumn(self._encoder._codes[index].kind, numbers)


def _ignore(topic: str, cell: Any, explanation: str) -> None:
    pass
