"""Open each kind of file with that kind's own reader."""

import gzip
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from elmx.cli._messages import UserError
from elmx.cli._reading.delimited import open_delimited
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.parquet import open_parquet
from elmx.cli._reading.rows import Source
from elmx.cli._reading.workbook import open_workbook


@contextmanager
def open_source(path: str, options: ReadOptions, wanted: Collection[str]) -> Iterator[Source]:
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".bz2", ".xz", ".zst"):
        raise UserError(f"{path}: {suffix} files are not read; use CSV, .gz, .xlsx or .parquet")
    if suffix in (".parquet", ".pq") or (path != "-" and Path(path).is_dir()):
        yield open_parquet(path)
        return
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        if suffix in (".xlsx", ".xlsm"):
            yield open_workbook(path, stream, options.sheet, wanted, stack)
        else:
            stream = gzip.open(stream) if suffix == ".gz" else stream  # noqa: SIM115
            yield open_delimited("standard input" if path == "-" else path, stream, options, wanted)
