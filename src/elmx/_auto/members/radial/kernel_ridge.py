"""Kernel ridge regression on one part of the space at a time, for both of a fold's fits.

Points have shape (inputs, rows).
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.efforts import KernelSpec
from elmx._auto.members.learner import Pilot, TrainingSet
from elmx._auto.members.radial.layer import Partition, class_scores
from elmx._kernels.auto import nodes
from elmx._kernels.auto.factor import Factor
from elmx._kernels.auto.inputs import RadialNodes
from elmx._typing import Float32Array, Floats, Indices

# No row's input exceeds it, so a part that cannot be split sends them all to the left.
_NO_SPLIT = 1e30


def factored(kernel: Float32Array, ridge: Floats) -> Factor:
    """Adds the likely size of float32 rounding to the ridge, and more if that proves too little."""
    ridge, rounding = np.minimum(ridge, 1e9), 1e-7 * len(ridge)
    for margin in (1, 10, 1000):
        with suppress(np.linalg.LinAlgError):
            return Factor(kernel, ridge + margin * rounding)
    return Factor(kernel, ridge + len(ridge))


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


def _working_response(data: TrainingSet, scores: Float32Array) -> tuple[np.ndarray, np.ndarray]:
    """IRLS from these scores of both fits: each row's Newton step, and one weight for each row.

    The rows that do not train take the final fit's weights.
    """
    n_train, everything = data.fold.n_train, slice(None)
    train_gradients, hessians = data.derivatives(scores[TRAIN], everything)
    final_gradients, final_hessians = data.derivatives(scores[FINAL], everything)
    hessians[:, n_train:] = final_hessians[:, n_train:]
    weights = hessians.mean(axis=0)
    weights += 0.01 * weights[:n_train].mean() * data.weights
    if data.loss.link.is_exponential:
        longest = tuning.RADIAL_LONGEST_STEP
        pulls = np.hstack([train_gradients[:, :n_train], final_gradients[:, n_train:]])
        weights = np.maximum(weights, np.abs(pulls).max(axis=0) / longest)
        final_gradients = final_gradients.clip(-2 * longest * weights, 2 * longest * weights)
    return -np.array([train_gradients, final_gradients]) / weights, weights


class RidgeProblem:
    """The weighted least squares that a layer solves.

    `targets` has shape (2, outputs, rows) and `means` (2, outputs), for both fits. The layer's
    scores are added to those of `base_members`. For the training fit, those are `base`.
    """

    def __init__(self, data: TrainingSet, spec: KernelSpec, pilot: Pilot) -> None:
        self.data, self.spec, self.sharpness = data, spec, 0.0
        # Radial nodes do not read the time, so they always build on the levels and seasons.
        start = pilot if spec.residual else pilot.slow
        self.base_members = start.members if start else ()
        self.base = start.scores[TRAIN] if start else np.zeros_like(data.y)
        if data.loss.allows_least_squares and not start:
            self.targets, weights = np.broadcast_to(data.y, (2, *data.y.shape)), data.weights
            self.sharpness = data.loss.sharpness(len(data.y))
        else:
            self.targets, weights = _working_response(data, pilot.scores)
            self.targets += pilot.scores - (start.scores if start else 0)
        self.weights = weights.astype(np.float64) / weights[: data.fold.n_train].mean()
        self.means = np.zeros((2, len(data.y)))
        if not spec.residual:
            for fit, n in enumerate([data.fold.n_train, data.fold.n_final]):
                own = self.weights[:n]
                self.means[fit] = self.targets[fit, :, :n] @ own / own.sum()

    def scores(self, outputs: list[Floats], rows: Indices) -> np.ndarray:
        """The training fit's, from some parts' outputs for these rows."""
        joined = np.concatenate(outputs, axis=1)
        if self.sharpness:
            joined = class_scores(joined, self.sharpness)
        return joined + self.base[:, rows]


class PartProblem:
    """One part's kernel ridge problem. `rows` ascend, so the training rows lead."""

    def __init__(
        self, problem: RidgeProblem, points: Float32Array, rows: Indices, most_rows: int
    ) -> None:
        fold, spec, self.problem = problem.data.fold, problem.spec, problem
        self.held_out = rows[np.searchsorted(rows, fold.held_out.start) :]
        rows = rows[: np.searchsorted(rows, fold.n_final)]
        # A part that could not be split holds many equal rows, and some of them will do.
        self.rows = rows[:: len(rows) // most_rows + 1]
        self.n_train = int(np.searchsorted(self.rows, fold.n_train))
        queries, points = points.take(self.held_out, axis=1), points.take(self.rows, axis=1)
        self.factor = np.float32(1 / (spec.width * typical_distance(points, spec.kind)))
        self.points, self.queries = points * self.factor, queries * self.factor
        self.nodes = RadialNodes(spec.kind, self.points.T.copy())

    def kernel(self) -> Float32Array | None:
        return nodes.hidden(self.nodes, self.points) if len(self.rows) else None

    def solve(self, kernel: Float32Array | None, alpha: float) -> tuple[Floats, Floats]:
        """The final output weights, led by the intercept, and the held-out rows' outputs."""
        problem, means = self.problem, self.problem.means.copy()
        if kernel is None:
            return means[[FINAL]], means[[TRAIN]].T.repeat(len(self.held_out), axis=1)
        targets, weights = problem.targets[:, :, self.rows], problem.weights[self.rows]
        n_outputs, sizes = targets.shape[1], [self.n_train, len(self.rows)]
        if not problem.spec.residual:
            # The part's own mean, to which the overall one adds a row.
            for fit, n in enumerate(sizes):
                total = targets[fit, :, :n] @ weights[:n] + means[fit]
                means[fit] = total / (weights[:n].sum() + 1)
        rhs = (targets - means[:, :, None]).reshape(2 * n_outputs, -1).T
        # The training rows lead, so one factor serves both fits.
        coef = factored(kernel, alpha / weights).solve(rhs, np.repeat(sizes, n_outputs))
        train_coef = np.concatenate([means[[TRAIN]], coef[:, :n_outputs]])
        final_coef = np.concatenate([means[[FINAL]], coef[:, n_outputs:]])
        return final_coef, nodes.outputs(self.nodes, self.queries, train_coef)
