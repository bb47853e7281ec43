"""One fold's rows as the members see them, and the interface that every kind of member has."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from elmx._auto.grid import ColumnScalings
from elmx._auto.members import GlobalMember, Member
from elmx._auto.targets import Targets
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array
from elmx._utils.parallel import Workers

Option = TypeVar("Option")


@dataclass(frozen=True)
class TrainingSet(Targets):
    """`X_binned` has shape (columns, rows). `signs` has each column's monotone constraint.

    `time` is the columns, if any, that hold the time, and `trend` one more in which it goes on
    past the last row's. Only the trend's own node reads that one.
    """

    X_binned: Float32Array
    n_bins: Int32Array
    signs: Int32Array
    scalings: ColumnScalings
    time: tuple[int, ...] = ()
    trend: int | None = None

    def free_columns(self) -> Int32Array:
        """Those that a member may read if it cannot promise to be monotone."""
        return np.flatnonzero(self.signs[: len(self.scalings.rank)] == 0).astype(np.int32)


@dataclass(frozen=True)
class Fit:
    """Members whose scores add up, as fitted on the final rows.

    `held_out` has their scores for the held-out rows, when fitted on the training rows alone.
    """

    members: tuple[Member, ...]
    held_out: Float32Array


@dataclass(frozen=True)
class Pilot:
    """The first staged ramps of a fold, on which other members build.

    `strengths` says how much each node contributes. `scores` has shape (2, outputs, rows), for
    the fits on the training rows and on the final ones.
    """

    member: GlobalMember
    ramps: RampNodes
    strengths: Floats
    scores: Float32Array


class Learner(Protocol):
    """A kind of member. Each kind is one file with one such class."""

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit] | None:
        """One fit for each fold, unlike the earlier ones, or None if there is no more to try."""


def child_rngs(rng: np.random.Generator, count: int) -> list[np.random.Generator]:
    """One for each task, so that the draws do not depend on which thread runs first."""
    return [np.random.default_rng(seed) for seed in rng.integers(2**63, size=count)]


class Chooser(Generic[Option]):
    """Picks the option with the least held-out loss, such as a penalty or a number of nodes.

    The winner's loss would flatter it. So in `held_out`, each half of the rows has the scores of
    the option that the other half picks.
    """

    best: Option

    def __init__(self, targets: Targets, rows: slice | Indices | None = None) -> None:
        rows = targets.fold.held_out if rows is None else rows
        self._loss, self._y, self._weights = targets.loss, targets.y[:, rows], targets.weights[rows]
        middle = len(self._weights) // 2
        self._halves = slice(middle), slice(middle, None)
        self._least = [np.inf, np.inf]
        self.held_out = np.empty_like(self._y)
        self.losses: list[float] = []
        self.bulks: list[float] = []

    def offer(self, option: Option, scores: np.ndarray, margin: float = 0) -> bool:
        """Whether this is the best so far, by more than the share `margin`."""
        values = self._loss.value(self._y, scores) * self._weights
        sums = [float(values[half].sum(dtype=np.float64)) for half in self._halves]
        for judge, other in enumerate(self._halves[::-1]):
            if sums[judge] < self._least[judge] or not self.losses:
                self._least[judge], self.held_out[:, other] = sums[judge], scores[:, other]
        before = min(self.losses, default=np.inf)
        if sum(sums) < before or not self.losses:
            self.best = option
        self.losses.append(sum(sums))
        self.bulks.append(self._loss.bulk(values))
        return sum(sums) < before - margin * self.bulks[-1]

    def walk(
        self,
        attempt: Callable[[float], tuple[Option, np.ndarray]],
        start: float,
        factor: float,
        most: int,
    ) -> float:
        """Go downhill by this factor from `start`, already offered, and return the best value."""
        best, may_turn = start, True
        for _ in range(most):
            if self.offer(*attempt(best * factor), margin=1e-3):
                best *= factor
            elif may_turn:
                factor = 1 / factor
            else:
                break
            may_turn = False
        return best
