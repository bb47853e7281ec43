"""Sparse nodes: one for each category, pair of categories, word, pair of words or sparse column.

A layer of them gives one dense feature for each output.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elmx._auto import tuning
from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.features.blocks import Block
from elmx._kernels.auto.keys import KeyTable, distinct_entries
from elmx._typing import Float32Array, Floats, Indices, Matrix
from elmx._utils.fitted_state import DropsCaches


def _csr(values: Any, nodes: Any, starts: Any, width: int) -> Matrix:
    return sparse.csr_array((values, nodes, starts), (len(starts) - 1, width))


@dataclass(frozen=True)
class SparseNodes(DropsCaches):
    """One node for each of `keys`."""

    keys: NDArray[np.int64]

    @cached_property
    def _table(self) -> KeyTable:
        table = KeyTable()
        table.add(self.keys)
        return table

    def hidden(self, columns: Columns) -> Matrix:
        """The nodes' values, as a float32 CSR matrix of shape (rows, nodes)."""
        raise NotImplementedError

    def training_data(self) -> dict[str, int]:
        return {}


@dataclass(frozen=True)
class CombinationNodes(SparseNodes):
    """A term is one column of codes or several, and has a node for each combination of categories.

    `multipliers` has a row for each term, with 0 for the `columns` that are not in it. The key of
    a combination is the sum of each multiplier times its code plus 2, and its node has the value
    ``values[term]``.
    """

    columns: Indices
    multipliers: NDArray[np.int64]
    values: Float32Array

    def row_keys(self, columns: Columns) -> NDArray[np.int64]:
        """Of shape (rows, terms)."""
        return (columns.codes[self.columns].T + 2).astype(np.int64, order="C") @ self.multipliers.T

    def hidden(self, columns: Columns) -> Matrix:
        nodes = self._table.find(self.row_keys(columns).ravel()).reshape(len(columns), -1)
        found = nodes >= 0
        starts = np.append(0, found.sum(axis=1).cumsum()).astype(np.int32)
        values = np.broadcast_to(self.values, nodes.shape)[found]
        return _csr(values, nodes[found], starts, len(self.keys))

    def training_data(self) -> dict[str, int]:
        return {"category combinations": len(self.keys)}


@dataclass(frozen=True)
class WordNodes(SparseNodes):
    """TF-IDF of one text column. A word counts once, however often a cell holds it."""

    column: int
    idf: Float32Array

    def hidden(self, columns: Columns) -> Matrix:
        words, width = columns.words[self.column], len(self.keys)
        starts, nodes = distinct_entries(words.starts, self._table.find(words.keys), width)
        values = self.idf[nodes]
        squares = _csr(values * values, nodes, starts, width) @ np.ones(width, np.float32)
        factors = tuning.TEXT_NORM / np.sqrt(np.maximum(squares, 1))
        values *= np.repeat(factors, np.diff(starts))
        return _csr(values, nodes, starts, width)[words.rows]

    def training_data(self) -> dict[str, int]:
        return {"hashed words": len(self.keys)}


@dataclass(frozen=True)
class MatrixNodes(SparseNodes):
    """The columns `keys` of a sparse matrix, each times its factor and softly bounded."""

    factors: Floats

    def hidden(self, columns: Columns) -> Matrix:
        assert columns.matrix is not None
        part = columns.matrix[:, self.keys]
        values = np.arcsinh(part.data * self.factors[part.indices]).astype(np.float32)
        nodes, starts = part.indices.astype(np.int32), part.indptr.astype(np.int32)
        return _csr(values, nodes, starts, len(self.keys))


@dataclass(frozen=True)
class SparseLayer(Block):
    """`coef` has shape (nodes, outputs), for the nodes of all the `parts` in turn."""

    parts: tuple[SparseNodes, ...]
    coef: Float32Array

    def __len__(self) -> int:
        return self.coef.shape[1]

    def by_part(self) -> list[tuple[SparseNodes, Float32Array]]:
        """Each part, with its own rows of `coef`."""
        pairs, start = [], 0
        for part in self.parts:
            pairs.append((part, self.coef[start : start + len(part.keys)]))
            start += len(part.keys)
        return pairs

    def values(self, columns: Columns, numbers: Floats) -> np.ndarray:
        total = np.zeros((len(columns), len(self)), np.float32)
        for part, coef in self.by_part():
            total += part.hidden(columns) @ coef
        return total.T

    def sources(self, sources: ColumnSources) -> Indices:
        is_one_text = len(self.parts) == 1 == len(self.texts())
        return np.full(len(self), sources.words[min(self.texts())] if is_one_text else -1)

    def texts(self) -> set[int]:
        return {part.column for part in self.parts if isinstance(part, WordNodes)}

    def training_data(self) -> dict[str, int]:
        return sum((Counter(part.training_data()) for part in self.parts), Counter())


def matrix_usage(blocks: tuple[Block, ...], matrix: Matrix) -> Floats:
    """Each column's share of what the nodes on a sparse matrix contribute."""
    usage = np.zeros(matrix.shape[1])
    counts = np.bincount(matrix.indices, minlength=len(usage))
    layers = [block for block in blocks if isinstance(block, SparseLayer)]
    for part, coef in (pair for layer in layers for pair in layer.by_part()):
        if isinstance(part, MatrixNodes):
            energy = np.square(coef).sum(axis=1) * counts[part.keys]
            usage[part.keys] += energy / (energy.sum() + 1e-30)
    return usage
