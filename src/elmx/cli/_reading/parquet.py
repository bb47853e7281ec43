"""Rows from a Parquet file, or from a folder of them."""

import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from elmx.cli._messages import UserError, listed, quoted
from elmx.cli._reading.rows import Source, reading
from elmx.preprocessing._raw_table import MAX_CELL_CHARACTERS

_BATCH_CELLS = 100_000
_BATCH_BYTES = 1 << 23
# Repeated text is stored once, so a file's own sizes can understate a batch.
_MOST_BATCH_ROWS = 512
_BUFFER_BYTES = 1 << 20
_BYTES_PER_CHARACTER = 4


def open_parquet(path: str) -> Source:
    skipped: set[int] = set()
    categorical: dict[int, Sequence[Any] | None] = {}
    rows = enumerate(_rows(path, _files(Path(path)), skipped, categorical))
    return Source(path, rows, None, skipped, categorical)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        path.stat()
        return [path]
    # Spark and others keep their own files under names that start with _ or a point.
    files = [
        file
        for file in path.rglob("*")
        if file.is_file()
        and (file.suffix.lower() in (".parquet", ".pq") or path.suffix == ".parquet")
        and not any(part.startswith(("_", ".")) for part in file.relative_to(path).parts)
    ]
    if not files:
        raise UserError(f"{path} is a folder with no .parquet files")
    # Dask writes part.2 before part.10.
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def _rows(
    path: str, files: list[Path], skipped: set[int], categorical: dict[int, Sequence[Any] | None]
) -> Iterator[Sequence[Any]]:
    from pyarrow.parquet import ParquetFile

    header: list[str] = []
    for name in files:
        with reading(str(name), "Parquet file"):
            # This makes pandas register its periods and intervals with Arrow.
            pa.array(pd.PeriodIndex([], freq="D").array)
            file = ParquetFile(name, pre_buffer=False, buffer_size=_BUFFER_BYTES)
            # pandas stores row numbers under a name of its own.
            stored = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
            keys = {k: v for k, v in _partition_keys(name, path) if k not in stored}
            if not header:
                header = [*stored, *keys]
                yield header
            elif differences := set(header).symmetric_difference([*stored, *keys]):
                raise UserError(f"{name} and {files[0]} differ in columns: {listed(differences)}")
            needed = [n for p, n in enumerate(header) if p not in skipped and n not in keys]
            with file:
                for batch in file.iter_batches(
                    _batch_rows(str(name), file, needed), columns=needed
                ):
                    if not categorical:
                        categorical.update(_declared(file, batch, header))
                    yield from _batch_cells(batch, header, keys)


def _partition_keys(file: Path, folder: str) -> Iterator[tuple[str, str | None]]:
    """The columns that are written in the names of folders, as in year=2024."""
    for part in file.relative_to(folder).parts[:-1]:
        key, equals, value = map(unquote, part.partition("="))
        if equals:
            yield key, None if value == "__HIVE_DEFAULT_PARTITION__" else value


def _batch_rows(name: str, file: Any, needed: list[str]) -> int:
    wanted, row_bytes = set(needed), 1.0
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        chunks = map(group.column, range(group.num_columns))
        sizes = {
            chunk.path_in_schema: chunk.total_uncompressed_size / max(group.num_rows, 1)
            for chunk in chunks
            if chunk.path_in_schema in wanted
        }
        for column, size in sizes.items():
            if size > _BYTES_PER_CHARACTER * MAX_CELL_CHARACTERS:
                raise UserError(
                    f"{name} has a cell of over {MAX_CELL_CHARACTERS:,} characters, in column "
                    f"{quoted(column)}"
                )
        row_bytes = max(row_bytes, sum(sizes.values()))
    rows = min(_MOST_BATCH_ROWS, _BATCH_BYTES / row_bytes, _BATCH_CELLS / max(len(needed), 1))
    return max(1, int(rows))


def _declared(file: Any, batch: Any, header: list[str]) -> dict[int, Sequence[Any] | None]:
    declared: dict[str, Sequence[Any] | None] = {}
    # Arrow restores only categories of text. Of others, pandas leaves a note.
    for column in (file.schema_arrow.pandas_metadata or {}).get("columns", ()):
        if column["pandas_type"] == "categorical":
            declared[column["field_name"]] = () if column["metadata"]["ordered"] else None
    for name, array in zip(batch.schema.names, batch.columns, strict=True):
        if pa.types.is_dictionary(array.type):
            declared[name] = array.dictionary.to_pylist() if array.type.ordered else None
    return {position: declared[name] for position, name in enumerate(header) if name in declared}


def _batch_cells(batch: Any, header: list[str], keys: dict[str, Any]) -> Iterator[Sequence[Any]]:
    cells = dict(zip(batch.schema.names, map(_cells, batch.columns), strict=True))
    columns = (cells[n] if n in cells else repeat(keys.get(n), len(batch)) for n in header)
    return zip(*columns, strict=True)


def _cells(array: Any) -> list[Any]:
    if not getattr(array.type, "extension_name", "").startswith("pandas."):
        return array.to_pylist()
    values = array.type.to_pandas_dtype().__from_arrow__(array)
    return [None if pd.isna(value) else getattr(value, "start_time", value) for value in values]
