"""A source's rows as named columns of text, a batch at a time."""

import datetime as dt
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from elmx.cli._messages import UserError, counted, listed, note, quoted, suggestion
from elmx.cli._reading.header import is_filled, is_units_row, name_key
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.rows import FaultyCell, Row, Source
from elmx.cli._reading.sources import open_source
from elmx.preprocessing._cells.reading import Reading
from elmx.preprocessing._raw_table import MAX_CELL_CHARACTERS, check_width

BATCH_CELLS = 400_000
BATCH_CHARACTERS = 16_000_000
_TEXT = (str, bytes)
_TOTAL_WORDS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True)
class TextCells:
    """One column. `stored` marks the cells that a workbook or Parquet file holds as numbers.

    `readings` keeps what has been parsed, by type.
    """

    text: pa.ChunkedArray
    stored: NDArray[np.bool_]
    lines: NDArray[np.int64]
    readings: dict[str, Reading] = field(default_factory=dict)

    def __getitem__(self, keep: NDArray[np.bool_]) -> "TextCells":
        return TextCells(self.text.filter(keep), self.stored[keep], self.lines[keep])


class TableReader:
    def __init__(self, source: Source, wanted: Collection[str]) -> None:
        self._wanted = set(map(name_key, wanted))
        self.source = source
        self.name = source.name
        header = next(source.rows, (0, ()))[1]
        check_width(len(header), self.name)
        self._header_width = len(header)
        self.names = [unicodedata.normalize("NFC", cell_text(cell).strip()) for cell in header]
        while self.names and not self.names[-1]:
            self.names.pop()
        if not self.names:
            raise UserError(f"{self.name} is empty")
        self.n_empty_rows = 0
        self._optional: set[int] = set()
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

    def batches(self, positions: Collection[int]) -> Iterator[dict[int, TextCells]]:
        """The columns at these positions, in batches that are bounded in cells and in size."""
        positions = sorted(set(positions))
        self.source.skipped.update(set(range(len(self.names))).difference(positions))
        most_rows = max(1, BATCH_CELLS // len(self.names))
        rows = self._checked_rows()
        while True:
            lines, batch, size = [], [], 0
            for line, row in islice(rows, most_rows):
                cells = row if len(positions) == len(row) else [row[p] for p in positions]
                lines.append(line)
                batch.append(cells)
                texts = cells if self.source.separator else [c for c in cells if type(c) in _TEXT]
                if (size := size + sum(map(len, texts))) > BATCH_CHARACTERS:
                    break
            if not batch:
                return
            numbers, columns = (
                np.array(lines),
                zip(positions, zip(*batch, strict=True), strict=True),
            )
            yield {p: self._column(p, values, numbers, size) for p, values in columns}

    def read_all(self, positions: Collection[int]) -> dict[int, TextCells]:
        """Every row, except a last one of totals, which is no example to learn from or score."""
        # The word "Total" stands in one of the first columns.
        first = [
            position for position in range(min(2, len(self.names))) if position not in positions
        ]
        self._optional = set(first)
        batches = list(self.batches([*positions, *first]))
        if not batches:
            raise UserError(f"{self.name} has a header but no rows")
        lines = np.concatenate([next(iter(batch.values())).lines for batch in batches])
        columns = {
            position: TextCells(
                pa.chunked_array([chunk for b in batches for chunk in b[position].text.chunks]),
                np.concatenate([batch[position].stored for batch in batches]),
                lines,
            )
            for position in batches[0]
        }
        if len(lines) > 1 and ends_in_totals(columns.values()):
            note(f"{self.source.place(lines[-1])}: left out a row of totals")
            return {position: cells[lines != lines[-1]] for position, cells in columns.items()}
        return columns

    def _rows_of_data(self) -> Iterator[Row]:
        first = list(islice(self.source.rows, 2))
        if len(first) == 2 and is_units_row(first[0][1], first[1][1]):
            note(f"{self.source.place(first.pop(0)[0])}: left out a row of units")
        return chain(first, self.source.rows)

    def _checked_rows(self) -> Iterator[Row]:
        width, n_empty, has_unnamed = len(self.names), 0, False
        for line, cells in self._rows_of_data():
            if not cells:
                n_empty += 1
                continue
            # Those after the last row shift no other row, so they are not worth a word.
            self.n_empty_rows = n_empty
            if len(cells) != width:
                # A workbook does not store the empty cells that end a row.
                is_text, overflows = self.source.separator, any(map(is_filled, cells[width:]))
                if is_text and (
                    len(cells) < width or (overflows and len(cells) != self._header_width)
                ):
                    raise UserError(
                        f"{self.source.place(line)}: the row has {counted(len(cells), 'cell')}, "
                        f"but the header names {counted(width, 'column')}"
                    )
                if overflows and not has_unnamed:
                    has_unnamed = True
                    note(f"{self.source.place(line)}: left out a last column with no name")
                cells = [*cells[:width], *[None] * (width - len(cells))]
            yield line, cells

    def _column(
        self, position: int, values: Sequence[Any], lines: NDArray[np.int64], size: int
    ) -> TextCells:
        stored = np.zeros(len(values), bool)
        if not self.source.separator:
            if position in self._optional:
                values = [None if isinstance(value, FaultyCell) else value for value in values]
            stored[:] = [type(value) in (int, float, Decimal) for value in values]
            values = list(map(cell_text, values))
            if (
                size > MAX_CELL_CHARACTERS
                and len(longest := max(values, key=len)) > MAX_CELL_CHARACTERS
            ):
                raise UserError(
                    f"{self.source.place(lines[values.index(longest)])}: column "
                    f"{quoted(self.names[position])} has a cell of over {MAX_CELL_CHARACTERS:,} "
                    "characters"
                )
        return TextCells(pa.chunked_array([pa.array(values, pa.large_string())]), stored, lines)


@contextmanager
def open_table(path: str, options: ReadOptions, wanted: Collection[str]) -> Iterator[TableReader]:
    """Open the table whose header has the `wanted` names."""
    with open_source(path, options, wanted) as source:
        yield TableReader(source, wanted)


def cell_text(value: Any) -> str:
    """A typed cell as a CSV export would write it."""
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(value).removesuffix(".0")
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, FaultyCell):
        raise UserError(value.message)
    return "" if value is None else str(value)


def ends_in_totals(columns: Iterable[TextCells]) -> bool:
    for cells in columns:
        last = cells.text[-1].as_py()
        if word := last.strip(" :").casefold():
            is_unique = cells.text.index(last).as_py() == len(cells.text) - 1
            return word in _TOTAL_WORDS and is_unique
    return False
