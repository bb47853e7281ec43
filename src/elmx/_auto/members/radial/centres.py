"""Where radial nodes are centred: on the means of a few neighbouring rows of like target.

All the folds and layers share one pooling. If pools overlapped, the differences between their
means could give rows back. No pool has rows on both sides of any fold's split.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from elmx._auto import tuning
from elmx._auto.data.duplicates import first_rows
from elmx._auto.members.learner import Pilot, TrainingSet
from elmx._auto.members.radial import distances
from elmx._auto.members.radial.layer import CENTRE_UNIT
from elmx._auto.members.radial.partitions import draw_partition, typical_distance
from elmx._kernels.auto.keys import KeyTable
from elmx._kernels.auto.pools import nearest_pools
from elmx._typing import Float32Array, Indices, Int32Array, Matrix


@dataclass(frozen=True)
class Pools:
    """`shares`, of shape (pools, a fold's rows), gives the means. Those of training rows lead."""

    shares: Matrix
    n_train: int

    def centres(self, data: TrainingSet, features: Int32Array) -> np.ndarray:
        """The mean bins, of shape (features, pools), in `CENTRE_UNIT`."""
        means = np.array([self.shares @ data.X_binned[feature] for feature in features])
        # Each fold bins a little differently. Exact means from several would give the rows away.
        steps = (data.n_bins[features, None] - 1) / np.float32(tuning.CENTRE_STEPS)
        return (np.rint(means / steps) * steps / CENTRE_UNIT + 0.5).astype(np.uint16)


def _sides(folds: list[TrainingSet]) -> Indices:
    """Numbers for the first fold's final rows, equal where every fold treats them alike."""
    first = folds[0].fold
    sides = np.zeros(len(first.rows), np.intp)
    for fold in (data.fold for data in folds):
        sides *= 3
        sides[fold.rows[: fold.n_train]] += 1
        sides[fold.rows[fold.held_out]] += 2
    return sides[first.rows[: first.n_final]]


def _points(data: TrainingSet, pilot: Pilot) -> Float32Array:
    """In the stretched metric, where the typical distance is 1."""
    usage = pilot.usage
    features = distances.main_features(data, usage, tuning.RADIAL_COLUMN_RANGE[0])
    points = distances.stretched(data, usage, features, 1.0)(data.X_binned[:, : data.fold.n_final])
    return points / np.float32(typical_distance(points, "manhattan"))


def _pool_numbers(folds: list[TrainingSet], pilot: Pilot, rng: np.random.Generator) -> Indices:
    """Each of the first fold's final rows' pool. A repeat of a row is in none, and has −1."""
    data, sides = folds[0], _sides(folds)
    points, y = _points(data, pilot), data.y[:, : len(sides)]
    depth = max(math.ceil(math.log2(len(sides) / tuning.POOL_WINDOW)), 0)
    keys = [draw_partition(points, depth, rng).parts(points)]
    if data.loss.is_for_classes:
        classes = y[0] if len(y) == 1 else y.argmax(axis=0)
        keys.append(classes)
        targets = tuning.CLASS_GAP * classes
    else:
        # Within each side, so that held-out targets do not shape the training rows' pools.
        targets = np.empty(len(sides))
        for side in np.unique(sides):
            own = y[0, sides == side]
            targets[sides == side] = tuning.TARGET_GAP * rankdata(own) / len(own)
    points = np.vstack([points, targets], dtype=np.float32)

    distinct = first_rows(KeyTable().add(data.kinds[: len(sides)] * (sides.max() + 1) + sides))
    distinct = distinct[np.lexsort([key[distinct] for key in keys])]
    numbers = np.full(len(sides), -1)
    for side in np.unique(sides):
        rows = distinct[sides[distinct] == side]
        own = nearest_pools(points.take(rows, axis=1), data.fewest_rows, tuning.POOL_WINDOW)
        numbers[rows] = np.where(own < 0, -1, own + numbers.max() + 1)
    return numbers


def _of_fold(data: TrainingSet, numbers: Indices) -> Pools:
    """`numbers` has the pool of each of the problem's rows."""
    own = numbers[data.fold.rows]
    rows = np.flatnonzero(own >= 0)
    # Numbered in the order of their first rows.
    pools = KeyTable().add(own[rows].astype(np.int64))
    sizes = np.bincount(pools)
    shape = len(sizes), len(own)
    shares = sparse.csr_array((1 / sizes[pools], (pools, rows)), shape, dtype=np.float32)
    return Pools(shares, int(pools[rows < data.fold.n_train].max(initial=-1)) + 1)


class Pooling:
    def __init__(self, folds: list[TrainingSet], rng: np.random.Generator) -> None:
        self._folds, self._rng = folds, rng
        self._pools: list[Pools] = []

    def pools(self, pilot: Pilot) -> list[Pools]:
        """For each fold. The first call makes them, by the first fold's pilot."""
        if not self._pools:
            fold = self._folds[0].fold
            numbers = np.full(len(fold.rows), -1)
            numbers[fold.rows[: fold.n_final]] = _pool_numbers(self._folds, pilot, self._rng)
            self._pools = [_of_fold(data, numbers) for data in self._folds]
        return self._pools
