"""Spends by evidence: each kind of member is tried, and again only while it improves the blend."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from elmx._auto.blend import HeldOut, blend_weights
from elmx._auto.efforts import KERNELS, Effort
from elmx._auto.joint_ramps import JointRamps
from elmx._auto.linear import Linear
from elmx._auto.radial import Radial
from elmx._auto.staged_ramps import StagedRamps
from elmx._auto.training_set import Fit, Learner, Pilot, TrainingSet
from elmx._typing import Float32Array
from elmx._utils.parallel import OutOfTime, Workers

STAGED = "ramp products"
# With a time limit, the first ramps leave this share of it for the other kinds.
_SPARE_TIME = 0.3
_LEAST_WEIGHT = 0.02
_SURE = 0.7
# On a table this short every kind is cheap, and the rows are too few to rule one out.
_SHORT_TABLE = 4000
_INTRICATE_BLOCKS = 25


@dataclass(frozen=True)
class Candidate:
    """A fit on each fold. `move` is their joined held-out scores, less the baseline."""

    description: str
    fits: tuple[Fit, ...]
    move: Float32Array


@dataclass
class _Kind:
    description: str
    learners: list[Learner]
    fits_left: int
    needs_radial: bool = False
    credit: float = 0


def _kinds(
    folds: list[TrainingSet], pilot: Pilot, effort: Effort, rng: np.random.Generator
) -> list[_Kind]:
    def kind(
        description: str, make: Callable[[TrainingSet, np.random.Generator], Learner], count: int
    ) -> _Kind:
        seeds = rng.integers(2**63, size=len(folds))
        return _Kind(
            description,
            [
                make(data, np.random.default_rng(seed))
                for data, seed in zip(folds, seeds, strict=True)
                if count
            ],
            count,
        )

    def radial(metric: str, count: int) -> _Kind:
        made = kind(
            f"radial nodes, {metric}",
            lambda data, rng: Radial(data, metric, KERNELS[metric], effort.part_sizes, rng),
            count,
        )
        return replace(made, needs_radial=metric != "stretched" and not is_short)

    first, stages = folds[0], effort.stages
    is_short = len(first.weights) < _SHORT_TABLE
    is_intricate = len(pilot.ramps) > _INTRICATE_BLOCKS * stages.width
    jointly = (
        (is_short or is_intricate) and first.y.size <= effort.most_joint and not first.signs.any()
    )
    # One fold has no other to be averaged with.
    n_staged = effort.n_staged * max(effort.n_folds(10**9) // len(folds), 1) - 1
    kinds = [
        kind(
            "ramp products, with a trend",
            lambda data, rng: StagedRamps(data, stages, rng, "trend"),
            first.trend is not None,
        ),
        kind(
            "ramp products, without time",
            lambda data, rng: StagedRamps(data, stages, rng, "none"),
            bool(first.time),
        ),
        kind("linear nodes", lambda data, _: Linear(data), 1),
        kind("ramp products, solved jointly", JointRamps, effort.n_joint * jointly),
        *(radial(metric, count) for metric, count in effort.n_radial.items()),
        kind(STAGED, lambda data, rng: StagedRamps(data, stages, rng), n_staged),
    ]
    return [kind for kind in kinds if kind.fits_left]


class Pool:
    """The candidates that have been tried, and the weights of those in the blend."""

    def __init__(self, folds: list[TrainingSet], effort: Effort, workers: Workers) -> None:
        self.folds, self.effort, self.workers = folds, effort, workers
        parts = [(data, data.fold.held_out) for data in folds]
        self.rows = HeldOut(
            folds[0].loss,
            np.concatenate([data.y[:, rows] for data, rows in parts], axis=1),
            np.concatenate([data.weights[rows] for data, rows in parts]),
            np.concatenate(
                [data.baselines[0][:, None].repeat(data.fold.n_held_out, axis=1) for data in folds],
                axis=1,
                dtype=np.float32,
            ),
        )
        self.candidates: list[Candidate] = []
        self.kept: list[int] = []
        self.weights, self._losses = np.empty(0), np.ones(len(self.rows.weights))

    def moves(self, indices: list[int]) -> Float32Array:
        return np.array([self.candidates[index].move for index in indices])

    def _offer(self, description: str, fits: list[Fit]) -> float:
        """Add a candidate. Returns the share by which it surely lowers the blend's loss."""
        rows, move = (
            self.rows,
            np.concatenate([fit.held_out for fit in fits], axis=1) - self.rows.baseline,
        )
        if not np.isfinite(move).all():
            return 0.0
        self.candidates.append(Candidate(description, tuple(fits), move))
        trial = [*self.kept, len(self.candidates) - 1]
        moves = self.moves(trial)
        weights = blend_weights(
            moves, rows, np.append(0.8 * self.weights, 0.2) if self.kept else None
        )
        losses = (
            rows.loss.value(rows.y, rows.scores(moves, weights)).astype(np.float64) * rows.weights
        )
        gains = (self._losses - losses) / (self._losses.sum() + 1e-30)
        gain, error = float(gains.sum()), float(gains.std() * np.sqrt(len(gains)))
        # A member costs time and space for as long as the model lives, so it must be worth
        # keeping, unless the rows are too few to tell.
        if self.kept and (gain + error < self.effort.tol / 2 or weights[-1] < _LEAST_WEIGHT):
            return 0.0
        used = weights >= min(_LEAST_WEIGHT, weights.max())
        self.kept = [index for index, is_used in zip(trial, used, strict=True) if is_used]
        self.weights = weights if used.all() else blend_weights(moves[used], rows, weights[used])
        self._losses = losses
        return gain - _SURE * error

    @staticmethod
    def _next_fit(task: tuple[Learner, Pilot], workers: Workers) -> Fit | None:
        return task[0].fit(task[1], workers)

    def fill(self, rng: np.random.Generator, progress: Callable[[float], None]) -> None:
        """At the deadline, the blend is the best so far. The first ramps always finish."""
        workers, folds, effort = self.workers, self.folds, self.effort
        seeds = rng.integers(2**63, size=len(folds))
        n_waves = -(-len(folds) // workers.n_threads)
        seconds = (1 - _SPARE_TIME) * (workers.deadline - time.monotonic()) / n_waves

        def first(index: int, inner: Workers) -> tuple[Fit, Pilot]:
            learner = StagedRamps(folds[index], effort.stages, np.random.default_rng(seeds[index]))
            return learner.grow(inner.until(time.monotonic() + seconds))

        fits, self.pilots = zip(*workers.share(first, range(len(folds))), strict=True)
        self._offer(STAGED, list(fits))
        kinds, n_done, radial_won = _kinds(folds, self.pilots[0], effort, rng), 2, False
        while kinds:
            progress(n_done / (n_done + sum(kind.fits_left for kind in kinds)))
            kind = kinds.pop(0)
            if kind.needs_radial and not radial_won:
                continue
            try:
                found = workers.share(
                    self._next_fit, list(zip(kind.learners, self.pilots, strict=True))
                )
            except OutOfTime:
                break
            complete = [fit for fit in found if fit is not None]
            if len(complete) < len(folds):
                continue
            gain = self._offer(kind.description, complete)
            radial_won |= gain > effort.tol and isinstance(kind.learners[0], Radial)
            kind.fits_left, n_done = kind.fits_left - 1, n_done + 1
            # A large gain buys a second chance.
            kind.credit = (
                min(max(kind.credit, gain // (4 * effort.tol)), effort.patience)
                if gain > effort.tol
                else kind.credit - 1
            )
            if kind.fits_left and kind.credit >= 0:
                kinds.append(kind)
        progress(1.0)

    def scores(self) -> Float32Array:
        """The blend's, for the held-out rows."""
        return self.rows.scores(self.moves(self.kept), self.weights)
