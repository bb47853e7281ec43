"""Weighs the candidates' scores on the held-out rows, by the real loss.

The weights are never negative, so a blend of monotone members is monotone. Their sum is nearly
free for classes, which calibrates the probabilities as temperature scaling does.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto.losses import BinaryLogLoss, Loss, SquaredError
from elmx._auto.newton import signed_solve
from elmx._typing import Float32Array, Floats, Indices
from elmx._utils.parallel import even_slices

_N_PARTS = 4
_N_STEPS = 8
_N_BLOCKS = 12
# The prior's standard deviations, for one weight and for their sum.
_SPREADS = (0.3, 0.1)
_CLASS_SPREADS = (0.4, 0.6)


@dataclass(frozen=True)
class HeldOut:
    """The held-out rows of all the folds. `baseline` has each one's constant score."""

    loss: Loss
    y: Float32Array
    weights: Float32Array
    baseline: Float32Array

    def __getitem__(self, rows: Indices) -> HeldOut:
        return HeldOut(
            self.loss, self.y.take(rows, 1), self.weights[rows], self.baseline.take(rows, 1)
        )

    def scores(self, moves: Float32Array, weights: Floats) -> Float32Array:
        """`moves` is each candidate's scores less the baseline, as (candidates, outputs, rows)."""
        return self.baseline + np.einsum("m,mkn->kn", weights.astype(np.float32), moves)

    def total(self, scores: Float32Array) -> float:
        return self.loss.mean(self.y, scores, self.weights) * float(self.weights.sum())


def design_effect(terms: Floats) -> float:
    """How many times the variance of the lines' sums exceeds that of independent rows.

    Rows of one group, or close in time, lie together and err together, so they are worth fewer.
    """
    if terms.shape[1] < _N_BLOCKS**2:
        return 1.0
    centred = terms - terms.mean(axis=1, keepdims=True)
    blocks = np.add.reduceat(centred, np.arange(_N_BLOCKS) * terms.shape[1] // _N_BLOCKS, axis=1)
    ratio = np.square(blocks).sum() / (np.square(centred).sum() + 1e-300)
    # Chance alone can double it.
    return max(float(ratio) - 1, 1.0)


def _quadratic(
    moves: Float32Array, rows: HeldOut, scores: Float32Array
) -> tuple[Floats, Floats, float]:
    """The loss's Hessian and gradient in the weights, and the noise variance."""
    gradients, hessians = rows.loss.derivatives(rows.y, scores, rows.weights)
    if rows.loss.link == "softmax":
        proba = rows.loss.inverse_link(scores)
        moves, hessians = (
            moves - np.einsum("mkn,kn->mn", moves, proba)[:, None],
            proba * rows.weights,
        )
    flat = (moves * np.sqrt(hessians)).reshape(len(moves), -1).astype(np.float64)
    slopes = np.einsum("mkn,kn->mn", moves, gradients).astype(np.float64)
    gram, noise = flat @ flat.T, 1.0
    if not isinstance(rows.loss, BinaryLogLoss):
        # The sandwich estimate, which is large where a few wild rows would decide the weights.
        noise = np.square(slopes).sum() / (np.trace(gram) + 1e-30)
    return gram, slopes.sum(axis=1), noise * design_effect(slopes) + 1e-9 * np.trace(gram) + 1e-20


def blend_weights(moves: Float32Array, rows: HeldOut, start: Floats | None = None) -> Floats:
    count = len(moves)
    one, total = _CLASS_SPREADS if isinstance(rows.loss, BinaryLogLoss) else _SPREADS
    weights = np.full(count, 1 / count) if start is None else start
    prior = (np.eye(count) - 1 / count) / one**2 + 1 / total**2
    scores = rows.scores(moves, weights)
    loss = rows.total(scores)
    for _ in range(1 if isinstance(rows.loss, SquaredError) and start is not None else _N_STEPS):
        gram, slope, noise = _quadratic(moves, rows, scores)

        def penalty(values: Floats, noise: float = noise) -> float:
            return float(0.5 * noise * (values - 1 / count) @ prior @ (values - 1 / count))

        step = (
            signed_solve(
                gram + noise * prior, gram @ weights - slope + noise / total**2, np.ones(count)
            )
            - weights
        )
        before = loss + penalty(weights)
        for _ in range(6):
            trial = rows.scores(moves, weights + step)
            if (after := rows.total(trial)) + penalty(weights + step) <= before:
                break
            step /= 2
        else:
            break
        weights, scores, loss = np.maximum(weights + step, 0), trial, after
        if np.abs(step).max() < 0.02:
            break
    return weights


def cross_fitted_scores(moves: Float32Array, rows: HeldOut) -> Float32Array:
    """Each part of the rows is blended with the weights that the other parts choose."""
    n = len(rows.weights)
    scores = rows.scores(moves, np.full(len(moves), 1 / len(moves)))
    for part in even_slices(n, -(-n // _N_PARTS)) if n > 1 else ():
        others, own = np.r_[: part.start, part.stop : n], np.arange(n)[part]
        scores[:, part] = rows[own].scores(
            moves[:, :, part], blend_weights(np.take(moves, others, axis=2), rows[others])
        )
    return scores
