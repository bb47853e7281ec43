"""Turn one file's cells into values, or stop at the first that is wrong or ambiguous."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elmx.cli._messages import UserError, flag, note, quoted
from elmx.cli._reading.columns import Column, readings, without_blanks
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.sources import Source
from elmx.cli._reading.table import TextCells

Readings = dict[str, NDArray[Any]]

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
        self.by_column: dict[Column, str] = {}
        self._proven: dict[str, set[str]] = {"number": set(), "date": set()}

    def notations(self) -> dict[str, str]:
        """The notation of each type, where the file's columns agree on one."""
        notations = {}
        for type, flagged in self._flagged.items():
            used = {n for column, n in self.by_column.items() if column.type == type}
            if flagged or len(used) == 1:
                notations[type] = flagged or used.pop()
        return notations

    def filled(self, column: Column, cells: TextCells) -> NDArray[np.bool_]:
        return np.asarray(without_blanks(cells, column.type, self._blanks).text.is_valid())

    def frame(self, columns: Sequence[tuple[Column, TextCells]]) -> pd.DataFrame:
        cleaned = {c: without_blanks(cells, c.type, self._blanks) for c, cells in columns}
        typed = {c: readings(cells, c) for c, cells in cleaned.items() if c.type != "category"}
        # One column's 12,5 settles another's 1,234, so all the evidence comes first.
        for column, options in typed.items():
            if proven := _best_notation(options):
                self._proven[column.type].add(proven)
        return pd.DataFrame(
            {
                c.name: self._values(c, cells, typed[c]) if c in typed else _categories(cells)
                for c, cells in cleaned.items()
            }
        )

    def _values(self, column: Column, cells: TextCells, options: Readings) -> Any:
        if column not in self.by_column and (notation := self._settle(column, cells, options)):
            self.by_column[column] = notation
        values = options[self.by_column.get(column) or next(iter(options))]
        strays = np.flatnonzero(np.isnan(values) & np.asarray(cells.text.is_valid()))
        if len(strays):
            raise UserError(self._stray_message(column, cells, options, strays))
        return pd.array(values, "boolean") if column.type == "boolean" else values

    def _settle(self, column: Column, cells: TextCells, options: Readings) -> str | None:
        """The column's notation, or None while all notations give the same values."""
        if column.type not in _FLAGS:
            return None
        if flagged := self._flagged[column.type]:
            return flagged
        first, second = options.values()
        doubtful = np.flatnonzero((first != second) & ~np.isnan(first) & ~np.isnan(second))
        if not len(doubtful):
            return _best_notation(options)
        # A single cell may be a slip, so it does not outweigh the other columns.
        if clear := _best_notation(options, by=2):
            return clear
        proven, row = self._proven[column.type], doubtful[0]
        if len(proven) == 1:
            return next(iter(proven))
        if not proven:
            customary = self._customary(column, [cells.text[row].as_py() for row in doubtful])
            trained = (self._trained_notations or {}).get(column.type)
            if trained and trained != customary:
                used = flag(_FLAGS[column.type], trained)
                note(f"{self._place(column, cells, row)} is read as in training, with {used}")
            if notation := trained or customary:
                return notation
        meanings = " or ".join(
            f"{_shown(values[row])} ({flag(_FLAGS[column.type], notation)})"
            for notation, values in options.items()
        )
        raise UserError(f"{self._place(column, cells, row)} could mean {meanings}; add one flag")

    def _customary(self, column: Column, doubtful: list[str]) -> str | None:
        if column.type == "date":
            return "dmy" if all("." in text[:3] for text in doubtful) else None
        # Semicolons are the separator of the countries that write a decimal comma.
        has_comma = self.source.separator == ";" or any("," in text for text in doubtful)
        return None if has_comma else "point"

    def _stray_message(
        self, column: Column, cells: TextCells, options: Readings, strays: NDArray[np.intp]
    ) -> str:
        row = strays[0]
        message = f"{self._place(column, cells, row)} is not a {column.type}"
        if any(not np.isnan(values[row]) for values in options.values()):
            used = flag(_FLAGS[column.type], self.by_column.get(column) or next(iter(options)))
            return f"{message} under {used}; correct it, or pass the other {_FLAGS[column.type]}"
        if len(strays) > 1:
            message += f" (nor are {len(strays) - 1:,} more)"
        message += f"; correct it, or add {flag('--blank', cells.text[row].as_py()[:60])}"
        if self._trained_notations is None:
            message += f" or {flag('--type', f'{column.name}=category')}"
        return message

    def _place(self, column: Column, cells: TextCells, row: int) -> str:
        place = self.source.place(cells.lines[row])
        return f"{place}: {quoted(cells.text[row].as_py())} in column {quoted(column.name)}"


def _best_notation(options: Readings, by: int = 1) -> str | None:
    """The notation, if any, that reads at least `by` more cells than the other."""
    failures = {notation: np.isnan(values).sum() for notation, values in options.items()}
    best = min(failures, key=failures.__getitem__)
    return best if max(failures.values()) - failures[best] >= by else None


def _categories(cells: TextCells) -> pd.Categorical:
    codes, distinct = pd.factorize(cells.text.to_numpy())
    labels = [unicodedata.normalize("NFC", text).replace("\u00a0", " ") for text in distinct]
    return as_categorical(labels, codes)


def as_categorical(labels: list[str], codes: NDArray[Any]) -> pd.Categorical:
    """Unlike `Categorical.from_codes`, this takes labels that repeat. A blank's code is -1."""
    return pd.Categorical(np.array([*labels, None], object)).take(codes)


def _shown(value: Any) -> str:
    return str(value.astype("M8[D]")) if isinstance(value, np.datetime64) else f"{value:g}"
