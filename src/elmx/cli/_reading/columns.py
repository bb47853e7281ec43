"""What a column of a file holds, by the cell rules that Python's tables follow too."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elmx._typing import Floats, Indices
from elmx.cli._messages import note, quoted
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.table import TextCells
from elmx.preprocessing._cells.blanks import NULL_MARKS
from elmx.preprocessing._cells.inference import (
    learned_format,
    misread_quantity,
    survey_as,
    survey_cells,
)
from elmx.preprocessing._cells.numbers import TRUTH
from elmx.preprocessing._cells.reading import CellFormat, Reading, read_cells

# The command line's word for each kind of column, besides "category".
TYPES = {"numeric": "number", "date": "date", "boolean": "boolean"}
KINDS = {type: kind for kind, type in TYPES.items()}


@dataclass(frozen=True)
class Column:
    """How to read one column. `unit`, `zone` and `largest` are as in `CellFormat`."""

    name: str
    type: str
    unit: str | None = ""
    # A model with no encoder does not know which of its numbers were booleans.
    maybe_boolean: bool = False
    zone: str | None = None
    largest: float | None = None

    @property
    def format(self) -> CellFormat:
        return CellFormat(self.unit, self.zone, largest=self.largest)

    def written_as(self, format: CellFormat) -> "Column":
        return replace(self, unit=format.unit, zone=format.zone, largest=format.largest)


def blank_words(*options: ReadOptions) -> list[str]:
    """The usual words for a blank, changed by each set of options in turn."""
    words = NULL_MARKS
    for flags in options:
        words = words.union(map(str.strip, flags.blank)).difference(flags.not_blank)
    return sorted(words | {""})


def distinct_cells(cells: TextCells, blanks: list[str]) -> tuple[list[Any], Indices]:
    """The distinct cells, trimmed and with None for a blank, and each row's index among them."""
    text = pc.utf8_trim_whitespace(cells.text).combine_chunks()
    text = pc.if_else(pc.is_in(text, pa.array(blanks, text.type)), None, text)
    encoded = text.dictionary_encode(null_encoding="encode")
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.intp)


def read_column(cells: TextCells, type: str, blanks: list[str]) -> Reading:
    """The reading of each row. It is kept with the cells, so that they are parsed once."""
    if type not in cells.readings:
        values, rows = _typed_cells(cells, blanks)
        cells.readings[type] = read_cells(values, KINDS[type]).take(rows)
    return cells.readings[type]


def accepted_values(reading: Reading, column: Column) -> Floats:
    """Each row's value under the two notations, with NaN where it is not of the column's type."""
    values = reading.accepted(column.format, also=[TRUTH] * column.maybe_boolean)
    is_valid = np.isin(values, (0, 1)) if column.type == "boolean" else np.isfinite(values)
    return np.where(is_valid, values, np.nan)


def infer_column(name: str, cells: TextCells, blanks: list[str], type: str | None = None) -> Column:
    """The column's type, unless it is given, and its format. Its other cells are then errors."""
    if type == "category":
        return Column(name, type)
    if type:
        return Column(name, type).written_as(
            learned_format(survey_as(read_column(cells, type, blanks)))
        )
    values, rows = _typed_cells(cells, blanks)
    if (survey := survey_cells(values, np.bincount(rows))) is None:
        if (example := misread_quantity(values)) is not None:
            note(
                f"warning: column {quoted(name)} seems to hold numbers or dates, but "
                f"{quoted(str(example))} is not one, so it is read as text; see --type"
            )
        return Column(name, "category")
    type = TYPES[survey.reading.kind]
    cells.readings[type] = survey.reading.take(rows)
    return Column(name, type).written_as(learned_format(survey))


def _typed_cells(cells: TextCells, blanks: list[str]) -> tuple[list[Any], Indices]:
    """What a file stores as a number is one again, so that no notation applies to it."""
    texts, rows = distinct_cells(cells, blanks)
    if not cells.stored.any():
        return texts, rows
    keys, rows = np.unique(2 * rows + cells.stored, return_inverse=True)
    pairs = ((texts[key // 2], key % 2) for key in keys.tolist())
    return [float(text) if text and is_stored else text for text, is_stored in pairs], rows
