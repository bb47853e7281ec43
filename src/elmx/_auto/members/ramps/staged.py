"""Ramp nodes in blocks. Each block takes part of a Newton step, and earlier ones stay as they are.

This is the incremental ELM, by blocks. Its cost is linear in the rows and in the nodes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.efforts import Stages
from elmx._auto.members.categories.growth import (
    CategoryGrowth,
    Snapshot,
    slow_part,
    snapshot_members,
)
from elmx._auto.members.chooser import Chooser
from elmx._auto.members.learner import Fit, Pilot, TrainingSet, child_rngs
from elmx._auto.members.newton import NewtonState, ProposalRows
from elmx._auto.members.ramps.member import RampMember
from elmx._auto.members.ramps.nodes import constant_nodes, weight_signs
from elmx._auto.members.ramps.proposals import Proposer
from elmx._auto.members.solves import newton_step
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Floats
from elmx._utils.parallel import Workers

# How the time is read: by wandering levels alone, or also by a line, or also by ramps.
TimeUse = Literal["ramps", "levels", "trend"]


class StagedRamps:
    """One fold's growth, from the best constant or from the members of `start`."""

    def __init__(
        self,
        data: TrainingSet,
        stages: Stages,
        rng: np.random.Generator,
        time: TimeUse = "levels",
        start: Pilot | None = None,
    ) -> None:
        self.data, self.stages, self.rng, self._start = data, stages, rng, start
        left_out = () if time == "ramps" else data.time
        self._proposer = Proposer(data, rng, left_out)
        # Each block refits the trend, so that it sheds what the other nodes come to explain.
        self._trend = trend = constant_nodes(1 if time == "trend" else 0)
        if time == "trend" and data.trend is not None:
            trend.inputs[0, 0], trend.slopes[0, 0], trend.offsets[0, 0] = data.trend, 1, 0
        self._categories = CategoryGrowth(data, rng, left_out, trend)
        self.ramps, self.strengths = constant_nodes(0), np.empty(0)
        # The final fit's weights: each block's own, and those of the intercept and the trend.
        self._blocks: list[Floats] = []
        self._shared = np.zeros((len(data.y), 1 + len(trend)))
        if start is None:
            self._shared[:, 0] = data.baselines[FINAL]
        # An option is a number of nodes, and the shared weights and category terms at that size.
        self.chooser: Chooser[tuple[int, Floats, Snapshot]] = Chooser(data)

    def advance(self, n_blocks: int, workers: Workers) -> None:
        """At the deadline it stops early, but never before its first block."""
        # A block that has begun is finished.
        untimed = workers.until(np.inf)
        if not self._blocks:
            self._begin(untimed)
        self._state.workers = untimed
        for _ in range(n_blocks):
            if self._blocks and workers.is_late():
                break
            self._add_block()

    def _begin(self, workers: Workers) -> None:
        state = NewtonState(self.data, workers, self._start.scores if self._start else None)
        self._state = state
        if self.data.times is not None or self.data.signs.any():
            self._add_first_terms()
        if self.data.time_steps:
            self._categories.add_seasons_and_levels(state)
        self._best_scores = state.scores.copy()
        self.chooser.offer((0, self._shared, self._categories.snapshot()), state.held_out())

    def _add_first_terms(self) -> None:
        for _ in range(tuning.FIRST_ROUNDS):
            if len(self._trend):
                self._step(self._trend, alpha=0, rate=1)
            if not self._categories.add_first_terms(self._state, self._draw_rows()):
                break

    def _draw_rows(self) -> ProposalRows:
        share = int(self.stages.row_share * self.data.fold.n_train) + 1
        return self._state.proposal_rows(min(self.stages.n_rows, share), self.rng)

    def _step(self, layer: RampNodes, alpha: float, rate: float) -> tuple[Floats, Floats, float]:
        """Take part of a Newton step on a layer that begins with the trend, if there is one.

        Returns the final weights of its other nodes, their strengths, and the training loss's fall.
        """
        data, state, n_shared = self.data, self._state, self._shared.shape[1]
        grams, gradients = state.sums(layer, data.X_binned)
        is_new = np.arange(len(layer) + 1) >= n_shared
        signs = weight_signs(layer, data.signs) if data.signs.any() else None
        full_steps = newton_step(grams, gradients, np.where(is_new, alpha, 0.0), signs)
        steps = rate * state.bounded(full_steps, is_new)
        state.add(layer, data.X_binned, steps)
        self._shared = self._shared + steps[FINAL, :, :n_shared]
        energies = (np.square(steps[TRAIN]) * np.einsum("kii->ki", grams[TRAIN])).sum(axis=0)
        gain = -(1 - rate / 2) * float((steps[TRAIN] * gradients[TRAIN]).sum())
        return steps[FINAL, :, n_shared:].T, np.sqrt(energies[n_shared:]), gain

    def _add_block(self) -> None:
        stages, state = self.stages, self._state
        rows, alpha = self._draw_rows(), stages.caution * state.alpha()
        new = self._proposer.propose(
            self.ramps, self.strengths, rows, alpha, stages.n_rounds, stages.width, stages.caution
        )
        coef, strengths, gain = self._step(self._trend + new, alpha, stages.rate)
        self.ramps += new
        self.strengths = np.append(self.strengths, strengths)
        self._blocks.append(coef)
        self._categories.advance(state, self._draw_rows, self.ramps, self.strengths, gain)
        option = len(self.ramps), self._shared, self._categories.snapshot()
        if self.chooser.offer(option, state.held_out()):
            np.copyto(self._best_scores, state.scores)

    def best(self) -> tuple[Fit, Pilot]:
        """The size with the least held-out loss."""
        n_nodes, shared, terms = self.chooser.best
        ramps = self._trend + self.ramps[:n_nodes]
        coef = np.concatenate([shared.T, np.concatenate(self._blocks)[:n_nodes]])
        if not n_nodes:
            # A layer needs a node, so a constant one of no weight stands in where none helped.
            ramps, coef = ramps + constant_nodes(1), np.pad(coef, [(0, 1), (0, 0)])
        earlier = self._start.members if self._start else ()
        members = (
            *earlier,
            *snapshot_members(terms),
            RampMember(ramps, np.ascontiguousarray(coef)),
        )
        # Even a first block that did not help shows which features come nearest to helping.
        shown = slice(max(n_nodes, len(self._blocks[0])))
        ramps, strengths = self.ramps[shown], self.strengths[shown]
        drift, slow = self._categories.drift(), slow_part(terms, self.data)
        pilot = Pilot(
            members, ramps, strengths, len(self.data.n_bins), self._best_scores, drift, slow
        )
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


