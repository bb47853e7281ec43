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
from elmx.preprocessing._cells.units import (
    CURRENCIES,
    DURATION,
    POWERS_OF_TEN,
    needs_no_space,
    singular,
)

# The mark of a number is its unit, or one of these.
STORED, TRUTH = "<stored>", "<truth>"
TRUTH_WORDS = {"true": 1.0, "false": 0.0}

_GAPS = " '’"
_MONEY = "".join(CURRENCIES)
_CURRENCY_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|AED|SGD"
# As in US$ 5, Rs. 5 and kr 5.
_CURRENCY = rf"(?:US|CA?|AU?|NZ|HK|S|R)?[{_MONEY}]|{_CURRENCY_CODES}|(?:Rs|Rp|RM|kr|Fr)\.?"
_MULTIPLE = "|".join(sorted(POWERS_OF_TEN, key=len, reverse=True))
_WRITTEN = re.compile(
    rf"(?P<sign>[(+−–-]?)(?:(?P<before>{_CURRENCY})\s*(?P<late_sign>[(−–-]?))?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{_GAPS}]*[0-9])?[.,]?)(?:[eE](?P<exponent>[+-]?[0-9]+))?"
    # 12,- is a price with no cents, and so is 500/-.
    r"(?:(?<=[.,])[–—-]{1,2}|/-)?"
    # With a currency, M can only mean millions.
    rf"(?:\s?(?P<multiple>(?i:{_MULTIPLE}))(?:s|\.)?"
    rf"(?(before)|(?=\s?[{_MONEY}]|\s(?:{_CURRENCY_CODES}))))?"
    rf"(?P<gap>\s?)(?P<after>[%{_MONEY}]|°[CF]?|[^\W\d_]{{1,11}}[23]?(?:/[^\W\d_]{{1,3}}[23]?)?)?"
    r"(?P<end>[)-]?)"
)
_IS_NEGATIVE = {"": False, "+": False, "-": True, "−": True, "–": True, "()": True}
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
    sign, before, late_sign, digits, exponent, multiple, gap, after, end = match.groups("")
    is_negative = _IS_NEGATIVE.get(sign + late_sign + end)
    unit = "$" if before.endswith("$") else before.removesuffix(".") or after
    if is_negative is None or (before and after):
        return UNREADABLE
    if after[:1].isalpha() and not gap and not needs_no_space(after):
        return UNREADABLE
    # A spreadsheet holds 12% as 0.12.
    power = int(exponent or 0) + POWERS_OF_TEN.get(multiple.lower(), 0) - 2 * (unit == "%")
    point, comma = (
        float(f"{'-' * is_negative}{digits.translate(plain)}e{power}")
        if pattern.fullmatch(digits)
        else nan
        for pattern, plain in _NOTATIONS
    )
    if point != point and comma != comma:
        return UNREADABLE
    return point, comma, singular(unit)
