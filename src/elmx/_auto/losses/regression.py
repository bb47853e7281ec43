"""Losses for numeric targets."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.special import xlogy

from elmx._auto.links import Array, LogLink
from elmx._auto.losses.base import Loss, bounded_exp, weighted_quantile
from elmx._typing import Floats

# So many rows measure the typical size of a residual.
_SCALE_ROWS = 256
# Huber's threshold in standard deviations, and a normal variable's deviation over its median size.
_HUBER_DEVIATIONS = 1.345
_DEVIATION_PER_MEDIAN = 1.4826
# With this many held-out rows, their quantile is trusted by half.
_SHIFT_ROWS = 500


def _are_amounts(y: Array, least_share: float) -> bool:
    """Whether no target is negative, and more than this share of each output's are positive."""
    return bool((y >= 0).all() and ((y > 0).mean(axis=1) > least_share).all())


@dataclass(frozen=True)
class SquaredError(Loss):
    """Half the squared residual."""

    error_name = "root mean squared error"
    is_quadratic = True
    allows_least_squares = True

    def value(self, y: Array, scores: Array) -> Array:
        return 0.5 * np.square(scores - y).sum(axis=0)

    def gradient(self, y: Array, scores: Array) -> Array:
        return scores - y

    def hessian(self, y: Array, scores: Array, gradient: Array) -> Array:
        return np.ones_like(gradient[:1])

    def reported_error(self, y: Array, scores: Array, weights: Array, scale: Floats) -> float:
        mean = self._relative_mean(y, scores, weights, scale)
        return math.sqrt(2 * mean) * float(scale.max())

    def with_log_link(self, y: Array, is_forecast: bool) -> Loss | None:
        return LogLinkMean() if is_forecast and _are_amounts(y, 0.05) else None


