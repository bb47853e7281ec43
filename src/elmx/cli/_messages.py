"""What the user reads: errors, notes and aligned tables."""

import difflib
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from elmx._utils.column_warning import ColumnWarning
from elmx._utils.text import printable as printable
from elmx._utils.text import quoted as quoted

_MOST_LISTED = 8
# These are checked as a file is read, where the line is known. The model gets plain values.
_TOLD_IN_READING = ("unit", "zone", "unseen", "kind")


class UserError(ValueError):
    """A mistake in the command or its files. The message names the cause and, if any, the fix."""


def note(message: str) -> None:
    print(f"elmx: {printable(message)}", file=sys.stderr)


def warning_printer() -> Callable[..., None]:
    """A `warnings.showwarning` that tells of a column once, however many batches a file has."""
    told: set[tuple[str, str]] = set()

    def show(warning: Any, *_: Any, **__: Any) -> None:
        if isinstance(warning, ColumnWarning):
            if warning.topic in _TOLD_IN_READING or (warning.column, warning.topic) in told:
                return
            told.add((warning.column, warning.topic))
        note(f"warning: {warning}")

    return show


def listed(texts: Iterable[str]) -> str:
    texts = list(texts)
    more = len(texts) - _MOST_LISTED
    return ", ".join(map(quoted, texts[:_MOST_LISTED])) + f" and {more} more" * (more > 0)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def flag(name: str, value: str) -> str:
    """A flag as it can be pasted into a shell."""
    return f"{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def suggestion(name: str, known: Iterable[str], candidates: Iterable[str] | None = None) -> str:
    """The nearest candidate or, if none is near, the first few known names."""
    known = list(known)
    folded = {other.casefold(): other for other in (known if candidates is None else candidates)}
    if nearest := difflib.get_close_matches(name.casefold(), folded, n=1):
        return f"did you mean {quoted(folded[nearest[0]])}?"
    return f"it has {listed(known)}"


def print_table(rows: Sequence[Sequence[str]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
