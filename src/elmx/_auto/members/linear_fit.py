"""Fits the linear member at any size, by preconditioned conjugate gradients.

A step costs rows × features × outputs. Inputs have shape (1 + features, rows), led by a line of
ones, and weights (outputs, 1 + features).
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.members.chooser import Chooser
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.learner import Fit, Pilot, SlowPart, TrainingSet, is_promising
from elmx._auto.members.linear import LinearMember
from elmx._auto.members.newton import step_length
from elmx._typing import Float32Array, Floats
from elmx._utils.parallel import Workers


def linear_view(data: TrainingSet, may_extrapolate: bool = False) -> FeatureMap:
    """Each feature in standard deviations from about its mean.

    A feature's bins end with the last row's value, and so would a line along it. So where the
    held-out rows lie beyond the training ones, as they do in time, a line that served them would
    fail the rows to come. Such a feature has no say, unless the line `may_extrapolate`.
    """
    levels, fold = data.scalings.standard, data.fold
    view = FeatureMap(np.arange(len(levels), dtype=np.int32), levels)
    some = slice(min(fold.n_train, tuning.LINEAR_TRIAL_ROWS))
    train, held_out = (
        data.X_binned[: len(levels), some],
        data.X_binned[: len(levels), fold.held_out],
    )
    held_out = held_out[:, :: fold.n_held_out // tuning.LINEAR_TRIAL_ROWS + 1]
    is_beyond = (held_out > train.max(axis=1)[:, None]) | (held_out < train.min(axis=1)[:, None])
    centred = levels - view(train).mean(axis=1, keepdims=True)
    if not may_extrapolate:
        centred[is_beyond.mean(axis=1) > 0.5] = 0
    centred[list(data.slow)] = 0
    centred[data.n_bins[: len(levels)] == 1] = 0
    return replace(view, levels=centred)


def _with_ones(inputs: Float32Array) -> Float32Array:
    return np.vstack([np.ones((1, inputs.shape[1]), np.float32), inputs])


class _Preconditioner:
    """The inverse of an approximate Hessian, for any penalty and any output's mean curvature.

    It knows the correlations of up to `WHITENED_FEATURES` features, and else their variances.
    """

    def __init__(self, inputs: Float32Array, weights: Float32Array) -> None:
        rows = slice(tuning.GRAM_ROWS_PER_FEATURE * len(inputs) + 1000)
        some = inputs[1:, rows] * np.sqrt(weights[rows] / weights[rows].sum())
        self._directions = None
        if len(some) <= tuning.WHITENED_FEATURES:
            variances, self._directions = np.linalg.eigh((some @ some.T).astype(np.float64))
        else:
            variances = np.einsum("jn,jn->j", some, some)
        # A feature too rare for the sample must not seem to have no curvature at all.
        self._variances = np.maximum(variances, 0) + 0.1 / some.shape[1]

    def __call__(self, gradient: Floats, curvatures: Floats, alpha: float) -> Floats:
        """`curvatures` has the sum of each output's Hessians, of shape (outputs, 1)."""
        scales = curvatures * self._variances + alpha
        if self._directions is None:
            slopes = gradient[:, 1:] / scales
        else:
            slopes = (gradient[:, 1:] @ self._directions / scales) @ self._directions.T
        return np.column_stack([gradient[:, 0] / curvatures[:, 0], slopes])


@dataclass
class _Descent:
    """Minimises the penalised loss of the first rows, as many as `inputs` has.

    The scores are added to `offsets`.
    """

    data: TrainingSet
    inputs: Float32Array
    offsets: Float32Array
    precondition: _Preconditioner
    workers: Workers

    def __call__(self, coef: Floats, alpha: float) -> Floats:
        """The weights at this penalty, starting from `coef`."""
        data, inputs, rows = self.data, self.inputs, slice(self.inputs.shape[1])
        signs = np.pad(data.signs[: len(inputs) - 1], (1, 0))
        ridge = np.append(0, np.full(len(inputs) - 1, alpha))
        scores = coef.astype(np.float32) @ inputs + self.offsets[:, rows]
        direction, last_gradient, last_norm = np.zeros_like(coef), np.zeros_like(coef), np.inf
        for _ in range(tuning.LINEAR_STEPS):
            self.workers.check_time()
            gradients, hessians = data.derivatives(scores, rows)
            gradient = gradients @ inputs.T + ridge * coef
            # A constrained weight stays at 0 while the gradient would take it past that.
            is_stuck = (coef == 0) & (signs * gradient > 0)
            gradient[is_stuck] = 0
            curvatures = hessians.sum(axis=1, dtype=np.float64)[:, None] + 1e-30
            descent = -self.precondition(gradient, curvatures, alpha)
            # Polak and Ribière's rule, which starts afresh when the loss is far from quadratic.
            kept = max(float((descent * (last_gradient - gradient)).sum()) / last_norm, 0)
            direction = descent + kept * direction
            direction[is_stuck | (coef == 0) & (signs * direction < 0)] = 0
            last_gradient, last_norm = gradient, 1e-300 - float((descent * gradient).sum())

            change, slope = direction.astype(np.float32) @ inputs, (direction * gradient).sum()
            penalty = float((ridge * np.square(direction)).sum())
            length = step_length(data, change, scores, hessians, float(slope), penalty)
            coef = coef + length * direction
            if (signs * coef < 0).any():
                coef[signs * coef < 0] = 0
                scores = coef.astype(np.float32) @ inputs + self.offsets[:, rows]
            else:
                scores += np.float32(length) * change
            # The gain is compared with what one more weight would gain from noise alone.
            dispersion = np.einsum("kn,kn->", gradients, gradients) / curvatures.mean() / len(coef)
            if -length * slope < tuning.LINEAR_TOL * coef.size * dispersion:
                break
        return coef


