"""Splits the space into parts. Points have shape (inputs, rows)."""

from __future__ import annotations

import numpy as np

from elmx._auto import tuning
from elmx._auto.members.radial.layer import Partition
from elmx._typing import Float32Array, Indices

# No row's input exceeds it, so a part that cannot be split sends them all to the left.
_NO_SPLIT = 1e30


def typical_distance(points: Float32Array, kind: str) -> float:
    """The mean over some pairs of the shuffled rows, without those that coincide."""
    steps = np.abs(np.diff(points[:, : tuning.DISTANCE_ROWS]))
    distances = steps.sum(axis=0) if kind == "manhattan" else np.sqrt(np.square(steps).sum(axis=0))
    distances = distances[distances > 1e-5]
    return float(distances.mean()) if len(distances) else 1.0


def _threshold(values: Float32Array, rng: np.random.Generator) -> float:
    """A point between two of the values, near their median."""
    ordered = np.sort(values)
    # Only a wide gap will do, or rounding could send a row either way.
    gaps = np.flatnonzero(np.diff(ordered) > 1e-4 * np.abs(ordered).max())
    if not len(gaps):
        return _NO_SPLIT
    gap = gaps[np.abs(gaps - rng.uniform(0.42, 0.58) * len(ordered)).argmin()]
    # Off the middle, where a value of an evenly spaced feature could lie.
    return 0.513 * ordered[gap] + 0.487 * ordered[gap + 1]


def draw_partition(points: Float32Array, depth: int, rng: np.random.Generator) -> Partition:
    """Splits each part near the median of an input along which it is wide."""
    n_splits = 2**depth - 1
    splits, thresholds = np.zeros(n_splits, np.int32), np.full(n_splits, _NO_SPLIT, np.float32)
    n_sampled = min(points.shape[1], tuning.SPLIT_ROWS << max(depth - 1, 0))
    parts = [np.arange(n_sampled)]
    for at in range(n_splits):
        rows = parts[at]
        if len(rows) > 1:
            some = points.take(rows[: tuning.SPLIT_ROWS], axis=1)
            splits[at] = np.argmax(some.std(axis=1) * rng.uniform(0.4, 1, len(some)))
            thresholds[at] = _threshold(some[splits[at]], rng)
        goes_right = points[splits[at], rows] > thresholds[at]
        parts += [rows[~goes_right], rows[goes_right]]
    return Partition(splits, thresholds)


def points_by_part(partition: Partition, points: Float32Array) -> list[Indices]:
    """Each part's points, in ascending order."""
    parts, n_parts = partition.parts(points), len(partition.splits) + 1
    order = np.argsort(parts.astype(np.min_scalar_type(n_parts)), kind="stable")
    return np.split(order, np.bincount(parts, minlength=n_parts).cumsum()[:-1])
