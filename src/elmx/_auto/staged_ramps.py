"""Ramp nodes in blocks. Each block takes part of a Newton step, and earlier ones stay as they are.

This is the incremental ELM, by blocks. Its cost is linear in the rows and in the nodes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from elmx._auto.members import GlobalMember, Layer
from elmx._auto.newton import NewtonState, newton_step
from elmx._auto.proposals import Proposer, constant_nodes, weight_signs
from elmx._auto.training_set import Chooser, Fit, Pilot, TrainingSet
from elmx._utils.parallel import Workers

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
    """With `time="trend"` it reads the time as a straight line only, and with "none" not at all."""

    def __init__(
        self,
        data: TrainingSet,
        stages: Stages,
        rng: np.random.Generator,
        time: Literal["ramps", "trend", "none"] = "ramps",
    ) -> None:
        self.data, self.stages, self.rng = data, stages, rng
        self.left_out = () if time == "ramps" else data.time
        # Each block refits the trend, so that it sheds what the other nodes come to explain.
        self.steady = constant_nodes(int(time == "trend"))
        if time == "trend" and data.trend is not None:
            self.steady.inputs[0, 0] = data.trend
            self.steady.slopes[0, 0], self.steady.offsets[0, 0] = 1, 0

    def fit(self, pilot: Pilot, workers: Workers) -> Fit:
        workers.check_time()
        return self.grow(workers)[0]

    def grow(self, workers: Workers) -> tuple[Fit, Pilot]:
        """At the deadline it stops with the nodes that it has."""
        data, stages, steady = self.data, self.stages, self.steady
        state, proposer = (
            NewtonState(data, workers.until(np.inf)),
            Proposer(data, self.rng, self.left_out),
        )
        n_rows = min(stages.n_rows, int(_ROW_SHARE * data.fold.n_train) + 1)
        ramps, strengths, blocks = constant_nodes(0), np.empty(0), []
        n_shared = 1 + len(steady)
        shared = np.zeros((len(data.y), n_shared))
        shared[:, 0] = data.baselines[1]
        chooser: Chooser[tuple[int, np.ndarray]] = Chooser(data)
        chooser.offer((0, shared), state.held_out())
        scores = state.scores.copy()
        for block in range(stages.most_blocks):
            alpha = state.alpha()
            new = proposer.propose(
                ramps,
                strengths,
                state.proposal_rows(n_rows, self.rng),
                alpha,
                stages.n_rounds,
                stages.width,
            )
            layer = steady + new
            grams, slopes = state.sums(layer, data.X_binned)
            is_new = np.arange(len(layer) + 1) >= n_shared
            signs = weight_signs(layer, data.signs) if data.signs.any() else None
            steps = stages.rate * state.bounded(
                newton_step(grams, slopes, alpha * is_new, signs), is_new
            )
            state.add(layer, data.X_binned, steps)

            energies = (np.square(steps[0]) * np.einsum("kii->ki", grams[0])).sum(axis=0)
            ramps, strengths = ramps + new, np.append(strengths, np.sqrt(energies[n_shared:]))
            shared = shared + steps[1, :, :n_shared]
            blocks.append(steps[1, :, n_shared:].T)
            if chooser.offer((len(ramps), shared), state.held_out()):
                np.copyto(scores, state.scores)
            wait, losses = stages.patience + block // 6, chooser.losses
            # Once next to nothing is left of the loss, even a large share of it is no gain.
            least = stages.tol * wait * max(min(losses), _NEGLIGIBLE * losses[0])
            stalled = block >= wait and min(losses[:-wait]) - min(losses) <= least
            if stalled or workers.is_late():
                break
        count, shared = chooser.best
        # A layer needs a node, so the constant one stands in where none helped.
        kept = steady + ramps[:count] + constant_nodes(int(not count))
        coef = np.concatenate([shared.T, np.concatenate(blocks)[:count], 0 * shared.T[: not count]])
        member = GlobalMember(Layer(kept), np.ascontiguousarray(coef))
        count = max(count, len(blocks[0]))
        return Fit((member,), chooser.held_out), Pilot(
            member, ramps[:count], strengths[:count], scores
        )
