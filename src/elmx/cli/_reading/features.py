"""Give a model the columns of a new file, with the types that it had in training."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from elmx.cli._messages import UserError, counted, listed, note, quoted
from elmx.cli._model import Model
from elmx.cli._reading.columns import Column, blank_words
from elmx.cli._reading.convert import Converter, as_categorical
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.table import TableReader, TextCells
from elmx.preprocessing._cells.labels import LabelMatcher
from elmx.preprocessing._cells.numbers import DURATION

_UNSEEN_EXAMPLES = 3


class Features:
    """`target` and `kept` are the positions of columns that the command uses for other things."""

    def __init__(
        self,
        model: Model,
        table: TableReader,
        options: ReadOptions,
        target: int | None = None,
        kept: Collection[int] = (),
    ) -> None:
        record, unused = model.record, model.unused
        self._model = model
        if model.has_names:
            self._positions = _by_name([c for c in record.columns if c.name not in unused], table)
        else:
            self._positions = _by_position(record.columns, table, target, kept)
        if target is not None and target in self._positions.values():
            raise UserError(f"the target {quoted(table.names[target])} is an input of the model")
        self._unseen: dict[str, tuple[int, list[str]]] = {}
        blanks = blank_words(ReadOptions(blank=record.blank, not_blank=record.not_blank), options)
        # Another separator means another program wrote this file, perhaps in another country.
        notations = record.notations if table.source.separator == record.separator else {}
        self.converter = Converter(table.source, options, blanks, notations)
        self._categorical = {n: each for n, each in model.categorical.items() if n not in unused}
        self._texts = model.texts
        for name, encoder in self._categorical.items():
            self.converter.keep_categories(name, encoder.categories)
        for name, words in model.blank_words.items():
            self.converter.add_blanks(name, words)

    @property
    def positions(self) -> list[int]:
        """Those of the columns that the model needs."""
        return list(self._positions.values())

    def frame(self, batch: Mapping[int, TextCells]) -> pd.DataFrame:
        return self._for_model(self.converter.frame(self._pairs(batch)), batch)

    def frame_and_others(
        self, batch: Mapping[int, TextCells], others: Mapping[Column, TextCells]
    ) -> tuple[pd.DataFrame, list[pd.Series]]:
        """Converted together, since each may settle how the other's numbers are written."""
        frame = self.converter.frame([*self._pairs(batch), *others.items()])
        values = [frame[column.name] for column in others]
        return self._for_model(frame, batch), values

    def report_unseen(self) -> None:
        for name, (count, examples) in self._unseen.items():
            note(
                f"column {quoted(name)} has categories unseen in training, in "
                f"{counted(count, 'row')}, such as {listed(examples)}"
            )

    def _pairs(self, batch: Mapping[int, TextCells]) -> list[tuple[Column, TextCells]]:
        return [(column, batch[position]) for column, position in self._positions.items()]

    def _for_model(self, frame: pd.DataFrame, batch: Mapping[int, TextCells]) -> pd.DataFrame:
        lines = next(iter(batch.values())).lines
        for name, encoder in self._categorical.items():
            if frame[name].dtype == "category":
                frame[name] = values = respelled(frame[name], encoder.matcher)
                new = [
                    label for label in values.cat.categories if label not in encoder.matcher.exact
                ]
                # Free text is always new.
                if new and encoder.unseen_share != 1 and name not in self._texts:
                    self._remember_unseen(name, values[values.isin(new)])
        if not self._model.takes_blanks and frame.isna().any(axis=None):
            row, column = np.argwhere(frame.isna())[0]
            raise UserError(
                f"{self.converter.source.place(lines[row])}: column "
                f"{quoted(frame.columns[column])} is blank, and this model takes no blanks"
            )
        for column in self._positions:
            if column.unit == DURATION:
                frame[column.name] = (frame[column.name].to_numpy() * 1e6).round().astype("m8[us]")
            elif column.type == "date" and column.zone:
                frame[column.name] = frame[column.name].dt.tz_localize("UTC")
        frame = frame.reindex(columns=[column.name for column in self._model.record.columns])
        return frame if self._model.has_names else frame.set_axis(range(frame.shape[1]), axis=1)

    def _remember_unseen(self, name: str, unseen: Collection[str]) -> None:
        count, examples = self._unseen.get(name, (0, []))
        examples = list(dict.fromkeys([*examples, *unseen]))[:_UNSEEN_EXAMPLES]
        self._unseen[name] = count + len(unseen), examples


def respelled(values: pd.Series, matcher: LabelMatcher) -> pd.Series:
    """Each category as it is known, if it is."""
    found = [(label, matcher.find_text(label)) for label in values.cat.categories.tolist()]
    labels = [label if code < 0 else matcher.labels[code] or None for label, code in found]
    return pd.Series(as_categorical(labels, values.cat.codes.to_numpy()))


def _by_name(columns: list[Column], table: TableReader) -> dict[Column, int]:
    positions = {column: table.find(column.name) for column in columns}
    for position, count in Counter(positions.values()).items():
        if count > 1:
            names = listed(c.name for c in columns if positions[c] == position)
            raise UserError(f"the model needs the columns {names}; {table.name} has only one")
    return positions


def _by_position(
    columns: list[Column], table: TableReader, target: int | None, kept: Collection[int]
) -> dict[Column, int]:
    counting = [str(position) for position in range(len(table.names))]
    if table.names != counting and all(re.fullmatch(r"[\d.,eE+-]*", n) for n in table.names):
        raise UserError(f"{table.name} starts with numbers; add a header line with column names")
    positions = [
        position for position, name in enumerate(table.names) if name and position != target
    ]
    if len(positions) != len(columns):
        positions = [position for position in positions if position not in kept]
    if len(positions) != len(columns):
        raise UserError(
            f"the model was fitted without column names, so it needs exactly "
            f"{counted(len(columns), 'column')}, in order; {table.name} has {len(positions)}"
        )
    return dict(zip(columns, positions, strict=True))
