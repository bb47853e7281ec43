"""Ramp nodes in blocks. Each block takes part of a Newton step, and earlier ones stay as they are.

This is the incremental ELM, by blocks. Its cost is linear in the rows and in the nodes.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from elmx._auto.members import GlobalMember, Layer
from elmx._auto.newton import NewtonState, newton_step
from elmx._auto.proposals import Proposer, constant_nodes, weight_signs
from elmx._auto.training_set import Chooser, Fit, Pilot, TrainingSet, child_rngs
from elmx._typing import Floats
from elmx._utils.parallel import Workers

TimeUse = Literal["ramps", "trend", "none"]

# Judging each block on different rows keeps them from all fitting the same noise.
_ROW_SHARE = 0.5
_NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class Stages:
    """A block has `width` nodes, from `n_rounds` of proposals on up to `n_rows` rows.

    It takes the share `rate` of its step. Growth stops once the held-out loss has fallen by less
    than the share `tol` per block, over at least `patience` blocks.
    """

    rate: float
    width: int
    n_rounds: int
    n_rows: int
    patience: int
    tol: float
    most_blocks: int


class StagedRamps:
    """One fold's growth. With `time="trend"` it reads the time only as a straight line."""

    def __init__(
        self, data: TrainingSet, stages: Stages, rng: np.random.Generator, time: TimeUse = "ramps"
    ) -> None:
        self.data, self.stages, self.rng = data, stages, rng
        self._proposer = Proposer(data, rng, () if time == "ramps" else data.time)
        # Each block refits the trend, so that it sheds what the other nodes come to explain.
        self._steady = steady = constant_nodes(int(time == "trend"))
        if time == "trend" and data.trend is not None:
            steady.inputs[0, 0], steady.slopes[0, 0], steady.offsets[0, 0] = data.trend, 1, 0
        self._ramps, self._strengths = constant_nodes(0), np.empty(0)
        self._blocks: list[Floats] = []
        # The final weights of the intercept and the trend, to which every block adds.
        self._shared = np.zeros((len(data.y), 1 + len(steady)))
        self._shared[:, 0] = data.baselines[1]
        self.chooser: Chooser[tuple[int, Floats]] = Chooser(data)

    def advance(self, n_blocks: int, workers: Workers) -> None:
        """At the deadline it stops early, but never before its first block."""
        if not self._blocks:
            self._state = NewtonState(self.data, workers)
            self._best_scores = self._state.scores.copy()
            self.chooser.offer((0, self._shared), self._state.held_out())
        self._state.workers = workers.until(np.inf)
        for _ in range(n_blocks):
            if self._blocks and workers.is_late():
                break
            self._add_block()

    def _add_block(self) -> None:
        data, stages, state, n_shared = self.data, self.stages, self._state, self._shared.shape[1]
        rows = state.proposal_rows(
            min(stages.n_rows, int(_ROW_SHARE * data.fold.n_train) + 1), self.rng
        )
        alpha = state.alpha()
        new = self._proposer.propose(
            self._ramps, self._strengths, rows, alpha, stages.n_rounds, stages.width
        )
        layer = self._steady + new
        grams, slopes = state.sums(layer, data.X_binned)
        is_new = np.arange(len(layer) + 1) >= n_shared
        signs = weight_signs(layer, data.signs) if data.signs.any() else None
        steps = stages.rate * state.bounded(
            newton_step(grams, slopes, alpha * is_new, signs), is_new
        )
        state.add(layer, data.X_binned, steps)

        energies = (np.square(steps[0]) * np.einsum("kii->ki", grams[0])).sum(axis=0)
        self._ramps += new
        self._strengths = np.append(self._strengths, np.sqrt(energies[n_shared:]))
        self._shared = self._shared + steps[1, :, :n_shared]
        self._blocks.append(steps[1, :, n_shared:].T)
        if self.chooser.offer((len(self._ramps), self._shared), state.held_out()):
            np.copyto(self._best_scores, state.scores)

    def best(self) -> tuple[Fit, Pilot]:
        count, shared = self.chooser.best
        # A layer needs a node, so the constant one stands in where none helped.
        kept = self._steady + self._ramps[:count] + constant_nodes(int(not count))
        coef = np.concatenate(
            [shared.T, np.concatenate(self._blocks)[:count], 0 * shared.T[: not count]]
        )
        member = GlobalMember(Layer(kept), np.ascontiguousarray(coef))
        count = max(count, len(self._blocks[0]))
        pilot = Pilot(member, self._ramps[:count], self._strengths[:count], self._best_scores)
        return Fit((member,), self.chooser.held_out), pilot

    def grow(self, workers: Workers) -> tuple[Fit, Pilot]:
        return grow_together([self], workers)[0]


def grow_together(folds: list[StagedRamps], workers: Workers) -> list[tuple[Fit, Pilot]]:
    """Add blocks to every fold until their summed held-out loss stalls.

    The sum is less noisy than one fold's, and folds that keep in step keep their threads busy.
    """
    stages, n_blocks = folds[0].stages, 0
    n_more = stages.patience
    while n_more > 0:
        workers.share(partial(_advance, n_more), folds)
        n_blocks += n_more
        if workers.is_late():
            break
        losses = np.sum([fold.chooser.losses for fold in folds], axis=0)
        bulks = np.sum([fold.chooser.bulks for fold in folds], axis=0)
        wait = stages.patience + n_blocks // 6
        # Once next to nothing is left of the loss, even a large share of it is no gain.
        least = stages.tol * wait * max(bulks.min(), _NEGLIGIBLE * bulks[0])
        if n_blocks >= wait and losses[:-wait].min() - losses.min() <= least:
            break
        n_more = min(2 + n_blocks // 16, stages.most_blocks - n_blocks)
    return [fold.best() for fold in folds]


def _advance(n_blocks: int, fold: StagedRamps, workers: Workers) -> None:
    fold.advance(n_blocks, workers)


@dataclass
class Staged:
    folds: list[TrainingSet]
    stages: Stages
    rng: np.random.Generator
    time: TimeUse = "ramps"

    def grow(self, workers: Workers) -> list[tuple[Fit, Pilot]]:
        pairs = zip(self.folds, child_rngs(self.rng, len(self.folds)), strict=True)
        return grow_together(
            [StagedRamps(data, self.stages, rng, self.time) for data, rng in pairs], workers
        )

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit]:
        workers.check_time()
        return [fit for fit, _ in self.grow(workers)]
