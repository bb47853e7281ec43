"""Permutation importance, measured on the predictions."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from elmx._auto.columns import Columns, ColumnSources
from elmx._auto.metrics import climbs
from elmx._auto.sparse_nodes import MatrixNodes
from elmx._auto.tasks import row_tasks
from elmx._auto.training import Training
from elmx._typing import Floats, Indices
from elmx._utils.parallel import Workers

_PROBES = 2048
_ROW_RANGE = (8, 256)
_MOST_COLUMNS = _PROBES // _ROW_RANGE[0]
# Past the deadline, the probes encode about this many values, for at least this many columns.
_LATE_VALUES = 1 << 22
_FEWEST_COLUMNS = 24


def mixed_rows(
    columns: Columns, sources: ColumnSources, base: Indices, donors: Indices, swapped: Indices
) -> Columns:
    """The rows `base`, each with the user's column `swapped` taken from its row in `donors`."""
    own, other = columns[base], columns[donors]
    words = tuple(
        replace(text, rows=np.where(swapped == source, given.rows, text.rows)).compacted()
        for text, given, source in zip(own.words, other.words, sources.words, strict=True)
    )
    matrix = own.matrix
    if matrix is not None:
        mask = sparse.csr_array(
            (np.ones(len(base)), swapped, np.arange(len(base) + 1)), matrix.shape
        )
        matrix = sparse.csr_array(matrix + (other.matrix - matrix).multiply(mask))
    return Columns(
        np.where(sources.numbers[:, None] == swapped, other.numbers, own.numbers),
        np.where(sources.codes[:, None] == swapped, other.codes, own.codes),
        words,
        matrix,
    )


def _likely_columns(
    training: Training, sources: ColumnSources, n_columns: int, most: int
) -> Indices:
    """All the columns or, of a wide table, those that the ramps and the sparse nodes use most."""
    if n_columns <= most:
        return np.arange(n_columns)
    use, fold = np.zeros(n_columns + 1), training.ensemble.folds[0]
    for model, pilot in zip(training.ensemble.folds, training.pool.pilots, strict=True):
        climbed = climbs(pilot, len(model.grid.columns))[:, -1]
        np.add.at(
            use,
            model.features.sources(sources)[model.grid.columns],
            climbed / (climbed.sum() + 1e-30),
        )
    use[sources.words] = np.inf
    for layer in fold.features.layers:
        if isinstance(nodes := layer.parts[0], MatrixNodes):
            counts = np.bincount(training.problem.columns.matrix.indices, minlength=n_columns)  # type: ignore[union-attr]
            energy = np.square(layer.coef[: len(nodes.keys)]).sum(axis=1) * counts[nodes.keys]
            use[nodes.keys] += energy / (energy.sum() + 1e-30)
    return np.sort(np.argsort(-use[:-1], kind="stable")[:most])


def importances(
    training: Training, sources: ColumnSources, n_columns: int, workers: Workers
) -> Floats:
    """Each column's share of the squared change in the predictions when it alone is permuted."""
    columns, ensemble = training.problem.columns, training.ensemble
    most = _MOST_COLUMNS
    if workers.is_late():
        cost = _ROW_RANGE[0] * sum(len(fold.grid.columns) for fold in ensemble.folds)
        most = min(most, max(_LATE_VALUES // cost, _FEWEST_COLUMNS))
    tried = _likely_columns(training, sources, n_columns, most)
    n_rows = (
        _ROW_RANGE[0] if workers.is_late() else int(np.clip(_PROBES // len(tried), *_ROW_RANGE))
    )
    n_rows = min(n_rows, len(columns))
    # The first probes swap a row with itself, and give the predictions to compare with.
    swapped = np.append(tried[0], tried).repeat(n_rows)
    base = np.arange(len(swapped)) % n_rows
    donors = np.where(
        np.arange(len(base)) < n_rows, base, (base + max(len(columns) // 2, 1)) % len(columns)
    )

    def predict(part: slice) -> Floats:
        mixed = mixed_rows(columns, sources, base[part], donors[part], swapped[part])
        return ensemble.loss.inverse_link(ensemble.scores(ensemble.binned(mixed)))

    tasks = row_tasks(len(base), max(4 * len(columns.numbers), 3500))
    outputs = np.concatenate(workers.run(predict, tasks), axis=1).reshape(
        -1, len(tried) + 1, n_rows
    )
    totals = np.zeros(n_columns)
    totals[tried] = np.square(outputs[:, 1:] - outputs[:, :1]).sum(axis=(0, 2))
    return totals / totals.sum() if totals.any() else totals
