"""Finds the rows that are copies of others, as after upsampling or a careless join.

A held-out row with a copy in training would flatter every member, so copies become one row with
more weight. But some tables repeat themselves by nature, and so will their new rows.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from elmx._auto import tuning
from elmx._auto.data.columns import Columns
from elmx._kernels.auto.keys import KeyTable
from elmx._typing import Floats, Indices

Hashes = NDArray[np.uint64]


def mixed(hashes: Hashes, features: np.ndarray) -> Hashes:
    """The rows' hashes, with more of their cells, of shape (columns, rows), mixed in."""
    hashes = hashes.copy()
    for feature in features:
        # Adding zero turns −0 into 0.
        hashes += np.add(feature, 0.0, dtype=np.float64).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes


def _other_features(columns: Columns) -> np.ndarray:
    features = [words.rows for words in columns.words]
    if columns.matrix is not None:
        features.append(columns.matrix @ np.sin(np.arange(1.0, columns.matrix.shape[1] + 1) ** 2))
    return np.reshape(features, (len(features), len(columns)))


def row_hashes(columns: Columns) -> Hashes:
    hashes = np.zeros(len(columns), np.uint64)
    for features in (columns.numbers, columns.codes, _other_features(columns)):
        hashes = mixed(hashes, features)
    return hashes


def _numbered(hashes: Hashes) -> NDArray[np.int32]:
    return KeyTable().add((hashes >> np.uint64(1)).view(np.int64))


def _could_repeat_by_chance(distinct: Columns) -> bool:
    """Whether rows would often match if the columns were drawn independently."""
    matches, some = float(len(distinct)), distinct[: tuning.DUPLICATE_SAMPLE_ROWS]
    for feature in (*some.numbers, *some.codes, *_other_features(some)):
        values, counts = np.unique(feature, return_counts=True)
        is_continuous = 2 * len(values) > len(some) and (values % 1 > 0).any()
        matches *= 0 if is_continuous else np.square(counts / len(some)).sum()
        if matches < 0.5:
            return False
    return True


def copied_share(columns: Columns, y: np.ndarray, n_last: int) -> float:
    """The share of the last rows that copy earlier ones, or 0 if chance could explain it."""
    # Each batch numbers its own texts.
    columns = replace(columns, words=())
    hashes = mixed(row_hashes(columns), y)
    share = float(np.isin(hashes[-n_last:], hashes[:-n_last]).mean())
    return 0.0 if not share or _could_repeat_by_chance(columns) else share


def merge_duplicates(
    columns: Columns, hashes: Hashes, keys: np.ndarray, weights: Floats
) -> tuple[Indices, Floats]:
    """The rows to keep, and their weights. Copies agree in `hashes` and in `keys`."""
    everything = np.arange(len(weights)), weights
    kinds = _numbered(mixed(hashes, keys))
    counts = np.bincount(kinds)
    # A few very common rows, such as wholly blank ones, say nothing of the others. Merged, each
    # would outweigh a whole fold.
    common = counts > max(tuning.MOST_COPIES, len(weights) / 200)
    if common.any() and 2 * counts[common].sum() < len(weights):
        kinds = _numbered(
            2 * np.where(common[kinds], len(counts) + everything[0], kinds).astype(np.uint64)
        )
        counts = np.bincount(kinds)
    if len(counts) == len(weights):
        return everything
    first = np.empty(len(counts), np.intp)
    first[kinds[::-1]] = everything[0][::-1]
    repeats = counts[counts > 1]
    # Upsampling treats rows alike. In nature most are single, and a few are very common.
    heavy_tailed = 2 * len(repeats) < len(counts) and repeats.std() > 0.75 * repeats.mean()
    if counts.min() < counts.max() and heavy_tailed:
        return everything
    n_features = _numbered(hashes).max() + 1
    by_chance = counts.min() < counts.max() or counts[0] > 10 or n_features < len(counts)
    if len(counts) < 5 or (by_chance and _could_repeat_by_chance(columns[first])):
        return everything
    return first, np.bincount(kinds, weights).astype(np.float64)
