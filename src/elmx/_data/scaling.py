"""Learns how to scale columns, reading the rows in pieces."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from scipy import sparse

from elmx._data.row_source import RowSource
from elmx._kernels.inputs import Rows, Scaling
from elmx._typing import Floats, Matrix
from elmx._utils.parallel import even_slices

SCALINGS = ("robust", "standard", "minmax", None)

_PIECE_VALUES = 1 << 17
_QUARTILE_ROWS = 20_000
_NORMAL_IQR = 1.349
# A range this small beside the values themselves is rounding, not variation.
_ROUNDING = 8 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class ColumnSummary:
    """The weighted moments and the range of each column. Summaries of pieces merge."""

    weight: float
    mean: Floats
    std: Floats
    low: Floats
    high: Floats

    @np.errstate(over="ignore", invalid="ignore")
    def merge(self, other: ColumnSummary) -> ColumnSummary:
        weight = self.weight + other.weight
        own, theirs = self.weight / weight, other.weight / weight
        gap = other.mean - self.mean
        # hypot keeps columns near 1e200 or 1e-200 from overflowing or vanishing.
        within = np.hypot(self.std * own**0.5, other.std * theirs**0.5)
        return ColumnSummary(
            weight,
            self.mean + gap * theirs,
            np.hypot(within, gap * (own * theirs) ** 0.5),
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    def scaling(self, center: Floats, spread: Floats, soft_clip: bool = False) -> Scaling:
        """Constant columns get the factor 0."""
        size = np.maximum(np.abs(self.low), np.abs(self.high))
        varies = (self.high - self.low > _ROUNDING * size) & (spread > np.finfo(np.float64).tiny)
        factor = np.divide(1, spread, out=np.zeros(len(spread)), where=varies)
        return Scaling(np.where(varies, center, self.low), factor, soft_clip)


def _dense_summary(block: Matrix, weights: Floats | None) -> ColumnSummary:
    columns = np.array(block.T, dtype=np.float64, order="C")
    total = float(len(block) if weights is None else weights.sum())
    fractions = np.full(len(block), 1 / total) if weights is None else weights / total
    low, high = columns.min(axis=1), columns.max(axis=1)
    mean = columns @ fractions
    unit = np.where(high > low, high - low, 1)
    columns -= mean[:, None]
    columns /= unit[:, None]
    return ColumnSummary(
        total, mean, unit * np.sqrt(np.square(columns, out=columns) @ fractions), low, high
    )


def _sparse_summary(block: Matrix, weights: Floats | None) -> ColumnSummary:
    n, d = block.shape
    block = block.astype(np.float64)
    total = float(n if weights is None else weights.sum())
    fractions = np.repeat(
        1 / total * (np.ones(n) if weights is None else weights), np.diff(block.indptr)
    )
    low, high = block.min(axis=0).toarray().ravel(), block.max(axis=0).toarray().ravel()
    columns = block.indices
    mean = np.bincount(columns, fractions * block.data, d).astype(np.float64)
    unit = np.where(high > low, high - low, 1)
    has_zeros = np.bincount(columns, minlength=d) < n
    zero_share = np.maximum(1 - np.bincount(columns, fractions, d), 0) * has_zeros
    variance = np.bincount(
        columns, fractions * ((block.data - mean[columns]) / unit[columns]) ** 2, d
    )
    variance = variance + (np.sqrt(zero_share) * mean / unit) ** 2
    return ColumnSummary(total, mean, unit * np.sqrt(variance), low, high)


def _summarise_rows(rows: Rows, of_targets: bool) -> ColumnSummary:
    values = rows.targets if of_targets else rows.X
    assert values is not None
    n, d = values.shape

    def of_piece(piece: Rows) -> ColumnSummary:
        weights = None if rows.weights is None else piece.pick(rows.weights)
        summary = _sparse_summary if sparse.issparse(values) else _dense_summary
        with np.errstate(over="ignore", invalid="ignore"):
            return summary(piece.pick(values), weights)

    # For a sparse matrix, `size` counts the nonzeros.
    parts = even_slices(len(rows), max(_PIECE_VALUES, 16 * d) // (values.size // n + 1))
    return reduce(ColumnSummary.merge, (of_piece(rows[part]) for part in parts))


def summarise(table: RowSource, of_targets: bool) -> ColumnSummary:
    summary = table.reduce(partial(_summarise_rows, of_targets=of_targets), ColumnSummary.merge)
    if not np.isfinite(summary.std).all():
        raise ValueError("A column's values span more than float64 can hold; scale them down.")
    return summary


def _quantiles(rows: Rows) -> Floats:
    """Each column's quartiles and outer percentiles. A weight of 2 equals a repeated row."""
    n, d = len(rows), rows.X.shape[1]
    weights = None if rows.weights is None else rows.pick(rows.weights)
    levels = np.array([0.01, 0.25, 0.5, 0.75, 0.99])
    X, columns = rows.X, np.arange(d)
    if sparse.issparse(X):
        # A column that is mostly zero has zero quartiles, and need not be made dense.
        X = rows.pick(X).tocsc()
        fractions = np.full(n, 1 / n) if weights is None else weights / weights.sum()
        columns = np.flatnonzero((X != 0).T @ fractions > 0.2)
    quantiles = np.zeros((len(levels), d))
    for part in even_slices(len(columns), 4 * _PIECE_VALUES // n):
        block = X[:, columns[part]].toarray() if sparse.issparse(X) else rows.pick(X[:, part])
        if weights is None:
            ordered = np.array(block.T, order="C")
            ordered.sort()
            found = ordered[:, np.ceil(levels * n).astype(int) - 1].T
        else:
            found = np.quantile(block, levels, axis=0, weights=weights, method="inverted_cdf")
        quantiles[:, columns[part]] = found
    return quantiles


def input_scaling(kind: str | None, table: RowSource) -> Scaling:
    if kind is None:
        return Scaling(np.zeros(table.n_features), np.ones(table.n_features))
    summary = summarise(table, of_targets=False)
    if kind == "standard":
        return summary.scaling(summary.mean, summary.std)
    if kind == "minmax":
        return summary.scaling(summary.low / 2 + summary.high / 2, (summary.high - summary.low) / 2)
    bottom, lower, median, upper, top = _quantiles(table.sample(_QUARTILE_ROWS))
    # Quartiles that differ only by rounding dust would squash all the real values into a step.
    spread = np.where(
        upper - lower > 1e-12 * (top - bottom), (upper - lower) / _NORMAL_IQR, summary.std
    )
    return summary.scaling(median, spread, soft_clip=True)


def target_scaling(kind: str | None, table: RowSource) -> Scaling | None:
    """Map a regression target to [0, 1] for "minmax", leave it for None, or else z-score it."""
    if kind is None or table.rows.n_classes:
        return None
    summary = summarise(table, of_targets=True)
    if kind == "minmax":
        return summary.scaling(summary.low, summary.high - summary.low)
    return summary.scaling(summary.mean, summary.std)


def scaled_table(kind: str | None, table: RowSource) -> RowSource:
    """The table with its inputs and target scaled by their own statistics."""
    return table.with_rows(
        scaling=input_scaling(kind, table), target_scaling=target_scaling(kind, table)
    )
