"""The usual metrics of the held-out rows, and the threshold that suits one of them."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from elmx._typing import Floats
from elmx._utils.scores import Scores, classification_scores, regression_scores

# scikit-learn's names, where ours are shorter.
_METRIC_NAMES = {"rmse": "root_mean_squared_error", "mae": "mean_absolute_error"}
_N_THRESHOLDS = 64


@dataclass(frozen=True)
class Score:
    """A metric's value for the model, and for the best constant prediction."""

    name: str
    value: float
    baseline: float


def _listed(by_output: list[tuple[Scores, Scores]]) -> tuple[Score, ...]:
    """The means over the outputs, of the metrics that these rows define."""
    scores = []
    for name in by_output[0][0]:
        pairs = np.array([(own[name], constant[name]) for own, constant in by_output], np.float64)
        value, baseline = (pairs / len(pairs)).sum(axis=0).tolist()
        if name != "error_rate" and math.isfinite(value) and math.isfinite(baseline):
            scores.append(Score(_METRIC_NAMES.get(name, name), value, baseline))
    return tuple(scores)


def target_scores(y: Floats, predictions: Floats, weights: Floats) -> tuple[Score, ...]:
    """For arrays of shape (outputs, rows)."""
    with np.errstate(over="ignore", invalid="ignore"):
        pairs = zip(y, predictions, strict=True)
        return _listed([regression_scores(own, predicted, weights) for own, predicted in pairs])


def probabilities(predictions: Floats, n_classes: int) -> Floats:
    """Of shape (rows, classes), from the model's predictions, which have one line for two."""
    if n_classes == 2:
        predictions = np.concatenate([1 - predictions, predictions])
    return predictions.T


def class_scores(
    labels: np.ndarray, predicted: np.ndarray, proba: Floats, weights: Floats
) -> tuple[Score, ...]:
    """The classes are numbers, and `proba` has shape (rows, classes)."""
    classes = np.arange(proba.shape[1])
    return _listed([classification_scores(labels, predicted, classes, proba, weights)])


class _Decisions(ClassifierMixin, BaseEstimator):
    """What a scorer takes for a classifier. Its X is the predictions themselves."""

    classes_ = np.arange(2)

    def predict(self, X: Any) -> Any:
        return X


def _rated(metric: str, labels: np.ndarray, predicted: np.ndarray, weights: Floats) -> float:
    with warnings.catch_warnings(action="ignore"):
        score = get_scorer(metric)(_Decisions(), predicted, labels, sample_weight=weights)
    return float(np.nan_to_num(score, nan=-np.inf))


def check_threshold_metric(metric: str) -> None:
    try:
        _rated(metric, np.arange(2), np.arange(2), np.ones(2))
    except (AttributeError, TypeError, ValueError):
        raise ValueError(
            "threshold must be a probability, or scikit-learn's name of a metric of predicted "
            f'classes, such as "f1" or "balanced_accuracy"; got {metric!r}.'
        ) from None


def best_threshold(metric: str, labels: np.ndarray, proba: Floats, weights: Floats) -> float:
    """Tried between the probabilities of all the rows, and more finely among the rarer class's."""
    rarer = proba[labels == np.bincount(labels, minlength=2).argmin()]
    levels = np.linspace(0, 1, _N_THRESHOLDS)
    marks = np.unique([np.quantile(own, levels) for own in (proba, rarer) if len(own)])
    # The usual threshold comes first, so that it wins a tie.
    tried = np.append(0.5, (marks[1:] + marks[:-1]) / 2)
    scores = [_rated(metric, labels, 1 * (proba > own), weights) for own in tried]
    return float(tried[np.argmax(scores)])
