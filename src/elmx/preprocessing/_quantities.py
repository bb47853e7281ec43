"""Learn a column of numbers, booleans or dates, and read it in a later batch."""

from __future__ import annotations

from typing import Any

import numpy as np

from elmx._typing import Floats
from elmx._utils.column_warning import shown, warn_of_column
from elmx._utils.text import quoted
from elmx.preprocessing._cells.blanks import NULL_MARKS, is_missing
from elmx.preprocessing._cells.notation import TableNotation
from elmx.preprocessing._cells.reading import CellFormat
from elmx.preprocessing._cells.times import MICROSECONDS_PER_DAY
from elmx.preprocessing._cells.units import DURATION
from elmx.preprocessing._column_cells import Cells
from elmx.preprocessing._column_encoders import (
    ColumnEncoder,
    DateEncoder,
    DroppedColumn,
    NumericEncoder,
    QuantityEncoder,
    TypedColumn,
)
from elmx.preprocessing._column_values import ColumnValues, Doubt, infer_values, read_values
from elmx.preprocessing._cycles import cycles_of
from elmx.preprocessing._findings import Findings, Report, changed_error, in_rows, tell

_TWO_ORDERS = "could have the day or the month first"


def fit_quantity(
    cells: Cells, table: TableNotation, weight: Floats | None, report: Report
) -> tuple[ColumnEncoder, TypedColumn] | Doubt | None:
    """Learn from the rows of positive weight, and return all the rows too.

    For text, the result is None, or the reason why the column is not read as it looks.
    """
    found = infer_values(cells, table)
    if found.kind == "text" and _is_blank(cells):
        return DroppedColumn("empty", 1.0), TypedColumn("empty")
    if unordered := _unordered_date(found):
        explanation = f"{_TWO_ORDERS}, so the column is read as text. Convert it to dates"
        report("notation", unordered.cell, explanation)
        return None
    for doubt in found.doubts:
        if doubt.reason == "misread":
            return doubt
        if doubt.reason == "stray":
            outcome = f"{in_rows(doubt.n_rows)} read as a blank"
            warn_of_misreading(cells.name, "stray", doubt.cell, outcome)
        tell(cells.name, doubt, report)
    if found.kind == "text":
        return None
    return _fitted(found.kind, _in_days(found), weight, found.format)


def warn_of_misreading(name: str, topic: str, cell: Any, outcome: str) -> None:
    warn_of_column(
        name,
        topic,
        f"seems to hold numbers or dates, but {shown(cell)} cannot be read as one, so {outcome}. "
        "Convert it, or list the column in categorical_features",
    )


def takes_plain_numbers(encoder: ColumnEncoder) -> bool:
    """Whether a finite number needs no check, in this column."""
    if not isinstance(encoder, NumericEncoder):
        return False
    return encoder.kind == "numeric" and encoder.format.unit not in ("%", DURATION)


def read_quantity(cells: Cells, encoder: QuantityEncoder, findings: Findings, index: int) -> Floats:
    """Each row's number, or its days since 1970, with NaN for a blank."""
    found = read_values(cells, encoder.kind, encoder.format, TableNotation())
    if unordered := _unordered_date(found):
        raise ValueError(
            f"Column {quoted(cells.name)} holds {shown(unordered.cell)}, which {_TWO_ORDERS}. "
            "Pass dates, or text such as '2024-01-31'."
        )
    for doubt in found.doubts:
        if doubt.reason == "stray" and cells.is_typed:
            stored = "numbers" if encoder.kind == "date" else "dates"
            raise changed_error(cells.name, encoder.kind, stored)
        if doubt.reason == "stray":
            findings.count(index, "stray", doubt.n_rows, doubt.cell)
        tell(cells.name, doubt, findings.reporter(index))
    return _in_days(found)


def _unordered_date(found: ColumnValues) -> Doubt | None:
    """A guess at a date's order is worse than none."""
    doubts = found.doubts if found.kind == "date" else ()
    return next((doubt for doubt in doubts if doubt.reason == "ambiguous"), None)


def _in_days(found: ColumnValues) -> Floats:
    return found.numbers / MICROSECONDS_PER_DAY if found.kind == "date" else found.numbers


def _is_blank(cells: Cells) -> bool:
    """Words such as "none" and "missing" may be categories, where there are no numbers."""
    objects = cells.values
    return all(c.strip() in NULL_MARKS if isinstance(c, str) else is_missing(c) for c in objects)


def _fitted(
    kind: str, values: Floats, weight: Floats | None, format: CellFormat
) -> tuple[ColumnEncoder, TypedColumn]:
    ordered = np.sort(values if weight is None else values[weight > 0])
    filled = ordered[: np.searchsorted(ordered, np.nan)]
    if not len(filled):
        return DroppedColumn("empty", 1.0), TypedColumn("empty")
    median = float(filled[(len(filled) - 1) // 2] / 2 + filled[len(filled) // 2] / 2)
    share, column = 1 - len(filled) / len(ordered), TypedColumn(kind, values)
    if kind == "date":
        return DateEncoder(kind, median, share > 0, cycles_of(filled), format, share), column
    return NumericEncoder(kind, median, share > 0, format, share), column
