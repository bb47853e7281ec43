"""Warnings of arguments to AutoELM's `fit` that would give a misleading model."""

from __future__ import annotations

from elmx._auto.data.duplicates import copied_share
from elmx._auto.data.problem import Problem
from elmx._utils.column_warning import warn_at_caller


def warn_of_copied_validation(problem: Problem) -> None:
    share = copied_share(problem.columns, problem.y, problem.structure.n_validation)
    if share > 0.5:
        warn_at_caller(
            UserWarning(
                f"{share:.0%} of the rows of X_val are also in X, so the model will overfit, and "
                "its estimated error and intervals will be too small. Leave them out of X."
            )
        )
