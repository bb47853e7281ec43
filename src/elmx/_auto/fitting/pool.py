"""Tries each kind of member. A kind gets more time only while it lowers the held-out loss."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import Mask
from elmx._auto.efforts import Effort
from elmx._auto.fitting.blend import HeldOut, blend_weights, design_effect
from elmx._auto.fitting.kinds import LINEAR, ON_LINEAR, RAMPS, kinds_to_try
from elmx._auto.members.base import Member, merged
from elmx._auto.members.chooser import judged_scores
from elmx._auto.members.learner import Fit, TrainingSet
from elmx._auto.members.linear import LinearMember
from elmx._auto.members.linear_fit import LinearLearner
from elmx._auto.members.ramps.staged import StagedLearner, TimeUse
from elmx._typing import Float32Array, Floats
from elmx._utils.parallel import OutOfTime, Workers


@dataclass(frozen=True)
class Candidate:
    """A fit on each fold. `increment` is their joined held-out scores, less the baseline."""

    description: str
    fits: tuple[Fit, ...]
    increment: Float32Array


class Pool:
    """The candidates that have been tried. Those `kept` are in the blend, with the `weights`."""

    def __init__(self, folds: list[TrainingSet], effort: Effort, workers: Workers) -> None:
        self.folds, self.effort, self.workers = folds, effort, workers
        self.rows = HeldOut.of(folds)
        self.candidates: list[Candidate] = []
        self._linear = LinearLearner(folds)
        self.kept: list[int] = []
        self.weights = np.empty(0)
        # Each held-out row's weighted loss under the blend.
        self._losses = np.ones(len(self.rows.weights))
        # While a trend is in question, one window's luck must neither add it nor flatten it.
        self._needs_evidence = False

    def increments(self, indices: list[int]) -> Float32Array:
        return np.array([self.candidates[index].increment for index in indices])

    def are_whole(self, indices: list[int]) -> Mask:
        """Which are models of their own, and not corrections."""
        return np.array([not self.candidates[index].fits[0].is_correction for index in indices])

    def scores(self) -> Float32Array:
        """The blend's, for the held-out rows."""
        return self.rows.scores(self.increments(self.kept), self.weights)

    def loss(self) -> float:
        """The blend's mean held-out loss."""
        return float(self._losses.sum() / self.rows.weights.sum())

    def _weighted(self, fold: int) -> list[tuple[Member, float]]:
        n_kept = sum(data.fold.is_kept for data in self.folds)
        return [
            (member, weight / n_kept)
            for index, weight in zip(self.kept, self.weights, strict=True)
            for member in self.candidates[index].fits[fold].members
        ]

    def members(self, fold: int) -> tuple[Member, ...]:
        """One fold's part of the final model, which is the mean of the folds' blends."""
        return merged(self._weighted(fold))

    def lines(self, fold: int) -> tuple[LinearMember, ...]:
        """The linear ones among those `members`."""
        linear = [own for own in self.candidates if own.description.startswith(LINEAR)]
        ids = {id(own.fits[fold].members[-1]) for own in linear}
        lines = merged([pair for pair in self._weighted(fold) if id(pair[0]) in ids])
        return cast(tuple[LinearMember, ...], lines)

    def leading_line(self) -> LinearMember | None:
        """The first fold's linear member, if it rivals the first ramps or helps ramps greatly."""
        by_kind = {own.description: own for own in self.candidates}
        line, on_line = by_kind.get(LINEAR), by_kind.get(ON_LINEAR)
        if line is None:
            return None
        if self.folds[0].times is not None:
            is_leading = self._beats_levels(line)
        else:
            is_leading = self._loss_ratio(line) < 1 + tuning.LINE_ALLOWANCE
            is_leading |= on_line is not None and self._loss_ratio(on_line) < tuning.LINE_HEAD_START
        return cast(LinearMember, line.fits[0].members[-1]) if is_leading else None

    def _loss_ratio(self, candidate: Candidate) -> float:
        """Its held-out loss over that of the first ramps."""
        own, ramps = (
            self.rows.total_loss(self.rows.baseline + each.increment)
            for each in (candidate, self.candidates[0])
        )
        return own / (ramps + 1e-300)

    def _gain(self, before: Floats, after: Floats) -> tuple[float, float]:
        """The share by which the held-out rows' losses fall, and its standard error."""
        gains = (before - after) / (self.rows.loss.capped_total(before) + 1e-30)
        error = gains.std() * np.sqrt(len(gains) * design_effect(gains[None]))
        return float(gains.sum()), float(error)

    def _offer(self, description: str, fits: list[Fit], ignores_levels: bool = False) -> float:
        """Add a candidate. Returns the share by which it surely lowers the blend's loss."""
        increment = np.concatenate([fit.held_out for fit in fits], axis=1)
        if not fits[0].is_correction:
            increment -= self.rows.baseline
        if not np.isfinite(increment).all():
            return 0.0
        self.candidates.append(Candidate(description, tuple(fits), increment))
        if ignores_levels:
            if not self._beats_levels(self.candidates[-1]):
                return 0.0
            # It has explained the drift, so a trend is no longer in question.
            self._needs_evidence = False
        return self._blend_in(len(self.candidates) - 1)

    def _beats_levels(self, candidate: Candidate) -> bool:
        """Whether it is clearly better than the first ramps, at any level of the windows.

        A held-out score cannot show what the final levels have learned from the latest rows.
        """
        ramps_losses, own_losses = (
            self.rows.losses(np.hstack(list(map(judged_scores, self.folds, own.fits))))
            for own in (self.candidates[0], candidate)
        )
        gain, error = self._gain(ramps_losses, own_losses)
        least, enough = tuning.LEVELS_MARGINS
        if self._loss_ratio(candidate) < 1 - enough:
            return gain > least
        return gain > max(tuning.LATER_EVIDENCE * error, least)

    def _blend_in(self, index: int) -> float:
        rows, trial = self.rows, [*self.kept, index]
        increments, is_whole, start = self.increments(trial), self.are_whole(trial), None
        if self.kept:
            newcomer = tuning.NEWCOMER_WEIGHT
            start = np.append(
                self.weights * (1 - newcomer * is_whole[-1] * is_whole[:-1]), newcomer
            )
        weights = blend_weights(increments, is_whole, rows, start)
        losses = rows.losses(rows.scores(increments, weights))
        gain, error = self._gain(self._losses, losses)

        # A member costs time and space for as long as the model lives, so it must be worth
        # keeping, unless the rows are too few to tell.
        is_useless = gain + error < self.effort.tol / 2 or weights[-1] < tuning.LEAST_BLEND_WEIGHT
        is_unproven = self._needs_evidence and gain < tuning.LATER_EVIDENCE * error
        if not is_whole[-1]:
            is_unproven = gain < max(tuning.CORRECTION_EVIDENCE * error, self.effort.tol / 2)
        if self.kept and (is_useless or is_unproven):
            return 0.0
        stays = weights >= min(tuning.LEAST_BLEND_WEIGHT, weights[is_whole].max())
        if not stays.all():
            weights = blend_weights(increments[stays], is_whole[stays], rows, weights[stays])
        self.kept = np.compress(stays, trial).tolist()
        self.weights, self._losses = weights, losses
        return gain - tuning.GAIN_DISCOUNT * error

    def offer_pilots(self, rng: np.random.Generator) -> None:
        """The first step. These ramps always finish."""
        now, rival_loss = time.monotonic(), np.inf
        spare = self.workers.deadline - now
        with suppress(OutOfTime):
            soon = self.workers.until(now + tuning.SPARE_TIME * spare)
            rival_loss = tuning.PILOT_ALLOWANCE * self._linear.trial_loss(soon)
        learner = StagedLearner(self.folds, self.effort.stages, rng, rival=lambda: rival_loss)
        grown = learner.grow(self.workers.until(now + (1 - tuning.SPARE_TIME) * spare))
        self.pilots = [pilot for _, pilot in grown]
        self._offer(RAMPS, [fit for fit, _ in grown])

    def _offer_trend(self, rng: np.random.Generator) -> bool:
        """Only if the levels drift, and then it must prove itself. Returns whether it did."""
        if self.pilots[0].drift < tuning.DRIFT_EVIDENCE or self.workers.is_late():
            return False
        grown = StagedLearner(self.folds, self.effort.stages, rng, "trend").grow(self.workers)
        self._needs_evidence = True
        self._offer(f"{RAMPS}, with a trend", [fit for fit, _ in grown])
        if self.kept == [0]:
            self._needs_evidence = False
            return False
        # Now the first ramps must prove themselves beside it.
        self.kept = []
        self._blend_in(1)
        self._blend_in(0)
        return True

    def fill(self, rng: np.random.Generator, progress: Callable[[float], None]) -> None:
        """At the deadline, the blend is the best so far."""
        time_use: TimeUse = "trend" if self._offer_trend(rng) else "levels"
        self.workers.stopwatch.lap(RAMPS)
        waiting = kinds_to_try(self.folds, self.pilots[0], self.effort, rng, time_use, self._linear)
        # The pilots take about as long as two later fits.
        n_done, proven_families = 2, set()
        with suppress(OutOfTime):
            while waiting:
                progress(n_done / (n_done + sum(kind.fits_left for kind in waiting)))
                kind = waiting.pop(0)
                if kind.waits_for and kind.waits_for not in proven_families:
                    continue
                fits = kind.learner.fit(self.pilots, self.workers)
                self.workers.stopwatch.lap(kind.description)
                if fits is None:
                    continue
                gain = self._offer(kind.description, fits, kind.ignores_levels)
                self.workers.stopwatch.lap("blending")
                n_done += 1
                if gain > self.effort.tol:
                    proven_families.add(kind.family)
                if kind.goes_on(gain, self.effort):
                    waiting.append(kind)
        progress(1.0)
