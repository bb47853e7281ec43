"""The ways of writing nothing."""

from typing import Any

NULL_MARKS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", r"\N"}
)
"""What programs write in a text file for a missing value."""

# Among categories these may mean something, but among numbers and dates they cannot.
_WORDS_FOR_NOTHING = frozenset(
    {*map(str.lower, NULL_MARKS), "n.a.", "none", "nil", "missing", "-", "--", "–", "—", "."}
)


def is_missing(cell: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    try:
        return cell is None or bool(cell != cell)
    except TypeError:  # NA has no truth value.
        return True


def means_nothing(text: str) -> bool:
    """Whether this is a blank, in a column of numbers, booleans or dates."""
    return text.strip().lower() in _WORDS_FOR_NOTHING
