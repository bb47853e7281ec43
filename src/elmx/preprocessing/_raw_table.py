"""One way to get the cells of frames, arrays and records."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_array

from elmx._typing import Floats
from elmx._utils.feature_names import as_frame, is_records, record_names
from elmx._utils.validation import unmasked
from elmx.preprocessing._column_cells import Cells, array_cells, listed_cells, series_cells

MAX_COLUMNS = 100_000
# Up to this many rows, getting at a frame's column costs more than copying it.
_FEW_ROWS = 8192


class RawTable:
    """A frame, a 2-D array or a list of records, read a column at a time and never copied whole.

    `names` orders the columns of records.
    """

    def __init__(self, X: Any, names: list[str] | None = None) -> None:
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
            return series_cells(name, self._frame.get_column(self._keys[index]))
        if self.is_records:
            return listed_cells(name, [record.get(name) for record in self.data])
        return array_cells(name, self.data[:, index])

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


def _keep_cell_types(X: Any) -> Any:
    """Stop NumPy from turning every cell of a list into text because one of them is text."""
    if isinstance(X, list | tuple):
        cells = np.array(X, dtype=object)
        if any(issubclass(kind, str | bytes) for kind in set(map(type, cells.flat))):
            return cells
    return X
