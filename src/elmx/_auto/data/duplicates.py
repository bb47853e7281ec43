"""Finds the rows that are copies of others, as after upsampling or a careless join.

A held-out row with a copy in training would make every member look better than it is. But many
tables repeat themselves by nature, and so will their new rows. So repeats count as copies only
where their pattern cannot be chance.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from elmx._auto import tuning
from elmx._auto.data.columns import Columns
from elmx._kernels.auto.keys import KeyTable
from elmx._typing import Floats, Indices, Int32Array

Hashes = NDArray[np.uint64]


def _mixed(hashes: Hashes, cells: np.ndarray) -> Hashes:
    """The rows' hashes, with more of their cells, of shape (columns, rows), mixed in."""
    hashes = hashes.copy()
    for column in cells:
        # Adding zero turns −0 into 0.
        hashes += np.add(column, 0.0, dtype=np.float64).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes


def _summaries(columns: Columns) -> np.ndarray:
    """A number for each text and one for the sparse matrix, equal where rows are."""
    found = [words.rows for words in columns.words]
    if columns.matrix is not None:
        found.append(columns.matrix @ np.sin(np.arange(1.0, columns.matrix.shape[1] + 1) ** 2))
    return np.reshape(found, (len(found), len(columns)))


def _row_hashes(columns: Columns, keys: np.ndarray) -> Hashes:
    hashes = np.zeros(len(columns), np.uint64)
    for cells in (columns.numbers, columns.codes, _summaries(columns), keys):
        hashes = _mixed(hashes, cells)
    return hashes


def _row_keys(columns: Columns, keys: np.ndarray) -> NDArray[np.int64]:
    return (_row_hashes(columns, keys) >> np.uint64(1)).view(np.int64)


def row_kinds(columns: Columns, keys: np.ndarray) -> Int32Array:
    """Numbers from 0 up, equal for rows that agree in every column and in `keys` (any, rows)."""
    return KeyTable().add(_row_keys(columns, keys))


class CellCounter:
    """Counts the rows of a table that have given numbers and codes."""

    def __init__(self, table: Columns) -> None:
        self._table = KeyTable()
        self._counts = np.append(np.bincount(self._table.add(self._keys(table))), 0)

    @staticmethod
    def _keys(columns: Columns) -> NDArray[np.int64]:
        return _row_keys(Columns(columns.numbers, columns.codes), np.empty(0))

    def __call__(self, columns: Columns) -> Indices:
        return self._counts[self._table.find(self._keys(columns))]


def first_rows(kinds: np.ndarray) -> Indices:
    firsts = np.empty(kinds.max() + 1, np.intp)
    firsts[kinds[::-1]] = np.arange(len(kinds))[::-1]
    return firsts


def _could_repeat_by_chance(distinct: Columns) -> bool:
    """Whether rows would often match if the columns were drawn independently."""
    matches, some = float(len(distinct)), distinct[: tuning.DUPLICATE_SAMPLE_ROWS]
    for column in (*some.numbers, *some.codes, *_summaries(some)):
        values, counts = np.unique(column, return_counts=True)
        if 2 * len(values) > len(some) and (values % 1 > 0).any():
            return False
        matches *= np.square(counts / len(some)).sum()
        if matches < 0.5:
            return False
    return True


def _are_in_some_strata_only(counts: Indices, strata: Indices) -> bool:
    """Whether many of one stratum's distinct rows recur, and hardly any of the largest one's."""
    sizes = np.bincount(strata)
    n_recurring = np.bincount(strata, counts > 1)
    shares = n_recurring / np.maximum(sizes, 1)
    # Of equal strata, as the tenths of a target are, the median stands for the largest.
    usual = np.median(shares[sizes >= 0.8 * sizes.max()])
    is_upsampled = (shares >= tuning.UPSAMPLED_SHARE) & (shares > tuning.UPSAMPLED_RATIO * usual)
    return bool((is_upsampled & (n_recurring >= tuning.FEWEST_COPIED_ROWS)).any())


