"""The kinds of member that a fit tries after its first ramps, and how often."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.efforts import RANDOM_RAMPS, Effort
from elmx._auto.members.boxes.learner import BoxLearner
from elmx._auto.members.discriminant import DiscriminantLearner
from elmx._auto.members.learner import Learner, Pilot, TrainingSet
from elmx._auto.members.linear_fit import LinearLearner
from elmx._auto.members.radial.centres import Pooling
from elmx._auto.members.radial.learner import RadialLearner
from elmx._auto.members.ramps.joint import JointLearner
from elmx._auto.members.ramps.smooth import SmoothLearner
from elmx._auto.members.ramps.staged import StagedLearner, TimeUse

RAMPS = "ramp products"
LINEAR = "linear nodes"
ON_LINEAR = f"{RAMPS}, on {LINEAR}"


@dataclass
class Kind:
    """A learner, and its budget. `description` names its candidates in the summary.

    If it `waits_for` a family, it is tried only once a kind of that `family` has been worth its
    time. `credit` is the number of fits that it may still spend without a gain. If it
    `ignores_levels` that the first ramps have, it must be far better than those.
    """

    description: str
    learner: Learner
    fits_left: int = 1
    family: str | None = None
    waits_for: str | None = None
    credit: int = 0
    ignores_levels: bool = False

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
    folds: list[TrainingSet],
    pilot: Pilot,
    effort: Effort,
    rng: np.random.Generator,
    time: TimeUse = "levels",
    linear: LinearLearner | None = None,
) -> list[Kind]:
    """In the order of their turns. `linear` may have had its trial."""
    data, stages = folds[0], effort.stages
    is_short = len(data.weights) < tuning.SHORT_TABLE and data.X_binned.size < tuning.SHORT_VALUES
    is_intricate = len(pilot.ramps) > tuning.INTRICATE_BLOCKS * stages.width
    kinds: list[Kind] = []
    if data.times is not None:
        for half_life in tuning.HALF_LIVES:
            faded = [own.favouring_recent_rows(half_life) for own in folds]
            recent = StagedLearner(faded, stages, rng, "ramps")
            name = f"{RAMPS}, favouring recent rows"
            kinds.append(Kind(name, recent, family="recent", waits_for="recent" if kinds else None))
    elif data.time:
        kinds.append(Kind(f"{RAMPS}, on the time", StagedLearner(folds, stages, rng, "ramps")))
    linear = linear or LinearLearner(folds)
    kinds.append(Kind(LINEAR, linear, family="linear", ignores_levels=pilot.slow is not None))
    lines = [linear]
    if pilot.slow is not None:
        lines.append(LinearLearner(folds, on_slow_part=True))
        kinds.append(Kind(f"{LINEAR}, on the levels", lines[-1], family="linear"))
        # Levels are fitted first, so they take what a lag or an age would forecast better.
        timeless = StagedLearner([replace(own, time_steps=()) for own in folds], stages, rng, time)
        kinds.insert(0, Kind(f"{RAMPS}, without levels", timeless, ignores_levels=True))
    discriminant = DiscriminantLearner(folds)
    if data.loss.is_for_classes and len(data.y) > 2:
        kinds.append(
            Kind(f"{LINEAR}, discriminant", discriminant, family="linear", waits_for="linear")
        )
    # A blend can only weigh the two. Their sum serves a table that is linear but for a few effects.
    on_linear = StagedLearner(
        folds,
        stages,
        rng,
        time,
        lambda: min(lines, key=lambda own: own.loss).starts,
        lambda: discriminant.loss,
    )
    kinds.append(Kind(ON_LINEAR, on_linear, family="linear", waits_for="linear"))
    if len(data.weights) < tuning.SMOOTH_ROWS:
        for name, n_fits in effort.n_random.items():
            random = SmoothLearner(folds, RANDOM_RAMPS[name], rng)
            kinds.append(Kind(f"{name} random ramps", random, n_fits, "local"))
    if is_short or effort.n_sharp > 1:
        sharp = StagedLearner(folds, stages.sharpened(), rng, time)
        kinds.append(Kind(f"{RAMPS}, sharp", sharp, effort.n_sharp))
    if len(data.weights) < tuning.SMOOTH_ROWS and data.times is None:
        soft = StagedLearner([own.in_pairs() for own in folds], stages.softened(), rng, time)
        kinds.append(Kind(f"{RAMPS}, soft and in pairs", soft, effort.n_soft))
    is_affordable = data.y.size <= effort.most_joint and not data.signs.any()
    # In time, its final weights would bend every node to fit a series that has just begun.
    is_suited = data.loss.is_quadratic and data.times is None
    if (is_short or is_intricate) and is_affordable and is_suited:
        kinds.append(Kind(f"{RAMPS}, solved jointly", JointLearner(folds, rng), effort.n_joint))
    # A box reads many columns at once. In time, it would follow each series' past level.
    if data.interactions is None and data.times is None:
        boxes = BoxLearner(folds, effort, rng)
        kinds.append(Kind(f"random boxes, correcting the {RAMPS}", boxes, family="local"))
    pooling = Pooling(folds, rng) if data.fewest_rows > 1 else None
    # A radial node reads all the columns at once.
    for metric, n_fits in effort.n_radial.items() if data.interactions is None else ():
        learner = RadialLearner(folds, metric, effort.part_sizes, pooling, rng)
        kind = Kind(f"radial nodes, {metric}", learner, n_fits, "radial")
        if metric == "stretched":
            kind.credit = int(is_intricate)
            kind.waits_for = None if is_short or is_intricate else "local"
        elif not is_short:
            kind.waits_for = "radial"
        kinds.append(kind)
    # The user's own split is one fold. More fits stand in for the others' average.
    fits_per_fold = max(effort.fewest_folds // len(folds), 1)
    n_more_staged = effort.n_staged * fits_per_fold - 1
    kinds.append(Kind(RAMPS, StagedLearner(folds, stages, rng, time), n_more_staged))
    return [kind for kind in kinds if kind.fits_left]
