"""What the reader of each kind of file gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from elmx.cli._messages import UserError

BATCH_CELLS = 400_000

Row = tuple[int, Sequence[Any]]
"""A line or row number, and the cells there."""


@dataclass(frozen=True)
class Source:
    """`read` takes the positions of the columns that are needed, and gives the rows in batches.

    A batch is indexed by line number and by position. Its columns are Arrow's, or Python objects
    where each cell has its own type. `layout` is "grid" for what people may have laid out, with
    empty rows, units and totals; and "columns" or "records" for what programs write.
    """

    name: str
    header: Sequence[Any]
    read: Callable[[list[int]], Iterator[pd.DataFrame]]
    layout: str = "grid"
    separator: str | None = None

    def place(self, number: int) -> str:
        return f"{self.name}, {'line' if self.separator else 'row'} {number}"


def object_batches(rows: Iterable[Row], width: int) -> Iterator[pd.DataFrame]:
    rows = iter(rows)
    while batch := dict(islice(rows, BATCH_CELLS // max(width, 1) + 1)):
        longest = max(width, *map(len, batch.values()))
        padded = [[*cells, *[None] * (longest - len(cells))] for cells in batch.values()]
        yield pd.DataFrame(padded, list(batch), dtype=object)


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """The readers of binary formats raise errors of many types on a damaged file."""
    try:
        yield
    except (UserError, MemoryError, ImportError):
        raise
    except Exception as error:
        raise UserError(f"{name} is not a readable {kind}: {error}") from None
