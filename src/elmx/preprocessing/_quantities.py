"""Learn a column of numbers, booleans or dates, and read it in a later batch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, islice
from typing import Any

import numpy as np

from elmx._typing import Floats, Indices
from elmx._utils.column_warning import shown, warn_of_column
from elmx._utils.text import quoted
from elmx.preprocessing._categories import is_identifier
from elmx.preprocessing._cells.blanks import NULL_MARKS, is_missing
from elmx.preprocessing._cells.inference import Survey, learned_format, survey_cells
from elmx.preprocessing._cells.numbers import DURATION, STORED, TRUTH, without_bound
from elmx.preprocessing._cells.reading import (
    NOTATIONS,
    CellFormat,
    Reading,
    ambiguous,
    best_notation,
    customary_notation,
    read_cells,
)
from elmx.preprocessing._cells.times import BLANK, ISO_DATE, MICROSECONDS_PER_DAY, ZONED
from elmx.preprocessing._column_encoders import (
    ColumnEncoder,
    DateEncoder,
    DroppedColumn,
    NumericEncoder,
    QuantityEncoder,
    TypedColumn,
)
from elmx.preprocessing._cycles import cycles_of
from elmx.preprocessing._findings import Report
from elmx.preprocessing._raw_table import Cells, refuse_infinity

_MOST_STRAY_WORDS = 5
_POSTCODE_DIGITS = 5
_AS_CATEGORIES = "If these are codes, list the column in categorical_features"
_TWO_ORDERS = "could have the day or the month first"


def fit_quantity(
    cells: Cells, weight: Floats | None, report: Report
) -> tuple[ColumnEncoder, TypedColumn] | None:
    """Learn from the rows of positive weight, and return all the rows too. None is for text."""
    if cells.codes is not None:
        return _fit_objects(cells, cells.codes, weight, report)
    kind = {"b": "boolean", "M": "date"}.get(cells.values.dtype.kind, "numeric")
    values = _array_values(cells.values)
    if kind == "date":
        values /= MICROSECONDS_PER_DAY
    format = CellFormat(DURATION if cells.values.dtype.kind == "m" else "", cells.zone)
    return _fitted(cells.name, kind, values, weight, format)


def warn_of_misreading(name: str, topic: str, cell: Any, outcome: str) -> None:
    warn_of_column(
        name,
        topic,
        f"seems to hold numbers or dates, but {shown(cell)} cannot be read as one, so {outcome}. "
        "Convert it, or list the column in categorical_features",
    )


def takes_plain_numbers(encoder: ColumnEncoder) -> bool:
    """Whether a finite number needs no check, in this column."""
    if not isinstance(encoder, NumericEncoder):
        return False
    return encoder.kind == "numeric" and encoder.format.unit not in ("%", DURATION)


def read_quantity(cells: Cells, encoder: QuantityEncoder, report: Report) -> Floats:
    """Each row's number, or its days since 1970 in UTC, with NaN for a blank."""
    kind, format = encoder.kind, encoder.format
    if cells.codes is None:
        dtype = cells.values.dtype.kind
        if (dtype in "biuf" and takes_plain_numbers(encoder)) or (dtype, kind) == ("b", "boolean"):
            values = _array_values(cells.values)
            refuse_infinity(values, cells.name)
            return values
        reading = _array_reading(cells, kind)
        return _values(cells, reading, reading.values[0], format, report)
    objects = cells.values
    if encoder.blank_words:
        objects = [None if str(cell) in encoder.blank_words else cell for cell in objects]
    if isinstance(encoder, NumericEncoder) and encoder.reads_bounds:
        objects = list(map(without_bound, objects))
    reading = read_cells(objects, kind)
    options = reading.accepted(format, also=(TRUTH, DURATION))
    notation = _notation(objects, options, kind, format.notation, report)
    if notation is None:
        raise ValueError(
            f"Column {quoted(cells.name)} holds {shown(objects[ambiguous(options)[0]])}, which "
            f"{_TWO_ORDERS}. Pass dates, or text such as '2024-01-31'."
        )
    values = _under(options, kind, notation)
    if (strays := np.isnan(values) & reading.filled).any():
        cell = cells.values[strays.argmax()]
        if not format.lenient:
            raise _changed_error(cells.name, kind, shown(cell))
        report("stray", cell, f"is not a {_noun(kind)}, and is read as a blank. {_AS_CATEGORIES}")
    return _values(cells, reading, values, format, report)[cells.codes]


def _noun(kind: str) -> str:
    return "date" if kind == "date" else "number"


def _changed_error(name: str, kind: str, found: str) -> ValueError:
    return ValueError(
        f"Column {quoted(name)} held {_noun(kind)}s in fit, but now holds {found}. Correct it, "
        "or list the column in categorical_features and fit again."
    )


def _array_values(array: Any) -> Floats:
    """Numbers, seconds for durations, or microseconds since 1970 for dates."""
    if array.dtype.kind == "M":
        return (array.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "us")
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    return array.astype(np.float64, copy=False)


def _array_reading(cells: Cells, kind: str) -> Reading:
    values, dtype = _array_values(cells.values), cells.values.dtype.kind
    blank = np.isnan(values)
    if (dtype == "M") != (kind == "date") and not blank.all():
        raise _changed_error(cells.name, kind, "dates" if dtype == "M" else "numbers")
    mark = {"M": ZONED if cells.zone else "", "m": DURATION}.get(dtype, STORED)
    return Reading(kind, np.broadcast_to(values, (2, len(values))), {mark: ~blank, BLANK[2]: blank})


