"""Write files whole or not at all, never over an input, and with text that stays text."""

import csv
import gzip
import io
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from elmx._utils import files
from elmx.cli._messages import UserError

_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"\s*[+-][.,]?\d[\d.,]*([eE][+-]?\d+)?%?\s*", re.ASCII)


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return "'" + cell if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell


@contextmanager
def replacing(path: str, inputs: Iterable[str]) -> Iterator[Path]:
    """A temporary path, whose file takes the place of `path` if the block succeeds."""
    if path == "-":
        raise UserError("this output needs a file name, and cannot go to standard output")
    _refuse_overwriting(path, inputs)
    with ExitStack() as stack:
        try:
            draft = stack.enter_context(files.replacing(path))
        except OSError as error:
            raise UserError(f"cannot write {path}: {error.strerror}") from None
        yield draft


@contextmanager
def csv_writer(path: str, inputs: Iterable[str]) -> Iterator[Any]:
    """A writer to standard output, for "-", or to a file in the form that its name asks for."""
    if path == "-":
        _refuse_overwriting(path, inputs)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield csv.writer(_LineFeeds(sys.stdout))
        return
    name = path.lower()
    if name.endswith((".xlsx", ".xls", ".parquet")):
        raise UserError(f"cannot write {path}: the output is text; name it .csv, .tsv or .csv.gz")
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with (
        replacing(path, inputs) as draft,
        draft.open("wb") as raw,
        # gzip records a name, which must not be the draft's.
        gzip.GzipFile(path, "wb", fileobj=raw) if name.endswith(".gz") else raw as binary,
        io.TextIOWrapper(binary, encoding="utf-8", newline="") as file,
    ):
        yield csv.writer(_LineFeeds(file), delimiter=separator)


class _LineFeeds:
    """Ends rows with LF. Given that ending itself, `csv` leaves a CR in a cell unquoted."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def write(self, row: str) -> None:
        self._file.write(row.removesuffix("\r\n") + "\n")


def _refuse_overwriting(path: str, inputs: Iterable[str]) -> None:
    written = _identity(path, sys.stdout)
    for name in inputs:
        if written and written == _identity(name, sys.stdin):
            shown = "on standard input" if name == "-" else name
            raise UserError(f"the output would overwrite the input {shown}; choose another file")


def _identity(path: str, standard: Any) -> object:
    """What all the names of one file share."""
    try:
        status = os.stat(standard.fileno() if path == "-" else path)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    if status.st_ino:
        return status.st_dev, status.st_ino
    # Some network drives on Windows number no files.
    return None if path == "-" else os.path.normcase(os.path.realpath(path))
