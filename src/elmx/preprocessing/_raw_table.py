"""One way to get the cells of frames, arrays and records."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from sklearn.utils import check_array

from elmx._typing import Floats, Indices
from elmx._utils.feature_names import as_frame, is_records, record_names
from elmx._utils.text import quoted
from elmx._utils.validation import unmasked
from elmx.preprocessing._cells.labels import label_of

MAX_COLUMNS = 100_000
MAX_CELL_CHARACTERS = 10_000_000
# Up to this many rows, getting at a frame's column costs more than copying it.
_FEW_ROWS = 8192
_FEWEST_ROWS_FOR_ARROW = 200


@dataclass(frozen=True)
class Cells:
    """A column as an array of one type, or as `codes` into a list of its distinct values.

    `levels` are those of an ordered categorical, in order, and `zone` is that of an array of times.
    """

    name: str
    values: Any
    codes: Indices | None = None
    declared_categorical: bool = False
    levels: Sequence[Any] = ()
    zone: str = ""

    def factorized(self) -> tuple[Sequence[Any], Indices]:
        """The distinct values, and each row's index among them."""
        if self.codes is not None:
            return self.values, self.codes
        if self.values.dtype.kind == "f":
            refuse_infinity(self.values, self.name)
        values, codes = np.unique(self.values, return_inverse=True)
        return list(values), codes

    @cached_property
    def texts(self) -> tuple[list[str], Indices]:
        """The distinct cells as text, "" for a blank, and each row's index among them."""
        values, codes = self.factorized()
        texts = [value if type(value) is str else label_of(value) for value in values]
        if len(set(texts)) == len(texts):
            return texts, codes
        texts, merged = _factorized(self.name, texts)
        return texts, merged[codes]


class RawTable:
    """A frame, a 2-D array or a list of records, read a column at a time and never copied whole.

    `names` orders the columns of records.
    """

    def __init__(self, X: Any, names: list[str] | None = None) -> None:
        if nw.dependencies.is_polars_lazyframe(X):
            raise TypeError("X is a Polars LazyFrame. Call its collect() first.")
        if type(X) is dict:
            raise TypeError("X is a dict. Pass a frame, or a list with a dict for each row.")
        if len(getattr(X, "shape", ())) == 2:
            check_width(X.shape[1], "X")
        self._frame, self.is_records = as_frame(X), is_records(X)
        self.is_frame = self._frame is not None
        if self._frame is not None:
            self._keys, X = self._frame.columns, self._frame.to_native()
            self.names = list(map(str, self._keys))
        elif self.is_records:
            self.names = names or record_names(X)
        else:
            X = check_array(_keep_cell_types(unmasked(X)), dtype=None, ensure_all_finite=False)
            self.names = [f"x{index}" for index in range(X.shape[1])]
        self.data, self.n_rows = X, len(X)
        check_width(len(self.names), "X")
        if not (self.n_rows and self.names):
            shape = (self.n_rows, len(self.names))
            raise ValueError(f"X needs at least one row and one column, but has shape {shape}.")

    def rows(self, start: int, stop: int) -> Any:
        """A range of rows, in the table's own type."""
        return self.data[start:stop] if self._frame is None else self._frame[start:stop].to_native()

    def part(self, rows: slice) -> RawTable:
        start, stop, _ = rows.indices(self.n_rows)
        is_whole = stop - start == self.n_rows
        return self if is_whole else RawTable(self.rows(start, stop), self.names)

    def column(self, index: int) -> Cells:
        name = self.names[index]
        if self._frame is not None:
            return _series_cells(name, self._frame.get_column(self._keys[index]))
        if self.is_records:
            return listed_cells(name, [record.get(name) for record in self.data])
        return _array_cells(name, self.data[:, index])

    def plain_numbers(self, indices: Sequence[int]) -> dict[int, Floats]:
        """Those of the columns that are finite numbers or blanks, if they are quicker together."""
        if self.n_rows > _FEW_ROWS or len(indices) < 8 or self.is_records:
            return {}
        if self._frame is None:
            block = self.data[:, indices]
        else:
            dtypes = list(self._frame.schema.values())
            indices = [i for i in indices if dtypes[i].is_float() or dtypes[i].is_integer()]
            block = self._frame[:, indices].to_numpy() if indices else np.empty(0, object)
        if block.dtype.kind not in "iuf" or np.isinf(block).any():
            return {}
        return dict(zip(indices, np.array(block.T, np.float64, order="C"), strict=True))


def check_width(n_columns: int, name: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"{name} has {n_columns:,} columns, and a raw table may have {MAX_COLUMNS:,}. "
            "Are its rows and columns swapped?"
        )


