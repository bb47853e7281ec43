"""Warnings of arguments to AutoELM's `fit` that would give a misleading model."""

from __future__ import annotations

from typing import Any

import numpy as np

from elmx._auto.data.duplicates import copied_share
from elmx._auto.data.problem import Problem
from elmx._auto.fitting.train import Training
from elmx._utils.column_warning import shown, warn_at_caller
from elmx._utils.text import quoted

_FEWEST_LATE_ROWS = 20


def warn_of_copied_validation(problem: Problem) -> None:
    share = copied_share(problem.columns, problem.y, problem.structure.n_validation)
    if share > 0.5:
        warn_at_caller(
            UserWarning(
                f"{share:.0%} of the rows of X_val are also in X, so the model will overfit, and "
                "its estimated error and intervals will be too small. Leave them out of X."
            )
        )


def warn_of_late_arrivals(training: Training, names: list[str], classes: Any) -> None:
    """A split by time has one fold, and no node is grown for what it holds out whole."""
    structure, data, model = (
        training.problem.structure,
        training.pool.folds[0],
        training.ensemble.folds[0],
    )
    if structure.time is None or structure.n_validation:
        return
    fold, found = data.fold, []
    if structure.classes is not None:
        late = np.setdiff1d(structure.classes, structure.classes[fold.rows[: fold.n_train]])
        found += [f"class {shown(classes[index])}" for index in late]
    early, held_out = data.X_binned[:, : fold.n_train], data.X_binned[:, fold.held_out]
    is_constant = np.ptp(early, axis=1) == 0
    constant = np.flatnonzero(is_constant & (model.grid.columns != training.problem.roles.time))
    n_new = np.count_nonzero(held_out[constant] != early[constant, :1], axis=1)
    features = model.grid.columns[constant[n_new >= max(_FEWEST_LATE_ROWS, fold.n_held_out / 10)]]
    columns = np.unique(model.features.sources(training.problem.sources)[features])
    found += [f"a value of {quoted(names[j])}" for j in columns[columns >= 0]]
    if found:
        warn_at_caller(
            UserWarning(
                f"Only the latest rows, which time= holds out, have {' or '.join(found[:3])}. "
                "The model learns little of that. If it matters, fit without time=."
            )
        )
