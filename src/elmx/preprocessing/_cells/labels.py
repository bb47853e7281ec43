"""Categories as text, and how a later cell finds its category whatever type carries it."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from elmx._typing import Indices
from elmx._utils.fitted_state import DropsCaches
from elmx.preprocessing._cells.blanks import NULL_MARKS, is_missing
from elmx.preprocessing._cells.numbers import TRUTH, parse_number
from elmx.preprocessing._cells.times import LONGEST_TEXT, parse_date
from elmx.preprocessing._cells.units import DURATION

# A float of this size, or a spreadsheet's cell, may have lost a code's last digits.
_INEXACT = 1e15
# A spelling is a slip if another is this many times as common.
_RARER = 4
_PLAIN_MARKS = str.maketrans("‘’“”–—", "''\"\"--")
_NUMPY_DURATION = re.compile(r"(-?[0-9]+) (|milli|micro|nano)seconds")
_PER_SECOND = {"": 1, "milli": 10**3, "micro": 10**6, "nano": 10**9}
_WHOLE_NUMBER = re.compile(r"(?:\+|(-))?0*([0-9]+)(?:[.,]0+)?")


def label_of(cell: Any) -> str:
    """The text of a category. A blank is ""."""
    if isinstance(cell, str):
        return str(cell)
    if is_missing(cell):
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    # One blank turns a column of integers into floats, and 3.0 must still be the category 3.
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell)


def folded(label: str) -> str:
    """A label without its case, spacing, width of letters, style of quotes and final point."""
    if label.isalnum() and label.isascii():
        return label.lower()
    text = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return (text if text.isascii() else text.translate(_PLAIN_MARKS)).removesuffix(".") or text


def tidied(label: str) -> str:
    """A label without the differences that cannot be seen."""
    if label.isascii():
        return label.strip()
    return unicodedata.normalize("NFC", label).replace("\u00a0", " ").strip()


def usual_spellings(labels: Sequence[str], counts: Indices) -> dict[int, int]:
    """For each label that is a slip, such as a rare one in capitals, the label that is meant."""
    commonest: dict[str, int] = {}
    meant = {}
    for index in np.argsort(-counts, kind="stable").tolist():
        label = labels[index]
        usual = commonest.setdefault(folded(label), index)
        if usual == index:
            continue
        # In short codes, a and A may well differ.
        is_rare = len(label) > 1 and counts[index] * _RARER <= counts[usual]
        if is_rare or tidied(label) == tidied(labels[usual]):
            meant[index] = usual
    return meant


def _spelling_key(label: str) -> Hashable:
    """What the spellings of one category share, numbers, dates and durations too."""
    text = folded(label)
    if text[:1] not in "+-0123456789" or len(text) > LONGEST_TEXT:
        return text
    if match := _WHOLE_NUMBER.fullmatch(text):
        return "".join(match.groups(""))
    first, second, _ = parse_date(label)
    if first == second:
        return "date", first
    if match := _NUMPY_DURATION.fullmatch(text):
        return DURATION, int(match[1]) / _PER_SECOND[match[2]]
    seconds, _, mark = parse_number(label)
    return (DURATION, seconds) if mark == DURATION else text


class LabelMatcher(DropsCaches):
    """Finds cells among the known labels. It is safe to share between threads.

    `blank_as` is the label of a blank, where "" is not known. Without `respells`, `find` takes
    text only as it is known.
    """

    def __init__(self, labels: Sequence[str], blank_as: str = "", respells: bool = True) -> None:
        self.labels, self._blank_as, self._respells = labels, blank_as, respells

    @cached_property
    def exact(self) -> dict[Any, int]:
        """Each label's code. None has that of a blank."""
        codes: dict[Any, int] = {label: code for code, label in enumerate(self.labels)}
        codes[None] = codes.get("", codes.get(self._blank_as, -1))
        return codes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LabelMatcher) and self.exact == other.exact

    @cached_property
    def _by_spelling(self) -> dict[Hashable, list[int]]:
        codes = defaultdict(list)
        for code, label in enumerate(self.labels):
            codes[_spelling_key(label)].append(code)
        return dict(codes)

    @cached_property
    def _by_number(self) -> dict[float, list[int]]:
        codes = defaultdict(list)
        for code, (value, _, mark) in enumerate(map(parse_number, self.labels)):
            if mark in ("", TRUTH) and value == value:
                codes[value].append(code)
        return dict(codes)

    def find(self, cell: Any) -> tuple[int, str]:
        """The code, or −1 for a new category; and what is doubtful about it, if anything."""
        label = cell if type(cell) is str else label_of(cell)
        if not label:
            return self.exact[None], ""
        code = self.exact.get(label, -1)
        if isinstance(cell, str | bytes):
            return (self.find_text(label) if code < 0 and self._respells else code), ""
        value, _, mark = parse_number(cell)
        is_rounded = isinstance(cell, float | np.floating) and abs(value) >= _INEXACT
        alike = self._by_spelling.get(_spelling_key(label), [])
        if is_rounded or (not alike and mark != DURATION and abs(value) < _INEXACT):
            alike = self._by_number.get(value, [])
        if len(alike) == 1:
            return alike[0], ""
        if alike:
            first, second = (self.labels[code] for code in alike[:2])
            return code, f"could be the category {first!r} or {second!r}. Pass it as text"
        if is_rounded:
            return -1, "is a float, which may have lost a code's last digits. Pass it as text"
        if value == value and mark != DURATION and not self._by_number:
            return -1, "matches nothing, as the categories in training were text. Pass their names"
        return -1, ""

    def find_text(self, label: str) -> int:
        """The code of this text, or of the one known spelling of it, or −1."""
        if label in self.exact:
            return self.exact[label]
        if label.strip() in NULL_MARKS and self.exact[None] >= 0:
            return self.exact[None]
        alike = self._by_spelling.get(_spelling_key(label), [])
        return alike[0] if len(alike) == 1 else -1