def refuse_infinity(values: Any, name: str) -> None:
    if np.isinf(values).any():
        raise ValueError(f"Input X contains infinity, in column {quoted(name)}.")


def listed_cells(name: str, values: Sequence[Any]) -> Cells:
    if set(map(type, values)) <= {float, type(None)}:
        return Cells(name, np.array(values, np.float64))
    return _checked(Cells(name, *_factorized(name, values)))


def _keep_cell_types(X: Any) -> Any:
    """Stop NumPy from turning every cell of a list into text because one of them is text."""
    if isinstance(X, list | tuple):
        cells = np.array(X, dtype=object)
        if any(issubclass(kind, str | bytes) for kind in set(map(type, cells.flat))):
            return cells
    return X


def _array_cells(name: str, values: Any) -> Cells:
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, in column {quoted(name)}.")
    if values.dtype.kind in "biufmM":
        return Cells(name, values)
    return listed_cells(name, values.tolist())


def _series_cells(name: str, series: nw.Series[Any]) -> Cells:
    dtype = series.dtype
    if dtype.is_nested():
        raise _nested_cells_error(name)
    if isinstance(dtype, nw.String | nw.Categorical | nw.Enum):
        is_text = isinstance(dtype, nw.String)
        cells = _arrow_cells(name, series, is_text) or listed_cells(name, series.to_list())
        if is_text:
            return cells
        levels = dtype.categories if isinstance(dtype, nw.Enum) else cells.levels
        return replace(cells, declared_categorical=True, levels=levels)
    if isinstance(dtype, nw.Time | nw.Decimal):
        return listed_cells(name, series.to_list())
    values = series.to_numpy()
    # A blank turns integers into floats, which cannot hold long codes.
    if dtype.is_integer() and values.dtype.kind == "f" and (np.abs(values) >= 2**53).any():
        return listed_cells(name, series.to_list())
    cells = _array_cells(name, values)
    zone = getattr(dtype, "time_zone", None)
    return cells if zone is None else replace(cells, zone=str(zone))


def _arrow_cells(name: str, series: nw.Series[Any], is_text: bool) -> Cells | None:
    """Arrow finds the distinct cells several times faster than Python, but is not required."""
    if "pyarrow" not in sys.modules or (is_text and len(series) < _FEWEST_ROWS_FOR_ARROW):
        return None
    try:
        array = series.to_arrow().dictionary_encode()
        array = array.combine_chunks() if hasattr(array, "chunks") else array
    except (TypeError, ValueError, NotImplementedError):  # Objects of mixed types.
        return None
    distinct, indices = array.dictionary, array.indices
    if hasattr(distinct.type, "extension_name"):  # Intervals and periods are known by their text.
        return None
    levels = distinct.to_pylist() if array.type.ordered else ()
    if not is_text:  # Some categories may not occur.
        used = indices.dictionary_encode()
        distinct, indices = distinct.take(used.dictionary), used.indices
    values = distinct.to_pylist()
    if indices.null_count:
        indices = indices.fill_null(len(values))
        values.append(None)
    cells = Cells(name, values, indices.to_numpy().astype(np.intp), levels=levels)
    return cells if distinct.get_total_buffer_size() <= MAX_CELL_CHARACTERS else _checked(cells)


def _factorized(name: str, values: Sequence[Any]) -> tuple[list[Any], Indices]:
    try:
        index = dict.fromkeys(values, 0)
    except TypeError:
        raise _nested_cells_error(name) from None
    index = dict(zip(index, range(len(index)), strict=True))
    codes = np.fromiter(map(index.__getitem__, values), np.intp, len(values))
    distinct = list(index)
    # Each NaN is an object of its own, and equal to no other.
    if len(nans := [i for i, v in enumerate(distinct) if isinstance(v, float) and v != v]) > 1:
        keep = np.ones(len(distinct), bool)
        keep[nans[1:]] = False
        merged = np.where(keep, np.cumsum(keep) - 1, nans[0])
        return [distinct[i] for i in np.flatnonzero(keep)], merged[codes]
    return distinct, codes


def _checked(cells: Cells) -> Cells:
    sizes = (len(value) for value in cells.values if isinstance(value, str | bytes))
    if (longest := max(sizes, default=0)) > MAX_CELL_CHARACTERS:
        raise ValueError(
            f"Column {quoted(cells.name)} has a cell of {longest:,} characters, and a cell may "
            f"have {MAX_CELL_CHARACTERS:,}. Shorten it, or leave the column out."
        )
    return cells


def _nested_cells_error(name: str) -> TypeError:
    return TypeError(
        f"Column {quoted(name)} holds lists or other containers. "
        "Each cell must be a string, a number, a boolean or a date."
    )
