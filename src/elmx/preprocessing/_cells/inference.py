"""Tell what kind of column some cells are."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from elmx._typing import Indices
from elmx.preprocessing._cells.numbers import STORED, TRUTH, TRUTH_WORDS
from elmx.preprocessing._cells.reading import CellFormat, Mask, Reading, read_cells
from elmx.preprocessing._cells.times import OFFSETS, PERIOD, ZONED
from elmx.preprocessing._cells.units import AMOUNT, CURRENCIES, DURATION

_SAMPLE_CELLS = 40
_VALUES_PER_STRAY_WORD = 10
_MANY_VALUES = 20
# Fewer, such as "36 months" and "60 months", lose nothing as categories.
_FEWEST_WITH_A_WORD = 5
# The share of the filled rows that strays may take: in any column, and among varied values.
FEW_STRAYS, _FEW_AMONG_VARIED = 0.1, 0.25
_MOST_CODE_LIKE_STRAYS = 5
_IDENTIFIER_MIN_ROWS = 20
_IDENTIFIER_DISTINCT_SHARE = 0.95
_CODE_LIKE = re.compile(r"[A-Z]{1,3}-?\d[\w.]*|\d+[A-Z]\w?")
_DIGIT = re.compile(r"\d")
_DECIMAL = re.compile(r"-?\d+[.,]\d+")
_LIKE_A_QUANTITY = re.compile(r"\s*[<>≤≥=(+−$€£¥₹-]{0,3} ?\d[\d.,' ]*([%)+$€£¥₹]| \w{1,3})?\s*")


@dataclass(frozen=True)
class Survey:
    """What the distinct `cells` of a column of numbers, booleans or dates hold.

    `counts` has the rows of each, and `strays` marks those that are filled with something else.
    """

    cells: Sequence[Any]
    counts: Indices
    reading: Reading
    unit: str
    strays: Mask

    @property
    def readable(self) -> Mask:
        return self.reading.filled & ~self.strays

    @property
    def stray_share(self) -> float:
        return float(
            self.counts[self.strays].sum() / max(self.counts[self.reading.filled].sum(), 1)
        )

    @property
    def has_few_words(self) -> bool:
        """Whether there are ten different values for each different stray."""
        return bool(self.readable.sum() >= _VALUES_PER_STRAY_WORD * self.strays.sum())

    @property
    def is_mostly_readable(self) -> bool:
        return self.stray_share <= _FEW_AMONG_VARIED

    @property
    def has_few_strays(self) -> bool:
        """Whether the column is better read with them as blanks than as categories."""
        # As text, it would be left out.
        if is_identifier(self.counts[self.reading.filled]):
            return True
        n_values = self.readable.sum()
        is_varied = n_values >= _MANY_VALUES or 2 * n_values > self.counts[self.readable].sum()
        is_few = self.stray_share <= FEW_STRAYS or (
            is_varied and (self.is_mostly_readable or self.has_few_words)
        )
        return bool(is_few) and not self._has_codes()

    def _has_codes(self) -> bool:
        """Many strays that recur and look like V27 show that 250 and 401 are codes too."""
        strays = compress(self.cells, self.strays & (self.counts > 1))
        n_codes = sum(_CODE_LIKE.fullmatch(str(cell)) is not None for cell in strays)
        return n_codes > _MOST_CODE_LIKE_STRAYS


def is_identifier(counts: Indices) -> bool:
    """Whether cells that occur this often hardly ever repeat."""
    n_rows = counts.sum()
    return bool(
        n_rows >= _IDENTIFIER_MIN_ROWS
        and (counts == 1).sum() >= _IDENTIFIER_DISTINCT_SHARE * n_rows
    )


def survey_cells(cells: Sequence[Any], counts: Indices) -> Survey | None:
    """Survey distinct cells, which occur `counts` times each. None means text or codes.

    A column has the kind of half its filled rows, or of ten different values for each word.
    """
    # Strays may be most of the different cells, or one word may fill most of the rows.
    samples = [_sample(cells), _sample_of_rows(cells, counts)]
    if not any(_may_be_a_quantity(cell) for sample in samples for cell in sample):
        return None
    for kind in ("numeric", "date"):
        if len(cells) > _SAMPLE_CELLS and not any(_is_promising(each, kind) for each in samples):
            continue
        reading = read_cells(cells, kind)
        if TRUTH in reading.marks and np.isin(reading.values[0, reading.filled], (0, 1)).all():
            boolean = Reading("boolean", reading.values, reading.marks)
            return Survey(cells, counts, boolean, "", np.zeros(len(cells), bool))
        if "" in reading.marks and kind == "numeric" and _are_codes(cells, counts, reading):
            return None
        if survey := _survey(reading, cells, counts):
            return survey
    return None


def survey_as(
    reading: Reading, cells: Sequence[Any], counts: Indices, unit: str | None = None
) -> Survey:
    """The survey of a column that is taken to be of the reading's kind."""
    unit = next(iter(reading.units), "") if unit is None else unit
    values = reading.values
    if reading.kind != "date":
        own = TRUTH if reading.kind == "boolean" else unit
        values = np.where(reading.marked("", STORED, own), values, np.nan)
    return Survey(cells, counts, reading, unit, reading.filled & ~np.isfinite(values).any(axis=0))


