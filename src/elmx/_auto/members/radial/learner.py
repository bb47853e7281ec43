"""Radial layers: kernel ridge regression, a part of the space at a time.

A long table is split until a part is small enough to solve, so the cost is linear in the rows. A
short table is a single part, and its layer is a global one.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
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
from elmx._auto.members.radial.centres import Pooling, Pools
from elmx._auto.members.radial.kernel_ridge import (
    Located,
    PartProblem,
    PooledPartProblem,
    RidgeProblem,
)
from elmx._auto.members.radial.layer import CENTRE_UNIT, RadialLayer
from elmx._auto.members.radial.member import RadialMember
from elmx._auto.members.radial.partitions import draw_partition, points_by_part
from elmx._typing import Float32Array, Floats, Indices
from elmx._utils.parallel import Workers

# A part's centres, its factor, and its final output weights.
_SolvedPart = tuple[Indices, np.float32, Floats]


@dataclass
class _FoldMetric:
    """What one fold's layers in one metric share."""

    data: TrainingSet
    name: str
    rng: np.random.Generator
    # The best penalty so far.
    alpha: float | None = None
    view: FeatureMap | None = None

    def feature_map(self, problem: RidgeProblem, pilot: Pilot, workers: Workers) -> FeatureMap:
        if self.view is not None:
            return self.view
        data, n = self.data, len(self.data.weights)
        affordable = int(np.clip(tuning.RADIAL_COLUMN_VALUES // n, *tuning.RADIAL_COLUMN_RANGE))
        most = min(affordable, tuning.MOST_CENTRE_VALUES // n + 1)
        features = distances.main_features(data, pilot.usage, most)
        if self.name == "stretched":
            # This one depends on the kernel, so it is not kept.
            return distances.stretched(data, pilot.usage, features, problem.spec.power)
        if self.name == "learned":
            self.view = distances.learned(data, features, problem.targets[TRAIN], self.rng, workers)
        else:
            self.view = distances.whitened(data, features)
        return self.view


class _Draft:
    """One fold's layer, at first fitted on a few of its parts only.

    Without `pools`, there is a node on every row.
    """

    def __init__(
        self,
        metric: _FoldMetric,
        spec: KernelSpec,
        depth: int,
        pilot: Pilot,
        pools: Pools | None,
        workers: Workers,
    ) -> None:
        workers.check_time()
        self.metric, self.data, self.depth, self.pilot = metric, metric.data, depth, pilot
        self.problem, self.pools = RidgeProblem(self.data, spec, pilot), pools
        self._place_rows(metric.feature_map(self.problem, pilot, workers), workers)
        self.parts = workers.run(self._part, self._split_rows())
        self.tried = np.concatenate([part.held_out for part in self.parts])
        self.chooser: Chooser[list[Floats]] = Chooser(self.data, self.tried)
        self.alpha = metric.alpha or tuning.RADIAL_FIRST_ALPHA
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
        if self.pools is None:
            self.centres = self.centres[:, : self.data.fold.n_final]
        else:
            self.centres = self.pools.centres(self.data, self.columns)
            self.centre_points = self.view(self.centres * CENTRE_UNIT)

    def _split_rows(self) -> list[int]:
        """Draw the partition, and return enough random parts to judge the layer by."""
        rng, first_held_out = self.metric.rng, self.data.fold.held_out.start
        self.partition = draw_partition(self.points, self.depth, rng)
        self.rows_of = points_by_part(self.partition, self.points)
        if self.pools is not None:
            self.centres_of = points_by_part(self.partition, self.centre_points)
        self.held_out_of = [rows[np.searchsorted(rows, first_held_out) :] for rows in self.rows_of]
        self.turns = rng.permutation(len(self.rows_of))
        running = np.cumsum([len(self.held_out_of[leaf]) for leaf in self.turns])
        n_tried = int(np.searchsorted(running, min(tuning.TRIAL_ROWS, running[-1]))) + 1
        return self.turns[:n_tried].tolist()

    def _part(self, leaf: int) -> PartProblem:
        fold, own, held_out = self.data.fold, self.rows_of[leaf], self.held_out_of[leaf]
        most = 3 * max(self.points.shape[1] >> self.depth, 1) + 1
        rows = Located(own[own < fold.n_final], self.points, fold.n_train).at_most(most)
        if self.pools is None:
            part = PartProblem(self.problem, rows, held_out)
        else:
            centres = Located(self.centres_of[leaf], self.centre_points, self.pools.n_train)
            centres = centres.at_most(most // self.data.fewest_rows + 1)
            part = PooledPartProblem(self.problem, rows, held_out, centres)
        if len(part.centres):
            part.prepare()
        return part

    def _attempt(self, alpha: float, workers: Workers) -> tuple[list[Floats], np.ndarray]:
        """The tried parts' final weights at this penalty, and their held-out scores."""
        workers.check_time()
        alpha = float(np.clip(alpha, *tuning.RADIAL_ALPHA_RANGE))

        coefs, outputs = zip(*workers.run(lambda part: part.solve(alpha), self.parts), strict=True)
        return list(coefs), self.problem.scores(list(outputs), self.tried)

    def gains(self) -> Floats:
        scores = self.chooser.held_out
        if len(scores) > 1 and self.data.loss.is_for_classes:
            # A blend of classes is free to sharpen, so softer scores must not count against it.
            start = self.pilot.scores[TRAIN][:, self.tried]
            start = start - start.mean(axis=0)
            lacking = 1 - (scores * start).sum() / (np.square(start).sum() + 1e-30)
            scores = scores + lacking * start
        return self.pilot.gains(self.data, self.tried, scores)

    def _best_alpha(self, workers: Workers) -> float:
        """With several parts, an earlier layer's penalty is good enough."""
        alpha, has_few_parts = self.alpha, self.depth < 2
        if has_few_parts or self.metric.alpha is None:
            attempt, n_steps = partial(self._attempt, workers=workers), 4 if has_few_parts else 3
            alpha = self.chooser.line_search(attempt, alpha, 1 / tuning.RADIAL_ALPHA_STEP, n_steps)
        self.metric.alpha = float(np.clip(alpha, *tuning.RADIAL_ALPHA_RANGE))
        return self.metric.alpha

    def _layer(self, solved: list[_SolvedPart]) -> RadialLayer:
        in_order = (solved[turn] for turn in np.argsort(self.turns))
        centres, factors, coefs = zip(*in_order, strict=True)
        return RadialLayer(
            self.problem.spec.kind,
            self.view,
            self.partition,
            np.array(factors),
            np.array([coef[0] for coef in coefs], np.float32),
            np.cumsum([0, *map(len, centres)]).astype(np.int32),
            np.concatenate(centres).astype(np.uint32),
            np.concatenate([coef[1:] for coef in coefs]).astype(np.float32),
            self.problem.sharpness,
        )

    def finish(self, workers: Workers) -> Fit:
        """Settle the penalty, and solve the other parts with it."""
        alpha, fold = self._best_alpha(workers), self.data.fold
        tried = zip(self.parts, self.chooser.best, strict=True)
        solved = [(part.centres, part.factor, coef) for part, coef in tried]
        self.parts.clear()
        scores = np.empty_like(self.data.y)
        scores[:, self.tried] = self.chooser.held_out

        def solve(leaf: int) -> _SolvedPart:
            workers.check_time()
            part = self._part(leaf)
            coef, outputs = part.solve(alpha)
            scores[:, part.held_out] = self.problem.scores([outputs], part.held_out)
            return part.centres, part.factor, coef

        solved += workers.run(solve, self.turns[len(solved) :].tolist())
        member = RadialMember(self.columns, self.centres, (self._layer(solved),))
        return Fit((*self.problem.base_members, member), scores[:, fold.held_out].copy())


class RadialLearner:
    """Each fit takes the metric's next kernel, and a new partition."""

    def __init__(
        self,
        folds: list[TrainingSet],
        metric: str,
        sizes: PartSizes,
        pooling: Pooling | None,
        rng: np.random.Generator,
    ) -> None:
        self._pooling = pooling
        pairs = zip(folds, child_rngs(rng, len(folds)), strict=True)
        self._metrics = [_FoldMetric(data, metric, own) for data, own in pairs]
        self._specs, self._sizes = KERNELS[metric], sizes
        if pooling:
            self._specs = tuple(spec.for_pools() for spec in self._specs)
            self._sizes = sizes.for_pools()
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
        pools = self._pooling.pools(pilots[0]) if self._pooling else None
        # A few distinct rows may not fill one pool.
        if pools and not all(own.n_train for own in pools):
            return None

        def draft(index: int) -> _Draft:
            own = pools[index] if pools else None
            return _Draft(self._metrics[index], spec, depth, pilots[index], own, workers)

        folds = range(len(pilots))
        if not is_first or depth < 3:
            return workers.run(lambda index: draft(index).finish(workers), folds)
        # A score test on the parts tried says whether the rest are worth their time.
        drafts = [draft(0)]
        if not is_promising(drafts[0].gains(), tuning.FIRST_FOLD_EVIDENCE):
            return None
        drafts += workers.run(draft, folds[1:])
        gains = np.concatenate([each.gains() for each in drafts])
        bar = tuning.RADIAL_EVIDENCE + min(n / tuning.DEAR_ROWS, 2.0)
        if not is_promising(gains, bar):
            return None
        return workers.run(lambda own: own.finish(workers), drafts)
