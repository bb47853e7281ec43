"""A column's cells as numbers, booleans or dates: one reading, for Python and the command line.

What is doubtful comes back with the values, and each of the two tells it in its own way.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np

from elmx._typing import Floats
from elmx.preprocessing._cells.clocks import UTC, cell_offset, clock_of, clock_offsets, fixed_clock
from elmx.preprocessing._cells.inference import (
    Survey,
    learned_format,
    misread_quantity,
    survey_as,
    survey_cells,
)
from elmx.preprocessing._cells.notation import (
    Choice,
    TableNotation,
    ambiguous,
    are_thousands,
    choose_notation,
    proofs,
    under,
)
from elmx.preprocessing._cells.numbers import STORED, TRUTH, without_bound
from elmx.preprocessing._cells.reading import NOTATIONS, CellFormat, Mask, Reading, read_cells
from elmx.preprocessing._cells.times import BLANK, ISO_DATE, OFFSETS, ZONED, parse_date
from elmx.preprocessing._cells.units import DURATION
from elmx.preprocessing._column_cells import Cells
from elmx.preprocessing._plain_text import typed_if_plain

# More different words are typing slips, and no use to remember.
_MOST_BLANK_WORDS = 5
_POSTCODE_DIGITS = 5
_SAMPLE_CELLS = 200
_FEWEST_COMPACT_DATES = 10


class Doubt(NamedTuple):
    """`row` is the first of the `n_rows` that it concerns, and `cell` is what that row holds.

    `explanation` continues a sentence about the cell. These reasons need an answer:

    - "stray": the cell is not of the column's kind, and has become a blank;
    - "ambiguous": it has two meanings, and the notation is a guess;
    - "infinite";
    - "misread": because of such cells, the column is left as text.
    """

    reason: str
    row: int
    cell: Any
    explanation: str
    n_rows: int = 1


@dataclass(frozen=True)
class ColumnValues:
    """`numbers` has NaN for a blank, seconds for durations, and microseconds since 1970 for dates.

    A time with a zone is counted on the wall clock. Text has the kind "text", and no numbers.
    `is_assumed` means that the notation mattered, and that the column's own cells did not show it.
    """

    kind: str
    numbers: Floats
    format: CellFormat
    doubts: Sequence[Doubt] = ()
    is_assumed: bool = False


def infer_values(cells: Cells, table: TableNotation, kind: str | None = None) -> ColumnValues:
    """Read a training column, and learn its format and, unless that is given, its kind."""
    if plain := typed_if_plain(cells, table):
        if kind in (None, _stored_kind(plain)):
            found = _infer_stored(plain)
            return replace(found, format=replace(found.format, notation=plain.notation))
    elif cells.is_typed and kind in (None, _stored_kind(cells)):
        return _infer_stored(cells)
    cells = cells.as_objects()
    objects = cells.values
    survey = _survey(objects, cells, kind)
    is_bound = np.zeros(len(objects), bool)
    if survey is not None:
        strays = np.flatnonzero(survey.strays).tolist()
        is_bound[strays] = [without_bound(objects[i]) is not objects[i] for i in strays]
    if is_bound.any():
        objects = list(map(without_bound, objects))
        survey = _survey(objects, cells, kind)
    if survey is None or not (kind or survey.has_few_strays):
        return _text(cells, survey)

    words = [str(cell) for cell in compress(cells.values, survey.strays)]
    readable = list(islice(compress(objects, survey.readable), _SAMPLE_CELLS))
    has_one_width = _have_one_width(readable)
    format = replace(
        learned_format(survey),
        lenient=has_one_width or len(words) > 1 or not all(map(_is_plain, readable)),
        blank_words=tuple(sorted(words)) if len(words) <= _MOST_BLANK_WORDS else (),
        reads_bounds=bool(is_bound.any()),
    )
    options = np.where(survey.strays, np.nan, survey.reading.values)
    found = _read(cells, objects, survey.reading, options, format, table, is_training=True)
    doubts = [
        *found.doubts,
        *_doubt("bound", cells, is_bound, "is a bound, and is read as its limit"),
    ]
    if not kind and found.kind == "numeric":
        if compact := list(_compact_dates(cells, found.numbers)):
            doubts += compact
        elif has_one_width and survey.readable.sum() <= 0.9 * cells.counts[survey.readable].sum():
            explanation = "is text of a fixed width, read as a number"
            doubts += _doubt("width", cells, survey.readable, explanation)
    return replace(found, doubts=doubts)


def read_values(cells: Cells, kind: str, format: CellFormat, table: TableNotation) -> ColumnValues:
    """Read a later batch of a column that had this kind and format in training."""
    if format.unit not in ("%", DURATION) and not format.blank_words and format.notation != "comma":
        plain = typed_if_plain(cells, table)
        cells = plain if plain and _stored_kind(plain) == kind else cells
    if cells.is_typed and (_stored_kind(cells) == "date") == (kind == "date"):
        return _read_stored(cells, kind, format)
    cells = cells.as_objects()
    objects = cells.values
    if format.blank_words:
        objects = [None if str(cell) in format.blank_words else cell for cell in objects]
    if format.reads_bounds:
        objects = list(map(without_bound, objects))
    reading = read_cells(objects, kind).in_unit(format.unit or "")
    options = reading.accepted(format, also=(TRUTH, DURATION))
    return _read(cells, objects, reading, options, format, table, is_training=False)


def noun(kind: str) -> str:
    return "date" if kind == "date" else "number"


def _survey(objects: Sequence[Any], cells: Cells, kind: str | None) -> Survey | None:
    if kind is None:
        return survey_cells(objects, cells.counts)
    return survey_as(read_cells(objects, kind).in_shared_unit(), objects, cells.counts)


def _text(cells: Cells, survey: Survey | None) -> ColumnValues:
    """With a doubt if the column looks like numbers or dates."""
    if survey is not None and np.isinf(survey.reading.values[0, survey.strays]).all():
        doubts = _doubt("infinite", cells, survey.strays, "is infinite")
    else:
        looks_like = survey is not None and survey.is_mostly_readable
        is_odd = survey.strays if survey and looks_like else misread_quantity(cells.values)
        doubts = _doubt("misread", cells, is_odd, "is not a number or a date")
    return ColumnValues("text", np.empty(0), CellFormat(), list(doubts))


def _doubt(reason: str, cells: Cells, which: Mask, explanation: str) -> Iterator[Doubt]:
    """`which` marks some of the distinct cells or, in a typed column, of the rows."""
    if which.any():
        rows = which if cells.codes is None else which[cells.codes]
        row = int(rows.argmax())
        cell = cells.values[row if cells.codes is None else cells.codes[row]]
        yield Doubt(reason, row, cell, explanation, int(rows.sum()))


def _stored_kind(cells: Cells) -> str:
    return {"b": "boolean", "M": "date"}.get(cells.values.dtype.kind, "numeric")


def _stored_numbers(array: Any) -> Floats:
    if array.dtype.kind == "M":
        return (array.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "us")
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    return array.astype(np.float64, copy=False)


def _infer_stored(cells: Cells) -> ColumnValues:
    kind, numbers = _stored_kind(cells), _stored_numbers(cells.values)
    format = CellFormat(DURATION if cells.values.dtype.kind == "m" else "", cells.zone)
    doubts = list(_doubt("infinite", cells, np.isinf(numbers), "is infinite"))
    if cells.zone:
        offsets = _stored_offsets(cells, numbers)
        clock = _usual_clock(offsets) if cells.zone == OFFSETS else clock_of(cells.zone)
        format = replace(format, clock=clock)
        numbers = _on_wall_clock(numbers, offsets, format)
    if kind != "date":
        format = replace(format, largest=float(np.fmax.reduce(np.abs(numbers), initial=0)))
    if kind == "numeric" and not format.unit:
        doubts += _compact_dates(cells, numbers)
    return ColumnValues(kind, numbers, format, doubts)


def _read_stored(cells: Cells, kind: str, format: CellFormat) -> ColumnValues:
    numbers, dtype = _stored_numbers(cells.values), cells.values.dtype.kind
    doubts = list(_doubt("infinite", cells, np.isinf(numbers), "is infinite"))
    is_plain = dtype in "biuf" and kind == "numeric" and format.unit not in ("%", DURATION)
    if not (is_plain or (dtype, kind) == ("b", "boolean")):
        blank = np.isnan(numbers)
        mark = {"M": ZONED if cells.zone else "", "m": DURATION}.get(dtype, STORED)
        values = np.broadcast_to(numbers, (2, len(numbers)))
        reading = Reading(kind, values, {mark: ~blank, BLANK[2]: blank})
        for reason, which, explanation in reading.doubts(format, numbers):
            doubts += _doubt(reason, cells, which, explanation)
    if cells.zone and format.clock != UTC:
        numbers = _on_wall_clock(numbers, _stored_offsets(cells, numbers), format)
    return ColumnValues(kind, numbers, format, doubts)


def _read(
    cells: Cells,
    objects: Sequence[Any],
    reading: Reading,
    options: Floats,
    format: CellFormat,
    table: TableNotation,
    is_training: bool,
) -> ColumnValues:
    """`options` has the value of each distinct cell under each notation."""
    kind = reading.kind
    choice = choose_notation(cells.name, objects, options, kind, table, format.notation)
    values = under(options, kind, choice.notation)
    found = [
        ("infinite", np.isinf(values), "is infinite"),
        *_notation_doubts(objects, options, kind, choice, format, is_training),
        ("stray", np.isnan(values) & reading.filled, f"is not a {noun(kind)}"),
        *reading.doubts(format, values),
    ]
    doubts = [doubt for reason, *rest in found for doubt in _doubt(reason, cells, *rest)]  # type: ignore[arg-type]
    format = replace(format, notation=choice.notation or format.notation)
    if ZONED in reading.marks:
        zoned = reading.marks[ZONED]
        offsets = np.array(list(map(cell_offset, compress(objects, zoned))), np.float64)
        if is_training:
            format = replace(format, clock=_usual_clock(offsets.repeat(cells.counts[zoned])))
        values[zoned] = _on_wall_clock(values[zoned], offsets, format)
    is_assumed = choice.grounds not in ("declared", "cells")
    return ColumnValues(kind, values[cells.codes], format, doubts, is_assumed)


def _stored_offsets(cells: Cells, instants: Floats) -> Floats:
    return clock_offsets(clock_of(cells.zone), instants) if cells.offsets is None else cells.offsets


def _usual_clock(offsets: Floats) -> str:
    """For times that each bring their own offset: the clock for a later one that comes in UTC."""
    distinct, counts = np.unique(offsets[~np.isnan(offsets)], return_counts=True)
    if not distinct.any():
        return UTC
    return fixed_clock(0 if 0 in distinct else distinct[counts.argmax()])


def _on_wall_clock(instants: Floats, offsets: Floats, format: CellFormat) -> Floats:
    """`offsets` are the cells' own, which count only where training had no zone by name."""
    if format.clock == UTC:
        return instants
    trained = clock_offsets(format.clock, instants)
    return instants + np.where((offsets != 0) & (format.zone == OFFSETS), offsets, trained)


