"""Cuts rows into tasks for the threads."""

from __future__ import annotations

from elmx._auto import tuning
from elmx._utils.parallel import even_slices


def row_tasks(n_rows: int, n_columns: int) -> list[slice]:
    """Ranges of rows. They ignore the thread count, so that sums over them do too."""
    affordable = max(tuning.FEWEST_TASK_ROWS, tuning.TASK_VALUES // n_columns)
    return even_slices(n_rows, min(tuning.TASK_ROWS, affordable))
