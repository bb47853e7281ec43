"""What is remembered of each column, and how it becomes outputs. Each holds only plain data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from elmx._typing import Floats, Indices, Int32Array
from elmx.preprocessing._cells.labels import LabelMatcher, label_of
from elmx.preprocessing._cells.reading import CellFormat
from elmx.preprocessing._cycles import CYCLE_DAYS, waves


# Not frozen, which would take most of the time in which one record is read.
@dataclass(slots=True)
class TypedColumn:
    """Each array has one entry per row, and may be a view of the user's table.

    `numbers` has NaN for a blank, days since 1970 for a date, and the rank of an ordered category.
    `codes` index the `n_categories` categories of training, blank being one if it occurred, and
    are −1 for any other. `texts` is the distinct cells and each row's index among them.
    """

    kind: str
    numbers: Floats | None = None
    codes: Int32Array | None = None
    n_categories: int = 0
    texts: tuple[list[str], Indices] | None = None


@dataclass(frozen=True)
class NumericEncoder:
    """The number itself. A blank gets the median, and a flag if training had blanks.

    `blank_share` is the share of blanks in training, if it is known.
    """

    kind: str
    median: float
    flags_blanks: bool
    format: CellFormat = field(default_factory=CellFormat)
    blank_share: float | None = None

    def suffixes(self) -> list[str]:
        return ["", "_blank"] if self.flags_blanks else [""]

    def encode(self, column: TypedColumn) -> list[Floats]:
        return _filled(column, self.median, self.flags_blanks)


@dataclass(frozen=True)
class DateEncoder:
    """Days since 1970, and the position in each cycle that the training dates go round."""

    kind: str
    median: float
    flags_blanks: bool
    cycles: tuple[str, ...]
    format: CellFormat = field(default_factory=CellFormat)
    blank_share: float | None = None

    def suffixes(self) -> list[str]:
        by_cycle = [f"_{cycle}_{wave}" for cycle in self.cycles for wave in ("sin", "cos")]
        return (["", "_blank"] if self.flags_blanks else [""]) + by_cycle

    def encode(self, column: TypedColumn) -> list[Floats]:
        outputs = _filled(column, self.median, self.flags_blanks)
        for cycle in self.cycles:
            outputs += waves(outputs[0], CYCLE_DAYS[cycle])
        return outputs


@dataclass(frozen=True)
class CategoricalEncoder:
    """A flag for each common category and, where there are many, their shares and mean targets.

    `labels` is empty if all are `flagged`. `statistics` has a row for each of `labels`, and a last
    one for any other category. `levels` is the order of an ordered categorical, which also gives
    its rank, or the middle rank for a blank. `blank_as` is the category that a blank stands for.
    The shares are those of blanks in training, if known, and of new categories to be expected.
    With `respells`, another spelling of a category finds it.
    """

    kind: str
    flagged: tuple[str, ...]
    labels: tuple[str, ...]
    statistics: Floats
    levels: tuple[str, ...] = ()
    blank_as: str = ""
    blank_share: float | None = None
    unseen_share: float = 0.0
    respells: bool = True
    matcher: LabelMatcher = field(init=False, repr=False)

    @property
    def categories(self) -> tuple[str, ...]:
        return self.labels or self.flagged

    def __post_init__(self) -> None:
        matcher = LabelMatcher(self.categories, self.blank_as, self.respells)
        object.__setattr__(self, "matcher", matcher)

    @property
    def is_open(self) -> bool:
        """Whether nearly every later cell will be new, as in free text."""
        return self.unseen_share == 1

    def ranks(self, cells: Sequence[Any], codes: Int32Array) -> Floats | None:
        """The rank of each cell, given its code. A level that training lacked has one too."""
        if not self.levels:
            return None
        known, ranks = self.categories, {level: rank for rank, level in enumerate(self.levels)}
        labels = (
            known[code] if code >= 0 else label_of(cell)
            for cell, code in zip(cells, codes.tolist(), strict=True)
        )
        return np.array([ranks.get(label, np.nan) for label in labels], np.float64)

    def suffixes(self) -> list[str]:
        flags = [f"={label}" if label else "_blank" for label in self.flagged]
        width = self.statistics.shape[1]
        statistics = [f"_target{index - 1}" if index else "_share" for index in range(width)]
        return flags + ["_rank"] * bool(self.levels) + statistics

    def encode(self, column: TypedColumn) -> list[Any]:
        codes = column.codes
        outputs = [codes == self.matcher.exact[label] for label in self.flagged]
        if self.levels:
            outputs += _filled(column, (len(self.levels) - 1) / 2, flags_blanks=False)
        return outputs + list(self.statistics[codes].T) if self.labels else outputs


@dataclass(frozen=True)
class DroppedColumn:
    """No output: the column is an identifier, or was blank throughout."""

    kind: str
    blank_share: float | None = None

    def suffixes(self) -> list[str]:
        return []

    def encode(self, column: TypedColumn) -> list[Floats]:
        return []


QuantityEncoder = NumericEncoder | DateEncoder
ColumnEncoder = QuantityEncoder | CategoricalEncoder | DroppedColumn


@dataclass(frozen=True)
class EncodedColumns:
    """A whole table's encoders, as export takes them. An array's columns have made-up names."""

    names: Sequence[str]
    encoders: Sequence[ColumnEncoder]
    has_names: bool


def _filled(column: TypedColumn, median: float, flags_blanks: bool) -> list[Any]:
    assert column.numbers is not None
    blank = np.isnan(column.numbers)
    filled = np.where(blank, median, column.numbers)
    return [filled, blank] if flags_blanks else [filled]
