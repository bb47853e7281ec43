"""Rows from each kind of file, through that kind's own reader."""

import codecs
import csv
import gzip
import io
import sys
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import webencodings

from elmx.cli._messages import UserError, quoted, suggestion
from elmx.cli._reading.header import HEAD_ROWS, find_header, is_filled
from elmx.cli._reading.options import ReadOptions

MAX_LINE_CHARACTERS = 10_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
_CHUNK_BYTES = 1 << 20
_PARQUET_BATCH_CELLS = 100_000

# A line or row number, and the cells there. An empty row has none.
Row = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Source:
    """The rows from the header on. TextCells are text unless `separator` is None."""

    name: str
    rows: Iterator[Row]
    separator: str | None = None

    def place(self, number: int) -> str:
        return f"{self.name}, {'line' if self.separator else 'row'} {number}"


@contextmanager
def open_source(path: str, options: ReadOptions, wanted: Collection[str]) -> Iterator[Source]:
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst"):
        raise UserError(f"{path}: {suffix} files are not read; use CSV, .gz, .xlsx or .parquet")
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        if suffix in (".xlsx", ".xlsm"):
            yield _workbook(path, stream, options.sheet, wanted, stack)
        elif suffix in (".parquet", ".pq"):
            yield Source(path, _parquet_rows(path, stream))
        else:
            name = "standard input" if path == "-" else path
            stream = gzip.open(stream) if suffix == ".gz" else stream  # noqa: SIM115
            yield _delimited(name, _lines(name, stream, options.encoding), options, wanted)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Excel's plain CSV differs from UTF-8 only at its accents, which may come late in a stream."""
    if not isinstance(error, UnicodeDecodeError) or error.encoding != "utf-8":
        raise error
    text = error.object[error.start : error.end].decode("windows-1252")
    warnings.warn("text that is not UTF-8 was read as windows-1252; see --encoding", stacklevel=1)
    return text, error.end


codecs.register_error("elmx.windows-1252", _as_windows_1252)


def _lines(name: str, stream: Any, declared: str | None) -> Iterator[str]:
    encoding, errors = (declared, "strict") if declared else ("utf-8", "elmx.windows-1252")
    if webencodings.lookup(encoding) is None:
        raise UserError(f"unknown --encoding {quoted(encoding)}; try windows-1252 or utf-16le")
    chunks = iter(lambda: stream.read(_CHUNK_BYTES), b"")
    unfinished = ""
    try:
        for text in webencodings.iter_decode(chunks, encoding, errors)[0]:
            *lines, unfinished = io.StringIO(unfinished + text, newline="")
            if len(unfinished) > MAX_LINE_CHARACTERS:
                raise UserError(f"{name} has a line of over {MAX_LINE_CHARACTERS:,} characters")
            yield from lines
    except UnicodeDecodeError as error:
        raise UserError(
            f"{name} is not {encoding} text (it has the byte 0x{error.object[error.start]:02X}); "
            "name its encoding, such as --encoding shift_jis"
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{name} is not a whole gzip file: {error}") from None
    yield unfinished


def _delimited(
    name: str, lines: Iterator[str], options: ReadOptions, wanted: Collection[str]
) -> Source:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    head = list(islice(lines, HEAD_ROWS))
    if "\0" in head[0]:
        raise UserError(f"{name} has NUL bytes; if it is UTF-16 text, add --encoding utf-16le")
    headers = {}
    for separator in options.separator or ",;\t|":
        # One wrong separator may make a cell too long; the real pass reports real faults.
        with suppress(csv.Error):
            rows = list(csv.reader(head, delimiter=separator, skipinitialspace=True))
            headers[separator] = find_header(rows, wanted)
    if not headers:
        raise UserError(f"{name} has a cell of over {MAX_LINE_CHARACTERS:,} characters")
    if not all(header.merit for header in headers.values()):
        raise UserError(f"{name} is empty")
    separator = max(headers, key=lambda separator: headers[separator].merit)
    records = _records(name, chain(head, lines), separator, skip=headers[separator].index)
    return Source(name, records, separator)


def _records(name: str, lines: Iterator[str], separator: str, skip: int) -> Iterator[Row]:
    # A title may have quotes anywhere, but in the table an unclosed one would swallow rows.
    above = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    list(islice(above, skip))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first_line = above.line_num + 1
    width = 0
    try:
        for cells in reader:
            width = width or len(cells)
            # In a table of one column, "" is how a row with a blank is written.
            yield line, cells if width == 1 or "".join(cells).strip() else ()
            line = first_line + reader.line_num
    except csv.Error as error:
        raise UserError(f"{name}, line {line}: a quote is out of place ({error})") from None


@contextmanager
def _reading(name: str, kind: str) -> Iterator[None]:
    """The readers of binary formats raise errors of many types on a damaged file."""
    try:
        yield
    except (UserError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise UserError(f"{name} is not a readable {kind}: {error}") from None


def _parquet_rows(name: str, stream: Any) -> Iterator[Row]:
    from pyarrow.parquet import ParquetFile

    with _reading(name, "Parquet file"):
        file = ParquetFile(stream)
        names = file.schema_arrow.names
        # pandas stores row numbers under a name of its own.
        used = [i for i, column in enumerate(names) if not column.startswith("__index_level_")]
        yield 0, [names[i] for i in used]
        batches = file.iter_batches(max(1, _PARQUET_BATCH_CELLS // len(names)))
        rows = (zip(*(batch[i].to_pylist() for i in used), strict=True) for batch in batches)
        yield from enumerate(chain.from_iterable(rows), 1)


def _workbook(
    name: str, stream: Any, title: str | None, wanted: Collection[str], stack: ExitStack
) -> Source:
    import openpyxl

    # It warns of the styles and extensions that it would lose in saving, which we never do.
    warnings.filterwarnings("ignore", module="openpyxl")
    with _reading(name, "workbook"):
        if sum(part.file_size for part in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
            raise UserError(f"{name} unpacks to over {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV")
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        stack.enter_context(closing(book))
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if title is not None and title not in sheets:
            raise UserError(f"{name} has no sheet {quoted(title)}; {suggestion(title, sheets)}")
        titles = [title] if title else [t for t in sheets if sheets[t].sheet_state == "visible"]
        heads = {
            t: [row for _, row in islice(_sheet_rows(name, sheets[t]), HEAD_ROWS)] for t in titles
        }
        headers = {t: find_header(head, wanted) for t, head in heads.items()}
        title = max(titles, key=lambda t: headers[t].merit[:1])
    rows = islice(_sheet_rows(name, sheets[title]), headers[title].index, None)
    return Source(f"{name} (sheet {quoted(title)})" if len(sheets) > 1 else name, rows)


def _sheet_rows(name: str, sheet: Any) -> Iterator[Row]:
    with _reading(name, "workbook"):
        # Some programs state too small a size, and rows past it would be lost.
        sheet.reset_dimensions()
        rows: Iterable[Sequence[Any]] = sheet.iter_rows(values_only=True)
        for number, cells in enumerate(rows, 1):
            yield number, cells if any(map(is_filled, cells)) else ()
