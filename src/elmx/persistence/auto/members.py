"""What is stored for AutoELM's members. `MEMBER` has an entry for each kind."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from elmx._auto.members.boxes.member import BoxMember
from elmx._auto.members.calibrated import CalibratedMember, Voter
from elmx._auto.members.categories.member import CategoryMember, Crosses, Parents
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.linear import LinearMember
from elmx._auto.members.radial.layer import Partition, RadialLayer
from elmx._auto.members.radial.member import PointsMember, RadialMember
from elmx._auto.members.ramps.member import RampMember
from elmx._kernels.auto.cells import MOST_CROSSED
from elmx._kernels.auto.inputs import RadialNodes, RampNodes
from elmx._kernels.auto.meshes import MOST_CUTS
from elmx._kernels.auto.shapley import MOST_RAMPS
from elmx.persistence._fields import (
    FLAG,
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
    require,
    word,
)

# Two sizes are known by the time that a member is read: "binned", the number of binned features,
# and "targets", the number of outputs.


@dataclass
class RowMajor(Field):
    """An array as the kernels take it, whatever order the file declares."""

    item: Field

    def write(self, value: Any, data: bytearray) -> Any:
        return self.item.write(value, data)

    def read(self, node: Any, reader: Reader) -> Any:
        return np.ascontiguousarray(self.item.read(node, reader))


def _check_view(view: FeatureMap, reader: Reader) -> None:
    require(view.levels.shape[1] > 1, "two levels or more")
    if view.projection is None:
        reader.bind("inputs", len(view.columns))


def _check_radial_member(member: RadialMember, reader: Reader) -> None:
    require(member.layers, "a layer")


def _view(inputs: str) -> Record:
    return Record(
        FeatureMap,
        _check_view,
        columns=Array("view columns", dtype="<i4", below=inputs),
        levels=RowMajor(Deflated(Array("view columns", "knots", dtype="<f4"))),
        projection=Optional(Array("inputs", "view columns")),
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


def _check_ramps(ramps: RampNodes, reader: Reader) -> None:
    require(ramps.inputs.shape[1] <= MOST_RAMPS, f"up to {MOST_RAMPS} ramps in a node")


def _check_linear(member: LinearMember, reader: Reader) -> None:
    require(member.view.projection is None, "no projection")
    reader.bind("inputs", reader.sizes["nodes"])


def _check_categories(member: CategoryMember, reader: Reader) -> None:
    require(member.parents.curves.projection is None, "no projection")
    reader.bind("inputs", reader.sizes["nodes"])
    n_cells = member.crosses.sizes.prod(axis=1, dtype=np.float64).sum()
    require(n_cells < 2**62 and member.keys.max() < n_cells, "keys of cells")
    require(len(np.unique(member.keys)) == len(member.keys), "different keys")


def _check_boxes(member: BoxMember, reader: Reader) -> None:
    n_meshes = len(member.features)
    require(n_meshes < 2**15 and member.keys.max() >> MOST_CUTS < n_meshes, "keys of boxes")
    require((member.keys[1:] > member.keys[:-1]).all(), "ascending keys")


def _check_voters(member: CalibratedMember, reader: Reader) -> None:
    require(member.voters, "a voter")


_KINDS = word("manhattan", "laplace", "matern", "gaussian")
_COEF = RowMajor(Narrowed("nodes+1", "targets", dtype="<f8", stored="<f4"))
_RAMPS = Record(
    RampNodes,
    _check_ramps,
    inputs=RowMajor(
        Deflated(Narrowed("nodes", "ramps", dtype="<i4", stored="<i2", least=-1, below="binned"))
    ),
    slopes=RowMajor(Deflated(Array("nodes", "ramps", dtype="<f4"))),
    offsets=RowMajor(Deflated(Array("nodes", "ramps", dtype="<f4"))),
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
RAMP_MEMBER = Record(RampMember, ramps=_RAMPS, coef=_COEF)
_ONE_LAYER = {
    "ramp": RAMP_MEMBER,
    "linear": Record(LinearMember, _check_linear, view=_view("binned"), coef=_COEF),
    "points": Record(
        PointsMember,
        view=_view("binned"),
        nodes=Record(
            RadialNodes, kind=_KINDS, centres=RowMajor(Array("nodes", "inputs", dtype="<f4"))
        ),
        coef=_COEF,
    ),
}
MEMBER = OneOf(
    {
        **_ONE_LAYER,
        "radial": Record(
            RadialMember,
            _check_radial_member,
            columns=Array("centre columns", dtype="<i4", below="binned"),
            centres=Deflated(Array("centre columns", "centres", dtype="<u2")),
            layers=Many(_RADIAL_LAYER, container=tuple),
        ),
        "categories": Record(
            CategoryMember,
            _check_categories,
            parents=Record(
                Parents,
                ramps=_RAMPS,
                curves=_view("binned"),
                centres=Array("nodes", dtype="<f4"),
            ),
            crosses=Record(
                Crosses,
                features=Array("nodes", MOST_CROSSED, dtype="<i4", below="binned"),
                sizes=Array("nodes", MOST_CROSSED, dtype="<i4", least=1),
            ),
            keys=Deflated(Array("cells", dtype="<i8")),
            coef=Array("cells", "targets", dtype="<f4"),
        ),
        "boxes": Record(
            BoxMember,
            _check_boxes,
            features=RowMajor(
                Deflated(Array("meshes", MOST_CUTS, dtype="<i4", least=-1, below="binned"))
            ),
            thresholds=RowMajor(Deflated(Array("meshes", MOST_CUTS, dtype="<f4"))),
            keys=RowMajor(Deflated(Array("boxes", dtype="<i8"))),
            coef=RowMajor(Narrowed("boxes", "targets", dtype="<f4", stored="<f2")),
            weight=NUMBER,
        ),
        "calibrated": Record(
            CalibratedMember,
            _check_voters,
            voters=Many(
                Record(Voter, member=OneOf(_ONE_LAYER), share=NUMBER, is_logistic=FLAG),
                container=tuple,
            ),
            linear=NUMBER,
            logarithmic=NUMBER,
        ),
    }
)
