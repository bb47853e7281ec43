"""Places every feature among its quantiles. The members read the table that way."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.pooled_values import is_common, pooled_values
from elmx._kernels.auto import knots
from elmx._kernels.auto.growth import N_BINS
from elmx._typing import Float32Array, Floats, Indices, Int32Array

# Extra knots in the tails, so that one outlier does not flatten the last bin.
_LEVELS = np.sort(np.r_[np.linspace(0, 1, N_BINS - 4), 0.001, 0.003, 0.997, 0.999])


@dataclass(frozen=True)
class QuantileGrid:
    """Increasing values for each of the features `columns`, one feature after another."""

    columns: Indices
    knots: Floats
    n_knots: Int32Array

    def transform(self, features: Floats) -> Float32Array:
        """Fractional knot numbers, of shape (columns, rows). They stop at the outer knots."""
        return knots.positions(features, self.columns, self.knots, self.n_knots)

    def knots_by_feature(self) -> list[Floats]:
        return np.split(self.knots, self.n_knots.cumsum())[:-1]

    def with_features(self, features: Indices, own_knots: Floats) -> QuantileGrid:
        """With more binned features. `own_knots` has a line for each, of any length."""
        return QuantileGrid(
            np.append(self.columns, features),
            np.append(self.knots, own_knots),
            np.append(self.n_knots, np.full(len(features), own_knots.shape[1], np.int32)),
        )

    def without_knots(self, is_unread: np.ndarray) -> QuantileGrid:
        """These binned features become 0 everywhere, which takes neither time nor space."""
        n_knots = np.where(is_unread, 1, self.n_knots).astype(np.int32)
        kept = np.zeros(n_knots.sum())
        kept[~is_unread.repeat(n_knots)] = self.knots[~is_unread.repeat(self.n_knots)]
        return QuantileGrid(self.columns, kept, n_knots)


class ColumnScalings:
    """Three scalings of the binned features. Each is their values at the knots: (features, knots).

    `ordered` holds a sorted sample of each feature, `starts` where each knot first occurs in it,
    and `ranks` each knot's rank as a share. `common_shares` of the values were not pooled.
    """

    def __init__(
        self,
        ordered: Floats,
        starts: Indices,
        ranks: Floats,
        n_knots: Int32Array,
        common_shares: Floats,
    ) -> None:
        self.ordered, self._starts, self.common_shares = ordered, starts, common_shares
        # Flags need no scale, and are most of the features of many a table.
        self._numbers = np.flatnonzero(n_knots > 2)
        # A uniform variable on a range of √12 has unit spread.
        self.rank = self._levels((ranks[self._numbers] - 0.5) * np.sqrt(12))

    def _levels(self, of_numbers: Floats) -> Float32Array:
        levels = np.float32(tuning.FLAG_GAP) * (self._starts > 0)
        levels[self._numbers] = of_numbers
        return levels

    @cached_property
    def _centred(self) -> Floats:
        values = self.ordered[self._numbers]
        # In units of the largest value, squares neither overflow nor vanish.
        values /= np.maximum(np.abs(values[:, [0, -1]]).max(axis=1, keepdims=True), 1e-300)
        values -= values[:, [values.shape[1] // 2]]
        return values

    @cached_property
    def _spread(self) -> Floats:
        return self._centred.std(axis=1)

    def _over(self, spread: Floats) -> Floats:
        at_knots = np.take_along_axis(self._centred, self._starts[self._numbers], 1)
        return at_knots / np.maximum(spread, 1e-300)[:, None]

    @cached_property
    def standard(self) -> Float32Array:
        """In standard deviations from the median."""
        return self._levels(self._over(self._spread))

    @cached_property
    def robust(self) -> Float32Array:
        """Likewise, but the outer 1% do not count for the deviation, and far values are bent."""
        values = self._centred
        tail = values.shape[1] // 100
        inner = values.clip(values[:, [tail]], values[:, [-1 - tail]]).std(axis=1)
        levels = self._over(np.where(inner > 1e-100 * self._spread, inner, self._spread))
        return self._levels(levels / np.hypot(1, levels / tuning.SOFT_CLIP))


def _without_single_values(ordered: Floats, fewest_rows: int) -> Floats:
    """Pooled, but a rare end moves out by the last step, doubled until it covers the rows.

    So it tells of the extreme row only within a factor of two.
    """
    pooled = pooled_values(ordered, fewest_rows)
    if fewest_rows == 1 or pooled.shape[1] <= 2 * fewest_rows:
        return pooled
    ends, inner = pooled[:, [0, -1]], pooled[:, [fewest_rows + 1, -fewest_rows - 2]]
    is_rare = ordered[:, [0, -1]] != ordered[:, [fewest_rows - 1, -fewest_rows]]
    with np.errstate(all="ignore"):
        steps = ends - inner
        n_steps = np.fmax((ordered[:, [0, -1]] - ends) / steps, 1)
        further = ends + steps * 2 ** np.ceil(np.log2(n_steps))
    pooled[:, [0, -1]] = np.where(is_rare & np.isfinite(further), further, ends)
    return pooled


def fit_grid(features: Floats, fewest_rows: int) -> tuple[QuantileGrid, ColumnScalings]:
    """From a sample of the rows. Constant features are left out, unless there are no others."""
    varies = features.min(axis=1) < features.max(axis=1)
    columns = np.flatnonzero(varies) if varies.any() else np.arange(1)
    ordered = features[columns]
    ordered.sort()
    common_shares = is_common(ordered, fewest_rows).mean(axis=1)
    ordered = _without_single_values(ordered, fewest_rows)
    starts, ranks, n_knots = knots.choose(ordered, _LEVELS)
    is_knot = np.arange(N_BINS) < n_knots[:, None]
    values = np.take_along_axis(ordered, starts, 1)[is_knot]
    scalings = ColumnScalings(ordered, starts, ranks, n_knots, common_shares)
    return QuantileGrid(columns, values, n_knots), scalings
