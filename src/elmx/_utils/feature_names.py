"""Holds frames and records to the column names that they had in fit."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import chain
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from elmx._typing import Floats
from elmx._utils.text import printable

_FEW_RECORDS = 100


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    """X through narwhals, if it is a data frame in memory."""
    if isinstance(X, np.ndarray | list | tuple):
        return None
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError("X is a Polars LazyFrame. Call its collect() first.")
    if nw.dependencies.is_dask_dataframe(X):
        raise TypeError("X is a Dask frame. Use elmx.dask, or call its compute() first.")
    if hasattr(X, "__arrow_c_stream__") and type(X).__name__ == "RecordBatch":
        return nw.from_arrow(X, backend="pyarrow")
    return nw.from_native(X, eager_only=True) if nw.dependencies.is_into_dataframe(X) else None


def is_records(X: Any) -> bool:
    """Whether X is a list of rows that are dicts."""
    return isinstance(X, list | tuple) and len(X) > 0 and isinstance(X[0], dict | Mapping)


def record_names(records: Sequence[Any]) -> list[str]:
    """Every key, in order of appearance. A record that lacks one has a blank there."""
    if not all(isinstance(record, dict | Mapping) for record in records):
        raise TypeError("X mixes dicts with other rows. Each record must be a dict.")
    names = list(dict.fromkeys(chain.from_iterable(records)))
    if not all(isinstance(name, str) for name in names):
        raise TypeError("The keys of a record must be strings: the names of its columns.")
    return names


def validate_columns(
    estimator: Any,
    X: Any,
    *,
    reset: bool,
    convert: Callable[[Any], Any] | None = None,
    optional: Collection[str] = (),
    **checks: Any,
) -> Any:
    """scikit-learn's `validate_data`, for records too, and for frames that it cannot name.

    The cells are checked only if `checks` are given, after `convert` has been applied to X.
    Records may all lack the `optional` keys.
    """
    if is_records(X):
        names = _record_columns(estimator, X, reset, optional)
        X = [list(map(record.get, names)) for record in X] if checks else X
    elif (frame := as_frame(X)) is not None and all(type(n) is str for n in frame.columns):
        _frame_columns(estimator, X, frame.columns, reset)
    elif convert is None:
        return validate_data(estimator, X, reset=reset, skip_check_array=not checks, **checks)
    else:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    X = X if convert is None else convert(X)
    return check_array(X, input_name="X", estimator=estimator, **checks) if checks else X


def plain_records(estimator: Any, records: Sequence[Any]) -> Floats | None:
    """Records of finite Python numbers under the fitted names, without the slow general checks."""
    if not hasattr(estimator, "feature_names_in_") or len(records) > _FEW_RECORDS:
        return None
    names = _record_columns(estimator, records, reset=False)
    rows = [list(map(record.get, names)) for record in records]
    if not set(map(type, chain.from_iterable(rows))) <= {float, int, bool}:
        return None
    values = np.array(rows, np.float64)
    return values if np.isfinite(values).all() else None


def target_names(y: Any) -> list[str]:
    """The names of several targets, if y is a frame that tells them apart."""
    columns = y.column_names if hasattr(type(y), "column_names") else getattr(y, "columns", ())
    names = list(map(str, columns))
    return names if 1 < len(set(names)) == len(names) else []


def in_fitted_order(y: Any, fitted: list[str]) -> Any:
    """Targets by name. Where no name says otherwise, they are taken by position."""
    names = target_names(y) if fitted else []
    misplaced = [n for j, n in enumerate(names) if n in fitted and fitted.index(n) != j]
    if not misplaced or (frame := as_frame(y)) is None:
        return y
    if set(names) != set(fitted):
        shown = [", ".join(map(printable, each)) for each in (names, fitted)]
        raise ValueError(f"y has the targets {shown[0]}, but in fit they were {shown[1]}.")
    return frame[:, [names.index(name) for name in fitted]].to_native()


def _remember(estimator: Any, names: list[str]) -> None:
    estimator.feature_names_in_, estimator.n_features_in_ = np.array(names, object), len(names)


def _record_columns(
    estimator: Any, records: Sequence[Any], reset: bool, optional: Collection[str] = ()
) -> list[str]:
    names = record_names(records)
    if reset:
        _remember(estimator, names)
        return names
    if not hasattr(estimator, "feature_names_in_"):
        raise ValueError(
            f"X is a list of dicts, but {type(estimator).__name__} was fitted without column "
            "names. Pass each row as a list, in the order of fit."
        )
    fitted = estimator.feature_names_in_.tolist()
    if {*names, *optional} != set(fitted):
        raise _mismatch([*names, *optional], fitted)
    return fitted


def _frame_columns(estimator: Any, X: Any, names: list[str], reset: bool) -> None:
    if reset:
        _remember(estimator, names)
    elif not hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, X, reset=False, skip_check_array=True)
    elif names != (fitted := estimator.feature_names_in_.tolist()):
        raise _mismatch(names, fitted)


def _mismatch(names: list[str], fitted: list[str]) -> ValueError:
    # scikit-learn's checks of an estimator expect these words.
    message = "The feature names should match those that were passed during fit.\n"
    differences = {
        "unseen at fit time": sorted(set(names) - set(fitted)),
        "seen at fit time, yet now missing": sorted(set(fitted) - set(names)),
    }
    for heading, found in differences.items():
        if found:
            shown = [*map(printable, found[:5]), *["..."] * (len(found) > 5)]
            message += f"Feature names {heading}:\n" + "".join(f"- {name}\n" for name in shown)
    if not any(differences.values()):
        message += "Feature names must be in the same order as they were in fit.\n"
    return ValueError(message)
