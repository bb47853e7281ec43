"""From a problem to each fold's binned rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.duplicates import merge_duplicates, row_hashes
from elmx._auto.data.folds import Fold
from elmx._auto.data.problem import Problem
from elmx._auto.data.targets import Targets
from elmx._auto.data.tasks import row_tasks
from elmx._auto.ensemble import FoldModel
from elmx._auto.features.binning import fit_grid
from elmx._auto.features.encode import fit_features
from elmx._auto.members.learner import TrainingSet
from elmx._typing import Floats, Indices
from elmx._utils.parallel import Workers

# So many columns of each kind nearly always tell the rows apart.
_SORT_COLUMNS = 32


def _distinct_rows(problem: Problem) -> tuple[Indices, Floats]:
    """The rows that are left once duplicates are merged, and their weights."""
    structure = problem.structure
    keys = [problem.y if structure.classes is None else structure.classes]
    keys += [part for part in (structure.groups, structure.time) if part is not None]
    hashes = row_hashes(problem.columns)
    return merge_duplicates(problem.columns, hashes, np.vstack(keys), problem.weights)


def distinct_and_shuffled(problem: Problem, rng: np.random.Generator) -> Problem:
    """Without rows of weight zero or duplicates. The user's validation rows stay last."""
    n = len(problem.weights)
    validation = np.arange(n - problem.structure.n_validation, n)
    rows = np.flatnonzero(problem.weights[: n - len(validation)])
    own = problem if len(rows) == n else problem[rows]
    kept, weights = _distinct_rows(own)
    order = rng.permutation(len(kept))
    if len(kept) <= tuning.SORTED_ROWS:
        # So that a row of weight 2 gives the very model that two rows do, in any order.
        keys = [own.y[:1], own.columns.codes[:_SORT_COLUMNS], own.columns.numbers[:_SORT_COLUMNS]]
        order = np.lexsort(np.vstack(keys)[:, kept])[order]
    weights = np.append(weights[order], problem.weights[validation])
    # First by the largest, so that their sum cannot overflow.
    weights /= weights.max()
    weights = np.maximum(weights / weights.mean(), tuning.LEAST_WEIGHT)
    return replace(problem[np.append(rows[kept[order]], validation)], weights=weights)


def prepare_fold(problem: Problem, fold: Fold, workers: Workers) -> tuple[FoldModel, TrainingSet]:
    """The fold's encoding, with no members yet, and its rows in that encoding.

    The problem's targets must be standardised.
    """
    columns, roles, n = problem.columns, problem.roles, len(fold.rows)
    y, weights = problem.y.take(fold.rows, axis=1), problem.weights[fold.rows].astype(np.float32)
    targets = Targets(problem.loss, fold, y, weights)
    features, cross_fitted = fit_features(columns, roles, targets, workers)

    def dense(rows: slice) -> Floats:
        known = {block: values[:, rows] for block, values in cross_fitted.items()}
        return features.transform(columns[fold.rows[rows]], known)

    affordable = max(tuning.GRID_VALUES // len(features), tuning.FEWEST_GRID_ROWS)
    stride = n // min(tuning.GRID_ROWS, affordable) + 1
    grid, scalings = fit_grid(dense(slice(0, n, stride)))
    n_bins, trend = grid.n_knots, None
    time = tuple(np.flatnonzero(grid.columns == roles.time).tolist())
    if time and roles.time is not None:
        times = columns.numbers[roles.time]
        reach = tuning.TREND_SPANS * np.ptp(times)
        grid = grid.with_line(roles.time, times.min() - reach, times.max() + reach)
        # With one bin, no ramp is proposed on it.
        n_bins, trend = np.append(n_bins, np.int32(1)), len(n_bins)
    X_binned = np.empty((len(n_bins), n), np.float32)

    def fill(rows: slice) -> None:
        X_binned[:, rows] = grid.transform(dense(rows))

    workers.run(fill, row_tasks(n, 16 * len(features)))
    # Only the numbers, which lead the features, can be constrained.
    signs = np.pad(roles.signs, (0, len(features) - len(roles.signs)))[grid.columns]
    data = TrainingSet(
        problem.loss, fold, y, weights, X_binned, n_bins, signs, scalings, time, trend
    )
    return FoldModel(features, grid, ()), data
