"""After a split by time, brings the blend up to date with the latest rows.

Its weights were fitted on all the rows already. But its nodes were chosen without the latest
window, so what first appears there has none.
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
from elmx._typing import Float32Array, Floats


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
    return replace(
        data.without([*data.slow, *data.time_steps]),
        fold=Fold(order, n_train, n - n_train, n, inner, is_by_time=True),
        y=data.y.take(rows, axis=1),
        weights=data.weights[rows] / data.weights[rows].mean(),
        X_binned=data.X_binned.take(rows, axis=1),
        times=data.times[rows],
        time_steps=(),
    )


def _grown_on_window(
    pool: Pool, members: tuple[Member, ...], scores: Float32Array, rng: np.random.Generator
) -> tuple[Member, ...]:
    """New nodes stay only if, learned on the window's start, they forecast its end."""
    first, data = pool.folds[0], _window(pool.folds[0], rng)
    both = np.empty((2, *data.y.shape), np.float32)
    # The first fold's rows lead the pool's.
    both[TRAIN] = pool.scores()[:, data.fold.rows]
    both[FINAL] = scores[:, first.fold.held_out.start + data.fold.rows]
    start = replace(pool.pilots[0], members=members, scores=both)
    fit, _ = StagedRamps(data, pool.effort.stages, rng, start=start).grow(pool.workers)
    gains = start.gains(data, data.fold.held_out, fit.held_out)
    return fit.members if is_promising(gains, tuning.LATER_EVIDENCE) else members


def updated_members(pool: Pool, intercept: Floats, rng: np.random.Generator) -> tuple[Member, ...]:
    """The first fold's members, whose scores are added to `intercept`, and any new ones."""
    members, data, workers = pool.members(0), pool.folds[0], pool.workers

    def final_scores(rows: slice) -> Floats:
        return sum((own.scores(data.X_binned[:, rows]) for own in members), intercept[:, None])

    tasks = row_tasks(len(data.weights), len(data.X_binned))
    scores = np.hstack(workers.run(final_scores, tasks), dtype=np.float32)
    if data.fold.n_held_out >= tuning.FEWEST_WINDOW_ROWS and not workers.is_late():
        members = _grown_on_window(pool, members, scores, rng)
    return merged([(member, 1.0) for member in members])
