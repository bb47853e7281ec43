"""Read a few records in microseconds: each cell that needs no thought is one lookup."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import compress, repeat
from math import inf, nan
from typing import Any

import numpy as np

from elmx._typing import Floats, Int32Array
from elmx.preprocessing._cells.clocks import UTC
from elmx.preprocessing._cells.labels import LabelMatcher
from elmx.preprocessing._cells.times import BLANK, MICROSECONDS_PER_DAY, ZONED, parse_date
from elmx.preprocessing._cells.units import DURATION
from elmx.preprocessing._column_encoders import (
    CategoricalEncoder,
    ColumnEncoder,
    DateEncoder,
    NumericEncoder,
    TypedColumn,
)

# NumPy turns None into NaN.
_PLAIN_TYPES = frozenset({float, int, bool, type(None), np.float64, np.float32, np.int64, np.int32})
_NO_CODE = -2


# Each gives a cell's value, or infinity for a cell that needs the general rules.
def _number(cell: Any) -> float:
    return cell if type(cell) in _PLAIN_TYPES else inf


def _truth(cell: Any) -> float:
    return cell if type(cell) is bool else nan if cell is None else inf


def _days(cell: Any, expected: str = "") -> float:
    first, second, mark = parse_date(cell)
    is_clear = mark == BLANK[2] or (mark == expected and first == second)
    return first / MICROSECONDS_PER_DAY if is_clear else inf


def _zoned_days(cell: Any) -> float:
    return _days(cell, ZONED)


def _local_days(cell: Any) -> float:
    return nan if cell is None else inf


def _code(matcher: LabelMatcher, cell: Any) -> int:
    """For a cell that is not a known label as it stands."""
    if type(cell) is float and cell != cell:
        return matcher.exact[None]
    code, doubt = matcher.find(cell)
    return _NO_CODE if doubt or code < 0 else code


def _shortcut(encoder: ColumnEncoder) -> Callable[[Any], float] | None:
    if isinstance(encoder, DateEncoder):
        if encoder.format.clock != UTC:
            return _local_days
        return _zoned_days if encoder.format.zone else _days
    if isinstance(encoder, NumericEncoder) and encoder.format.unit not in ("%", DURATION):
        return _truth if encoder.kind == "boolean" else _number
    return None


class RecordReader:
    """It holds nothing of a batch, so threads can share it."""

    def __init__(self, names: Sequence[str], encoders: Sequence[ColumnEncoder]) -> None:
        self._given = {"names": names, "encoders": encoders}
        self.names = frozenset(names)
        # A record may leave out the key of a column that had blanks in training.
        pairs = zip(names, encoders, strict=True)
        self.optional = frozenset(name for name, encoder in pairs if encoder.blank_share != 0)
        shortcuts = {i: found for i, each in enumerate(encoders) if (found := _shortcut(each))}
        categorical = {
            index: encoder
            for index, encoder in enumerate(encoders)
            if isinstance(encoder, CategoricalEncoder) and not encoder.levels
        }
        self._numeric, self._shortcuts = list(shortcuts), list(shortcuts.values())
        self._special = [i for i, each in enumerate(self._shortcuts) if each is not _number]
        self._numeric_names = [names[index] for index in shortcuts]
        self._kinds = [encoders[index].kind for index in shortcuts]
        self._categorical = list(categorical)
        self._categorical_names = [names[index] for index in categorical]
        self._matchers = [encoder.matcher for encoder in categorical.values()]
        self._lookups = [matcher.exact for matcher in self._matchers]
        self._sizes = [len(encoder.categories) for encoder in categorical.values()]
        self._others = [i for i in range(len(names)) if i not in shortcuts and i not in categorical]
        self._order = np.argsort(self._numeric + self._categorical + self._others).tolist()

    def __getstate__(self) -> dict[str, Any]:
        """skops cannot hold the look-up tables, which have None as a key."""
        return self._given

    def __setstate__(self, state: dict[str, Any]) -> None:
        RecordReader.__init__(self, **state)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RecordReader):
            return False
        return vars(self) | {"_given": None} == vars(other) | {"_given": None}

    def read(self, records: Sequence[Mapping[str, Any]]) -> tuple[list[Any], list[int]]:
        """The columns, and the positions of those that must be read by the general rules."""
        numbers, codes, left = self._arrays(records)
        columns = [
            *map(TypedColumn, self._kinds, numbers),
            *map(TypedColumn, repeat("categorical"), repeat(None), codes, self._sizes),
            *[None] * len(self._others),
        ]
        return [columns[index] for index in self._order], self._others + left

    def stacked(
        self, records: Sequence[Mapping[str, Any]], numeric: list[int], categorical: list[int]
    ) -> tuple[Floats, Int32Array] | None:
        """The numbers and codes of these columns, of shape (columns, rows), if they come so."""
        if numeric != self._numeric or categorical != self._categorical:
            return None
        numbers, codes, left = self._arrays(records)
        return None if left else (numbers, codes)

    def _arrays(self, records: Sequence[Mapping[str, Any]]) -> tuple[Floats, Int32Array, list[int]]:
        numbers = np.array(list(map(self._numbers, records)), np.float64, order="F").T
        code_lists = list(map(self._codes, records))
        codes = np.array(code_lists, np.int32, order="F").T
        left: list[int] = []
        if np.count_nonzero(unread := np.isinf(numbers)):
            left += compress(self._numeric, np.ravel(unread.any(axis=1)))
        if any(_NO_CODE in each for each in code_lists):
            left += compress(self._categorical, (codes == _NO_CODE).any(axis=1))
        return numbers, codes, left

    def _numbers(self, record: Mapping[str, Any]) -> list[Any]:
        cells = list(map(record.get, self._numeric_names))
        for index in self._special:
            cells[index] = self._shortcuts[index](cells[index])
        return cells if _PLAIN_TYPES.issuperset(map(type, cells)) else list(map(_number, cells))

    def _codes(self, record: Mapping[str, Any]) -> list[Any]:
        cells = list(map(record.get, self._categorical_names))
        try:
            codes = list(map(dict.get, self._lookups, cells))
        except TypeError:  # A list in a cell, of which the general rules tell.
            return [_NO_CODE] * len(cells)
        for index in [index for index, code in enumerate(codes) if code is None]:
            codes[index] = _code(self._matchers[index], cells[index])
        return codes
