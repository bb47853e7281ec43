"""Tells when nodes that vanish for large inputs have vanished on too many rows."""

from __future__ import annotations

import numpy as np

from elmx._data.row_source import RowSource
from elmx._kernels import outputs
from elmx._kernels.inputs import Layers

# A value that counts as vanished, and the share of them that is too many. With weights from
# U[−1, 1] and z-scored columns, each is reached at about 55 columns.
_LIMITS = {"faf": (0.02, 1 / 3), "gaussian": (1e-3, 0.9), "laplacian": (1e-3, 0.9)}
_ROWS, _LAYERS = 128, 3


def is_saturated(table: RowSource, layers: Layers) -> bool:
    """Judged on a sample of the rows and layers. Sigmoid and tanh keep the sign, and never are."""
    if layers.activation.name not in _LIMITS:
        return False
    vanished, most = _LIMITS[layers.activation.name]
    rows, layers = table.sample(_ROWS).inputs_only(), layers[:_LAYERS]
    hidden = np.empty((len(rows), len(layers) * layers.width))
    outputs.hidden_matrix(rows, layers, hidden)
    return bool(np.mean(np.abs(hidden) < vanished) > most)
