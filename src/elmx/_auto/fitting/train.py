"""One fit, from the table's columns to the ensemble and its held-out predictions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN, Fold, describe_folds, make_folds
from elmx._auto.data.problem import Problem
from elmx._auto.efforts import EFFORTS, Effort
from elmx._auto.ensemble import Ensemble, FoldModel
from elmx._auto.fitting.blend import cross_fitted_scores
from elmx._auto.fitting.extrapolation import with_lines_carried_on
from elmx._auto.fitting.formulas import promising_formulas
from elmx._auto.fitting.kinds import RAMPS
from elmx._auto.fitting.link import chosen_loss
from elmx._auto.fitting.pool import Pool
from elmx._auto.fitting.prepare import prepare_fold
from elmx._auto.fitting.rare_categories import without_rare_categories
from elmx._auto.fitting.rows import distinct_and_shuffled
from elmx._auto.fitting.update import updated_members
from elmx._auto.losses import Loss
from elmx._auto.members.base import Member
from elmx._auto.members.learner import TrainingSet
from elmx._auto.members.ramps.staged import StagedRamps
from elmx._typing import Float32Array, Indices
from elmx._utils.parallel import Workers

# It is told the share of the work that is done, and given a function for the held-out error.
Progress = Callable[[float, Callable[[], float]], None]


@dataclass(frozen=True)
class Training:
    """The ensemble and how it came about.

    `rows` are the held-out rows of `problem`, and `scores` theirs, from members and weights that
    were fitted without them. `held_out_as` says in words how they were chosen. `category_counts`
    has the rows of each category that the table had. `problem` has only the common ones.
    """

    problem: Problem
    pool: Pool
    ensemble: Ensemble
    rows: Indices
    scores: Float32Array
    held_out_as: str
    category_counts: list[Indices]


def _prepare_folds(
    problem: Problem, folds: list[Fold], workers: Workers
) -> tuple[list[FoldModel], list[TrainingSet]]:
    """If the time runs short, all but the first may be left out."""
    share = tuning.ENCODING_TIME
    soon = workers.until((1 - share) * monotonic() + share * workers.deadline)

    def prepare(fold: Fold) -> tuple[FoldModel, TrainingSet] | None:
        if fold is not folds[0] and soon.is_late():
            return None
        return prepare_fold(problem, fold, workers)

    prepared = [pair for pair in workers.run(prepare, folds) if pair is not None]
    return [model for model, _ in prepared], [data for _, data in prepared]


def _settled(loss: Loss, data: TrainingSet, rng: np.random.Generator, workers: Workers) -> Loss:
    """The loss, given a quick fit by its pilot loss, which `data` has."""
    _, pilot = StagedRamps(data, EFFORTS["fast"].stages, rng).grow(workers)
    return loss.settled((pilot.scores[TRAIN] - data.y)[:, : data.fold.n_train])


def _piloted(
    problem: Problem, folds: list[Fold], effort: Effort, rng: np.random.Generator, workers: Workers
) -> tuple[list[FoldModel], Pool]:
    """The folds' encodings, and a pool that has its first ramps. The targets are standardised."""
    pilot_loss = problem.loss.pilot_loss()
    models, sets = _prepare_folds(replace(problem, loss=pilot_loss or problem.loss), folds, workers)
    if pilot_loss is not None:
        loss = _settled(problem.loss, sets[0], rng, workers)
        sets = [replace(data, loss=loss) for data in sets]
    workers.stopwatch.lap("encoding the folds")
    pool = Pool(sets, effort, workers)
    pool.offer_pilots(rng)
    workers.stopwatch.lap(RAMPS)
    return models, pool


def _first_pool(
    problem: Problem, folds: list[Fold], effort: Effort, rng: np.random.Generator, workers: Workers
) -> tuple[list[FoldModel], Pool]:
    """`_piloted`, and again with formulas of the numbers, for as long as those lower the loss."""
    models, pool = _piloted(problem, folds, effort, rng, workers)
    for _ in range(tuning.FORMULA_SEARCHES if problem.roles.interactions is None else 0):
        found = promising_formulas(problem, models[0], pool, rng).tolist()
        workers.stopwatch.lap("searching for formulas")
        formulas = tuple(dict.fromkeys([*problem.roles.formulas, *map(tuple, found)]))
        if formulas == problem.roles.formulas or workers.is_late():
            break
        problem = replace(problem, roles=replace(problem.roles, formulas=formulas))
        new_models, new_pool = _piloted(problem, folds, effort, rng, workers)
        before, after = pool.loss(), new_pool.loss()
        if after < before and len(new_models) == len(models):
            models, pool = new_models, new_pool
        if after > (1 - tuning.FORMULA_GAIN_TOLS * effort.tol) * before:
            break
    return models, pool


def _with_members(model: FoldModel, members: tuple[Member, ...], data: TrainingSet) -> FoldModel:
    """Features that only category nodes could read lose their many knots, unless those do."""
    is_unread = data.n_bins == 1
    for member in members:
        is_unread[member.features_read()] = False
    return FoldModel(model.features, model.grid.without_knots(is_unread), members)


def train(
    problem: Problem, effort: Effort, rng: np.random.Generator, workers: Workers, progress: Progress
) -> Training:
    problem, counts = without_rare_categories(distinct_and_shuffled(problem, rng))
    n, structure = len(problem.weights), problem.structure
    folds = make_folds(structure, n, effort.n_folds(n), rng)
    workers.stopwatch.lap("splitting the rows")
    loss = chosen_loss(problem, rng, workers)
    workers.stopwatch.lap("choosing the link")
    empty = Ensemble.for_targets(loss, problem.y, problem.weights, folds[0].n_final)
    y = empty.standardised(problem.y).astype(np.float32)

    models, pool = _first_pool(replace(problem, y=y, loss=loss), folds, effort, rng, workers)
    sets, held_out, loss = pool.folds, pool.rows, pool.rows.loss

    def error_so_far() -> float:
        return loss.progress_error(held_out.y, pool.scores(), held_out.weights, empty.scale)

    pool.fill(rng, lambda done: progress(done, error_so_far))

    is_whole = pool.are_whole(pool.kept)
    scores = cross_fitted_scores(pool.increments(pool.kept), is_whole, held_out)
    # Every whole member's scores include the baseline, which the blend must hold exactly once.
    intercept = (1 - pool.weights[is_whole].sum()) * sets[0].baselines[FINAL]
    if structure.time is None:
        intercept = intercept + loss.intercept_shift(held_out.y, scores, held_out.weights)
    if folds[0].is_by_time and not structure.n_validation:
        members = [updated_members(pool, intercept, rng)]
    else:
        members = [pool.members(index) for index in range(len(sets))]
    workers.stopwatch.lap("blending")
    models = with_lines_carried_on(list(map(_with_members, models, members, sets)), pool, scores)
    ensemble = replace(empty, loss=loss, folds=tuple(models), intercept=intercept)
    folds = [data.fold for data in sets]
    rows = np.concatenate([fold.rows[fold.held_out] for fold in folds])
    return Training(problem, pool, ensemble, rows, scores, describe_folds(structure, folds), counts)
