"""Cuts each column into a few segments, by the weighted points that stand for the training rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.explain.background import Background
from elmx._auto.losses.base import weighted_quantile
from elmx._typing import Floats, Indices


@dataclass(frozen=True)
class Segments:
    """Of one of the user's columns. The last segment has the blanks, or the other categories.

    For a category, `marks` has the code of each of the others. For a number, it has their upper
    ends, and one more segment has all that lies above those.
    """

    column: int
    marks: np.ndarray
    is_categorical: bool

    def __len__(self) -> int:
        return len(self.marks) + (1 if self.is_categorical else 2)

    def of(self, values: np.ndarray) -> Indices:
        """Each value's segment."""
        is_listed = np.isin(values, self.marks) if self.is_categorical else ~np.isnan(values)
        return np.where(is_listed, np.searchsorted(self.marks, values), len(self) - 1)


def values_by_column(columns: Columns, sources: ColumnSources) -> dict[int, np.ndarray]:
    """Numbers, or else codes, or else the lengths of the texts, as floats. Codes are integers."""
    lengths = [words.lengths().astype(np.float64) for words in columns.words]
    parts = (
        (sources.words, lengths),
        (sources.codes, columns.codes),
        (sources.numbers, columns.numbers),
    )
    found = {
        column: values
        for positions, lines in parts
        for column, values in zip(positions.tolist(), lines, strict=True)
    }
    return dict(sorted(found.items()))


def _segments(column: int, values: np.ndarray, shares: Floats) -> Segments:
    count = int(np.clip(len(shares) // tuning.SEGMENT_POINTS, 2, tuning.MOST_SEGMENTS))
    if values.dtype.kind == "i":
        codes, numbers = np.unique(values, return_inverse=True)
        is_common = np.bincount(numbers, shares) >= tuning.LEAST_SEGMENT_SHARE / count
        return Segments(column, codes[is_common & (codes >= 0)], True)
    is_filled = ~np.isnan(values)
    if not is_filled.any():
        return Segments(column, np.empty(0), False)
    filled, shares = values[None, is_filled], shares[is_filled]
    distinct = np.unique(filled)
    ends = np.unique([weighted_quantile(filled, step / count, shares) for step in range(1, count)])
    # Each end moves halfway to the next point, where the rows that the two stand for meet.
    places = np.searchsorted(distinct, ends).clip(max=max(len(distinct) - 2, 0))
    nexts = np.minimum(places + 1, len(distinct) - 1)
    return Segments(column, np.unique(distinct[places] / 2 + distinct[nexts] / 2), False)


def column_segments(background: Background, sources: ColumnSources) -> list[Segments]:
    by_column = values_by_column(background.rows, sources)
    return [_segments(column, values, background.shares) for column, values in by_column.items()]


def stability_indices(
    columns: Columns, background: Background, sources: ColumnSources
) -> dict[int, float]:
    """The population stability index of each column that the model reads."""
    before, after = (values_by_column(own, sources) for own in (background.rows, columns))
    indices = {}
    for segments in column_segments(background, sources):
        column, count = segments.column, len(segments)
        expected = np.bincount(segments.of(before[column]), background.shares, count)
        found = np.bincount(segments.of(after[column]), minlength=count) / len(columns)
        # A segment that one side lacks may only be too rare for it.
        least = 0.5 / min(len(background), len(columns))
        expected, found = expected.clip(least), found.clip(least)
        indices[column] = float((found - expected) @ np.log(found / expected))
    return indices
