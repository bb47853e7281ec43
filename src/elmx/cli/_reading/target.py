"""The target column: the rows that have one, and the task that it implies."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elmx.cli._messages import UserError, counted, listed, note, quoted
from elmx.cli._reading.rows import Source

_MOST_NUMBERED_CLASSES = 10
_FEW_CLASSES = 50


def rows_with_target(
    rows: pd.DataFrame, position: int, values: pd.Series, source: Source
) -> pd.DataFrame:
    """Those in which the target's `values` are not blank. The others are reported."""
    is_blank = values.isna()
    if not is_blank.any():
        return rows
    if is_blank.all():
        raise UserError(f"{source.name}: the target {quoted(str(values.name))} is all blank")
    message = f"left out {counted(is_blank.sum(), 'row')} with no target"
    message += f", from {source.place(is_blank.idxmax())}"
    words = {str(cell).strip() for cell in rows[position][is_blank].dropna()} - {""}
    if words and values.dtype.kind == "O":
        message += f"; if {listed(sorted(words))} is a class, add --not-blank"
    note(message)
    return rows[~is_blank]


def is_whole(numbers: pd.Series) -> bool:
    return bool(((numbers % 1 == 0) & (numbers.abs() <= 2**53)).all())


def infer_task(values: pd.Series, type: str) -> tuple[str, str]:
    """The task, and the reason for it."""
    n_distinct = len(values.unique())
    if type != "number":
        if n_distinct > max(_FEW_CLASSES, len(values) / 2):
            raise UserError(
                f"the target {quoted(str(values.name))} is text with {n_distinct:,} values in "
                f"{len(values):,} rows; if those are classes, add --task classification"
            )
        return "classification", f"has {counted(n_distinct, 'label')}"
    # Each number must repeat, or any small table would have few of them.
    if n_distinct <= min(_MOST_NUMBERED_CLASSES, len(values) / 2) and is_whole(values):
        return "classification", f"has only {n_distinct} whole numbers"
    return "regression", f"has {n_distinct:,} different numbers"


def as_labels(values: pd.Series) -> NDArray[np.generic]:
    """Class labels of the type that a Python user would have had."""
    if values.dtype == "boolean":
        return values.to_numpy(bool)
    if values.dtype.kind == "f":
        return values.to_numpy(np.int64 if is_whole(values) else np.float64)
    return values.to_numpy(object)
