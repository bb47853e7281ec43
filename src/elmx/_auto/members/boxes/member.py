"""The fitted member whose nodes are boxes. A mesh of cuts divides the space into boxes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from elmx._auto.members.base import Member
from elmx._kernels.auto.keys import KeyTable
from elmx._kernels.auto.meshes import sides
from elmx._typing import Float32Array, Floats, Indices, Int32Array


@dataclass(frozen=True)
class BoxMember(Member):
    """A node is 1 in one box of one mesh, and 0 elsewhere.

    `features` and `thresholds` are the meshes' cuts, and `keys` the boxes that have a node, as
    `sides` has them. `coef`, of shape (nodes, outputs), is multiplied by `weight`.
    """

    features: Int32Array
    thresholds: Float32Array
    keys: NDArray[np.int64]
    coef: Float32Array
    weight: float = 1.0

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def _look_up(self) -> tuple[KeyTable, Floats]:
        """The weights are led by a row of zeros, for a box without a node."""
        table = KeyTable()
        table.add(self.keys)
        return table, self.weight * np.pad(self.coef, [(1, 0), (0, 0)]).astype(np.float64)

    def scores(self, X_binned: Float32Array) -> Floats:
        table, coef = self._look_up
        return table.sums(sides(X_binned, self.features, self.thresholds), coef)

    def features_read(self) -> Indices:
        return self.features[self.features >= 0].astype(np.intp)

    def scaled(self, weight: float) -> Self:
        return replace(self, weight=float(weight * self.weight))

    def training_data(self) -> dict[str, int]:
        return {"box weights": len(self)}