def _trails(fold: StagedRamps, rival_loss: float) -> bool:
    """Whether, at its recent pace, it is far from catching up."""
    losses, span = fold.chooser.losses, fold.stages.patience
    if len(losses) <= 2 * span:
        return False
    pace = (min(losses[:-span]) - min(losses)) / span
    return (
        min(losses) - rival_loss > tuning.CATCH_UP_BLOCKS * pace + tuning.SEARCH_MARGIN * losses[0]
    )


def grow_together(
    folds: list[StagedRamps], workers: Workers, rival_loss: float = np.inf
) -> list[tuple[Fit, Pilot]]:
    """Add blocks to every fold until they stall. Folds that keep in step keep the threads busy.

    `rival_loss` is another member's held-out loss on the first fold.
    """
    stages = folds[0].stages
    n_blocks, n_more = 0, stages.patience
    while n_more > 0:
        workers.run(partial(StagedRamps.advance, n_blocks=n_more, workers=workers), folds)
        n_blocks += n_more
        if workers.is_late() or _has_stalled(folds, n_blocks) or _trails(folds[0], rival_loss):
            break
        n_more = min(2 + n_blocks // 16, stages.most_blocks - n_blocks)
    return [fold.best() for fold in folds]


@dataclass
class StagedLearner:
    """In its turn, `starts` gives what each fold goes on from, and `rival` a loss to beat."""

    folds: list[TrainingSet]
    stages: Stages
    rng: np.random.Generator
    time: TimeUse = "levels"
    starts: Callable[[], Sequence[Pilot]] | None = None
    rival: Callable[[], float] | None = None

    def grow(self, workers: Workers) -> list[tuple[Fit, Pilot]]:
        rngs = child_rngs(self.rng, len(self.folds))
        starts = self.starts() if self.starts else [None] * len(rngs)
        folds = [
            StagedRamps(data, self.stages, rng, self.time, start)
            for data, rng, start in zip(self.folds, rngs, starts, strict=True)
        ]
        return grow_together(folds, workers, self.rival() if self.rival else np.inf)

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit]:
        workers.check_time()
        return [fit for fit, _ in self.grow(workers)]
