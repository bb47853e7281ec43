"""Fit the estimator that `fit` was asked for, with a held-out score."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline

from elmx._auto.data.folds import Structure, make_folds
from elmx._typing import Indices
from elmx._utils.scores import constant_prediction, main_error
from elmx.cli._messages import UserError
from elmx.cli._model import Model
from elmx.cli._reading.examples import Examples
from elmx.preprocessing import TableEncoder

_HELD_OUT_SHARE = 0.2
_FEWEST_ROWS_TO_SPLIT = 10


def train(estimator: Any, examples: Examples, seed: int) -> Model:
    """Fit to all the rows. An estimator with no estimate of its own is also scored on a split."""
    if isinstance(estimator, Pipeline):
        errors = _fit_pipeline(estimator, examples, seed)
    else:
        errors = _fit_auto(estimator, examples)
    if errors is None:
        return Model(estimator, examples.record)
    record = replace(examples.record, held_out_error=errors[0], baseline_error=errors[1])
    return Model(estimator, record)


def _fit_auto(estimator: Any, examples: Examples) -> tuple[float, float]:
    # By its name, a column of times can carry a trend, and one of groups is kept from the model.
    structure = {
        argument: column.name if column.name in examples.X else column
        for argument, column in (("groups", examples.groups), ("time", examples.time))
        if column is not None
    }
    _fit(estimator, examples.X, examples.y, sample_weight=examples.weights, **structure)
    return float(estimator.estimated_error_), float(estimator.baseline_error_)


def _fit_pipeline(pipeline: Pipeline, examples: Examples, seed: int) -> tuple[float, float] | None:
    X, y, weights = examples.X, examples.y, examples.weights
    if not len(TableEncoder().fit(X).source_columns_):
        raise UserError("nothing to learn from: each column is an identifier or empty")

    def weights_of(rows: Any) -> Any:
        return None if weights is None else weights[rows]

    def fit(model: Pipeline, rows: Any) -> Any:
        by_step = {f"{name}__sample_weight": weights_of(rows) for name, _ in model.steps}
        return _fit(model, X.iloc[rows], y[rows], **by_step)

    split, classify = _split(examples, seed), examples.task == "classification"
    fit(pipeline, slice(None))
    if split is None:
        return None
    fitted, held_out = split
    predicted = fit(clone(pipeline), fitted).predict(X.iloc[held_out])
    constant = constant_prediction(y[fitted], classify, weights_of(fitted))
    return (
        main_error(y[held_out], predicted, classify, weights_of(held_out)),
        main_error(y[held_out], constant, classify, weights_of(held_out)),
    )


def _split(examples: Examples, seed: int) -> tuple[Indices, Indices] | None:
    """The rows to fit and those to hold out. With groups or time, they are chosen as by AutoELM."""
    weights = np.ones(len(examples.y)) if examples.weights is None else examples.weights
    rows = np.flatnonzero(weights)
    if len(rows) < _FEWEST_ROWS_TO_SPLIT:
        return None
    groups, time = examples.groups, examples.time
    if groups is None and time is None:
        fitted, held_out = train_test_split(rows, test_size=_HELD_OUT_SHARE, random_state=seed)
        return fitted, held_out
    structure = Structure(
        groups=None
        if groups is None
        else groups.iloc[rows].astype(object).factorize(use_na_sentinel=False)[0],
        time=None if time is None else time.to_numpy()[rows].astype(np.float64),
    )
    fold = make_folds(structure, len(rows), 1, np.random.default_rng(seed))[0]
    return rows[fold.rows[: fold.n_train]], rows[fold.rows[fold.held_out]]


def _fit(estimator: Any, X: Any, y: Any, **options: Any) -> Any:
    try:
        return estimator.fit(X, y, **options)
    except TypeError as error:
        # The table is checked by now, so the wrong type is that of a setting.
        raise UserError(f"{error} (check --set)") from None
