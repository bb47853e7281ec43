"""Scores of a model, and of the best constant prediction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from elmx._typing import Floats

Scores = dict[str, float | None]

SCORE_NAMES = {
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "r2": "R squared",
    "error_rate": "share misclassified",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "roc_auc": "area under the ROC curve",
    "average_precision": "average precision",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1 score",
}


def constant_prediction(y: NDArray[Any], classify: bool, weights: Floats | None) -> Any:
    """The commonest class, or the mean."""
    if not classify:
        return np.average(y, weights=weights)
    labels, codes = np.unique(y, return_inverse=True)
    return labels[np.bincount(codes, weights).argmax()]


def main_error(y: NDArray[Any], predicted: Any, classify: bool, weights: Floats | None) -> float:
    if classify:
        return float(np.average(y != predicted, weights=weights))
    shares = 1 / len(y) if weights is None else weights / weights.sum()
    return float(np.hypot.reduce((y - predicted) * np.sqrt(shares), initial=0))


def regression_scores(
    y: NDArray[Any], predicted: NDArray[Any], weights: Floats | None
) -> tuple[Scores, Scores]:
    """The model's scores, and the baseline's."""
    mean = constant_prediction(y, False, weights)
    spread = main_error(y, mean, False, weights)

    def scores(predicted: Any) -> Scores:
        rmse = main_error(y, predicted, False, weights)
        r2 = 1 - (rmse / spread) * (rmse / spread) if np.ptp(y) and spread else None
        mae = float(np.average(np.abs(y - predicted), weights=weights))
        return {"rmse": rmse, "mae": mae, "r2": r2}

    return scores(predicted), scores(mean)


def _decision_scores(occurs: NDArray[Any], is_predicted: Any, weights: Floats) -> Scores:
    """For the second of two classes. Its precision is 0 if it is never predicted."""
    hits, actual = weights @ (occurs & is_predicted), weights @ occurs
    claimed = (weights * is_predicted).sum()
    return {
        "precision": float(hits / (claimed or 1)),
        "recall": float(hits / actual),
        "f1": float(2 * hits / (actual + claimed)),
    }


def classification_scores(
    y: NDArray[Any],
    predicted: NDArray[Any],
    classes: NDArray[Any],
    proba: NDArray[Any],
    weights: Floats | None,
) -> tuple[Scores, Scores]:
    """The model's scores, and the baseline's. `y` may hold labels that are not in `classes`."""
    labels, codes = np.unique(y, return_inverse=True)
    weights = np.ones(len(y)) if weights is None else weights
    totals = np.bincount(codes, weights)
    has_two_classes = len(classes) == 2 and set(labels[totals > 0]) == set(classes)

    def scores(predicted: Any, of_truth: NDArray[Any]) -> Scores:
        right, surprise = y == predicted, 0 - np.log(np.maximum(of_truth, np.finfo(float).eps))
        recalls = np.bincount(codes, right * weights)[totals > 0] / totals[totals > 0]
        found: Scores = {
            "error_rate": float(np.average(~right, weights=weights)),
            "accuracy": float(np.average(right, weights=weights)),
            "balanced_accuracy": float(recalls.mean()),
            "log_loss": float(np.average(surprise, weights=weights)),
            "roc_auc": None,
        }
        if has_two_classes:
            found |= _decision_scores(y == classes[-1], predicted == classes[-1], weights)
        return found

    own = scores(predicted, (proba * (labels[:, None] == classes)[codes]).sum(axis=1))
    constant = scores(labels[totals.argmax()], totals[codes] / totals.sum())
    if has_two_classes:
        occurs = y == classes[-1]
        own["roc_auc"] = float(roc_auc_score(occurs, proba[:, -1], sample_weight=weights))
        precision = average_precision_score(occurs, proba[:, -1], sample_weight=weights)
        own["average_precision"] = float(precision)
        constant["roc_auc"] = 0.5
        constant["average_precision"] = float(np.average(occurs, weights=weights))
    return own, constant
