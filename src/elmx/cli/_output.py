"""Write files whole or not at all, never over an input, and with text that stays text."""

import csv
import gzip
import io
import os
import re
import shutil
import signal
import stat
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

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
    target = Path(os.path.realpath(path))
    if path.endswith(("/", os.sep)) or (os.path.exists(path) and not target.is_file()):
        raise UserError(f"cannot write {path}: it is a folder or a device, not a file")
    try:
        scratch = tempfile.TemporaryDirectory(prefix=".elmx-", dir=target.parent)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    with _before_termination(scratch.cleanup), scratch as folder:
        temporary = Path(folder, target.name)
        yield temporary
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary)
        temporary.replace(target)


@contextmanager
def _before_termination(clean_up: Callable[[], None]) -> Iterator[None]:
    """Call `clean_up` on `kill` or a closed terminal, which end a process without unwinding it."""

    def terminate(number: int, _: object) -> None:
        try:
            clean_up()
        finally:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    on_main_thread = threading.current_thread() is threading.main_thread()
    # A signal that the caller ignores or handles, as under nohup, stays the caller's.
    taken = [
        number
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP")
        and on_main_thread
        and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in taken:
        signal.signal(number, terminate)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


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
    opener: Any = gzip.open if name.endswith(".gz") else open
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with (
        replacing(path, inputs) as temporary,
        opener(temporary, "wt", encoding="utf-8", newline="") as file,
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


def _identity(path: str, standard: Any) -> tuple[int, int] | None:
    """What all the names of one file share."""
    try:
        status = os.stat(standard.fileno() if path == "-" else path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
