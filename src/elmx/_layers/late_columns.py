"""Lets a stream learn from a column that was constant in all its earlier rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._data.row_source import RowSource
from elmx._data.scaling import summarise
from elmx._kernels import simd
from elmx._kernels.inputs import Layers, Rows, Scaling
from elmx._layers.hidden import weight_scales
from elmx._utils.parallel import Workers

_QUICK_TEST_VALUES = 1 << 16


def _still_constant(rows: Rows, scaling: Scaling) -> bool:
    """A quick test for short dense batches. False means that they need a closer look."""
    if np.count_nonzero(scaling.factor) == len(scaling.factor):
        return True
    if not isinstance(rows.X, np.ndarray) or rows.X.size > _QUICK_TEST_VALUES:
        return False
    return not ((scaling.center != rows.X) & (scaling.factor == 0)).any()


def wake_constant_columns(
    rows: Rows, scaling: Scaling, layer: Layers, weight_scale: float | str, seed: int
) -> tuple[Scaling, Layers]:
    """Give a scale and weights to columns that vary for the first time.

    All earlier rows had a scaled value of 0 there, so their sums stay right.
    """
    if _still_constant(rows, scaling):
        return scaling, layer
    with Workers(1) as workers:
        seen = summarise(RowSource(rows, workers), of_targets=False)
    seen = seen.merge(replace(seen, weight=0.0, low=scaling.center, high=scaling.center))
    found = seen.scaling(scaling.center, np.hypot(seen.std, seen.mean - scaling.center))
    woken = np.flatnonzero((scaling.factor == 0) & (found.factor != 0))
    if not len(woken):
        return scaling, layer
    # Giving a radial node's centre a new coordinate would change its distance to earlier rows.
    if layer.activation.name in simd.RADIAL:
        raise ValueError(
            f"Column {woken[0]} was constant in earlier batches, so {layer.activation.name} nodes "
            "cannot learn it now. Start with a batch in which it varies, or use scaling=None."
        )
    factor, theta = scaling.factor.copy(), layer.theta.copy()
    factor[woken] = found.factor[woken]
    scale = weight_scales(layer.activation, weight_scale, int((factor != 0).sum()))[0]
    for column in woken:
        rng = np.random.default_rng([seed, int(column)])
        theta[0, column] = scale * rng.uniform(-1, 1, layer.width)
    return replace(scaling, factor=factor), replace(layer, theta=theta)
