"""Cheap stand-ins for a layer's fitness: its training error on small samples of the rows."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from elmx._data.row_source import RowSource, sample_indices
from elmx._kernels.inputs import Layers
from elmx._kernels.quick import explained_squares
from elmx._layers.fitness import long_groups
from elmx._typing import Floats

_FEWEST_ROWS = 128
# A cluster sends the largest sample to this process.
_MOST_ROWS = 1 << 15
_GROWTH = 4
_LARGEST_SHARE = 1 / 3
# float32 cannot resolve a smaller share of the targets' sum of squares.
_LEAST_RESIDUAL = 1e-7


@dataclass(frozen=True)
class SampleScreen:
    """Fits layers to a sample. `cost` is its work per layer, as a share of the full score's.

    The error on the sample itself predicts the full score better than that on a sample of the
    validation rows does, since no row there can lie outside what the fit has seen.
    """

    sample: RowSource
    alpha: float
    cost: float

    def errors(self, layers: Layers) -> Floats:
        """Root sums of squared errors, with the penalty. NaN where there is nothing to tell."""
        sample, energy = self.sample, self.sample.totals.target_energy
        explained = sample.workers.run(
            lambda group: explained_squares(sample.rows, layers[group], self.alpha),
            long_groups(sample, layers),
        )
        return np.sqrt(np.maximum(energy - np.concatenate(explained), _LEAST_RESIDUAL * energy))


def sample_screens(
    train: RowSource, validation: RowSource | None, width: int, alpha: float
) -> list[SampleScreen]:
    """Screens on ever larger samples, from 1.5 rows per node up. A short table gets none."""
    n_train = train.totals.n_rows
    sizes, size = [], max(_FEWEST_ROWS, 16 * math.ceil(1.5 * width / 16))
    while size <= min(_LARGEST_SHARE * n_train, _MOST_ROWS):
        sizes.append(size)
        size *= _GROWTH
    if not sizes:
        return []
    largest, screens = train.sample(sizes[-1]), []
    # A solve takes about as long as `width` more rows do.
    full_cost = n_train + (validation or train).totals.n_rows / 2 + width
    for size in sizes:
        sample = RowSource(largest[sample_indices(len(largest), size)], train.workers)
        share = sample.totals.weight / train.totals.weight
        screens.append(SampleScreen(sample, alpha * share, (size + width) / full_cost))
    return screens
