"""Dask collections as a `PartitionedTable`."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from elmx._data.partitions import Batch
from elmx._data.row_source import RowSource
from elmx._kernels.inputs import Rows
from elmx._typing import Floats, Indices
from elmx._utils.parallel import Workers
from elmx.dask._partitions import gathered, mapped, raw_partitions, sample_by_partition, tree_reduce
from elmx.dask._row_source import DaskRowSource
from elmx.estimators._mixins import check_labels

Part = TypeVar("Part")

_MOST_RANGED_COLUMNS = 100


class _Survey(NamedTuple):
    n_rows: int
    examples: Indices
    """The first row, or the first row of each class."""
    example_rows: Batch


def _taken(raw: Batch, indices: Indices) -> Batch:
    return Batch(*(None if part is None else getattr(part, "iloc", part)[indices] for part in raw))


def _stacked(pieces: list[Any]) -> Any:
    if pieces[0] is None:
        return None
    if sparse.issparse(pieces[0]):
        return sparse.vstack(pieces, "csr")
    if not hasattr(pieces[0], "iloc"):
        return np.concatenate(pieces)
    # pandas keeps a column categorical only if every piece has the same categories.
    for name, dtype in pieces[0].dtypes.items() if pieces[0].ndim == 2 else ():
        if isinstance(dtype, pd.CategoricalDtype):
            levels = [piece[name].cat.categories for piece in pieces]
            if not all(map(levels[0].equals, levels)):
                shared = pd.CategoricalDtype(reduce(pd.Index.union, levels))
                pieces = [piece.astype({name: shared}) for piece in pieces]
    return pd.concat(pieces)


def _extreme_rows(batch: Batch, _: int) -> tuple[Indices, Floats]:
    """The rows of each numeric column's highest and lowest value, and how far out those are."""
    X = (
        batch.X.select_dtypes("number", exclude="timedelta")
        if hasattr(batch.X, "iloc")
        else batch.X
    )
    if not (hasattr(X, "iloc") or (isinstance(X, np.ndarray) and X.dtype.kind in "iuf")):
        return np.empty(0, np.intp), np.empty(0)
    rows, reach = [], []
    for j in range(min(X.shape[1], _MOST_RANGED_COLUMNS)):
        is_frame = hasattr(X, "iloc")
        column = X.iloc[:, j].to_numpy(float, na_value=np.nan) if is_frame else X[:, j] * 1.0
        for values in (column, -column):
            values = np.where(np.isnan(values), -np.inf, values)
            rows.append(values.argmax())
            reach.append(values.max())
    return np.array(rows, np.intp), np.array(reach)


def _survey(partitions: list[Any], classify: bool) -> list[_Survey | None]:
    def of_partition(raw: Batch, _: int) -> _Survey:
        firsts = (
            np.unique(check_labels(raw.y), return_index=True)[1] if classify else np.zeros(1, int)
        )
        example = _taken(raw, firsts)
        return _Survey(raw.X.shape[0], firsts, example._replace(X=_taken(raw, firsts[:1]).X))

    surveys = gathered(of_partition, partitions)
    if not any(surveys):
        raise ValueError("The table has no rows, or none of positive weight.")
    return surveys


class DaskTable:
    """With `classify`, the targets are class labels."""

    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        classify: bool,
        groups: Any = None,
        time: Any = None,
    ) -> None:
        self._partitions, self._classify = (
            raw_partitions(X, y, sample_weight, groups, time),
            classify,
        )
        self.n_columns: int = X.shape[1]

    @cached_property
    def _surveys(self) -> list[_Survey | None]:
        return _survey(self._partitions, self._classify)

    @cached_property
    def _extremes(self) -> list[tuple[Indices, Floats] | None]:
        return gathered(_extreme_rows, self._partitions)

    @property
    def n_rows(self) -> int:
        return sum(survey.n_rows for survey in self._surveys if survey is not None)

    def examples(self) -> tuple[Any, Any]:
        examples = [survey.example_rows for survey in self._surveys if survey is not None]
        # Repeated, or scikit-learn warns that so many distinct labels look like a regression.
        return examples[0].X, _stacked([example.y for example in examples] * 2)

    def _sampled(self, size: int) -> list[Indices]:
        counts = [0 if survey is None else survey.n_rows for survey in self._surveys]
        indices = sample_by_partition(counts, size)
        # Each class's first row joins the sample, so that no rare class is missed.
        seen: set[Any] = set()
        for number, survey in enumerate(self._surveys):
            if survey is not None and self._classify:
                repeated = check_labels(_stacked([survey.example_rows.y] * 2))
                labels = repeated[: len(survey.examples)].tolist()
                new = survey.examples[[label not in seen for label in labels]]
                indices[number] = np.union1d(indices[number], new)
                seen.update(labels)
        # So do the ends of each column's range, beyond which a model of the sample would be flat.
        found = {number: ends for number, ends in enumerate(self._extremes) if ends is not None}
        if len({len(rows) for rows, _ in found.values()}) == 1:
            farthest = np.array(list(found))[
                np.argmax([reach for _, reach in found.values()], axis=0)
            ]
            for number, (rows, _) in found.items():
                indices[number] = np.union1d(indices[number], rows[farthest == number])
        return indices

    def sample(self, size: int) -> Batch:
        indices = self._sampled(size)
        pieces = gathered(lambda batch, number: _taken(batch, indices[number]), self._partitions)
        return Batch(*(_stacked(list(parts)) for parts in zip(*filter(None, pieces), strict=True)))

    def reduce_unsampled(
        self, size: int, function: Callable[[Batch], Part], merge: Callable[[Part, Part], Part]
    ) -> Part | None:
        indices = self._sampled(size)

        def of_partition(batch: Batch, number: int) -> Part | None:
            rest = _taken(batch, np.delete(np.arange(batch.X.shape[0]), indices[number]))
            return (
                function(rest)
                if rest.X.shape[0] and (rest.weights is None or np.any(rest.weights))
                else None
            )

        return tree_reduce(merge, mapped(of_partition, self._partitions))

    def row_source(
        self, check: Callable[[Batch], Rows], empty: Rows, workers: Workers
    ) -> RowSource:
        return DaskRowSource(
            empty, workers, mapped(lambda batch, _: check(batch), self._partitions)
        )
