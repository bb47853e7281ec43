"""The maps of the features in which radial nodes measure distance."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.learner import TrainingSet
from elmx._auto.members.radial.kernel_ridge import factored
from elmx._auto.members.radial.partitions import typical_distance
from elmx._kernels.auto import nodes
from elmx._kernels.auto.inputs import RadialNodes
from elmx._typing import Float32Array, Floats, Int32Array
from elmx._utils.parallel import Workers


def main_features(data: TrainingSet, usage: Float32Array, most: int) -> Int32Array:
    """The unconstrained features that the ramps use most. `usage` is from `ramp_usage`."""
    free = data.free_features()
    return np.sort(free[np.argsort(-usage[free, -1], kind="stable")[:most]])


def stretched(
    data: TrainingSet, usage: Float32Array, features: Int32Array, power: float
) -> FeatureMap:
    """Stretches each feature, and each part of it, as much as the ramps use it."""
    total = usage[features, -1:] + 1e-12
    rank = data.scalings.rank[features] - data.scalings.rank[features, :1]
    rank /= np.maximum(rank[:, -1:], 1e-12)
    # Each of these runs from 0 to 1.
    shape = (1 - tuning.RANK_SHARE) * usage[features] / total + tuning.RANK_SHARE * rank
    stretch = (total / total.max()) ** power
    kept = stretch[:, 0] >= tuning.LEAST_STRETCH
    return FeatureMap(features[kept], (shape * stretch)[kept].astype(np.float32))


def scaled(data: TrainingSet, features: Int32Array) -> FeatureMap:
    return FeatureMap(features, data.scalings.robust[features])


def whitened(data: TrainingSet, features: Int32Array) -> FeatureMap:
    """Undoes the correlations between features, so that small differences between them count."""
    view = scaled(data, features)
    points = view(data.X_binned[:, : 5 * tuning.METRIC_ROWS])
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(points, bias=True)))
    stretch = (np.maximum(variances, 0) + 0.01 * variances.mean() + 1e-12) ** -0.5
    return replace(view, projection=directions * stretch @ directions.T)


def _target_gradients(
    points: Float32Array, targets: Float32Array, weights: Float32Array, rng: np.random.Generator
) -> Floats:
    """The gradient at each point of a small Matérn layer's fit, of shape (rows, inputs)."""
    points /= np.float32(0.5 * typical_distance(points, "matern"))
    centres = points.T.copy()
    targets = targets - targets.mean(axis=1, keepdims=True)
    kernel = nodes.hidden(RadialNodes("matern", centres), points)
    ridge = tuning.METRIC_ALPHA / np.maximum(weights, 1e-3).astype(np.float64)
    coef = factored(kernel, ridge).solve(targets.T)
    # Each row takes the gradient of a random signed sum of the outputs.
    signs = rng.choice(np.array([-1, 1], np.float32), targets.shape)
    pulls = coef.astype(np.float32) @ signs
    # A Matérn node's gradient is a Laplace node times the step to its centre.
    pulls *= nodes.hidden(RadialNodes("laplace", centres), points)
    return (pulls.T @ centres - centres * pulls.sum(axis=0)[:, None]).astype(np.float64)


def learned(
    data: TrainingSet,
    features: Int32Array,
    targets: Float32Array,
    rng: np.random.Generator,
    workers: Workers,
) -> FeatureMap:
    """Stretches the directions along which the targets change, and shrinks the others.

    The metric is the average outer product of a small layer's gradients, as in Recursive Feature
    Machines (Radhakrishnan et al., 2024).
    """
    view, n = scaled(data, features), data.fold.n_train
    for _ in range(tuning.METRIC_ROUNDS):
        workers.check_time()
        rows = rng.choice(n, min(n, tuning.METRIC_ROWS), replace=False)
        points = view(data.X_binned.take(rows, axis=1))
        gradients = _target_gradients(points, targets[:, rows], data.weights[rows], rng)
        if view.projection is not None:
            gradients = gradients @ view.projection
        energy = np.square(gradients).sum()
        if not energy > 1e-20:
            break
        metric = gradients.T @ gradients / energy
        metric = metric + tuning.DIAGONAL_SHARE * np.diag(np.diagonal(metric))
        strengths, directions = np.linalg.eigh(metric)
        projection = (directions * np.sqrt(np.maximum(strengths, 0))).T
        view = replace(view, projection=projection[-tuning.MOST_DIRECTIONS :].copy())
    if view.projection is None:
        return view
    # A feature that the metric ignores need not be kept for every centre.
    stretch = np.linalg.norm(view.projection, axis=0)
    kept = stretch >= tuning.LEAST_STRETCH * stretch.max()
    return FeatureMap(view.columns[kept], view.levels[kept], view.projection[:, kept].copy())
