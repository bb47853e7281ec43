"""The units that follow a number, and those that can be turned into one another."""

import re
from collections.abc import Collection

# The units of a column that mixes hours with minutes, and of one that mixes 950 with 12k and 3M.
DURATION, AMOUNT = "duration", "amount"
CURRENCIES = tuple("$€£¥₹₩₽₺₪₫₱₦฿₴")

_DAY, _YEAR = 86_400, 31_556_952
# Each is without the s of its plural.
_SECONDS = {
    **dict.fromkeys(["ms", "msec", "millisecond"], 1e-3),
    **dict.fromkeys(["s", "sec", "second", DURATION], 1),
    **dict.fromkeys(["m", "min", "minute"], 60),
    **dict.fromkeys(["h", "hr", "hour"], 3600),
    **dict.fromkeys(["d", "day"], _DAY),
    **dict.fromkeys(["wk", "week"], 7 * _DAY),
    **dict.fromkeys(["mo", "month"], _YEAR // 12),
    **dict.fromkeys(["yr", "year"], _YEAR),
}
POWERS_OF_TEN = {
    **dict.fromkeys(["k", "thousand"], 3),
    **dict.fromkeys(["lakh", "lac"], 5),
    **dict.fromkeys(["m", "mn", "mio", "million"], 6),
    **dict.fromkeys(["cr", "crore"], 7),
    **dict.fromkeys(["b", "bn", "billion"], 9),
}
# Other letters need a space before them, since 12A and 3rd are not quantities.
COMMON_UNITS = frozenset(
    re.split(
        " ",
        "mg g kg lb lbs oz mm cm m km ft mi m2 m3 sqft ha ml l ms s sec min h hr hrs mph "
        "km/h m/s hp cc rpm kW kWh MW MWh Hz kHz MHz GHz kB KB MB GB TB ° °C °F ppm kcal",
    )
)
_ATTACHED_MULTIPLES = frozenset({"k", "K", "M", "B", "mn", "bn"})


def singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 and unit.isalpha() else unit


def needs_no_space(unit: str) -> bool:
    is_word_for_time = len(unit) > 1 and seconds_in(unit) is not None
    return unit in COMMON_UNITS or unit in _ATTACHED_MULTIPLES or is_word_for_time


def seconds_in(unit: str) -> float | None:
    """A lone capital is no unit of time: 5M is five million."""
    return _SECONDS.get(singular(unit.lower()) if len(unit) > 1 else unit)


def _multiple(unit: str) -> float | None:
    """With no currency beside it, a small m is metres or minutes."""
    if unit == AMOUNT:
        return 1
    power = None if unit in ("m", "b") else POWERS_OF_TEN.get(unit.lower())
    return power and 10**power


def conversion(unit: str, wanted: str) -> tuple[float, float] | None:
    """The sizes of two units in a common one, if they have one."""
    for size in (seconds_in, _multiple):
        own, other = size(unit), size(wanted)
        # Beside a column's own unit, m is metres.
        if own and other and wanted != "m":
            return own, other
    # Case matters in mW and MW, and in Gb and GB.
    if unit.lower() == wanted.lower() and len(unit) > 1 and not set(unit) & set("MmBb"):
        return 1, 1
    return None


def shared_unit(units: Collection[str], has_plain_numbers: bool) -> str:
    """The unit in which to read a column that has these, the commonest first."""
    commonest = next(iter(units), "")
    if seconds_in(commonest) and len({seconds_in(unit) for unit in units} - {None}) > 1:
        return DURATION
    multiples = {_multiple(unit) for unit in units} - {None}
    # Among plain numbers, 12B is likelier a flat than twelve billion.
    has_plain_partner = has_plain_numbers and commonest != "B"
    if _multiple(commonest) and (len(multiples) > 1 or has_plain_partner):
        return AMOUNT
    return commonest
