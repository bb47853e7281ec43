"""A fit to a table in partitions: on a sample, and then corrected by all the other rows."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

from numpy.typing import NDArray

from elmx._auto.data.columns import Columns
from elmx._auto.ensemble import Ensemble
from elmx._auto.fitting.refit import NewtonSums, Refit
from elmx._data.partitions import Batch, PartitionedTable
from elmx._typing import Floats
from elmx._utils.column_warning import warn_at_caller
from elmx._utils.parallel import Workers, even_slices

# The sample must fit in one machine's memory, with all that a fit makes of it.
_SAMPLE_ROWS = 200_000
_SAMPLE_VALUES = 1 << 24
_FEWEST_SAMPLE_ROWS = 2000
_PIECE_ROWS = 8192

# Gives a batch's columns, targets and weights.
ReadBatch = Callable[[Batch], tuple[Columns, NDArray[Any], Floats]]


def sample_size(table: PartitionedTable) -> int:
    return min(_SAMPLE_ROWS, max(_FEWEST_SAMPLE_ROWS, _SAMPLE_VALUES // table.n_columns))


def with_named_structure(sample: Batch, options: Mapping[str, Any]) -> Batch:
    """Groups and times come with the rows, unless they were given as a column's name."""
    absent = [name for name in ("groups", "time") if getattr(sample, name) is None]
    return sample._replace(**{name: options.get(name) for name in absent})


def warn_of_unused_rows(n_sampled: int, n_rows: int) -> str:
    """Also gives the line for the summary."""
    line = (
        f"With groups, only a sample of {n_sampled:,} of the {n_rows:,} rows was used. "
        "To use them all, fit in memory."
    )
    warn_at_caller(UserWarning(line))
    return line


def _sums(batch: Batch, refit: Refit, read: ReadBatch) -> NewtonSums:
    columns, y, weights = read(batch)
    pieces = even_slices(len(weights), _PIECE_ROWS)
    with Workers(1):
        by_piece = (refit.sums(columns[rows], y[:, rows], weights[rows]) for rows in pieces)
        return reduce(operator.add, by_piece)


def corrected(refit: Refit, table: PartitionedTable, size: int, read: ReadBatch) -> Ensemble:
    """The sample's ensemble, after Newton steps on the rows outside the sample of this size."""
    for _ in range(refit.n_steps):
        total = table.reduce_unsampled(size, partial(_sums, refit=refit, read=read), operator.add)
        if total and total.weight:
            refit = refit.stepped(total)
    return refit.ensemble
