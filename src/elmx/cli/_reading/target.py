"""The target column: the rows that have one, and the task that it implies."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from elmx.cli._messages import UserError, counted, listed, note, quoted
from elmx.cli._reading.columns import Column
from elmx.cli._reading.convert import Converter
from elmx.cli._reading.table import TextCells

_MOST_NUMBERED_CLASSES = 10
_FEW_CLASSES = 50


def rows_with_target(cells: TextCells, target: Column, converter: Converter) -> NDArray[np.bool_]:
    """Mark the rows that have a target, and report the others."""
    filled = converter.filled(target, cells)
    if not filled.any():
        raise UserError(f"{converter.source.name}: the target {quoted(target.name)} is all blank")
    if not filled.all():
        blank = cells[~filled]
        words = [word for word in pc.unique(blank.text).to_pylist() if word.strip()]
        message = f"left out {counted(len(blank.lines), 'row')} with no target"
        message += f", from {converter.source.place(blank.lines[0])}"
        if words and target.type == "category":
            message += f"; if {listed(words)} is a class, add --not-blank"
        note(message)
    return filled


def is_whole(numbers: pd.Series) -> bool:
    return bool(((numbers % 1 == 0) & (numbers.abs() <= 2**53)).all())


def infer_task(values: pd.Series, target: Column) -> tuple[str, str]:
    """The task, and the reason for it."""
    n_distinct = values.nunique()
    if target.type != "number":
        if n_distinct > max(_FEW_CLASSES, len(values) / 2):
            raise UserError(
                f"the target {quoted(target.name)} is text with {n_distinct:,} values in "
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
