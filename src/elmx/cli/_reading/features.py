"""Give a model the columns of a new file, with the types that it had in training."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from elmx.cli._messages import UserError, counted, listed, note, quoted
from elmx.cli._model import Model
from elmx.cli._reading.columns import Column, blank_words
from elmx.cli._reading.convert import Converter, as_categorical
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.table import TableReader, TextCells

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
        self._spellings = {name: Spellings(known) for name, known in model.categories.items()}
        self._unseen: dict[str, tuple[int, list[str]]] = {}
        blanks = blank_words(ReadOptions(blank=record.blank, not_blank=record.not_blank), options)
        # Another separator means another program wrote this file, perhaps in another country.
        notations = record.notations if table.source.separator == record.separator else {}
        self.converter = Converter(table.source, options, blanks, notations)

    def frame(self, batch: list[TextCells]) -> pd.DataFrame:
        return self._for_model(self.converter.frame(self._pairs(batch)), batch)

    def frame_and_target(
        self, batch: list[TextCells], target: Column, cells: TextCells
    ) -> tuple[pd.DataFrame, pd.Series]:
        """Converted together, since each may settle how the other's numbers are written."""
        frame = self.converter.frame([*self._pairs(batch), (target, cells)])
        values = frame.pop(target.name)
        return self._for_model(frame, batch), values

    def report_unseen(self) -> None:
        for name, (count, examples) in self._unseen.items():
            note(
                f"column {quoted(name)} has categories unseen in training, in "
                f"{counted(count, 'row')}, such as {listed(examples)}"
            )

    def _pairs(self, batch: list[TextCells]) -> list[tuple[Column, TextCells]]:
        return [(column, batch[position]) for column, position in self._positions.items()]

    def _for_model(self, frame: pd.DataFrame, batch: list[TextCells]) -> pd.DataFrame:
        for name, spellings in self._spellings.items():
            if frame[name].dtype == "category":
                frame[name] = spellings.respell(frame[name])
                self._remember_unseen(name, spellings.unknown(frame[name]))
        if not self._model.takes_blanks and frame.isna().any(axis=None):
            row, column = np.argwhere(frame.isna())[0]
            raise UserError(
                f"{self.converter.source.place(batch[0].lines[row])}: column "
                f"{quoted(frame.columns[column])} is blank, and this model takes no blanks"
            )
        frame = frame.reindex(columns=[column.name for column in self._model.record.columns])
        return frame if self._model.has_names else frame.set_axis(range(frame.shape[1]), axis=1)

    def _remember_unseen(self, name: str, unseen: pd.Series) -> None:
        if len(unseen):
            count, examples = self._unseen.get(name, (0, []))
            examples = list(dict.fromkeys([*examples, *unseen]))[:_UNSEEN_EXAMPLES]
            self._unseen[name] = count + len(unseen), examples


class Spellings:
    """Respells a category that differs from one known only in case, spaces or a final ".0"."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = set(known)
        keys = Counter(map(_spelling_key, self._known))
        self._by_key = {k: label for label in self._known if keys[k := _spelling_key(label)] == 1}

    def respell(self, values: pd.Series) -> pd.Series:
        labels = [
            label if label in self._known else self._by_key.get(_spelling_key(label), label)
            for label in values.cat.categories
        ]
        return pd.Series(as_categorical(labels, values.cat.codes.to_numpy()))

    def unknown(self, values: pd.Series) -> pd.Series:
        return values[values.isin(set(values.cat.categories) - self._known)]


def _spelling_key(label: str) -> str:
    folded = unicodedata.normalize("NFKC", label).strip().casefold()
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", folded)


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
