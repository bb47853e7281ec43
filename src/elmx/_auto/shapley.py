"""Interventional Shapley values of any function of `Columns`, from its outputs on mixed rows.

The players are columns of the user's table. A coalition's value is the mean output on rows that
take its columns from the explained row, and the others from a row of the background.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elmx._auto.columns import Columns, ColumnSources
from elmx._typing import Floats, Indices, Int32Array, Matrix
from elmx._utils.parallel import even_slices

_FEW_PLAYERS = 8
# These two count the mixed rows for one explained row.
_MOST_ENUMERATED = 1 << 13
_FEWEST_STEPS = 1 << 12
_FEWEST_PAIRS = 64
_PIECE_VALUES = 1 << 20


@dataclass(frozen=True)
class Permutations:
    """Walk w starts at background row ``donors[w]``, and takes on players in ``orders[w]``."""

    donors: Indices
    orders: Int32Array

    def __len__(self) -> int:
        return len(self.donors)

    def __getitem__(self, walks: slice) -> Permutations:
        return Permutations(self.donors[walks], self.orders[walks])

    @cached_property
    def ranks(self) -> Int32Array:
        """Each player's position in each walk."""
        ranks = np.empty_like(self.orders)
        np.put_along_axis(ranks, self.orders, np.arange(ranks.shape[1], dtype=np.int32), axis=1)
        return ranks


def draw_permutations(n_players: int, n_background: int) -> Permutations:
    """Antithetic pairs, equally many for each background row, and the same on every call.

    An order and its reverse share out an interaction of two columns exactly.
    """
    wanted = max(_FEWEST_PAIRS, _FEWEST_STEPS / (2 * n_players))
    donors = np.arange(n_background).repeat(math.ceil(wanted / n_background))
    orders = np.tile(np.arange(n_players, dtype=np.int32), (len(donors), 1))
    orders = np.random.default_rng(0).permuted(orders, axis=1)
    paired = np.stack([orders, orders[:, ::-1]], axis=1).reshape(-1, n_players)
    return Permutations(donors.repeat(2), paired)


def can_enumerate(n_players: int, n_background: int) -> bool:
    return n_players <= _FEW_PLAYERS or (
        n_players < 32 and n_background << n_players <= _MOST_ENUMERATED
    )


@lru_cache(maxsize=16)
def shapley_weights(n_players: int) -> Floats:
    """Of shape (players, coalitions): what each coalition's value counts for in each player's.

    Coalition c holds player j if bit j of c is set.
    """
    held = np.arange(1 << n_players) >> np.arange(n_players)[:, None] & 1
    by_size = np.array([1 / (n_players * math.comb(n_players - 1, k)) for k in range(n_players)])
    return (2 * held - 1) * by_size[held.sum(axis=0) - held]


def _kept(matrix: Matrix, keep: Callable[[Indices, Indices], NDArray[np.bool_]]) -> Matrix:
    """The matrix with zeros wherever ``keep(row, column)`` is false."""
    rows = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
    values = matrix.data * keep(rows, matrix.indices)
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


