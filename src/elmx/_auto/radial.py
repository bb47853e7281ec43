"""Radial layers with a node on every row: kernel ridge regression, a part of the space at a time.

A long table is split until a part is small enough to solve, so the cost is linear in the rows. A
short table is a single part, and its layer is a global one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from elmx._auto import metrics
from elmx._auto.kernel_ridge import KernelSpec, PartProblem, RidgeProblem, draw_partition
from elmx._auto.members import (
    CENTRE_UNIT,
    FeatureMap,
    RadialLayer,
    RadialMember,
)
from elmx._auto.tasks import row_tasks
from elmx._auto.training_set import Chooser, Fit, Pilot, TrainingSet, child_rngs
from elmx._typing import Float32Array, Floats, Indices
from elmx._utils.parallel import Workers

_FIRST_ALPHA = 0.1
_ALPHA_RANGE = (2e-4, 1e3)
_METRIC_ROUNDS = 3
# The penalty is tried on parts that hold about this many held-out rows.
_TRIAL_ROWS = 800
# The rest of a long table is fitted only if the trial's gain is this many standard errors, and
# more where the rest is dear.
_LEAST_EVIDENCE = 1.5
_DEAR_ROWS = 30_000
# In columns times rows, for the centres.
_MOST_CENTRE_VALUES = 1 << 25
_MOST_COLUMNS = 400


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


@dataclass
class _Fold:
    """What one fold's layers in one metric share."""

    data: TrainingSet
    metric: str
    rng: np.random.Generator
    # The best penalty so far, with and without `residual`.
    alphas: dict[bool, float] = field(default_factory=dict)
    climbed: Float32Array | None = None
    view: FeatureMap | None = None

    def feature_map(self, problem: RidgeProblem, pilot: Pilot, workers: Workers) -> FeatureMap:
        data, n = self.data, len(self.data.weights)
        if self.climbed is None:
            self.climbed = metrics.climbs(pilot, len(data.n_bins))
        most = min(_MOST_COLUMNS, max(24, 300_000 // n), _MOST_CENTRE_VALUES // n + 1)
        columns = metrics.main_columns(data, self.climbed, most)
        if self.metric == "stretched":
            return metrics.stretched(data, self.climbed, columns, problem.spec.power)
        if self.view is None and self.metric == "learned":
            self.view = metrics.learned(
                data, columns, problem.targets[0], _METRIC_ROUNDS, self.rng, workers
            )
        elif self.view is None:
            self.view = (metrics.whitened if self.metric == "whitened" else metrics.scaled)(
                data, columns
            )
        return self.view


class _Draft:
    """One fold's layer, at first fitted on a few of its parts only."""

    def __init__(
        self, fold: _Fold, spec: KernelSpec, depth: int, pilot: Pilot, workers: Workers
    ) -> None:
        workers.check_time()
        self.fold, self.depth, self.pilot, data = fold, depth, pilot, fold.data
        self.problem = RidgeProblem(data, spec, pilot)
        view = fold.feature_map(self.problem, pilot, workers)
        self.columns = view.columns
        self.view = replace(view, columns=np.arange(len(view.columns), dtype=np.int32))
        self.centres = np.empty((len(self.columns), len(data.weights)), np.uint16)
        for line, column in zip(self.centres, self.columns, strict=True):
            line[:] = data.X_binned[column] / CENTRE_UNIT + 0.5
        pieces = row_tasks(len(data.weights), len(self.columns))
        self.points = np.concatenate(
            workers.run(lambda rows: self.view(self.centres[:, rows] * CENTRE_UNIT), pieces), axis=1
        )
        self.partition = draw_partition(self.points, depth, fold.rng)
        leaves = self.partition.parts(self.points)
        order = np.argsort(leaves.astype(np.min_scalar_type(1 << depth)), kind="stable")
        self.rows_of = np.split(order, np.bincount(leaves, minlength=1 << depth).cumsum()[:-1])

        self.turns = fold.rng.permutation(1 << depth)
        counts = np.bincount(leaves[data.fold.held_out], minlength=1 << depth)[self.turns].cumsum()
        n_tried = int(np.searchsorted(counts, min(_TRIAL_ROWS, counts[-1]))) + 1
        self.parts = [self._part(leaf) for leaf in self.turns[:n_tried]]
        self.kernels = workers.run(PartProblem.kernel, self.parts)
        self.tried = np.concatenate([part.held_out for part in self.parts])
        self.chooser: Chooser[list[Floats]] = Chooser(data, self.tried)
        self.alpha = fold.alphas.get(spec.residual, 1.0 if spec.residual else _FIRST_ALPHA)
        self.chooser.offer(*self._attempt(self.alpha, workers))

    def _part(self, leaf: int) -> PartProblem:
        most_rows = 3 * max(self.points.shape[1] >> self.depth, 1) + 1
        return PartProblem(self.problem, self.points, self.rows_of[leaf], most_rows)

    def _attempt(self, alpha: float, workers: Workers) -> tuple[list[Floats], np.ndarray]:
        workers.check_time()
        alpha = float(np.clip(alpha, *_ALPHA_RANGE))
        solved = workers.run(
            lambda i: self.parts[i].solve(self.kernels[i], alpha), range(len(self.parts))
        )
        return [coef for coef, _ in solved], self.problem.scores(
            [outputs for _, outputs in solved], self.tried
        )

    def gains(self) -> Floats:
        """How fast each tried row's loss falls, on the way from the pilot's score to this one's."""
        data, start = self.fold.data, self.pilot.scores[0][:, self.tried]
        slopes = data.loss.gradient(data.y[:, self.tried], start) * data.weights[self.tried]
        return (slopes * (start - self.chooser.held_out)).sum(axis=0, dtype=np.float64)

    def finish(self, workers: Workers) -> Fit:
        data, problem, spec, alpha = self.fold.data, self.problem, self.problem.spec, self.alpha
        if spec.residual not in self.fold.alphas or self.depth < 2:
            alpha = self.chooser.walk(
                partial(self._attempt, workers=workers), alpha, 1 / 4, 3 if self.depth > 1 else 4
            )
        self.fold.alphas[spec.residual] = alpha = float(np.clip(alpha, *_ALPHA_RANGE))
        self.kernels.clear()
        held_out = np.empty_like(data.y)
        held_out[:, self.tried] = self.chooser.held_out

        def solve(leaf: int) -> tuple[Indices, np.float32, Floats]:
            workers.check_time()
            part = self._part(leaf)
            coef, outputs = part.solve(part.kernel(), alpha)
            held_out[:, part.held_out] = problem.scores([outputs], part.held_out)
            return part.rows, part.factor, coef

        solved = [
            (part.rows, part.factor, coef)
            for part, coef in zip(self.parts, self.chooser.best, strict=True)
        ]
        solved += workers.run(solve, self.turns[len(solved) :].tolist())
        rows, factors, coefs = zip(*(solved[turn] for turn in np.argsort(self.turns)), strict=True)
        layer = RadialLayer(
            spec.kind,
            self.view,
            self.partition,
            np.array(factors),
            np.array([coef[0] for coef in coefs], np.float32),
            np.cumsum([0, *map(len, rows)]).astype(np.int32),
            np.concatenate(rows).astype(np.uint32),
            np.concatenate([coef[1:] for coef in coefs]).astype(np.float32),
            problem.sharpness,
        )
        member = RadialMember(self.columns, self.centres[:, : data.fold.n_final], (layer,))
        members = (self.pilot.member, member) if spec.residual else (member,)
        return Fit(members, held_out[:, data.fold.held_out].copy())


class Radial:
    """Each fit takes the next of `specs` and a new partition, in the `metric` of that name."""

    def __init__(
        self,
        folds: list[TrainingSet],
        metric: str,
        specs: tuple[KernelSpec, ...],
        sizes: PartSizes,
        rng: np.random.Generator,
    ) -> None:
        self.folds = [
            _Fold(data, metric, own)
            for data, own in zip(folds, child_rngs(rng, len(folds)), strict=True)
        ]
        self.specs, self.sizes, self._n_fits, self._n_whole = specs, sizes, 0, 0

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit] | None:
        n, is_first = len(self.folds[0].data.weights), not self._n_fits
        spec, depth = self.specs[self._n_fits % len(self.specs)], self.sizes.depth(n, is_first)
        self._n_fits, self._n_whole = self._n_fits + 1, self._n_whole + (not depth)
        # Without a partition to vary, a second layer of one spec would be the first again.
        if self._n_whole > len(self.specs) or not all(
            len(fold.data.free_columns()) for fold in self.folds
        ):
            return None

        def draft(index: int, inner: Workers) -> _Draft:
            return _Draft(self.folds[index], spec, depth, pilots[index], inner)

        if not is_first or depth < 3:
            return workers.share(
                lambda index, inner: draft(index, inner).finish(inner), range(len(pilots))
            )
        drafts = workers.share(draft, range(len(pilots)))
        # A score test, on the parts tried.
        gains = np.concatenate([each.gains() for each in drafts])
        bar = _LEAST_EVIDENCE + min(n / _DEAR_ROWS, 2.0)
        return (
            workers.share(_Draft.finish, drafts)
            if gains.sum() > bar * np.linalg.norm(gains)
            else None
        )
