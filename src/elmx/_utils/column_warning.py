"""The warning that a column may not mean what it is taken to mean."""

from __future__ import annotations

import inspect
import warnings
from typing import Any

import numpy as np

from elmx._utils.text import quoted


class ColumnWarning(UserWarning):
    """A column may have been misread, or does not look as it did in training.

    The message names the column, an example and the fix. A service can refuse such input:

    >>> import warnings, elmx
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", elmx.ColumnWarning)

    Attributes
    ----------
    column : str
        The column's name.
    topic : str
        One of "unseen", "blank", "category", "unit", "zone", "century", "notation", "stray",
        "kind", "outlier", "saturation", "rows", "range" and "constant".
    """

    def __init__(self, message: str, column: str = "", topic: str = "") -> None:
        super().__init__(message)
        self.column, self.topic = column, topic


def shown(cell: Any) -> str:
    """A cell, for a message."""
    return quoted(str(cell)) if isinstance(cell, str | np.datetime64) else str(cell)[:60]


def warn_of_column(column: str, topic: str, text: str) -> None:
    """`text` continues a sentence that starts with the column."""
    warn_at_caller(ColumnWarning(f"Column {quoted(column)} {text}.", column, topic))


def warn_at_caller(warning: Warning) -> None:
    """Warn at the line of the user's own code."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("elmx", "sklearn"):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
