"""Settle whether 1,234 has a decimal comma, and whether 01/02/2024 has the day first."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from elmx._typing import Floats, Indices
from elmx.preprocessing._cells.reading import NOTATIONS, Mask, read_cells

NOTATION_SAMPLE = 1000
"""How many cells of each other column are looked at."""

# One cell may be a slip, and so may one in this many.
_CELLS_PER_SLIP = 10
_PRICE_WITH_COMMA = re.compile(r"[$£¥₹]\D{0,2}\d+,")
_LAST_ZERO = re.compile(r"[.,]\d\d0")


@dataclass
class TableNotation:
    """What a table says of its notation, beyond any one column.

    `samples` gives the name and some cells of each column of text. It is run through only if a
    cell has two meanings. `declared` has the user's word, by kind of column.
    """

    samples: Iterable[tuple[str, Sequence[Any]]] = ()
    declared: Mapping[str, str | None] = field(default_factory=dict)
    point_is_usual: bool = True

    @cached_property
    def _proven(self) -> list[tuple[str, str, str]]:
        kinds = "numeric", "date"
        return [
            (name, kind, _proven(cells, kind)) for name, cells in self.samples for kind in kinds
        ]

    def proven_beside(self, name: str, kind: str) -> set[str]:
        """The notations that the other columns of this kind show."""
        return {found for own, of, found in self._proven if found and of == kind and own != name}


class Choice(NamedTuple):
    """`notation` is "" if no cell depends on it.

    `grounds` is "declared", "cells", "columns", "training", "custom" or, for a guess, "".
    """

    notation: str
    grounds: str


def ambiguous(values: Floats) -> Indices:
    """The cells that have two meanings."""
    return np.flatnonzero((values[0] != values[1]) & ~np.isnan(values).any(axis=0))


def proofs(values: Floats) -> Mask:
    """For each notation, the cells that it alone can read."""
    return ~np.isnan(values) & np.isnan(values[::-1])


def under(values: Floats, kind: str, notation: str) -> Floats:
    """The values under the notation, or under the other for a cell that has no other meaning."""
    first, second = values[::-1] if notation == NOTATIONS[kind][1] else values
    return np.where(np.isnan(first), second, first)


def choose_notation(
    name: str, cells: Sequence[Any], values: Floats, kind: str, table: TableNotation, trained: str
) -> Choice:
    """The notation of a column's distinct cells, which have these `values` under each."""
    names, counts = NOTATIONS[kind], proofs(values).sum(axis=1)
    if declared := table.declared.get(kind):
        return Choice(declared, "declared")
    own = names[counts.argmax()] if counts.any() else ""
    doubtful = ambiguous(values)
    if not len(doubtful) or counts.max() >= max(2, _CELLS_PER_SLIP * counts.min()):
        return Choice(own, "cells")

    customary = _customary([cells[index] for index in doubtful], values, kind, table)
    beside = table.proven_beside(name, kind)
    shown = beside | {notation for notation, count in zip(names, counts, strict=True) if count}
    if len(shown) == 1 and beside:
        return Choice(beside.pop(), "columns")
    # 31/01/2024 is proof enough, but a lone 1,5 may be a slip among decimal points.
    if len(shown) == 1 and (kind == "date" or (trained or customary) in ("", own)):
        return Choice(own, "cells")
    if not shown and trained and trained != customary:
        return Choice(trained, "training")
    if not shown and customary:
        return Choice(customary, "custom")
    return Choice(trained or customary or own or names[0], "")


def are_thousands(texts: Sequence[str], values: Floats) -> bool:
    """Decimals are padded with zeros in every cell or in none, so 1,200 beside 950 is no 1.2."""
    has_hundreds = ((values[0] == values[1]) & (np.abs(values[0]) >= 100)).any()
    return bool(has_hundreds) and any(_LAST_ZERO.search(text) for text in texts)


def _customary(texts: Sequence[str], values: Floats, kind: str, table: TableNotation) -> str:
    """1.234 is near 1, and 01.02.2024 in February. $1,234 and, beside 950, 1,200 are thousands."""
    if kind == "date":
        return "dmy" if all("." in text.strip()[:3] for text in texts) else ""
    has_comma = any("," in text for text in texts)
    if table.point_is_usual and not has_comma:
        return "point"
    if has_comma and all(_PRICE_WITH_COMMA.search(text) for text in texts):
        return "point"
    if are_thousands(texts, values):
        return "point" if has_comma else "comma"
    return ""


def _proven(cells: Sequence[Any], kind: str) -> str:
    """The notation that some cells of a column show, if nearly all of them are of this kind."""
    reading = read_cells(cells, kind)
    n_unread = (np.isnan(reading.values).all(axis=0) & reading.filled).sum()
    counts = proofs(reading.values).sum(axis=1)
    if _CELLS_PER_SLIP * n_unread > reading.filled.sum() or counts[0] == counts[1]:
        return ""
    return NOTATIONS[kind][counts.argmax()]
