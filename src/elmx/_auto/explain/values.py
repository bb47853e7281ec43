"""Shapley values for many rows, each part of the model by the quickest method that it allows."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.ensemble import Ensemble
from elmx._auto.explain.background import Background, compact_rows, systematic_sample
from elmx._auto.explain.game import Game, can_enumerate, players_of
from elmx._auto.explain.member_game import MemberGame, is_separable, split_closed_forms
from elmx._auto.explain.permutations import draw_permutations
from elmx._typing import Floats
from elmx._utils.parallel import Workers, even_slices

# The sizes of the threads' tasks: rows to predict, and tiles of rows to explain exactly.
_PIECE_ROWS = 2048
_EXACT_TILES = 8

Predict = Callable[[Columns], Floats]


def predictions_of(predict: Predict, columns: Columns, workers: Workers) -> Floats:
    pieces = even_slices(len(columns), _PIECE_ROWS)
    return np.hstack(workers.run(lambda piece: predict(_part(columns, piece)), pieces))


def _part(columns: Columns, rows: slice) -> Columns:
    return compact_rows(columns, np.arange(rows.start, rows.stop))


@dataclass
class _Totals:
    """Each method adds the Shapley values of some part of the model to `values`."""

    sources: ColumnSources
    rows: Columns
    background: Background
    values: Floats
    workers: Workers

    def _each(self, task: Callable[[slice], None], most_rows: int) -> None:
        deque(self.workers.map(task, even_slices(len(self.rows), most_rows)), maxlen=0)

    def add_function(self, predict: Predict) -> None:
        starts = predictions_of(predict, self.background.rows, self.workers)

        def play(row: slice) -> None:
            game = Game(predict, self.sources, _part(self.rows, row), self.background)
            self.values[row, game.players] += game.values(starts)

        self._each(play, 1)

    def add_closed_forms(self, ensemble: Ensemble) -> None:
        game = MemberGame(ensemble, self.sources, self.background)

        def play(rows: slice) -> None:
            self.values[rows, game.players] += game.exact(_part(self.rows, rows))

        self._each(play, _EXACT_TILES * game.tile_rows)

    def add_sampled(self, ensemble: Ensemble) -> None:
        game = MemberGame(ensemble, self.sources, self.background)
        permutations = draw_permutations(
            len(game.players), len(self.background), len(ensemble.scale)
        )

        def play(rows: slice) -> None:
            self.values[rows, game.players] += game.sampled(_part(self.rows, rows), permutations)

        self._each(play, game.tile_rows)

    def add_ensemble(self, ensemble: Ensemble) -> None:
        closed, rest = split_closed_forms(ensemble, self.sources)
        if closed.folds:
            self.add_closed_forms(closed)
        if not rest.folds:
            return
        is_small = can_enumerate(len(players_of(self.sources)), len(self.background))
        if not is_small and is_separable(rest, self.sources):
            self.add_sampled(rest)
        else:
            self.add_function(rest.predict)


def shapley_values(
    ensemble: Ensemble,
    sources: ColumnSources,
    rows: Columns,
    background: Background,
    n_columns: int,
    workers: Workers,
) -> tuple[Floats, Floats]:
    """Values of shape (rows, columns, outputs), and the mean outputs on the background."""
    starts = predictions_of(ensemble.predict, background.rows, workers)
    base = starts @ background.shares if background.mean is None else background.mean
    if len(background) > tuning.MOST_BACKGROUND:
        keys = starts[np.ptp(starts, axis=1).argmax()]
        kept = systematic_sample(keys, background.shares, tuning.MOST_BACKGROUND)
        background = Background.of_rows(compact_rows(background.rows, kept))
    values = np.zeros((len(rows), n_columns, len(base)))
    _Totals(sources, rows, background, values, workers).add_ensemble(ensemble)
    changes = predictions_of(ensemble.predict, rows, workers).T - base
    for row, total in zip(values, changes, strict=True):
        _share_remainder(row, total)
    return values, base


def _share_remainder(values: Floats, totals: Floats) -> None:
    """Make the values add up. What is left comes from rounding, or from a background of few rows.

    The outputs share it alike, so that the values of the classes still cancel.
    """
    sizes = np.abs(values) / np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
    if total := sizes.sum():
        values += sizes.sum(axis=1, keepdims=True) / total * (totals - values.sum(axis=0))
