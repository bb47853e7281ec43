"""What is stored for AutoELM's members."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from elmx._auto.members import FeatureMap, GlobalMember, Layer, Partition, RadialLayer, RadialMember
from elmx._kernels.auto.inputs import LinearNodes, RadialNodes, RampNodes
from elmx.persistence._fields import (
    NON_NEGATIVE,
    NUMBER,
    Array,
    Deflated,
    Field,
    Many,
    Narrowed,
    OneOf,
    Optional,
    Reader,
    Record,
    Size,
    require,
    word,
)


@dataclass
class RowMajor(Field):
    """An array as the kernels take it, whatever order the file declares."""

    item: Field

    def write(self, value: Any, data: bytearray) -> Any:
        return self.item.write(value, data)

    def read(self, node: Any, reader: Reader) -> Any:
        return np.ascontiguousarray(self.item.read(node, reader))


_KINDS = word("manhattan", "laplace", "matern", "gaussian")
_NODES = OneOf(
    {
        "radial": Record(
            RadialNodes,
            kind=_KINDS,
            centres=RowMajor(Array("nodes", "inputs", dtype="<f4")),
        ),
        "ramp": Record(
            RampNodes,
            inputs=RowMajor(
                Deflated(
                    Narrowed("nodes", "ramps", dtype="<i4", stored="<i2", least=-1, below="inputs")
                )
            ),
            slopes=RowMajor(Deflated(Array("nodes", "ramps", dtype="<f4"))),
            offsets=RowMajor(Deflated(Array("nodes", "ramps", dtype="<f4"))),
        ),
        "linear": Record(LinearNodes, count=Size("nodes")),
    }
)


class _ViewOrNone(Optional):
    """Without a view, the nodes' inputs are the grid's lines."""

    def read(self, node: Any, reader: Reader) -> Any:
        if node is None:
            reader.bind("inputs", reader.sizes["lines"])
        return super().read(node, reader)


def _check_view(view: FeatureMap, reader: Reader) -> None:
    require(view.levels.shape[1] > 1, "two levels or more")
    if view.projection is None:
        reader.bind("inputs", len(view.columns))


def _check_radial_member(member: RadialMember, reader: Reader) -> None:
    require(member.layers, "a layer")


def _check_layer(layer: Layer, reader: Reader) -> None:
    if isinstance(layer.nodes, LinearNodes):
        reader.bind("inputs", layer.nodes.count)


def _view(inputs: str) -> Record:
    return Record(
        FeatureMap,
        _check_view,
        columns=Array("view columns", dtype="<i4", below=inputs),
        levels=RowMajor(Deflated(Array("view columns", "knots", dtype="<f4"))),
        projection=Optional(Array("inputs", "view columns")),
    )


LAYER = Record(Layer, _check_layer, view=_ViewOrNone(_view("lines")), nodes=_NODES)
GLOBAL_MEMBER = Record(
    GlobalMember,
    layer=LAYER,
    coef=RowMajor(Narrowed("nodes+1", "targets", dtype="<f8", stored="<f4")),
)


def _check_radial_layer(layer: RadialLayer, reader: Reader) -> None:
    starts, n_parts = layer.starts, len(layer.factors)
    require(
        not n_parts & (n_parts - 1) and len(layer.partition.splits) == n_parts - 1,
        "a complete tree",
    )
    require(
        starts[0] == 0 and starts[-1] == len(layer.order) and (np.diff(starts) >= 0).all(),
        "parts that cover the nodes",
    )


_RADIAL_LAYER = Record(
    RadialLayer,
    _check_radial_layer,
    kind=_KINDS,
    view=_view("centre columns"),
    partition=Record(
        Partition,
        splits=Array("splits", dtype="<i4", below="inputs", empty=True),
        thresholds=Array("splits", dtype="<f4", empty=True),
    ),
    factors=Array("parts", dtype="<f4"),
    intercepts=Array("parts", "targets", dtype="<f4"),
    starts=Array("parts+1", dtype="<i4"),
    order=Narrowed("nodes", dtype="<u4", stored="<u2", below="centres"),
    coef=RowMajor(Array("nodes", "targets", dtype="<f4")),
    sharpness=NON_NEGATIVE,
    weight=NUMBER,
)
MEMBER = OneOf(
    {
        "global": GLOBAL_MEMBER,
        "radial": Record(
            RadialMember,
            _check_radial_member,
            columns=Array("centre columns", dtype="<i4", below="lines"),
            centres=Deflated(Array("centre columns", "centres", dtype="<u2")),
            layers=Many(_RADIAL_LAYER, container=tuple),
        ),
    }
)
