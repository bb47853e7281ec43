"""Notices a batch that is plainly broken: a column far outside its range, or stuck at one value."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.ensemble import FoldModel
from elmx._auto.explain.background import Background
from elmx._typing import Floats


def _lines(columns: Columns) -> Floats:
    """The numbers and then the codes. A blank and an unseen category are NaN."""
    return np.vstack([columns.numbers, np.where(columns.codes < 0, np.nan, columns.codes)])


def columns_in_runs(
    columns: Columns, sources: ColumnSources, time: Floats | None
) -> tuple[int, ...]:
    """Those that seldom change from one training row to the next, such as the year or the shop.

    A batch may well have one value of them only.
    """
    rows = np.arange(len(columns)) if time is None else np.argsort(time, kind="stable")
    starts = np.arange(0, len(rows) - 1, len(rows) // tuning.RUN_SAMPLE_ROWS + 1)
    plain = Columns(columns.numbers, columns.codes)
    first, second = (np.nan_to_num(_lines(plain[rows[own]])) for own in (starts, starts + 1))
    n_changes = (first != second).sum(axis=1)
    by_chance = (first != np.random.default_rng(0).permutation(second, axis=1)).sum(axis=1)
    is_in_runs = n_changes <= tuning.RUN_CHANGE_SHARE * by_chance
    return tuple(np.unique(np.append(sources.numbers, sources.codes)[is_in_runs]).tolist())


@dataclass(frozen=True)
class Tally:
    """What some rows show. Each array has an entry for each number, and then for each code.

    Values are `far` if they are beyond the `Watch`'s limits. Blanks count for nothing.
    """

    n_rows: int
    n_filled: np.ndarray
    n_nonzero: np.ndarray
    n_far: np.ndarray
    lows: Floats
    highs: Floats

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.n_rows + other.n_rows,
            self.n_filled + other.n_filled,
            self.n_nonzero + other.n_nonzero,
            self.n_far + other.n_far,
            np.fmin(self.lows, other.lows),
            np.fmax(self.highs, other.highs),
        )


def _limits(points: Floats, low: float, high: float) -> tuple[float, float]:
    """Far from the bulk of a column's nonzero values, whose whole range a long tail would swamp."""
    usual, least, most = points[np.abs(points) > 0], low, high
    if len(usual) >= tuning.FEWEST_USUAL_POINTS:
        least, most = np.quantile(usual, tuning.USUAL_RANGE)
    reach = tuning.FAR_SPANS * max(most - least, tuning.LEAST_USUAL_SHARE * (high - low))
    # A smaller unit shows as values that are a fraction of the least.
    return max(least - reach, low / 10) if low > 0 else least - reach, most + reach


class Watch:
    """The arrays are like a `Tally`'s. `lows` and `highs` are the training range, about."""

    def __init__(self, fold: FoldModel, background: Background, sources: ColumnSources) -> None:
        self.columns, self.n_numbers = (
            np.append(sources.numbers, sources.codes),
            len(sources.numbers),
        )
        points = _lines(background.rows)
        self.lows, self.highs = np.fmin.reduce(points, axis=1), np.fmax.reduce(points, axis=1)
        # A number's first binned feature has its quantiles. Any later one reaches beyond them.
        numbers, features = np.unique(fold.grid.columns, return_index=True)
        by_feature = fold.grid.knots_by_feature()
        for number, feature in zip(numbers.tolist(), features.tolist(), strict=True):
            if number < self.n_numbers and len(knots := by_feature[feature]) > 1:
                self.lows[number], self.highs[number] = knots[0], knots[-1]
        with np.errstate(over="ignore", invalid="ignore"):
            self._margins = self.highs / 2 - self.lows / 2
            ranges = zip(points, self.lows, self.highs, strict=True)
            self._floors, self._ceilings = np.reshape([_limits(*own) for own in ranges], (-1, 2)).T
        has_no_range = (np.arange(len(points)) >= self.n_numbers) | (self.lows == self.highs)
        self._floors[has_no_range], self._ceilings[has_no_range] = -np.inf, np.inf
        self._points, self._shares = points, background.shares

    def tally(self, columns: Columns) -> Tally:
        lines = _lines(columns)
        is_far = (lines < self._floors[:, None]) | (lines > self._ceilings[:, None])
        is_far &= lines != 0
        n_filled = (lines == lines).sum(axis=1)
        n_nonzero, n_far = n_filled - (lines == 0).sum(axis=1), is_far.sum(axis=1)
        lows, highs = np.fmin.reduce(lines, axis=1), np.fmax.reduce(lines, axis=1)
        return Tally(len(columns), n_filled, n_nonzero, n_far, lows, highs)

    def are_far(self, tally: Tally) -> np.ndarray:
        """Zeros stay zeros in any unit, so the share is that of the other values."""
        least = np.maximum(tuning.FAR_SHARE * tally.n_nonzero, tuning.FEWEST_FAR_ROWS)
        # Rows from the tail of the training table are far from its bulk too, but within its range.
        is_above = tally.highs / 2 - self.highs / 2 > self._margins / 2
        is_below = self.lows / 2 - tally.lows / 2 > np.minimum(self._margins, abs(self.lows)) / 4
        return (tally.n_far >= least) & (is_above | is_below)

    def are_stuck(self, tally: Tally) -> np.ndarray:
        """Where all the values are one, and a good share of the training rows had another."""
        is_filled = ~np.isnan(self._points)
        others = (is_filled & (self._points != tally.lows[:, None])) @ self._shares
        has_varied = np.fmin.reduce(self._points, axis=1) < np.fmax.reduce(self._points, axis=1)
        is_surprising = tally.n_filled * others >= tuning.FEWEST_MISSED_ROWS
        is_common = others >= tuning.LEAST_VARIED_SHARE
        return (tally.lows == tally.highs) & has_varied & is_surprising & is_common
