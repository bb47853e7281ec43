"""Places every feature among its quantiles. Ramps and radial nodes read the table that way."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmx._kernels.auto import knots
from elmx._kernels.auto.growth import N_BINS
from elmx._typing import Float32Array, Floats, Indices, Int32Array

# Extra knots in the tails, so that one outlier does not flatten the last bin.
_LEVELS = np.sort(np.r_[np.linspace(0, 1, N_BINS - 4), 0.001, 0.003, 0.997, 0.999])
_SOFT_CLIP = 4.0
# The distance between the two values of a flag, where other columns have unit spread.
_FLAG_GAP = 1.4


@dataclass(frozen=True)
class QuantileGrid:
    """Up to `N_BINS` increasing values for each of the features `columns`, one after another."""

    columns: Indices
    knots: Floats
    n_knots: Int32Array

    def transform(self, features: Floats) -> Float32Array:
        """Fractional knot numbers, of shape (columns, rows). They stop at the outer knots."""
        return knots.positions(features, self.columns, self.knots, self.n_knots)


class ColumnScalings:
    """Three scalings of the grid's columns, each as its value at every knot.

    `ordered` holds the sorted values of each column, and `starts` where each knot first occurs.
    """

    def __init__(
        self, ordered: Floats, starts: Indices, ranks: Floats, n_knots: Int32Array
    ) -> None:
        self._ordered, self._starts, self._is_flag = ordered, starts, n_knots[:, None] <= 2
        self.rank = self._levels((ranks - 0.5) * np.sqrt(12))

    def _levels(self, values: Floats) -> Float32Array:
        return np.where(self._is_flag, _FLAG_GAP * (self._starts > 0), values).astype(np.float32)

    @cached_property
    def _centred(self) -> Floats:
        # In units of the largest value, squares neither overflow nor vanish.
        scaled = (
            self._ordered
            / np.maximum(np.abs(self._ordered[:, [0, -1]]).max(axis=1), 1e-300)[:, None]
        )
        return scaled - scaled[:, [scaled.shape[1] // 2]]

    def _over(self, spread: Floats) -> Floats:
        return (
            np.take_along_axis(self._centred, self._starts, 1) / np.maximum(spread, 1e-300)[:, None]
        )

    @cached_property
    def standard(self) -> Float32Array:
        return self._levels(self._over(self._centred.std(axis=1)))

    @cached_property
    def robust(self) -> Float32Array:
        values, tail = self._centred, self._centred.shape[1] // 100
        spread, inner = (
            values.std(axis=1),
            values.clip(values[:, [tail]], values[:, [-1 - tail]]).std(axis=1),
        )
        levels = self._over(np.where(inner > 1e-100 * spread, inner, spread))
        return self._levels(levels / np.hypot(1, levels / _SOFT_CLIP))


def fit_grid(features: Floats) -> tuple[QuantileGrid, ColumnScalings]:
    """Constant features are left out, unless there are no others."""
    varying = features.min(axis=1) < features.max(axis=1)
    columns = np.flatnonzero(varying) if varying.any() else np.arange(1)
    ordered = features[columns]
    ordered.sort()
    starts, ranks, n_knots = knots.choose(ordered, _LEVELS)
    values = np.take_along_axis(ordered, starts, 1)[np.arange(N_BINS) < n_knots[:, None]]
    return QuantileGrid(columns, values, n_knots), ColumnScalings(ordered, starts, ranks, n_knots)
