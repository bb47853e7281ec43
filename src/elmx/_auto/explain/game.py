"""Interventional Shapley values of any function of `Columns`, from its outputs on mixed rows.

The players are columns of the user's table. A coalition's value is the mean output on rows that
take its columns from the explained row, and the others from a row of the background.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elmx._auto import tuning
from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.explain.background import Background
from elmx._auto.explain.permutations import draw_permutations
from elmx._typing import Floats, Indices, Matrix
from elmx._utils.parallel import even_slices

# So many values are in hand at once.
_PIECE_VALUES = 1 << 20


def players_of(sources: ColumnSources) -> Indices:
    return np.unique(np.concatenate([sources.numbers, sources.codes, sources.words]))


def can_enumerate(n_players: int, n_background: int) -> bool:
    """Whether every coalition can be evaluated."""
    if n_players <= tuning.FEW_PLAYERS:
        return True
    return n_background * 2**n_players <= tuning.EXPLANATION_BUDGET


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
        background: Background,
    ) -> None:
        self._predict, self._sources, self.n_background = predict, sources, len(background)
        self._shares = background.shares
        # The explained row comes last.
        self._rows = rows = background.rows.followed_by(row)
        self.players = players_of(sources)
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
        for cells, columns in (rows.numbers, sources.numbers), (rows.codes, sources.codes):
            theirs, own = cells[:, :-1], cells[:, -1:]
            unequal = (theirs != own) & ~(np.isnan(theirs) & np.isnan(own))
            np.logical_or.at(differs, self._slot(columns), unequal)
        differs[self._slot(sources.words)] = True
        if rows.matrix is not None:
            donors, columns = (rows.matrix[:-1] != rows.matrix[[-1] * self.n_background]).nonzero()
            differs[self._slots[columns], donors] = True
        return differs.T

    def _mixed(self, donors: Indices, ranks: np.ndarray, which: Indices, cuts: Indices) -> Columns:
        """Row i is ``donors[i]``, but for the players below ``cuts[i]`` in ``ranks[which[i]]``."""
        rows, sources = self._rows, self._sources

        def mix(values: np.ndarray, columns: Indices) -> np.ndarray:
            is_own = ranks[:, self._slot(columns)].T.take(which, axis=1) < cuts
            return np.where(is_own, values[:, -1:], values.take(donors, axis=1))

        def is_own(probes: Indices, columns: Indices) -> NDArray[np.bool_]:
            return ranks[which[probes], self._slots[columns]] < cuts[probes]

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

    def _outputs(self, donors: Indices, ranks: np.ndarray, which: Indices, cuts: Indices) -> Floats:
        pieces = even_slices(len(donors), min(8192, max(64, _PIECE_VALUES // max(self._width, 1))))
        return np.hstack(
            [self._predict(self._mixed(donors[i], ranks, which[i], cuts[i])) for i in pieces]
        )

    def values(self, starts: Floats) -> Floats:
        """Of shape (players, outputs). `starts` has the background's own outputs."""
        differs, values = self._differences(), np.zeros((len(self.players), len(starts)))
        active = np.flatnonzero(differs.any(axis=0))
        if not can_enumerate(len(active), self.n_background):
            return self._sampled(differs, starts)
        if len(active):
            values[active] = self._enumerated(differs, active)
        return values

    def _enumerated(self, differs: NDArray[np.bool_], active: Indices) -> Floats:
        n = len(active)
        everyone, bits = np.arange(1 << n)[:, None], np.arange(n)
        ranks = np.ones((1 << n, len(self.players)), np.int8)
        ranks[:, active] = ~everyone >> bits & 1
        # Without the columns in which two rows agree, many coalitions give the same mixed row.
        reduced = everyone & (differs[:, active] @ (1 << bits))
        coalitions, donors = np.nonzero(reduced == everyone)
        outputs = self._outputs(donors, ranks, coalitions, np.ones_like(donors))
        slots = np.empty_like(reduced)
        slots[coalitions, donors] = np.arange(len(donors))
        slots = np.take_along_axis(slots, reduced, axis=0)
        worth = np.transpose([output[slots] @ self._shares for output in outputs])
        values = np.empty((n, worth.shape[1]))
        by_size = np.array([1 / (n * math.comb(n - 1, size)) for size in range(n)])
        held = everyone >> bits & 1
        for j in range(n):
            others = np.flatnonzero(held[:, j] == 0)
            weights = by_size[held[others].sum(axis=1)]
            values[j] = weights @ (worth[others + (1 << j)] - worth[others])
        return values

    def _sampled(self, differs: NDArray[np.bool_], starts: Floats) -> Floats:
        n = len(self.players)
        permutations = draw_permutations(n, self.n_background)
        totals = np.zeros((n, len(starts)))
        for part in even_slices(len(permutations), _PIECE_VALUES // (n * len(starts))):
            some = permutations[part]
            # A step over a column in which the two rows agree changes nothing.
            which, steps = np.nonzero(differs[some.donors[:, None], some.orders])
            if not len(which):
                continue
            after = self._outputs(some.donors[which], some.ranks, which, steps + 1)
            is_first = np.diff(which, prepend=-1) > 0
            before = np.where(is_first, starts[:, some.donors[which]], np.roll(after, 1, axis=1))
            weighted = (after - before) * self._shares[some.donors[which]]
            for total, changes in zip(totals.T, weighted, strict=True):
                total += np.bincount(some.orders[which, steps], changes, n)
        return totals * (self.n_background / len(permutations))