@dataclass(frozen=True)
class Pinball(Loss):
    """The loss that `quantile` minimises."""

    quantile: float = 0.5
    error_name = "mean pinball loss"
    parameter: ClassVar[str | None] = "quantile"
    parameter_below = 1
    is_robust = True

    def __post_init__(self) -> None:
        if not 0 < self.quantile < 1:
            raise ValueError(f"quantile must be between 0 and 1; got {self.quantile!r}.")

    @property
    def level(self) -> float:
        return self.quantile

    @property
    def degree(self) -> float:
        return 1.0

    def baseline(self, y: Array, weights: Array) -> Floats:
        return weighted_quantile(y, self.quantile, weights)

    def value(self, y: Array, scores: Array) -> Array:
        return ((scores - y) * self.gradient(y, scores)).sum(axis=0)

    def gradient(self, y: Array, scores: Array) -> Array:
        return 0.5 * np.sign(scores - y) + (0.5 - self.quantile)

    def hessian(self, y: Array, scores: Array, gradient: Array) -> Array:
        return self._densities(np.abs(scores - y), np.ones(y.shape[1]))

    def derivatives(self, y: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
        densities = self._densities(np.abs(scores - y), weights)
        return self.gradient(y, scores) * weights, densities * weights

    def _densities(self, sizes: Array, weights: Array) -> Array:
        """The weights of IRLS. With this floor they average about the residuals' density at 0."""
        order = np.argsort(sizes[:, :_SCALE_ROWS])
        running = weights[order].cumsum(axis=1, dtype=np.float64)

        def weighted_size(share: float) -> Array:
            rank = (running < share * running[:, -1:]).sum(axis=1, keepdims=True)
            return np.take_along_axis(sizes, np.take_along_axis(order, rank, 1), 1)

        floor = 0.4 * (weighted_size(0.5) + 0.1 * weighted_size(0.9)) + 1e-4
        return 2 * self.quantile * (1 - self.quantile) / np.maximum(sizes, floor)

    def with_log_link(self, y: Array, is_forecast: bool) -> Loss | None:
        # Where the quantile itself is 0, a logarithm has nothing to fit.
        if not _are_amounts(y, 1 - self.quantile / 2):
            return None
        return LogLinkQuantile(self.quantile)

    def intercept_shift(self, y: Array, scores: Array, weights: Array) -> Floats:
        # Averaging quantiles, and fitting them closely, both move their coverage. The held-out
        # residuals are wider than the final model will leave, so the whole shift would overshoot.
        shift = weighted_quantile(y - scores, self.quantile, weights)
        return 0.5 * shift * len(weights) / (len(weights) + _SHIFT_ROWS)


@dataclass(frozen=True)
class AbsoluteError(Pinball):
    """Half the absolute residual."""

    quantile: float = field(default=0.5, init=False)
    error_name = "mean absolute error"
    parameter = None
    error_factor = 2.0

    def with_log_link(self, y: Array, is_forecast: bool) -> Loss | None:
        return super().with_log_link(y, is_forecast) and LogLinkMedian()


@dataclass(frozen=True)
class Huber(Loss):
    """Half the squared residual up to `delta`, and linear beyond."""

    delta: float = 1.0
    error_name = "mean Huber loss"
    is_robust = True

    def __post_init__(self) -> None:
        if not self.delta > 0:
            raise ValueError(f"delta must be positive; got {self.delta!r}.")

    def baseline(self, y: Array, weights: Array) -> Floats:
        center = weighted_quantile(y, 0.5, weights)
        for _ in range(20):
            pulls = weights / np.maximum(np.abs(y - center[:, None]), self.delta)
            center = (pulls * y).sum(axis=1) / pulls.sum(axis=1)
        return center

    def value(self, y: Array, scores: Array) -> Array:
        sizes = np.abs(scores - y)
        inner = np.minimum(sizes, self.delta)
        return (inner * (sizes - 0.5 * inner)).sum(axis=0)

    def gradient(self, y: Array, scores: Array) -> Array:
        return (scores - y).clip(-self.delta, self.delta)

    def hessian(self, y: Array, scores: Array, gradient: Array) -> Array:
        # The weights of IRLS. The true Hessian is 0 beyond delta, where a step would have no bound.
        return self.delta / np.maximum(np.abs(scores - y), self.delta)

    def pilot_loss(self) -> Loss:
        return AbsoluteError()

    def settled(self, residuals: Array) -> Loss:
        median_size = float(np.median(np.abs(residuals)))
        return Huber(max(_HUBER_DEVIATIONS * _DEVIATION_PER_MEDIAN * median_size, 0.01))


@dataclass(frozen=True)
class Tweedie(Loss):
    """Half the deviance, with a log link. A `power` of 1 is Poisson's, and 2 is the gamma's."""

    power: float = 1.5
    error_name = "mean Tweedie deviance"
    link = LogLink()
    parameter: ClassVar[str | None] = "power"
    precision = 0.5
    error_factor = 2.0

    def __post_init__(self) -> None:
        if not 1 <= self.power <= 2:
            raise ValueError(f"power must be from 1 to 2; got {self.power!r}.")

    @property
    def degree(self) -> float:
        return 2 - self.power

    def baseline(self, y: Array, weights: Array) -> Floats:
        return np.log(np.maximum(super().baseline(y, weights), 1e-9))

    def value(self, y: Array, scores: Array) -> Array:
        a, b = 1 - self.power, 2 - self.power
        if a == 0:
            values = xlogy(y, y) - y * (scores + 1) + bounded_exp(scores)
        elif b == 0:
            values = scores - np.log(y) + y * bounded_exp(-scores) - 1
        else:
            values = y**b / (a * b) - y * bounded_exp(a * scores) / a + bounded_exp(b * scores) / b
        return values.sum(axis=0)

    def gradient(self, y: Array, scores: Array) -> Array:
        return bounded_exp((2 - self.power) * scores) - y * bounded_exp((1 - self.power) * scores)

    def hessian(self, y: Array, scores: Array, gradient: Array) -> Array:
        return bounded_exp((2 - self.power) * scores) + (1 - self.power) * gradient

    def check_targets(self, y: Floats, weights: Floats, is_training: bool) -> None:
        name = {1.0: "Poisson", 2.0: "gamma"}.get(self.power, "Tweedie")
        if self.power == 2:
            is_outside, needed = y <= 0, "positive targets"
        else:
            is_outside, needed = y < 0, "targets that are not negative"
        faults = np.argwhere((is_outside & (weights > 0)).T)
        if len(faults):
            row, output = faults[0]
            message = (
                f"The {name} loss needs {needed}, but y is {y[output, row]:g} "
                f"in row {row} (counting from 0)."
            )
            if y[output, row] == 0:
                message += ' Use loss="tweedie" for amounts that can be zero.'
            raise ValueError(message)
        if is_training and not (y @ weights).all():
            raise ValueError(
                f"The {name} loss needs a positive target, but y is zero in every row."
            )

    def _center(self, y: Array) -> Floats:
        return np.zeros(len(y))

    def _spread(self, deviations: Array, weights: Floats) -> Floats:
        return np.average(np.abs(deviations), axis=1, weights=weights)


@dataclass(frozen=True)
class Poisson(Tweedie):
    power: float = field(default=1.0, init=False)
    error_name = "mean Poisson deviance"
    parameter = None


@dataclass(frozen=True)
class Gamma(Tweedie):
    power: float = field(default=2.0, init=False)
    error_name = "mean gamma deviance"
    parameter = None


@dataclass(frozen=True)
class LogLinkMean(Poisson):
    """Estimates the mean, as the squared error does, and reports that error."""

    error_name = SquaredError.error_name

    def check_targets(self, y: Floats, weights: Floats, is_training: bool) -> None:
        """Any target can be scored."""

    def reported_error(self, y: Array, scores: Array, weights: Array, scale: Floats) -> float:
        predictions = self.link.inverse(np.asarray(scores, np.float64))
        return SquaredError().reported_error(y, predictions, weights, scale)

    def is_better(self, y: Array, own: Array, others: Array, weights: Array) -> bool:
        # By squares alone, the largest series would decide. So each error is set against its
        # row's size, as Poisson's variance does.
        size = y.mean(axis=1, keepdims=True) + 1e-300
        variances = (own + others) / (2 * size) + 0.02
        squares = np.square((np.array([own, others]) - y) / size) * weights / variances
        return bool(squares[0].sum() < squares[1].sum())


@dataclass(frozen=True)
class LogLinkQuantile(Pinball):
    """The same loss, of the exponential of the score."""

    link = LogLink()
    parameter = None

    def baseline(self, y: Array, weights: Array) -> Floats:
        return np.log(np.maximum(super().baseline(y, weights), 1e-9))

    def value(self, y: Array, scores: Array) -> Array:
        return Pinball(self.quantile).value(y, bounded_exp(scores))

    def gradient(self, y: Array, scores: Array) -> Array:
        predictions = bounded_exp(scores)
        return super().gradient(y, predictions) * predictions

    def hessian(self, y: Array, scores: Array, gradient: Array) -> Array:
        return self.derivatives(y, scores, np.ones(y.shape[1]))[1]

    def derivatives(self, y: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
        predictions = bounded_exp(scores)
        relative_sizes = np.abs(np.log(np.maximum(y / predictions, 0.05)))
        densities = self._densities(relative_sizes, weights)
        return self.gradient(y, scores) * weights, densities * predictions * weights

    def intercept_shift(self, y: Array, scores: Array, weights: Array) -> Floats:
        return super().intercept_shift(np.log(np.maximum(y, 1e-20)), scores, weights).clip(-1, 1)

    def is_better(self, y: Array, own: Array, others: Array, weights: Array) -> bool:
        plain = Pinball(self.quantile)
        return plain.mean(y, own, weights) < plain.mean(y, others, weights)

    def _center(self, y: Array) -> Floats:
        return np.zeros(len(y))


@dataclass(frozen=True)
class LogLinkMedian(LogLinkQuantile):
    quantile: float = field(default=0.5, init=False)
    error_name = AbsoluteError.error_name
    error_factor = AbsoluteError.error_factor
