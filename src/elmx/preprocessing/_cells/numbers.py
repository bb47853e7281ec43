"""Numbers, booleans and durations, as people write them and as programs store them."""

import datetime as dt
import re
import unicodedata
from decimal import Decimal
from math import nan
from numbers import Real
from typing import Any

import numpy as np

from elmx.preprocessing._cells.blanks import is_missing, means_nothing
from elmx.preprocessing._cells.times import BLANK, LONGEST_TEXT, UNREADABLE, Parsed, parse_duration

# The mark of a number is its unit, or one of these.
STORED, TRUTH, DURATION = "<stored>", "<truth>", "duration"
CURRENCIES = ("$", "€", "£", "¥", "₹")
TRUTH_WORDS = {"true": 1.0, "false": 0.0}
# Other letters need a space before them, since 12A and 3rd are not quantities.
COMMON_UNITS = frozenset(
    re.split(
        " ",
        "mg g kg lb lbs oz mm cm m km ft mi m2 m3 sqft ha ml l ms s sec min h hr hrs mph "
        "km/h m/s hp cc rpm kW kWh MW MWh Hz kHz MHz GHz kB KB MB GB TB ° °C °F ppm kcal",
    )
)

_GAPS = " '’"
_MONEY = "".join(CURRENCIES)
_WRITTEN = re.compile(
    rf"(?P<sign>[(+−-]?)(?:(?P<before>[{_MONEY}]|USD|EUR|GBP|CHF)\s*(?P<late_sign>[(−-]?))?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{_GAPS}]*[0-9])?[.,]?)(?:[eE](?P<exponent>[+-]?[0-9]+))?"
    rf"(?P<gap>\s?)(?P<after>[%{_MONEY}]|°[CF]?|[^\W\d_]{{1,10}}[23]?(?:/[^\W\d_]{{1,3}}[23]?)?)?"
    r"(?P<end>[)-]?)"
)
_IS_NEGATIVE = {"": False, "+": False, "-": True, "−": True, "()": True}
_BOUND = re.compile(r"\s*(?:[<>]=?|[≤≥])(.+)|(.+)\+\s*")
_THOUSANDS_POINT = re.compile(r"\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*")


def _notation(point: str, groups: str) -> tuple[re.Pattern[str], dict[int, str | None]]:
    # The third form is India's.
    whole = rf"\d+|[1-9]\d{{0,2}}([{groups}]\d{{3}})+|[1-9]\d?([{groups}]\d\d)+[{groups}]\d{{3}}"
    plain: dict[int, str | None] = {**dict.fromkeys(map(ord, groups)), ord(point): "."}
    return re.compile(rf"({whole})([{point}]\d*)?|[{point}]\d+"), plain


_NOTATIONS = (_notation(".", "," + _GAPS), _notation(",", "." + _GAPS))


def parse_number(cell: Any) -> Parsed:
    """The value with a decimal point, the value with a decimal comma, and the mark."""
    if not isinstance(cell, str):
        return _stored(cell)
    try:
        value = float(cell)
    except ValueError:
        return _written(cell.strip())
    if "_" in cell:  # float() reads "1_2" as 12.
        return UNREADABLE
    if "." not in cell:
        return (value, value, "") if value == value else BLANK
    return value, float(cell.replace(".", "")) if _THOUSANDS_POINT.fullmatch(cell) else nan, ""


def without_bound(cell: Any) -> Any:
    """The limit that "<10", "≥ 90" or "90+" names. Any other cell is returned as it is."""
    match = isinstance(cell, str) and len(cell) <= LONGEST_TEXT and _BOUND.fullmatch(cell)
    return match[1] or match[2] if match else cell


def _stored(cell: Any) -> Parsed:
    if is_missing(cell):
        return BLANK
    if isinstance(cell, bool | np.bool_):
        value, mark = float(cell), TRUTH
    elif isinstance(cell, np.timedelta64):
        value, mark = float(cell / np.timedelta64(1, "s")), DURATION
    elif isinstance(cell, Real | Decimal):
        value, mark = float(cell), STORED
    elif isinstance(cell, dt.timedelta):
        value, mark = cell.total_seconds(), DURATION
    elif isinstance(cell, dt.time):
        value, mark = 3600.0 * cell.hour + 60.0 * cell.minute + cell.second, DURATION
        value += cell.microsecond / 1e6
    else:
        return UNREADABLE
    return value, value, mark


def _written(text: str) -> Parsed:
    if means_nothing(text):
        return BLANK
    if len(text) > LONGEST_TEXT:
        return UNREADABLE
    text = unicodedata.normalize("NFKC", text)  # Wide digits, and spaces that do not break.
    if (truth := TRUTH_WORDS.get(text.lower())) is not None:
        return truth, truth, TRUTH
    if (seconds := parse_duration(text)) is not None:
        return seconds, seconds, DURATION
    if (match := _WRITTEN.fullmatch(text)) is None:
        return UNREADABLE
    sign, before, late_sign, digits, exponent, gap, after, end = match.groups("")
    is_negative, unit = _IS_NEGATIVE.get(sign + late_sign + end), before or after
    if is_negative is None or (before and after):
        return UNREADABLE
    if after[:1].isalpha() and not gap and after not in COMMON_UNITS:
        return UNREADABLE
    # A spreadsheet holds 12% as 0.12.
    power = int(exponent or 0) - 2 * (unit == "%")
    point, comma = (
        float(f"{'-' * is_negative}{digits.translate(plain)}e{power}")
        if pattern.fullmatch(digits)
        else nan
        for pattern, plain in _NOTATIONS
    )
    if point != point and comma != comma:
        return UNREADABLE
    # 1 year and 2 years have one unit.
    return point, comma, unit.removesuffix("s") if len(unit) > 2 and unit.isalpha() else unit
