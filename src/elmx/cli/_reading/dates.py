"""Dates as people write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_MONTH = r"(?:0?[1-9]|1[0-2])"
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_TIME = (
    r"(?:(?:T|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?)?"
)
# Only these reach pandas, which would also read "May" or "1.5", and swap a month 13 for the day.
_UNAMBIGUOUS = (
    rf"(?i)^(?:\d{{4}}[/.-]{_MONTH}[/.-]\d\d?"
    rf"|(?:[a-z]+day, )?(?:{_DAY}[ -]{_MONTH_NAME}|{_MONTH_NAME} {_DAY}),?[ -]\d{{4}}){_TIME}$"
)
# With points, a short year needs a padded day and month: 1.2.10 is a version.
_SHORT_YEAR = r"^(\d\d?[/-]\w+[/-]|\d\d\.\d\d\.|\d\d? [A-Za-z]+ )(%s)( |,|$)"
_AFTERNOON = r"(?i)[ T](?:0?\d|1[01]):[\d:.]+ ?pm"
_AFTER_MIDNIGHT = r"(?i)[ T]12:[\d:.]+ ?am"
_YEAR_LAST = r"^(\d\d?)[/.-](\d\d?)[/.-](\d{4})"
_YEAR_FIRST = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2"}


def read_dates(text: pa.ChunkedArray) -> dict[str, NDArray[np.datetime64]]:
    """The times in UTC under each order, with NaT where a cell is not a date under it."""
    # POSIX's rule for centuries: 69 is 1969, and 68 is 2068.
    text = pc.replace_substring_regex(text, _SHORT_YEAR % r"69|[7-9]\d", r"\119\2\3")
    text = pc.replace_substring_regex(text, _SHORT_YEAR % r"\d\d", r"\120\2\3")
    return {
        order: _parse(pc.replace_substring_regex(text, _YEAR_LAST, rewritten))
        for order, rewritten in _YEAR_FIRST.items()
    }


def _parse(text: pa.ChunkedArray) -> NDArray[np.datetime64]:
    times = np.full(len(text), np.datetime64("NaT", "us"))
    valid = _matches(text, _UNAMBIGUOUS)
    if valid.any():
        text = text.filter(valid)
        # With AM or PM, pandas leaves its ISO parser for one that is far slower.
        half_days = _matches(text, _AFTERNOON).astype(int) - _matches(text, _AFTER_MIDNIGHT)
        text = pc.replace_substring_regex(text, "(?i) ?[ap]m", "")
        parsed = pd.to_datetime(text.to_numpy(), format="mixed", errors="coerce", utc=True)
        times[valid] = parsed.tz_convert(None).as_unit("us") + half_days * np.timedelta64(12, "h")
    return times


def _matches(text: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy()
