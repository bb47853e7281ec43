"""A `RowSource` whose rows are spread over Dask partitions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from elmx._data.row_source import RowSource
from elmx._kernels.inputs import Layers, Rows
from elmx._utils.parallel import Workers, even_slices
from elmx.dask._partitions import gathered, mapped, sample_by_partition, tree_reduce

Part = TypeVar("Part")

# One pass carries as many layers as have this many values in their sums: 64 MB.
_PASS_VALUES = 1 << 23


class DaskRowSource(RowSource):
    """`rows` is empty here. It only holds the shape and the scalings that all partitions share."""

    def __init__(self, rows: Rows, workers: Workers, partitions: list[Any]) -> None:
        super().__init__(rows, workers)
        self.partitions = partitions

    def reduce(
        self,
        function: Callable[[Rows], Part],
        merge: Callable[[Part, Part], Part],
        width: int = 1,
        work_per_node: float = 0,
    ) -> Part:
        def on_partition(rows: Rows, _: int) -> Part | None:
            # One thread per task: Dask already runs a task on each of a worker's threads.
            with Workers(1) as workers:
                table = RowSource(rows, workers)
                return table.reduce(function, merge, width, work_per_node) if len(rows) else None

        total = tree_reduce(merge, mapped(on_partition, self.partitions))
        return function(self.rows) if total is None else total

    def split(self, function: Callable[[Rows, int], list[Rows]], count: int) -> list[RowSource]:
        def view(i: int) -> list[Any]:
            return mapped(lambda rows, number: function(rows, number)[i], self.partitions)

        return [DaskRowSource(self.rows, self.workers, view(i)) for i in range(count)]

    def with_rows(self, **changes: Any) -> RowSource:
        table = super().with_rows(**changes)
        table.rows = replace(self.rows, **changes)
        return table

    def layer_groups(self, layers: Layers) -> list[slice]:
        per_layer = layers.width * (layers.width + self.rows.n_outputs)
        return even_slices(len(layers), _PASS_VALUES // per_layer)

    def sample(self, size: int) -> Rows:
        counts = [count or 0 for count in gathered(lambda rows, _: len(rows), self.partitions)]
        indices = sample_by_partition(counts, size)

        def copied(rows: Rows, number: int) -> list[Any]:
            rows = rows[indices[number]]
            return [
                None if part is None else rows.pick(part)
                for part in (rows.X, rows.targets, rows.weights)
            ]

        X, targets, weights = zip(*filter(None, gathered(copied, self.partitions)), strict=True)
        return replace(
            self.rows,
            X=sparse.vstack(X, "csr") if sparse.issparse(X[0]) else np.concatenate(X),
            targets=np.concatenate(targets),
            weights=None if weights[0] is None else np.concatenate(weights),
            index=None,
        )
