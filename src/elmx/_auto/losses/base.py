"""What the engine asks of a loss.

Targets and scores have shape (outputs, rows), and weights (rows,). A score is a prediction before
the inverse link. The engine's targets are standardised, so their spread is about 1.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from elmx._auto.links import Array, IdentityLink, Link
from elmx._typing import Float32Array, Floats, Indices

# Keeps exp finite in float32, and its products from becoming subnormal, which is slow.
_LARGEST_EXPONENT = 30.0
# A size is wild if it is this many times the 90th percentile.
_WILD = 4.0


def bounded_exp(scores: Array) -> Array:
    return np.exp(scores.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))


def capped(sizes: Array) -> Array:
    """With the few that are far larger than the rest of their output's cut down."""
    usual = np.quantile(sizes, 0.9, axis=-1, keepdims=True)
    return np.minimum(sizes, np.where(usual > 0, _WILD * usual, np.inf))


def weighted_quantile(values: Array, level: float, weights: Array) -> Floats:
    """One for each output."""
    return np.quantile(
        np.asarray(values, np.float64),
        level,
        axis=1,
        weights=weights.astype(np.float64),
        method="inverted_cdf",
    )


@dataclass(frozen=True)
class Loss:
    """A subclass gives `error_name`, `value`, `gradient` and `hessian`. The rest has defaults.

    Its fields are floats. They are saved with the model, and `__post_init__` checks them.
    """

    error_name: ClassVar[str]
    """What `reported_error` measures, in words."""
    link: ClassVar[Link] = IdentityLink()
    parameter: ClassVar[str | None] = None
    """The field, if any, that the regressor's parameter of the same name sets."""
    parameter_below: ClassVar[float] = math.inf
    """That parameter is a positive number below this."""
    is_for_classes: ClassVar[bool] = False
    is_quadratic: ClassVar[bool] = False
    """Whether one Newton step reaches the optimum."""
    is_robust: ClassVar[bool] = False
    """Whether a wild target has a bounded pull."""
    has_dispersion: ClassVar[bool] = True
    """Whether the noise variance must be estimated. A likelihood of classes fixes it at 1."""
    allows_least_squares: ClassVar[bool] = False
    """Whether a least-squares fit of the targets themselves estimates the prediction."""
    precision: ClassVar[float] = 1.0
    """How small a node's weight is expected to be. It scales the ridge penalties."""
    blend_spreads: ClassVar[tuple[float, float]] = (0.3, 0.1)
    """The prior's standard deviations for one weight of the blend, and for their sum."""
    error_factor: ClassVar[float] = 1.0
    """The usual metric over `value`."""

    # ---- The loss and its derivatives

    def value(self, y: Array, scores: Array) -> Array:
        """Each row's loss, summed over the outputs."""
        raise NotImplementedError

    def gradient(self, y: Array, scores: Array) -> Array:
        raise NotImplementedError

    def hessian(self, y: Array, scores: Array, gradient: Array) -> Array:
        """The diagonal, or one line if all the outputs share it. `gradient` saves work."""
        raise NotImplementedError

    def baseline(self, y: Array, weights: Array) -> Floats:
        """The best constant score for each output."""
        return np.average(np.asarray(y, np.float64), axis=1, weights=weights)

    def derivatives(self, y: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
        """The weighted gradient and Hessian."""
        gradient = self.gradient(y, scores)
        return gradient * weights, self.hessian(y, scores, gradient) * weights

    def write_derivatives(
        self,
        y: Float32Array,
        scores: Float32Array,
        weights: Float32Array,
        rows: slice,
        gradients_out: Float32Array,
        hessians_out: Float32Array | None,
    ) -> None:
        """Put `derivatives` of some rows into arrays that cover them all."""
        y, scores, weights = y[:, rows], scores[:, rows], weights[rows]
        if hessians_out is None:
            np.multiply(self.gradient(y, scores), weights, out=gradients_out[:, rows])
        else:
            gradients_out[:, rows], hessians_out[:, rows] = self.derivatives(y, scores, weights)

    def diagonal_curvature(
        self, increments: Array, scores: Array, hessians: Array, weights: Array
    ) -> tuple[Array, Array]:
        """Increments and diagonal Hessians whose quadratic form is that of the full Hessian.

        `increments` are changes of the scores, of shape (candidates, outputs, rows).
        """
        return increments, hessians

    def mean(self, y: Array, scores: Array, weights: Array) -> float:
        total = np.multiply(self.value(y, scores), weights, dtype=np.float64).sum()
        return float(total / weights.sum(dtype=np.float64))

    def capped_total(self, values: Array) -> float:
        """The sum of the rows' losses, against which a gain counts as large or small.

        A robust fit does not try to lower the loss of a wild target, so that is capped.
        """
        if self.is_robust:
            values = capped(values)
        return float(values.sum(dtype=np.float64))

    # ---- The targets

    def check_targets(self, y: Floats, weights: Floats, is_training: bool) -> None:
        """Raise a `ValueError` for targets that the loss cannot take, in their own units."""

    def standardisation(self, y: Array, weights: Floats) -> tuple[Floats, Floats]:
        """A centre and a scale for each output."""
        center = self._center(y)
        # In units of the largest deviation, squares neither overflow nor vanish.
        deviations = y - center[:, None]
        largest = np.abs(deviations).max(axis=1)
        reach = np.where(largest > 0, largest, 1)
        spread = self._spread(deviations / reach[:, None], weights)
        return center, reach * np.where(spread > 0, spread, 1)

    def _center(self, y: Array) -> Floats:
        return np.median(y, axis=1)

    def _spread(self, deviations: Array, weights: Floats) -> Floats:
        if not self.is_robust:
            return deviations.std(axis=1)
        sizes = np.abs(deviations)
        return np.array([1.5 * np.median(own[own > 0]) if own.any() else 1 for own in sizes])

    # ---- What a fit settles

    def with_log_link(self, y: Array, is_forecast: bool) -> Loss | None:
        """A loss with a log link that estimates the same thing, if these targets call for a try."""
        return None

    def is_better(self, y: Array, own: Array, others: Array, weights: Array) -> bool:
        """For such a loss, whether its predictions beat those without the link, all unscaled."""
        raise NotImplementedError

    def pilot_loss(self) -> Loss | None:
        """For a loss that needs a first fit to settle its fields, the loss of that fit."""
        return None

    def settled(self, residuals: Array) -> Loss:
        """This loss, given the training residuals of the fit by `pilot_loss`."""
        return self

    def intercept_shift(self, y: Array, scores: Array, weights: Array) -> Floats:
        """What to add to the blend's intercept, given its scores for the held-out rows."""
        return np.zeros(len(y))

    def labels(self, outputs: Array, threshold: float) -> Indices:
        """For classes, each row's. A single output gives the second of two above `threshold`."""
        return outputs.argmax(axis=0)

    def sharpness(self, n_outputs: int) -> float:
        """For `class_scores`, if least-squares estimates are not scores as they stand."""
        return 0.0

    # ---- The error that users see

    @property
    def level(self) -> float:
        """About which quantile of the target the prediction is."""
        return 0.5

    @property
    def degree(self) -> float:
        """Multiplying the targets and predictions by c multiplies the loss by c to this power."""
        return 2.0

    def reported_error(self, y: Array, scores: Array, weights: Array, scale: Floats) -> float:
        """The mean over the outputs, in the targets' own units. `scale` standardised them."""
        mean = self._relative_mean(y, scores, weights, scale)
        return self.error_factor * mean * float(scale.max() ** self.degree)

    def progress_error(self, y: Array, scores: Array, weights: Array, scale: Floats) -> float:
        """What the progress bar shows. It falls whenever the fit improves."""
        return self.reported_error(y, scores, weights, scale)

    def _relative_mean(self, y: Array, scores: Array, weights: Array, scale: Floats) -> float:
        """In units of the largest output, so that a square cannot overflow."""
        y, scores = np.asarray(y, np.float64), np.asarray(scores, np.float64)
        means = [self.mean(y[[k]], scores[[k]], weights) for k in range(len(y))]
        relative = np.array(means) * (scale / scale.max()) ** self.degree
        return max(float(relative.mean()), 0)
