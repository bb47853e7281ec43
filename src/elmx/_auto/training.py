"""One fit, from the table's columns to the ensemble and its held-out predictions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from elmx._auto import holdout
from elmx._auto.blend import cross_fitted_scores
from elmx._auto.candidates import Pool
from elmx._auto.columns import ColumnRoles, Columns
from elmx._auto.copies import merge_copies, row_hashes
from elmx._auto.efforts import EFFORTS, Effort
from elmx._auto.ensemble import Ensemble, FoldModel
from elmx._auto.features import fit_features
from elmx._auto.grid import QuantileGrid, fit_grid
from elmx._auto.holdout import Fold, Structure
from elmx._auto.losses import BinaryLogLoss, Huber, Loss, Pinball, weighted_quantile
from elmx._auto.members import merged
from elmx._auto.staged_ramps import StagedRamps
from elmx._auto.targets import Targets
from elmx._auto.tasks import row_tasks
from elmx._auto.training_set import TrainingSet
from elmx._typing import Float32Array, Floats, Indices
from elmx._utils.parallel import Workers

# A lighter row changes nothing, and its weight could vanish in float32.
_LEAST_WEIGHT = 1e-9
_SORTED_ROWS = 1000
_GRID_ROWS = 12_000
# A trend carries on for this many times the span of the training rows.
_TREND_SPANS = 10
# Once this share of the time limit has gone on encoding, the other folds are left out.
_ENCODING_TIME = 0.3


@dataclass(frozen=True)
class Problem:
    """`y` has shape (outputs, rows), as `loss` takes it, but in the target's own units."""

    columns: Columns
    roles: ColumnRoles
    y: np.ndarray
    weights: Floats
    structure: Structure
    loss: Loss

    def __getitem__(self, rows: Indices) -> Problem:
        return replace(
            self,
            columns=self.columns[rows],
            y=self.y.take(rows, axis=1),
            weights=self.weights[rows],
            structure=self.structure[rows],
        )


@dataclass(frozen=True)
class Training:
    """The ensemble and how it came about.

    `rows` are the held-out rows of `problem`, and `scores` theirs, from members and weights that
    were fitted without them.
    """

    problem: Problem
    pool: Pool
    ensemble: Ensemble
    rows: Indices
    scores: Float32Array
    held_out_as: str


def _distinct_and_shuffled(problem: Problem, rng: np.random.Generator) -> Problem:
    """Without rows of weight zero and without copies. The user's validation rows stay last."""
    structure, n = problem.structure, len(problem.weights)
    given = np.arange(n - structure.n_validation, n)
    rows = np.flatnonzero(problem.weights[: n - len(given)])
    own = problem if len(rows) == n else problem[rows]
    keys = [own.y if own.structure.classes is None else own.structure.classes]
    keys += [part for part in (own.structure.groups, own.structure.time) if part is not None]
    kept, weights = merge_copies(own.columns, row_hashes(own.columns), np.vstack(keys), own.weights)
    order = rng.permutation(len(kept))
    if len(kept) <= _SORTED_ROWS:
        # So that a row of weight 2 gives the very model that two rows do, in any order.
        order = np.lexsort(
            np.vstack([own.y[:1], own.columns.codes[:32], own.columns.numbers[:32]])[:, kept]
        )[order]
    weights = np.append(weights[order], problem.weights[given])
    weights /= weights.max()
    weights = np.maximum(weights / weights.mean(), _LEAST_WEIGHT)
    return replace(problem[np.append(rows[kept[order]], given)], weights=weights)


def _standardisation(loss: Loss, y: np.ndarray, weights: Floats) -> tuple[Floats, Floats]:
    if isinstance(loss, BinaryLogLoss):
        return np.zeros(len(y)), np.ones(len(y))
    center = np.zeros(len(y)) if loss.link == "log" else np.median(y, axis=1)
    # In units of the largest deviation, squares neither overflow nor vanish.
    sizes = np.abs(y - center[:, None])
    reach = np.where(sizes.any(axis=1), sizes.max(axis=1), 1)
    sizes /= reach[:, None]
    if loss.link == "log":
        spread = np.average(sizes, axis=1, weights=weights)
    elif loss.robust:
        spread = np.array([1.5 * np.median(line[line > 0]) if line.any() else 1 for line in sizes])
    else:
        spread = ((y - center[:, None]) / reach[:, None]).std(axis=1)
    return center, reach * np.where(spread > 0, spread, 1)


def _with_trend(grid: QuantileGrid, feature: int, times: Floats) -> QuantileGrid:
    reach = _TREND_SPANS * np.ptp(times)
    knots = np.append(grid.knots, [times.min() - reach, times.max() + reach])
    return QuantileGrid(
        np.append(grid.columns, feature), knots, np.append(grid.n_knots, np.int32(2))
    )


