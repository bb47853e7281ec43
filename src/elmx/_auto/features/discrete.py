"""Finds the values that a sample of the rows would miss, and the features that take few values."""

from __future__ import annotations

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import Columns
from elmx._kernels.auto.growth import N_BINS
from elmx._kernels.auto.keys import KeyTable
from elmx._typing import Floats, Indices, Int32Array


def _keys(values: np.ndarray) -> np.ndarray:
    """Non-negative, and equal for equal values."""
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)
    return (bits >> np.uint64(1)).view(np.int64)


def _count_distinct(ordered: Floats) -> Indices:
    return (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + 1


def _rows_of_rare_values(values: np.ndarray, sample: Indices, count: int) -> Indices:
    """Up to `count` rows for each value that has fewer in the sample, if there are few values."""
    table = KeyTable()
    counts = np.bincount(table.add(_keys(values[sample])))
    if len(counts) >= N_BINS:
        return sample[:0]
    is_rare = np.append(counts < count, True)
    rows = np.flatnonzero(is_rare[table.find(_keys(values))])
    rows = rows[np.argsort(values[rows], kind="stable")]
    _, firsts, sizes = np.unique(values[rows], return_index=True, return_counts=True)
    some = slice(None, None, len(firsts) // tuning.MOST_RARE_VALUES + 1)
    steps = np.minimum(np.arange(count), sizes[some, None] - 1)
    return rows[firsts[some, None] + steps].ravel()


def rows_beyond_sample(columns: Columns, sample: Indices, count: int) -> Indices:
    """Rows that show what the sample lacks, `count` for each: the extremes, and the rare values.

    Those are a blank, and any value of a column that has few.
    """
    if len(sample) == len(columns):
        return sample[:0]
    found, count = [sample[:0]], min(count, len(sample))
    for values in (*columns.numbers, *columns.codes):
        found.append(_rows_of_rare_values(values, sample, count))
        found.append(np.flatnonzero(np.isnan(values))[:count])
        ordered = np.sort(values[sample][~np.isnan(values[sample])])
        lowest, highest = ordered[[0, -1]] if len(ordered) else (np.inf, -np.inf)
        beyond = np.flatnonzero((values < lowest) | (values > highest))
        beyond = beyond[np.argsort(values[beyond], kind="stable")]
        found += [beyond[:count], beyond[-count:]]
    return np.setdiff1d(np.concatenate(found), sample)


def few_values(sample: Floats) -> Int32Array:
    """How many values each feature takes, and 0 if they are too many for a knot each."""
    counts = _count_distinct(sample)
    return np.where(counts <= N_BINS, counts, 0).astype(np.int32)


def may_be_codes(sample: Floats) -> np.ndarray:
    """Which features are whole numbers that recur, but are too many for a knot each."""
    counts = _count_distinct(sample)
    recurs = (counts > N_BINS) & (tuning.ROWS_PER_CODE * counts <= sample.shape[1])
    recurs[recurs] = (sample[recurs] % 1 == 0).all(axis=1)
    return recurs


def knots_at_values(values: Floats, fewest_rows: int) -> Floats:
    """A knot at each common value, and one beyond each end, where the values outside them stop."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    distinct = distinct[counts >= fewest_rows]
    return np.unique(np.concatenate([distinct[:1] - 1, distinct, distinct[-1:] + 1]))
