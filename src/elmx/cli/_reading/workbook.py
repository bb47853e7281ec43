"""Rows from an .xlsx workbook."""

import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from elmx.cli._messages import UserError, listed, note, quoted, suggestion
from elmx.cli._reading.header import HEAD_ROWS, find_header
from elmx.cli._reading.rows import Row, Source, object_batches, reading

MAX_WORKBOOK_BYTES = 1_000_000_000
# All but the sheets is held in memory: the text that cells share, and the styles.
MAX_HELD_BYTES = 250_000_000
# Excel's own limit.
MAX_SHEET_ROWS = 1_048_576
_STRICT = b"purl.oclc.org/ooxml"
_MERGED = re.compile(rb"mergeCell ref=.([A-Z]+)(\d+):([A-Z]+)(\d+)\W")


@dataclass(frozen=True)
class UnsavedFormula:
    """A cell that stops the command, if its column is needed."""

    message: str


def open_workbook(
    name: str, stream: Any, title: str | None, wanted: Collection[str], stack: ExitStack
) -> Source:
    import openpyxl

    @cache
    def book(with_results: bool) -> Any:
        opened = openpyxl.load_workbook(stream, read_only=True, data_only=with_results)
        return stack.enter_context(closing(opened))

    # It warns of the styles and extensions that it would lose in saving, which we never do.
    warnings.filterwarnings("ignore", module="openpyxl")
    with reading(name, "workbook"):
        _check_archive(name, zipfile.ZipFile(stream))
        states = {sheet.title: sheet.sheet_state for sheet in book(False).worksheets}
        if title is not None and title not in states:
            raise UserError(f"{name} has no sheet {quoted(title)}; {suggestion(title, states)}")
        titles = [title] if title else [t for t in states if states[t] == "visible"]
        if not titles:
            raise UserError(f"{name} has no visible sheet; name one with --sheet")
        heads = {t: [row for _, row in islice(_rows(name, book, t), HEAD_ROWS)] for t in titles}
        headers = {t: find_header(head, wanted) for t, head in heads.items()}
        title = max(titles, key=lambda t: headers[t].merit[:1])
        merged = _merged_ranges(book(False)[title])
    merit = headers[title].merit[:1]
    others = [t for t in titles if t != title and headers[t].merit[:1] == merit]
    if others and merit and (merit[0] or not wanted):
        note(f"{name}: read only the sheet {quoted(title)}; for {listed(others)}, add --sheet")
    first = headers[title].index + 1
    # Names that are merged downwards stand beside a second row of names.
    last = max((bottom for _, _, bottom in merged.get(first, ())), default=first)
    rows = islice(_unmerged(_rows(name, book, title), merged, last), last - 1, None)
    header = next(rows, (0, ()))[1]
    shown = f"{name} (sheet {quoted(title)})" if len(states) > 1 else name
    return Source(shown, header, lambda _: object_batches(rows, len(header)))


def _merged_ranges(sheet: Any) -> dict[int, set[tuple[int, int, int]]]:
    """By top row: the slice of columns, and the bottom row. openpyxl streams none of these."""
    from openpyxl.utils import column_index_from_string as index

    ranges: dict[int, set[tuple[int, int, int]]] = {}
    with sheet._get_source() as xml:
        piece = b""
        while more := xml.read(1 << 20):
            # With an overlap, so that no range is cut in two.
            piece = piece[-100:] + more
            for left, top, right, bottom in _MERGED.findall(piece):
                extent = index(left.decode()) - 1, index(right.decode()), int(bottom)
                ranges.setdefault(int(top), set()).add(extent)
    return ranges


def _unmerged(
    rows: Iterator[Row], merged: dict[int, set[tuple[int, int, int]]], header: int
) -> Iterator[Row]:
    """Each cell of a merged range gets its value. A name or a lone remark only goes down."""
    spread: list[tuple[int, int, int, Any]] = []
    for number, cells in rows:
        row, spread = list(cells), [each for each in spread if each[2] >= number]
        is_data = number > header and (spread or sum(cell is not None for cell in row) > 1)
        for start, stop, bottom in merged.get(number, ()):
            if start < len(row):
                spread.append((start, stop if is_data else start + 1, bottom, row[start]))
        for start, stop, _, value in spread:
            row += [None] * (stop - len(row))
            row[start:stop] = [value] * (stop - start)
        yield number, row


def _check_archive(name: str, archive: zipfile.ZipFile) -> None:
    parts = archive.infolist()
    if sum(part.file_size for part in parts) > MAX_WORKBOOK_BYTES:
        raise UserError(f"{name} unpacks to over {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV")
    held = ("sharedstrings.xml", "styles.xml", "workbook.xml", ".rels", "[content_types].xml")
    if sum(p.file_size for p in parts if p.filename.lower().endswith(held)) > MAX_HELD_BYTES:
        raise UserError(
            f"{name} has over {MAX_HELD_BYTES:,} bytes of text and styles; save it as CSV"
        )
    if "xl/workbook.xml" in archive.namelist():
        with archive.open("xl/workbook.xml") as part:
            if _STRICT in part.read(4096):
                raise UserError(
                    f"{name} is a Strict Open XML workbook; save it as an Excel Workbook, or as CSV"
                )


def _sheet_rows(name: str, sheet: Any) -> Iterator[tuple[int, Any]]:
    # Some programs state too small a size, and rows past it would be lost.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > MAX_SHEET_ROWS:
            raise UserError(f"{name} has a sheet of over {MAX_SHEET_ROWS:,} rows; save it as CSV")
        yield number, cells


def _rows(name: str, book: Callable[[bool], Any], title: str) -> Iterator[Row]:
    """openpyxl gives either formulas or their results, so a sheet with formulas is read twice."""
    results = None
    with reading(name, "workbook"):
        for number, cells in _sheet_rows(name, book(False)[title]):
            if any(cell.data_type == "f" for cell in cells):
                results = results or _sheet_rows(name, book(True)[title])
                saved = next(row for row_number, row in results if row_number == number)
                values = [_result(name, *pair) for pair in zip(cells, saved, strict=True)]
            else:
                values = [cell.value for cell in cells]
            yield number, values


def _result(name: str, cell: Any, saved: Any) -> Any:
    # A formula that gives "" has the type of text.
    if cell.data_type != "f" or saved.value is not None or saved.data_type in ("s", "str"):
        return saved.value
    return UnsavedFormula(
        f"{name}: the formula in cell {cell.coordinate} of sheet {quoted(cell.parent.title)} has "
        "no saved result; open the workbook in a spreadsheet program, and save it again"
    )
