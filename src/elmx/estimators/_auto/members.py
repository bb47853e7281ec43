"""A fitted ensemble: hidden layers, their output weights, and their shares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from elmx._kernels.auto import knots, nodes
from elmx._kernels.auto.inputs import Integers, Lines, Nodes
from elmx._kernels.inputs import Floats
from elmx.estimators._auto.grid import Grid


@dataclass(frozen=True)
class View:
    """Some columns, each rescaled by its row of `levels`, and then perhaps mixed linearly."""

    columns: Integers
    levels: Lines
    projection: Floats | None = None

    def __call__(self, places: Lines) -> Lines:
        lines = knots.interpolate(places, self.columns, self.levels)
        if self.projection is None:
            return lines
        # In float32, BLAS would round a row differently according to its batch.
        return (self.projection @ lines).astype(np.float32)


@dataclass(frozen=True)
class Layer:
    """Nodes on a view of the table. Ramps need no view: they read the places themselves."""

    nodes: Nodes
    view: View | None = None

    def inputs(self, places: Lines) -> Lines:
        return places if self.view is None else self.view(places)

    def hidden(self, places: Lines) -> Lines:
        return nodes.hidden(self.nodes, self.inputs(places))


@dataclass(frozen=True)
class Member:
    """One hidden layer and its output weights, of which the first row is the intercept."""

    layer: Layer
    coef: Floats
    alpha: float
    logistic: bool = False

    def scores(self, places: Lines) -> Floats:
        return nodes.outputs(self.layer.nodes, self.layer.inputs(places), self.coef)

    def outputs(self, places: Lines) -> Floats:
        return expit(self.scores(places)) if self.logistic else self.scores(places)


@dataclass(frozen=True)
class Ensemble:
    """The members' outputs, weighted by `shares`, estimate ``(target − center) / scale``."""

    grid: Grid
    members: tuple[Member, ...]
    shares: Floats
    center: Floats
    scale: Floats

    def blend(self, places: Lines) -> Floats:
        total = np.zeros((places.shape[1], len(self.center)))
        for member, share in zip(self.members, self.shares, strict=True):
            total += share * member.outputs(places)
        return total

    def outputs(self, X: Floats) -> Floats:
        """Predictions in the targets' own units, for encoded rows."""
        return self.blend(self.grid.places(X)) * self.scale + self.center
