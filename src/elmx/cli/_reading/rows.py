"""What the reader of each kind of file gives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from elmx.cli._messages import UserError

# A line or row number, and the cells there. An empty row has none.
Row = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Source:
    """The rows from the header on. Cells are text unless `separator` is None.

    Positions added to `skipped` before the first row of data need not be read. `categorical` has
    the columns that the file declares to be so, with None if they have no order, and otherwise
    the levels whose order the file keeps.
    """

    name: str
    rows: Iterator[Row]
    separator: str | None = None
    skipped: set[int] = field(default_factory=set)
    categorical: dict[int, Sequence[Any] | None] = field(default_factory=dict)

    def place(self, number: int) -> str:
        return f"{self.name}, {'line' if self.separator else 'row'} {number}"


@dataclass(frozen=True)
class FaultyCell:
    """A cell that stops the command, if its column is needed."""

    message: str


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """The readers of binary formats raise errors of many types on a damaged file."""
    try:
        yield
    except (UserError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise UserError(f"{name} is not a readable {kind}: {error}") from None
