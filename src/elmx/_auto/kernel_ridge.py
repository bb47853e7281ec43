"""Kernel ridge regression on one part of the space at a time, for both of a fold's fits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto import metrics
from elmx._auto.losses import BinaryLogLoss, SquaredError
from elmx._auto.members import Partition, class_scores
from elmx._auto.training_set import Pilot, TrainingSet
from elmx._kernels.auto import nodes
from elmx._kernels.auto.inputs import RadialNodes
from elmx._typing import Float32Array, Floats, Indices

_LONGEST_STEP = 5.0
_SPLIT_ROWS = 100


@dataclass(frozen=True)
class KernelSpec:
    """A kind of node, and its width as a multiple of the typical distance between a part's rows.

    With `residual`, the layer takes a Newton step on from the pilot. `power` says how unequally
    the stretched metric treats the columns.
    """

    kind: str
    width: float
    power: float = 1.0
    residual: bool = False


def draw_partition(points: Float32Array, depth: int, rng: np.random.Generator) -> Partition:
    """Splits each part near the median of an input along which it is wide."""
    splits, thresholds = np.zeros(2**depth - 1, np.int32), np.full(2**depth - 1, 1e30, np.float32)
    parts = [np.arange(min(points.shape[1], _SPLIT_ROWS << max(depth - 1, 0)))]
    for at in range(len(splits)):
        rows = parts[at]
        if len(rows) > 1:
            some = points.take(rows[:_SPLIT_ROWS], axis=1)
            splits[at] = np.argmax(some.std(axis=1) * rng.uniform(0.4, 1, len(some)))
            line = np.sort(some[splits[at]])
            # Only a wide gap will do, or rounding could send a row either way.
            gaps = np.flatnonzero(np.diff(line) > 1e-4 * np.abs(line).max())
            if len(gaps):
                gap = gaps[np.abs(gaps - rng.uniform(0.42, 0.58) * len(line)).argmin()]
                thresholds[at] = 0.513 * line[gap] + 0.487 * line[gap + 1]
        right = points[splits[at], rows] > thresholds[at]
        parts += [rows[~right], rows[right]]
    return Partition(splits, thresholds)


class PartProblem:
    """One part's kernel ridge problem. `rows` ascend, so the training rows lead."""

    def __init__(
        self, problem: RidgeProblem, points: Float32Array, rows: Indices, most_rows: int
    ) -> None:
        fold, self.problem = problem.data.fold, problem
        self.held_out = rows[np.searchsorted(rows, fold.held_out.start) :]
        rows = rows[: np.searchsorted(rows, fold.n_final)]
        # A part that could not be split holds many equal rows, and some of them will do.
        self.rows = rows[:: len(rows) // most_rows + 1]
        self.n_train = int(np.searchsorted(self.rows, fold.n_train))
        queries, points = points.take(self.held_out, axis=1), points.take(self.rows, axis=1)
        self.factor = np.float32(
            1 / (problem.spec.width * metrics.typical_distance(points, problem.spec.kind))
        )
        self.points, self.queries = points * self.factor, queries * self.factor
        self.nodes = RadialNodes(problem.spec.kind, self.points.T.copy())

    def kernel(self) -> Float32Array | None:
        return nodes.hidden(self.nodes, self.points) if len(self.rows) else None

    def solve(self, kernel: Float32Array | None, alpha: float) -> tuple[Floats, Floats]:
        """The final output weights, led by the intercept, and the held-out rows' outputs."""
        problem, n_outputs = self.problem, self.problem.targets.shape[1]
        if kernel is None:
            return problem.means[1:], problem.means[:1].T.repeat(len(self.held_out), axis=1)
        targets, weights = problem.targets[:, :, self.rows], problem.weights[self.rows]
        means = problem.means.copy()
        for fit, n in enumerate([] if problem.spec.residual else [self.n_train, len(self.rows)]):
            means[fit] = (targets[fit, :, :n] @ weights[:n] + means[fit]) / (weights[:n].sum() + 1)
        rhs = (targets - means[:, :, None]).reshape(2 * n_outputs, -1).T
        coef = metrics.factored(kernel, alpha / weights).solve(
            rhs, np.repeat([self.n_train, len(weights)], n_outputs)
        )
        outputs = nodes.outputs(
            self.nodes, self.queries, np.concatenate([means[:1], coef[:, :n_outputs]])
        )
        return np.concatenate([means[1:], coef[:, n_outputs:]]), outputs


class RidgeProblem:
    """The weighted least squares that a layer solves. `targets` has shape (2, outputs, rows)."""

    def __init__(self, data: TrainingSet, spec: KernelSpec, pilot: Pilot) -> None:
        self.data, self.spec, self.sharpness = data, spec, 0.0
        self.base = pilot.scores[0] if spec.residual else np.zeros_like(data.y)
        if not spec.residual and isinstance(data.loss, BinaryLogLoss | SquaredError):
            self.targets, weights = np.broadcast_to(data.y, (2, *data.y.shape)), data.weights
            self.sharpness = min(10.0 + len(data.y), 40.0) * isinstance(data.loss, BinaryLogLoss)
        else:
            # The working response of IRLS. The rows that do not train take the final fit's weights.
            (first, hessians), (second, later) = (
                data.derivatives(scores, slice(None)) for scores in pilot.scores
            )
            hessians[:, data.fold.n_train :] = later[:, data.fold.n_train :]
            weights = hessians.mean(axis=0)
            weights += 0.01 * weights[: data.fold.n_train].mean() * data.weights
            if data.loss.link == "log":
                # A rare large target would ask for a step whose exponential is absurd.
                pulls = np.hstack([first[:, : data.fold.n_train], second[:, data.fold.n_train :]])
                weights = np.maximum(weights, np.abs(pulls).max(axis=0) / _LONGEST_STEP)
                second = second.clip(-2 * _LONGEST_STEP * weights, 2 * _LONGEST_STEP * weights)
            self.targets = -np.array([first, second]) / weights
            if not spec.residual:
                self.targets += pilot.scores
        self.weights = weights.astype(np.float64) / weights[: data.fold.n_train].mean()
        self.means = np.zeros((2, len(data.y)))
        for fit, n in enumerate([] if spec.residual else [data.fold.n_train, data.fold.n_final]):
            self.means[fit] = self.targets[fit, :, :n] @ self.weights[:n] / self.weights[:n].sum()

    def scores(self, outputs: list[Floats], rows: Indices) -> np.ndarray:
        joined = np.concatenate(outputs, axis=1)
        return (class_scores(joined, self.sharpness) if self.sharpness else joined) + self.base[
            :, rows
        ]
