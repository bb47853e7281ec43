"""Radial layers with a node on every row: kernel ridge regression, a part of the space at a time.

A long table is split until a part is small enough to solve, so the cost is linear in the rows. A
short table is a single part, and its layer is a global one.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import TRAIN
from elmx._auto.data.tasks import row_tasks
from elmx._auto.efforts import KERNELS, KernelSpec, PartSizes
from elmx._auto.members.chooser import Chooser
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.learner import Fit, Pilot, TrainingSet, child_rngs, is_promising
from elmx._auto.members.radial import distances
from elmx._auto.members.radial.kernel_ridge import PartProblem, RidgeProblem, draw_partition
from elmx._auto.members.radial.layer import CENTRE_UNIT, RadialLayer
from elmx._auto.members.radial.member import RadialMember
from elmx._auto.members.ramps.nodes import ramp_usage
from elmx._typing import Float32Array, Floats, Indices
from elmx._utils.parallel import Workers

# A part's rows, its factor, and its final output weights.
_SolvedPart = tuple[Indices, np.float32, Floats]


@dataclass
class _FoldMetric:
    """What one fold's layers in one metric share."""

    data: TrainingSet
    name: str
    rng: np.random.Generator
    # The best penalty so far, with and without `residual`.
    alphas: dict[bool, float] = field(default_factory=dict)
    usage: Float32Array | None = None
    view: FeatureMap | None = None

    def feature_map(self, problem: RidgeProblem, pilot: Pilot, workers: Workers) -> FeatureMap:
        if self.view is not None:
            return self.view
        data, n = self.data, len(self.data.weights)
        if self.usage is None:
            self.usage = ramp_usage(pilot.ramps, pilot.strengths, len(data.n_bins))
        affordable = int(np.clip(tuning.RADIAL_COLUMN_VALUES // n, *tuning.RADIAL_COLUMN_RANGE))
        most = min(affordable, tuning.MOST_CENTRE_VALUES // n + 1)
        features = distances.main_features(data, self.usage, most)
        if self.name == "stretched":
            # This one depends on the kernel, so it is not kept.
            return distances.stretched(data, self.usage, features, problem.spec.power)
        if self.name == "learned":
            self.view = distances.learned(data, features, problem.targets[TRAIN], self.rng, workers)
        elif self.name == "whitened":
            self.view = distances.whitened(data, features)
        else:
            self.view = distances.scaled(data, features)
        return self.view


class _Draft:
    """One fold's layer, at first fitted on a few of its parts only."""

    def __init__(
        self, metric: _FoldMetric, spec: KernelSpec, depth: int, pilot: Pilot, workers: Workers
    ) -> None:
        workers.check_time()
        self.metric, self.data, self.depth, self.pilot = metric, metric.data, depth, pilot
        self.problem = RidgeProblem(self.data, spec, pilot)
        self._place_rows(metric.feature_map(self.problem, pilot, workers), workers)
        self._split_rows()
        self.kernels = workers.run(PartProblem.kernel, self.parts)
        self.tried = np.concatenate([part.held_out for part in self.parts])
        self.chooser: Chooser[list[Floats]] = Chooser(self.data, self.tried)
        first = tuning.RESIDUAL_FIRST_ALPHA if spec.residual else tuning.RADIAL_FIRST_ALPHA
        self.alpha = metric.alphas.get(spec.residual, first)
        self.chooser.offer(*self._attempt(self.alpha, workers))

    def _place_rows(self, view: FeatureMap, workers: Workers) -> None:
        """Round the rows as centres are stored, and map them to points."""
        n_features, n = len(view.columns), len(self.data.weights)
        self.columns = view.columns
        self.view = replace(view, columns=np.arange(n_features, dtype=np.int32))
        self.centres = np.empty((n_features, n), np.uint16)
        for rounded, feature in zip(self.centres, self.columns, strict=True):
            rounded[:] = self.data.X_binned[feature] / CENTRE_UNIT + 0.5

        def points(rows: slice) -> Float32Array:
            return self.view(self.centres[:, rows] * CENTRE_UNIT)

        self.points = np.concatenate(workers.run(points, row_tasks(n, n_features)), axis=1)

    def _split_rows(self) -> None:
        """Draw the partition, and set up enough random parts to judge the layer by."""
        rng, n_parts = self.metric.rng, 1 << self.depth
        self.partition = draw_partition(self.points, self.depth, rng)
        leaves = self.partition.parts(self.points)
        order = np.argsort(leaves.astype(np.min_scalar_type(n_parts)), kind="stable")
        self.rows_of = np.split(order, np.bincount(leaves, minlength=n_parts).cumsum()[:-1])
        self.turns = rng.permutation(n_parts)
        n_held_out = np.bincount(leaves[self.data.fold.held_out], minlength=n_parts)
        running = n_held_out[self.turns].cumsum()
        n_tried = int(np.searchsorted(running, min(tuning.TRIAL_ROWS, running[-1]))) + 1
        self.parts = [self._part(leaf) for leaf in self.turns[:n_tried]]

    def _part(self, leaf: int) -> PartProblem:
        usual_rows = max(self.points.shape[1] >> self.depth, 1)
        return PartProblem(self.problem, self.points, self.rows_of[leaf], 3 * usual_rows + 1)

    def _attempt(self, alpha: float, workers: Workers) -> tuple[list[Floats], np.ndarray]:
        """The tried parts' final weights at this penalty, and their held-out scores."""
        workers.check_time()
        alpha = float(np.clip(alpha, *tuning.RADIAL_ALPHA_RANGE))

        def solve(index: int) -> tuple[Floats, Floats]:
            return self.parts[index].solve(self.kernels[index], alpha)

        coefs, outputs = zip(*workers.run(solve, range(len(self.parts))), strict=True)
        return list(coefs), self.problem.scores(list(outputs), self.tried)

    def gains(self) -> Floats:
        return self.pilot.gains(self.data, self.tried, self.chooser.held_out)

    def _best_alpha(self, workers: Workers) -> float:
        """With several parts, an earlier layer's penalty is good enough."""
        alpha, is_residual = self.alpha, self.problem.spec.residual
        has_few_parts = self.depth < 2
        if has_few_parts or is_residual not in self.metric.alphas:
            attempt, n_steps = partial(self._attempt, workers=workers), 4 if has_few_parts else 3
            alpha = self.chooser.line_search(attempt, alpha, 1 / tuning.RADIAL_ALPHA_STEP, n_steps)
        self.metric.alphas[is_residual] = float(np.clip(alpha, *tuning.RADIAL_ALPHA_RANGE))
        return self.metric.alphas[is_residual]

    def _layer(self, solved: list[_SolvedPart]) -> RadialLayer:
        rows, factors, coefs = zip(*(solved[turn] for turn in np.argsort(self.turns)), strict=True)
        return RadialLayer(
            self.problem.spec.kind,
            self.view,
            self.partition,
            np.array(factors),
            np.array([coef[0] for coef in coefs], np.float32),
            np.cumsum([0, *map(len, rows)]).astype(np.int32),
            np.concatenate(rows).astype(np.uint32),
            np.concatenate([coef[1:] for coef in coefs]).astype(np.float32),
            self.problem.sharpness,
        )

    def finish(self, workers: Workers) -> Fit:
        """Settle the penalty, and solve the other parts with it."""
        alpha, fold = self._best_alpha(workers), self.data.fold
        self.kernels.clear()
        scores = np.empty_like(self.data.y)
        scores[:, self.tried] = self.chooser.held_out

        def solve(leaf: int) -> _SolvedPart:
            workers.check_time()
            part = self._part(leaf)
            coef, outputs = part.solve(part.kernel(), alpha)
            scores[:, part.held_out] = self.problem.scores([outputs], part.held_out)
            return part.rows, part.factor, coef

        tried = zip(self.parts, self.chooser.best, strict=True)
        solved = [(part.rows, part.factor, coef) for part, coef in tried]
        solved += workers.run(solve, self.turns[len(solved) :].tolist())
        member = RadialMember(self.columns, self.centres[:, : fold.n_final], (self._layer(solved),))
        return Fit((*self.problem.base_members, member), scores[:, fold.held_out].copy())


class RadialLearner:
    """Each fit takes the metric's next kernel, and a new partition."""

    def __init__(
        self, folds: list[TrainingSet], metric: str, sizes: PartSizes, rng: np.random.Generator
    ) -> None:
        pairs = zip(folds, child_rngs(rng, len(folds)), strict=True)
        self._metrics = [_FoldMetric(data, metric, own) for data, own in pairs]
        self._specs, self._sizes = KERNELS[metric], sizes
        self._n_fits = self._n_unsplit = 0

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit] | None:
        n, is_first = len(self._metrics[0].data.weights), not self._n_fits
        spec, depth = self._specs[self._n_fits % len(self._specs)], self._sizes.depth(n, is_first)
        self._n_fits += 1
        if not depth:
            self._n_unsplit += 1
        # Without a partition to vary, a second layer of one kernel would be the first again.
        if self._n_unsplit > len(self._specs):
            return None
        if not all(len(metric.data.free_features()) for metric in self._metrics):
            return None

        def draft(index: int, inner: Workers) -> _Draft:
            return _Draft(self._metrics[index], spec, depth, pilots[index], inner)

        folds = range(len(pilots))
        if not is_first or depth < 3:
            return workers.share(lambda index, inner: draft(index, inner).finish(inner), folds)
        # A score test on the parts tried says whether the rest are worth their time.
        drafts = workers.share(draft, folds)
        gains = np.concatenate([each.gains() for each in drafts])
        bar = tuning.RADIAL_EVIDENCE + min(n / tuning.DEAR_ROWS, 2.0)
        if not is_promising(gains, bar):
            return None
        return workers.share(_Draft.finish, drafts)