def _prepare(problem: Problem, fold: Fold, workers: Workers) -> tuple[FoldModel, TrainingSet]:
    """The fold's encoding, with no members yet, and its rows in that encoding."""
    columns, roles, n = problem.columns, problem.roles, len(fold.rows)
    targets = Targets(
        problem.loss,
        fold,
        problem.y.take(fold.rows, axis=1),
        problem.weights[fold.rows].astype(np.float32),
    )
    features, learned = fit_features(columns, roles, targets, workers)
    width = len(features.transform(columns[:1], learned[:, :1]))
    sample = slice(0, n, n // min(_GRID_ROWS, max(2**24 // width, 500)) + 1)
    grid, scalings = fit_grid(features.transform(columns[fold.rows[sample]], learned[:, sample]))
    n_bins, trend = grid.n_knots, None
    time = tuple(np.flatnonzero(grid.columns == roles.time).tolist())
    if time and roles.time is not None:
        grid, trend = _with_trend(grid, roles.time, columns.numbers[roles.time]), len(n_bins)
        n_bins = np.append(n_bins, np.int32(1))
    X_binned = np.empty((len(n_bins), n), np.float32)

    def fill(rows: slice) -> None:
        dense = features.transform(columns[fold.rows[rows]], learned[:, rows])
        X_binned[:, rows] = grid.transform(dense)

    workers.run(fill, row_tasks(n, 16 * width))
    signs = np.append(roles.signs, np.zeros(width - len(roles.signs), np.int32))[grid.columns]
    data = TrainingSet(
        problem.loss,
        fold,
        targets.y,
        targets.weights,
        X_binned,
        n_bins,
        signs,
        scalings,
        time,
        trend,
    )
    return FoldModel(features, grid, ()), data


def _huber(data: TrainingSet, rng: np.random.Generator, workers: Workers) -> Huber:
    """Its threshold is 1.345 robust standard deviations of a median fit's training residuals."""
    pilot = StagedRamps(data, EFFORTS["fast"].stages, rng).grow(workers)[1]
    sizes = np.abs(pilot.scores[0] - data.y)[:, : data.fold.n_train]
    return Huber(max(1.345 * 1.4826 * float(np.median(sizes)), 0.01))


def train(
    problem: Problem,
    effort: Effort,
    rng: np.random.Generator,
    workers: Workers,
    progress: Callable[[float, Ensemble, Pool], None],
) -> Training:
    """`progress` is told the share of the work that is done, after each candidate."""
    problem = _distinct_and_shuffled(problem, rng)
    n, loss = len(problem.weights), problem.loss
    folds = holdout.make_folds(problem.structure, n, effort.n_folds(n), rng)
    center, scale = _standardisation(
        loss, problem.y[:, : folds[0].n_final], problem.weights[: folds[0].n_final]
    )
    ensemble = Ensemble(loss, (), center, center, scale)
    y = ensemble.standardised(problem.y).astype(np.float32)
    scaled = replace(problem, y=y, loss=Pinball() if isinstance(loss, Huber) else loss)
    soon = workers.until((1 - _ENCODING_TIME) * monotonic() + _ENCODING_TIME * workers.deadline)

    def prepare(fold: Fold, inner: Workers) -> tuple[FoldModel, TrainingSet] | None:
        return None if fold is not folds[0] and soon.is_late() else _prepare(scaled, fold, inner)

    models, sets = zip(*filter(None, workers.share(prepare, folds)), strict=True)
    folds = [data.fold for data in sets]
    if isinstance(loss, Huber):
        loss = _huber(sets[0], rng, workers)
        sets = tuple(replace(data, loss=loss) for data in sets)

    ensemble = replace(ensemble, loss=loss)
    pool = Pool(list(sets), effort, workers)
    pool.fill(rng, lambda done: progress(done, ensemble, pool))
    scores = cross_fitted_scores(pool.moves(pool.kept), pool.rows)
    intercept = (1 - pool.weights.sum()) * sets[0].baselines[1]
    if isinstance(loss, Pinball) and problem.structure.time is None:
        # Averaging quantiles, and fitting them closely, both move their coverage. The held-out
        # residuals are wider than the final model will leave, so the whole shift would overshoot.
        shift = weighted_quantile(pool.rows.y - scores, loss.quantile, pool.rows.weights)
        intercept = intercept + 0.5 * shift * len(scores.T) / (len(scores.T) + 500)
    blend = [
        (pool.candidates[index], weight / len(folds))
        for index, weight in zip(pool.kept, pool.weights, strict=True)
    ]
    models = tuple(
        replace(
            model,
            members=merged(
                [
                    (member, weight)
                    for candidate, weight in blend
                    for member in candidate.fits[index].members
                ]
            ),
        )
        for index, model in enumerate(models)
    )
    rows = np.concatenate([fold.rows[fold.held_out] for fold in folds])
    ensemble = replace(ensemble, folds=models, intercept=intercept)
    return Training(
        problem, pool, ensemble, rows, scores, holdout.describe(problem.structure, folds)
    )
