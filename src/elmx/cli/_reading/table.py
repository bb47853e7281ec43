"""A source's rows as named columns of text, a batch at a time."""

import datetime as dt
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from elmx.cli._messages import UserError, counted, listed, note, quoted, suggestion
from elmx.cli._reading.header import is_filled, name_key
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.sources import Row, Source, open_source

BATCH_CELLS = 400_000
_TOTAL_WORDS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True)
class TextCells:
    """One column. `stored` marks the cells that a workbook or Parquet file holds as numbers."""

    text: pa.ChunkedArray
    stored: NDArray[np.bool_]
    lines: NDArray[np.int64]

    def __getitem__(self, keep: NDArray[np.bool_]) -> "TextCells":
        return TextCells(self.text.filter(keep), self.stored[keep], self.lines[keep])


class TableReader:
    def __init__(self, source: Source, wanted: Collection[str]) -> None:
        self._wanted = set(map(name_key, wanted))
        self.source = source
        self.name = source.name
        header = next(source.rows, (0, ()))[1]
        self.names = [unicodedata.normalize("NFC", _text(cell).strip()) for cell in header]
        while self.names and not self.names[-1]:
            self.names.pop()
        if not self.names:
            raise UserError(f"{self.name} is empty")
        self.n_empty_rows = 0
        self._positions = defaultdict(list)
        for position, name in enumerate(self.names):
            if name:
                self._positions[name_key(name)].append(position)

    def find_all(self, name: str) -> list[int]:
        """The positions with this very name or, failing that, with it in any case and spacing."""
        if name_key(name) not in self._positions:
            # A column that is wanted under its own name is not a misspelling of this one.
            spare = [other for other in self.names if other and name_key(other) not in self._wanted]
            is_wanted = name_key(name) in self._wanted
            hint = suggestion(name, filter(None, self.names), spare if is_wanted else None)
            raise UserError(f"{self.name} has no column {quoted(name)}; {hint}")
        alike = self._positions[name_key(name)]
        return [position for position in alike if self.names[position] == name] or alike

    def find(self, name: str) -> int:
        found = self.find_all(name)
        if len(found) > 1:
            names = listed(self.names[position] for position in found)
            raise UserError(f"{self.name} has several columns named {quoted(name)}: {names}")
        return found[0]

    def batches(self) -> Iterator[list[TextCells]]:
        rows = self._checked_rows()
        while batch := list(islice(rows, max(1, BATCH_CELLS // len(self.names)))):
            numbers, cells = zip(*batch, strict=True)
            lines = np.array(numbers)
            yield [self._column(values, lines) for values in zip(*cells, strict=True)]

    def read_all(self) -> list[TextCells]:
        """Every row, except a last one of totals, which is no example to learn from or score."""
        batches = list(self.batches())
        if not batches:
            raise UserError(f"{self.name} has a header but no rows")
        lines = np.concatenate([batch[0].lines for batch in batches])
        columns = [
            TextCells(
                pa.chunked_array([chunk for part in parts for chunk in part.text.chunks]),
                np.concatenate([part.stored for part in parts]),
                lines,
            )
            for parts in zip(*batches, strict=True)
        ]
        if len(lines) > 1 and _ends_in_totals(columns):
            note(f"{self.source.place(lines[-1])}: left out a row of totals")
            return [cells[lines != lines[-1]] for cells in columns]
        return columns

    def _checked_rows(self) -> Iterator[Row]:
        width, n_empty = len(self.names), 0
        for line, cells in self.source.rows:
            if not cells:
                n_empty += 1
                continue
            # Those after the last row shift no other row, so they are not worth a word.
            self.n_empty_rows = n_empty
            if len(cells) != width:
                # A workbook does not store the empty cells that end a row.
                cut_short = len(cells) < width and self.source.separator
                if cut_short or any(map(is_filled, cells[width:])):
                    raise UserError(
                        f"{self.source.place(line)}: the row has {counted(len(cells), 'cell')}, "
                        f"but the header names {counted(width, 'column')}"
                    )
                cells = [*cells[:width], *[None] * (width - len(cells))]
            yield line, cells

    def _column(self, values: Sequence[Any], lines: NDArray[np.int64]) -> TextCells:
        stored = np.zeros(len(values), bool)
        if not self.source.separator:
            stored[:] = [type(value) in (int, float, Decimal) for value in values]
            values = [_text(value) for value in values]
        return TextCells(pa.chunked_array([pa.array(values, pa.string())]), stored, lines)


@contextmanager
def open_table(path: str, options: ReadOptions, wanted: Collection[str]) -> Iterator[TableReader]:
    """Open the table whose header has the `wanted` names."""
    with open_source(path, options, wanted) as source:
        yield TableReader(source, wanted)


def _text(value: Any) -> str:
    """A typed cell as a CSV export would write it."""
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(value).removesuffix(".0")
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)


def _ends_in_totals(columns: list[TextCells]) -> bool:
    for cells in columns:
        last = cells.text[-1].as_py()
        if word := last.strip(" :").casefold():
            is_unique = cells.text.index(last).as_py() == len(cells.text) - 1
            return word in _TOTAL_WORDS and is_unique
    return False
