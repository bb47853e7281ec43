"""The kinds of node that the kernels evaluate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from elmx._typing import Float32Array, Indices, Int32Array


@dataclass(frozen=True)
class RadialNodes:
    """Functions of the distance to each row of `centres`. nodes.h defines the kinds."""

    kind: str
    centres: Float32Array

    def __len__(self) -> int:
        return len(self.centres)


@dataclass(frozen=True)
class RampNodes:
    """Products of ramps ``clip(slope · input + offset, 0, 1)``. An input of −1 means no ramp."""

    inputs: Int32Array
    slopes: Float32Array
    offsets: Float32Array
    kind: ClassVar[str] = "ramp"

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, which: slice | Indices) -> RampNodes:
        return RampNodes(self.inputs[which], self.slopes[which], self.offsets[which])

    def __add__(self, other: RampNodes) -> RampNodes:
        return RampNodes(
            np.concatenate([self.inputs, other.inputs]),
            np.concatenate([self.slopes, other.slopes]),
            np.concatenate([self.offsets, other.offsets]),
        )


@dataclass(frozen=True)
class LinearNodes:
    """The inputs themselves."""

    count: int
    kind: ClassVar[str] = "linear"

    def __len__(self) -> int:
        return self.count


Nodes: TypeAlias = RadialNodes | RampNodes | LinearNodes


@dataclass(frozen=True)
class PaddedParts:
    """A radial layer with its centres side by side, for walks from one row to another.

    A point is its lines times `mixing`, of shape (lines, width), or else the lines themselves.
    Part p has the columns from ``starts[p]`` to ``starts[p + 1]`` of `centres`, `products` and
    `coef`. Its centres are less ``origins[p]`` and times ``factors[p]``, and `products` is
    ``mixing @ centres``. Zeros pad each part, and the width, to a multiple of `shapley.PADDING`.
    """

    kind: str
    splits: Int32Array
    thresholds: Float32Array
    starts: Int32Array
    factors: Float32Array
    origins: Float32Array
    centres: Float32Array
    mixing: Float32Array | None
    products: Float32Array
    intercepts: Float32Array
    coef: Float32Array
