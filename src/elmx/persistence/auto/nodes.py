"""Reads and writes arrays in a file's JSON while it is migrated. The schema checks them later."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from elmx.persistence._fields import Array, Deflated, Reader

Node = dict[str, Any]


def tagged(kind: str, **value: Any) -> Node:
    """As `OneOf` writes a value."""
    return {"type": kind, "value": value}


def length(node: Node) -> int:
    """Of an array's first axis."""
    return node.get("array", node)["shape"][0]


def read_array(node: Node, data: bytearray, n_axes: int, dtype: str = "<f8") -> np.ndarray:
    shape = (f"axis {axis}" for axis in range(n_axes))
    return Deflated(Array(*shape, dtype=dtype, empty=True)).read(node, Reader(data))


def write_array(values: ArrayLike, data: bytearray, dtype: str = "<f8") -> Node:
    return Array(dtype=dtype).write(values, data)
