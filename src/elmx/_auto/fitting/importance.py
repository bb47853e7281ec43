"""Permutation importance, measured on the predictions."""

from __future__ import annotations

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import mixed_rows
from elmx._auto.data.tasks import row_tasks
from elmx._auto.features.sparse import matrix_usage
from elmx._auto.fitting.train import Training
from elmx._typing import Floats, Indices
from elmx._utils.parallel import Workers

# A prediction costs about as much as reading this many values, however narrow the table.
_VALUES_PER_PREDICTION = 3500


def _likely_columns(training: Training, most: int) -> Indices:
    """All the columns or, of a wide table, those that the ramps and the sparse nodes use most."""
    problem, folds = training.problem, training.ensemble.folds
    if problem.n_columns <= most:
        return np.arange(problem.n_columns)
    # A last entry takes the features that have several columns.
    usage = np.zeros(problem.n_columns + 1)
    for fold, pilot in zip(folds, training.pool.pilots, strict=False):
        used = pilot.usage[:, -1]
        # Features for the slopes beyond the range were added after the pilot.
        sources = fold.sources(problem.sources)[: len(used)]
        np.add.at(usage, sources, used / (used.sum() + 1e-30))
    usage = usage[:-1]
    usage[problem.sources.words] = np.inf
    if problem.columns.matrix is not None:
        usage += matrix_usage(folds[0].features.blocks, problem.columns.matrix)
    return np.sort(np.argsort(-usage, kind="stable")[:most])


def _probes(training: Training, is_late: bool) -> tuple[Indices, int]:
    """The columns to permute, and the number of rows for each."""
    fewest_rows, most_rows = tuning.IMPORTANCE_ROW_RANGE
    most_columns = tuning.IMPORTANCE_PROBES // fewest_rows
    if is_late:
        cost = fewest_rows * sum(len(fold.grid.columns) for fold in training.ensemble.folds)
        affordable = max(tuning.LATE_IMPORTANCE_VALUES // cost, tuning.FEWEST_IMPORTANCE_COLUMNS)
        most_columns, most_rows = min(most_columns, affordable), fewest_rows
    tried = _likely_columns(training, most_columns)
    n_rows = int(np.clip(tuning.IMPORTANCE_PROBES // len(tried), fewest_rows, most_rows))
    return tried, min(n_rows, len(training.problem.columns))


def importances(training: Training, workers: Workers) -> Floats:
    """Each column's share of the squared change in the predictions when it alone is permuted."""
    problem, ensemble = training.problem, training.ensemble
    columns, n = problem.columns, len(problem.columns)
    tried, n_rows = _probes(training, workers.is_late())
    swapped = np.append(tried[0], tried).repeat(n_rows)
    base = np.arange(len(swapped)) % n_rows
    donors = (base + max(n // 2, 1)) % n
    # The first probes swap a row with itself, and give the predictions to compare with.
    donors[:n_rows] = base[:n_rows]

    def predict(part: slice) -> Floats:
        mixed = mixed_rows(columns, problem.sources, base[part], donors[part], swapped[part])
        return ensemble.loss.link.inverse(ensemble.scores(ensemble.binned(mixed)))

    tasks = row_tasks(len(base), max(4 * len(columns.numbers), _VALUES_PER_PREDICTION))
    outputs = np.concatenate(workers.run(predict, tasks), axis=1)
    outputs = outputs.reshape(-1, len(tried) + 1, n_rows)
    totals = np.zeros(problem.n_columns)
    totals[tried] = np.square(outputs[:, 1:] - outputs[:, :1]).sum(axis=(0, 2))
    return totals / totals.sum() if totals.any() else totals
