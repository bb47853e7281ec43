"""The cycles that dates go round. Dates are in days since 1970."""

from __future__ import annotations

import numpy as np

from elmx._typing import Floats

CYCLE_DAYS = {"year": 365.2425, "week": 7.0, "day": 1.0}


def cycles_of(days: Floats, fewest_periods: float = 1.0) -> tuple[str, ...]:
    """Those that the dates span more than so many times, and do not always meet at one point."""
    days = np.unique(days[~np.isnan(days)])
    span = days[-1] - days[0] if len(days) else 0
    return tuple(
        cycle
        for cycle, period in CYCLE_DAYS.items()
        if span > fewest_periods * period and np.ptp(days % period) > 1e-6
    )


def waves(days: Floats, period: Floats | float) -> list[Floats]:
    """The sine and the cosine of each date's angle in the cycle."""
    angle = 2 * np.pi * (days / period % 1)
    # Rounded, so that all Mondays get the very same value.
    return [np.sin(angle).round(6), np.cos(angle).round(6)]
