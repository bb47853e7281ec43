"""Ramp nodes whose output weights are all solved again after each round of growth.

That costs rows × nodes², but makes more of each node than stages do, which short tables need.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import TRAIN
from elmx._auto.members.chooser import Chooser
from elmx._auto.members.learner import Fit, Pilot, TrainingSet, child_rngs
from elmx._auto.members.newton import NewtonState
from elmx._auto.members.ramps.member import RampMember
from elmx._auto.members.ramps.nodes import constant_nodes
from elmx._auto.members.ramps.proposals import Proposer
from elmx._kernels.auto import nodes
from elmx._kernels.auto.growth import N_PARENTS
from elmx._typing import Indices
from elmx._utils.parallel import Workers

# So many rows measure the share of the table that a node covers.
_COVERAGE_ROWS = 256


def _round_sizes(n_rows: int) -> Indices:
    """The nodes that each round adds. The first rounds are small, since they matter most."""
    n_nodes = min(6 * math.sqrt(n_rows) + min(n_rows, 100), tuning.JOINT_MOST_NODES)
    totals = np.ceil(n_nodes * np.linspace(0, 1, tuning.JOINT_ROUNDS + 1) ** 1.6)
    return np.maximum(np.diff(totals).astype(np.intp), 1)


def _fit_jointly(data: TrainingSet, rng: np.random.Generator, workers: Workers) -> Fit:
    n_train = data.fold.n_train
    state, proposer = NewtonState(data, workers), Proposer(data, rng, data.slow)
    ramps, strengths = constant_nodes(0), np.empty(0)
    coef = np.zeros((2, len(data.y), 1))
    chooser: Chooser[RampMember] = Chooser(data)
    for size in _round_sizes(n_train).tolist():
        alpha = tuning.JOINT_RIDGE_FACTOR * state.alpha()
        rows = state.proposal_rows(math.ceil(tuning.JOINT_ROW_SHARE * n_train), rng)
        n_searches = 2 + 2 * size // N_PARENTS
        new = proposer.propose(ramps, strengths, rows, alpha, n_searches, size)
        ramps += new
        coef = np.pad(coef, [(0, 0), (0, 0), (0, len(new))])
        coef = state.resolve(ramps, data.X_binned, coef, alpha)
        coverage = nodes.hidden(ramps, rows.X_binned[:, :_COVERAGE_ROWS]).mean(axis=1) + 1e-3
        strengths = np.sqrt(np.square(coef[TRAIN, :, 1:]).sum(axis=0) * coverage)
        member = RampMember(ramps, state.final_coef(coef))
        chooser.offer(member, state.held_out())
        if np.argmin(chooser.losses) < len(chooser.losses) - tuning.JOINT_PATIENCE:
            break
    return Fit((chooser.best,), chooser.held_out)


@dataclass
class JointLearner:
    folds: list[TrainingSet]
    rng: np.random.Generator

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit]:
        tasks = list(zip(self.folds, child_rngs(self.rng, len(self.folds)), strict=True))
        return workers.run(lambda task: _fit_jointly(*task, workers), tasks)
