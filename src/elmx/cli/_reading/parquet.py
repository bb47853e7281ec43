"""Rows from a Parquet file, or from a folder of them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.parquet import ParquetFile

from elmx.cli._messages import UserError, listed
from elmx.cli._reading.rows import BATCH_CELLS, Source, reading
from elmx.preprocessing._column_cells import MAX_CELL_CHARACTERS

_BATCH_BYTES = 1 << 24


def open_parquet(path: str) -> Source:
    def read(positions: list[int]) -> Iterator[pd.DataFrame]:
        row = 1
        for file in files:
            for frame in _batches(file, {p: header[p] for p in positions}, keys[file], stored):
                yield frame.set_axis(range(row, row := row + len(frame)))

    files = _files(Path(path))
    with reading(path, "Parquet file"):
        # This makes pandas register its periods and intervals with Arrow.
        pa.array(pd.PeriodIndex([], freq="D").array)
        stored = _names(ParquetFile(files[0]))
        # Columns may be written in the names of folders, as in year=2024.
        folders = [f"/{Path(file).relative_to(path).as_posix()}" for file in files]
        names = dict.fromkeys(re.findall(r"/([^/=]+)=(?=.*/)", folders[0]))
        hive = ds.HivePartitioning(pa.schema((n, pa.string()) for n in names if n not in stored))
        parsed = (ds.get_partition_keys(hive.parse(folder)) for folder in folders)
        keys = dict(zip(files, parsed, strict=True))
    header = [*stored, *hive.schema.names]
    return Source(path, header, read, "columns")


def _files(path: Path) -> list[str]:
    if not path.is_dir():
        path.stat()
        return [str(path)]
    # Arrow passes over the files that Spark and others keep under names with _ or a point in front.
    files = ds.dataset(path, pa.schema([])).files
    if path.suffix != ".parquet":
        files = [file for file in files if file.lower().endswith((".parquet", ".pq"))]
    if not files:
        raise UserError(f"{path} is a folder with no .parquet files")
    # Dask writes part.2 before part.10.
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file))


def _names(file: ParquetFile) -> list[str]:
    """Without the row numbers that pandas stores."""
    return [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]


def _batches(
    path: str, needed: dict[int, str], keys: dict[str, Any], stored: list[str]
) -> Iterator[pd.DataFrame]:
    with (
        reading(path, "Parquet file"),
        ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file,
    ):
        if differences := set(stored).symmetric_difference(_names(file)):
            raise UserError(f"{path} and the first file differ in columns: {listed(differences)}")
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        row_bytes = max(
            (group.total_byte_size // (group.num_rows or 1) for group in groups), default=0
        )
        if row_bytes > 4 * MAX_CELL_CHARACTERS:
            raise UserError(f"{path} has a row of over {MAX_CELL_CHARACTERS:,} characters")
        n_rows = min(BATCH_CELLS // len(needed), _BATCH_BYTES // (row_bytes + 1)) + 1
        described = (file.schema_arrow.pandas_metadata or {}).get("columns", ())
        by_name = {column["field_name"]: column for column in described}
        for batch in file.iter_batches(n_rows, columns=[n for n in needed.values() if n in stored]):
            yield pd.DataFrame(
                {
                    position: pd.arrays.ArrowExtensionArray(
                        _column(batch[name], by_name.get(name, {}))
                        if name in stored
                        else pa.repeat(pa.scalar(keys.get(name), pa.string()), len(batch))
                    )
                    for position, name in needed.items()
                }
            )


def _column(array: pa.Array, described: dict[str, Any]) -> pa.Array:
    """`described` is what pandas has noted of it."""
    if getattr(array.type, "extension_name", "").startswith("pandas."):
        values = array.type.to_pandas_dtype().__from_arrow__(array)
        is_period = hasattr(values, "start_time")
        array = pa.array(values.start_time if is_period else pd.array(values, "string"))
    elif array.type.num_fields or array.type == "string_view":
        array = pa.array(None if cell is None else str(cell) for cell in array.to_pylist())
    # Arrow restores only categories of text.
    if described.get("pandas_type") == "categorical" and not pa.types.is_dictionary(array.type):
        encoded, ordered = array.dictionary_encode(), described["metadata"]["ordered"]
        return pa.DictionaryArray.from_arrays(encoded.indices, encoded.dictionary, ordered=ordered)
    return array
