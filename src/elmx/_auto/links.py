"""Links: the maps from a model's scores to its predictions. Arrays have shape (outputs, rows)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

Array: TypeAlias = NDArray[Any]

# The exponential of anything larger overflows in float64.
LARGEST_SCORE = 700


@dataclass(frozen=True)
class Link:
    name: ClassVar[str]
    is_identity: ClassVar[bool] = False
    """Whether the prediction is the score, and so adds up over the members."""
    is_exponential: ClassVar[bool] = False
    """Whether the prediction grows without bound, as the exponential of the score."""

    def inverse(self, scores: Array) -> Array:
        """The predictions."""
        raise NotImplementedError

    def scores(self, predictions: Array) -> Array:
        """For a regression, the scores that give these predictions."""
        raise NotImplementedError

    def representable(self, y: Array) -> Array:
        """Standardised targets, moved to where float32 can hold their losses."""
        return y.clip(-1e12, 1e12)


@dataclass(frozen=True)
class IdentityLink(Link):
    name = "identity"
    is_identity = True

    def inverse(self, scores: Array) -> Array:
        return scores

    def scores(self, predictions: Array) -> Array:
        return predictions


@dataclass(frozen=True)
class LogLink(Link):
    name = "log"
    is_exponential = True

    def inverse(self, scores: Array) -> Array:
        return np.exp(scores.clip(-LARGEST_SCORE, LARGEST_SCORE))

    def scores(self, predictions: Array) -> Array:
        return np.log(predictions)

    def representable(self, y: Array) -> Array:
        y = super().representable(y)
        # A positive target must not round to zero.
        return np.where(y > 0, np.maximum(y, 1e-20), y)


@dataclass(frozen=True)
class LogitLink(Link):
    """One score, whose prediction is the probability of the second of two classes."""

    name = "logit"

    def inverse(self, scores: Array) -> Array:
        return expit(scores)


@dataclass(frozen=True)
class SoftmaxLink(Link):
    """A score and a probability for each class."""

    name = "softmax"

    def inverse(self, scores: Array) -> Array:
        return softmax(scores, axis=0)
