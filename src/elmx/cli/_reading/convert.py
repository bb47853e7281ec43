"""Turn one file's cells into values, or stop at the first that is wrong or ambiguous."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elmx._typing import Floats, Indices
from elmx.cli._messages import UserError, flag, note, quoted
from elmx.cli._reading.columns import KINDS, Column, accepted_values, distinct_cells, read_column
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.rows import Source
from elmx.cli._reading.table import TextCells
from elmx.preprocessing._cells.reading import (
    NOTATIONS,
    Reading,
    ambiguous,
    are_thousands,
    best_notation,
    customary_notation,
)

_FLAGS = {"number": "--decimal", "date": "--date-order"}


class Converter:
    """Settles each column's notation once, so that all the batches of a file agree.

    `notations` has the notation of numbers and of dates in the training file. It is None in `fit`.
    """

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        blanks: list[str],
        notations: Mapping[str, str] | None = None,
    ) -> None:
        self.source, self._blanks, self._trained_notations = source, blanks, notations
        self._flagged = {"number": options.decimal, "date": options.date_order}
        self._flagged_blanks = {"", *map(str.strip, options.blank)}
        self._own_blanks: dict[str, list[str]] = {}
        self.by_column: dict[Column, str] = {}
        self._proven: dict[str, set[str]] = {"number": set(), "date": set()}
        self._notes: list[str] = []
        self._told: set[tuple[str, str]] = set()

    def keep_categories(self, name: str, known: Collection[str]) -> None:
        """In this column, a category that the model knows is no blank, unless a flag says so."""
        kept = set(known) - self._flagged_blanks
        self._own_blanks[name] = [word for word in self._blanks if word not in kept]

    def add_blanks(self, name: str, words: Collection[str]) -> None:
        """In this column, training took these words for blanks."""
        self._own_blanks[name] = [*self._blanks, *map(str.strip, words)]

    def _blanks_of(self, column: Column) -> list[str]:
        return self._own_blanks.get(column.name, self._blanks)

    def notations(self) -> dict[str, str]:
        """The notation of each type, where the file's columns agree on one."""
        notations = {}
        for type, flagged in self._flagged.items():
            used = {n for column, n in self.by_column.items() if column.type == type}
            if flagged or len(used) == 1:
                notations[type] = flagged or used.pop()
        return notations

    def filled(self, column: Column, cells: TextCells) -> NDArray[np.bool_]:
        if column.type == "category":
            return ~self._categories(column, cells).isna()
        return read_column(cells, column.type, self._blanks_of(column)).filled

    def frame(self, columns: Sequence[tuple[Column, TextCells]]) -> pd.DataFrame:
        readings = {
            c: read_column(cells, c.type, self._blanks_of(c))
            for c, cells in columns
            if c.type in KINDS
        }
        # One column's 12,5 settles another's 1,234, so all the evidence comes first.
        for column, reading in readings.items():
            if column.type in _FLAGS and (proven := best_notation(reading.values, reading.kind)):
                self._proven[column.type].add(proven)
        frame = pd.DataFrame(
            {
                c.name: self._values(c, cells, readings[c])
                if c in readings
                else self._categories(c, cells)
                for c, cells in columns
            }
        )
        # These wait, so that an error stands alone.
        while self._notes:
            note(self._notes.pop(0))
        return frame

    def _categories(self, column: Column, cells: TextCells) -> pd.Categorical:
        texts, rows = distinct_cells(cells, self._blanks_of(column))
        return as_categorical([text and tidied(text) for text in texts], rows)

    def _values(self, column: Column, cells: TextCells, reading: Reading) -> Any:
        options = accepted_values(reading, column)
        if column not in self.by_column and (notation := self._settle(column, cells, options)):
            self.by_column[column] = notation
        names = NOTATIONS[reading.kind]
        notation = self.by_column.get(column, names[0])
        values = options[names.index(notation)]
        if len(strays := np.flatnonzero(np.isnan(values) & reading.filled)):
            raise UserError(self._stray_message(column, cells, options, notation, strays))
        for topic, row, explanation in reading.doubts(column.format, values):
            if (column.name, topic) not in self._told:
                self._told.add((column.name, topic))
                self._notes.append(f"warning: {self._place(column, cells, row)} {explanation}")
        if column.type == "date":
            return values.astype("M8[us]")
        return pd.array(values, "boolean") if column.type == "boolean" else values

    def _settle(self, column: Column, cells: TextCells, options: Floats) -> str | None:
        """The column's notation, or None while all notations give the same values."""
        if column.type not in _FLAGS:
            return None
        if flagged := self._flagged[column.type]:
            return flagged
        kind, doubtful = KINDS[column.type], ambiguous(options)
        if not len(doubtful):
            return best_notation(options, kind)
        # A single cell may be a slip, so it does not outweigh the other columns.
        if clear := best_notation(options, kind, by=2):
            return clear
        proven, row = self._proven[column.type], doubtful[0]
        if len(proven) == 1:
            return next(iter(proven))
        if not proven:
            # Semicolons are the separator of the countries that write a decimal comma.
            texts, point_is_usual = (
                cells.text.take(doubtful).to_pylist(),
                self.source.separator != ";",
            )
            customary = customary_notation(texts, options, kind, point_is_usual)
            trained = (self._trained_notations or {}).get(column.type)
            if trained and trained != customary:
                used = flag(_FLAGS[column.type], trained)
                self._notes.append(
                    f"{self._place(column, cells, row)} is read as in training, with {used}"
                )
            if (
                customary == "point"
                and not trained
                and self._may_be_thousands(column, texts, options)
            ):
                self._notes.append(
                    f"warning: {self._place(column, cells, row)} is read as {options[0, row]:g}; "
                    "if the point marks thousands, add --decimal comma"
                )
            if notation := trained or customary:
                return notation
        meanings = " or ".join(
            f"{_shown(value, column)} ({flag(_FLAGS[column.type], notation)})"
            for notation, value in zip(NOTATIONS[kind], options[:, row], strict=True)
        )
        raise UserError(f"{self._place(column, cells, row)} could mean {meanings}; add one flag")

    def _may_be_thousands(self, column: Column, texts: list[str], options: Floats) -> bool:
        if "," in texts[0]:
            return False
        # A workbook leaves as text what its own notation cannot read.
        is_far_too_small = (column.largest or 0) > 100 * np.nanmax(np.abs(options[0]))
        return not self.source.separator or is_far_too_small or are_thousands(texts, options)

    def _stray_message(
        self, column: Column, cells: TextCells, options: Floats, notation: str, strays: Indices
    ) -> str:
        row = strays[0]
        message = f"{self._place(column, cells, row)} is not a {column.type}"
        if column.type in _FLAGS and not np.isnan(options[:, row]).all():
            used = flag(_FLAGS[column.type], notation)
            return f"{message} under {used}; correct it, or pass the other {_FLAGS[column.type]}"
        if not np.isnan(cells.readings[column.type].values[:, row]).all() and column.unit:
            message += f" with the column's unit, {column.unit}"
        if len(strays) > 1:
            message += f" (nor are {len(strays) - 1:,} more)"
        message += f"; correct it, or add {flag('--blank', cells.text[row].as_py().strip()[:60])}"
        if self._trained_notations is None:
            message += f" or {flag('--type', f'{column.name}=category')}"
        return message

    def _place(self, column: Column, cells: TextCells, row: int) -> str:
        place = self.source.place(cells.lines[row])
        return f"{place}: {quoted(cells.text[row].as_py().strip())} in column {quoted(column.name)}"


def tidied(text: str) -> str:
    """A category without the differences that cannot be seen."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def as_categorical(labels: Sequence[str | None], codes: NDArray[Any]) -> pd.Categorical:
    """Unlike `Categorical.from_codes`, this takes labels that repeat. A blank's code is -1."""
    return pd.Categorical(np.array([*labels, None], object)).take(codes)


def _shown(value: float, column: Column) -> str:
    is_date = column.type == "date"
    return str(np.datetime64(int(value), "us").astype("M8[D]")) if is_date else f"{value:g}"
