"""Find the header among a table's first rows, by the column names that the command needs."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from elmx.preprocessing._cells.blanks import is_missing
from elmx.preprocessing._cells.numbers import parse_number
from elmx.preprocessing._cells.units import COMMON_UNITS, CURRENCIES
from elmx.preprocessing._raw_table import MAX_COLUMNS

HEAD_ROWS = 100
_OTHER_UNITS = ("%", "m²", "m³", "usd", "eur", "gbp", "years", "days")
_UNITS = {*map(str.lower, COMMON_UNITS), *CURRENCIES, *_OTHER_UNITS}
_DASHES = re.compile(r"[-–—]+")
_BRACKETED = re.compile(r"\[\D.{0,15}\]|\(\D.{0,15}\)")


def name_key(name: str) -> str:
    """What "Sale Price", "sale_price" and "SalePrice " have in common."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def is_filled(cell: Any) -> bool:
    return not is_missing(cell) and str(cell).strip() != ""


def is_units_row(row: Sequence[Any], below: Sequence[Any]) -> bool:
    """Whether a row has no number, and has a unit above one, or else has only dashes."""
    texts = [str(cell).strip().lower() if is_filled(cell) else "" for cell in row]
    if any(_is_number(cell) for cell in row):
        return False
    if len(texts) > 1 and any(texts) and all(map(_DASHES.fullmatch, filter(None, texts))):
        return True
    pairs = zip(texts, below, strict=False)
    return any((t in _UNITS or _BRACKETED.fullmatch(t)) and _is_number(cell) for t, cell in pairs)


def _is_number(cell: Any) -> bool:
    return any(value == value for value in parse_number(cell)[:2])


@dataclass(frozen=True)
class Header:
    index: int
    # Compares readings of one file, with different separators or from different sheets.
    # It is empty if all the rows are.
    merit: tuple[float, ...]


def find_header(rows: Sequence[Sequence[Any]], wanted: Collection[str]) -> Header:
    """The first row that has the most wanted names and, unlike a title, is mostly filled."""
    keys = set(map(name_key, wanted))
    filled = [[str(cell) for cell in row[:MAX_COLUMNS] if is_filled(cell)] for row in rows]
    widths = sorted(len(cells) for cells in filled if cells)
    if not widths:
        return Header(0, ())
    usual_width = widths[len(widths) // 2]
    ranks = [
        (len(keys.intersection(map(name_key, cells))), 2 * len(cells) > usual_width)
        for cells in filled
    ]
    index = ranks.index(max(ranks))
    width = len(rows[index])
    below = [len(row) == width for row, cells in zip(rows, filled, strict=True) if cells]
    regularity = sum(below) / len(below)
    return Header(index, (ranks[index][0], regularity * (width > 1), regularity, -index, width))
