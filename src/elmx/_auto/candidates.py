"""Fits the candidates: all of them at a small size, and then more of those that prove useful."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from elmx._auto import radial, ramps
from elmx._auto.blend import choose_weights
from elmx._auto.efforts import Effort
from elmx._auto.grid import ColumnScalings, QuantileGrid
from elmx._auto.holdout import TrainingSet, folds
from elmx._auto.members import FeatureMap, Layer, Member
from elmx._auto.radial import KernelSpec
from elmx._auto.readout import Fit, fit_readout, scores
from elmx._kernels.auto.inputs import LinearNodes, RadialNodes
from elmx._typing import Float32Array, Floats
from elmx._utils.parallel import OutOfTime, Workers

_RAMPS = "ramp products"
_MOST_LINEAR_COLUMNS = 1000
_NEWTON_STEPS = 4
# Above this many rows, threads share the rows of one member and not the members.
_MANY_ROWS = 50_000
# More nodes will not rescue a candidate whose squared error is this many times the best.
_HOPELESS = 1.5


@dataclass(frozen=True)
class Candidate:
    """One member per fold, to be averaged, and their joined outputs for the held-out rows."""

    description: str
    members: tuple[Member, ...]
    held_out: Floats


Fits = Iterator[tuple[str, Fit]]
# A job makes the same candidates on each of its folds: one step per fold.
Step = Callable[[np.random.Generator], Fits]
Job = list[Step]


class Pool:
    """The candidates for one table."""

    def __init__(
        self,
        sample: TrainingSet,
        grid: QuantileGrid,
        views: ColumnScalings,
        effort: Effort,
        binary: bool,
        workers: Workers,
    ) -> None:
        self.grid, self.views, self.effort = grid, views, effort
        self.binary, self.workers = binary, workers
        self.folds = folds(sample, effort.n_folds(len(sample)))
        self.sample = sample.holding_out(sum(fold.n_held_out for fold in self.folds))
        # The first ramp layers must leave time for their output weights, fitted on all the rows.
        share = min(1, 2 * effort.growth_rows / len(sample)) / (3 * len(self.folds))
        self._first_growth_seconds = share * (workers.deadline - time.monotonic())

    def fit(self, rng: np.random.Generator, progress: Callable[[float], None]) -> list[Candidate]:
        """The candidates that finish by the deadline, and at least one."""
        # A layer that is shaped without looking at the targets needs no folds.
        trials: list[Job] = [
            [partial(self._ramps_and_stretched, fold) for fold in self.folds],
            [self._linear],
            [partial(self._learned, fold) for fold in self.folds],
            [self._plain],
            [self._whitened],
        ]
        candidates = self._run(trials, rng, lambda done: progress(done / 2))
        later = self._run(self._follow_ups(candidates), rng, lambda done: progress(0.5 + done / 2))
        progress(1.0)
        replaced = {candidate.description for candidate in later} - {_RAMPS}
        return [old for old in candidates if old.description not in replaced] + later

    def _run(
        self, jobs: list[Job], rng: np.random.Generator, progress: Callable[[float], None]
    ) -> list[Candidate]:
        tasks = [(index, step) for index, job in enumerate(jobs) for step in job]
        seeds = rng.integers(2**63, size=len(tasks))

        def run(task: int) -> dict[str, Fit]:
            fits: dict[str, Fit] = {}
            with suppress(OutOfTime):
                for name, fit in tasks[task][1](np.random.default_rng(seeds[task])):
                    fits[name] = fit
            return fits

        by_job: list[list[dict[str, Fit]]] = [[] for _ in jobs]
        each = map if len(self.sample) > _MANY_ROWS else self.workers.map
        for task, fits in enumerate(each(run, range(len(tasks)))):
            by_job[tasks[task][0]].append(fits)
            progress((task + 1) / len(tasks))
        return [
            Candidate(
                name,
                tuple(fits[name].member for fits in by_fold),
                np.vstack([fits[name].held_out for fits in by_fold]),
            )
            for by_fold in by_job
            for name in by_fold[0]
            if all(name in fits for fits in by_fold)
        ]

    def _follow_ups(self, candidates: list[Candidate]) -> list[Job]:
        """More ramp layers and larger radial ones, those that promise most first."""
        rows = self.sample.held_out
        shares, _ = choose_weights([candidate.held_out for candidate in candidates], rows)
        errors = np.array([rows.squared_error(candidate.held_out) for candidate in candidates])
        jobs: list[Job] = []
        n_enlarged = 0
        for index in np.lexsort([errors, -shares]):
            candidate = candidates[index]
            nodes = candidate.members[0].layer.nodes
            if candidate.description == _RAMPS and shares[index]:
                n_more = math.ceil(self.effort.n_growths / len(self.folds)) - 1
                jobs += [[partial(self._ramps, fold) for fold in self.folds]] * n_more
            elif (
                isinstance(nodes, RadialNodes)
                and len(nodes) < len(self.sample)
                and n_enlarged < self.effort.n_enlarged
                and (shares[index] or errors[index] < _HOPELESS * errors.min())
            ):
                n_enlarged += 1
                samples = self.folds if len(candidate.members) > 1 else [self.sample]
                pairs = zip(candidate.members, samples, strict=True)
                jobs.append([partial(self._enlarged, candidate.description, *p) for p in pairs])
        return jobs

    def _grow(
        self, sample: TrainingSet, rng: np.random.Generator, workers: Workers, deadline: float
    ) -> tuple[ramps.Growth, Fit]:
        rows = sample.train[: self.effort.growth_rows]
        n_nodes, n_rounds = self.effort.n_ramps(len(rows)), self.effort.growth_rounds
        limited = workers.until(deadline)
        grown = ramps.grow(rows, self.grid, n_nodes, n_rounds, self.binary, rng, limited)
        member = grown.member
        logits = scores(member, sample.X_binned, workers) if self.binary else None
        return grown, fit_readout(member.layer, sample, member.alpha, 4, workers, logits)

    def _ramps(self, sample: TrainingSet, rng: np.random.Generator) -> Fits:
        self.workers.check_time()
        yield _RAMPS, self._grow(sample, rng, self.workers, self.workers.deadline)[1]

    def _ramps_and_stretched(self, sample: TrainingSet, rng: np.random.Generator) -> Fits:
        # This member always finishes. When time is short, it stops growing early instead.
        deadline = time.monotonic() + self._first_growth_seconds
        grown, fit = self._grow(sample, rng, self.workers.until(math.inf), deadline)
        yield _RAMPS, fit
        view = ramps.stretched_view(grown, self.views)
        yield from self._radial("stretched ranks", view, self.effort.stretched, sample)

    def _linear(self, rng: np.random.Generator) -> Fits:
        sample, view = self.sample, _whole_view(self.views.standard)
        if len(view.columns) > _MOST_LINEAR_COLUMNS:
            return
        layer = Layer(LinearNodes(len(view.columns)), view)
        logits = np.zeros_like(sample.targets) if self.binary else None
        fit = fit_readout(layer, sample, 1.0, 1 if self.binary else 10, self.workers, logits)
        for step in range(_NEWTON_STEPS * self.binary):
            logits = scores(fit.member, sample.X_binned, self.workers)
            fit = fit_readout(
                layer, sample, fit.member.alpha, 3 if step else 1, self.workers, logits
            )
        yield "linear nodes", fit

    def _learned(self, sample: TrainingSet, rng: np.random.Generator) -> Fits:
        shapes, n_rounds = self.effort.learned, self.effort.metric_rounds
        self.workers.check_time()
        view = _whole_view(self.views.robust)
        view = radial.learned_view(view, shapes[-1], sample.train, n_rounds, rng, self.workers)
        yield from self._radial("learned metric", view, shapes, sample)

    def _plain(self, rng: np.random.Generator) -> Fits:
        view = _whole_view(self.views.robust)
        yield from self._radial("scaled columns", view, self.effort.plain, self.sample)

    def _whitened(self, rng: np.random.Generator) -> Fits:
        if self.effort.whitened:
            view = radial.whitened_view(_whole_view(self.views.robust), self.sample.X_binned)
            yield from self._radial("whitened", view, self.effort.whitened, self.sample)

    def _radial(
        self, metric: str, view: FeatureMap, shapes: tuple[KernelSpec, ...], sample: TrainingSet
    ) -> Fits:
        for shape in shapes:
            self.workers.check_time()
            fit = radial.fit_radial(view, shape, sample, self.effort.trial_nodes, self.workers)
            yield f"{shape.kind} nodes, {metric}", fit

    def _enlarged(
        self, description: str, member: Member, sample: TrainingSet, rng: np.random.Generator
    ) -> Fits:
        self.workers.check_time()
        n_nodes = self.effort.n_radial(len(sample))
        # Members that are averaged over folds gain little from a finer penalty.
        averaged = len(self.folds) > 1 and sample is not self.sample
        n_alphas = 1 if averaged else self.effort.n_alphas
        yield description, radial.enlarge(member, sample, n_nodes, n_alphas, rng, self.workers)


def _whole_view(levels: Float32Array) -> FeatureMap:
    return FeatureMap(np.arange(len(levels), dtype=np.int32), levels)
