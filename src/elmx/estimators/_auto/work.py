"""Shares rows out among threads, and stops work that runs past the time limit."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from elmx._parallel import Workers, even_slices

Result = TypeVar("Result")

_TASK_ROWS = 8192
_TASK_VALUES = 1 << 22


class OutOfTime(Exception):
    """The deadline has passed, and the member being fitted is abandoned."""


def row_tasks(n_rows: int, n_columns: int) -> list[slice]:
    """Ranges of rows. They ignore the thread count, so that sums over them do too."""
    return even_slices(n_rows, min(_TASK_ROWS, max(256, _TASK_VALUES // n_columns)))


@dataclass(frozen=True)
class Crew:
    """Threads, with a deadline on the clock of `time.monotonic`."""

    workers: Workers
    deadline: float = math.inf

    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def check_time(self) -> None:
        if self.is_late():
            raise OutOfTime

    def over_rows(
        self, function: Callable[[slice], Result], shape: tuple[int, ...]
    ) -> Iterator[Result]:
        """Yield `function` of each range of rows of lines with the given shape."""

        def on_time(rows: slice) -> Result:
            self.check_time()
            return function(rows)

        return self.workers.map(on_time, row_tasks(shape[1], shape[0]))
