"""The fitted members whose nodes are radial."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from elmx._auto.members.base import FEW_ROWS, Member, ShapleyTerm
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.radial.layer import CENTRE_UNIT, PartNodes, RadialLayer
from elmx._auto.members.radial.shapley import RadialTerm
from elmx._kernels.auto import nodes
from elmx._kernels.auto.few_rows import RowRadial
from elmx._kernels.auto.inputs import RadialNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array


@dataclass(frozen=True)
class RadialMember(Member):
    """Layers that share their centres. The layers' views count within `columns`.

    `centres` has shape (columns, centres), and holds those features' bins, in `CENTRE_UNIT`.
    """

    columns: Int32Array
    centres: NDArray[np.uint16]
    layers: tuple[RadialLayer, ...]
    position = 2

    def __len__(self) -> int:
        return sum(len(layer.coef) for layer in self.layers)

    @cached_property
    def _by_part(self) -> list[tuple[RadialLayer, list[PartNodes]]]:
        centres = self.centres * CENTRE_UNIT
        return [(layer, layer.part_nodes(centres)) for layer in self.layers]

    @cached_property
    def _by_row(self) -> list[tuple[RadialLayer, RowRadial]]:
        centres = self.centres * CENTRE_UNIT
        return [(layer, RowRadial(layer, layer.part_nodes(centres))) for layer in self.layers]

    def scores(self, X_binned: Float32Array) -> Floats:
        own = X_binned.take(self.columns, axis=0)
        if own.shape[1] <= FEW_ROWS:
            by_layer = (layer.from_outputs(kernel.outputs(own)) for layer, kernel in self._by_row)
        else:
            by_layer = (layer.scores(own, parts) for layer, parts in self._by_part)
        return reduce(np.add, by_layer)

    def features_read(self) -> Indices:
        return self.columns.astype(np.intp)

    def scaled(self, weight: float) -> Self:
        layers = (replace(layer, weight=float(weight * layer.weight)) for layer in self.layers)
        return replace(self, layers=tuple(layers))

    @classmethod
    def merge(cls, weighted: Sequence[tuple[Self, float]]) -> Sequence[Member]:
        """The members of one fold have the same centres, so each feature's are stored once."""
        members = [member.scaled(weight) for member, weight in weighted]
        columns = np.unique(np.concatenate([member.columns for member in members]))
        centres = np.empty((len(columns), members[0].centres.shape[1]), np.uint16)
        layers = []
        for member in members:
            slots = np.searchsorted(columns, member.columns).astype(np.int32)
            centres[slots] = member.centres
            for layer in member.layers:
                view = replace(layer.view, columns=slots[layer.view.columns])
                layers.append(replace(layer, view=view))
        return [cls(columns, centres, tuple(layers))]

    def shapley_terms(
        self, owners: Int32Array, background: Float32Array, n_players: int
    ) -> Sequence[ShapleyTerm]:
        centres = self.centres * CENTRE_UNIT
        return [
            RadialTerm(layer, self.columns, centres, owners, background, n_players)
            for layer in self.layers
        ]

    def training_data(self) -> dict[str, int]:
        return {"radial centres": self.centres.shape[1]}


@dataclass(frozen=True)
class PointsMember(Member):
    """Radial nodes centred on points in the space of `view`. Only saved models hold one.

    `coef` has shape (1 + nodes, outputs), the intercept first.
    """

    view: FeatureMap
    nodes: RadialNodes
    coef: Floats

    def __len__(self) -> int:
        return len(self.nodes)

    def scores(self, X_binned: Float32Array) -> Floats:
        return nodes.outputs(self.nodes, self.view(X_binned), self.coef)

    def features_read(self) -> Indices:
        return self.view.columns.astype(np.intp)

    def scaled(self, weight: float) -> Self:
        return replace(self, coef=weight * self.coef)

    def training_data(self) -> dict[str, int]:
        return {"radial centres": len(self)}
