"""The losses that AutoELM minimises.

Targets and scores have shape (outputs, rows). A score is a prediction before the inverse link.
Two classes have one output, and more have one each.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax, xlogy

from elmx._typing import Floats

Array: TypeAlias = NDArray[Any]

# Keeps exp finite in float32, and its products from becoming subnormal, which is slow.
_LARGEST_EXPONENT = 30.0
_LEAST_PROBABILITY = 1e-6
_SCALE_ROWS = 256
_WILD = 4.0


def _exp(scores: Array) -> Array:
    return np.exp(scores.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))


def capped(sizes: Array) -> Array:
    """With the few that are far larger than the rest of their line cut down."""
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
    """The identity link and the mean as the baseline, unless a subclass says otherwise."""

    link: ClassVar[str] = "identity"
    robust: ClassVar[bool] = False
    """Whether a wild target has a bounded pull."""
    precision: ClassVar[float] = 1.0
    """How small a node's weight is expected to be. It scales the ridge penalties."""

    @property
    def degree(self) -> float:
        """Multiplying the targets and predictions by c multiplies the loss by c to this power."""
        return 2.0

    def inverse_link(self, scores: Array) -> Array:
        return scores

    def baseline(self, y: Array, weights: Array) -> Floats:
        """The best constant score for each output."""
        return np.average(np.asarray(y, np.float64), axis=1, weights=weights)

    def value(self, y: Array, scores: Array) -> Array:
        """Each row's loss, summed over the outputs."""
        raise NotImplementedError

    def gradient(self, y: Array, scores: Array) -> Array:
        raise NotImplementedError

    def hessian(self, y: Array, scores: Array, gradient: Array) -> Array:
        """The diagonal, or a single line if all outputs share it. `gradient` saves work."""
        raise NotImplementedError

    def derivatives(self, y: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
        """The weighted gradient and Hessian."""
        gradient = self.gradient(y, scores)
        return gradient * weights, self.hessian(y, scores, gradient) * weights

    def bulk(self, values: Array) -> float:
        """The sum of the rows' losses, against which a gain counts as large or small.

        A robust fit does not try to lower the loss of a wild target, so that is capped.
        """
        return float((capped(values) if self.robust else values).sum(dtype=np.float64))

    def mean(self, y: Array, scores: Array, weights: Array) -> float:
        total = np.multiply(self.value(y, scores), weights, dtype=np.float64).sum()
        return float(total / weights.sum(dtype=np.float64))


@dataclass(frozen=True)
class SquaredError(Loss):
    """Half the squared residual."""

    def value(self, y: Array, scores: Array) -> Array:
        return 0.5 * np.square(scores - y).sum(axis=0)

    def gradient(self, y: Array, scores: Array) -> Array:
        return scores - y

    def hessian(self, y: Array, scores: Array, gradient: Array) -> Array:
        return np.ones_like(gradient[:1])


@dataclass(frozen=True)
class Huber(Loss):
    """Half the squared residual up to `delta`, and linear beyond."""

    delta: float = 1.0
    robust = True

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


@dataclass(frozen=True)
class Pinball(Loss):
    """The loss that `quantile` minimises. At 0.5 it is half the absolute error."""

    quantile: float = 0.5
    robust = True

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
        # The weights of IRLS. With this floor they average about the residuals' density at 0.
        sizes = np.abs(scores - y)
        some = np.sort(sizes[:, :_SCALE_ROWS])
        typical = some[:, [some.shape[1] // 2]] + 0.1 * some[:, [some.shape[1] * 9 // 10]]
        return 2 * self.quantile * (1 - self.quantile) / np.maximum(sizes, 0.4 * typical + 1e-4)


@dataclass(frozen=True)
class Tweedie(Loss):
    """Half the deviance, with a log link. A `power` of 1 is Poisson's, and 2 is the gamma's."""

    power: float = 1.5
    link = "log"
    precision = 0.5

    @property
    def degree(self) -> float:
        return 2 - self.power

    def inverse_link(self, scores: Array) -> Array:
        return np.exp(scores.clip(-700, 700))

    def baseline(self, y: Array, weights: Array) -> Floats:
        return np.log(np.maximum(super().baseline(y, weights), 1e-9))

    def value(self, y: Array, scores: Array) -> Array:
        a, b = 1 - self.power, 2 - self.power
        if a == 0:
            return (xlogy(y, y) - y * (scores + 1) + _exp(scores)).sum(axis=0)
        if b == 0:
            return (scores - np.log(y) + y * _exp(-scores) - 1).sum(axis=0)
        return (y**b / (a * b) - y * _exp(a * scores) / a + _exp(b * scores) / b).sum(axis=0)

    def gradient(self, y: Array, scores: Array) -> Array:
        return _exp((2 - self.power) * scores) - y * _exp((1 - self.power) * scores)

    def hessian(self, y: Array, scores: Array, gradient: Array) -> Array:
        return _exp((2 - self.power) * scores) + (1 - self.power) * gradient


@dataclass(frozen=True)
class BinaryLogLoss(Loss):
    """The target is 1 for the second class, and the score its logit."""

    link = "logit"
    precision = 0.15

    @property
    def degree(self) -> float:
        return 0.0

    def inverse_link(self, scores: Array) -> Array:
        return expit(scores)

    def baseline(self, y: Array, weights: Array) -> Floats:
        proba = super().baseline(y, weights).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.log(proba / (1 - proba))

    def value(self, y: Array, scores: Array) -> Array:
        return (np.maximum(scores, 0) - y * scores + np.log(1 + _exp(-np.abs(scores))))[0]

    def gradient(self, y: Array, scores: Array) -> Array:
        return 1 / (1 + _exp(-scores)) - y

    def hessian(self, y: Array, scores: Array, gradient: Array) -> Array:
        proba = gradient + y
        return np.maximum(proba * (1 - proba), _LEAST_PROBABILITY)


@dataclass(frozen=True)
class MultinomialLogLoss(BinaryLogLoss):
    """The targets are one-hot."""

    link = "softmax"

    def inverse_link(self, scores: Array) -> Array:
        return softmax(scores, axis=0)

    def baseline(self, y: Array, weights: Array) -> Floats:
        return np.log(np.maximum(Loss.baseline(self, y, weights), _LEAST_PROBABILITY))

    def value(self, y: Array, scores: Array) -> Array:
        lowered = scores - scores.max(axis=0)
        return np.log(_exp(lowered).sum(axis=0)) - (y * lowered).sum(axis=0)

    def gradient(self, y: Array, scores: Array) -> Array:
        odds = _exp(scores - scores.max(axis=0))
        return odds / odds.sum(axis=0) - y
