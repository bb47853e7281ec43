"""Scores of a model, and of the best constant prediction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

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


def fitted_losses(model: Any, X: Any, y: Floats, weights: Floats | None) -> tuple[float, float]:
    """An AutoELM regressor's own loss on these rows, and that of the best constant for them."""
    row_weights = np.ones(len(y)) if weights is None else weights
    return model.error(X, y, weights), model._model.constant_error(y[None], row_weights)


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
    has_auc = len(classes) == 2 and set(labels[totals > 0]) == set(classes)

    def scores(predicted: Any, of_truth: NDArray[Any], of_last: NDArray[Any]) -> Scores:
        right, surprise = y == predicted, 0 - np.log(np.maximum(of_truth, np.finfo(float).eps))
        recalls = np.bincount(codes, right * weights)[totals > 0] / totals[totals > 0]
        auc = roc_auc_score(y == classes[-1], of_last, sample_weight=weights) if has_auc else None
        return {
            "error_rate": float(np.average(~right, weights=weights)),
            "accuracy": float(np.average(right, weights=weights)),
            "balanced_accuracy": float(recalls.mean()),
            "log_loss": float(np.average(surprise, weights=weights)),
            "roc_auc": None if auc is None else float(auc),
        }

    of_truth = (proba * (labels[:, None] == classes)[codes]).sum(axis=1)
    constant = scores(labels[totals.argmax()], totals[codes] / totals.sum(), np.zeros(len(y)))
    return scores(predicted, of_truth, proba[:, -1]), constant
