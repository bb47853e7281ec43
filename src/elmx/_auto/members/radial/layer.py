"""One layer of radial nodes, whose space is split into parts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from elmx._auto.members.feature_map import FeatureMap
from elmx._kernels.auto import knots, nodes
from elmx._kernels.auto.inputs import RadialNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array

# Centres are stored as whole multiples of this share of a bin.
CENTRE_UNIT = np.float32(1 / 512)

# One part's nodes, and their output weights led by the intercept.
PartNodes = tuple[RadialNodes, Floats]


@dataclass(frozen=True)
class Partition:
    """The leaves of a complete binary tree, which is in heap order.

    A row goes right where its input ``splits[i]`` exceeds ``thresholds[i]``.
    """

    splits: Int32Array
    thresholds: Float32Array

    def parts(self, inputs: Float32Array) -> Indices:
        return knots.route(inputs, self.splits, self.thresholds)


def class_scores(proba: np.ndarray, sharpness: float) -> np.ndarray:
    """Scores from least-squares estimates of the classes' probabilities, which can leave [0, 1]."""

    def soft_log(values: np.ndarray) -> np.ndarray:
        return np.log(np.logaddexp(0, np.maximum(sharpness * values, -60)))

    if len(proba) == 1:
        return soft_log(proba) - soft_log(1 - proba)
    return soft_log(proba)


@dataclass(frozen=True)
class RadialLayer:
    """Radial nodes on the centres, where a row meets only those in its own part of the space.

    Part p has the centres ``order[starts[p]:starts[p + 1]]``, with the same rows of `coef`. It
    multiplies them and its inputs by ``factors[p]``. With a `sharpness` above 0, the outputs go
    through `class_scores`. Then they are multiplied by `weight`.
    """

    kind: str
    view: FeatureMap
    partition: Partition
    factors: Float32Array
    intercepts: Float32Array
    starts: Int32Array
    order: NDArray[np.unsignedinteger]
    coef: Float32Array
    sharpness: float = 0.0
    weight: float = 1.0

    def part_nodes(self, centres: Float32Array) -> list[PartNodes]:
        """For binned centres of shape (features, centres)."""
        points, by_part = self.view(centres).T[self.order], []
        for part, factor in enumerate(self.factors):
            own = slice(self.starts[part], self.starts[part + 1])
            coef = np.concatenate([self.intercepts[[part]], self.coef[own]], dtype=np.float64)
            by_part.append((RadialNodes(self.kind, points[own] * factor), coef))
        return by_part

    def scores(self, X_binned: Float32Array, by_part: list[PartNodes]) -> Floats:
        inputs = self.view(X_binned)
        parts = self.partition.parts(inputs)
        # Each part's rows are put together.
        order, counts = np.argsort(parts, kind="stable"), np.bincount(parts)
        inputs = inputs.take(order, axis=1) * self.factors[parts[order]]
        outputs, ends = np.empty((self.coef.shape[1], len(parts))), counts.cumsum()
        for part in np.flatnonzero(counts):
            own = slice(ends[part] - counts[part], ends[part])
            layer, coef = by_part[part]
            if len(layer):
                outputs[:, order[own]] = nodes.outputs(layer, inputs[:, own], coef)
            else:
                outputs[:, order[own]] = coef.T
        return self.from_outputs(outputs)

    def from_outputs(self, outputs: Floats) -> Floats:
        if self.sharpness:
            outputs = class_scores(outputs, self.sharpness)
        return self.weight * outputs
