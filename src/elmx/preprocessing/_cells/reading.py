"""A column's cells as values, in the light of how the column was written in training."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elmx._typing import Floats
from elmx.preprocessing._cells.clocks import UTC
from elmx.preprocessing._cells.numbers import STORED, TRUTH, parse_number
from elmx.preprocessing._cells.shapes import parse_numbers
from elmx.preprocessing._cells.times import BLANK, FUTURE, ZONED, parse_date
from elmx.preprocessing._cells.units import CURRENCIES, DURATION, conversion, shared_unit

Mask = NDArray[np.bool_]

NOTATIONS = {"numeric": ("point", "comma"), "boolean": ("point", "comma"), "date": ("dmy", "mdy")}
# A fraction may pass the largest in training by this factor, before it looks like a percentage.
_FRACTION_SLACK = 2.0
_FEWEST_CELLS_FOR_SHAPES = 2000


@dataclass(frozen=True)
class CellFormat:
    """How a column of numbers, booleans or dates was written. None stands for not known.

    `unit` is "", "%", "duration", "amount", a currency sign or a word. `zone` is "" for times
    without one. `notation` is one of `NOTATIONS`, or "" if no cell depended on it. `largest` is the
    largest magnitude. `lenient` marks text that people typed, where new words are never an error.
    `blank_words` stood for blanks. With `reads_bounds`, "<10" is read as 10. `clock` is the
    zone whose wall clock a time is turned to.
    """

    unit: str | None = None
    zone: str | None = None
    notation: str = ""
    largest: float | None = None
    lenient: bool = False
    blank_words: tuple[str, ...] = ()
    reads_bounds: bool = False
    clock: str = UTC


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

    def in_unit(self, unit: str) -> Reading:
        """With each cell converted to this unit, if its own can be."""
        sizes = {own: pair for own in self.units if own != unit and (pair := conversion(own, unit))}
        if not sizes:
            return self
        values = self.values.copy()
        for own, (size, wanted) in sizes.items():
            # Rounded, so that 1.1k is 1100 exactly.
            values[:, self.marks[own]] = (values[:, self.marks[own]] * size / wanted).round(9)
        marks = {mark: cells for mark, cells in self.marks.items() if mark not in sizes}
        return Reading(self.kind, values, marks | {unit: self.marked(unit, *sizes)})

    def in_shared_unit(self) -> Reading:
        return self.in_unit(shared_unit(self.units, bool(self.marked("", STORED).any())))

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

    def doubts(self, format: CellFormat, values: Floats) -> Iterator[tuple[str, Mask, str]]:
        """The topic, the cells and the explanation, for each way in which `values` may not mean
        what the column meant in training."""
        for topic, cells, explanation in self._doubts(format, values):
            yield topic, cells & ~np.isnan(values), explanation

    def _doubts(self, format: CellFormat, values: Floats) -> Iterator[tuple[str, Mask, str]]:
        if self.kind == "date":
            yield from self._date_doubts(format.zone, format.clock)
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

    def _date_doubts(self, zone: str | None, clock: str) -> Iterator[tuple[str, Mask, str]]:
        yield (
            "century",
            self.marked(FUTURE),
            "has a two-digit year, read as one in the future. Write years in full",
        )
        if zone:
            yield (
                "zone",
                ~self.marked(ZONED),
                f"has no time zone, in a column that has one ({zone}), and is read as "
                f"{UTC if clock == UTC else 'local time'}. Add its zone",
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
    if kind != "date" and len(cells) >= _FEWEST_CELLS_FOR_SHAPES:
        values, marks = parse_numbers(cells)
    else:
        parsed = map(parse_date if kind == "date" else parse_number, cells)
        first, second, found = zip(*parsed, strict=True)
        values, marks = np.array([first, second]), np.array(found, object)
    counts = Counter(marks.tolist())
    # Past these few, a unit cannot be the column's.
    kept = {mark for mark, _ in counts.most_common(16)} | {"", STORED, BLANK[2]} & counts.keys()
    return Reading(kind, values, {mark: marks == mark for mark in kept})
