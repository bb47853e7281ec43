"""Spends by evidence: each kind of member is tried, and again only while it improves the blend."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from elmx._auto.blend import HeldOut, blend_weights, design_effect
from elmx._auto.efforts import KERNELS, Effort
from elmx._auto.joint_ramps import Joint
from elmx._auto.linear import Linear
from elmx._auto.radial import Radial
from elmx._auto.staged_ramps import Staged
from elmx._auto.training_set import Fit, Learner, Pilot, TrainingSet
from elmx._typing import Float32Array
from elmx._utils.parallel import OutOfTime, Workers

STAGED = "ramp products"
# With a time limit, the first ramps leave this share of it for the other kinds.
_SPARE_TIME = 0.3
_LEAST_WEIGHT = 0.02
# A gain is counted as this many standard errors less than it was measured.
_SURE = 0.7
# A trend that is only a passing swing does great harm when it carries on.
_PROOF = 2.0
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
    """With `needs_radial`, it is tried only once another radial kind has been worth its time."""

    description: str
    learner: Learner
    fits_left: int
    needs_radial: bool = False
    credit: int = 0

    def judge(self, gain: float, effort: Effort) -> bool:
        """Whether to fit it again, after this gain. A large one buys more chances."""
        self.fits_left -= 1
        if gain > effort.tol:
            self.credit = min(max(self.credit, int(gain / (4 * effort.tol))), effort.patience)
        else:
            self.credit -= 1
        return self.fits_left > 0 and self.credit >= 0


def _kinds(
    folds: list[TrainingSet], pilot: Pilot, effort: Effort, rng: np.random.Generator
) -> list[_Kind]:
    first, stages = folds[0], effort.stages
    is_short = len(first.weights) < _SHORT_TABLE
    is_intricate = len(pilot.ramps) > _INTRICATE_BLOCKS * stages.width
    jointly = (
        (is_short or is_intricate) and first.y.size <= effort.most_joint and not first.signs.any()
    )
    # A split by time, or the user's own, is one fold, with no others to be averaged with.
    n_staged = effort.n_staged * max(effort.n_folds(10**9) // len(folds), 1) - 1
    kinds = [
        _Kind(f"{STAGED}, without time", Staged(folds, stages, rng, "none"), bool(first.time)),
        _Kind("linear nodes", Linear(folds), 1),
        _Kind(f"{STAGED}, solved jointly", Joint(folds, rng), effort.n_joint * jointly),
        *(
            _Kind(
                f"radial nodes, {metric}",
                Radial(folds, metric, KERNELS[metric], effort.part_sizes, rng),
                count,
                needs_radial=metric != "stretched" and not is_short,
                credit=int(metric == "stretched" and is_intricate and effort.n_folds(10**9) > 1),
            )
            for metric, count in effort.n_radial.items()
        ),
        _Kind(STAGED, Staged(folds, stages, rng), n_staged),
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

    def _offer(self, description: str, fits: list[Fit], needs_proof: bool = False) -> float:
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
        gains = (self._losses - losses) / (rows.loss.bulk(self._losses) + 1e-30)
        gain, error = (
            float(gains.sum()),
            float(gains.std() * np.sqrt(len(gains) * design_effect(gains[None]))),
        )
        # A member costs time and space for as long as the model lives, so it must be worth
        # keeping, unless the rows are too few to tell.
        if self.kept and (gain + error < self.effort.tol / 2 or weights[-1] < _LEAST_WEIGHT):
            return 0.0
        if needs_proof and gain < _PROOF * error:
            return 0.0
        used = weights >= min(_LEAST_WEIGHT, weights.max())
        self.kept = [index for index, is_used in zip(trial, used, strict=True) if is_used]
        self.weights = weights if used.all() else blend_weights(moves[used], rows, weights[used])
        self._losses = losses
        return gain - _SURE * error

    def fill(self, rng: np.random.Generator, progress: Callable[[float], None]) -> None:
        """At the deadline, the blend is the best so far. The first ramps always finish."""
        workers, effort, now = self.workers, self.effort, time.monotonic()
        sooner = workers.until(now + (1 - _SPARE_TIME) * (workers.deadline - now))
        grown = Staged(self.folds, effort.stages, rng).grow(sooner)
        self.pilots = [pilot for _, pilot in grown]
        self._offer(STAGED, [fit for fit, _ in grown])
        folds = self.folds
        if folds[0].trend is not None and not workers.is_late():
            trended = [fit for fit, _ in Staged(folds, effort.stages, rng, "trend").grow(workers)]
            if not self._offer(f"{STAGED}, with a trend", trended, needs_proof=True):
                folds = [replace(data, trend=None) for data in folds]
        kinds, n_done, radial_won = _kinds(folds, self.pilots[0], effort, rng), 2, False
        with suppress(OutOfTime):
            while kinds:
                progress(n_done / (n_done + sum(kind.fits_left for kind in kinds)))
                kind = kinds.pop(0)
                if kind.needs_radial and not radial_won:
                    continue
                if (fits := kind.learner.fit(self.pilots, workers)) is None:
                    continue
                gain, n_done = self._offer(kind.description, fits), n_done + 1
                radial_won |= gain > effort.tol and isinstance(kind.learner, Radial)
                if kind.judge(gain, effort):
                    kinds.append(kind)
        progress(1.0)

    def scores(self) -> Float32Array:
        """The blend's, for the held-out rows."""
        return self.rows.scores(self.moves(self.kept), self.weights)
