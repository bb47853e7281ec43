"""What a learner is given, and what it gives back. A learner fits one kind of member."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from elmx._auto.data.targets import Targets
from elmx._auto.features.binning import ColumnScalings
from elmx._auto.members.base import Member
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Float32Array, Floats, Int32Array
from elmx._utils.parallel import Workers


@dataclass(frozen=True)
class TrainingSet(Targets):
    """One fold's rows, in the fold's order. `X_binned` has shape (binned features, rows).

    Feature j runs from 0 to ``n_bins[j] − 1``, and ``signs[j]`` is its monotone constraint. `time`
    is the features, if any, that hold the time, and `trend` one more in which it goes on past the
    last row's. Only the trend's own node reads that one.
    """

    X_binned: Float32Array
    n_bins: Int32Array
    signs: Int32Array
    scalings: ColumnScalings
    time: tuple[int, ...] = ()
    trend: int | None = None

    def free_features(self) -> Int32Array:
        """Those that a member may read if it cannot promise to be monotone."""
        return np.flatnonzero(self.signs[: len(self.scalings.rank)] == 0).astype(np.int32)


@dataclass(frozen=True)
class Fit:
    """Members whose scores add up, baseline included, as fitted on one fold's final rows.

    `held_out`, of shape (outputs, held-out rows), has their scores when fitted on the training
    rows alone.
    """

    members: tuple[Member, ...]
    held_out: Float32Array


@dataclass(frozen=True)
class Pilot:
    """The first staged ramps of a fold, on which other members build.

    `strengths` says how much each of the `ramps` contributes. `scores` has shape (2, outputs,
    rows), for the training fit and the final one. The `members` give the latter.
    """

    members: tuple[Member, ...]
    ramps: RampNodes
    strengths: Floats
    scores: Float32Array


class Learner(Protocol):
    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit] | None:
        """One fit for each fold, unlike the earlier ones, or None if there is no more to try."""


def child_rngs(rng: np.random.Generator, count: int) -> list[np.random.Generator]:
    """One for each task, so that the draws do not depend on which thread runs first."""
    return [np.random.default_rng(seed) for seed in rng.integers(2**63, size=count)]
