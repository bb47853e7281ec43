"""A table as the engine takes it: numbers, category codes, words, or a sparse matrix."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from elmx._auto.data.interactions import Interactions
from elmx._auto.data.words import Words
from elmx._typing import Floats, Indices, Int32Array, Matrix


@dataclass(frozen=True)
class Columns:
    """`numbers` and `codes` have shape (columns, rows). A blank number is NaN, and an unseen
    category is −1. `matrix` is a CSR matrix of shape (rows, columns).
    """

    numbers: Floats
    codes: Int32Array
    words: tuple[Words, ...] = ()
    matrix: Matrix | None = None

    def __len__(self) -> int:
        return self.numbers.shape[1]

    def __getitem__(self, rows: slice | Indices) -> Columns:
        def taken(values: np.ndarray) -> np.ndarray:
            return values[:, rows] if isinstance(rows, slice) else values.take(rows, axis=1)

        return Columns(
            taken(self.numbers),
            taken(self.codes),
            tuple(words[rows] for words in self.words),
            None if self.matrix is None else self.matrix[rows],
        )

    def followed_by(self, other: Columns) -> Columns:
        return Columns(
            np.hstack([self.numbers, other.numbers]),
            np.hstack([self.codes, other.codes]),
            tuple(
                own.followed_by(theirs) for own, theirs in zip(self.words, other.words, strict=True)
            ),
            None if self.matrix is None else sparse.vstack([self.matrix, other.matrix], "csr"),
        )


@dataclass(frozen=True)
class ColumnSources:
    """The position in the user's table of each of the numbers, codes and words."""

    numbers: Indices
    codes: Indices
    words: Indices

    def all(self) -> Indices:
        """Every column that is read, once and in order."""
        return np.unique(np.concatenate([self.numbers, self.codes, self.words]))


@dataclass(frozen=True)
class ColumnRoles:
    """What a fit knows of the `Columns`, beyond their values.

    `signs` is 1 or −1 for each number that the prediction must rise or fall with, and else 0.
    `time` is the number along which a trend may carry on. Each of the `formulas` is an operation's
    position in `OPERATIONS`, and two of the numbers. Without `interactions`, all are allowed.
    """

    n_categories: Indices
    dates: Indices
    signs: Int32Array
    time: int | None = None
    formulas: tuple[tuple[int, int, int], ...] = ()
    interactions: Interactions | None = None


def mixed_rows(
    columns: Columns, sources: ColumnSources, base: Indices, donors: Indices, swapped: Indices
) -> Columns:
    """The rows `base`, each with the user's column `swapped` taken from its row in `donors`."""
    own, other = columns[base], columns[donors]
    words = tuple(
        replace(text, rows=np.where(swapped == source, given.rows, text.rows)).compacted()
        for text, given, source in zip(own.words, other.words, sources.words, strict=True)
    )
    matrix = own.matrix
    if matrix is not None:
        mask = sparse.csr_array(
            (np.ones(len(base)), swapped, np.arange(len(base) + 1)), matrix.shape
        )
        matrix = sparse.csr_array(matrix + (other.matrix - matrix).multiply(mask))
    return Columns(
        np.where(sources.numbers[:, None] == swapped, other.numbers, own.numbers),
        np.where(sources.codes[:, None] == swapped, other.codes, own.codes),
        words,
        matrix,
    )
