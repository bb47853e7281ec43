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


def rows_beyond_sample(columns: Columns, sample: Indices) -> Indices:
    """Rows that show what the sample lacks: each number's extremes, and the rare values.

    Those are a blank, and any value of a column that has few.
    """
    if len(sample) == len(columns):
        return sample[:0]
    found = [sample[:0]]
    for values in (*columns.numbers, *columns.codes):
        table = KeyTable()
        table.add(_keys(values[sample]))
        if len(table.keys()) < N_BINS:
            missed = np.flatnonzero(table.find(_keys(values)) < 0)
            _, firsts = np.unique(values[missed], return_index=True)
            found.append(missed[firsts[:: len(firsts) // tuning.MOST_RARE_VALUES + 1]])
        is_blank = np.isnan(values)
        if is_blank.any():
            found.append(np.array([is_blank.argmax()]))
            values = np.where(is_blank, values[is_blank.argmin()], values)
        found.append(np.array([values.argmin(), values.argmax()]))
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


def knots_at_values(values: Floats) -> Floats:
    """A knot at each value, and one beyond each end, where the values outside them stop."""
    distinct = np.unique(values[~np.isnan(values)])
    return np.unique(np.concatenate([distinct[:1] - 1, distinct, distinct[-1:] + 1]))
