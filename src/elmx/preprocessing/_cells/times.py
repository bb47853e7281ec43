"""Dates, times of day and durations, as people write them and as programs store them."""

import datetime as dt
import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from math import nan
from numbers import Real
from typing import Any

import numpy as np

from elmx.preprocessing._cells.blanks import is_missing, means_nothing
from elmx.preprocessing._cells.units import seconds_in

Parsed = tuple[float, float, str]
"""A cell's value under each of two notations, NaN where it has none, and a mark of its form."""

BLANK: Parsed = (nan, nan, "<blank>")
UNREADABLE: Parsed = (nan, nan, "<unreadable>")
LONGEST_TEXT = 80
MICROSECONDS_PER_DAY = 86_400_000_000
# The marks of a date, besides "". FUTURE is for a two-digit year that is yet to come.
ZONED, PERIOD, FUTURE = "<zoned>", "<period>", "<future>"

# What stands for the zone of a column whose times come as text.
OFFSETS = "offsets from UTC"

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# ISO 8601's basic form and its weeks: 20240131, 20240131T0930Z and 2024-W05-3.
_OTHER_ISO_DATE = re.compile(r"[12]\d{7}(?:[Tt _]\d\d.*)?|[12]\d{3}-?W\d\d.*", re.ASCII)
# Many logs leave out the T, as in 20240131093000.
_UNBROKEN_TIME = re.compile(r"([12]\d{7})(\d{4}|\d{6})", re.ASCII)
_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
_MONTH_NAMES = re.split(
    " ", "january february march april may june july august september october november december"
)
_MONTHS = {name[:end]: n + 1 for n, name in enumerate(_MONTH_NAMES) for end in range(3, 10)}
_MONTHS |= {"q1": 1, "q2": 4, "q3": 7, "q4": 10}

_CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?:\s?([ap])\.?m\.?)?"
_DAY_AND_TIME = re.compile(
    rf"(.+?)(?:(?:t|,?\s+){_CLOCK}(?:\s?(z|utc|gmt|[+-]\d\d(?::?\d\d)?))?)?", re.ASCII
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[/年-]|\. ?)(\d\d?|[a-z]{3,9})(?:[/月-]|\. ?)(\d\d?)[日.]?")
_YEAR_LAST = re.compile(r"(\d\d?)(?:[/-]|\. ?)(\d\d?)(?:[/-]|\. ?)(\d{4}|\d\d)")
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:[a-z]{3,9},|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)"
_MONTH_NAMED = re.compile(
    rf"(?:{_WEEKDAY} )?(?:{_DAY}\.?(?: of |[ /-])?([a-z]+)\.?|([a-z]+)\.?[ /-]{_DAY}(?=\D))"
    r",?[ /-]?(\d{4}|\d\d)"
)
# As Unix prints a time, with the year last.
_CLOCK_BEFORE_YEAR = re.compile(r"( \d\d:\d\d:\d\d(?: utc| gmt| [+-]\d{4})?)( \d{4})$")
_PERIOD = re.compile(r"([12]\d{3})(?:-(\d\d)|[ -]?q([1-4]))|([a-z]+|q[1-4])[ -]([12]\d{3})")
# As pandas and Python print a duration, and as a clock shows one.
_DURATION = re.compile(rf"(?:(-?\d+) days?(?:,? |$))?(?:([+-]?){_CLOCK})?", re.ASCII)
_COUNT = r"(\d+(?:\.\d+)?)"
_ISO_DURATION = re.compile(rf"(-?)P(?:(\d+)D)?T(?=\d)(?:{_COUNT}H)?(?:{_COUNT}M)?(?:{_COUNT}S)?")
_ISO_DAYS = re.compile(r"P(\d+)([DW])")
# As people type one: 1h 30m, 2 hours and 5 mins, 1h30.
_TYPED_PART = re.compile(rf"{_COUNT} ?([a-z]+)\.?(?:,? and |,? |:)?", re.ASCII)
_BARE_MINUTES = re.compile(r"(?<=\dh)([0-5]\d)$")


def parse_duration(text: str) -> float | None:
    """The seconds in a duration, or since midnight."""
    if match := _ISO_DURATION.fullmatch(text):
        sign, *parts = match.groups("0")
        seconds = sum(float(n) * size for n, size in zip(parts, (86400, 3600, 60, 1), strict=True))
        return -seconds if sign else seconds
    if match := _ISO_DAYS.fullmatch(text):
        return 86400.0 * int(match[1]) * (7 if match[2] == "W" else 1)
    if not text or (match := _DURATION.fullmatch(text.lower())) is None:
        return _typed_duration(text.lower())
    days, sign, *clock = match.groups("")
    return round(86400 * int(days or 0) + _seconds(*clock) * (-1 if sign == "-" else 1), 6)


