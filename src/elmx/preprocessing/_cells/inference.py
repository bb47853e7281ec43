"""Tell what kind of column some cells are."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from elmx._typing import Indices
from elmx.preprocessing._cells.numbers import CURRENCIES, DURATION, STORED, TRUTH, TRUTH_WORDS
from elmx.preprocessing._cells.reading import CellFormat, Mask, Reading, read_cells
from elmx.preprocessing._cells.times import PERIOD, ZONED

_SAMPLE_CELLS = 40
_VALUES_PER_STRAY_WORD = 10
_MANY_VALUES = 20
# Fewer, such as "36 months" and "60 months", lose nothing as categories.
_FEWEST_WITH_A_WORD = 5
_DIGIT = re.compile(r"\d")
_DECIMAL = re.compile(r"-?\d+[.,]\d+")
_LIKE_A_QUANTITY = re.compile(r"\s*[<>≤≥=(+−$€£¥₹-]{0,3} ?\d[\d.,' ]*([%)+$€£¥₹]| \w{1,3})?\s*")


@dataclass(frozen=True)
class Survey:
    """What a column of numbers, booleans or dates holds. `strays` marks its other filled cells."""

    reading: Reading
    unit: str
    strays: Mask

    @property
    def has_few_strays(self) -> bool:
        """Whether they are a few words among many different values."""
        n_words = self.strays.sum()
        n_values = self.reading.filled.sum() - n_words
        return bool(n_values >= max(_MANY_VALUES, _VALUES_PER_STRAY_WORD * n_words))


def survey_cells(cells: Sequence[Any], counts: Indices) -> Survey | None:
    """Survey distinct cells, which occur `counts` times each. None means text or codes.

    A column has the kind of half its filled rows, or of ten different values for each word.
    """
    sample = _sample(cells)
    if all(isinstance(cell, str | None) for cell in sample):
        texts = [cell.strip().lower() for cell in sample if cell]
        if not any(text in TRUTH_WORDS or _DIGIT.search(text, 0, 20) for text in texts):
            return None
    for kind in ("numeric", "date"):
        if len(sample) < len(cells) and not _is_promising(read_cells(sample, kind)):
            continue
        reading = read_cells(cells, kind)
        if TRUTH in reading.marks and np.isin(reading.values[0, reading.filled], (0, 1)).all():
            boolean = Reading("boolean", reading.values, reading.marks)
            return Survey(boolean, "", np.zeros(len(cells), bool))
        if "" in reading.marks and kind == "numeric" and _are_codes(cells, counts, reading):
            return None
        if survey := _survey(reading, counts):
            return survey
    return None


def survey_as(reading: Reading, unit: str | None = None) -> Survey:
    """The survey of a column that is taken to be of the reading's kind."""
    unit = next(iter(reading.units), "") if unit is None else unit
    values = reading.values
    if reading.kind != "date":
        values = np.where(reading.marked("", STORED, unit), values, np.nan)
    return Survey(reading, unit, reading.filled & ~np.isfinite(values).any(axis=0))


def misread_quantity(cells: Sequence[Any]) -> Any:
    """In a column of text that looks like numbers or dates, a cell that is not one. Or None."""
    sample = [cell for cell in _sample(cells) if cell is not None]
    if len(sample) < _MANY_VALUES or any(_is_code(cell) for cell in sample):
        return None
    texts = [str(cell)[:80] for cell in sample]
    if 2 * sum(_DIGIT.search(text, 0, 20) is not None for text in texts) < len(sample):
        return None
    n_dates = (~np.isnan(read_cells(sample, "date").values)).any(axis=0).sum()
    n_numbers = sum(_LIKE_A_QUANTITY.fullmatch(text) is not None for text in texts)
    if 2 * max(n_dates, n_numbers) < len(sample):
        return None
    survey = survey_as(read_cells(cells, "date" if 2 * n_dates >= len(sample) else "numeric"))
    return cells[int(survey.strays.argmax())] if survey.strays.any() else None


def _sample(cells: Sequence[Any]) -> Sequence[Any]:
    return cells[:: len(cells) // _SAMPLE_CELLS + 1]


def _is_promising(sample: Reading) -> bool:
    return bool(4 * np.isfinite(sample.values).any(axis=0).sum() >= sample.filled.sum())


def _survey(reading: Reading, counts: Indices) -> Survey | None:
    # Categories take such forms too, as in "2 Story" and "2011-12", so these need more evidence.
    weak = PERIOD if reading.kind == "date" else next(iter(reading.units), "%")
    if weak not in (*CURRENCIES, "%") and weak in reading.marks:
        survey, n_weak = survey_as(reading), reading.marks[weak].sum()
        is_whole = n_weak == reading.filled.sum()
        if is_whole and (weak in (DURATION, PERIOD) or n_weak >= _FEWEST_WITH_A_WORD):
            return survey
        if 2 * n_weak > reading.filled.sum():
            return survey if survey.has_few_strays else None
    survey = survey_as(reading, next((u for u in reading.units if u in (*CURRENCIES, "%")), ""))
    readable = reading.filled & ~survey.strays
    is_half = 2 * counts[readable].sum() >= counts[reading.filled].sum()
    is_most = readable.sum() >= _VALUES_PER_STRAY_WORD * survey.strays.sum()
    return survey if readable.any() and (is_half or is_most) else None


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


def learned_format(survey: Survey, zone: str = "offsets from UTC") -> CellFormat:
    """The unit, zone and size of a training column. `zone` names the zone, if there is one."""
    reading = survey.reading
    if reading.kind == "date":
        return CellFormat("", zone if ZONED in reading.marks else "")
    # Among percentages, those with the sign show how large a fraction may be.
    counted = reading.marked("%") if survey.unit == "%" else reading.filled & ~survey.strays
    sizes = np.fmin(*np.abs(reading.values[:, counted]))
    return CellFormat(survey.unit, "", largest=float(sizes.max(initial=0)))
