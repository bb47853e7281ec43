"""How much the predictions depend on each column of the raw table."""

from __future__ import annotations

import numpy as np

from elmx._kernels.auto.inputs import Lines
from elmx._kernels.inputs import Floats, Indices
from elmx._parallel import Workers
from elmx.estimators._auto.members import Ensemble
from elmx.estimators._auto.work import row_tasks

_PROBES = 2048
_FEWEST_ROWS = 4
_MOST_ROWS = 256


def importances(
    ensemble: Ensemble, places: Lines, sources: Indices, n_columns: int, workers: Workers
) -> Floats:
    """Shares of the mean squared change in the outputs when one column takes another row's value.

    `places` holds shuffled rows, and `sources` the raw column behind each encoded one.
    """
    n_rows = int(min(np.clip(_PROBES // n_columns, _FEWEST_ROWS, _MOST_ROWS), places.shape[1]))
    base = places[:, :n_rows]
    donors = places[:, (np.arange(n_rows) + max(places.shape[1] // 2, 1)) % places.shape[1]]
    sources = sources[ensemble.grid.columns]
    before = ensemble.blend(base)

    def changes(probes: slice) -> Floats:
        columns, rows = np.divmod(np.arange(probes.start, probes.stop), n_rows)
        mixed = np.where(sources[:, None] == columns, donors.take(rows, 1), base.take(rows, 1))
        return np.square(ensemble.blend(mixed) - before[rows]).sum(axis=1)

    parts = workers.run(changes, row_tasks(n_columns * n_rows, len(places)))
    totals = np.concatenate(parts).reshape(n_columns, n_rows).sum(axis=1)
    return totals / totals.sum() if totals.any() else totals