def are_copies(kinds: np.ndarray, columns: Columns, strata: Indices) -> bool:
    """Whether the repeats among these `kinds` of row cannot be chance.

    `strata` has each row's class, or its range of the target.
    """
    counts = np.bincount(kinds)
    if len(counts) == len(kinds) or len(counts) < tuning.FEWEST_COPIED_ROWS:
        return False
    firsts = first_rows(kinds)
    if _are_in_some_strata_only(counts, strata[firsts]):
        return True
    # A row that had a twin by nature has a multiple of the usual number.
    usual = int(np.median(counts))
    is_regular = usual > 1 and np.mean(counts % usual == 0) > tuning.REGULAR_SHARE
    # A few rows show no pattern, so their repeats are taken for weights.
    if is_regular or len(kinds) <= tuning.PATTERNLESS_ROWS:
        is_plain = counts.min() == counts.max() <= tuning.MOST_PLAIN_COPIES
        is_plain = is_plain and row_kinds(columns[firsts], firsts[:0]).max() + 1 == len(firsts)
        return is_plain or not _could_repeat_by_chance(columns[firsts])
    return False


def _neighbourhoods(points: Floats, radius: float) -> Indices:
    """Numbers from 0 up, equal for rows that are linked by steps of under `radius`."""
    n = len(points)
    _, nearest = KDTree(points).query(points, tuning.NEAR_NEIGHBOURS, distance_upper_bound=radius)
    rows, slots = np.nonzero(nearest < n)
    links = sparse.coo_array((np.ones(len(rows), bool), (rows, nearest[rows, slots])), (n, n))
    return connected_components(links, directed=False)[1]


def _jittered_kinds(numbers: Floats) -> Indices | None:
    """Clusters of rows that are far closer together than chance would put them, if any are."""
    # In a few dimensions, near neighbours are ordinary.
    if len(numbers) < tuning.NEAR_COLUMN_RANGE[0]:
        return None
    numbers = numbers[: tuning.NEAR_COLUMN_RANGE[1]]
    stride = numbers.shape[1] // tuning.DUPLICATE_SAMPLE_ROWS + 1
    low, high = np.quantile(numbers[:, ::stride] / 4, [0.1, 0.9], axis=1)
    points = ((numbers.T / 4 - low) / np.maximum(high - low, 1e-300)).clip(-1e100, 1e100)
    # Copies that lie side by side in the table would never meet in an evenly spaced sample.
    some = points[np.random.default_rng(0).permutation(len(points))[::stride]]
    distances = KDTree(some).query(some[: len(some) // 2], tuning.NEAR_NEIGHBOURS)[0]
    # In the whole table, which is denser, neighbours are nearer.
    radius = tuning.NEAR_SHARE * np.median(distances[:, -1]) / stride ** (1 / len(numbers))
    if not np.count_nonzero(distances[:, 1] < radius) >= tuning.FEWEST_COPIED_ROWS:
        return None
    return _neighbourhoods(points, radius)


def near_copies(columns: Columns, strata: Indices) -> Indices | None:
    """Each row's group, if rows have copies that differ in an identifier or by a little noise."""
    stride = len(columns) // tuning.DUPLICATE_SAMPLE_ROWS + 1
    if len(columns) <= tuning.PATTERNLESS_ROWS:
        return None
    ordered = np.sort(columns.numbers[:, ::stride])
    shares = (ordered[:, 1:] > ordered[:, :-1]).mean(axis=1)
    is_unique = shares > tuning.UNIQUE_SHARE
    is_unique[is_unique] = np.isfinite(columns.numbers[is_unique]).all(axis=1)
    is_whole = (ordered == np.rint(ordered)).all(axis=1)
    if (is_unique & is_whole).any() or np.count_nonzero(is_unique) == 1:
        is_identifier = is_unique & is_whole if (is_unique & is_whole).any() else is_unique
        others = replace(columns, numbers=columns.numbers[~is_identifier])
        kinds = row_kinds(others, strata[None])
        if are_copies(kinds, others, strata):
            return kinds.astype(np.intp)
    jittered = _jittered_kinds(columns.numbers[is_unique & ~is_whole])
    return jittered if jittered is not None and are_copies(jittered, columns, strata) else None


def copied_share(columns: Columns, y: np.ndarray, n_last: int) -> float:
    """The share of the last rows that copy earlier ones, or 0 if chance could explain it."""
    # Each batch numbers its own texts.
    columns = replace(columns, words=())
    hashes = _row_hashes(columns, y)
    share = float(np.isin(hashes[-n_last:], hashes[:-n_last]).mean())
    return 0.0 if not share or _could_repeat_by_chance(columns) else share
