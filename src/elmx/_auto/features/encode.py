"""Chooses and fits one fold's features."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import ColumnRoles, Columns
from elmx._auto.data.folds import Fold
from elmx._auto.data.pooled_values import pooled_values
from elmx._auto.data.targets import Targets
from elmx._auto.features.blocks import (
    OPERATIONS,
    Blanks,
    Block,
    Calendar,
    Codes,
    Cycles,
    Formulas,
    Lookups,
    OneHot,
    Steps,
    TextLength,
)
from elmx._auto.features.dense import DenseFeatures
from elmx._auto.features.sparse_fit import fit_sparse_layers
from elmx._auto.features.target_encoding import encode_target
from elmx._typing import Float32Array, Floats, Indices, Int32Array
from elmx._utils.parallel import Workers
from elmx.preprocessing._cycles import CYCLE_DAYS, cycles_of

# The parts of the calendar that go with each cycle.
_PARTS = {"day": ("minute",), "week": ("weekday",), "year": ("month",)}
_MONTH_DAYS = 31


def _medians(numbers: Floats, fewest_rows: int) -> Floats:
    """Pooled, so that none is one row's own value. 0 for a column with too few values."""
    medians = np.zeros(len(numbers))
    ordered = np.sort(numbers[:, : tuning.MEDIAN_ROWS])
    n_filled = (~np.isnan(ordered)).sum(axis=1)
    for count in np.unique(n_filled[n_filled >= fewest_rows]).tolist():
        own, middle = n_filled == count, (count - 1) // 2
        # Only the neighbours of the middle value matter.
        start, stop = max(middle - fewest_rows, 0), min(middle + fewest_rows + 1, count)
        medians[own] = pooled_values(ordered[own, start:stop], fewest_rows)[:, middle - start]
    return medians


def _date_blocks(numbers: Floats, dates: Indices) -> tuple[Cycles, Calendar]:
    """Each date's place in the year, and the parts of the calendar that it goes round."""
    yearly, parts = [], []
    for j in dates.tolist():
        days = np.unique(numbers[j][~np.isnan(numbers[j])])
        cycles = cycles_of(days, tuning.FEWEST_PERIODS)
        if "year" in cycles:
            yearly.append(j)
        parts += [(j, part) for cycle in cycles for part in _PARTS[cycle]]
        # Monthly figures have one day in each month, whichever that is.
        spans_months = len(days) and np.ptp(days) > 2 * _MONTH_DAYS
        if spans_months and len(days) > 1.5 * np.ptp(days) / _MONTH_DAYS:
            parts += [(j, "day"), (j, "days left")]
    periods = np.full(len(yearly), CYCLE_DAYS["year"])
    return (
        Cycles(np.array(yearly, np.intp), periods, np.zeros_like(periods)),
        Calendar(np.array([j for j, _ in parts], np.intp), tuple(part for _, part in parts)),
    )


def calendar_features(features: DenseFeatures, parts: Collection[str]) -> Indices:
    """The positions of those that give these parts of any date."""
    named = [own for block in features.blocks if isinstance(block, Calendar) for own in block.parts]
    return features.positions_of(Calendar)[np.isin(named, list(parts))]


def yearly_features(features: DenseFeatures, date: int) -> list[int]:
    """Those that give the place in the year of this one of the numbers, the finest first."""
    yearly, found = {*features.positions_of(Cycles), *calendar_features(features, ["month"])}, []
    for position, block in enumerate(features.blocks):
        if isinstance(block, Cycles | Calendar):
            found += features.positions([position])[block.columns == date].tolist()
    return [feature for feature in found if feature in yearly]


def _time_steps(numbers: Floats, time: int | None) -> Steps:
    counts = np.array(() if time is None else tuning.TIME_STEPS, np.float64)
    times = np.zeros(1) if time is None else numbers[time][~np.isnan(numbers[time])]
    widths = np.maximum((times.max() / counts - times.min() / counts), 1e-300)
    columns = np.full(len(counts), time or 0, np.intp)
    return Steps(columns, np.full(len(counts), times.min()), widths, counts)


def _formulas(roles: ColumnRoles) -> Formulas:
    codes, firsts, seconds = np.array(roles.formulas, np.intp).reshape(-1, 3).T.copy()
    return Formulas(firsts, seconds, tuple(list(OPERATIONS)[code] for code in codes))


