"""Find the header among a table's first rows, by the column names that the command needs."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

HEAD_ROWS = 100


def name_key(name: str) -> str:
    """What "Sale Price", "sale_price" and "SalePrice " have in common."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def is_filled(cell: Any) -> bool:
    return cell is not None and str(cell).strip() != ""


@dataclass(frozen=True)
class Header:
    index: int
    # Compares readings of one file, with different separators or from different sheets.
    # It is empty if all the rows are.
    merit: tuple[float, ...]


def find_header(rows: Sequence[Sequence[Any]], wanted: Collection[str]) -> Header:
    """The first row that has the most wanted names and, unlike a title, is mostly filled."""
    keys = set(map(name_key, wanted))
    filled = [[str(cell) for cell in row if is_filled(cell)] for row in rows]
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
