"""A short cut for a long column of decimals or ISO times, as programs write them."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from elmx.preprocessing._cells.inference import survey_cells
from elmx.preprocessing._cells.notation import TableNotation, proofs
from elmx.preprocessing._cells.times import OFFSETS, ZONED
from elmx.preprocessing._column_cells import Cells, TextCells

_FEWEST_ROWS = 2000
_SAMPLE_CELLS = 100


def typed_if_plain(cells: Cells, table: TableNotation) -> Cells | None:
    """The column as Arrow converts it, if the cell rules would give the same.

    The rules read a sample. Arrow then refuses the column if any cell is written otherwise.
    """
    if not isinstance(cells, TextCells) or len(cells.text) < _FEWEST_ROWS:
        return None
    import pyarrow as pa

    sample = cells.sample(_SAMPLE_CELLS)
    survey = survey_cells(sample, np.ones(len(sample), np.intp)) if sample else None
    if survey is None or survey.unit or survey.strays.any():
        return None
    reading, is_zoned = survey.reading, ZONED in survey.reading.marks
    # Whole numbers may be codes, and 1.234 has two meanings until cells such as 0.5 settle it.
    has_points = proofs(reading.values)[0].sum() >= 2 and table.declared.get("numeric") != "comma"
    if reading.kind == "date":
        type = pa.timestamp("us", "UTC" if is_zoned else None)
    elif has_points:
        type = pa.float64()
    else:
        return None
    if (converted := _converted(cells, type)) is None:
        return None
    text, values = converted
    if is_zoned:
        return _zoned(cells.name, text, values)
    return None if np.isinf(values).any() else Cells(cells.name, values)


def _converted(cells: TextCells, type: Any) -> tuple[Any, Any] | None:
    """The text and its values. Most such columns need no cleaning, which takes as long again."""
    # A conversion is slow to fail, so the first rows are tried before all.
    for clean in (lambda same: same), cells.cleaned:
        with suppress(ValueError):
            clean(cells.text[:_FEWEST_ROWS]).cast(type)
            text = clean(cells.text)
            return text, text.cast(type).to_numpy(zero_copy_only=False)
    return None


def _zoned(name: str, text: Any, instants: Any) -> Cells:
    import pyarrow as pa
    import pyarrow.compute as pc

    clocks = pc.replace_substring_regex(text, r"(Z|[+-]\d\d(:?\d\d)?)$", "")
    ahead = clocks.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False) - instants
    zoned = Cells(name, instants, zone=OFFSETS)
    zoned.offsets = ahead / np.timedelta64(1, "us")
    return zoned
