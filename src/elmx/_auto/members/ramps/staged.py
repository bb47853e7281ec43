"""Ramp nodes in blocks. Each block takes part of a Newton step, and earlier ones stay as they are.

This is the incremental ELM, by blocks. Its cost is linear in the rows and in the nodes.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.efforts import Stages
from elmx._auto.members.chooser import Chooser
from elmx._auto.members.learner import Fit, Pilot, TrainingSet, child_rngs
from elmx._auto.members.newton import NewtonState
from elmx._auto.members.ramps.member import RampMember
from elmx._auto.members.ramps.nodes import constant_nodes, weight_signs
from elmx._auto.members.ramps.proposals import Proposer
from elmx._auto.members.solves import newton_step
from elmx._typing import Floats
from elmx._utils.parallel import Workers

# How the time is read: by ramps like any feature, only as a straight line, or not at all.
TimeUse = Literal["ramps", "trend", "none"]


class StagedRamps:
    """One fold's growth."""

    def __init__(
        self, data: TrainingSet, stages: Stages, rng: np.random.Generator, time: TimeUse = "ramps"
    ) -> None:
        self.data, self.stages, self.rng = data, stages, rng
        self._proposer = Proposer(data, rng, () if time == "ramps" else data.time)
        # Each block refits the trend, so that it sheds what the other nodes come to explain.
        self._trend = trend = constant_nodes(1 if time == "trend" else 0)
        if time == "trend" and data.trend is not None:
            trend.inputs[0, 0], trend.slopes[0, 0], trend.offsets[0, 0] = data.trend, 1, 0
        self._ramps, self._strengths = constant_nodes(0), np.empty(0)
        # The final fit's weights: each block's own, and those of the intercept and the trend.
        self._blocks: list[Floats] = []
        self._shared = np.zeros((len(data.y), 1 + len(trend)))
        self._shared[:, 0] = data.baselines[FINAL]
        # An option is a number of nodes, and the shared weights at that size.
        self.chooser: Chooser[tuple[int, Floats]] = Chooser(data)

    def advance(self, n_blocks: int, workers: Workers) -> None:
        """At the deadline it stops early, but never before its first block."""
        if not self._blocks:
            self._state = NewtonState(self.data, workers)
            self._best_scores = self._state.scores.copy()
            self.chooser.offer((0, self._shared), self._state.held_out())
        # A block that has begun is finished.
        self._state.workers = workers.until(np.inf)
        for _ in range(n_blocks):
            if self._blocks and workers.is_late():
                break
            self._add_block()

    def _add_block(self) -> None:
        data, stages, state = self.data, self.stages, self._state
        n_rows = min(stages.n_rows, int(tuning.STAGED_ROW_SHARE * data.fold.n_train) + 1)
        rows, alpha = state.proposal_rows(n_rows, self.rng), state.alpha()
        new = self._proposer.propose(
            self._ramps, self._strengths, rows, alpha, stages.n_rounds, stages.width
        )

        layer, n_shared = self._trend + new, self._shared.shape[1]
        grams, gradients = state.sums(layer, data.X_binned)
        is_new = np.arange(len(layer) + 1) >= n_shared
        signs = weight_signs(layer, data.signs) if data.signs.any() else None
        full_steps = newton_step(grams, gradients, np.where(is_new, alpha, 0), signs)
        steps = stages.rate * state.bounded(full_steps, is_new)
        state.add(layer, data.X_binned, steps)

        energies = (np.square(steps[TRAIN]) * np.einsum("kii->ki", grams[TRAIN])).sum(axis=0)
        self._ramps += new
        self._strengths = np.append(self._strengths, np.sqrt(energies[n_shared:]))
        self._shared = self._shared + steps[FINAL, :, :n_shared]
        self._blocks.append(steps[FINAL, :, n_shared:].T)
        if self.chooser.offer((len(self._ramps), self._shared), state.held_out()):
            np.copyto(self._best_scores, state.scores)

    def best(self) -> tuple[Fit, Pilot]:
        """The size with the least held-out loss."""
        n_nodes, shared = self.chooser.best
        ramps = self._trend + self._ramps[:n_nodes]
        coef = np.concatenate([shared.T, np.concatenate(self._blocks)[:n_nodes]])
        if not n_nodes:
            # A layer needs a node, so a constant one of no weight stands in where none helped.
            ramps, coef = ramps + constant_nodes(1), np.pad(coef, [(0, 1), (0, 0)])
        members = (RampMember(ramps, np.ascontiguousarray(coef)),)
        # Even a first block that did not help shows which features come nearest to helping.
        shown = slice(max(n_nodes, len(self._blocks[0])))
        pilot = Pilot(members, self._ramps[shown], self._strengths[shown], self._best_scores)
        return Fit(members, self.chooser.held_out), pilot

    def grow(self, workers: Workers) -> tuple[Fit, Pilot]:
        return grow_together([self], workers)[0]


def _has_stalled(folds: list[StagedRamps], n_blocks: int) -> bool:
    """By the folds' summed held-out loss, which is less noisy than one fold's."""
    stages = folds[0].stages
    wait = stages.patience + n_blocks // 6
    if n_blocks < wait:
        return False
    losses = np.sum([fold.chooser.losses for fold in folds], axis=0)
    capped = np.sum([fold.chooser.capped_losses for fold in folds], axis=0)
    least_gain = stages.tol * wait * max(capped.min(), tuning.NEGLIGIBLE_LOSS * capped[0])
    return losses[:-wait].min() - losses.min() <= least_gain


def _advance(n_blocks: int, fold: StagedRamps, workers: Workers) -> None:
    fold.advance(n_blocks, workers)


def grow_together(folds: list[StagedRamps], workers: Workers) -> list[tuple[Fit, Pilot]]:
    """Add blocks to every fold until they stall. Folds that keep in step keep the threads busy."""
    stages = folds[0].stages
    n_blocks, n_more = 0, stages.patience
    while n_more > 0:
        workers.share(partial(_advance, n_more), folds)
        n_blocks += n_more
        if workers.is_late() or _has_stalled(folds, n_blocks):
            break
        n_more = min(2 + n_blocks // 16, stages.most_blocks - n_blocks)
    return [fold.best() for fold in folds]


@dataclass
class StagedLearner:
    folds: list[TrainingSet]
    stages: Stages
    rng: np.random.Generator
    time: TimeUse = "ramps"

    def grow(self, workers: Workers) -> list[tuple[Fit, Pilot]]:
        pairs = zip(self.folds, child_rngs(self.rng, len(self.folds)), strict=True)
        folds = [StagedRamps(data, self.stages, rng, self.time) for data, rng in pairs]
        return grow_together(folds, workers)

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit]:
        workers.check_time()
        return [fit for fit, _ in self.grow(workers)]
