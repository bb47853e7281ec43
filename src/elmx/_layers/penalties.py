"""Chooses one ridge penalty for all the candidates of a search, before it starts."""

from __future__ import annotations

import numpy as np

from elmx._data.row_source import RowSource
from elmx._kernels.inputs import Layers
from elmx._layers.fitness import Scorer
from elmx._solvers.leave_one_out import loo_paths
from elmx._solvers.spectrum import HiddenOverflowError

_PROBE_ALPHAS = (0.0, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0, 100.0)
# Averaging the members removes much of the variance that a lone layer needs ridge for.
_ENSEMBLE_SHARE = 0.2


def probed_alpha(train: RowSource, validation: RowSource | None, layer: Layers) -> float:
    """The LEA-EELM paper's ridge probe: the penalty that gives one layer the best fitness."""
    errors = [Scorer(train, validation, alpha).fitness(layer) for alpha in _PROBE_ALPHAS]
    return _PROBE_ALPHAS[np.argmin(errors)]


def ensemble_alpha(train: RowSource, layers: Layers) -> float:
    """A share of the median of the penalties that leave-one-out chooses for these layers."""
    paths = loo_paths(train, layers).values()
    if not paths:
        raise HiddenOverflowError
    return _ENSEMBLE_SHARE * float(np.median([path.alphas[path.best] for path in paths]))
