"""Weighs the candidates' scores on the held-out rows, by the real loss.

The weights are never negative, so a blend of monotone members is monotone. A candidate's
increments are its scores less the baseline. Together they have shape (candidates, outputs, rows).
The mask `is_whole` is False for a correction, whose weight is no part of the weights' sum.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import TRAIN, Mask
from elmx._auto.losses import Loss
from elmx._auto.members.learner import TrainingSet
from elmx._auto.members.solves import signed_solve
from elmx._typing import Float32Array, Floats, Indices
from elmx._utils.parallel import even_slices


@dataclass(frozen=True)
class HeldOut:
    """The held-out rows of all the folds. `baseline` has each one's constant score.

    `sum_spread` is the prior's standard deviation for the sum of the weights.
    """

    loss: Loss
    y: Float32Array
    weights: Float32Array
    baseline: Float32Array
    sum_spread: float

    @classmethod
    def of(cls, folds: list[TrainingSet]) -> HeldOut:
        counts = [data.fold.n_held_out for data in folds]
        baselines = np.column_stack([data.baselines[TRAIN] for data in folds])
        loss = folds[0].loss
        is_forecast = folds[0].times is not None and not loss.is_for_classes
        return cls(
            loss,
            np.concatenate([data.y[:, data.fold.held_out] for data in folds], axis=1),
            np.concatenate([data.weights[data.fold.held_out] for data in folds]),
            baselines.repeat(counts, axis=1).astype(np.float32),
            tuning.TIME_SUM_SPREAD if is_forecast else loss.blend_spreads[1],
        )

    def __getitem__(self, rows: Indices) -> HeldOut:
        y, baseline = self.y.take(rows, axis=1), self.baseline.take(rows, axis=1)
        return HeldOut(self.loss, y, self.weights[rows], baseline, self.sum_spread)

    def scores(self, increments: Float32Array, weights: Floats) -> Float32Array:
        return self.baseline + np.einsum("m,mkn->kn", weights.astype(np.float32), increments)

    def losses(self, scores: Float32Array) -> Floats:
        """Each row's, weighted."""
        return self.loss.value(self.y, scores).astype(np.float64) * self.weights

    def total_loss(self, scores: Float32Array) -> float:
        return self.loss.mean(self.y, scores, self.weights) * float(self.weights.sum())


def design_effect(terms: Floats) -> float:
    """How many times the variance of these sums, of shape (sums, rows), exceeds independent rows'.

    Rows of one group, or close in time, lie together and err together, so they are worth fewer.
    """
    n_blocks, n = tuning.DESIGN_BLOCKS, terms.shape[1]
    if n < n_blocks**2:
        return 1.0
    centred = terms - terms.mean(axis=1, keepdims=True)
    blocks = np.add.reduceat(centred, np.arange(n_blocks) * n // n_blocks, axis=1)
    ratio = np.square(blocks).sum() / (np.square(centred).sum() + 1e-300)
    # Chance alone can double it.
    return max(float(ratio) - 1, 1.0)


def _quadratic(
    increments: Float32Array, rows: HeldOut, scores: Float32Array
) -> tuple[Floats, Floats, float]:
    """The loss's Hessian and gradient in the weights, and the noise variance."""
    loss = rows.loss
    gradients, hessians = loss.derivatives(rows.y, scores, rows.weights)
    increments, hessians = loss.diagonal_curvature(increments, scores, hessians, rows.weights)
    design = (increments * np.sqrt(hessians)).reshape(len(increments), -1).astype(np.float64)
    gram = design @ design.T
    by_row = np.einsum("mkn,kn->mn", increments, gradients).astype(np.float64)
    noise = 1.0
    if loss.has_dispersion:
        # The sandwich estimate, which is large where a few wild rows would decide the weights.
        noise = np.square(by_row).sum() / (np.trace(gram) + 1e-30)
    noise = noise * design_effect(by_row) + 1e-9 * np.trace(gram) + 1e-20
    return gram, by_row.sum(axis=1), noise


def _prior(is_whole: Mask, rows: HeldOut) -> tuple[Floats, Floats]:
    """Its mean and precision. It favours equal weights that add up to 1, and no correction."""
    means, one_spread = is_whole / is_whole.sum(), rows.loss.blend_spreads[0]
    equal = (np.diag(is_whole) - np.outer(is_whole, means)) / one_spread**2
    adding_up = np.outer(is_whole, is_whole) / rows.sum_spread**2
    return means, equal + adding_up + np.diag(~is_whole) / tuning.CORRECTION_SPREAD**2


def blend_weights(
    increments: Float32Array, is_whole: Mask, rows: HeldOut, start: Floats | None = None
) -> Floats:
    """Newton steps under a normal prior."""
    count, (means, precision) = len(increments), _prior(is_whole, rows)

    def penalty(values: Floats, noise: float) -> float:
        return float(0.5 * noise * (values - means) @ precision @ (values - means))

    weights = means if start is None else start
    scores = rows.scores(increments, weights)
    loss = rows.total_loss(scores)
    for _ in range(tuning.BLEND_STEPS):
        gram, gradient, noise = _quadratic(increments, rows, scores)
        rhs = gram @ weights - gradient + noise * precision @ means
        step = signed_solve(gram + noise * precision, rhs, np.ones(count)) - weights
        last_loss, before = loss, loss + penalty(weights, noise)
        for _ in range(tuning.BLEND_HALVINGS):
            scores = rows.scores(increments, weights + step)
            loss = rows.total_loss(scores)
            if loss + penalty(weights + step, noise) <= before:
                break
            step /= 2
        else:
            break
        weights = np.maximum(weights + step, 0)
        is_exact = rows.loss.is_quadratic and loss > (1 - tuning.BLEND_FALL) * last_loss
        if is_exact or np.abs(step).max() < tuning.BLEND_TOL:
            break
    return weights


def cross_fitted_scores(increments: Float32Array, is_whole: Mask, rows: HeldOut) -> Float32Array:
    """Each part of the rows is blended with the weights that the other parts choose."""
    n, scores = len(rows.weights), rows.scores(increments, is_whole / is_whole.sum())
    if n == 1:
        return scores
    for part in even_slices(n, -(-n // tuning.BLEND_PARTS)):
        others, own = np.r_[: part.start, part.stop : n], np.arange(n)[part]
        weights = blend_weights(np.take(increments, others, axis=2), is_whole, rows[others])
        scores[:, part] = rows[own].scores(increments[:, :, part], weights)
    return scores