def _values(
    cells: Cells, reading: Reading, values: Floats, format: CellFormat, report: Report
) -> Floats:
    refuse_infinity(values, cells.name)
    for topic, index, explanation in reading.doubts(format, values):
        report(topic, cells.values[index], explanation)
    return values / MICROSECONDS_PER_DAY if reading.kind == "date" else values.copy()


def _notation(
    objects: Sequence[Any], options: Floats, kind: str, trained: str, report: Report
) -> str | None:
    """The notation to read ambiguous cells in: "" if none matters, and None if none is known."""
    doubtful = ambiguous(options)
    if not len(doubtful):
        return best_notation(options, kind) or ""
    # One number may be a slip.
    own = best_notation(options, kind, by=1 if kind == "date" else 2)
    known = own or trained or customary_notation([objects[i] for i in doubtful], options, kind)
    if not known and kind == "date":
        return None
    notation = known or "point"
    chosen = NOTATIONS[kind].index(notation)
    is_contradicted = (np.isnan(options[chosen]) & ~np.isnan(options[1 - chosen])).any()
    if not known or is_contradicted or trained not in ("", notation):
        if kind == "date":
            meaning = f"{_TWO_ORDERS}, and is read as {notation}. Pass dates"
        else:
            meaning = (
                f"has two meanings, and is read as {options[chosen, doubtful[0]]:g}. Pass numbers"
            )
        report("notation", objects[doubtful[0]], meaning + ", not text")
    return notation


def _under(options: Floats, kind: str, notation: str) -> Floats:
    """The values under the notation, or under the other for a cell that has no other meaning."""
    first, second = options[::-1] if notation == NOTATIONS[kind][1] else options
    return np.where(np.isnan(first), second, first)


def _fit_objects(
    cells: Cells, codes: Indices, weight: Floats | None, report: Report
) -> tuple[ColumnEncoder, TypedColumn] | None:
    objects, counts = cells.values, np.bincount(codes, minlength=len(cells.values))
    if (survey := survey_cells(objects, counts)) is None:
        return (DroppedColumn("empty"), TypedColumn("empty")) if _is_blank(objects) else None
    bound = next((c for c in _strays(objects, survey) if without_bound(c) is not c), None)
    if bound is not None:
        objects = list(map(without_bound, objects))
        if (survey := survey_cells(objects, counts)) is None or not survey.has_few_strays:
            return None
    reading, kind = survey.reading, survey.reading.kind
    words = [str(cell) for cell in _strays(objects, survey)]
    # More words may be codes, such as V27 among diagnoses, unless the column would be lost.
    is_few = len(words) <= _MOST_STRAY_WORDS or is_identifier(counts[reading.filled])
    has_words = not np.isinf(reading.values[0, survey.strays]).all()
    if has_words and not (survey.has_few_strays and is_few):
        return None
    refuse_infinity(reading.values, cells.name)
    options = np.where(survey.strays, np.nan, reading.values)
    if (notation := _notation(objects, options, kind, "", report)) is None:
        explanation = f"{_TWO_ORDERS}, so the column is read as text. Convert it to dates"
        report("notation", objects[ambiguous(options)[0]], explanation)
        return None

    if bound is not None:
        report("stray", bound, f"is a bound, and is read as its limit. {_AS_CATEGORIES}")
    if words:
        warn_of_misreading(cells.name, "stray", words[0], "that cell is read as a blank")
    readable = list(islice(compress(objects, reading.filled & ~survey.strays), 200))
    has_one_width = _have_one_width(readable)
    if has_one_width and reading.filled.sum() <= 0.9 * counts[reading.filled].sum():
        report("kind", readable[0], f"is text of a fixed width, read as a number. {_AS_CATEGORIES}")
    lenient = has_one_width or not all(map(_is_plain, readable))
    format = replace(learned_format(survey), notation=notation, lenient=lenient)
    values = _values(cells, reading, _under(options, kind, notation), format, report)[codes]
    encoder, column = _fitted(cells.name, kind, values, weight, format)
    if isinstance(encoder, NumericEncoder | DateEncoder):
        encoder = replace(encoder, blank_words=tuple(sorted(words)))
    if isinstance(encoder, NumericEncoder):
        encoder = replace(encoder, reads_bounds=bound is not None)
    return encoder, column


def _strays(objects: Sequence[Any], survey: Survey) -> list[Any]:
    return list(compress(objects, survey.strays))


def _is_blank(objects: Sequence[Any]) -> bool:
    """Words such as "none" and "missing" may be categories, where there are no numbers."""
    return all(c.strip() in NULL_MARKS if isinstance(c, str) else is_missing(c) for c in objects)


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


def _fitted(
    name: str, kind: str, values: Floats, weight: Floats | None, format: CellFormat
) -> tuple[ColumnEncoder, TypedColumn]:
    ordered = np.sort(values if weight is None else values[weight > 0])
    filled = ordered[: np.searchsorted(ordered, np.nan)]
    refuse_infinity(filled[[0, -1]] if weight is None and len(filled) else values, name)
    if not len(filled):
        return DroppedColumn("empty"), TypedColumn("empty")
    median = float(filled[(len(filled) - 1) // 2] / 2 + filled[len(filled) // 2] / 2)
    share, column = 1 - len(filled) / len(ordered), TypedColumn(kind, values)
    if kind == "date":
        cycles = cycles_of(filled)
        return DateEncoder(kind, median, share > 0, cycles, (), format, share), column
    if format.largest is None:
        format = replace(format, largest=float(max(-filled[0], filled[-1])))
    return NumericEncoder(kind, median, share > 0, (), format, share), column
