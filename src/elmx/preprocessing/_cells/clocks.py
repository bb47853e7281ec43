"""Times with a zone, as the clock on the wall shows them. Opening hours follow that clock."""

import datetime as dt
import re
import zoneinfo
from typing import Any

import numpy as np

from elmx._typing import Floats

UTC = "UTC"
_MINUTE = 60_000_000
# Clocks change on a quarter of an hour.
_STEP = 15 * _MINUTE
_FIXED = re.compile(r"(?:UTC)?([+-])(\d\d):?(\d\d)?")
# An offset ends the cell, or comes before its year.
_OFFSET = re.compile(r"([+-]\d\d(?::?\d\d)?)(?: \d{4})?\s*$")
_ZONE_NAME = re.compile(r"[A-Z][\w+-]*(?:/[\w+-]+)*")
# Python's dates run from the year 1 to 9999.
_SECONDS_RANGE = (-6.2e10, 2.5e11)


def clock_of(zone: str) -> str:
    """The name under which to remember a column's zone. Libraries wrap it in words of their own."""
    names = [zone, *_ZONE_NAME.findall(zone)]
    return next((name for name in names if is_clock(name)), UTC)


def is_clock(name: str) -> bool:
    try:
        _time_zone(name)
    except (LookupError, ValueError, OSError):
        return False
    return True


def fixed_clock(offset: float) -> str:
    """Such as "+01:00", for an offset in microseconds."""
    hours, minutes = divmod(round(abs(offset) / _MINUTE), 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"


def cell_offset(cell: Any) -> float:
    """How many microseconds the clock of this time, which has a zone, is ahead of UTC."""
    if not isinstance(cell, str):
        return cell.utcoffset() / dt.timedelta(microseconds=1)
    found = _OFFSET.search(cell)
    return _minutes(found[1]) * _MINUTE if found else 0


def clock_offsets(clock: str, instants: Floats) -> Floats:
    """The same for a named clock, at each of these microseconds since 1970 in UTC."""
    zone = _time_zone(clock)
    if isinstance(zone, dt.timezone):
        return np.full(len(instants), cell_offset(dt.datetime.now(zone)))
    steps, rows = np.unique(np.nan_to_num(instants) // _STEP, return_inverse=True)
    epoch, seconds = (
        dt.datetime.fromtimestamp(0, dt.UTC),
        (steps * _STEP / 1e6).clip(*_SECONDS_RANGE),
    )
    times = ((epoch + dt.timedelta(seconds=each)).astimezone(zone) for each in seconds.tolist())
    return np.array(list(map(cell_offset, times)))[rows]


def _minutes(offset: str) -> int:
    found = _FIXED.fullmatch(offset)
    assert found is not None
    sign, hours, minutes = found.groups("0")
    return int(sign + "1") * (60 * int(hours) + int(minutes))


def _time_zone(name: str) -> dt.tzinfo:
    if _FIXED.fullmatch(name):
        return dt.timezone(dt.timedelta(minutes=_minutes(name)))
    return dt.UTC if name == UTC else zoneinfo.ZoneInfo(name)
