"""Open each kind of file with that kind's own reader, and refuse the other formats by name."""

import gzip
import re
import sys
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from elmx.cli._messages import UserError
from elmx.cli._reading.delimited import open_delimited
from elmx.cli._reading.json_lines import open_json_lines
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.parquet import open_parquet
from elmx.cli._reading.rows import Source
from elmx.cli._reading.workbook import open_workbook

_OTHER_FORMAT = re.compile(
    r"\.(xlsb?|ods|numbers|zip|bz2|xz|zst|7z|rar|tar|tgz|feather|arrow|orc|avro|h5|hdf5|np[yz]|pkl"
    r"|pickle|mat|sav|dta|sas7bdat|xpt|rds|rda|rdata|db|sqlite3?|duckdb|mdb|accdb|dbf|sql|arff"
    r"|libsvm|xml|html?|ya?ml|toml|md|pdf|docx)"
)


def open_source(
    path: str, options: ReadOptions, wanted: Collection[str], stack: ExitStack
) -> Source:
    unpacked, is_gzip = re.subn(r"\.gz(ip)?$", "", path.lower())
    suffix = Path(unpacked).suffix
    if suffix in (".parquet", ".pq") or (path != "-" and Path(path).is_dir()):
        return open_parquet(path)
    if _OTHER_FORMAT.fullmatch(suffix):
        raise UserError(
            f"{path}: {suffix} files are not read; convert it from {suffix[1:].upper()} to CSV, "
            "JSON Lines, .xlsx or Parquet"
        )
    stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    if suffix in (".xlsx", ".xlsm"):
        return open_workbook(path, stream, options.sheet, wanted, stack)
    if is_gzip:
        stream = gzip.GzipFile(fileobj=stream)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return open_json_lines(path, stream, options.encoding)
    return open_delimited("standard input" if path == "-" else path, stream, options, wanted)
