"""Warns when nodes that vanish for large inputs have vanished on too many rows."""

from __future__ import annotations

import numpy as np

from elmx._data.row_source import RowSource
from elmx._kernels import outputs
from elmx._kernels.inputs import Layers
from elmx._utils.column_warning import ColumnWarning, warn_at_caller

# A value that counts as vanished, and the share of them that is too many. With weights from
# U[−1, 1] and z-scored columns, each is reached at about 55 columns.
_LIMITS = {"faf": (0.02, 1 / 3), "gaussian": (1e-3, 0.9), "laplacian": (1e-3, 0.9)}
_ROWS, _LAYERS = 128, 3


def warn_if_saturated(table: RowSource, layers: Layers, weight_scale: float | str) -> None:
    """Judged on a sample of the rows and layers. Sigmoid and tanh keep the sign, and never are."""
    name = layers.activation.name
    if name not in _LIMITS:
        return
    vanished, most = _LIMITS[name]
    rows, layers = table.sample(_ROWS).inputs_only(), layers[:_LAYERS]
    hidden = np.empty((len(rows), len(layers) * layers.width))
    outputs.hidden_matrix(rows, layers, hidden)
    if np.mean(np.abs(hidden) < vanished) > most:
        cure = 'scaling="standard"' if weight_scale == "auto" else 'weight_scale="auto"'
        message = (
            f"The {name!r} nodes are saturated: they are near zero on so many rows that the model "
            f"may learn little. That comes of many columns or large values. Use {cure}."
        )
        warn_at_caller(ColumnWarning(message, "X", "saturation"))
