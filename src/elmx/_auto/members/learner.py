"""What a learner is given, and what it gives back. A learner fits one kind of member."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from elmx._auto.data.folds import TRAIN
from elmx._auto.data.interactions import Interactions
from elmx._auto.data.targets import Targets
from elmx._auto.features.binning import ColumnScalings
from elmx._auto.members.base import Member
from elmx._auto.members.ramps.nodes import ramp_usage
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array
from elmx._utils.parallel import Workers


class Year(NamedTuple):
    """The feature for the place in the year, its knots' angles, and a year's share of the time."""

    feature: int
    angles: Floats
    share: float


@dataclass(frozen=True)
class TrainingSet(Targets):
    """One fold's rows, in the fold's order. `X_binned` has shape (binned features, rows).

    Feature j runs from 0 to ``n_bins[j] − 1``, and ``signs[j]`` is its monotone constraint. If it
    is discrete, its bins name ``n_cells[j]`` values, and else that is 0. If it `is_nominal`, they
    have no order. If it `is_cross_fitted`, it comes from the targets of other rows. Those that
    are not for ramps have `n_bins` of 1. They include all after those that `scalings` covers.

    If the held-out rows are the latest, `times` has each row's. Where the time is also a column,
    `time` has its feature, `time_steps` two that cut it into steps, and `trend` one in which it
    goes on past the last row's. The time and its places in the `year` are `slow`: they could stand
    in for a change of level. `kinds` are equal for rows whose cells are, or nearly so.
    """

    X_binned: Float32Array
    n_bins: Int32Array
    n_cells: Int32Array
    is_nominal: NDArray[np.bool_]
    is_cross_fitted: NDArray[np.bool_]
    signs: Int32Array
    scalings: ColumnScalings
    kinds: Indices
    times: Floats | None = None
    time: tuple[int, ...] = ()
    time_steps: tuple[int, ...] = ()
    trend: int | None = None
    year: Year | None = None
    slow: tuple[int, ...] = ()
    interactions: Interactions | None = None

    def may_meet(self, features: Collection[int] | np.ndarray) -> bool:
        """Whether one node may read all these features."""
        return self.interactions is None or self.interactions.allow(features)

    def favouring_recent_rows(self, half_life: float) -> TrainingSet:
        """With weights that fade with a row's age. The latest training rows keep the most.

        Last year has faded, so nodes on the place in the year would take one holiday for a season.
        """
        assert self.times is not None
        times, train = self.times / 2, slice(self.fold.n_train)
        ages = (times[train].max() - times) / (np.ptp(times[train]) + 1e-300)
        factors = 0.5 ** (ages.clip(0) / half_life)
        weights = self.weights * factors
        faded = replace(self, weights=(weights / weights[train].mean()).astype(np.float32))
        return faded.without(sorted({*self.slow} - {*self.time}))

    def without(self, features: Sequence[int]) -> TrainingSet:
        """No ramp and no category node will read these."""
        n_bins, n_cells = self.n_bins.copy(), self.n_cells.copy()
        n_bins[list(features)], n_cells[list(features)] = 1, 0
        return replace(self, n_bins=n_bins, n_cells=n_cells)

    def in_pairs(self) -> TrainingSet:
        """No node will read more than two columns."""
        n = len(self.n_bins)
        rules = self.interactions or Interactions(np.ones((1, n), bool), 2, np.arange(n))
        return replace(self, interactions=replace(rules, most=min(rules.most, 2)))

    def free_features(self) -> Int32Array:
        """Those that a member may read if it has no levels, and cannot promise to be monotone."""
        free = np.flatnonzero((self.signs == 0) & (self.n_bins > 1))
        return np.setdiff1d(free, self.slow).astype(np.int32)


@dataclass(frozen=True)
class Fit:
    """Members whose scores add up, baseline included, as fitted on one fold's final rows.

    `held_out`, of shape (outputs, held-out rows), has their scores when fitted on the training
    rows alone. A fit that `is_correction` has no baseline: it is to be added to a whole model.
    """

    members: tuple[Member, ...]
    held_out: Float32Array
    is_correction: bool = False


class SlowPart(NamedTuple):
    """Members for the final fit, and both fits' scores, of shape (2, outputs, rows)."""

    members: tuple[Member, ...]
    scores: Float32Array


@dataclass(frozen=True)
class Pilot:
    """The first staged ramps of a fold, on which other members build.

    `strengths` says how much each of the `ramps` contributes. `scores` has shape (2, outputs,
    rows), for the training fit and the final one. The `members` give the latter. `drift` is
    the evidence for a trend, in standard errors. `slow` is the part that its levels and seasons
    give, if it has any.
    """

    members: tuple[Member, ...]
    ramps: RampNodes
    strengths: Floats
    n_features: int
    scores: Float32Array
    drift: float = 0.0
    slow: SlowPart | None = None

    @cached_property
    def usage(self) -> Float32Array:
        """`ramp_usage`, for each of the `n_features` binned features."""
        return ramp_usage(self.ramps, self.strengths, self.n_features)

    def gains(self, data: TrainingSet, rows: slice | Indices, other_scores: np.ndarray) -> Floats:
        """How fast each of these held-out rows' losses falls, on the way to its other score."""
        start = self.scores[TRAIN][:, rows]
        gradients = data.loss.gradient(data.y[:, rows], start) * data.weights[rows]
        return (gradients * (start - other_scores)).sum(axis=0, dtype=np.float64)


def is_promising(gains: Floats, standard_errors: float) -> bool:
    """A score test on a trial's `Pilot.gains`, of whether a whole fit is worth its time."""
    return bool(gains.sum() > standard_errors * np.linalg.norm(gains))


class Learner(Protocol):
    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit] | None:
        """One fit for each fold, unlike the earlier ones, or None if there is no more to try."""


def child_rngs(rng: np.random.Generator, count: int) -> list[np.random.Generator]:
    """One for each task, so that the draws do not depend on which thread runs first."""
    return [np.random.default_rng(seed) for seed in rng.integers(2**63, size=count)]
