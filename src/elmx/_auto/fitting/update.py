"""After a split by time, grows more nodes on the latest window.

The blend's weights were fitted on all the rows already. But its nodes were chosen without that
window, so what first appears there has none. New nodes stay only if, learned on the window's
earlier part, they improve the forecast of its later part.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, N_INNER_FOLDS, TRAIN, Fold
from elmx._auto.data.tasks import row_tasks
from elmx._auto.fitting.pool import Pool
from elmx._auto.members.base import Member, merged
from elmx._auto.members.learner import TrainingSet, is_promising
from elmx._auto.members.ramps.staged import StagedRamps
from elmx._typing import Floats


def _window(data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
    """The held-out rows, which are in order of time, split again. `fold.rows` count within them."""
    assert data.times is not None
    n = data.fold.n_held_out
    n_train = n - int(tuning.UPDATE_HELD_OUT * n)
    train = rng.permutation(n_train)
    order = np.append(train, np.arange(n_train, n))
    # Each inner fold has several runs of time, since a new category may be in one only.
    inner = train * 4 * N_INNER_FOLDS // n_train % N_INNER_FOLDS
    rows = data.fold.held_out.start + order
    # Over so short a time, these features would only name its parts.
    n_bins, n_cells, unread = (
        data.n_bins.copy(),
        data.n_cells.copy(),
        [*data.slow, *data.time_steps],
    )
    n_bins[unread], n_cells[unread] = 1, 0
    return replace(
        data,
        fold=Fold(order, n_train, n - n_train, n, inner, is_by_time=True),
        y=data.y.take(rows, axis=1),
        weights=data.weights[rows] / data.weights[rows].mean(),
        X_binned=data.X_binned.take(rows, axis=1),
        n_bins=n_bins,
        n_cells=n_cells,
        times=data.times[rows],
        time_steps=(),
    )


def updated_members(pool: Pool, intercept: Floats, rng: np.random.Generator) -> tuple[Member, ...]:
    """The first fold's members, whose scores are added to `intercept`, and any new ones."""
    members, workers = pool.members(0), pool.workers
    if pool.folds[0].fold.n_held_out < tuning.FEWEST_WINDOW_ROWS or workers.is_late():
        return members
    data = _window(pool.folds[0], rng)

    def final_scores(rows: slice) -> Floats:
        return sum((own.scores(data.X_binned[:, rows]) for own in members), intercept[:, None])

    scores = np.empty((2, *data.y.shape), np.float32)
    # The first fold's rows lead the pool's.
    scores[TRAIN] = pool.scores()[:, data.fold.rows]
    scores[FINAL] = np.hstack(workers.run(final_scores, row_tasks(*data.X_binned.shape[::-1])))
    start = replace(pool.pilots[0], members=members, scores=scores)
    fit, _ = StagedRamps(data, pool.effort.stages, rng, start=start).grow(workers)
    if not is_promising(start.gains(data, data.fold.held_out, fit.held_out), tuning.LATER_EVIDENCE):
        return members
    return merged([(member, 1.0) for member in fit.members])
