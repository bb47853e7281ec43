"""Places every number among its column's quantiles. All members read the table that way."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._kernels.auto import knots
from elmx._typing import Float32Array, Floats, Indices, Int32Array

N_KNOTS = 128
# Extra knots in the tails, so that one outlier does not flatten the last bin.
_SHARES = np.sort(np.r_[np.linspace(0, 1, N_KNOTS - 4), 0.001, 0.003, 0.997, 0.999])
_SOFT_CLIP = 4.0
# The distance between the two values of a flag, where other columns have unit spread.
_FLAG_GAP = 1.4


@dataclass(frozen=True)
class QuantileGrid:
    """Up to `N_KNOTS` increasing values for each of `columns`. The last fills out the row."""

    columns: Indices
    knots: Floats
    n_knots: Int32Array

    def transform(self, X: Floats) -> Float32Array:
        """One line per column, of fractional knot numbers. Values beyond the knots are clamped."""
        return knots.positions(X[:, self.columns], self.knots, self.n_knots)


@dataclass(frozen=True)
class ColumnScalings:
    """Three scalings of the columns, each as its value at every knot."""

    standard: Float32Array
    robust: Float32Array
    rank: Float32Array


def fit_grid(X: Floats) -> tuple[QuantileGrid, ColumnScalings]:
    """Constant columns are left out, unless there are no others."""
    varying = X.min(axis=0) < X.max(axis=0)
    columns = np.flatnonzero(varying) if varying.any() else np.arange(1)
    tables = np.empty((4, len(columns), N_KNOTS))
    n_knots = np.empty(len(columns), np.int32)
    for j, column in enumerate(columns):
        levels = _column_levels(np.sort(X[:, column]))
        n_knots[j] = count = levels.shape[1]
        tables[:, j, :count], tables[:, j, count:] = levels, levels[:, -1:]
    return QuantileGrid(columns, tables[0].copy(), n_knots), ColumnScalings(
        *tables[1:].astype(np.float32)
    )


def _column_levels(ordered: Floats) -> Floats:
    """The knots, then their standard, robust and rank values."""
    n = len(ordered)
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] > ordered[:-1]]))
    counts = np.diff(starts, append=n)
    if len(starts) <= 2:
        flag = _FLAG_GAP * np.arange(len(starts))
        return np.array([ordered[starts], flag, flag, flag])
    chosen = _spread_evenly(counts) if len(starts) > N_KNOTS else slice(None)
    # In units of the largest value, squares neither overflow nor vanish.
    scaled = ordered / max(-ordered[0], ordered[-1])
    scaled -= scaled[n // 2]
    spread = scaled.std()
    inner_spread = scaled.clip(scaled[n // 100], scaled[-1 - n // 100]).std()
    at = starts[chosen]
    robust = scaled[at] / (inner_spread if inner_spread > 1e-100 * spread else spread)
    robust /= np.hypot(1, robust / _SOFT_CLIP)
    rank = ((at + counts[chosen] / 2) / n - 0.5) * np.sqrt(12)
    return np.array([ordered[at], scaled[at] / spread, robust, rank])


def _spread_evenly(counts: np.ndarray) -> np.ndarray:
    """Quantiles of distinct values. A very common one, often zero, takes one knot and no more."""
    shares = counts.astype(np.float64)
    for _ in range(4):
        shares = np.minimum(shares, max(1, shares.sum() / N_KNOTS))
    running = np.cumsum(shares)
    return np.unique(np.searchsorted(running, _SHARES * running[-1]))
