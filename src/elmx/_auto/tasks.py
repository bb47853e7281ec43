"""Shares rows out among threads, and stops work that runs past the time limit."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from elmx._utils.parallel import Workers, even_slices

Result = TypeVar("Result")

_TASK_ROWS = 8192
_TASK_VALUES = 1 << 22


def row_tasks(n_rows: int, n_columns: int) -> list[slice]:
    """Ranges of rows. They ignore the thread count, so that sums over them do too."""
    return even_slices(n_rows, min(_TASK_ROWS, max(256, _TASK_VALUES // n_columns)))


def over_rows(
    workers: Workers, function: Callable[[slice], Result], shape: tuple[int, ...]
) -> Iterator[Result]:
    """Yield `function` of each range of rows of an array of shape (columns, rows)."""

    def on_time(rows: slice) -> Result:
        workers.check_time()
        return function(rows)

    return workers.map(on_time, row_tasks(shape[1], shape[0]))
