"""Which members each effort tries, and the fitting of them."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from elmx._kernels.auto.inputs import LinearNodes, Lines
from elmx._kernels.inputs import Floats
from elmx.estimators.auto import radial, ramps
from elmx.estimators.auto.grid import Grid, Views
from elmx.estimators.auto.members import Layer, Member, View
from elmx.estimators.auto.radial import Shape
from elmx.estimators.auto.ridge import Fit, fit_readout, scores
from elmx.estimators.auto.sample import Sample, folds
from elmx.estimators.auto.work import Crew, OutOfTime

_MOST_LINEAR_COLUMNS = 1000
_NEWTON_STEPS = 4
# Above this many rows, threads share the rows of one member and not the members.
_MANY_ROWS = 50_000


@dataclass(frozen=True)
class Effort:
    """The sizes that trade time for accuracy."""

    folds_below: tuple[tuple[int, int], ...]
    """(rows, folds): a table below that many rows gets that many folds. Larger ones get one."""
    n_growths: int
    """Ramp layers over all folds, at the least."""
    ramp_factor: float
    growth_rounds: int
    growth_rows: int
    radial_nodes: tuple[int, int]
    """The fewest and the most. In between they go with the root of the row count."""
    radial_factor: float
    n_trials: int
    metric_rounds: int
    learned: tuple[Shape, ...]
    stretched: tuple[Shape, ...]
    plain: tuple[Shape, ...]
    whitened: tuple[Shape, ...]

    def n_folds(self, n_rows: int) -> int:
        return next((count for limit, count in self.folds_below if n_rows < limit), 1)

    def n_ramps(self, n_rows: int) -> int:
        return int(self.ramp_factor * min(6 * math.sqrt(n_rows) + min(n_rows, 100), 1500))

    def n_radial(self, n_rows: int) -> int:
        return int(np.clip(self.radial_factor * math.sqrt(n_rows), *self.radial_nodes))


EFFORTS = {
    "fast": Effort(
        folds_below=((1000, 3),),
        n_growths=1,
        ramp_factor=0.7,
        growth_rounds=10,
        growth_rows=50_000,
        radial_nodes=(700, 1500),
        radial_factor=9,
        n_trials=2,
        metric_rounds=1,
        learned=(Shape("matern", 0.5),),
        stretched=(Shape("manhattan", 1.0),),
        plain=(),
        whitened=(),
    ),
    "balanced": Effort(
        folds_below=((1500, 5), (2500, 3)),
        n_growths=3,
        ramp_factor=1.2,
        growth_rounds=16,
        growth_rows=100_000,
        radial_nodes=(1600, 2500),
        radial_factor=20,
        n_trials=3,
        metric_rounds=2,
        learned=(Shape("laplace", 1.5), Shape("matern", 0.5)),
        stretched=(Shape("manhattan", 1.0),),
        plain=(Shape("matern", 0.25),),
        whitened=(Shape("matern", 1.0),),
    ),
    "best": Effort(
        folds_below=((1500, 10), (5000, 5)),
        n_growths=6,
        ramp_factor=1.8,
        growth_rounds=24,
        growth_rows=200_000,
        radial_nodes=(3200, 5000),
        radial_factor=40,
        n_trials=4,
        metric_rounds=3,
        learned=(Shape("laplace", 1.5), Shape("matern", 0.5)),
        stretched=(Shape("manhattan", 1.0),),
        plain=(Shape("matern", 0.25), Shape("gaussian", 0.35), Shape("laplace", 1.0)),
        whitened=(Shape("matern", 1.0),),
    ),
}


@dataclass(frozen=True)
class Candidate:
    """One member per fold, to be averaged, and their joined outputs for the held-out rows."""

    description: str
    members: tuple[Member, ...]
    held_out: Floats


Recipe = Callable[[Sample, np.random.Generator, Crew], Iterator[tuple[str, Fit]]]


class Pool:
    """Fits the candidates for one table."""

    def __init__(
        self, sample: Sample, grid: Grid, views: Views, effort: Effort, binary: bool
    ) -> None:
        self.grid, self.views, self.effort, self.binary = grid, views, effort, binary
        self.folds = folds(sample, effort.n_folds(len(sample)))
        self.sample = sample.holding_out(sum(fold.n_held_out for fold in self.folds))

    def fit(
        self, rng: np.random.Generator, crew: Crew, progress: Callable[[int, int], None]
    ) -> list[Candidate]:
        """The candidates that finish by the deadline, and at least one."""
        recipes = self._recipes(crew)
        tasks = [(index, fold) for index, (_, on) in enumerate(recipes) for fold in on]
        seeds = rng.integers(2**63, size=len(tasks))

        def run(task: int) -> dict[str, Fit]:
            index, fold = tasks[task]
            fits: dict[str, Fit] = {}
            try:
                for name, fit in recipes[index][0](fold, np.random.default_rng(seeds[task]), crew):
                    fits[name] = fit
            except OutOfTime:
                pass
            return fits

        by_recipe: list[list[dict[str, Fit]]] = [[] for _ in recipes]
        each = map if len(self.sample) > _MANY_ROWS else crew.workers.map
        for task, fits in enumerate(each(run, range(len(tasks)))):
            by_recipe[tasks[task][0]].append(fits)
            progress(task + 1, len(tasks))
        return [
            Candidate(
                name,
                tuple(fits[name].member for fits in by_fold),
                np.vstack([fits[name].held_out for fits in by_fold]),
            )
            for by_fold in by_recipe
            for name in by_fold[0]
            if all(name in fits for fits in by_fold)
        ]

    def _recipes(self, crew: Crew) -> list[tuple[Recipe, list[Sample]]]:
        """Each recipe with the folds that it runs on, the most useful first.

        A recipe that does not look at the targets to shape its layer needs no folds.
        """
        self._growth_deadline = (time.monotonic() * 2 + crew.deadline) / 3
        n_growths = math.ceil(self.effort.n_growths / len(self.folds))
        return [
            (self._linear, [self.sample]),
            (self._ramps_and_stretched, self.folds),
            (self._learned, self.folds),
            (self._plain, [self.sample]),
            (self._whitened, [self.sample]),
            *[(self._ramps, self.folds)] * (n_growths - 1),
        ]

    def _view(self, levels: Lines) -> View:
        return View(np.arange(len(levels), dtype=np.int32), levels)

    def _radial(
        self,
        metric: str,
        view: View,
        shapes: tuple[Shape, ...],
        sample: Sample,
        rng: np.random.Generator,
        crew: Crew,
    ) -> Iterator[tuple[str, Fit]]:
        n_nodes, n_trials = self.effort.n_radial(len(sample)), self.effort.n_trials
        for shape in shapes:
            crew.check_time()
            fit = radial.fit_radial(view, shape, sample, n_nodes, n_trials, rng, crew)
            yield f"{shape.kind} nodes, {metric}", fit

    def _linear(
        self, sample: Sample, rng: np.random.Generator, crew: Crew
    ) -> Iterator[tuple[str, Fit]]:
        view = self._view(self.views.standard)
        if len(view.columns) > _MOST_LINEAR_COLUMNS:
            return
        layer = Layer(LinearNodes(len(view.columns)), view)
        logits = np.zeros_like(sample.targets) if self.binary else None
        fit = fit_readout(layer, sample, 1.0, 1 if self.binary else 10, crew, logits)
        for step in range(_NEWTON_STEPS * self.binary):
            logits = scores(fit.member, sample.places, crew)
            fit = fit_readout(layer, sample, fit.member.alpha, 3 if step else 1, crew, logits)
        yield "linear nodes", fit

    def _grow(
        self, sample: Sample, rng: np.random.Generator, crew: Crew, deadline: float
    ) -> tuple[ramps.Growth, Fit]:
        rows = sample.shaping[: self.effort.growth_rows]
        n_nodes, n_rounds = self.effort.n_ramps(len(rows)), self.effort.growth_rounds
        hurried = replace(crew, deadline=deadline)
        grown = ramps.grow(rows, self.grid, n_nodes, n_rounds, self.binary, rng, hurried)
        member = grown.member
        logits = scores(member, sample.places, crew) if self.binary else None
        return grown, fit_readout(member.layer, sample, member.alpha, 4, crew, logits)

    def _ramps(
        self, sample: Sample, rng: np.random.Generator, crew: Crew
    ) -> Iterator[tuple[str, Fit]]:
        crew.check_time()
        yield "ramp products", self._grow(sample, rng, crew, crew.deadline)[1]

    def _ramps_and_stretched(
        self, sample: Sample, rng: np.random.Generator, crew: Crew
    ) -> Iterator[tuple[str, Fit]]:
        # This member always finishes. When time is short, it stops growing early instead.
        grown, fit = self._grow(sample, rng, Crew(crew.workers), self._growth_deadline)
        yield "ramp products", fit
        view = ramps.stretched_view(grown, self.views)
        yield from self._radial("stretched ranks", view, self.effort.stretched, sample, rng, crew)

    def _learned(
        self, sample: Sample, rng: np.random.Generator, crew: Crew
    ) -> Iterator[tuple[str, Fit]]:
        shapes, n_rounds = self.effort.learned, self.effort.metric_rounds
        crew.check_time()
        view = self._view(self.views.robust)
        view = radial.learned_view(view, shapes[-1], sample.shaping, n_rounds, rng, crew)
        yield from self._radial("learned metric", view, shapes, sample, rng, crew)

    def _plain(
        self, sample: Sample, rng: np.random.Generator, crew: Crew
    ) -> Iterator[tuple[str, Fit]]:
        view = self._view(self.views.robust)
        yield from self._radial("scaled columns", view, self.effort.plain, sample, rng, crew)

    def _whitened(
        self, sample: Sample, rng: np.random.Generator, crew: Crew
    ) -> Iterator[tuple[str, Fit]]:
        if self.effort.whitened:
            view = radial.whitened_view(self._view(self.views.robust), sample.places)
            yield from self._radial("whitened", view, self.effort.whitened, sample, rng, crew)
