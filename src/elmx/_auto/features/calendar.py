"""The calendar as people live it. Dates are in days since 1970, on the local clock."""

from __future__ import annotations

import numpy as np

from elmx._typing import Floats

CALENDAR_PARTS = ("minute", "weekday", "day", "days left", "month")
MINUTES_PER_DAY = 1440
# A time on the minute can lie a little before it, once it is in days.
MINUTE_SLACK = 0.001
# 1970 began on a Thursday. With Monday as 0, a weekend is one range.
FIRST_WEEKDAY = 3
# Further from a month's end, the days left would only be confused with the day of the month.
MOST_DAYS_LEFT = 7
# Far beyond any real date, and within what whole numbers can hold.
FARTHEST_DAY = 1e9


def calendar_part(days: Floats, part: str) -> Floats:
    """The minute of the day, the weekday, the day of the month, its days left, or the month.

    Each counts from 0.
    """
    minutes = np.floor(days.clip(-FARTHEST_DAY, FARTHEST_DAY) * MINUTES_PER_DAY + MINUTE_SLACK)
    whole_days = np.floor(minutes / MINUTES_PER_DAY)
    if part == "minute":
        return minutes - whole_days * MINUTES_PER_DAY
    if part == "weekday":
        return (whole_days + FIRST_WEEKDAY) % 7
    dates = whole_days.astype(np.int64).view("M8[D]")
    months = dates.astype("M8[M]")
    if part == "month":
        return months.view(np.int64) % 12.0
    if part == "day":
        return (dates - months).astype(np.float64)
    days_left = (months + np.timedelta64(1, "M") - dates).astype(np.float64) - 1
    return np.minimum(days_left, MOST_DAYS_LEFT)
