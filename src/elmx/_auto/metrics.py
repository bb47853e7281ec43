"""The maps of the columns in which radial nodes measure distance."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import sparse

from elmx._auto.members import FeatureMap
from elmx._auto.training_set import Pilot, TrainingSet
from elmx._kernels.auto import nodes
from elmx._kernels.auto.factor import Factor
from elmx._kernels.auto.growth import N_BINS
from elmx._kernels.auto.inputs import RadialNodes
from elmx._typing import Float32Array, Floats, Int32Array
from elmx._utils.parallel import Workers

_STRONGEST_NODES = 1000
_RANK_SHARE = 0.5
_LEAST_STRETCH = 0.03
_DISTANCE_ROWS = 256
_PILOT_ROWS = 1000
_PILOT_ALPHA = 0.03
_MOST_DIRECTIONS = 48
_DIAGONAL_SHARE = 0.3


def climbs(pilot: Pilot, n_columns: int) -> Float32Array:
    """How far the ramps on each column have climbed by each knot, weighted by their strength."""
    strongest = np.argsort(-pilot.strengths, kind="stable")[:_STRONGEST_NODES]
    ramps = pilot.ramps[strongest]
    node, slot = np.nonzero(ramps.inputs >= 0)
    heights = ramps.slopes[node, slot, None] * np.arange(N_BINS, dtype=np.float32)
    heights = (heights + ramps.offsets[node, slot, None]).clip(0, 1)
    entries = (
        pilot.strengths[strongest][node].astype(np.float32),
        (ramps.inputs[node, slot], np.arange(len(node))),
    )
    return sparse.csr_array(entries, (n_columns, len(node))) @ np.abs(heights - heights[:, :1])


def main_columns(data: TrainingSet, climbed: Float32Array, most: int) -> Int32Array:
    """The unconstrained columns that the ramps use most."""
    free = data.free_columns()
    return np.sort(free[np.argsort(-climbed[free, -1], kind="stable")[:most]])


def stretched(
    data: TrainingSet, climbed: Float32Array, columns: Int32Array, power: float
) -> FeatureMap:
    """Stretches each column, and each part of it, as much as the ramps use it."""
    total = climbed[columns, -1:] + 1e-12
    rank = data.scalings.rank[columns] - data.scalings.rank[columns, :1]
    rank /= np.maximum(rank[:, -1:], 1e-12)
    stretch = (total / total.max()) ** power
    levels = ((1 - _RANK_SHARE) * climbed[columns] / total + _RANK_SHARE * rank) * stretch
    kept = stretch[:, 0] >= _LEAST_STRETCH
    return FeatureMap(columns[kept], levels[kept].astype(np.float32))


def scaled(data: TrainingSet, columns: Int32Array) -> FeatureMap:
    return FeatureMap(columns, data.scalings.robust[columns])


def whitened(data: TrainingSet, columns: Int32Array) -> FeatureMap:
    """Undoes the correlations between columns, so that small differences between them count."""
    view = scaled(data, columns)
    points = view(data.X_binned[:, : 5 * _PILOT_ROWS])
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(points, bias=True)))
    stretch = (np.maximum(variances, 0) + 0.01 * variances.mean() + 1e-12) ** -0.5
    return replace(view, projection=directions * stretch @ directions.T)


def factored(kernel: Float32Array, ridge: Floats) -> Factor:
    """Adds the likely size of float32 rounding to the ridge, and more if that proves too little."""
    ridge, rounding = np.minimum(ridge, 1e9), 1e-7 * len(ridge)
    for margin in (1, 10, 1000):
        with suppress(np.linalg.LinAlgError):
            return Factor(kernel, ridge + margin * rounding)
    return Factor(kernel, ridge + len(ridge))


def typical_distance(points: Float32Array, kind: str) -> float:
    """The mean over some pairs of the shuffled rows, without those that coincide."""
    steps = np.abs(np.diff(points[:, :_DISTANCE_ROWS]))
    distances = steps.sum(axis=0) if kind == "manhattan" else np.sqrt(np.square(steps).sum(axis=0))
    distances = distances[distances > 1e-5]
    return float(distances.mean()) if len(distances) else 1.0


def learned(
    data: TrainingSet,
    columns: Int32Array,
    targets: Float32Array,
    n_rounds: int,
    rng: np.random.Generator,
    workers: Workers,
) -> FeatureMap:
    """Stretches the directions along which the targets change, and shrinks the others.

    The metric is the average outer product of a small layer's gradients, as in Recursive Feature
    Machines (Radhakrishnan et al., 2024).
    """
    view, n = scaled(data, columns), data.fold.n_train
    for _ in range(n_rounds):
        workers.check_time()
        rows = rng.choice(n, min(n, _PILOT_ROWS), replace=False)
        points = view(data.X_binned.take(rows, axis=1))
        points /= np.float32(0.5 * typical_distance(points, "matern"))
        centres = points.T.copy()
        values = targets[:, rows] - targets[:, rows].mean(axis=1, keepdims=True)
        kernel = nodes.hidden(RadialNodes("matern", centres), points)
        ridge = _PILOT_ALPHA / np.maximum(data.weights[rows], 1e-3).astype(np.float64)
        coef = factored(kernel, ridge).solve(values.T)
        # Each row takes the gradient of a random signed sum of the outputs. A Matérn node's is a
        # Laplace node times the step to its centre.
        pulls = coef.astype(np.float32) @ rng.choice(
            np.array([-1, 1], np.float32), (len(values), len(rows))
        )
        pulls *= nodes.hidden(RadialNodes("laplace", centres), points)
        gradients: Floats = (pulls.T @ centres - centres * pulls.sum(axis=0)[:, None]).astype(
            np.float64
        )
        if view.projection is not None:
            gradients = gradients @ view.projection
        if not np.square(gradients).sum() > 1e-20:
            break
        metric = gradients.T @ gradients / np.square(gradients).sum()
        strengths, directions = np.linalg.eigh(
            metric + _DIAGONAL_SHARE * np.diag(np.diagonal(metric))
        )
        projection = (directions * np.sqrt(np.maximum(strengths, 0))).T
        view = replace(view, projection=projection[-_MOST_DIRECTIONS:].copy())
    if view.projection is None:
        return view
    # A column that the metric ignores need not be kept for every centre.
    stretch = np.linalg.norm(view.projection, axis=0)
    kept = stretch >= _LEAST_STRETCH * stretch.max()
    return FeatureMap(view.columns[kept], view.levels[kept], view.projection[:, kept].copy())
