"""A column's cells as values, in the light of how the column was written in training."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elmx._typing import Floats, Indices
from elmx.preprocessing._cells.numbers import CURRENCIES, DURATION, STORED, TRUTH, parse_number
from elmx.preprocessing._cells.times import BLANK, FUTURE, ZONED, parse_date

Mask = NDArray[np.bool_]

NOTATIONS = {"numeric": ("point", "comma"), "boolean": ("point", "comma"), "date": ("dmy", "mdy")}
# A fraction may pass the largest in training by this factor, before it looks like a percentage.
_FRACTION_SLACK = 2.0
_PRICE_WITH_COMMA = re.compile(r"[$£¥₹]\D{0,2}\d+,")
_LAST_ZERO = re.compile(r"[.,]\d\d0")


@dataclass(frozen=True)
class CellFormat:
    """How a column of numbers, booleans or dates was written. None stands for not known.

    `unit` is "", "%", "duration", a currency sign or a word. `zone` is "" for times without one.
    `notation` is one of `NOTATIONS`, or "" if no cell depended on it. `largest` is the largest
    magnitude. `lenient` marks text that might have been categories, where a new word is no error.
    """

    unit: str | None = None
    zone: str | None = None
    notation: str = ""
    largest: float | None = None
    lenient: bool = False


@dataclass(frozen=True)
class Reading:
    """`values`, of shape (2, cells), has a row for each notation. Dates are in microseconds.

    `marks` has, for each mark that occurs, the cells that bear it.
    """

    kind: str
    values: Floats
    marks: dict[str, Mask]

    def marked(self, *marks: str) -> Mask:
        found = np.zeros(self.values.shape[1], bool)
        for mark in marks:
            if mark in self.marks:
                found |= self.marks[mark]
        return found

    @property
    def filled(self) -> Mask:
        return ~self.marked(BLANK[2])

    @property
    def units(self) -> list[str]:
        """Those that occur, the commonest first."""
        units = [mark for mark in self.marks if mark and not mark.startswith("<")]
        return sorted(units, key=lambda unit: (-self.marks[unit].sum(), unit))

    def take(self, indices: Indices | Mask) -> Reading:
        marks = {mark: cells[indices] for mark, cells in self.marks.items()}
        return Reading(
            self.kind, self.values[:, indices], {m: c for m, c in marks.items() if c.any()}
        )

    def accepted(self, format: CellFormat, also: Collection[str] = ()) -> Floats:
        """`values`, with NaN for a cell whose unit cannot be the column's, nor is in `also`."""
        if self.kind == "date":
            return self.values
        if self.kind == "boolean":
            also = (*also, TRUTH)
        return np.where(self.marked("", STORED, *self._fitting(format), *also), self.values, np.nan)

    def _fitting(self, format: CellFormat) -> Iterator[str]:
        if format.unit:
            yield format.unit
            return
        if format.unit is None:
            yield DURATION
        for unit in self.units[:1]:
            if unit == "%":
                fits = format.largest is not None and format.largest <= _FRACTION_SLACK
            else:
                # A currency sign changes no value, so it may be new.
                fits = unit in CURRENCIES or (self.marks[unit] == self.filled).all()
            if fits:
                yield unit

    def doubts(self, format: CellFormat, values: Floats) -> Iterator[tuple[str, int, str]]:
        """The topic, the first cell and the explanation, for each way in which `values` may
        not mean what the column meant in training."""
        for topic, cells, explanation in self._doubts(format, values):
            if (cells := cells & ~np.isnan(values)).any():
                yield topic, int(cells.argmax()), explanation

    def _doubts(self, format: CellFormat, values: Floats) -> Iterator[tuple[str, Mask, str]]:
        if self.kind == "date":
            yield from self._date_doubts(format.zone)
        elif self.kind == "boolean":
            other = (values != 0) & (values != 1)
            yield "unit", other, "is neither true nor false, and is used as it is. Correct it"
        elif format.unit == "%":
            # A program stores 12% as 0.12, so there only the size can tell.
            large = np.abs(values) > _FRACTION_SLACK * (format.largest or 1)
            yield (
                "unit",
                (self.marked("") & (values != 0)) | (self.marked(STORED) & large),
                "has no % sign, in a column of percentages, and is read as a fraction: 1 is 100%. "
                "Add the sign",
            )
        elif format.unit == DURATION:
            yield (
                "unit",
                self.marked("", STORED, TRUTH) & (values != 0),
                "is a plain number, in a column of durations, and is read as seconds. "
                "Give it as a duration",
            )
        elif format.unit is not None:
            for unit in self.units:
                if unit != format.unit and unit not in CURRENCIES:
                    read_as = {"%": "a fraction", DURATION: "seconds"}.get(unit, "its number")
                    yield (
                        "unit",
                        self.marks[unit],
                        f"has a unit that training did not have, and is read as {read_as}. "
                        "Write it as in training",
                    )

    def _date_doubts(self, zone: str | None) -> Iterator[tuple[str, Mask, str]]:
        yield (
            "century",
            self.marked(FUTURE),
            "has a two-digit year, read as one in the future. Write years in full",
        )
        if zone:
            yield (
                "zone",
                ~self.marked(ZONED),
                f"has no time zone, in a column that has one ({zone}), and is read as UTC. "
                "Add its zone",
            )
        elif zone == "":
            yield (
                "zone",
                self.marked(ZONED),
                "has a time zone, in a column that had none, and is turned to UTC. "
                "Give the clock time alone, as in training",
            )


