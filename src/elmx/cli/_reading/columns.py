"""What a column holds: its blanks, its type, and its values under each way of writing them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from elmx.cli._reading.dates import read_dates
from elmx.cli._reading.numbers import find_unit, read_numbers
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.table import TextCells

_BLANKS = {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", r"\N"}
# Among categories these may mean something, but among numbers and dates they cannot.
_WORDS_FOR_NOTHING = ["na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing"]
_MARKS_FOR_NOTHING = ["-", "--", "–", "—", "."]
# Leading zeros, or more digits than a float holds.
_CODE = r"^(0\d+|\d{17,})$"
_VALUES_PER_STRAY_WORD = 10


@dataclass(frozen=True)
class Column:
    """How to read one column. `unit` is a sign beside its numbers."""

    name: str
    type: str
    unit: str = ""
    # A model with no encoder does not know which of its numbers were booleans.
    maybe_boolean: bool = False


def blank_words(*options: ReadOptions) -> list[str]:
    """The usual words for a blank, changed by each set of options in turn."""
    words = _BLANKS
    for flags in options:
        words = words.union(map(str.strip, flags.blank)).difference(flags.not_blank)
    return sorted(words | {""})


def without_blanks(cells: TextCells, type: str, blanks: list[str]) -> TextCells:
    """The cells trimmed, with null for each blank."""
    text = pc.utf8_trim_whitespace(cells.text)
    blank = pc.is_in(text, pa.array(blanks))
    if type != "category":
        nothing = pa.array(_WORDS_FOR_NOTHING + _MARKS_FOR_NOTHING)
        blank = pc.or_(blank, pc.is_in(pc.ascii_lower(text), nothing))
    return replace(cells, text=pc.if_else(blank, None, text))


def readings(cells: TextCells, column: Column) -> dict[str, NDArray[Any]]:
    """The values under each notation that the type has, with NaN or NaT where there is none."""
    if column.type == "date":
        return dict(read_dates(cells.text))
    if column.type == "boolean":
        return {"": _truths(cells.text)}
    # A currency sign changes no value, so it may be new. A percent sign does.
    numbers = read_numbers(cells, column.unit or find_unit(cells.text).replace("%", ""))
    if column.maybe_boolean:
        truths = _truths(cells.text)
        return {mark: np.fmax(values, truths) for mark, values in numbers.items()}
    return numbers


def _truths(text: pa.ChunkedArray) -> NDArray[np.float64]:
    indices = pc.index_in(pc.ascii_lower(text), pa.array(["false", "true", "0", "1"]))
    return indices.cast(pa.float64()).to_numpy() % 2


def infer_column(name: str, cells: TextCells, blanks: list[str], type: str | None = None) -> Column:
    """The type that half the filled cells have. The others are then errors, and not categories."""
    cells = without_blanks(cells, "number", blanks)
    number = Column(name, "number", find_unit(cells.text))
    if type:
        return number if type == "number" else Column(name, type)
    filled = cells.text.drop_null()
    if not len(filled) or _holds_codes(filled, cells.stored):
        return Column(name, "category")
    for column in (number, Column(name, "date")):
        readable = np.logical_or.reduce([~np.isnan(v) for v in readings(cells, column).values()])
        if 2 * readable.sum() >= len(filled) or _only_a_few_words(cells.text, readable):
            return column
    boolean = Column(name, "boolean")
    is_boolean = np.isfinite(readings(cells, boolean)[""]).sum() == len(filled)
    return boolean if is_boolean else Column(name, "category")


def _only_a_few_words(text: pa.ChunkedArray, readable: NDArray[np.bool_]) -> bool:
    """A word such as "unknown" may fill most rows, but is one value among many numbers."""
    n_values, n_words = (pc.count_distinct(text.filter(m)).as_py() for m in (readable, ~readable))
    return n_values >= _VALUES_PER_STRAY_WORD * n_words


def _holds_codes(filled: pa.ChunkedArray, stored: NDArray[np.bool_]) -> bool:
    """One code among quantities is a typing slip, and must not turn them into categories."""
    n_codes = pc.sum(pc.match_substring_regex(filled, _CODE)).as_py()
    if not n_codes or stored.sum() >= len(filled):
        return False
    lengths = pc.min_max(pc.utf8_length(filled.filter(pc.ascii_is_decimal(filled)))).as_py()
    has_decimals = pc.any(pc.match_substring_regex(filled, r"^-?\d+[.,]\d+$")).as_py()
    return not has_decimals and (2 < lengths["min"] == lengths["max"] or 20 * n_codes > len(filled))
