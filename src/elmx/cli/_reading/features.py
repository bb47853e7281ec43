"""Give a model the columns of a new file, with the types that it had in training."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from elmx.cli._messages import UserError, counted, listed, note, quoted
from elmx.cli._model import Model
from elmx.cli._reading.columns import KINDS, Column, as_categories, blank_words
from elmx.cli._reading.convert import Converter
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.table import TOTAL, TableReader
from elmx.preprocessing._categories import count_unmatched
from elmx.preprocessing._cells.inference import FEW_STRAYS
from elmx.preprocessing._cells.labels import LabelMatcher
from elmx.preprocessing._cells.notation import TableNotation
from elmx.preprocessing._column_cells import Cells
from elmx.preprocessing._column_values import read_values

# Where training had strays, this share of the rows may.
_MOST_STRAYS = 0.5


class Features:
    """`others` has the columns that the command reads besides, such as the target, by position.

    `kept` has the positions of those that it only copies.
    """

    def __init__(
        self,
        model: Model,
        table: TableReader,
        options: ReadOptions,
        others: Mapping[int, Column],
        kept: Collection[int] = (),
    ) -> None:
        record, unused = model.record, model.unused
        if model.has_names:
            inputs = _by_name(model, [c for c in record.columns if c.name not in unused], table)
        else:
            inputs = _by_position(record.columns, table, others, kept)
        self._model, self.inputs, self._columns = model, inputs, {**inputs, **others}
        self._formats = model.formats(self._columns.values(), table.source.separator)
        self._assumed: dict[str, str] = {}
        self._unseen: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        blanks = blank_words(ReadOptions(blank=record.blank, not_blank=record.not_blank), options)
        self.converter = Converter(table.source, options, blanks)
        self._matchers = {name: each.matcher for name, each in model.categorical.items()}
        for column in others.values() if model.is_classifier else ():
            self._matchers[column.name] = LabelMatcher(list(map(str, model.estimator.classes_)))
        for name, matcher in self._matchers.items():
            # A category that the model knows is no blank, unless a flag says so; nor a total.
            known = set(matcher.labels).difference([""], map(str.strip, options.blank))
            self.converter.own_blanks[name] = blanks - known
            table.may_end_in_totals &= not any(re.fullmatch(TOTAL, label) for label in known)

    def read(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[int, pd.Series]]:
        """The model's X, and the values of all the columns by position."""
        model, source = self._model, self.converter.source
        cells = {p: self.converter.cells(c.name, rows[p]) for p, c in self._columns.items()}
        quantities = [cells[p] for p, column in self._columns.items() if column.type != "category"]
        notation = self.converter.notation(quantities)
        values = {
            position: self._categories(cells[position], rows.index)
            if column.type == "category"
            else self._quantities(column, cells[position], notation, rows.index)
            for position, column in self._columns.items()
        }
        X = pd.DataFrame({c.name: values[p] for p, c in self.inputs.items()}, rows.index)
        if not model.takes_blanks and X.isna().any(axis=None):
            line, name = X.isna().stack().idxmax()
            raise UserError(
                f"{source.place(line)}: column {quoted(name)} is blank or no number, and this "
                "model takes no blanks"
            )
        X = X.reindex(columns=[column.name for column in model.record.columns])
        return X if model.has_names else X.set_axis(range(X.shape[1]), axis=1), values

    def finish(self) -> None:
        self.converter.finish()
        for name in self._model.closed_categories:
            if count := self._unseen[name]:
                note(
                    f"column {quoted(name)} has categories unseen in training, in "
                    f"{counted(count, 'row')}, such as {quoted(self._examples[name])}"
                )

    def _categories(self, cells: Cells, lines: pd.Index) -> pd.Series:
        """Each category as it is known, if it is."""
        labels, rows = self.converter.labels(cells)
        if matcher := self._matchers.get(cells.name):
            texts = labels.fill_null("").to_pylist()
            codes = np.array(list(map(matcher.find_text, texts)))
            unmatched = count_unmatched(Cells(cells.name, texts, rows), codes, matcher)
            if unmatched.n_unseen:
                self._unseen[cells.name] += unmatched.n_unseen
                self._examples.setdefault(cells.name, unmatched.example)
            pairs = zip(texts, codes.tolist(), strict=True)
            known = (matcher.labels[code] if text and code >= 0 else text for text, code in pairs)
            labels = pa.array((label or None for label in known), pa.string())
        return pd.Series(as_categories(labels, rows), lines, name=cells.name)

    def _quantities(
        self, column: Column, cells: Cells, notation: TableNotation, lines: pd.Index
    ) -> pd.Series:
        name, format = column.name, self._formats[column.name]
        found = read_values(cells, KINDS[column.type], format, notation)
        if self._assumed.get(name, found.format.notation) != found.format.notation:
            raise UserError(
                f"{self.converter.source.place(lines[0])}: from about here, column {quoted(name)} "
                f"is not in the assumed notation, {format.notation}; add --decimal or --date-order"
            )
        # Later batches must agree with this one.
        self._formats[name] = replace(format, notation=found.format.notation)
        if found.is_assumed:
            self._assumed[name] = found.format.notation
        most_strays = _MOST_STRAYS if format.lenient else FEW_STRAYS
        return self.converter.quantities(name, found, lines, most_strays)


def _by_name(model: Model, columns: list[Column], table: TableReader) -> dict[int, Column]:
    found: dict[int, Column] = {}
    # Records may all leave out a key that was sometimes blank in training.
    optional = model.optional_names if table.source.layout == "records" else ()
    for column in (c for c in columns if c.name in table or c.name not in optional):
        if (first := found.setdefault(table.find(column.name), column)) is not column:
            names = listed([first.name, column.name])
            raise UserError(f"the model needs the columns {names}; {table.name} has only one")
    return found


def _by_position(
    columns: list[Column], table: TableReader, others: Collection[int], kept: Collection[int]
) -> dict[int, Column]:
    counting = [str(position) for position in range(len(table.names))]
    if table.names != counting and all(re.fullmatch(r"[\d.,eE+-]*", n) for n in table.names):
        raise UserError(f"{table.name} starts with numbers; add a header line with column names")
    positions = [p for p, name in enumerate(table.names) if name and p not in others]
    if len(positions) != len(columns):
        positions = [position for position in positions if position not in kept]
    if len(positions) != len(columns):
        raise UserError(
            f"the model was fitted without column names, so it needs exactly "
            f"{counted(len(columns), 'column')}, in order; {table.name} has {len(positions)}"
        )
    return dict(zip(positions, columns, strict=True))
