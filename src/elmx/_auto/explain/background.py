"""The rows that explanations compare a row with."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from elmx._auto.data.columns import Columns
from elmx._typing import Floats, Indices


@dataclass(frozen=True)
class Background:
    """Each of the `rows` stands for a share of a table, and for at least `fewest_rows` of its rows.

    `mean` is the mean prediction on that table, if the rows' own would only be near it.
    """

    rows: Columns
    shares: Floats
    mean: Floats | None = None
    fewest_rows: int = 1

    @classmethod
    def of_rows(cls, rows: Columns) -> Background:
        return cls(rows, np.full(len(rows), 1 / len(rows)))

    def __len__(self) -> int:
        return len(self.rows)


def systematic_sample(keys: np.ndarray, weights: Floats, count: int) -> Indices:
    """The rows at `count` evenly spaced quantiles of the keys."""
    order = np.argsort(keys, kind="stable")
    totals = weights[order].cumsum()
    return order[np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])]


def compact_rows(columns: Columns, rows: Indices) -> Columns:
    """These rows, and no text of any other."""
    taken = columns[rows]
    return replace(taken, words=tuple(words.compacted() for words in taken.words))
