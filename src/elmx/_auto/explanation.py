"""Shapley values for many rows, each by the quickest method that the model allows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from elmx._auto.background import compact_rows, systematic_sample
from elmx._auto.columns import Columns, ColumnSources
from elmx._auto.shapley import Game, can_enumerate
from elmx._typing import Floats
from elmx._utils.parallel import Workers, even_slices

_MOST_BACKGROUND = 1000
_PIECE_ROWS = 2048


def shapley_values(
    predict: Callable[[Columns], Floats],
    sources: ColumnSources,
    rows: Columns,
    background: Columns,
    n_columns: int,
    workers: Workers,
) -> tuple[Floats, Floats]:
    """Values of shape (rows, columns, outputs), and the mean outputs on the background."""

    def outputs(columns: Columns) -> Floats:
        pieces = even_slices(len(columns), _PIECE_ROWS)
        return np.hstack(workers.run(lambda piece: predict(columns[piece]), pieces))

    starts = outputs(background)
    base = starts.mean(axis=1)
    if len(background) > _MOST_BACKGROUND:
        keys = starts[starts.std(axis=1).argmax()]
        kept = systematic_sample(keys, np.ones(len(keys)), _MOST_BACKGROUND)
        background, starts = compact_rows(background, kept), starts[:, kept]
    values = np.zeros((len(rows), n_columns, len(base)))

    def play(index: int) -> None:
        game = Game(predict, sources, compact_rows(rows, np.array([index])), background)
        is_small = can_enumerate(len(game.players), len(background))
        values[index, game.players] = game.enumerated() if is_small else game.sampled(starts)

    for _ in workers.map(play, range(len(rows))):
        pass
    for row, total in zip(values, outputs(rows).T - base, strict=True):
        _share_remainder(row, total)
    return values, base


def _share_remainder(values: Floats, totals: Floats) -> None:
    """Make the values add up. What is left comes from rounding, or from thinning the background."""
    sizes = np.abs(values)
    sums = sizes.sum(axis=0)
    values += sizes / np.where(sums > 0, sums, 1) * (totals - values.sum(axis=0))
