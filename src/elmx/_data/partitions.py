"""A table in partitions, as an estimator sees it. `elmx.dask` provides one.

An estimator that can learn from such a table has the method ``__elmx_fit_partitions__(table)``,
with keyword arguments for any of `groups`, `time`, `X_val` and `y_val` that it takes.
``__elmx_row_shape__()`` gives the shape of what its `predict` returns for one row.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

from elmx._data.row_source import RowSource
from elmx._kernels.inputs import Rows
from elmx._utils.parallel import Workers

Part = TypeVar("Part")


class Batch(NamedTuple):
    """Some rows, as the user gave them."""

    X: Any
    y: Any
    weights: Any
    groups: Any = None
    time: Any = None


class PartitionedTable(Protocol):
    """Rows that are never all in one place. Functions are sent to them, so keep those light."""

    n_columns: int

    @property
    def n_rows(self) -> int: ...

    def examples(self) -> tuple[Any, Any]:
        """One row of X, and targets among which every class occurs."""

    def sample(self, size: int) -> Batch:
        """About `size` rows, always the same, with every class and the ends of each range."""

    def reduce_unsampled(
        self, size: int, function: Callable[[Batch], Part], merge: Callable[[Part, Part], Part]
    ) -> Part | None:
        """Apply `function` to each partition's rows outside `sample(size)`, and merge in order."""

    def row_source(
        self, check: Callable[[Batch], Rows], empty: Rows, workers: Workers
    ) -> RowSource:
        """The rows as `check` gives them, for the solvers. `empty` shows their shape."""
