"""Orders and divides rows, keeping each class's share. Only row numbers move."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from elmx._data.row_source import RowSource
from elmx._kernels.inputs import Rows
from elmx._typing import Indices


def _sort_by_class(rows: Rows, indices: Indices) -> Indices:
    if not rows.n_classes:
        return indices
    labels = rows.pick(rows.targets)[indices].astype(np.min_scalar_type(rows.n_classes))
    return indices[np.argsort(labels, kind="stable")]


def by_class(rows: Rows) -> Rows:
    """The rows sorted by class. A tile then holds few classes, and skips the others' targets."""
    return rows[_sort_by_class(rows, np.arange(len(rows)))] if rows.n_classes > 2 else rows


def _shuffled_by_class(rows: Rows, seed: int, partition: int) -> Indices:
    return _sort_by_class(rows, np.random.default_rng([seed, partition]).permutation(len(rows)))


def _train_and_validation(rows: Rows, partition: int, fraction: float, seed: int) -> list[Rows]:
    order = _shuffled_by_class(rows, seed, partition)
    # The first row of each class always trains.
    classes = rows.pick(rows.targets)[order] if rows.n_classes else np.zeros(len(order))
    spare = order[1:][np.diff(classes) == 0]
    # Evenly spaced picks share out the remainders of small classes.
    count = min(math.ceil(fraction * len(order)), len(spare))
    mask = np.zeros(len(rows), bool)
    mask[spare[(2 * np.arange(count) + 1) * len(spare) // max(2 * count, 1)]] = True
    return [by_class(rows[np.flatnonzero(~mask)]), rows[np.flatnonzero(mask)]]


def _dealt(rows: Rows, partition: int, count: int, seed: int) -> list[Rows]:
    order = _shuffled_by_class(rows, seed, partition)
    return [by_class(rows[np.sort(order[(i + partition) % count :: count])]) for i in range(count)]


def disjoint_parts(table: RowSource, count: int, seed: int) -> list[RowSource]:
    """Shuffled parts of equal size."""
    return table.split(partial(_dealt, count=count, seed=seed), count)


def hold_out(table: RowSource, fraction: float, seed: int) -> tuple[RowSource, RowSource]:
    """Training and validation rows."""
    train, validation = table.split(partial(_train_and_validation, fraction=fraction, seed=seed), 2)
    if not validation.totals.n_rows:
        raise ValueError(
            f"No rows can be held out for validation from n_samples={train.totals.n_rows}, since "
            "the training rows must keep every class. Give more rows, or X_val and y_val."
        )
    return train, validation
