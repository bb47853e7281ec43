"""Warnings of a few rows whose weight or target drowns out all the others."""

from __future__ import annotations

import numpy as np

from elmx._typing import Floats, Indices
from elmx._utils.column_warning import warn_of_column

# With fewer ordinary rows than this, nothing can be called unusual.
_FEWEST_OTHERS = 20
# A row stands out if its weight, or its target's distance from the median, is this many times
# that of all the others together. The top of a heavy tail does not, as the next are large too.
_RATIO = 10
_SAMPLE_ROWS = 1000


def _dominant_rows(sizes: Floats, power: int) -> Indices:
    """The rows, at most 1% or three, that each dwarf the `power`-norm of the rest, by size."""
    n_positive = int(np.count_nonzero(sizes))
    most = min(max(3, len(sizes) // 100), n_positive - _FEWEST_OTHERS)
    if most < 1:
        return np.empty(0, np.intp)
    terms = (sizes / sizes.max()) ** power
    terms.partition(-most)
    top = np.sort(terms[-most:])
    below = terms[:-most].sum() + np.append(0, top[:-1].cumsum())
    gaps = np.flatnonzero(top > _RATIO**power * below)
    if not len(gaps):
        return np.empty(0, np.intp)
    return np.argsort(-sizes, kind="stable")[: most - gaps[0]]


def _median(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 2])


def _sample(values: Floats) -> Floats:
    return values[:: 1 + len(values) // _SAMPLE_ROWS]


def _may_dominate(largest: float, sample: Floats, n_rows: int, power: int) -> bool:
    """Spares most tables the search. Well over a quarter of the rows reach a sample's median."""
    return largest > _RATIO * _median(sample) * (n_rows / 4) ** (1 / power)


def _where(rows: Indices) -> str:
    others = f", and the like in {len(rows) - 1:,} more" if len(rows) > 1 else ""
    return f"in row {rows[0]} (counting from 0){others}"


def warn_of_huge_weights(weights: Floats | None, name: str = "sample_weight") -> None:
    """For checked weights, of shape (n_rows,)."""
    if weights is None or not _may_dominate(weights.max(), _sample(weights), len(weights), 1):
        return
    if len(rows := _dominant_rows(weights, 1)):
        warn_of_column(
            name,
            "outlier",
            f"has {weights[rows[0]]:g} {_where(rows)}, which far outweighs all the other rows "
            "together, so the fit nearly ignores them. Check that weight, or cap it",
        )


def warn_of_huge_targets(targets: Floats, weights: Floats | None = None, name: str = "y") -> None:
    """For finite targets, of shape (n_rows,) or (n_rows, n_outputs), fitted by squared error."""
    counts = slice(None) if weights is None or weights.all() else weights > 0
    for column in targets.reshape(len(targets), -1).T:
        counted = column[counts]
        median = _median(_sample(counted))
        # Distances are halved, so that none can overflow.
        farthest = max(counted.max() / 2 - median / 2, median / 2 - counted.min() / 2)
        if not _may_dominate(farthest, np.abs(_sample(counted) / 2 - median / 2), len(counted), 2):
            continue
        distances = np.zeros(len(column))
        distances[counts] = np.abs(counted / 2 - median / 2)
        if len(rows := _dominant_rows(distances, 2)):
            warn_of_column(
                name,
                "outlier",
                f"has {column[rows[0]]:g} {_where(rows)}, where the median is {median:g}. That "
                "swamps the errors of all the other rows, and ruins the fit. Correct or drop the "
                "row, or fit the logarithm of the target",
            )
            return
