"""What is stored of the rows that AutoELM's explanations compare with."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from elmx._auto.data.columns import Columns
from elmx._auto.data.words import Words
from elmx._auto.explain.background import Background
from elmx.persistence._fields import (
    COUNT,
    Array,
    Deflated,
    Fields,
    Many,
    Narrowed,
    Optional,
    Reader,
    Record,
    Size,
    require,
)


def _check_starts(starts: np.ndarray, total: int) -> None:
    require(starts[0] == 0 and starts[-1] == total and (np.diff(starts) >= 0).all(), "valid ranges")


class _NumbersWithBlanks(Narrowed):
    """A file holds no NaN and a table no infinity, so one stands for the other."""

    def write(self, value: Any, data: bytearray) -> dict[str, Any]:
        return super().write(np.where(np.isnan(value), np.inf, value), data)

    def read(self, node: Any, reader: Reader) -> Any:
        numbers = super().read(node, reader)
        return np.where(np.isinf(numbers), np.nan, numbers)


class _SparseRows(Fields):
    def write(self, value: Any, data: bytearray) -> dict[str, Any]:
        return super().write(vars(value) | {"width": value.shape[1]}, data)

    def read(self, node: Any, reader: Reader) -> Any:
        width, values, indices, starts = super().read(node, reader).values()
        _check_starts(starts, len(values))
        return sparse.csr_array((values, indices, starts), (len(starts) - 1, width))


def _check_rows(rows: Columns, reader: Reader) -> None:
    require(len(rows), "a background row")
    reader.bind("encoders", rows.matrix is None)


def _check_shares(background: Background, reader: Reader) -> None:
    shares = background.shares
    require(((shares > 0) & (shares <= 1)).all() and np.isclose(shares.sum(), 1), "shares of 1")


def _check_texts(words: Words, reader: Reader) -> None:
    _check_starts(words.starts, len(words.keys))


_ROWS = "background rows"
_COLUMNS = Record(
    Columns,
    _check_rows,
    numbers=Deflated(
        _NumbersWithBlanks("numbers", _ROWS, dtype="<f8", stored="<f4", infinite=True, empty=True)
    ),
    codes=Narrowed("codes", _ROWS, dtype="<i4", stored="<i1", least=-1, empty=True),
    words=Many(
        Record(
            Words,
            _check_texts,
            starts=Array("texts+1", dtype="<i8"),
            keys=Narrowed("text keys", dtype="<i8", stored="<u4", empty=True),
            rows=Array(_ROWS, dtype="<i8", below="texts"),
        ),
        "words",
        tuple,
    ),
    matrix=Optional(
        _SparseRows(
            {
                "width": Size("features"),
                "data": Narrowed("nonzeros", dtype="<f8", stored="<f4", empty=True),
                "indices": Array("nonzeros", dtype="<i4", below="features", empty=True),
                "indptr": Array(f"{_ROWS}+1", dtype="<i4"),
            }
        )
    ),
)
BACKGROUND = Record(
    Background,
    _check_shares,
    rows=_COLUMNS,
    shares=Array(_ROWS),
    mean=Optional(Array("targets")),
    fewest_rows=COUNT,
)
