"""Chooses between a loss and its twin with a log link, by a quick fit of each."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import SplitError, make_folds
from elmx._auto.data.problem import Problem
from elmx._auto.efforts import TRIAL_STAGES
from elmx._auto.ensemble import Ensemble
from elmx._auto.fitting.prepare import prepare_fold
from elmx._auto.losses import Loss
from elmx._auto.members.chooser import judged_scores
from elmx._auto.members.linear_fit import LinearLearner
from elmx._auto.members.ramps.staged import StagedLearner
from elmx._typing import Floats, Indices
from elmx._utils.parallel import Workers


def _trial(problem: Problem, seed: int, workers: Workers) -> tuple[Indices, Floats]:
    """The held-out rows, and a quick fit's predictions for them."""
    rng, n = np.random.default_rng(seed), len(problem.weights)
    folds = make_folds(problem.structure, n, 1, rng)
    empty = Ensemble.for_targets(problem.loss, problem.y, problem.weights, folds[0].n_final)
    scaled = replace(problem, y=empty.standardised(problem.y).astype(np.float32))
    sets = [prepare_fold(scaled, fold, workers)[1] for fold in folds]
    grown = StagedLearner(sets, TRIAL_STAGES, rng).grow(workers)
    if grown[0][1].drift >= tuning.DRIFT_EVIDENCE:
        grown = StagedLearner(sets, TRIAL_STAGES, rng, "trend").grow(workers)
    rows = np.concatenate([fold.rows[fold.held_out] for fold in folds])
    fits, pilots = map(list, zip(*grown, strict=True))
    if folds[0].is_by_time:
        # A line may be far ahead of ramps on levels, as one on a lag of the target is.
        line = LinearLearner(sets)
        line_fits = line.fit(pilots, workers.until(np.inf))
        ramps_loss = sum(
            data.held_out_loss(fit.held_out) for data, fit in zip(sets, fits, strict=True)
        )
        if line_fits and line.loss < (1 - tuning.LEVELS_MARGINS[1]) * ramps_loss:
            fits = line_fits
    return rows, empty.from_scores(np.hstack(list(map(judged_scores, sets, fits))))


def _sample(problem: Problem) -> Problem:
    """The first of the shuffled rows, and some of the user's validation rows."""
    n, n_validation = len(problem.weights), problem.structure.n_validation
    own = np.arange(min(n - n_validation, tuning.LINK_TRIAL_ROWS))
    given = np.arange(n - n_validation, n)[:: n_validation // tuning.LINK_TRIAL_ROWS + 1]
    some = problem[np.append(own, given)]
    structure = replace(some.structure, n_validation=len(given))
    return replace(some, weights=some.weights / some.weights.mean(), structure=structure)


def chosen_loss(problem: Problem, rng: np.random.Generator, workers: Workers) -> Loss:
    """Where effects multiply, a log link serves small and large targets alike."""
    loss = problem.loss
    twin = loss.with_log_link(problem.y, problem.structure.time is not None)
    # Constraints on interactions hold on the scale that the user chose.
    if twin is None or problem.roles.interactions is not None or workers.is_late():
        return loss
    some, seed = _sample(problem), int(rng.integers(2**63))

    try:
        (rows, plain), (_, logged) = workers.run(
            lambda own: _trial(replace(some, loss=own), seed, workers), [loss, twin]
        )
    except SplitError:
        # The sample has too few groups or times. The whole table may have enough.
        return loss
    return twin if twin.is_better(some.y[:, rows], logged, plain, some.weights[rows]) else loss
