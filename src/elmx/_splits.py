"""Orders and divides rows, keeping each class's share. Only row numbers move."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from elmx._kernels.inputs import Indices, Rows
from elmx._table import Table


def _sort_by_class(rows: Rows, places: Indices) -> Indices:
    if not rows.n_classes:
        return places
    labels = rows.pick(rows.targets)[places].astype(np.min_scalar_type(rows.n_classes))
    return places[np.argsort(labels, kind="stable")]


def by_class(rows: Rows, _partition: int = 0) -> Rows:
    """The rows sorted by class. A tile then holds few classes, and skips the others' targets."""
    return rows[_sort_by_class(rows, np.arange(len(rows)))] if rows.n_classes > 2 else rows


def _shuffled_by_class(rows: Rows, seed: int, partition: int) -> Indices:
    return _sort_by_class(rows, np.random.default_rng([seed, partition]).permutation(len(rows)))


def _one_side(rows: Rows, partition: int, fraction: float, seed: int, held_out: bool) -> Rows:
    order = _shuffled_by_class(rows, seed, partition)
    # The first row of each class always trains.
    classes = rows.pick(rows.targets)[order] if rows.n_classes else np.zeros(len(order))
    spare = order[1:][np.diff(classes) == 0]
    # Evenly spaced picks share out the remainders of small classes.
    count = min(math.ceil(fraction * len(order)), len(spare))
    mask = np.zeros(len(rows), bool)
    mask[spare[(2 * np.arange(count) + 1) * len(spare) // max(2 * count, 1)]] = True
    return by_class(rows[np.flatnonzero(mask == held_out)])


def hold_out(table: Table, fraction: float, seed: int) -> tuple[Table, Table]:
    """Training and validation rows."""
    train, validation = (
        table.derive(partial(_one_side, fraction=fraction, seed=seed, held_out=side))
        for side in (False, True)
    )
    if not validation.totals.n_rows:
        raise ValueError(
            f"No rows can be held out for validation from n_samples={train.totals.n_rows}, since "
            "the training rows must keep every class. Give more rows, or X_val and y_val."
        )
    return train, validation
