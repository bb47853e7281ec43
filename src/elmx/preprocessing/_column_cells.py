"""One column of a table: an array of one type, or its distinct cells and each row's among them."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from elmx._typing import Floats, Indices
from elmx._utils.text import quoted
from elmx.preprocessing._cells.labels import label_of

MAX_CELL_CHARACTERS = 10_000_000
_FEWEST_ROWS_FOR_ARROW = 200


class Cells:
    """`values` is an array of one type or, with `codes` into it, a list of distinct objects.

    `levels` are those of an ordered categorical, in order, and `zone` is that of an array of times.
    Where those came as text, `offsets` has how far each one's clock is ahead of UTC.
    """

    declared_categorical = False
    levels: Sequence[Any] = ()
    zone = ""
    offsets: Floats | None = None

    def __init__(
        self, name: str, values: Any, codes: Indices | None = None, zone: str = ""
    ) -> None:
        self.name, self.values, self.codes, self.zone = name, values, codes, zone

    @property
    def is_typed(self) -> bool:
        return self.codes is None

    @cached_property
    def counts(self) -> Indices:
        """The rows of each distinct cell."""
        values, codes = self.factorized()
        return np.bincount(codes, minlength=len(values))

    def factorized(self) -> tuple[Sequence[Any], Indices]:
        """The distinct values, and each row's index among them."""
        if self.codes is not None:
            return self.values, self.codes
        if self.values.dtype.kind == "f" and np.isinf(self.values).any():
            raise infinity_error(self.name)
        values, codes = np.unique(self.values, return_inverse=True)
        return list(values), codes

    def as_objects(self) -> Cells:
        return Cells(self.name, *self.factorized()) if self.is_typed else self

    def sample(self, size: int) -> Sequence[Any]:
        """Some cells from all over a column of objects."""
        return () if self.is_typed else self.values[:: len(self.values) // size + 1]

    @cached_property
    def texts(self) -> tuple[list[str], Indices]:
        """The distinct cells as text, "" for a blank, and each row's index among them."""
        values, codes = self.factorized()
        texts = [value if type(value) is str else label_of(value) for value in values]
        # Distinct strings are distinct labels.
        if all(map(operator.is_, texts, values)) or len(set(texts)) == len(texts):
            return texts, codes
        texts, merged = factorized(self.name, texts)
        return texts, merged[codes]


class _ArrowStrings(Sequence[Any]):
    """The cells become Python strings when they are run through. Identifiers are only sampled."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self._listed: list[Any] = []

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, index: Any) -> Any:
        if self._listed:
            return self._listed[index]
        found = self._array[index]
        return found.to_pylist() if isinstance(index, slice) else found.as_py()

    def __iter__(self) -> Iterator[Any]:
        self._listed = self._listed or self._array.to_numpy(zero_copy_only=False).tolist()
        return iter(self._listed)


class TextCells(Cells):
    """Text that Arrow holds. Its distinct cells are found only if they are asked for.

    `cleaned` trims an array, and finds its blanks. It is applied to as few cells as will do.
    """

    def __init__(
        self, name: str, text: Any, cleaned: Callable[[Any], Any] = lambda same: same
    ) -> None:
        self.name, self.text, self.cleaned = name, text, cleaned

    @property
    def is_typed(self) -> bool:
        return False

    @cached_property
    def distinct(self) -> tuple[Any, Indices]:
        """An Arrow array, and each row's index in it."""
        encoded = _in_one_piece(self.text.dictionary_encode(null_encoding="encode"))
        cells, rows = self.cleaned(encoded.dictionary), encoded.indices.to_numpy().astype(np.intp)
        if cells.equals(encoded.dictionary):
            return cells, rows
        merged = cells.dictionary_encode(null_encoding="encode")
        return merged.dictionary, merged.indices.to_numpy().astype(np.intp)[rows]

    @cached_property
    def values(self) -> Sequence[Any]:
        import pyarrow.compute as pc

        cells = self.distinct[0]
        if cells.nbytes > MAX_CELL_CHARACTERS:
            _check_length(self.name, pc.max(pc.utf8_length(cells)).as_py() or 0)
        return _ArrowStrings(cells)

    @cached_property
    def codes(self) -> Indices | None:  # type: ignore[override]
        return self.distinct[1]

    def sample(self, size: int) -> Sequence[Any]:
        import pyarrow as pa

        rows = range(0, len(self.text), len(self.text) // size + 1)
        cells = pa.array([self.text[row].as_py() for row in rows], self.text.type)
        return self.cleaned(cells).drop_null().unique().to_pylist()


def infinity_error(name: str) -> ValueError:
    return ValueError(f"Input X contains infinity, in column {quoted(name)}.")


def listed_cells(name: str, values: Sequence[Any]) -> Cells:
    if set(map(type, values)) <= {float, type(None)}:
        return Cells(name, np.array(values, np.float64))
    return _checked(Cells(name, *factorized(name, values)))


def array_cells(name: str, values: Any, zone: str = "") -> Cells:
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, in column {quoted(name)}.")
    if values.dtype.kind in "biufmM":
        return Cells(name, values, zone=zone)
    return listed_cells(name, values.tolist())


def series_cells(name: str, series: nw.Series[Any]) -> Cells:
    dtype = series.dtype
    if dtype.is_nested():
        raise _nested_cells_error(name)
    if isinstance(dtype, nw.String):
        return _text_cells(name, series) or listed_cells(name, series.to_list())
    if isinstance(dtype, nw.Categorical | nw.Enum):
        cells = _category_cells(name, series) or listed_cells(name, series.to_list())
        cells.declared_categorical = True
        if isinstance(dtype, nw.Enum):
            cells.levels = dtype.categories
        return cells
    # NumPy has no such types.
    if isinstance(dtype, nw.Time | nw.Decimal | nw.Int128 | nw.UInt128):
        return listed_cells(name, series.to_list())
    values = series.to_numpy()
    # A blank turns integers into floats, which cannot hold long codes.
    if dtype.is_integer() and values.dtype.kind == "f" and (np.abs(values) >= 2**53).any():
        return listed_cells(name, series.to_list())
    return array_cells(name, values, str(getattr(dtype, "time_zone", None) or ""))


def factorized(name: str, values: Sequence[Any]) -> tuple[list[Any], Indices]:
    """The distinct objects, and each row's index among them."""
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


def _text_cells(name: str, series: nw.Series[Any]) -> Cells | None:
    """Arrow finds the distinct cells several times faster than Python, but is not required."""
    if (pa := sys.modules.get("pyarrow")) is None or len(series) < _FEWEST_ROWS_FOR_ARROW:
        return None
    native = series.to_native()
    try:
        # narwhals judges pandas' objects by the first hundred, and Arrow would convert the others.
        is_objects = getattr(native, "dtype", None) is np.dtype(object)
        text = pa.array(native, pa.large_string()) if is_objects else series.to_arrow()
        return TextCells(name, text if text.type == pa.string() else text.cast(pa.large_string()))
    except (TypeError, ValueError, NotImplementedError):
        return None


def _category_cells(name: str, series: nw.Series[Any]) -> Cells | None:
    if sys.modules.get("pyarrow") is None:
        return None
    try:
        array = _in_one_piece(series.to_arrow())
    except (TypeError, ValueError, NotImplementedError):  # Objects of mixed types.
        return None
    if hasattr(array.dictionary.type, "extension_name"):  # Intervals and periods go by their text.
        return None
    # Some categories may not occur.
    used, labels = array.indices.dictionary_encode(null_encoding="encode"), array.dictionary
    if labels.type == "string_view":  # Arrow cannot `take` from these.
        known = labels.to_pylist()
        values = [None if index is None else known[index] for index in used.dictionary.to_pylist()]
    else:
        values = labels.take(used.dictionary).to_pylist()
    cells = Cells(name, values, used.indices.to_numpy().astype(np.intp))
    cells.levels = labels.to_pylist() if array.type.ordered else ()
    return cells if labels.get_total_buffer_size() <= MAX_CELL_CHARACTERS else _checked(cells)


def _in_one_piece(array: Any) -> Any:
    return array.combine_chunks() if hasattr(array, "chunks") else array


def _checked(cells: Cells) -> Cells:
    sizes = (len(value) for value in cells.values if isinstance(value, str | bytes))
    _check_length(cells.name, max(sizes, default=0))
    return cells


def _check_length(name: str, longest: int) -> None:
    if longest > MAX_CELL_CHARACTERS:
        raise ValueError(
            f"Column {quoted(name)} has a cell of {longest:,} characters, and a cell may "
            f"have {MAX_CELL_CHARACTERS:,}. Shorten it, or leave the column out."
        )


def _nested_cells_error(name: str) -> TypeError:
    return TypeError(
        f"Column {quoted(name)} holds lists or other containers. "
        "Each cell must be a string, a number, a boolean or a date."
    )
