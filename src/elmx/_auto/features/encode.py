"""Chooses and fits one fold's features."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import ColumnRoles, Columns
from elmx._auto.data.targets import Targets
from elmx._auto.features.blocks import Blanks, Block, Cycles, Lookups, OneHot, TextLength
from elmx._auto.features.dense import DenseFeatures
from elmx._auto.features.sparse_fit import fit_sparse_layers
from elmx._auto.features.target_encoding import encode_target
from elmx._typing import Float32Array, Floats, Indices
from elmx._utils.parallel import Workers
from elmx.preprocessing._cycles import CYCLE_DAYS, cycles_of

# Three days before 1970 was a Monday, so with this shift a weekend is one range.
_SHIFTS = {"year": 0.0, "week": 3.0, "day": 0.0}


def _medians(numbers: Floats) -> Floats:
    ordered = np.sort(numbers[:, : tuning.MEDIAN_ROWS])
    n_filled = (~np.isnan(ordered)).sum(axis=1)
    return np.nan_to_num(ordered[np.arange(len(ordered)), n_filled // 2 - 1])


def _cycles(numbers: Floats, dates: Indices) -> Cycles:
    found = [(j, cycle) for j in dates for cycle in cycles_of(numbers[j], tuning.FEWEST_PERIODS)]
    return Cycles(
        np.array([j for j, _ in found], np.intp),
        np.array([CYCLE_DAYS[cycle] for _, cycle in found]),
        np.array([_SHIFTS[cycle] for _, cycle in found]),
    )


def _common_categories(counts: np.ndarray) -> Indices:
    common = np.argsort(-counts, kind="stable")[: tuning.MOST_ONE_HOT]
    if np.count_nonzero(counts) <= 2:
        return common[:1]
    return np.sort(common[counts[common] >= tuning.LEAST_ONE_HOT_SHARE * counts.sum()])


def _one_hot(counts: list[Indices]) -> OneHot:
    found = [(j, code) for j, own in enumerate(counts) for code in _common_categories(own[1:])]
    columns, codes = np.array(found, np.intp).reshape(-1, 2).T.copy()
    return OneHot(columns, codes)


def _encoded_residuals(targets: Targets) -> Floats:
    """What the categories are encoded by: the baseline's residuals, for the most varied outputs."""
    residuals = targets.baseline_residuals()
    spreads = np.abs(residuals[:, : targets.fold.n_train]).mean(axis=1)
    outputs = np.argsort(-spreads, kind="stable")[: tuning.MOST_ENCODED_OUTPUTS]
    return residuals[np.sort(outputs)].astype(np.float64)


def _lookups(
    columns: Columns, counts: list[Indices], residuals: Floats, targets: Targets
) -> tuple[Lookups, Float32Array]:
    """Target encodings and counts, and their cross-fitted values for the fold's rows."""
    fold, weights = targets.fold, targets.weights.astype(np.float64)
    encoded, tables, values = [], [], []
    for j, codes in enumerate(columns.codes):
        n_categories = len(counts[j]) - 1
        if n_categories <= tuning.FEW_CATEGORIES:
            continue
        encodings = [encode_target(codes, n_categories, own, weights, fold) for own in residuals]
        if n_categories > tuning.MANY_CATEGORIES:
            # A new row is not among those counted, so neither is a training row itself.
            others = counts[j][codes + 1] - (np.arange(len(codes)) < fold.n_final)
            encodings.append((counts[j].astype(np.float32), others.astype(np.float32)))
        for table, cross_fitted in encodings:
            encoded.append(j)
            tables.append(table)
            values.append(cross_fitted)
    offsets = np.cumsum([0, *map(len, tables)], dtype=np.intp)[:-1]
    block = Lookups(np.array(encoded, np.intp), offsets, np.concatenate([np.zeros(0), *tables]))
    return block, np.array(values, np.float32).reshape(len(values), len(columns))


def fit_features(
    columns: Columns, roles: ColumnRoles, targets: Targets, workers: Workers
) -> tuple[DenseFeatures, dict[int, Float32Array]]:
    """The final model's features, and the fold's rows' values of the blocks that use the target.

    Those are cross-fitted, so that no row's own target is in them. They are keyed by the block's
    position. `columns` are in the table's order, and `targets` and the values in the fold's.
    """
    fold, fills = targets.fold, _medians(columns.numbers)
    blanks = Blanks(np.flatnonzero(np.isnan(columns.numbers).any(axis=1)))
    cycles = _cycles(columns.numbers, roles.dates)
    # The numbers are most of a long table, and are not needed again.
    columns = replace(columns, numbers=columns.numbers[:0])[fold.rows]
    # Each begins with the count of the unseen.
    counts = [
        np.bincount(codes[: fold.n_final] + 1, minlength=size + 1)
        for codes, size in zip(columns.codes, roles.n_categories, strict=True)
    ]
    residuals = _encoded_residuals(targets)
    fitted: list[tuple[Block, Float32Array | None]] = [
        (blanks, None),
        (cycles, None),
        (_one_hot(counts), None),
        _lookups(columns, counts, residuals, targets),
        *((TextLength(j), None) for j in range(len(columns.words))),
        *fit_sparse_layers(columns, roles, residuals, targets, workers),
    ]
    fitted = [(block, values) for block, values in fitted if len(block)]
    known = {i: values for i, (_, values) in enumerate(fitted) if values is not None}
    return DenseFeatures(fills, tuple(block for block, _ in fitted)), known