def _notation_doubts(
    objects: Sequence[Any],
    options: Floats,
    kind: str,
    choice: Choice,
    format: CellFormat,
    is_training: bool,
) -> Iterator[tuple[str, Mask, str]]:
    doubtful, chosen = ambiguous(options), int(choice.notation == NOTATIONS[kind][1])
    first = np.arange(options.shape[1]) == (doubtful[0] if len(doubtful) else -1)
    if len(doubtful):
        texts = [objects[index] for index in doubtful]
        if kind == "date":
            meaning = f"could have the day or the month first, and is read as {choice.notation}"
        else:
            meaning = f"has two meanings, and is read as {options[chosen, doubtful[0]]:g}"
        is_point_by_custom = choice == ("point", "custom") and "," not in texts[0]
        if not choice.grounds:
            yield "ambiguous", first, meaning
        elif choice.grounds != "declared" and format.notation not in ("", choice.notation):
            yield "notation", first, meaning
        elif choice == ("comma", "columns") and "." in texts[0]:
            yield "notation", first, f"{meaning}, since other columns have decimal commas"
        elif choice.grounds == "training":
            yield "as in training", first, f"{meaning}, as in training"
        elif is_point_by_custom and not format.notation and are_thousands(texts, options):
            yield "notation", first, f"{meaning}, though its point may mark thousands"
        elif is_point_by_custom and (format.largest or 0) > 100 * np.nanmax(np.abs(options[0])):
            yield "small", first, f"{meaning}, though training had far larger numbers"
    if choice.grounds and (is_training or len(doubtful) or choice.grounds == "declared"):
        other = NOTATIONS[kind][1 - chosen]
        yield "mixed", proofs(options)[1 - chosen], f"is read as {other!r}, unlike other cells"


