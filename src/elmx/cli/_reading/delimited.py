"""Rows from CSV, TSV and other delimited text.

Arrow reads each block in which every line is a whole row. It cannot pad a short row, count the
lines in a cell or notice a stray quote, so Python's reader takes the other blocks.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from elmx.cli._messages import UserError, counted, note
from elmx.cli._reading.header import HEAD_ROWS, find_header, is_filled
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.rows import Row, Source, object_batches
from elmx.cli._reading.text import text_blocks
from elmx.preprocessing._column_cells import MAX_CELL_CHARACTERS

_OTHER_TEXT = re.compile(
    rb'\s*(?:(?P<JSON>\[?\s*\{\s*")|(?P<HTML>(?i:<!doctype html|<html|<table))|(?P<XML><\?xml)'
    rb"|(?P<ARFF>(?:%[^\n]*+\s*+)*+(?i:@relation)))"
)


def open_delimited(name: str, stream: Any, options: ReadOptions, wanted: Collection[str]) -> Source:
    csv.field_size_limit(2 * MAX_CELL_CHARACTERS)
    blocks = text_blocks(name, stream, options.encoding)
    first = next(blocks, b"")
    if other := _OTHER_TEXT.match(first):
        advice = "name it .jsonl" if other.lastgroup == "JSON" else "convert it to CSV"
        raise UserError(f"{name} holds {other.lastgroup}, not delimited text; {advice}")
    lines = first.splitlines(keepends=True)
    head = [line.decode() for line in lines[:HEAD_ROWS]]
    quoting: Any = csv.QUOTE_MINIMAL if options.quoting else csv.QUOTE_NONE
    # A title may have quotes anywhere, so these lines are not read strictly.
    reader = partial(csv.reader, skipinitialspace=True, quoting=quoting)
    headers = {
        separator: find_header(list(reader(head, delimiter=separator)), wanted)
        for separator in options.separator or ",;\t|"
    }
    if not all(header.merit for header in headers.values()):
        raise UserError(f"{name} is empty")
    separator = max(headers, key=lambda separator: headers[separator].merit)
    above = reader(head, delimiter=separator)
    header = next(islice(above, headers[separator].index, None))
    if above.line_num == len(head) > headers[separator].index + 2:
        raise UserError(f"{name}: a quote in the header is never closed; add --no-quoting")
    body = chain([b"".join(lines[above.line_num :])], blocks)
    batches = _BlockReader(name, header, above.dialect).batches(body, above.line_num + 1)
    return Source(name, header, lambda _: batches, separator=separator)


class _BlockReader:
    def __init__(self, name: str, header: list[str], dialect: Any) -> None:
        self.name, self.dialect, self.width = name, dialect, len(header)
        self.n_named = max((n for n, cell in enumerate(header, 1) if is_filled(cell)), default=0)
        self.n_short = self.first_short = 0

    def batches(self, blocks: Iterator[bytes], line: int) -> Iterator[pd.DataFrame]:
        lines: list[str] = []
        for block in chain(filter(None, blocks), [b""]):
            if not lines and (table := self._by_arrow(block)):
                frame = table.to_pandas(types_mapper=pd.ArrowDtype).rename(columns=int)
                yield frame.set_axis(range(line, line := line + len(frame)))
                continue
            lines += map(bytes.decode, block.splitlines(keepends=True))
            rows, n_read = self._by_python(lines, line, is_last=not block)
            lines, line = lines[n_read:], line + n_read
            for frame in object_batches(rows, self.width):
                yield frame.astype(pd.ArrowDtype(pa.string()))
        if self.n_short:
            note(
                f"{self.name}, line {self.first_short}: the last cells are missing, and are read "
                f"as blanks, in {counted(self.n_short, 'row')}"
            )

    def _by_arrow(self, data: bytes) -> pa.Table | None:
        separator = self.dialect.delimiter
        if self.width == 1 or separator == " " or not separator.isascii():
            return None
        quote = self.dialect.quoting != csv.QUOTE_NONE and '"'
        if quote and not _quotes_enclose_cells(data, separator):
            return None
        names = list(map(str, range(self.width)))
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                # In one piece, as Arrow would cut it at any line end, even in quotes.
                arrow_csv.ReadOptions(use_threads=False, block_size=len(data), column_names=names),
                arrow_csv.ParseOptions(
                    delimiter=separator, quote_char=quote, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    check_utf8=False,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        return table if len(table) == _count_lines(data) else None

    def _by_python(self, lines: list[str], first: int, is_last: bool) -> tuple[list[Row], int]:
        """The rows, and the lines that they take. A cell that is still open waits for more."""
        rows: list[Row] = []
        start, separator = 0, self.dialect.delimiter
        while start < len(lines):
            unread, line = map(lines.__getitem__, range(start, len(lines))), first + start
            reader = csv.reader(unread, self.dialect, strict=True)
            try:
                cells, n_lines = next(reader), reader.line_num
                if n_lines > 1 and _are_swallowed_rows(cells, separator, self.width):
                    raise csv.Error(f"it joins the rows up to line {line + n_lines - 1}")
            except csv.Error as error:
                if "end of data" in str(error) and not is_last:
                    break
                if separator != "\t":
                    raise UserError(
                        f"{self.name}, line {line}: a quote is out of place ({error}); write a "
                        'lone " as """", or add --no-quoting'
                    ) from None
                # Much tab-separated text has no quoting.
                cells, n_lines = lines[start].rstrip("\r\n").split("\t"), 1
            if len(cells) > self.width and any(map(is_filled, cells[self.n_named :])):
                raise UserError(
                    f"{self.name}, line {line}: the row has {len(cells):,} cells, but the header "
                    f"names {counted(self.n_named, 'column')}"
                )
            if len(cells) < self.n_named and any(map(is_filled, cells)):
                self.n_short, self.first_short = self.n_short + 1, self.first_short or line
            rows.append((line, cells))
            start += n_lines
        return rows, start


def _count_lines(data: bytes) -> int:
    """Several times faster than splitting them."""
    codes = np.frombuffer(data, np.uint8)
    is_end = codes[:-1] == ord("\n")
    if b"\r" in data:
        is_end |= (codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))
    return int(np.count_nonzero(is_end)) + 1


def _quotes_enclose_cells(data: bytes, separator: str) -> bool:
    """Whether the quotes pair off, each pair at the edges of a cell."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    # A doubled quote closes one pair and opens the next.
    neighbours = codes.take(np.append(quotes[::2] - 1, quotes[1::2] + 1), mode="clip")
    at_edges = np.isin(neighbours, list(f'"\r\n{separator}'.encode()))
    return len(quotes) % 2 == 0 and bool(at_edges.all())


def _are_swallowed_rows(cells: list[str], separator: str, width: int) -> bool:
    """Whether a cell of several lines is more likely whole rows, between two stray quotes."""
    lines = io.StringIO(separator.join(cells), newline="")
    is_whole = [line.count(separator) == width - 1 for line in lines if line.strip("\r\n")]
    # Some rows may lack their last cells.
    if 2 * sum(is_whole) <= len(is_whole):
        return False
    # Prose has commas anywhere, but no tabs.
    edges = (separator, "\r", "\n")
    return (separator == "\t" and width > 1) or any(
        cell.startswith(edges) and cell.endswith(edges) and cell.strip() for cell in cells
    )
