"""Spares the objective the proposals that cheaper estimates show to have no chance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elmx._typing import Floats
from elmx._utils.validation import check_number
from elmx.search._generators import Objective

# Fewer candidates say too little about how far an estimate can be off.
_FEWEST_CANDIDATES = 20
# The median absolute deviation of a normal distribution, in standard deviations.
_NORMAL_MAD = 0.6745
# Where more proposals win, the search is closing in on what sets the objective apart from its
# estimates, and few could be spared anyway.
_MOST_WINNERS = 0.3
# The share of a screen's past saving that still counts an iteration later.
_MEMORY = 0.8


@dataclass(frozen=True)
class Screen:
    """A cheap estimate of a positive objective, by which `minimize` turns proposals away.

    Parameters
    ----------
    estimate : callable
        Maps candidates to values that are roughly proportional to the objective's.
    cost : float
        Its work per candidate, as a share of the objective's.
    """

    estimate: Objective
    cost: float

    def __post_init__(self) -> None:
        check_number("cost", self.cost, zero=True)


@dataclass(frozen=True)
class ScreenedObjective:
    """An objective that brings its screens along, for the searches that can use them."""

    objective: Objective
    screens: Sequence[Screen]

    def __call__(self, candidates: Floats) -> Floats:
        return self.objective(candidates)


def _logs(values: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(values)
    return np.where(np.isfinite(logs), logs, np.nan)


def _median(values: Floats) -> float:
    """The upper one. `np.median` takes longer than screening a few small layers does."""
    return float(np.sort(values)[len(values) // 2])


@dataclass(eq=False)
class _Stage:
    """A screen, the logarithms of its estimates for the population, and its recent saving."""

    screen: Screen
    parents: Floats
    saving: float = 0.0

    def bars(self, log_fitness: Floats) -> Floats:
        """For each parent, the estimate above which a proposal is unlikely to beat it.

        A proposal far from its parent has a typical gap between estimate and fitness, and a
        close one has its parent's. The bar allows for either.
        """
        gaps = self.parents - log_fitness
        known = gaps[~np.isnan(gaps)]
        if len(known) < _FEWEST_CANDIDATES:
            return np.full(len(gaps), np.inf)
        typical = _median(known)
        deviation = _median(np.abs(known - typical)) / _NORMAL_MAD
        return log_fitness + np.maximum(typical + 2 * deviation, gaps + deviation)


class Replacement:
    """Replaces candidates of one population by their fitter proposals, iteration by iteration.

    If the objective has screens, a proposal must pass each before it is scored. A screen is
    dropped once it costs more than it saves. Work is counted and never timed, so that a search
    stays reproducible.
    """

    def __init__(self, objective: Objective, population: Floats) -> None:
        self._objective, self._stages = objective, []
        if isinstance(objective, ScreenedObjective) and len(population) >= _FEWEST_CANDIDATES:
            self._stages = [_Stage(s, _logs(s.estimate(population))) for s in objective.screens]

    def keep_fitter(
        self, proposals: Floats, population: Floats, fitness: Floats
    ) -> tuple[Floats, Floats]:
        """The next population, and its fitness."""
        scores = self._screened(proposals, fitness) if self._stages else self._objective(proposals)
        if (fitter := scores < fitness).any():
            population = population.copy()
            population[fitter] = proposals[fitter]
        return population, np.where(fitter, scores, fitness)

    def _screened(self, proposals: Floats, fitness: Floats) -> Floats:
        """Each proposal's fitness, or +∞ if it is unlikely to beat its parent's `fitness`."""
        left, log_fitness = np.arange(len(proposals)), _logs(fitness)
        estimates = np.full((len(self._stages), len(left)), np.nan)
        scores, counts = np.full(len(left), np.inf), [len(left)]
        for stage, own in zip(self._stages, estimates, strict=True):
            if len(left):
                own[left] = _logs(stage.screen.estimate(proposals))
                # What could not be estimated is NaN, and passes.
                passed = ~(own > stage.bars(log_fitness))[left]
                left, proposals = left[passed], proposals[passed]
            counts.append(len(left))
        if len(left):
            scores[left] = self._objective(proposals)

        won = scores < fitness
        for stage, own in zip(self._stages, estimates, strict=True):
            stage.parents[won] = own[won]
        # Beating a parent that has no fitness says nothing about the search.
        many_win = (won & np.isfinite(fitness)).mean() > _MOST_WINNERS
        self._stages = [] if many_win else self._worthwhile(counts)
        return scores

    def _worthwhile(self, counts: list[int]) -> list[_Stage]:
        """Stage i saw ``counts[i]`` proposals. Each that it stopped saved the next one's cost."""
        kept, next_cost = [], 1.0
        for i, stage in reversed(list(enumerate(self._stages))):
            saved = (counts[i] - counts[i + 1]) * next_cost - counts[i] * stage.screen.cost
            stage.saving = _MEMORY * stage.saving + saved
            # A few likely winners that got this far are no evidence against a screen.
            if stage.saving >= -_FEWEST_CANDIDATES * stage.screen.cost:
                kept.append(stage)
                next_cost = stage.screen.cost
        return kept[::-1]
