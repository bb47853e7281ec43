"""A radial layer along permutations: each step moves one point, and updates its distances."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto.explain.permutations import Permutations
from elmx._auto.members.base import ShapleyTerm
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.radial.layer import RadialLayer
from elmx._kernels.auto import shapley
from elmx._kernels.auto.inputs import PaddedParts
from elmx._typing import Float32Array, Floats, Int32Array


def _padded(count: np.ndarray | int) -> np.ndarray:
    return np.asarray(-(-count // shapley.PADDING) * shapley.PADDING)


def padded_parts(layer: RadialLayer, points: Float32Array) -> PaddedParts:
    """`points` are the member's centres through the layer's view, of shape (inputs, centres)."""
    depth, counts, mixing = len(points), np.diff(layer.starts), None
    starts = np.append(0, _padded(counts).cumsum()).astype(np.int32)
    origins = np.zeros((len(counts), int(_padded(depth))), np.float32)
    centres = np.zeros((depth, max(starts[-1], 1)), np.float32)
    coef = np.zeros((layer.coef.shape[1], centres.shape[1]), np.float32)
    for part in np.flatnonzero(counts):
        given = slice(layer.starts[part], layer.starts[part + 1])
        placed = slice(starts[part], starts[part] + counts[part])
        own = points[:, layer.order[given]]
        origins[part, :depth] = own.mean(axis=1)
        centres[:, placed] = (own - origins[part, :depth, None]) * layer.factors[part]
        coef[:, placed] = layer.coef[given].T
    if (projection := layer.view.projection) is not None:
        mixing = np.zeros((projection.shape[1], origins.shape[1]), np.float32)
        mixing[:, :depth] = projection.T
    return PaddedParts(
        layer.kind,
        layer.partition.splits,
        layer.partition.thresholds,
        starts,
        layer.factors,
        origins,
        centres,
        mixing,
        centres if mixing is None else mixing[:, :depth] @ centres,
        np.ascontiguousarray(layer.intercepts),
        coef,
    )


class RadialTerm(ShapleyTerm):
    """`centres` has the bins of the member's `columns`, within which the layer's view counts."""

    def __init__(
        self,
        layer: RadialLayer,
        columns: Int32Array,
        centres: Float32Array,
        owners: Int32Array,
        background: Float32Array,
        n_players: int,
    ) -> None:
        view, partition = layer.view, layer.partition
        # Each player's features are put together, and what refers to them follows.
        features = columns[view.columns]
        order = np.argsort(owners[features], kind="stable")
        self._view = FeatureMap(features[order], view.levels[order])
        bounds = np.searchsorted(owners[features[order]], range(n_players + 1))
        self._bounds = bounds.astype(np.int32)
        points = view(centres)
        if view.projection is None:
            points = points[order]
            splits = np.argsort(order).astype(np.int32)[partition.splits]
            layer = replace(layer, partition=replace(partition, splits=splits))
        else:
            layer = replace(layer, view=replace(view, projection=view.projection[:, order]))
        self._layer, self._parts = layer, padded_parts(layer, points)
        self._background = self.read(background)

    def read(self, X_binned: Float32Array) -> Float32Array:
        return self._view(X_binned).T.copy()

    def changes(self, rows: np.ndarray, permutations: Permutations) -> Floats:
        donors, orders = permutations.donors, permutations.orders
        outputs = shapley.radial_outputs(
            self._parts, self._bounds, rows, self._background, donors, orders
        )
        scores = self._layer.from_outputs(outputs)
        return np.diff(scores, axis=2, prepend=scores[:, :, :1])
