"""Give a file's columns to the cell rules, and tell their doubts by line and with a flag."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from elmx._typing import Indices
from elmx.cli._messages import UserError, counted, flag, note, quoted
from elmx.cli._reading.columns import KINDS, cleaned, file_cells
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.rows import Source
from elmx.preprocessing._cells.labels import label_of, tidied
from elmx.preprocessing._cells.notation import NOTATION_SAMPLE, TableNotation
from elmx.preprocessing._cells.reading import NOTATIONS, read_cells
from elmx.preprocessing._column_cells import Cells, TextCells
from elmx.preprocessing._column_values import ColumnValues, Doubt

_FLAGS = {"numeric": "--decimal", "boolean": "--decimal", "date": "--date-order"}
_ENDINGS = {
    **dict.fromkeys(["notation", "small", "as in training"], "; see --decimal and --date-order"),
    **dict.fromkeys(["bound", "width", "compact"], "; see --type"),
    "misread": ", so the column is read as text; see --type",
}


class Converter:
    """`blanks` has the words for a blank, and `own_blanks` those of some columns, by name."""

    def __init__(self, source: Source, options: ReadOptions, blanks: Collection[str]) -> None:
        self.source, self._blanks = source, blanks
        self.own_blanks: dict[str, Collection[str]] = {}
        self._declared = {KINDS["number"]: options.decimal, KINDS["date"]: options.date_order}
        self._notes: dict[tuple[str, str], str] = {}
        self._n_strays: Counter[str] = Counter()
        self._n_rows: Counter[str] = Counter()

    def cells(self, name: str, column: pd.Series) -> Cells:
        return file_cells(name, column, self.own_blanks.get(name, self._blanks))

    def notation(self, columns: Iterable[Cells]) -> TableNotation:
        """One column's 12,5 settles another's 1,234."""
        return TableNotation(
            ((cells.name, cells.sample(NOTATION_SAMPLE)) for cells in columns),
            self._declared,
            # Semicolons are the separator of the countries that write a decimal comma.
            point_is_usual=self.source.separator != ";",
        )

    def labels(self, cells: Cells) -> tuple[pa.Array, Indices]:
        """The distinct cells as tidy text, with null for a blank, and each row's index."""
        if isinstance(cells, TextCells) and pc.all(pc.string_is_ascii(cells.distinct[0])).as_py():
            return cells.distinct
        texts, rows = cells.texts
        labels = pa.array(map(tidied, texts), pa.string())
        return cleaned(labels, self.own_blanks.get(cells.name, self._blanks)), rows

    def quantities(
        self, name: str, found: ColumnValues, lines: pd.Index, most_strays: float
    ) -> pd.Series:
        """Stop if over this share of the column's rows so far have strays."""
        self._n_rows[name] += len(lines)
        for doubt in found.doubts:
            if doubt.reason == "stray":
                self._n_strays[name] += doubt.n_rows
                if self._n_strays[name] > most_strays * self._n_rows[name]:
                    raise UserError(self._refusal(name, doubt, lines, found.format.unit))
            self.tell(name, found.kind, doubt, lines)
        values: Any = found.numbers
        if found.kind == "date":
            values = values.astype("M8[us]")
        elif found.kind == "boolean" and np.isin(values[~np.isnan(values)], (0, 1)).all():
            values = pd.array(values, "boolean")
        return pd.Series(values, lines, name=name, copy=False)

    def tell(self, name: str, kind: str, doubt: Doubt, lines: pd.Index) -> None:
        if doubt.reason == "infinite":
            raise UserError(self._refusal(name, doubt, lines))
        place = self._place(name, doubt, lines)
        if doubt.reason == "ambiguous":
            raise UserError(f"{place} could mean {_meanings(doubt.cell, kind)}; add one flag")
        self._notes.setdefault((name, doubt.reason), f"{place} {doubt.explanation}")

    def _place(self, name: str, doubt: Doubt, lines: pd.Index) -> str:
        cell = quoted(label_of(doubt.cell))
        return f"{self.source.place(lines[doubt.row])}: {cell} in column {quoted(name)}"

    def _refusal(self, name: str, doubt: Doubt, lines: pd.Index, unit: str | None = "") -> str:
        message = f"{self._place(name, doubt, lines)} {doubt.explanation}"
        if unit:
            message += f" with the column's unit, {unit}"
        if doubt.n_rows > 1:
            message += f" (like {doubt.n_rows - 1:,} more)"
        return f"{message}; correct it, or add {flag('--blank', label_of(doubt.cell)[:60])}"

    def finish(self) -> None:
        """The notes wait until now, so that they count all the rows and an error stands alone."""
        for (name, reason), text in self._notes.items():
            if reason == "stray":
                rows = counted(self._n_strays[name], "row")
                text += f"; such cells are read as blanks, in {rows}"
            note(f"warning: {text}{_ENDINGS.get(reason, '')}")


def _meanings(cell: str, kind: str) -> str:
    values = read_cells([cell], kind).values[:, 0]
    shown = values.astype("M8[us]").astype("M8[D]") if kind == "date" else values.tolist()
    pairs = zip(shown, NOTATIONS[kind], strict=True)
    return " or ".join(
        f"{label_of(value)} ({_FLAGS[kind]} {notation})" for value, notation in pairs
    )
