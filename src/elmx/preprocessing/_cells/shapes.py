"""Parse many numbers at once, by applying the cell rules to each shape of cell.

The shape of "$1,204.50" is "$1,101.10". It tells what to divide the digits, 120450, by.
"""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elmx._typing import Floats
from elmx.preprocessing._cells.numbers import parse_number
from elmx.preprocessing._cells.times import LONGEST_TEXT
from elmx.preprocessing._cells.units import DURATION

# Zeros stay, since a leading one changes the reading of "0,123".
_TO_SHAPE = bytes.maketrans(b"23456789", b"1" * 8)
_END = b"\0"
_NOT_DIGITS = bytes(set(range(256)).difference(b"0123456789" + _END))
# A float holds this many digits exactly, so one division rounds as the rules do.
EXACT_DIGITS = 15
# Digits that the shape hides, or that are not part of the number: in an exponent, or in a unit.
_OTHER_DIGITS = re.compile(r"[01][.,]?[eE]|[^\W01]+[01]+\W*$|[^\D01]|[²³¹]")


def parse_numbers(cells: Sequence[Any]) -> tuple[Floats, NDArray[np.object_]]:
    """What `parse_number` gives for each cell: values of shape (2, cells), and marks."""
    texts = [
        cell if type(cell) is str and len(cell) <= LONGEST_TEXT and "\0" not in cell else ""
        for cell in cells
    ]
    joined = "\0".join(texts).encode(errors="replace")
    shapes = joined.translate(_TO_SHAPE).split(_END)
    numbered = {shape: number for number, shape in enumerate(dict.fromkeys(shapes))}
    of_cell = np.fromiter(map(numbered.__getitem__, shapes), np.intp, len(shapes))
    rules = [_rule(shape.decode()) for shape in numbered]
    runs = (b"0" + joined.translate(None, _NOT_DIGITS).replace(_END, b" 0")).split()

    multipliers, divisors, marks = (np.array(part) for part in zip(*rules, strict=True))
    digits = np.fromiter(map(float, runs), np.float64, len(cells))
    values = digits * multipliers.T[:, of_cell] / divisors.T[:, of_cell]
    marks = marks.astype(object)[of_cell]
    # A shape with no rule leaves NaN under both notations.
    if len(left := np.flatnonzero(np.isnan(values).all(axis=0))):
        parsed = [parse_number(cells[index]) for index in left.tolist()]
        values[0, left], values[1, left], marks[left] = zip(*parsed, strict=True)
    return values, marks


def _rule(shape: str) -> tuple[list[float], list[float], str]:
    """What to multiply and to divide the digits by, under each notation; and the mark."""
    *values, mark = parse_number(shape)
    digits = re.sub(r"[^01]", "", shape)
    is_scaled = "1" in digits and len(digits) <= EXACT_DIGITS and mark != DURATION
    if not is_scaled or _OTHER_DIGITS.search(shape):
        return [math.nan] * 2, [1.0] * 2, ""
    ratios = np.array(values) / int(digits)
    powers = np.log10(np.abs(ratios)).round()
    multipliers = np.copysign(10.0 ** np.maximum(powers, 0), ratios)
    return multipliers.tolist(), (10.0 ** np.maximum(-powers, 0)).tolist(), str(mark)
