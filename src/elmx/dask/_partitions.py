"""Lazy partitions of a table, and passes over them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from scipy import sparse

from elmx._data.partitions import Batch
from elmx._data.row_source import sample_indices
from elmx._typing import Indices

_FAN_IN = 4
# What `fit` calls each field of a `Batch`.
_ARGUMENTS = ("X", "y", "sample_weight", "groups", "time")
_ADVICE = "Take both from one frame, and if you persist, persist that frame whole."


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


def row_blocks(values: da.Array, like: Any = None) -> list[Any]:
    """One delayed block per run of rows, cut as the array `like` is where that is known."""
    chunks: dict[int, Any] = {1: -1} if values.ndim == 2 and values.numblocks[1] > 1 else {}
    if isinstance(like, da.Array) and not np.isnan([like.shape[0], values.shape[0]]).any():
        if like.shape[0] != values.shape[0]:
            raise ValueError(
                f"X has {like.shape[0]} rows, but y or sample_weight has {values.shape[0]}."
            )
        chunks[0] = like.chunks[0]
    return list(values.rechunk(chunks).to_delayed(optimize_graph=False).ravel())


def real_partitions(frame: Any) -> Any:
    """Persisting some columns of Parquet, Dask 2026.11 merges partitions but keeps their count."""
    if frame.expr.dependencies():
        return frame
    count = sum(map(frame.dask.__contains__, frame.__dask_keys__()))
    return frame.partitions[:count] if 0 < count < frame.npartitions else frame


def _map_together(function: Callable[..., Any], frames: Iterable[Any]) -> list[Any]:
    """`function` of each partition of frames that have equally many. Only their columns are read.

    They are simplified as one expression. Apart, each could get a shuffle of its own, with its own
    order of rows. Dask's further steps would merge partitions, past what the memory was sized for.
    """
    together = dd.map_partitions(
        function,
        *frames,
        meta=(None, object),
        align_dataframes=False,
        enforce_metadata=False,
        transform_divisions=False,
    )
    return together.simplify().to_delayed(optimize_graph=False)


def _cut(blocks: Sequence[Any], start: int, stop: int) -> Any:
    if hasattr(blocks[0], "iloc"):
        return pd.concat(blocks).iloc[start:stop]
    return np.concatenate(blocks)[start:stop]


def _cut_like(name: str, blocks: list[Any], like: list[Any]) -> list[Any]:
    """Partitions, cut where those of `like` end. Counting the rows takes a pass."""
    lengths = gathered(lambda block, _: block.shape[0], like + blocks)
    wanted, found = (np.cumsum([0, *n]) for n in (lengths[: len(like)], lengths[len(like) :]))
    if wanted[-1] != found[-1]:
        raise ValueError(f"X has {wanted[-1]} rows, but {name} has {found[-1]}.")
    cuts = []
    for start, stop in pairwise(wanted):
        first = min(np.searchsorted(found, start, "right"), len(blocks)) - 1
        needed = blocks[first : max(np.searchsorted(found, stop), first + 1)]
        cuts.append(dask.delayed(_cut)(needed, start - found[first], stop - found[first]))
    return cuts


def _joined(names: Sequence[str], *parts: Any) -> Batch | None:
    """None for a partition in which no row counts."""
    batch = Batch(*map(dict(zip(names, parts, strict=True)).get, _ARGUMENTS))
    if sparse.issparse(batch.X):
        batch = batch._replace(X=batch.X.tocsr())
    X, weights = batch.X, batch.weights
    for name, other in zip(_ARGUMENTS[1:], batch[1:], strict=True):
        if other is not None and other.shape[0] != X.shape[0]:
            raise ValueError(f"A partition of X has another length than that of {name}. {_ADVICE}")
        if hasattr(X, "index") and hasattr(other, "index") and not X.index.equals(other.index):
            raise ValueError(f"A partition of X has another index than that of {name}. {_ADVICE}")
    return batch if X.shape[0] and (weights is None or np.any(weights != 0)) else None


def raw_partitions(X: Any, y: Any, weights: Any, groups: Any = None, time: Any = None) -> list[Any]:
    """A delayed `Batch` for each partition of X."""
    arguments = zip(_ARGUMENTS, (X, y, weights, groups, time), strict=True)
    given = {name: values for name, values in arguments if values is not None or name in ("X", "y")}
    for name, values in given.items():
        check_collection(name, values)
    blocks = {name: row_blocks(v, X) for name, v in given.items() if isinstance(v, da.Array)}
    frames = {name: real_partitions(v) for name, v in given.items() if name not in blocks}
    join = partial(_joined, tuple(given))
    if not blocks and len({frame.npartitions for frame in frames.values()}) == 1:
        return _map_together(join, frames.values())
    for name, frame in frames.items():
        # Two frames may share a shuffle, which simplifying each would undo.
        simplified = frame.simplify() if len(frames) == 1 else frame
        blocks[name] = simplified.to_delayed(optimize_graph=False)
    n_partitions = len(blocks["X"])
    for name in given:
        # Dask merges the partitions of each by its own size, when they are persisted apart or
        # turned into arrays.
        if len(blocks[name]) != n_partitions:
            blocks[name] = _cut_like(name, blocks[name], blocks["X"])
    return [
        dask.delayed(join)(*parts) for parts in zip(*map(blocks.__getitem__, given), strict=True)
    ]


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
