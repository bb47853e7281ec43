"""Scores of a model, and of the best constant prediction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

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
}


def constant_prediction(y: NDArray[Any], classify: bool) -> Any:
    """The commonest class, or the mean."""
    if not classify:
        return y.mean()
    labels, counts = np.unique(y, return_counts=True)
    return labels[counts.argmax()]


def main_error(y: NDArray[Any], predicted: Any, classify: bool) -> float:
    if classify:
        return float(np.mean(y != predicted))
    return float(np.hypot.reduce(y - predicted, initial=0) / np.sqrt(len(y)))


def regression_scores(y: NDArray[Any], predicted: NDArray[Any]) -> tuple[Scores, Scores]:
    """The model's scores, and the baseline's."""
    spread = main_error(y, y.mean(), classify=False)

    def scores(predicted: Any) -> Scores:
        rmse = main_error(y, predicted, classify=False)
        r2 = 1 - (rmse / spread) * (rmse / spread) if np.ptp(y) else None
        return {"rmse": rmse, "mae": float(np.abs(y - predicted).mean()), "r2": r2}

    return scores(predicted), scores(y.mean())


def classification_scores(
    y: NDArray[Any], predicted: NDArray[Any], classes: NDArray[Any], proba: NDArray[Any]
) -> tuple[Scores, Scores]:
    """The model's scores, and the baseline's. `y` may hold labels that are not in `classes`."""
    labels, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    has_auc = len(classes) == 2 and set(labels) == set(classes)

    def scores(predicted: Any, of_truth: NDArray[Any], of_last: NDArray[Any]) -> Scores:
        right = y == predicted
        return {
            "error_rate": float(np.mean(~right)),
            "accuracy": float(right.mean()),
            "balanced_accuracy": float(np.mean(np.bincount(codes, right) / counts)),
            "log_loss": float(0 - np.log(np.maximum(of_truth, np.finfo(float).eps)).mean()),
            "roc_auc": float(roc_auc_score(y == classes[-1], of_last)) if has_auc else None,
        }

    of_truth = (proba * (labels[:, None] == classes)[codes]).sum(axis=1)
    constant = scores(labels[counts.argmax()], counts[codes] / len(y), np.zeros(len(y)))
    return scores(predicted, of_truth, proba[:, -1]), constant
