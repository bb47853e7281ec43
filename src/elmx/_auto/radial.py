"""Radial layers with a node on every row: kernel ridge regression, a part of the space at a time.

A long table is split until a part is small enough to solve, so the cost is linear in the rows. A
short table is a single part, and its layer is a global one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from elmx._auto import metrics
from elmx._auto.losses import BinaryLogLoss, SquaredError
from elmx._auto.members import (
    CENTRE_UNIT,
    FeatureMap,
    Partition,
    RadialLayer,
    RadialMember,
    class_scores,
)
from elmx._auto.training_set import Chooser, Fit, Pilot, TrainingSet
from elmx._kernels.auto import nodes
from elmx._kernels.auto.factor import Factor
from elmx._kernels.auto.inputs import RadialNodes
from elmx._typing import Float32Array, Floats, Indices
from elmx._utils.parallel import Workers

_FIRST_ALPHA = 0.1
_ALPHA_RANGE = (2e-4, 1e3)
_SPLIT_ROWS = 200
# The penalty is tried on parts that hold about this many held-out rows.
_TRIAL_ROWS = 800
# The rest of a long table is fitted only if the trial's gain is this many standard errors, and
# more where the rest is dear.
_LEAST_EVIDENCE = 1.0
_DEAR_ROWS = 30_000
# In columns times rows, for the centres.
_MOST_CENTRE_VALUES = 1 << 25
_MOST_COLUMNS = 400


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


@dataclass(frozen=True)
class PartSizes:
    """Parts have about `first` rows in a learner's first fit, and later as many as `work` allows.

    That is in multiply-adds per layer, but a part never needs more than `most` rows.
    """

    first: int
    most: int
    work: float

    def depth(self, n_rows: int, is_first: bool) -> int:
        size = min(max(math.sqrt(6 * self.work / n_rows), self.first), self.most)
        if is_first and n_rows > 3 * self.first:
            size = self.first
        return max(0, math.ceil(math.log2(n_rows / (1.4 * size))))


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


class _Part:
    """One part's kernel ridge problem. `rows` ascend, so the training rows lead."""

    def __init__(self, problem: _Problem, rows: Indices) -> None:
        fold, self.problem = problem.data.fold, problem
        self.held_out = rows[np.searchsorted(rows, fold.held_out.start) :]
        rows = rows[: np.searchsorted(rows, fold.n_final)]
        # A part that could not be split holds many equal rows, and some of them will do.
        self.rows = rows[:: len(rows) // problem.most_rows + 1]
        self.n_train = int(np.searchsorted(self.rows, fold.n_train))
        points = problem.points.take(self.rows, axis=1)
        self.factor = np.float32(
            1 / (problem.spec.width * metrics.typical_distance(points, problem.spec.kind))
        )
        self.points = points * self.factor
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
        ridge = np.minimum(alpha / weights, 1e9) + 1e-7 * len(weights)
        coef = Factor(kernel, ridge).solve(rhs, np.repeat([self.n_train, len(weights)], n_outputs))
        queries = problem.points.take(self.held_out, axis=1) * self.factor
        outputs = nodes.outputs(
            self.nodes, queries, np.concatenate([means[:1], coef[:, :n_outputs]])
        )
        return np.concatenate([means[1:], coef[:, n_outputs:]]), outputs


class _Problem:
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
            self.targets = -np.array([first, second]) / weights
            if not spec.residual:
                self.targets += pilot.scores
        self.weights = weights.astype(np.float64) / weights[: data.fold.n_train].mean()
        self.means = np.zeros((2, len(data.y)))
        for fit, n in enumerate([] if spec.residual else [data.fold.n_train, data.fold.n_final]):
            self.means[fit] = self.targets[fit, :, :n] @ self.weights[:n] / self.weights[:n].sum()

    def place(self, points: Float32Array, most_rows: int) -> None:
        self.points, self.most_rows = points, most_rows

    def scores(self, outputs: list[Floats], rows: Indices) -> np.ndarray:
        joined = np.concatenate(outputs, axis=1)
        return (class_scores(joined, self.sharpness) if self.sharpness else joined) + self.base[
            :, rows
        ]


class Radial:
    """Each fit takes the next of `specs` and a new partition, in the `metric` of that name."""

    def __init__(
        self,
        data: TrainingSet,
        metric: str,
        specs: tuple[KernelSpec, ...],
        sizes: PartSizes,
        rng: np.random.Generator,
    ) -> None:
        self.data, self.metric, self.specs, self.sizes, self.rng = data, metric, specs, sizes, rng
        self.n_fits = self._n_whole = 0
        self._alphas: dict[bool, float] = {}
        self._climbed: Float32Array | None = None
        self._view: FeatureMap | None = None

    def _feature_map(self, problem: _Problem, pilot: Pilot, workers: Workers) -> FeatureMap | None:
        data, n = self.data, len(self.data.weights)
        if self._climbed is None:
            self._climbed = metrics.climbs(pilot, len(data.n_bins))
        most = min(_MOST_COLUMNS, max(24, 300_000 // n), _MOST_CENTRE_VALUES // n)
        columns = metrics.main_columns(data, self._climbed, most)
        if not len(columns):
            return None
        if self.metric == "stretched":
            return metrics.stretched(data, self._climbed, columns, problem.spec.power)
        if self._view is None and self.metric == "learned":
            self._view = metrics.learned(data, columns, problem.targets[0], 3, self.rng, workers)
        elif self._view is None:
            self._view = (metrics.whitened if self.metric == "whitened" else metrics.scaled)(
                data, columns
            )
        return self._view

    def _is_promising(self, scores: np.ndarray, rows: Indices, pilot: Pilot) -> bool:
        """A score test: whether a move from the pilot towards these scores lowers the loss."""
        start = pilot.scores[0][:, rows]
        bar = _LEAST_EVIDENCE + min(len(self.data.weights) / _DEAR_ROWS, 1.5)
        gains = (self.data.loss.gradient(self.data.y[:, rows], start) * (start - scores)).sum(
            axis=0
        ) * self.data.weights[rows]
        return bool(gains.sum() > bar * np.linalg.norm(gains))

    def fit(self, pilot: Pilot, workers: Workers) -> Fit | None:
        workers.check_time()
        data, spec, n = self.data, self.specs[self.n_fits % len(self.specs)], len(self.data.weights)
        depth = self.sizes.depth(n, not self.n_fits)
        self.n_fits += 1
        if not depth and self._n_whole == len(self.specs):
            return None
        self._n_whole += not depth
        problem = _Problem(data, spec, pilot)
        if (view := self._feature_map(problem, pilot, workers)) is None:
            return None
        columns, view = (
            view.columns,
            replace(view, columns=np.arange(len(view.columns), dtype=np.int32)),
        )
        centres = np.rint(data.X_binned[columns] / CENTRE_UNIT).astype(np.uint16)
        problem.place(view(centres * CENTRE_UNIT), 3 * max(n >> depth, 1) + 1)
        partition = draw_partition(problem.points, depth, self.rng)
        leaves = partition.parts(problem.points)
        order = np.argsort(leaves.astype(np.min_scalar_type(1 << depth)), kind="stable")
        rows_of = np.split(order, np.bincount(leaves, minlength=1 << depth).cumsum()[:-1])

        # The penalty is sought on a few parts.
        turns = self.rng.permutation(len(rows_of))
        n_held_out = np.cumsum(
            [np.count_nonzero(rows_of[p] >= data.fold.held_out.start) for p in turns]
        )
        n_tried = int(np.searchsorted(n_held_out, min(_TRIAL_ROWS, n_held_out[-1]))) + 1
        parts = [_Part(problem, rows_of[p]) for p in turns[:n_tried]]
        kernels = workers.run(_Part.kernel, parts)
        rows = np.concatenate([part.held_out for part in parts])

        def attempt(alpha: float) -> tuple[tuple[list[Floats], np.ndarray], np.ndarray]:
            workers.check_time()
            alpha = float(np.clip(alpha, *_ALPHA_RANGE))
            coefs, outputs = zip(
                *workers.run(lambda i: parts[i].solve(kernels[i], alpha), range(n_tried)),
                strict=True,
            )
            scores = problem.scores(list(outputs), rows)
            return (list(coefs), scores), scores

        chooser: Chooser[tuple[list[Floats], np.ndarray]] = Chooser(data, rows)
        alpha = self._alphas.get(spec.residual, 1.0 if spec.residual else _FIRST_ALPHA)
        chooser.offer(*attempt(alpha))
        if self.n_fits == 1 and depth > 2 and not self._is_promising(chooser.held_out, rows, pilot):
            return None
        if spec.residual not in self._alphas or depth < 2:
            alpha = float(
                np.clip(chooser.walk(attempt, alpha, 1 / 4, 3 if depth > 1 else 4), *_ALPHA_RANGE)
            )
        self._alphas[spec.residual] = alpha
        kernels.clear()

        def solved(index: int) -> tuple[_Part, Floats, Floats]:
            workers.check_time()
            part = _Part(problem, rows_of[index])
            return part, *part.solve(part.kernel(), alpha)

        held_out = np.empty((len(data.y), n), np.float32)
        held_out[:, rows], coefs = chooser.held_out, chooser.best[0]
        for part, coef, outputs in workers.map(solved, turns[n_tried:].tolist()):
            held_out[:, part.held_out] = problem.scores([outputs], part.held_out)
            parts.append(part)
            coefs.append(coef)
        parts, coefs = ([values[i] for i in np.argsort(turns)] for values in (parts, coefs))
        layer = RadialLayer(
            spec.kind,
            view,
            partition,
            np.array([part.factor for part in parts]),
            np.array([coef[0] for coef in coefs], np.float32),
            np.cumsum([0] + [len(part.rows) for part in parts]).astype(np.int32),
            np.concatenate([part.rows for part in parts]).astype(np.uint32),
            np.concatenate([coef[1:] for coef in coefs]).astype(np.float32),
            problem.sharpness,
        )
        member = RadialMember(columns, centres[:, : data.fold.n_final], (layer,))
        return Fit(
            (pilot.member, member) if spec.residual else (member,),
            held_out[:, data.fold.held_out].copy(),
        )