def _compact_dates(cells: Cells, numbers: Floats) -> Iterator[Doubt]:
    """20240131 stays a number, as every reader of CSV takes it, but its steps are uneven."""
    sample = numbers[:: len(numbers) // _SAMPLE_CELLS + 1]
    # A time of day may follow the date.
    if not f"{np.fmax.reduce(sample, initial=0):.0f}".startswith(("19", "20")):
        return
    distinct = np.unique(sample[~np.isnan(sample)]).tolist()
    are_dates = not np.isnan([parse_date(number)[0] for number in distinct]).any()
    if are_dates and len(distinct) >= _FEWEST_COMPACT_DATES:
        row = int(np.argmax(~np.isnan(numbers)))
        yield Doubt("compact", row, int(numbers[row]), "may be a date, and is read as a number")


def _have_one_width(objects: Sequence[Any]) -> bool:
    """As postcodes have."""
    if not all(isinstance(cell, str) and cell.isdecimal() for cell in objects):
        return False
    widths = set(map(len, objects))
    return len(objects) > 1 and len(widths) == 1 and min(widths) >= _POSTCODE_DIGITS


def _is_plain(cell: Any) -> bool:
    """Whether a program wrote it, so that it can only be a number, a boolean or a date."""
    if not isinstance(cell, str) or ISO_DATE.match(cell.strip()) or cell.strip().isalpha():
        return True
    try:
        float(cell)
    except ValueError:
        return False
    return True
