"""One way to read the cells of pandas frames, Polars frames and arrays.

Frames are recognised through ``sys.modules``, so neither library is imported here.
"""

import datetime as dt
import numbers
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from elmx._utils.feature_names import is_instance
from elmx._utils.validation import unmasked

_BLANK_WORDS = frozenset({"", "?", "-", "na", "n/a", "nan", "nat", "none", "null"})
_MOST_STRAY_WORDS = 5
_NUMBERS_PER_STRAY_WORD = 30
_TRUTH_WORDS = {"true": 1.0, "false": 0.0}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ZERO_PADDED = re.compile(r"0\d+")
# Such as "$1,200", "12,5 %", "12 kg", "31/01/2024" and "Jan 31, 2024".
_FORMATTED = re.compile(
    r"[-+(]?[$€£¥]? ?\d[\d.,' ]*(%|\)|[$€£¥]| [a-z]{1,3})?"
    r"|(\d{1,2}|\d{4})[-/. ](\d{1,2}|[a-z]{3,9})[-/. ]\d{1,4}([ t]\d\d?:\d\d.*)?"
    r"|[a-z]{3,9} \d{1,2}, \d{4}",
    re.IGNORECASE,
)
_FEWEST_QUANTITIES = 20
_EPOCH = dt.datetime(1970, 1, 1)
_DAY = dt.timedelta(days=1)


