"""Fitted members: hidden layers with their output weights. Scores have shape (outputs, rows)."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elmx._kernels.auto import knots, nodes
from elmx._kernels.auto.few_rows import RowRadial, RowRamps
from elmx._kernels.auto.inputs import Nodes, RadialNodes, RampNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array

# Up to this many rows, taking them one by one is quicker than filling out a tile of rows.
_FEW_ROWS = 8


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
    """Nodes on a map of the table. Ramps need none: they read the bins themselves."""

    nodes: Nodes
    view: FeatureMap | None = None

    def inputs(self, X_binned: Float32Array) -> Float32Array:
        return X_binned if self.view is None else self.view(X_binned)

    def hidden(self, X_binned: Float32Array) -> Float32Array:
        return nodes.hidden(self.nodes, self.inputs(X_binned))


@dataclass(frozen=True)
class GlobalMember:
    """One hidden layer and its output weights, of which the first row is the intercept."""

    layer: Layer
    coef: Floats

    def __len__(self) -> int:
        return len(self.layer.nodes)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_by_row"}

    @cached_property
    def _by_row(self) -> RowRamps | None:
        ramps = self.layer.nodes
        return RowRamps(ramps, self.coef) if isinstance(ramps, RampNodes) else None

    def scores(self, X_binned: Float32Array) -> Floats:
        inputs = self.layer.inputs(X_binned)
        if inputs.shape[1] <= _FEW_ROWS and self._by_row:
            return self._by_row.outputs(inputs)
        return nodes.outputs(self.layer.nodes, inputs, self.coef)


# Centres are stored as whole multiples of this share of a bin.
CENTRE_UNIT = np.float32(1 / 512)


@dataclass(frozen=True)
class Partition:
    """The leaves of a complete binary tree, which is in heap order.

    A row goes right where its input ``splits[i]`` exceeds ``thresholds[i]``.
    """

    splits: Int32Array
    thresholds: Float32Array

    def parts(self, inputs: Float32Array) -> Indices:
        return knots.route(inputs, self.splits, self.thresholds)


def class_scores(shares: np.ndarray, sharpness: float) -> np.ndarray:
    """Scores from least-squares estimates of the classes' probabilities, which can leave [0, 1]."""

    def soft_log(values: np.ndarray) -> np.ndarray:
        return np.log(np.logaddexp(0, np.maximum(sharpness * values, -60)))

    return soft_log(shares) - soft_log(1 - shares) if len(shares) == 1 else soft_log(shares)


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

    def part_nodes(self, centres: Float32Array) -> list[tuple[RadialNodes, Floats]]:
        """The nodes and output weights of each part, for centres of shape (columns, rows)."""
        points = self.view(centres).T[self.order]
        return [
            (
                RadialNodes(self.kind, points[start:stop] * factor),
                np.concatenate([intercept[None], self.coef[start:stop]], dtype=np.float64),
            )
            for start, stop, factor, intercept in zip(
                self.starts[:-1], self.starts[1:], self.factors, self.intercepts, strict=True
            )
        ]

    def scores(self, X_binned: Float32Array, by_part: list[tuple[RadialNodes, Floats]]) -> Floats:
        inputs = self.view(X_binned)
        parts = self.partition.parts(inputs)
        order, counts = np.argsort(parts, kind="stable"), np.bincount(parts)
        inputs = inputs.take(order, axis=1) * self.factors[parts[order]]
        scores, ends = np.empty((self.coef.shape[1], len(parts))), counts.cumsum()
        for part in np.flatnonzero(counts):
            own, (layer, coef) = slice(ends[part] - counts[part], ends[part]), by_part[part]
            scores[:, order[own]] = (
                nodes.outputs(layer, inputs[:, own], coef) if len(layer) else coef.T
            )
        return self.from_outputs(scores)

    def from_outputs(self, outputs: Floats) -> Floats:
        return self.weight * (class_scores(outputs, self.sharpness) if self.sharpness else outputs)


@dataclass(frozen=True)
class RadialMember:
    """Layers that share their centres: the bins of `columns`, in `CENTRE_UNIT`, for each row.

    The layers' views count within those columns.
    """

    columns: Int32Array
    centres: NDArray[np.uint16]
    layers: tuple[RadialLayer, ...]

    def __len__(self) -> int:
        return sum(len(layer.coef) for layer in self.layers)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("by_part", "_by_row")
        }

    @cached_property
    def by_part(self) -> list[list[tuple[RadialNodes, Floats]]]:
        centres = self.centres * CENTRE_UNIT
        return [layer.part_nodes(centres) for layer in self.layers]

    @cached_property
    def _by_row(self) -> list[tuple[RadialLayer, RowRadial]]:
        centres = self.centres * CENTRE_UNIT
        return [(layer, RowRadial(layer, layer.part_nodes(centres))) for layer in self.layers]

    def scores(self, X_binned: Float32Array) -> Floats:
        own = X_binned.take(self.columns, axis=0)
        if own.shape[1] <= _FEW_ROWS:
            return reduce(
                np.add, [layer.from_outputs(by.outputs(own)) for layer, by in self._by_row]
            )
        return reduce(
            np.add,
            (
                layer.scores(own, parts)
                for layer, parts in zip(self.layers, self.by_part, strict=True)
            ),
        )


Member = GlobalMember | RadialMember


def _merged_ramps(weighted: list[tuple[GlobalMember, float]]) -> GlobalMember:
    ramps = reduce(operator.add, (member.layer.nodes for member, _ in weighted))
    intercept = sum(weight * member.coef[:1] for member, weight in weighted)
    coef = np.concatenate([intercept, *(weight * member.coef[1:] for member, weight in weighted)])
    # They were fitted in float32, and a file need hold no more.
    return GlobalMember(Layer(ramps), coef.astype(np.float32).astype(np.float64))


def _merged_radial(weighted: list[tuple[RadialMember, float]]) -> RadialMember:
    columns = np.unique(np.concatenate([member.columns for member, _ in weighted]))
    centres = np.empty((len(columns), weighted[0][0].centres.shape[1]), np.uint16)
    layers = []
    for member, weight in weighted:
        slots = np.searchsorted(columns, member.columns).astype(np.int32)
        centres[slots] = member.centres
        for layer in member.layers:
            view = replace(layer.view, columns=slots[layer.view.columns])
            layers.append(replace(layer, view=view, weight=float(weight * layer.weight)))
    return RadialMember(columns, centres, tuple(layers))


def merged(weighted: list[tuple[Member, float]]) -> tuple[Member, ...]:
    """The fewest members whose scores add up to the weighted sum of these, from one fold."""
    totals = {
        id(member): (member, sum(w for m, w in weighted if m is member)) for member, _ in weighted
    }
    radial = [(m, w) for m, w in totals.values() if isinstance(m, RadialMember)]
    others = [(m, w) for m, w in totals.values() if isinstance(m, GlobalMember)]
    members: list[Member] = [
        replace(m, coef=w * m.coef) for m, w in others if m.layer.view is not None
    ]
    if ramps := [(m, w) for m, w in others if m.layer.view is None]:
        members.append(_merged_ramps(ramps))
    return (*members, _merged_radial(radial)) if radial else tuple(members)
