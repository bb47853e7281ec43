"""Numbers as people write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from elmx.cli._reading.table import TextCells

UNITS = ("$", "€", "£", "¥", "₹", "%")
_GAPS = " '’\u00a0\u202f"
# The decimal mark, and the marks that may stand between thousands beside it.
_MARKS = {"point": (".", "," + _GAPS), "comma": (",", "." + _GAPS)}


def find_unit(text: pa.ChunkedArray) -> str:
    """The commonest currency or percent sign among the cells, if any."""
    marked = text.filter(pc.match_substring_regex(text, f"[{''.join(UNITS)}]"))
    if not len(marked):
        return ""
    return max(UNITS, key=lambda unit: pc.sum(pc.match_substring(marked, unit)).as_py())


def read_numbers(cells: TextCells, unit: str) -> dict[str, NDArray[np.float64]]:
    """The values under each decimal mark, with NaN where a cell is not a number under it."""
    text = _plain(cells.text, unit)
    readings = {}
    for decimal, (point, groups) in _MARKS.items():
        whole = (
            rf"\d+|[1-9]\d{{0,2}}([{groups}]\d{{3}})+|[1-9]\d?([{groups}]\d\d)+[{groups}]\d{{3}}"
        )
        pattern = rf"^[+-]?(({whole})([{point}]\d*)?|[{point}]\d+)([eE][+-]?\d+)?$"
        valid = pc.if_else(pc.match_substring_regex(text, pattern), text, None)
        bare = pc.replace_substring(
            pc.replace_substring_regex(valid, f"[{groups}]", ""), point, "."
        )
        if cells.stored.any():
            bare = pc.if_else(cells.stored, cells.text, bare)
        values = bare.cast(pa.float64()).to_numpy()
        readings[decimal] = np.where(np.isfinite(values), values, np.nan)
    return readings


def _plain(text: pa.ChunkedArray, unit: str) -> pa.ChunkedArray:
    """Without the unit, and with any kind of minus as a hyphen in front."""
    if unit == "%":
        # A spreadsheet holds 12% as 0.12.
        text = pc.replace_substring_regex(text, rf"[{_GAPS}]?%(\)?)$", r"e-2\1")
    elif unit:
        text = pc.replace_substring_regex(text, rf"^([(+−-]?)[{unit}] *|[{_GAPS}]?[{unit}]$", r"\1")
    return pc.replace_substring_regex(text, r"^(?:−(.+)|\((.+)\)|(.+)-)$", r"-\1\2\3")
