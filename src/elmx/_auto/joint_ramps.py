"""Ramp nodes whose output weights are all solved again after each round of growth.

That costs rows × nodes², but makes more of each node than stages do, which short tables need.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from elmx._auto.members import GlobalMember, Layer
from elmx._auto.newton import NewtonState
from elmx._auto.proposals import Proposer, constant_nodes
from elmx._auto.training_set import Chooser, Fit, Pilot, TrainingSet, child_rngs
from elmx._kernels.auto.growth import N_PARENTS
from elmx._utils.parallel import Workers

_N_ROUNDS = 14
_MOST_NODES = 700
_ROW_SHARE = 0.6
_RIDGE_FACTOR = 1.5
_PATIENCE = 4


def fit_jointly(data: TrainingSet, rng: np.random.Generator, workers: Workers) -> Fit:
    n_train = data.fold.n_train
    state, proposer = NewtonState(data, workers), Proposer(data, rng)
    n_nodes = min(6 * math.sqrt(n_train) + min(n_train, 100), _MOST_NODES)
    sizes = np.diff(np.ceil(n_nodes * np.linspace(0, 1, _N_ROUNDS + 1) ** 1.6)).astype(int)
    ramps, strengths, coef = constant_nodes(0), np.empty(0), np.zeros((2, len(data.y), 1))
    chooser: Chooser[GlobalMember] = Chooser(data)
    for size in np.maximum(sizes, 1):
        alpha = _RIDGE_FACTOR * state.alpha()
        rows = state.proposal_rows(math.ceil(_ROW_SHARE * n_train), rng)
        new = proposer.propose(ramps, strengths, rows, alpha, 2 + 2 * size // N_PARENTS, size)
        ramps += new
        coef = state.resolve(
            ramps, data.X_binned, np.pad(coef, [(0, 0), (0, 0), (0, len(new))]), alpha
        )
        masses = Layer(ramps).hidden(rows.X_binned[:, :256]).mean(axis=1) + 1e-3
        strengths = np.sqrt(np.square(coef[0, :, 1:]).sum(axis=0) * masses)
        final = coef[1].T.copy()
        final[0] += data.baselines[1]
        chooser.offer(GlobalMember(Layer(ramps), final), state.held_out())
        if np.argmin(chooser.losses) < len(chooser.losses) - _PATIENCE:
            break
    return Fit((chooser.best,), chooser.held_out)


@dataclass
class Joint:
    folds: list[TrainingSet]
    rng: np.random.Generator

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit]:
        tasks = list(zip(self.folds, child_rngs(self.rng, len(self.folds)), strict=True))
        return workers.share(lambda task, inner: fit_jointly(*task, inner), tasks)
