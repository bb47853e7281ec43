"""The kinds of node that the kernels evaluate."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np

from elmx._typing import Float32Array, Indices, Int32Array

# ELMX_NODE_ROWS, in kernels.h.
TILE_ROWS = 64


@dataclass(frozen=True)
class RadialNodes:
    """Functions of the distance to each row of `centres`. nodes.h defines the kinds."""

    kind: str
    centres: Float32Array

    def __len__(self) -> int:
        return len(self.centres)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tiles"}

    @cached_property
    def tiles(self) -> Float32Array:
        """The centres laid out as rows are for a kernel, of shape (tiles, inputs, `TILE_ROWS`)."""
        padded = np.pad(self.centres, [(0, -len(self) % TILE_ROWS), (0, 0)])
        return padded.reshape(-1, TILE_ROWS, padded.shape[1]).transpose(0, 2, 1).copy()


@dataclass(frozen=True)
class RampNodes:
    """Products of ramps ``clip(slope · input + offset, 0, 1)``. An input of −1 means no ramp."""

    inputs: Int32Array
    slopes: Float32Array
    offsets: Float32Array
    kind: ClassVar[str] = "ramp"

    def __len__(self) -> int:
        return len(self.inputs)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "lines"}

    @cached_property
    def lines(self) -> tuple[Int32Array, Float32Array, Float32Array]:
        """The three arrays transposed, with a ramp that is always 1 in place of no ramp."""
        pairs = zip((self.inputs, self.slopes, self.offsets), (0, 0, 1), strict=True)
        inputs, slopes, offsets = (np.where(self.inputs < 0, no, own).T.copy() for own, no in pairs)
        return inputs, slopes, offsets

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