def _typed_duration(text: str) -> float | None:
    """It needs two parts, the larger unit first. One, as in 5m, is a number with a unit."""
    text = _BARE_MINUTES.sub(r"\1m", text)
    parts = _TYPED_PART.findall(text)
    if len(parts) < 2 or _TYPED_PART.sub("", text):
        return None
    sizes = [seconds_in(unit) or 0 for _, unit in parts]
    if not all(larger > smaller for larger, smaller in pairwise([*sizes, 0])):
        return None
    return sum(float(count) * size for (count, _), size in zip(parts, sizes, strict=True))


def parse_date(cell: Any) -> Parsed:
    """Microseconds since 1970 in UTC with the day first, then with the month first; the mark."""
    if isinstance(cell, str):
        return _written(cell.strip())
    if is_missing(cell):
        return BLANK
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]").item()
    # Readers of CSV take 20240131 for a number.
    if (
        isinstance(cell, Real)
        and not isinstance(cell, np.timedelta64)
        and 1e7 <= float(cell) < 3e13
    ):
        return _written(str(float(cell)).removesuffix(".0"))
    # A pandas Period has a start.
    cell = getattr(cell, "start_time", cell)
    if not isinstance(cell, dt.date):
        return UNREADABLE
    if not isinstance(cell, dt.datetime):
        cell = dt.datetime(cell.year, cell.month, cell.day)
    offset = cell.utcoffset()
    elapsed = cell.replace(tzinfo=None) - _EPOCH
    value = float((elapsed - offset if offset else elapsed) // _MICROSECOND)
    return value, value, "" if offset is None else ZONED


def _written(text: str) -> Parsed:
    if match := _UNBROKEN_TIME.fullmatch(text):
        text = "T".join(match.groups())
    if ISO_DATE.match(text) or _OTHER_ISO_DATE.fullmatch(text):
        try:
            return parse_date(dt.datetime.fromisoformat(text.upper()))
        except ValueError:
            pass
    if means_nothing(text):
        return BLANK
    if len(text) > LONGEST_TEXT:
        return UNREADABLE
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    text = _CLOCK_BEFORE_YEAR.sub(r"\2\1", text)
    if (match := _DAY_AND_TIME.fullmatch(text)) is None:
        return UNREADABLE
    day, hours, minutes, seconds, half, zone = match.groups("")
    day_first, month_first, mark = _day(day)
    if mark == UNREADABLE[2] or int(hours or 0) > 23:
        return UNREADABLE
    time = round(1e6 * (_seconds(hours, minutes, seconds, half) - _offset(zone)))
    return day_first + time, month_first + time, ZONED if zone else mark


def _seconds(hours: str, minutes: str, seconds: str, half: str) -> float:
    hour = int(hours or 0)
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half == "p")
    return 3600 * hour + 60 * int(minutes or 0) + float(seconds or 0)


def _offset(zone: str) -> int:
    if not zone.startswith(("+", "-")):
        return 0
    seconds = 3600 * int(zone[1:3]) + 60 * int(zone[3:].lstrip(":") or 0)
    return -seconds if zone[0] == "-" else seconds


# Times share their days.
@lru_cache(maxsize=4096)
def _day(text: str) -> Parsed:
    mark = ""
    if match := _YEAR_FIRST.fullmatch(text):
        month = int(match[2]) if match[2].isdecimal() else _MONTHS.get(match[2], 0)
        year, orders = match[1], [(month, int(match[3]))]
    elif match := _YEAR_LAST.fullmatch(text):
        # With points, a short year needs a padded day and month: 1.2.10 is a version.
        if "." in text and len(match[3]) == 2 and len(text) < 8:
            return UNREADABLE
        year, orders = match[3], [(int(match[2]), int(match[1])), (int(match[1]), int(match[2]))]
    elif match := _MONTH_NAMED.fullmatch(text):
        year, orders = match[5], [(_MONTHS.get(match[2] or match[3], 0), int(match[1] or match[4]))]
    elif match := _PERIOD.fullmatch(text):
        month = 3 * int(match[3]) - 2 if match[3] else int(match[2] or _MONTHS.get(match[4], 0))
        year, orders, mark = match[1] or match[5], [(month, 1)], PERIOD
    else:
        return UNREADABLE
    number = int(year)
    if len(year) == 2:
        # POSIX's rule for centuries: 69 is 1969, and 68 is 2068.
        number += 1900 if number >= 69 else 2000
        mark = FUTURE if number > dt.date.today().year + 1 else ""
    values = [_midnight(number, month, day) for month, day in orders]
    return (values[0], values[-1], mark) if any(v == v for v in values) else UNREADABLE


def _midnight(year: int, month: int, day: int) -> float:
    try:
        return float((dt.datetime(year, month, day) - _EPOCH) // _MICROSECOND)
    except ValueError:
        return nan
