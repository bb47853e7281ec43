"""Rows from CSV, TSV and other delimited text."""

import codecs
import csv
import gzip
import io
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import charset_normalizer
import webencodings

from elmx.cli._messages import UserError, note, quoted
from elmx.cli._reading.header import HEAD_ROWS, Header, find_header
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.rows import Row, Source
from elmx.preprocessing._raw_table import MAX_CELL_CHARACTERS, MAX_COLUMNS, check_width

_CHUNK_BYTES = 1 << 20
# In this order, since UTF-8 can also be read as the last.
_LIKELY_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Browsers' windows-1252, which latin1 names too, also has the five bytes that Python's lacks.
_WINDOWS_1252 = "".join(
    bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256)
)


def open_delimited(name: str, stream: Any, options: ReadOptions, wanted: Collection[str]) -> Source:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    lines = _lines(name, stream, options.encoding)
    head, size = [], 0
    for line in islice(lines, HEAD_ROWS):
        head.append(line)
        if (size := size + len(line)) > MAX_CELL_CHARACTERS:
            break
    if "\0" in head[0]:
        raise UserError(f"{name} has NUL bytes; if it is UTF-16 text, add --encoding utf-16le")
    headers: dict[str, Header] = {}
    widest = 0
    for separator in options.separator or ",;\t|":
        # One wrong separator may make a cell too long; the real pass reports real faults.
        with suppress(csv.Error):
            rows = list(csv.reader(head, delimiter=separator, skipinitialspace=True))
            if (width := max(map(len, rows), default=0)) <= MAX_COLUMNS:
                headers[separator] = find_header(rows, wanted)
            widest = max(widest, width)
    # One long cell may be full of another separator.
    if all(header.merit[-1:] in ((), (1,)) for header in headers.values()):
        check_width(widest, name)
    if not headers:
        raise UserError(f"{name} has a cell of over {MAX_CELL_CHARACTERS:,} characters")
    if not all(header.merit for header in headers.values()):
        raise UserError(f"{name} is empty")
    separator = max(headers, key=lambda separator: headers[separator].merit)
    records = _records(name, chain(head, lines), separator, skip=headers[separator].index)
    return Source(name, records, separator)


def _chunks(stream: Any) -> Iterator[bytes]:
    """Pieces that end between characters, in each likely encoding."""
    while chunk := stream.read(_CHUNK_BYTES):
        ends = [chunk]
        while not ends[-1][-2:].isascii() and len(ends) < _CHUNK_BYTES:
            ends.append(stream.read(2))
        yield b"".join(ends)


def _texts(name: str, chunks: Iterator[bytes], declared: str | None) -> Iterator[str]:
    if declared:
        if (encoding := webencodings.lookup(declared)) is None:
            raise UserError(f"unknown --encoding {quoted(declared)}; try windows-1252 or utf-16le")
        is_1252 = encoding.name == "windows-1252"
        if is_1252:
            encoding = webencodings.Encoding(encoding.name, codecs.lookup("latin-1"))
        texts, used = webencodings.iter_decode(chunks, encoding, "strict")
        # A byte-order mark overrides the flag.
        yield from (
            (t.translate(_WINDOWS_1252) for t in texts) if is_1252 and used is encoding else texts
        )
        return
    for chunk in chunks:
        # All the likely encodings are alike until the first accent, which may come late.
        if chunk.isascii():
            yield chunk.decode()
            continue
        # Tables are full of symbols, so no reading is to be refused for looking untidy.
        matches = charset_normalizer.from_bytes(
            chunk, cp_isolation=_LIKELY_ENCODINGS, threshold=1e9, preemptive_behaviour=False
        )
        match = min(matches, key=lambda m: _LIKELY_ENCODINGS.index(m.encoding), default=None)
        if match is None:
            raise UserError(
                f"{name} is not UTF-8, UTF-16 or windows-1252 text; name its encoding, such as "
                "--encoding shift_jis"
            )
        if match.encoding == "cp1252":
            note(f"warning: {name} is not UTF-8, and is read as windows-1252; see --encoding")
        encoding = "utf-8-sig" if match.encoding == "utf_8" else match.encoding
        yield from codecs.iterdecode(chain([chunk], chunks), encoding)


def _lines(name: str, stream: Any, declared: str | None) -> Iterator[str]:
    unfinished = ""
    try:
        for text in _texts(name, _chunks(stream), declared):
            *lines, unfinished = (
                io.StringIO(unfinished + text, newline="") if text else [unfinished]
            )
            if len(unfinished) > MAX_CELL_CHARACTERS:
                raise UserError(f"{name} has a line of over {MAX_CELL_CHARACTERS:,} characters")
            yield from lines
    except UnicodeDecodeError as error:
        raise UserError(
            f"{name} is not {declared or error.encoding} text throughout (it has the byte "
            f"0x{error.object[error.start]:02X}); name its encoding with --encoding"
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{name} is not a whole gzip file: {error}") from None
    yield unfinished


def _records(name: str, lines: Iterator[str], separator: str, skip: int) -> Iterator[Row]:
    # A title may have quotes anywhere, but in the table an unclosed one would swallow rows.
    above = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    list(islice(above, skip))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first_line = above.line_num + 1
    width = 0
    try:
        for cells in reader:
            width, next_line = width or len(cells), first_line + reader.line_num
            if next_line > line + 1 and _are_swallowed_rows(cells, separator, width):
                raise csv.Error(f"it joins the rows up to line {next_line - 1}")
            # In a table of one column, "" is how a row with a blank is written.
            yield line, cells if width == 1 or any(map(str.strip, cells)) else ()
            line = next_line
    except csv.Error as error:
        if "field limit" in str(error):
            raise UserError(
                f"{name}, line {line}: a cell has over {MAX_CELL_CHARACTERS:,} characters, or a "
                "quote is not closed"
            ) from None
        raise UserError(
            f'{name}, line {line}: a quote is out of place ({error}); write a lone " as """"'
        ) from None


def _are_swallowed_rows(cells: list[str], separator: str, width: int) -> bool:
    """Whether a cell of several lines is more likely whole rows, between two stray quotes."""
    lines = io.StringIO(separator.join(cells), newline="")
    if any(line.count(separator) != width - 1 for line in lines if line.strip("\r\n")):
        return False
    # Prose has commas anywhere, but no tabs.
    edges = (separator, "\r", "\n")
    return (separator == "\t" and width > 1) or any(
        cell.startswith(edges) and cell.endswith(edges) and cell.strip() for cell in cells
    )