def misread_quantity(cells: Sequence[Any]) -> Mask:
    """In a column of text that looks like numbers or dates, the cells that are not."""
    none = np.zeros(len(cells), bool)
    sample = [cell for cell in _sample(cells) if cell is not None]
    if len(sample) < _MANY_VALUES or any(_is_code(cell) for cell in sample):
        return none
    texts = [str(cell)[:80] for cell in sample]
    if 2 * sum(_DIGIT.search(text, 0, 20) is not None for text in texts) < len(sample):
        return none
    n_dates = (~np.isnan(read_cells(sample, "date").values)).any(axis=0).sum()
    n_numbers = sum(_LIKE_A_QUANTITY.fullmatch(text) is not None for text in texts)
    if 2 * max(n_dates, n_numbers) < len(sample):
        return none
    reading = read_cells(cells, "date" if 2 * n_dates >= len(sample) else "numeric")
    return survey_as(reading, cells, np.ones(len(cells), np.intp)).strays


def _sample(cells: Sequence[Any]) -> Sequence[Any]:
    return cells[:: len(cells) // _SAMPLE_CELLS + 1]


def _sample_of_rows(cells: Sequence[Any], counts: Indices) -> list[Any]:
    ends = counts.cumsum()
    rows = np.linspace(0, ends[-1] - 1, _SAMPLE_CELLS)
    return [cells[index] for index in np.searchsorted(ends, rows, side="right").tolist()]


def _may_be_a_quantity(cell: Any) -> bool:
    if not isinstance(cell, str):
        return cell is not None
    text = cell.strip()
    return text.lower() in TRUTH_WORDS or _DIGIT.search(text, 0, 20) is not None


def _is_promising(sample: Sequence[Any], kind: str) -> bool:
    reading = read_cells(sample, kind)
    return bool(4 * np.isfinite(reading.values).any(axis=0).sum() >= max(reading.filled.sum(), 1))


def _survey(reading: Reading, cells: Sequence[Any], counts: Indices) -> Survey | None:
    shared = reading.in_shared_unit()
    if AMOUNT in shared.marks:
        survey = survey_as(shared, cells, counts, AMOUNT)
        # Beside 12A and 14C, 12K is no amount.
        if shared.marks[AMOUNT].sum() > survey.strays.sum():
            return survey
    else:
        reading = shared
    # Categories take such forms too, as in "2 Story" and "2011-12", so these need more evidence.
    weak = PERIOD if reading.kind == "date" else next(iter(reading.units), "%")
    if weak not in (*CURRENCIES, "%") and weak in reading.marks:
        survey, n_weak = survey_as(reading, cells, counts), reading.marks[weak].sum()
        is_whole = n_weak == reading.filled.sum()
        if is_whole and (weak in (DURATION, PERIOD) or n_weak >= _FEWEST_WITH_A_WORD):
            return survey
        if 2 * counts[reading.marks[weak]].sum() > counts[reading.filled].sum():
            has_many = n_weak >= _MANY_VALUES and survey.has_few_words
            has_slips = n_weak >= _FEWEST_WITH_A_WORD and survey.stray_share <= FEW_STRAYS
            return survey if has_many or (has_slips and weak != PERIOD) else None
    unit = next((unit for unit in reading.units if unit in (*CURRENCIES, "%")), "")
    survey = survey_as(reading, cells, counts, unit)
    is_quantity = survey.readable.any() and (survey.stray_share <= 0.5 or survey.has_few_words)
    return survey if is_quantity else None


def _is_code(cell: Any) -> bool:
    """Digits with a leading zero, or more of them than a float holds."""
    if not (isinstance(cell, str) and len(cell) > 1 and cell.isdecimal()):
        return False
    return cell[0] == "0" or len(cell) > 16 or (len(cell) == 16 and int(cell) > 2**53)


def _are_codes(cells: Sequence[Any], counts: Indices, reading: Reading) -> bool:
    """One code among quantities is a typing slip, and must not turn them into categories."""
    n_codes = counts[list(map(_is_code, cells))].sum()
    if not n_codes:
        return False
    texts = [cell for cell in cells if isinstance(cell, str)]
    if any(map(_DECIMAL.fullmatch, texts)):
        return False
    n_rows, lengths = counts[reading.filled].sum(), {len(t) for t in texts if t.isdecimal()}
    could_be_a_slip = 100 * n_codes < n_rows < 2 * reading.filled.sum()
    has_one_width = len(lengths) == 1 and min(lengths) > 2
    return bool(20 * n_codes > n_rows or (has_one_width and not could_be_a_slip))


def learned_format(survey: Survey) -> CellFormat:
    """The unit, zone and size of a training column."""
    reading = survey.reading
    if reading.kind == "date":
        return CellFormat("", OFFSETS if ZONED in reading.marks else "")
    # Among percentages, those with the sign show how large a fraction may be.
    counted = reading.marked("%") if survey.unit == "%" else survey.readable
    sizes = np.fmin(*np.abs(reading.values[:, counted]))
    return CellFormat(survey.unit, "", largest=float(sizes.max(initial=0)))