@dataclass(frozen=True)
class Cells:
    """A column as an array of one type, or as ``codes`` into a list of its distinct values."""

    name: str
    values: Any
    codes: NDArray[np.intp] | None = None
    declared_categorical: bool = False

    @cached_property
    def _filled(self) -> list[Any]:
        return [value for value in self.values if not _means_blank(value)]

    def natural_kind(self) -> str:
        """Tell "boolean", "numeric", "date" or "categorical" from the type and the contents."""
        if self.codes is None:
            return {"b": "boolean", "M": "date"}.get(self.values.dtype.kind, "numeric")
        filled = self._filled
        # Leading zeros mark a code, such as a postcode, and not a quantity.
        if self.declared_categorical or any(_is_zero_padded(value) for value in filled):
            return "categorical"
        if filled and all(_is_truth_value(value) for value in filled):
            return "boolean"
        for kind, parse in (("numeric", _parse_number), ("date", _parse_days)):
            if all(_parses(parse, value) for value in filled):
                return kind
        return "numeric" if self.stray_words() else "categorical"

    def stray_words(self) -> tuple[str, ...]:
        """The few words, such as "unknown", in a column that otherwise holds many numbers."""
        if self.codes is None:
            return ()
        words = []
        for value in self._filled:
            if not _parses(_parse_number, value):
                words.append(str(value))
                if len(words) > min(_MOST_STRAY_WORDS, len(self.values) / _NUMBERS_PER_STRAY_WORD):
                    return ()
        return tuple(sorted(words))

    def unreadable_quantity(self) -> Any:
        """A cell that keeps a column of mostly numbers or dates from being read as such."""
        if self.codes is None or self.declared_categorical:
            return None
        filled = self._filled
        sample = filled[:: len(filled) // 100 + 1]
        n_alike = sum(
            _parses(_parse_number, value) or _FORMATTED.fullmatch(str(value).strip()) is not None
            for value in sample
        )
        n_dates = sum(_parses(_parse_days, value) for value in sample)
        if max(n_alike, n_dates) < max(_FEWEST_QUANTITIES, len(sample) / 2):
            return None
        if any(map(_is_zero_padded, sample)):
            return None
        parse = _parse_days if n_dates >= len(sample) / 2 else _parse_number
        return next((value for value in filled if not _parses(parse, value)), None)

    def numbers(self, blank_words: tuple[str, ...] = ()) -> NDArray[np.float64]:
        """Return the cells as numbers, with NaN for a blank."""
        if self.codes is not None:
            result = self._parsed(_parse_number, "numbers", blank_words)
        elif self.values.dtype.kind == "m":
            result = self.values / np.timedelta64(1, "s")
        elif self.values.dtype.kind == "M":
            raise ValueError(f"Column {self.name!r} held numbers in fit, but now holds dates.")
        else:
            result = self.values.astype(np.float64)
        if np.isinf(result).any():
            raise ValueError(f"Input X contains infinity, in column {self.name!r}.")
        return result

    def days(self) -> NDArray[np.float64]:
        """Return the cells as days since 1970 in UTC, with NaN for a blank."""
        if self.codes is not None:
            return self._parsed(_parse_days, "dates")
        if self.values.dtype.kind == "M":
            elapsed = self.values.astype("M8[us]") - np.datetime64(_EPOCH)
            return elapsed / np.timedelta64(1, "D")
        blanks = self.numbers()
        if not np.isnan(blanks).all():
            raise ValueError(f"Column {self.name!r} held dates in fit, but now holds numbers.")
        return blanks

    def labels(self) -> tuple[list[str], NDArray[np.intp]]:
        """Return the distinct cells as sorted text, "" for a blank, and each row's index there."""
        return self._labels

    @cached_property
    def _labels(self) -> tuple[list[str], NDArray[np.intp]]:
        values, codes = self.values, self.codes
        if codes is None:
            if values.dtype.kind == "f":
                self.numbers()  # Refuses infinity.
            values, codes = np.unique(values, return_inverse=True)
        texts = [_label(value) for value in values]
        labels = sorted(set(texts))
        position = {label: index for index, label in enumerate(labels)}
        return labels, np.array([position[text] for text in texts], dtype=np.intp)[codes]

    def _parsed(
        self, parse: Callable[[Any], float], expected: str, blank_words: tuple[str, ...] = ()
    ) -> NDArray[np.float64]:
        parsed = np.empty(len(self.values))
        for index, value in enumerate(self.values):
            blank = _means_blank(value) or (bool(blank_words) and str(value) in blank_words)
            try:
                parsed[index] = np.nan if blank else parse(value)
            except (TypeError, ValueError):
                raise ValueError(
                    f"Column {self.name!r} held {expected} in fit, but now holds {value!r}."
                ) from None
        return parsed[self.codes]


class RawTable:
    """A frame or a 2-D array, read one column at a time and never copied whole."""

    def __init__(self, X: Any) -> None:
        if is_instance(X, "polars", "LazyFrame"):
            raise TypeError("X is a Polars LazyFrame. Call its collect() first.")
        self._is_pandas = is_instance(X, "pandas", "DataFrame")
        self.is_frame = self._is_pandas or is_instance(X, "polars", "DataFrame")
        if not self.is_frame:
            X = check_array(_keep_cell_types(unmasked(X)), dtype=None, ensure_all_finite=False)
        elif 0 in X.shape:
            raise ValueError(f"X needs at least one row and one column, but has shape {X.shape}.")
        self.data = X
        self.n_rows: int = X.shape[0]
        self.names = (
            [str(name) for name in X.columns]
            if self.is_frame
            else [f"x{index}" for index in range(X.shape[1])]
        )

    def rows(self, start: int, stop: int) -> Any:
        """Return a range of rows, in the table's own type."""
        return self.data.iloc[start:stop] if self._is_pandas else self.data[start:stop]

    def column(self, index: int) -> Cells:
        name = self.names[index]
        if self._is_pandas:
            return _pandas_cells(name, self.data.iloc[:, index])
        if self.is_frame:
            return _polars_cells(name, self.data.to_series(index))
        values = self.data[:, index]
        if values.dtype.kind in "biufmM":
            return Cells(name, values)
        return _distinct_cells(name, values.tolist())


def _keep_cell_types(X: Any) -> Any:
    """Stop NumPy from turning every cell of a list into text because one of them is text."""
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        return np.array(X, dtype=object)
    return X


def _pandas_cells(name: str, series: Any) -> Cells:
    dtype = series.dtype
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported, in column {name!r}.")
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
        return Cells(name, series.to_numpy())
    if dtype.kind == "f":
        return Cells(name, series.to_numpy(dtype=np.float64, na_value=np.nan))
    if dtype.kind == "M" and getattr(dtype, "tz", None) is not None:
        return Cells(name, series.dt.tz_convert(None).to_numpy())
    if is_instance(dtype, "pandas", "PeriodDtype"):
        return Cells(name, series.dt.start_time.to_numpy())
    try:
        codes, distinct = series.factorize()
    except TypeError:
        raise _nested_cells_error(name) from None
    # A blank has code -1, which picks the None at the end.
    return Cells(name, [*distinct.tolist(), None], codes, dtype.name == "category")


def _polars_cells(name: str, series: Any) -> Cells:
    polars, dtype = sys.modules["polars"], series.dtype
    is_time = dtype in (polars.Date, polars.Datetime, polars.Duration)
    if dtype.is_float() or is_time or (dtype.is_integer() and not series.null_count()):
        return Cells(name, series.to_numpy())
    return _distinct_cells(name, series.to_list(), dtype in (polars.Categorical, polars.Enum))


def _distinct_cells(name: str, values: Sequence[Any], declared: bool = False) -> Cells:
    index: dict[Any, int] = {}
    try:
        codes = [index.setdefault(value, len(index)) for value in values]
    except TypeError:
        raise _nested_cells_error(name) from None
    return Cells(name, list(index), np.array(codes, dtype=np.intp), declared)


def _nested_cells_error(name: str) -> TypeError:
    return TypeError(
        f"Column {name!r} holds lists or other containers. "
        "Each cell must be a string, a number, a boolean or a date."
    )


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True


def _means_blank(value: Any) -> bool:
    """Among numbers or dates, words such as "NA" are blanks too."""
    return value.strip().lower() in _BLANK_WORDS if isinstance(value, str) else _is_missing(value)


def _is_zero_padded(value: Any) -> bool:
    return isinstance(value, str) and _ZERO_PADDED.fullmatch(value) is not None


def _is_truth_value(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in _TRUTH_WORDS
    return isinstance(value, bool | np.bool_)


def _parses(parse: Callable[[Any], float], value: Any) -> bool:
    try:
        parse(value)
    except (TypeError, ValueError):
        return False
    return True


def _parse_number(value: Any) -> float:
    if isinstance(value, str):
        word = value.strip().lower()
        if "_" in word:  # float() would read "1_2" as 12.
            raise ValueError(value)
        return _TRUTH_WORDS[word] if word in _TRUTH_WORDS else float(word)
    if isinstance(value, dt.timedelta):
        return value.total_seconds()
    if isinstance(value, dt.time):
        return 3600.0 * value.hour + 60.0 * value.minute + value.second
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, numbers.Real | Decimal | np.bool_):
        return float(value)
    raise TypeError(value)


def _parse_days(value: Any) -> float:
    if isinstance(value, str) and _ISO_DATE.match(value.strip()):
        value = dt.datetime.fromisoformat(value.strip())
    elif isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    if not isinstance(value, dt.date):
        raise TypeError(value)
    if not isinstance(value, dt.datetime):
        value = dt.datetime.combine(value, dt.time())
    offset = value.utcoffset() or dt.timedelta()
    return float((value.replace(tzinfo=None) - offset - _EPOCH) / _DAY)


def _label(value: Any) -> str:
    if isinstance(value, str):
        return str(value)
    if _is_missing(value):
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # One blank turns a column of integers into floats, and 3.0 must still be the category 3.
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)
