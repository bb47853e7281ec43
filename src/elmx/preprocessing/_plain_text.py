"""A short cut for a long column of numbers or ISO times, as programs write them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from elmx.preprocessing._cells.inference import survey_cells
from elmx.preprocessing._cells.notation import TableNotation, proofs
from elmx.preprocessing._cells.shapes import EXACT_DIGITS
from elmx.preprocessing._cells.times import OFFSETS, ZONED
from elmx.preprocessing._column_cells import Cells, TextCells

_FEWEST_ROWS = 2000
_SAMPLE_CELLS = 100


class PlainCells(Cells):
    """`notation` is the one that the text was in, or "" if no cell depended on it."""

    notation = ""


def typed_if_plain(cells: Cells, table: TableNotation) -> PlainCells | None:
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
    # 1.234 has two meanings until cells such as 0.5 settle it.
    has_points = proofs(reading.values)[0].sum() >= 2 and table.declared.get("numeric") != "comma"
    if reading.kind == "date":
        type = pa.timestamp("us", "UTC" if is_zoned else None)
    elif has_points:
        type = pa.float64()
    elif _are_varied_integers(sample):
        type = pa.int64()
    else:
        return None
    if (converted := _converted(cells, type)) is None:
        return None
    text, values = converted
    if is_zoned:
        return _zoned(cells.name, text, values)
    if type == pa.int64() and _may_hold_codes(text):
        return None
    plain = PlainCells(cells.name, values)
    plain.notation = "point" if type == pa.float64() else ""
    return None if np.isinf(values).any() else plain


def _are_varied_integers(sample: Sequence[str]) -> bool:
    """The rules are quick on a few different values, and those of one width may be postcodes."""
    is_varied = 2 * len(sample) > _SAMPLE_CELLS and len(set(map(len, sample))) > 1
    return is_varied and all(cell.removeprefix("-").isdecimal() for cell in sample)


def _may_hold_codes(text: Any) -> bool:
    """Whether a whole number has a leading zero, or more digits than a float holds."""
    import pyarrow.compute as pc

    lengths = pc.binary_length(text)
    is_padded = pc.and_(pc.starts_with(text, "0"), pc.greater(lengths, 1))
    return bool(pc.any(is_padded).as_py() or pc.max(lengths).as_py() > EXACT_DIGITS)


def _converted(cells: TextCells, type: Any) -> tuple[Any, Any] | None:
    """The text and its values. Most such columns need no cleaning, which takes as long again."""
    # A conversion is slow to fail, so the first rows are tried before all.
    for clean in (lambda same: same), cells.cleaned:
        with suppress(ValueError):
            clean(cells.text[:_FEWEST_ROWS]).cast(type)
            text = clean(cells.text)
            return text, text.cast(type).to_numpy(zero_copy_only=False)
    return None


def _zoned(name: str, text: Any, instants: Any) -> PlainCells:
    import pyarrow as pa
    import pyarrow.compute as pc

    clocks = pc.replace_substring_regex(text, r"(Z|[+-]\d\d(:?\d\d)?)$", "")
    ahead = clocks.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False) - instants
    zoned = PlainCells(name, instants, zone=OFFSETS)
    zoned.offsets = ahead / np.timedelta64(1, "us")
    return zoned