@dataclass
class _FoldFit:
    """One fold's fit, on its first `n_rows` training rows. It goes on from the `slow` part."""

    data: TrainingSet
    n_rows: int
    workers: Workers
    slow: SlowPart | None = None

    def __post_init__(self) -> None:
        data = self.data
        zeros = np.broadcast_to(np.float32(0), (2, *data.y.shape))
        self._offsets = self.slow.scores if self.slow else zeros
        stands_alone = data.loss.link.is_identity and not self.slow
        self._view = linear_view(data, may_extrapolate=stands_alone)
        self._inputs = self._read(slice(self.n_rows))
        self._precondition = _Preconditioner(self._inputs, data.weights[: self.n_rows])
        self.chooser: Chooser[tuple[Floats, float]] = Chooser(data, has_levels=not stands_alone)
        self._search_penalty()

    def _read(self, rows: slice) -> Float32Array:
        return _with_ones(self._view(self.data.X_binned[:, rows]))

    def _search_penalty(self) -> None:
        """From heavy penalties down, each fit is a good start for the next."""
        data, held_out = self.data, self._read(self.data.fold.held_out)
        offsets = self._offsets[TRAIN]
        descend = _Descent(data, self._inputs, offsets, self._precondition, self.workers)
        coef = np.zeros((len(data.y), len(self._inputs)))
        coef[:, 0] = data.baselines[TRAIN]
        start = np.repeat(coef[:, :1].astype(np.float32), self.n_rows, axis=1)
        row_curvature = float(data.derivatives(start, slice(self.n_rows))[1].mean())
        first_alpha = row_curvature * min(self.n_rows, tuning.LINEAR_FIRST_ALPHA)
        # A chance rise is no end: a difference of near columns shows only under a light penalty.
        rise = tuning.LINEAR_RISE / np.sqrt(data.fold.n_held_out)
        for step in range(tuning.LINEAR_N_ALPHAS):
            alpha = first_alpha / tuning.LINEAR_ALPHA_STEP**step
            coef = descend(coef, alpha)
            scores = coef.astype(np.float32) @ held_out + offsets[:, data.fold.held_out]
            self.chooser.offer((coef, alpha), scores)
            losses = self.chooser.losses
            if step > 1 and losses[-1] > (1 + rise) * min(losses):
                break

    def finish(self, workers: Workers) -> tuple[Fit, Float32Array]:
        """The fit, and the scores of both fits for all the rows."""
        (coef, alpha), inputs = self.chooser.best, self._read(slice(None))
        final_inputs = inputs[:, : self.data.fold.n_final]
        both = np.empty((2, *coef.shape))
        both[TRAIN] = coef
        offsets = self._offsets[FINAL]
        descend = _Descent(self.data, final_inputs, offsets, self._precondition, workers)
        both[FINAL] = descend(coef, alpha)
        earlier = self.slow.members if self.slow else ()
        members = *earlier, LinearMember(self._view, both[FINAL].T.copy())
        return Fit(members, self.chooser.held_out), both.astype(np.float32) @ inputs + self._offsets


class LinearLearner:
    """After its fit, `starts` has each fold's result in the form that ramps can go on from.

    `loss` is then the held-out one. With `on_slow_part`, it fits what the pilots' levels leave.
    """

    def __init__(self, folds: list[TrainingSet], on_slow_part: bool = False) -> None:
        self.folds, self._on_slow_part = folds, on_slow_part
        self.starts: list[Pilot] = []
        self.loss = np.inf
        self._trial: _FoldFit | None = None

    def trial_loss(self, workers: Workers) -> float:
        """The first fold's held-out loss. A long table is fitted on a sample for this."""
        data = self.folds[0]
        n_weights = len(data.scalings.rank) * len(data.y)
        n_rows = max(tuning.LINEAR_TRIAL_ROWS, tuning.TRIAL_ROWS_PER_WEIGHT * n_weights)
        if 2 * n_rows > data.fold.n_train:
            n_rows = data.fold.n_train
        self._trial = _FoldFit(data, n_rows, workers)
        return min(self._trial.chooser.losses)

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit] | None:
        first, trial = self.folds[0], self._trial
        if trial is not None and trial.n_rows < first.fold.n_train:
            gains = pilots[0].gains(first, first.fold.held_out, trial.chooser.held_out)
            if not is_promising(gains, tuning.LINEAR_EVIDENCE):
                return None
            trial = None

        def fit_fold(index: int) -> tuple[Fit, Float32Array]:
            data, slow = self.folds[index], pilots[index].slow if self._on_slow_part else None
            if trial is not None and data is first:
                return trial.finish(workers)
            return _FoldFit(data, data.fold.n_train, workers, slow).finish(workers)

        results, self._trial = workers.run(fit_fold, range(len(pilots))), None
        self.starts = [
            replace(pilot, members=fit.members, scores=scores)
            for pilot, (fit, scores) in zip(pilots, results, strict=True)
        ]
        fits = [fit for fit, _ in results]
        pairs = zip(self.folds, fits, strict=True)
        self.loss = sum(data.held_out_loss(fit.held_out) for data, fit in pairs)
        return fits
