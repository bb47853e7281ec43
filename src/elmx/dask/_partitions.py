"""Lazy partitions of a table, and passes over them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np

from elmx._data.partitions import Batch
from elmx._data.row_source import sample_indices
from elmx._typing import Indices

_FAN_IN = 4


class Sealed:
    """Hides a value from Dask, which would take dataclasses and lists apart to look for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def check_collection(name: str, values: Any) -> None:
    if not isinstance(values, da.Array | dd.DataFrame | dd.Series):
        raise TypeError(
            f"{name} must be a Dask array or frame; got {type(values).__name__}. For data in "
            "memory, use the estimator's own methods."
        )
    if name == "X" and values.ndim != 2:
        raise ValueError(f"X must have two dimensions; got {values.ndim}.")


def row_blocks(values: Any, like: Any = None) -> list[Any]:
    """One delayed block per run of rows. An array is cut as `like` is, where that is known."""
    if not isinstance(values, da.Array):
        # The optimiser may merge partitions, and differently for X and y.
        return values.to_delayed(optimize_graph=False)
    chunks: dict[int, Any] = {1: -1} if values.ndim == 2 and values.numblocks[1] > 1 else {}
    if isinstance(like, da.Array) and not np.isnan([like.shape[0], values.shape[0]]).any():
        if like.shape[0] != values.shape[0]:
            raise ValueError(
                f"X has {like.shape[0]} rows, but y or sample_weight has {values.shape[0]}."
            )
        chunks[0] = like.chunks[0]
    return list(values.rechunk(chunks).to_delayed(optimize_graph=False).ravel())


def _joined(X: Any, y: Any, weights: Any) -> Batch | None:
    """None for a partition in which no row counts."""
    for other in (y, weights):
        if other is not None and other.shape[0] != X.shape[0]:
            raise ValueError("A partition of X has another length than that of y or sample_weight.")
        if hasattr(X, "index") and hasattr(other, "index") and not X.index.equals(other.index):
            raise ValueError("A partition of X has another index than that of y or sample_weight.")
    return (
        Batch(X, y, weights) if X.shape[0] and (weights is None or np.any(weights != 0)) else None
    )


def raw_partitions(X: Any, y: Any, weights: Any) -> list[Any]:
    check_collection("X", X)
    columns = [row_blocks(X)]
    for name, values in (("y", y), ("sample_weight", weights)):
        if values is None and name != "y":
            columns.append([None] * len(columns[0]))
            continue
        check_collection(name, values)
        columns.append(row_blocks(values, X))
        if len(columns[-1]) != len(columns[0]):
            raise ValueError(
                f"X has {len(columns[0])} partitions and {name} has {len(columns[-1])}."
            )
    return [dask.delayed(_joined)(*blocks) for blocks in zip(*columns, strict=True)]


def _apply(function: Sealed, partition: Any, number: int) -> Any:
    return None if partition is None else function.value(partition, number)


def mapped(function: Callable[[Any, int], Any], partitions: Sequence[Any]) -> list[Any]:
    """`function` of each partition and its number, lazily. Empty partitions stay None."""
    shared = dask.delayed(Sealed(function))
    return [dask.delayed(_apply)(shared, part, i) for i, part in enumerate(partitions)]


def _merged(merge: Sealed, *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    # A merge may work in place, and Dask needs these again if a worker dies.
    return reduce(merge.value, present[1:], copy.deepcopy(present[0])) if present else None


def tree_reduce(merge: Callable[[Any, Any], Any], parts: Sequence[Any]) -> Any:
    """Compute and merge in a fixed order, whichever worker does what."""
    while len(parts) > 1:
        groups = (parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(_merged)(Sealed(merge), *group) for group in groups]
    return copy.deepcopy(parts[0].compute(optimize_graph=False))


def gathered(function: Callable[[Any, int], Any], partitions: Sequence[Any]) -> list[Any]:
    return list(dask.compute(*mapped(function, partitions), optimize_graph=False))


def sample_by_partition(counts: Sequence[int], size: int) -> list[Indices]:
    """The rows that a local table of the same length would sample, as indices in each partition."""
    ends, indices = np.cumsum(counts), sample_indices(sum(counts), size)
    pieces = np.split(indices, np.searchsorted(indices, ends[:-1]))
    return [piece - (end - count) for piece, end, count in zip(pieces, ends, counts, strict=True)]