class Game:
    """The game of one row. `predict` gives outputs of shape (outputs, rows)."""

    def __init__(
        self,
        predict: Callable[[Columns], Floats],
        sources: ColumnSources,
        row: Columns,
        background: Columns,
    ) -> None:
        self._predict, self._sources, self.n_background = predict, sources, len(background)
        # The explained row comes last.
        self._rows = rows = background.followed_by(row)
        self.players = np.unique(np.concatenate([sources.numbers, sources.codes, sources.words]))
        self._width = len(rows.numbers) + len(rows.codes)
        if rows.matrix is not None:
            self.players = np.union1d(self.players, rows.matrix.indices)
            self._width += 4 * int(np.diff(rows.matrix.indptr).max())
            self._slots = np.zeros(rows.matrix.shape[1], np.int32)
            self._slots[self.players] = np.arange(len(self.players))

    def _slot(self, columns: Indices) -> Indices:
        return np.searchsorted(self.players, columns)

    def _differences(self) -> NDArray[np.bool_]:
        """Of shape (background rows, players): where the explained row may differ."""
        rows, sources = self._rows, self._sources
        differs = np.zeros((len(self.players), self.n_background), bool)
        for lines, columns in (rows.numbers, sources.numbers), (rows.codes, sources.codes):
            theirs, own = lines[:, :-1], lines[:, -1:]
            unequal = (theirs != own) & ~(np.isnan(theirs) & np.isnan(own))
            np.logical_or.at(differs, self._slot(columns), unequal)
        differs[self._slot(sources.words)] = True
        if rows.matrix is not None:
            donors, columns = (rows.matrix[:-1] != rows.matrix[[-1] * self.n_background]).nonzero()
            differs[self._slots[columns], donors] = True
        return differs.T

    def _mixed(self, donors: Indices, ranks: np.ndarray, walks: Indices, cuts: Indices) -> Columns:
        """Row i is ``donors[i]``, but for the players below ``cuts[i]`` in ``ranks[walks[i]]``."""
        rows, sources = self._rows, self._sources

        def mix(lines: np.ndarray, columns: Indices) -> np.ndarray:
            is_own = ranks[:, self._slot(columns)].T.take(walks, axis=1) < cuts
            return np.where(is_own, lines[:, -1:], lines.take(donors, axis=1))

        def is_own(probes: Indices, columns: Indices) -> NDArray[np.bool_]:
            return ranks[walks[probes], self._slots[columns]] < cuts[probes]

        words = tuple(
            replace(text, rows=mix(text.rows[None], sources.words[[j]])[0])
            for j, text in enumerate(rows.words)
        )
        matrix = rows.matrix
        if matrix is not None:
            own = _kept(matrix[np.full(len(donors), self.n_background)], is_own)
            matrix = own + _kept(matrix[donors], lambda *entries: ~is_own(*entries))
        return Columns(
            mix(rows.numbers, sources.numbers), mix(rows.codes, sources.codes), words, matrix
        )

    def _outputs(self, donors: Indices, ranks: np.ndarray, walks: Indices, cuts: Indices) -> Floats:
        pieces = even_slices(len(donors), min(8192, max(64, _PIECE_VALUES // max(self._width, 1))))
        return np.hstack(
            [self._predict(self._mixed(donors[i], ranks, walks[i], cuts[i])) for i in pieces]
        )

    def enumerated(self) -> Floats:
        """Exact values, of shape (players, outputs)."""
        n = len(self.players)
        coalitions, donors = np.divmod(np.arange(self.n_background << n), self.n_background)
        ranks = ~np.arange(1 << n)[:, None] >> np.arange(n) & 1
        outputs = self._outputs(donors, ranks, coalitions, np.ones_like(donors))
        worth = outputs.reshape(-1, 1 << n, self.n_background).mean(axis=2).T
        values = np.empty((n, worth.shape[1]))
        for j, weights in enumerate(shapley_weights(n)):
            # From differences, a column that changes nothing gets exactly 0.
            held = np.flatnonzero(weights > 0)
            values[j] = weights[held] @ (worth[held] - worth[held - (1 << j)])
        return values

    def sampled(self, starts: Floats) -> Floats:
        """Estimates of shape (players, outputs). `starts` has the background's own outputs."""
        n, differs = len(self.players), self._differences()
        permutations = draw_permutations(n, self.n_background)
        totals = np.zeros((n, len(starts)))
        for part in even_slices(len(permutations), _PIECE_VALUES // (n * len(starts))):
            some = permutations[part]
            # A step over a column in which the two rows agree changes nothing.
            walks, steps = np.nonzero(differs[some.donors[:, None], some.orders])
            if not len(walks):
                continue
            after = self._outputs(some.donors[walks], some.ranks, walks, steps + 1)
            is_first = np.diff(walks, prepend=-1) > 0
            before = np.where(is_first, starts[:, some.donors[walks]], np.roll(after, 1, axis=1))
            for total, changes in zip(totals.T, after - before, strict=True):
                total += np.bincount(some.orders[walks, steps], changes, n)
        return totals / len(permutations)
