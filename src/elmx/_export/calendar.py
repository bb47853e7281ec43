"""The parts of the calendar as ONNX operators, which know nothing of dates."""

from __future__ import annotations

import numpy as np

from elmx._auto.features.calendar import (
    FARTHEST_DAY,
    FIRST_WEEKDAY,
    MINUTE_SLACK,
    MINUTES_PER_DAY,
    MOST_DAYS_LEFT,
)
from elmx._export.graph import Value

# The Gregorian calendar repeats after 400 years.
_ERA_MONTHS, _ERA_DAYS = 4800, 146_097
# The first day of each month of an era from 1970, with one month before it and two after.
_MONTH_STARTS = np.arange(-1, _ERA_MONTHS + 2).astype("M8[M]").astype("M8[D]").astype(np.int32)


def _remainder(values: Value, divisor: int) -> Value:
    """Never negative, unlike the Mod operator's for floats."""
    return values - (values / divisor).apply("Floor") * divisor


def calendar_part(days: Value, part: str) -> Value:
    days = days.apply("Clip", -FARTHEST_DAY, FARTHEST_DAY)
    minutes = (days * MINUTES_PER_DAY + MINUTE_SLACK).apply("Floor")
    if part == "minute":
        return _remainder(minutes, MINUTES_PER_DAY)
    whole_days = (minutes / MINUTES_PER_DAY).apply("Floor")
    if part == "weekday":
        return _remainder(whole_days + FIRST_WEEKDAY, 7)
    day, starts = _remainder(whole_days, _ERA_DAYS), days.graph.constant(_MONTH_STARTS)

    def start_of(month: Value) -> Value:
        return starts.take(month.astype(np.int64) + 1).astype(np.float64)

    # A month begins within a few days of where months of equal length would.
    nearest = (day * (_ERA_MONTHS / _ERA_DAYS)).apply("Round")
    month = nearest.where(day >= start_of(nearest), nearest - 1)
    if part == "month":
        return _remainder(month, 12)
    if part == "day":
        return day - start_of(month)
    return (start_of(month + 1) - day - 1).apply("Min", MOST_DAYS_LEFT)
