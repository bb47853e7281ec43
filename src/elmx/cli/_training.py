"""Build the estimator that `fit` was asked for, and fit it with a held-out score."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import elmx
from elmx.cli._messages import UserError, quoted, suggestion
from elmx.cli._model import Model
from elmx.cli._reading.examples import Examples
from elmx.cli._scores import constant_prediction, main_error
from elmx.preprocessing import TableEncoder

_HELD_OUT_SHARE = 0.2
_FEWEST_ROWS_TO_SPLIT = 10


def make_estimator(family: str, task: str, settings: Mapping[str, Any], seed: int) -> Any:
    kind = getattr(elmx, family + ("Classifier" if task == "classification" else "Regressor"))
    estimator = kind(random_state=seed, verbose=int(sys.stderr.isatty()))
    known = estimator.get_params()
    for name in settings:
        if name not in known:
            hint = suggestion(name, known)
            raise UserError(f"{kind.__name__} has no setting {quoted(name)}; {hint}")
    estimator.set_params(**settings)
    if family == "AutoELM":
        return estimator
    return make_pipeline(TableEncoder(random_state=seed), estimator)


def train(estimator: Any, examples: Examples, seed: int) -> Model:
    """Fit to all the rows. An estimator with no estimate of its own is first scored on a split."""
    X, y, classify = examples.X, examples.y, examples.task == "classification"
    if not len(TableEncoder().fit(X).source_columns_):
        raise UserError("nothing to learn from: each column is an identifier or empty")
    _fit(estimator, X, y)
    if hasattr(estimator, "estimated_error_"):
        error = float(estimator.estimated_error_)
        baseline = main_error(y, constant_prediction(y, classify), classify)
    elif len(y) >= _FEWEST_ROWS_TO_SPLIT:
        X_fit, X_held, y_fit, y_held = train_test_split(
            X, y, test_size=_HELD_OUT_SHARE, random_state=seed
        )
        error = main_error(y_held, _fit(clone(estimator), X_fit, y_fit).predict(X_held), classify)
        baseline = main_error(y_held, constant_prediction(y_fit, classify), classify)
    else:
        return Model(estimator, examples.record)
    return Model(estimator, replace(examples.record, held_out_error=error, baseline_error=baseline))


def _fit(estimator: Any, X: Any, y: Any) -> Any:
    try:
        return estimator.fit(X, y)
    except TypeError as error:
        # The table is checked by now, so the wrong type is that of a setting.
        raise UserError(f"{error} (check --set)") from None
