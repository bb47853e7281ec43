"""Reads rows as the engine's `Columns`, for a model whose sources are settled."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.data.words import read_words
from elmx._typing import Matrix
from elmx._utils.validation import kernel_ready, naming_memory, require_memory
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._typed_columns import ColumnReader, TypedColumn, folds_case

# A fit holds at least the table, its columns and their features.
_FEWEST_COPIES = 3


def as_columns(
    typed: list[TypedColumn], sources: ColumnSources, n_rows: int, folds_case: bool = True
) -> Columns:
    numbers, codes = (
        np.empty((len(sources.numbers), n_rows)),
        np.empty((len(sources.codes), n_rows), np.int32),
    )
    if len(numbers):
        np.concatenate(
            [typed[j].numbers for j in sources.numbers.tolist()], out=numbers.reshape(-1)
        )
    if len(codes):
        np.concatenate([typed[j].codes for j in sources.codes.tolist()], out=codes.reshape(-1))
    texts = (typed[j].texts or ([""], np.zeros(n_rows, np.intp)) for j in sources.words)
    return Columns(
        numbers, codes, tuple(read_words(cells, rows, folds_case) for cells, rows in texts)
    )


def within_memory(X: Any) -> AbstractContextManager[None]:
    """Refuses a table that cannot be fitted, at once where its size alone shows that."""
    shape: tuple[Any, ...] = getattr(X, "shape", ())
    if len(shape) != 2 or not isinstance(shape[0], int):
        return naming_memory("Fitting this table")
    request = f"Fitting {shape[0]:,} rows by {shape[1]:,} columns"
    if not sparse.issparse(X):
        require_memory(_FEWEST_COPIES * shape[0] * shape[1], request)
    return naming_memory(request)


def checked_matrix(X: Any) -> Matrix:
    checked = check_array(
        X, accept_sparse="csr", dtype=np.float64, ensure_all_finite="allow-nan", input_name="X"
    )
    return kernel_ready(sparse.csr_array(checked))


def matrix_columns(matrix: Matrix, sources: ColumnSources) -> Columns:
    """A stored NaN is a blank among the numbers, and to the sparse nodes it is absent."""
    numbers = np.ascontiguousarray(matrix[:, sources.numbers].toarray().T)
    if (is_blank := np.isnan(matrix.data)).any():
        matrix = matrix.copy()
        matrix.data[is_blank] = 0
        matrix.eliminate_zeros()
    return Columns(numbers, np.empty((0, matrix.shape[0]), np.int32), (), matrix)


class BatchReader:
    """Reads new rows as a fitted model needs them. A model of a sparse matrix has no encoder."""

    def __init__(
        self, X: Any, encoder: TableEncoder | None, sources: ColumnSources, unchecked: Iterable[int]
    ) -> None:
        self._sources, self._texts = sources, set(sources.words.tolist())
        self._folds_case = encoder is not None and folds_case(encoder)
        if encoder is None or sparse.issparse(X):
            self._encoder, self._reader, self._matrix = encoder, None, checked_matrix(X)
            self.n_rows: int = self._matrix.shape[0]
        else:
            self._reader = ColumnReader(encoder, X, set(unchecked))
            self.n_rows = self._reader.n_rows

    def read(self, rows: slice) -> Columns:
        n_rows = rows.stop - rows.start
        if self._reader is not None:
            wanted = self._sources.numbers.tolist(), self._sources.codes.tolist()
            if not self._texts and (stacked := self._reader.stacked(rows, *wanted)):
                return Columns(*stacked)
            return as_columns(
                self._reader.read(rows, self._texts), self._sources, n_rows, self._folds_case
            )
        if self._encoder is None:
            return matrix_columns(self._matrix[rows], self._sources)
        reader = ColumnReader(self._encoder, self._matrix[rows].toarray())
        return as_columns(
            reader.read(slice(0, n_rows), self._texts), self._sources, n_rows, self._folds_case
        )

    def read_all(self) -> Columns:
        columns = self.read(slice(0, self.n_rows))
        self.finish()
        return columns

    def finish(self) -> None:
        if self._reader is not None:
            self._reader.finish()
