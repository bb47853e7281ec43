"""How much the predictions depend on each column of the raw table."""

from __future__ import annotations

import numpy as np

from elmx._auto.members import Ensemble
from elmx._auto.tasks import row_tasks
from elmx._typing import Float32Array, Floats, Indices
from elmx._utils.parallel import Workers

_PROBES = 2048
_FEWEST_ROWS = 4
_MOST_ROWS = 256


def importances(
    ensemble: Ensemble, X_binned: Float32Array, sources: Indices, n_columns: int, workers: Workers
) -> Floats:
    """Shares of the mean squared change in the outputs when one column takes another row's value.

    `X_binned` holds shuffled rows, and `sources` the raw column behind each encoded one.
    """
    n_rows = int(min(np.clip(_PROBES // n_columns, _FEWEST_ROWS, _MOST_ROWS), X_binned.shape[1]))
    base = X_binned[:, :n_rows]
    donors = X_binned[:, (np.arange(n_rows) + max(X_binned.shape[1] // 2, 1)) % X_binned.shape[1]]
    sources = sources[ensemble.grid.columns]
    before = ensemble.blend(base)

    def changes(probes: slice) -> Floats:
        columns, rows = np.divmod(np.arange(probes.start, probes.stop), n_rows)
        mixed = np.where(sources[:, None] == columns, donors.take(rows, 1), base.take(rows, 1))
        return np.square(ensemble.blend(mixed) - before[rows]).sum(axis=1)

    parts = workers.run(changes, row_tasks(n_columns * n_rows, len(X_binned)))
    totals = np.concatenate(parts).reshape(n_columns, n_rows).sum(axis=1)
    return totals / totals.sum() if totals.any() else totals
