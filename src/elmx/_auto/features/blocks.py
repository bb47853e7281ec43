"""The kinds of dense feature. Each block gives values of shape (its features, rows)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.features.calendar import calendar_part
from elmx._typing import Floats, Indices
from elmx.preprocessing._cycles import waves

# A formula's result stops here, so that its knots stay finite.
LARGEST_RESULT = 1e300


def _ratio(first: Floats, second: Floats) -> Floats:
    return np.divide(first, second, out=np.zeros_like(first), where=second != 0)


# In the order of the search's kernel.
OPERATIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "-": np.subtract,
    "+": np.add,
    "*": np.multiply,
    "/": _ratio,
}


class Block:
    def __len__(self) -> int:
        raise NotImplementedError

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        """`numbers` are the table's, with the blanks filled."""
        raise NotImplementedError

    def sources(self, sources: ColumnSources) -> Indices:
        """Each feature's column in the user's table, and −1 for one that has several."""
        raise NotImplementedError

    def texts(self) -> set[int]:
        """Which of the columns of words it reads."""
        return set()

    def training_data(self) -> dict[str, int]:
        """What it holds of the training table, as `AutoModel.training_data` counts it."""
        return {}


@dataclass(frozen=True)
class NumberBlock(Block):
    """A feature for each of `columns`, which count within the numbers."""

    columns: Indices

    def __len__(self) -> int:
        return len(self.columns)

    def sources(self, sources: ColumnSources) -> Indices:
        return sources.numbers[self.columns]


@dataclass(frozen=True)
class CodeBlock(Block):
    """A feature for each of `columns`, which count within the codes."""

    columns: Indices

    def __len__(self) -> int:
        return len(self.columns)

    def sources(self, sources: ColumnSources) -> Indices:
        return sources.codes[self.columns]


@dataclass(frozen=True)
class Blanks(NumberBlock):
    """1 where the number is blank."""

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        return np.isnan(columns.numbers[self.columns])


@dataclass(frozen=True)
class Cycles(NumberBlock):
    """A date's place in a cycle: ``(days + shift) mod period``."""

    periods: Floats
    shifts: Floats

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        return (numbers[self.columns] + self.shifts[:, None]) % self.periods[:, None]


@dataclass(frozen=True)
class Calendar(NumberBlock):
    """For each date, one of `CALENDAR_PARTS`. All are whole numbers."""

    parts: tuple[str, ...]

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        pairs = zip(self.columns, self.parts, strict=True)
        return np.array([calendar_part(numbers[column], part) for column, part in pairs])


@dataclass(frozen=True)
class Steps(NumberBlock):
    """Which of `counts` equal steps from `origins` a number is in. The outer two have no end."""

    origins: Floats
    widths: Floats
    counts: Floats

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        with np.errstate(over="ignore"):
            steps = (numbers[self.columns] - self.origins[:, None]) / self.widths[:, None]
        return np.floor(steps).clip(0, self.counts[:, None] - 1)


@dataclass(frozen=True)
class Waves(NumberBlock):
    """The sine of each date's angle in its cycle, and then the cosine of each."""

    periods: Floats

    def __len__(self) -> int:
        return 2 * len(self.columns)

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        return np.concatenate(waves(numbers[self.columns], self.periods[:, None]))

    def sources(self, sources: ColumnSources) -> Indices:
        return np.tile(super().sources(sources), 2)


@dataclass(frozen=True)
class Formulas(NumberBlock):
    """One of the `OPERATIONS` on each of `columns` and the same entry of `others`."""

    others: Indices
    operations: tuple[str, ...]

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        triples = zip(self.operations, numbers[self.columns], numbers[self.others], strict=True)
        with np.errstate(over="ignore"):
            values = [OPERATIONS[name](first, second) for name, first, second in triples]
        return np.clip(values, -LARGEST_RESULT, LARGEST_RESULT)

    def sources(self, sources: ColumnSources) -> Indices:
        return np.full(len(self), -1)


@dataclass(frozen=True)
class OneHot(CodeBlock):
    """1 where the column has the category `codes`."""

    codes: Indices

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        return columns.codes[self.columns] == self.codes[:, None]


@dataclass(frozen=True)
class Codes(CodeBlock):
    """The category's code itself, for category nodes."""

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        return columns.codes[self.columns]


@dataclass(frozen=True)
class Lookups(CodeBlock):
    """A statistic of the category: ``tables[offset + 1 + code]``. An unseen one has code −1."""

    offsets: Indices
    tables: Floats

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        return self.tables[columns.codes[self.columns] + (self.offsets[:, None] + 1)]

    def training_data(self) -> dict[str, int]:
        return {"target encodings": len(self)}


@dataclass(frozen=True)
class TextLength(Block):
    """The number of words and pairs of words in one column of text."""

    column: int

    def __len__(self) -> int:
        return 1

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        return columns.words[self.column].lengths()[None]

    def sources(self, sources: ColumnSources) -> Indices:
        return sources.words[[self.column]]

    def texts(self) -> set[int]:
        return {self.column}
