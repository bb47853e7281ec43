"""The warning that rows which are paired by position have labels that pair them otherwise."""

from __future__ import annotations

from typing import Any

import narwhals.stable.v2 as nw

from elmx._utils.column_warning import warn_at_caller


def warn_of_other_order(X: Any, **arguments: Any) -> None:
    """For pandas objects that have X's index in another order, as after sorting X alone."""
    if not nw.dependencies.is_pandas_dataframe(X):
        return
    for name, given in arguments.items():
        if _is_reordered(X.index, getattr(given, "index", None)):
            warn_at_caller(
                UserWarning(
                    f"{name} has the same index as the table, in another order. Rows are paired by "
                    f"position: pass {name}.loc[X.index] to pair them by label, or an array if "
                    "the order is right."
                )
            )


def _is_reordered(index: Any, other: Any) -> bool:
    # A list has an `index` too.
    if not hasattr(other, "equals") or len(other) != len(index) or index.equals(other):
        return False
    if other.nlevels != index.nlevels:
        return False
    # Labels may repeat, as after a concatenation.
    return bool(index.isin(other).all() and other.isin(index).all())
