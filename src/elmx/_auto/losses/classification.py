"""Log losses. Two classes have one output, and more have one each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto.links import Array, LogitLink, SoftmaxLink
from elmx._auto.losses.base import Loss, bounded_exp
from elmx._kernels.auto import derivatives
from elmx._typing import Float32Array, Floats, Indices

_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class LogLoss(Loss):
    """The targets are 1 for a row's class, and 0 for the others."""

    error_name = "share misclassified"
    is_for_classes = True
    has_dispersion = False
    allows_least_squares = True
    precision = 0.15
    # The weights' sum is nearly free, which calibrates as temperature scaling does.
    blend_spreads = (0.4, 0.6)

    def hessian(self, y: Array, scores: Array, gradient: Array) -> Array:
        proba = gradient + y
        return np.maximum(proba * (1 - proba), _LEAST_PROBABILITY)

    def write_derivatives(
        self,
        y: Float32Array,
        scores: Float32Array,
        weights: Float32Array,
        rows: slice,
        gradients_out: Float32Array,
        hessians_out: Float32Array | None,
    ) -> None:
        derivatives.log_loss(y, scores, weights, rows.start, rows.stop, gradients_out, hessians_out)

    def derivatives(self, y: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
        if scores.dtype != np.float32 or scores.shape != y.shape or not y.size:
            return super().derivatives(y, scores, weights)
        y, scores, weights = (np.ascontiguousarray(own, np.float32) for own in (y, scores, weights))
        gradients, hessians = np.empty((2, *y.shape), np.float32)
        derivatives.log_loss(y, scores, weights, 0, y.shape[1], gradients, hessians)
        return gradients, hessians

    def standardisation(self, y: Array, weights: Floats) -> tuple[Floats, Floats]:
        return np.zeros(len(y)), np.ones(len(y))

    def sharpness(self, n_outputs: int) -> float:
        return min(10.0 + n_outputs, 40.0)

    def reported_error(self, y: Array, scores: Array, weights: Array, scale: Floats) -> float:
        is_wrong = self.labels(scores, 0) != self.labels(y, 0.5)
        return float(np.average(is_wrong, weights=weights.astype(np.float64)))

    def progress_error(self, y: Array, scores: Array, weights: Array, scale: Floats) -> float:
        return self.mean(y, scores, weights)


@dataclass(frozen=True)
class BinaryLogLoss(LogLoss):
    """The score is the logit of the second class."""

    link = LogitLink()
    # A row tells so little that equal weights are hard to beat.
    blend_spreads = (0.12, 0.6)

    def labels(self, outputs: Array, threshold: float) -> Indices:
        return (outputs[0] > threshold).astype(np.intp)

    def baseline(self, y: Array, weights: Array) -> Floats:
        proba = super().baseline(y, weights).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.log(proba / (1 - proba))

    def value(self, y: Array, scores: Array) -> Array:
        softplus = np.log(1 + bounded_exp(-np.abs(scores)))
        return (np.maximum(scores, 0) - y * scores + softplus)[0]

    def gradient(self, y: Array, scores: Array) -> Array:
        return 1 / (1 + bounded_exp(-scores)) - y


@dataclass(frozen=True)
class MultinomialLogLoss(LogLoss):
    link = SoftmaxLink()

    def baseline(self, y: Array, weights: Array) -> Floats:
        return np.log(np.maximum(super().baseline(y, weights), _LEAST_PROBABILITY))

    def value(self, y: Array, scores: Array) -> Array:
        lowered = scores - scores.max(axis=0)
        return np.log(bounded_exp(lowered).sum(axis=0)) - (y * lowered).sum(axis=0)

    def gradient(self, y: Array, scores: Array) -> Array:
        odds = bounded_exp(scores - scores.max(axis=0))
        return odds / odds.sum(axis=0) - y

    def diagonal_curvature(
        self, increments: Array, scores: Array, hessians: Array, weights: Array
    ) -> tuple[Array, Array]:
        # The Hessian diag(p) − ppᵀ is diag(p) on increments whose mean under p is zero.
        proba = self.link.inverse(scores)
        means = np.einsum("mkn,kn->mn", increments, proba)
        return increments - means[:, None], proba * weights
