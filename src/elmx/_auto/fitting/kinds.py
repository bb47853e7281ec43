"""The kinds of member that a fit tries after its first ramps, and how often."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto import tuning
from elmx._auto.efforts import Effort
from elmx._auto.members.learner import Learner, Pilot, TrainingSet
from elmx._auto.members.linear import LinearLearner
from elmx._auto.members.radial.learner import RadialLearner
from elmx._auto.members.ramps.joint import JointLearner
from elmx._auto.members.ramps.staged import StagedLearner

RAMPS = "ramp products"


@dataclass
class Kind:
    """A learner, and its budget. `description` names its candidates in the summary.

    If it `waits`, it is tried only once another kind of its `family` has been worth its time.
    `credit` is the number of fits that it may still spend without a gain.
    """

    description: str
    learner: Learner
    fits_left: int = 1
    family: str | None = None
    waits: bool = False
    credit: int = 0

    def goes_on(self, gain: float, effort: Effort) -> bool:
        """Whether to fit it again, after this gain. A large one buys more chances."""
        self.fits_left -= 1
        if gain > effort.tol:
            earned = int(gain / (4 * effort.tol))
            self.credit = min(max(self.credit, earned), effort.patience)
        else:
            self.credit -= 1
        return self.fits_left > 0 and self.credit >= 0


def kinds_to_try(
    folds: list[TrainingSet], pilot: Pilot, effort: Effort, rng: np.random.Generator
) -> list[Kind]:
    """In the order of their turns."""
    data, stages = folds[0], effort.stages
    is_short = len(data.weights) < tuning.SHORT_TABLE
    is_intricate = len(pilot.ramps) > tuning.INTRICATE_BLOCKS * stages.width
    kinds = []
    if data.time:
        kinds.append(Kind(f"{RAMPS}, without time", StagedLearner(folds, stages, rng, "none")))
    kinds.append(Kind("linear nodes", LinearLearner(folds)))
    if (is_short or is_intricate) and data.y.size <= effort.most_joint and not data.signs.any():
        kinds.append(Kind(f"{RAMPS}, solved jointly", JointLearner(folds, rng), effort.n_joint))
    for metric, n_fits in effort.n_radial.items():
        learner = RadialLearner(folds, metric, effort.part_sizes, rng)
        kind = Kind(f"radial nodes, {metric}", learner, n_fits, "radial")
        if metric != "stretched":
            kind.waits = not is_short
        elif is_intricate and effort.fewest_folds > 1:
            kind.credit = 1
        kinds.append(kind)
    # A split by time, or the user's own, is one fold. More fits stand in for the others' average.
    fits_per_fold = max(effort.fewest_folds // len(folds), 1)
    n_more_staged = effort.n_staged * fits_per_fold - 1
    kinds.append(Kind(RAMPS, StagedLearner(folds, stages, rng), n_more_staged))
    return [kind for kind in kinds if kind.fits_left]
