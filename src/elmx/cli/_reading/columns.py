"""What the command line knows of a column, and its cells without a file's padding and blanks."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from elmx._typing import Indices
from elmx.cli._messages import UserError
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.workbook import UnsavedFormula
from elmx.preprocessing._cells.blanks import NULL_MARKS
from elmx.preprocessing._cells.numbers import parse_number
from elmx.preprocessing._column_cells import Cells, TextCells, listed_cells, series_cells

# The command line's word for each kind of column.
TYPES = {"numeric": "number", "date": "date", "boolean": "boolean", "text": "category"}
KINDS = {type: kind for kind, type in TYPES.items()}


@dataclass(frozen=True)
class Column:
    """`unit`, `zone` and `largest` are as in `CellFormat`."""

    name: str
    type: str
    unit: str | None = ""
    zone: str | None = None
    largest: float | None = None


def blank_words(*options: ReadOptions) -> frozenset[str]:
    """The usual words for a blank, changed by each set of options in turn."""
    words = NULL_MARKS
    for flags in options:
        words = words.union(map(str.strip, flags.blank)).difference(flags.not_blank)
    return words | {""}


def file_cells(name: str, column: pd.Series, blanks: Collection[str]) -> Cells:
    numbers = {number for word in blanks if (number := parse_number(word)[0]) == number}
    if not isinstance(column.dtype, pd.ArrowDtype):
        return listed_cells(name, [_cell(cell, blanks, numbers) for cell in column.tolist()])
    array = pa.table({name: column.array})[0]
    if array.type in (pa.string(), pa.large_string()):
        clean = partial(cleaned, blanks=blanks)
        # A number that stands for a blank must go before anything can read it.
        return TextCells(name, clean(array) if numbers else array, clean)
    cells = series_cells(name, nw.from_native(array, series_only=True))
    if numbers and cells.is_typed and cells.values.dtype.kind in "iuf":
        return Cells(name, np.where(np.isin(cells.values, list(numbers)), np.nan, cells.values))
    return cells


def cleaned(text: Any, blanks: Collection[str]) -> Any:
    trimmed = pc.utf8_trim_whitespace(text)
    is_blank = pc.is_in(trimmed, pa.array(list(blanks), text.type))
    return pc.if_else(is_blank, None, trimmed) if pc.any(is_blank).as_py() else trimmed


def as_categories(labels: pa.Array, rows: Indices) -> Any:
    """A null label is a blank."""
    indices = pa.array(rows, pa.int32(), mask=np.asarray(labels.is_null())[rows])
    array = pa.DictionaryArray.from_arrays(indices, labels.fill_null(""))
    return pd.arrays.ArrowExtensionArray(array)


def _cell(cell: Any, blanks: Collection[str], numbers: set[float]) -> Any:
    if isinstance(cell, UnsavedFormula):
        raise UserError(cell.message)
    if isinstance(cell, str):
        return None if cell.strip() in blanks else cell.strip()
    return None if type(cell) in (int, float) and cell in numbers else cell
