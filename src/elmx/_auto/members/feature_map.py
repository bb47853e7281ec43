"""From bins back to numbers, on which nodes can add or measure distance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._kernels.auto import knots
from elmx._typing import Float32Array, Floats, Int32Array


@dataclass(frozen=True)
class FeatureMap:
    """Some binned features, each rescaled by its row of `levels`, and then perhaps mixed.

    `levels` has shape (columns, knots), and `projection` (inputs, columns).
    """

    columns: Int32Array
    levels: Float32Array
    projection: Floats | None = None

    def __call__(self, X_binned: Float32Array) -> Float32Array:
        """Of shape (inputs, rows)."""
        rescaled = knots.interpolate(X_binned, self.columns, self.levels)
        if self.projection is None:
            return rescaled
        # In float32, BLAS would round a row differently according to its batch.
        return (self.projection @ rescaled).astype(np.float32)
