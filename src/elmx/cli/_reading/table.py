"""A source's rows under the names of its columns, without those that hold no data."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from elmx.cli._messages import UserError, listed, note, quoted, suggestion
from elmx.cli._reading.header import is_units_row, name_key
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.rows import Source
from elmx.cli._reading.sources import open_source
from elmx.preprocessing._cells.labels import label_of
from elmx.preprocessing._raw_table import check_width

TOTAL = r"(?i)^((grand )?total[es]?|total g[eé]n[eé]ral|totaal|sum|summe|gesamt(ergebnis)?) ?:?$"
_MOST_FOOTNOTES = 20


class TableReader:
    def __init__(self, source: Source, wanted: Collection[str]) -> None:
        self.source, self.name = source, source.name
        self._wanted = set(map(name_key, wanted))
        check_width(len(source.header), self.name)
        texts = (label_of(cell).removesuffix(" 00:00:00").strip() for cell in source.header)
        self.names = [unicodedata.normalize("NFC", text) for text in texts]
        while self.names and not self.names[-1]:
            self.names.pop()
        if not self.names:
            raise UserError(f"{self.name} is empty")
        self.n_empty_rows, self.may_end_in_totals = 0, True
        self._positions = defaultdict(list)
        for position, name in enumerate(self.names):
            if name:
                self._positions[name_key(name)].append(position)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._positions

    def find_all(self, name: str) -> list[int]:
        """The positions with this very name or, failing that, with it in any case and spacing."""
        if name not in self:
            # A column that is wanted under its own name is not a misspelling of this one.
            spare = [other for other in self.names if other and name_key(other) not in self._wanted]
            is_wanted = name_key(name) in self._wanted
            hint = suggestion(name, filter(None, self.names), spare if is_wanted else None)
            if self.source.separator and len(self.names) == 1:
                hint += " (if that is several columns, add --separator)"
            raise UserError(f"{self.name} has no column {quoted(name)}; {hint}")
        alike = self._positions[name_key(name)]
        return [position for position in alike if self.names[position] == name] or alike

    def find(self, name: str) -> int:
        found = self.find_all(name)
        if len(found) > 1:
            names = listed(self.names[position] for position in found)
            raise UserError(f"{self.name} has several columns named {quoted(name)}: {names}")
        return found[0]

    def batches(self, positions: Collection[int]) -> Iterator[pd.DataFrame]:
        """The columns at these positions, in batches of a bounded size."""
        positions = sorted(set(positions))
        frames = self.source.read(positions)
        if self.source.layout == "grid":
            frames = self._without_totals(self._rows_of_data(frames))
        return (frame.reindex(columns=positions) for frame in frames if len(frame))

    def read_all(self, positions: Collection[int]) -> pd.DataFrame:
        if not (batches := list(self.batches(positions))):
            raise UserError(f"{self.name} has a header but no rows")
        return pd.concat(batches)

    def _rows_of_data(self, frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        n_skipped, has_unnamed, width = 0, False, len(self.names)
        for number, frame in enumerate(frames):
            is_data = _is_filled(frame)
            # In a table of one column, "" is how a row with a blank is written.
            if len(self.source.header) == 1 and self.source.separator:
                is_data = frame[0].notna().to_numpy()
            if not is_data.any():
                n_skipped += len(frame)
                continue
            # Those after the last row shift no other row, so they are not worth a word.
            self.n_empty_rows = n_skipped + int(np.sum(~is_data[: np.flatnonzero(is_data)[-1]]))
            if not is_data.all():
                frame, n_skipped = frame[is_data], n_skipped + int(np.sum(~is_data))
            if not number and len(frame) > 1 and is_units_row(*frame[:2].to_numpy(object)):
                note(f"{self.source.place(frame.index[0])}: left out a row of units")
                frame = frame[1:]
            if not has_unnamed and len(lines := frame.index[_is_filled(frame.iloc[:, width:])]):
                has_unnamed = True
                note(f"{self.source.place(lines[0])}: left out a last column with no name")
            yield frame

    def _without_totals(self, frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """The only row that starts with "Total" is left out, if nothing but footnotes follows."""
        held, n_totals, n_rows = None, 0, 0
        for frame in frames:
            totals = _totals(frame)
            n_totals, n_rows = n_totals + len(totals), n_rows + len(frame)
            if held is not None:
                frame, totals, held = pd.concat([held, frame]), held.index[:1], None
            if self.may_end_in_totals and n_totals == len(totals) == 1:
                start = frame.index.get_loc(totals[0])
                has_rows_above = n_rows > len(frame) - start
                if has_rows_above and _are_footnotes(frame[start + 1 :]):
                    frame, held = frame[:start], frame[start:]
            yield frame
        if held is not None:
            below = " and the footnotes below it" if len(held) > 1 else ""
            note(f"{self.source.place(held.index[0])}: left out a row of totals{below}")


@contextmanager
def open_table(path: str, options: ReadOptions, wanted: Collection[str]) -> Iterator[TableReader]:
    """Open the table whose header has the `wanted` names."""
    with ExitStack() as stack:
        yield TableReader(open_source(path, options, wanted, stack), wanted)


def _first_cells(frame: pd.DataFrame) -> pa.Array:
    """The first filled cell of each row as text, or ""."""
    first = pa.repeat("", len(frame)) if frame.empty else None
    for _, column in frame.items():
        text = pa.array(column.astype("string") if column.dtype == object else column, pa.string())
        text = pc.utf8_trim_whitespace(text).fill_null("")
        first = text if first is None else pc.if_else(pc.equal(first, ""), text, first)
        if pc.min(pc.binary_length(first)).as_py():
            break
    return first


def _totals(frame: pd.DataFrame) -> pd.Index:
    first = _first_cells(frame)
    # Numbers and dates sort before letters, and are spared the slower test.
    words = np.flatnonzero(pc.greater(first, "A"))
    return frame.index[words[np.asarray(pc.match_substring_regex(first.take(words), TOTAL))]]


def _is_filled(frame: pd.DataFrame) -> NDArray[np.bool_]:
    return np.asarray(pc.binary_length(_first_cells(frame))) > 0


def _are_footnotes(frame: pd.DataFrame) -> bool:
    """Whether these are a few rows in which only the first of several cells is filled."""
    if not 0 < len(frame) <= _MOST_FOOTNOTES:
        return frame.empty
    return frame.shape[1] > 1 and not _is_filled(frame.iloc[:, 1:]).any()