def _common_categories(counts: Indices) -> Indices:
    """`counts` begins with that of the unseen."""
    common = np.argsort(-counts[1:], kind="stable")[: tuning.MOST_ONE_HOT]
    if np.count_nonzero(counts) <= 2:
        return common[:1]
    return np.sort(common[counts[1 + common] >= tuning.LEAST_ONE_HOT_SHARE * counts.sum()])


def _one_hot(counts: list[Indices]) -> OneHot:
    found = [(j, code) for j, own in enumerate(counts) for code in _common_categories(own)]
    columns, codes = np.array(found, np.intp).reshape(-1, 2).T.copy()
    return OneHot(columns, codes)


def _encoded_residuals(targets: Targets) -> Floats:
    """What the categories are encoded by: the baseline's residuals, for the most varied outputs."""
    residuals = targets.baseline_residuals()
    spreads = np.abs(residuals[:, : targets.fold.n_train]).mean(axis=1)
    outputs = np.argsort(-spreads, kind="stable")[: tuning.MOST_ENCODED_OUTPUTS]
    return residuals[np.sort(outputs)].astype(np.float64)


def _other_rows(counts: Indices, codes: Int32Array, fold: Fold) -> Float32Array:
    """The count of each row's category. A new row is not among those counted, so neither is this.

    But a large count could name its category, so there it is the very number that a new row gets.
    """
    own = counts[codes + 1]
    is_counted = (np.arange(len(codes)) < fold.n_final) & (codes >= 0)
    return (own - (is_counted & (own <= tuning.SMALL_COUNT))).astype(np.float32)


def _lookups(
    columns: Columns, counts: list[Indices], residuals: Floats, targets: Targets
) -> tuple[Lookups, Float32Array]:
    """Target encodings and counts, and their cross-fitted values for the fold's rows."""
    encoded, tables, values = [], [], []
    for j, codes in enumerate(columns.codes):
        n_categories = len(counts[j]) - 1
        if n_categories <= tuning.FEW_CATEGORIES:
            continue
        encodings = [encode_target(codes, n_categories, own, targets) for own in residuals]
        if n_categories > tuning.MANY_CATEGORIES:
            known = np.append(0, counts[j][1:])
            encodings.append((known.astype(np.float32), _other_rows(known, codes, targets.fold)))
        for table, cross_fitted in encodings:
            encoded.append(j)
            tables.append(table)
            values.append(cross_fitted)
    offsets = np.cumsum([0, *map(len, tables)], dtype=np.intp)[:-1]
    block = Lookups(np.array(encoded, np.intp), offsets, np.concatenate([np.zeros(0), *tables]))
    return block, np.array(values, np.float32).reshape(len(values), len(columns))


def fit_features(
    columns: Columns, order: Indices, roles: ColumnRoles, targets: Targets, workers: Workers
) -> tuple[DenseFeatures, dict[int, Float32Array]]:
    """The final model's features, and the fold's rows' values of the blocks that use the target.

    Those are cross-fitted, so that no row's own target is in them. They are keyed by the block's
    position. The values and `targets` are in the fold's order, and ``columns[order]`` would be.
    """
    fold, fills = targets.fold, _medians(columns.numbers, targets.fewest_rows)
    blanks = Blanks(np.flatnonzero(np.isnan(columns.numbers).any(axis=1)))
    dates = _date_blocks(columns.numbers, roles.dates)
    steps = _time_steps(columns.numbers, roles.time)
    # The numbers are most of a long table, and are not needed again.
    columns = replace(columns, numbers=columns.numbers[:0])[order]
    # Each begins with the count of the unseen.
    counts = [
        np.bincount(codes[: fold.n_final] + 1, minlength=size + 1)
        for codes, size in zip(columns.codes, roles.n_categories, strict=True)
    ]
    residuals = _encoded_residuals(targets)
    fitted: list[tuple[Block, Float32Array | None]] = [
        (blanks, None),
        *((block, None) for block in dates),
        (_formulas(roles), None),
        (_one_hot(counts), None),
        _lookups(columns, counts, residuals, targets),
        *((TextLength(j), None) for j in range(len(columns.words))),
        *fit_sparse_layers(columns, roles, residuals, targets, workers),
        (steps, None),
        # For two categories, a one-hot feature is enough.
        (Codes(np.flatnonzero(roles.n_categories > 2)), None),
    ]
    fitted = [(block, values) for block, values in fitted if len(block)]
    known = {i: values for i, (_, values) in enumerate(fitted) if values is not None}
    return DenseFeatures(fills, tuple(block for block, _ in fitted)), known
