"""A fitted ensemble: hidden layers, their output weights, and their shares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from elmx._auto.grid import QuantileGrid
from elmx._kernels.auto import knots, nodes
from elmx._kernels.auto.inputs import Nodes
from elmx._typing import Float32Array, Floats, Int32Array


@dataclass(frozen=True)
class FeatureMap:
    """Some columns, each rescaled by its row of `levels`, and then perhaps mixed linearly."""

    columns: Int32Array
    levels: Float32Array
    projection: Floats | None = None

    def __call__(self, X_binned: Float32Array) -> Float32Array:
        lines = knots.interpolate(X_binned, self.columns, self.levels)
        if self.projection is None:
            return lines
        # In float32, BLAS would round a row differently according to its batch.
        return (self.projection @ lines).astype(np.float32)


@dataclass(frozen=True)
class Layer:
    """Nodes on a view of the table. Ramps need no view: they read the X_binned themselves."""

    nodes: Nodes
    view: FeatureMap | None = None

    def inputs(self, X_binned: Float32Array) -> Float32Array:
        return X_binned if self.view is None else self.view(X_binned)

    def hidden(self, X_binned: Float32Array) -> Float32Array:
        return nodes.hidden(self.nodes, self.inputs(X_binned))


@dataclass(frozen=True)
class Member:
    """One hidden layer and its output weights, of which the first row is the intercept."""

    layer: Layer
    coef: Floats
    alpha: float
    logistic: bool = False

    def scores(self, X_binned: Float32Array) -> Floats:
        return nodes.outputs(self.layer.nodes, self.layer.inputs(X_binned), self.coef)

    def outputs(self, X_binned: Float32Array) -> Floats:
        return expit(self.scores(X_binned)) if self.logistic else self.scores(X_binned)


@dataclass(frozen=True)
class Ensemble:
    """The members' outputs, weighted by `shares`, estimate ``(target − center) / scale``."""

    grid: QuantileGrid
    members: tuple[Member, ...]
    shares: Floats
    center: Floats
    scale: Floats

    def blend(self, X_binned: Float32Array) -> Floats:
        total = np.zeros((X_binned.shape[1], len(self.center)))
        for member, share in zip(self.members, self.shares, strict=True):
            total += share * member.outputs(X_binned)
        return total

    def outputs(self, X: Floats) -> Floats:
        """Predictions in the targets' own units, for encoded rows."""
        return self.blend(self.grid.transform(X)) * self.scale + self.center
