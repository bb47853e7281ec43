"""Warnings of arguments to AutoELM's `fit` that would give a misleading model."""

from __future__ import annotations

from typing import Any

import narwhals as nw

from elmx._auto.data.duplicates import copied_share
from elmx._auto.data.problem import Problem
from elmx._utils.column_warning import warn_at_caller


def warn_of_other_order(X: Any, **arguments: Any) -> None:
    """For pandas objects that have X's index in another order, as after sorting X alone."""
    if not nw.dependencies.is_pandas_dataframe(X):
        return
    for name, given in arguments.items():
        index: Any = getattr(given, "index", None)
        if not hasattr(index, "equals") or len(index) != len(X) or X.index.equals(index):
            continue
        if index.nlevels == X.index.nlevels and X.index.is_unique and X.index.isin(index).all():
            warn_at_caller(
                UserWarning(
                    f"{name} has the same index as the table, in another order. Rows are paired by "
                    f"position: pass {name}.loc[X.index] to pair them by label, or an array if "
                    "the order is right."
                )
            )


def warn_of_copied_validation(problem: Problem) -> None:
    share = copied_share(problem.columns, problem.y, problem.structure.n_validation)
    if share > 0.5:
        warn_at_caller(
            UserWarning(
                f"{share:.0%} of the rows of X_val are also in X, so the model will overfit, and "
                "its estimated error and intervals will be too small. Leave them out of X."
            )
        )
