"""Holds a frame to the column names that it had in fit."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data


def is_instance(value: Any, module: str, name: str) -> bool:
    """`isinstance` for a class of an optional library, which this does not import."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def validate_columns(estimator: Any, X: Any, *, reset: bool, **array_checks: Any) -> Any:
    """scikit-learn's `validate_data`. The cells are checked only if `array_checks` are given.

    Its older releases see no names in a Polars 2 frame, and would use the columns by position.
    """
    names = X.columns if is_instance(X, "polars", "DataFrame") else None
    fitted = None if reset else getattr(estimator, "feature_names_in_", None)
    if fitted is not None and names == list(fitted):
        if not array_checks:
            return X
        return check_array(X, input_name="X", estimator=estimator, **array_checks)
    checked = validate_data(
        estimator, X, reset=reset, skip_check_array=not array_checks, **array_checks
    )
    if names is not None and reset:
        estimator.feature_names_in_ = np.array(names, dtype=object)
    elif names is not None and fitted is not None:
        found, wanted = next(pair for pair in zip(names, fitted, strict=True) if pair[0] != pair[1])
        raise ValueError(
            "The feature names should match those that were passed during fit, in the same order. "
            f"X has {found!r} in place of {wanted!r}."
        )
    return checked