def read_cells(cells: Sequence[Any], kind: str) -> Reading:
    """Parse cells as the given kind: "numeric", "boolean" or "date"."""
    if not len(cells):
        return Reading(kind, np.empty((2, 0)), {})
    parse = parse_date if kind == "date" else parse_number
    first, second, marks = zip(*map(parse, cells), strict=True)
    # Past these few, a unit cannot be the column's.
    common = [mark for mark, _ in Counter(marks).most_common(16)]
    each = np.array(marks, object)
    masks = {mark: each == mark for mark in {*common, *{"", STORED, BLANK[2]}.intersection(marks)}}
    return Reading(kind, np.array([first, second]), masks)


def ambiguous(values: Floats) -> Indices:
    """The cells that have two meanings."""
    return np.flatnonzero((values[0] != values[1]) & ~np.isnan(values).any(axis=0))


def best_notation(values: Floats, kind: str, by: int = 1) -> str | None:
    """The notation, if any, that reads at least `by` more cells than the other."""
    failures = np.isnan(values).sum(axis=1)
    return NOTATIONS[kind][int(failures.argmin())] if np.ptp(failures) >= by else None


def customary_notation(
    texts: Sequence[str], values: Floats, kind: str, point_is_usual: bool = True
) -> str | None:
    """What custom says of the ambiguous `texts`, in a column that has these `values`.

    1.234 is near 1, and 01.02.2024 is in February. $1,234 and, beside 950, 1,200 are thousands.
    """
    if kind == "date":
        return "dmy" if all("." in text.strip()[:3] for text in texts) else None
    has_comma = any("," in text for text in texts)
    if point_is_usual and not has_comma:
        return "point"
    if has_comma and all(_PRICE_WITH_COMMA.search(text) for text in texts):
        return "point"
    if are_thousands(texts, values):
        return "point" if has_comma else "comma"
    return None


def are_thousands(texts: Sequence[str], values: Floats) -> bool:
    """Decimals are padded with zeros in every cell or in none, so 1,200 beside 950 is no 1.2."""
    has_hundreds = ((values[0] == values[1]) & (np.abs(values[0]) >= 100)).any()
    return bool(has_hundreds) and any(_LAST_ZERO.search(text) for text in texts)
