"""Cuts rows into tasks for the threads."""

from __future__ import annotations

from elmx._utils.parallel import even_slices

_TASK_ROWS = 24_576
_TASK_VALUES = 1 << 22


def row_tasks(n_rows: int, n_columns: int) -> list[slice]:
    """Ranges of rows. They ignore the thread count, so that sums over them do too."""
    return even_slices(n_rows, min(_TASK_ROWS, max(256, _TASK_VALUES // n_columns)))
