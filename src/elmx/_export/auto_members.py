"""AutoELM's members as ONNX operators. As in the kernels, nodes are float32 and their sums float64.

Bins have shape (columns, rows), and scores (outputs, rows).
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from elmx._auto.members.base import Member
from elmx._auto.members.boxes.member import BoxMember
from elmx._auto.members.calibrated import PROBABILITY_FLOOR, CalibratedMember
from elmx._auto.members.categories.member import CategoryMember
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.linear import LinearMember
from elmx._auto.members.radial.layer import CENTRE_UNIT, Partition, RadialLayer
from elmx._auto.members.radial.member import PointsMember, RadialMember
from elmx._auto.members.ramps.member import RampMember
from elmx._export.graph import Value
from elmx._kernels.auto.inputs import RampNodes
from elmx._kernels.auto.meshes import MOST_CUTS
from elmx._typing import Float32Array, Floats


def total(values: Iterable[Value]) -> Value:
    return reduce(Value.__add__, values)


def _decay(distance: Value) -> Value:
    return distance.apply("Neg").apply("Exp")


def _matern(squared: Value) -> Value:
    distance = squared.apply("Sqrt")
    return (1 + distance) * _decay(distance)


# For each kind of node, how the differences from its centre are summed, and its value at that sum.
_PROFILES: dict[str, tuple[str, Callable[[Value], Value]]] = {
    "manhattan": ("L1", _decay),
    "laplace": ("SumSquare", lambda squared: _decay(squared.apply("Sqrt"))),
    "matern": ("SumSquare", _matern),
    "gaussian": ("SumSquare", lambda squared: _decay(0.5 * squared)),
}


def _mapped(view: FeatureMap, X_binned: Value) -> Value:
    n_features, n_levels = view.levels.shape
    places, levels = X_binned.take(view.columns), X_binned.like(view.levels.ravel())
    whole = places.apply("Floor").apply("Min", n_levels - 2)
    low = whole.astype(np.int64) + n_levels * np.arange(n_features)[:, None]
    below = levels.take(low)
    values = below + (places - whole) * (levels.take(low + 1) - below)
    if view.projection is None:
        return values
    return (X_binned.graph.constant(view.projection) @ values.astype(np.float64)).astype(np.float32)


def _ramps(nodes: RampNodes, X_binned: Value) -> Value:
    factors = []
    for inputs, slopes, offsets in zip(
        nodes.inputs.T, nodes.slopes.T, nodes.offsets.T, strict=True
    ):
        absent = inputs[:, None] < 0
        ramps = X_binned.take(inputs) * np.where(absent, 0, slopes[:, None])
        ramps += np.where(absent, 1, offsets[:, None])
        factors.append(ramps.apply("ThresholdedRelu", alpha=1e-4).apply("Clip", 0, 1))
    return reduce(Value.__mul__, factors)


def _row_outputs(kind: str, row: Value, centres: Value, coef: Value) -> Value:
    """No standard operator gives pairwise distances, so the nodes meet one row at a time."""
    norm, profile = _PROFILES[kind]
    return profile((centres - row).reduce(norm, 1)).astype(np.float64) @ coef.astype(np.float64)


def _weighted(hidden: Value, coef: Floats) -> Value:
    """`coef` is led by the intercept."""
    return hidden.graph.constant(coef[1:].T) @ hidden.astype(np.float64) + coef[:1].T


def _ramp_scores(member: RampMember, X_binned: Value) -> Value:
    return _weighted(_ramps(member.ramps, X_binned), member.coef)


def _linear_scores(member: LinearMember, X_binned: Value) -> Value:
    return _weighted(_mapped(member.view, X_binned), member.coef)


def _points_scores(member: PointsMember, X_binned: Value) -> Value:
    graph, nodes, rows = X_binned.graph, member.nodes, _mapped(member.view, X_binned).T
    weights = graph.constant(nodes.centres), graph.constant(member.coef[1:])
    outputs = graph.scan(lambda row: _row_outputs(nodes.kind, row, *weights), rows)
    return outputs.T + member.coef[:1].T


def _parts(partition: Partition, rows: Value) -> Value:
    """Each row's part, of shape (rows, 1)."""
    graph, n_inner = rows.graph, len(partition.splits)
    at = graph.op("Expand", 0, graph.vstack([rows.length(), graph.constant([1])]))
    for _ in range(n_inner.bit_length()):
        splits, thresholds = graph.constant(partition.splits), rows.like(partition.thresholds)
        is_right = rows.apply("GatherElements", splits.take(at), axis=1) > thresholds.take(at)
        at = 2 * at + 1 + is_right.astype(np.int64)
    return at - n_inner


def _soft_log(values: Value, sharpness: float) -> Value:
    sharp = (sharpness * values).apply("Max", -60)
    softplus = sharp.apply("Max", 0) + (1 + _decay(sharp.apply("Abs"))).apply("Log")
    # There the sum with 1 has lost its digits, and the logarithm undoes the exponential.
    return sharp.where(sharp < -18, softplus.apply("Log"))


def _layer_scores(layer: RadialLayer, centres: Float32Array, X_binned: Value) -> Value:
    graph, rows = X_binned.graph, _mapped(layer.view, X_binned).T
    points = (
        layer.view(centres).T[layer.order] * layer.factors.repeat(np.diff(layer.starts))[:, None]
    )
    weights, parts = (
        [graph.constant(points), graph.constant(layer.coef)],
        _parts(layer.partition, rows),
    )
    rows *= graph.constant(layer.factors).take(parts)

    def in_own_part(row: Value, start: Value, stop: Value) -> Value:
        return _row_outputs(
            layer.kind, row, *(each.apply("Slice", start, stop) for each in weights)
        )

    if len(layer.factors) == 1:
        scores = graph.scan(lambda row: _row_outputs(layer.kind, row, *weights), rows)
    else:
        starts = graph.constant(layer.starts, np.int64)
        scores = graph.scan(in_own_part, rows, starts.take(parts), starts.take(parts + 1))
    scores += scores.like(layer.intercepts).take(parts.take(0, axis=1))
    if layer.sharpness:
        others = _soft_log(1 - scores, layer.sharpness) if layer.coef.shape[1] == 1 else 0
        scores = _soft_log(scores, layer.sharpness) - others
    return layer.weight * scores.T


def _radial_scores(member: RadialMember, X_binned: Value) -> Value:
    centres, own = member.centres * CENTRE_UNIT, X_binned.take(member.columns)
    return total(_layer_scores(layer, centres, own) for layer in member.layers)


def _category_scores(member: CategoryMember, X_binned: Value) -> Value:
    graph, parents = X_binned.graph, member.parents
    # Of shape (terms, crossed features, rows).
    bins = X_binned.take(member.crosses.features)
    whole, strides = bins.astype(np.int64), member.crosses.strides()
    # A runtime may take a reduction of integers through floats.
    keys = total(whole.take(j, axis=1) * own[:, None] for j, own in enumerate(strides.T))
    keys += member.crosses.starts()[:-1, None]
    is_read = (member.crosses.sizes > 1)[..., None].astype(np.float32)
    fractions = ((bins - whole.astype(np.float32)) * is_read).reduce("Max", 1)
    nodes = {key: node for node, key in enumerate(member.keys.tolist())}
    found = keys.like(-1).where(fractions > 0, keys.look_up(nodes, default=-1))
    # A cell without a node takes the last row, of zeros.
    weights = graph.constant(np.pad(member.coef, [(0, 1), (0, 0)])).take(found)
    values = _ramps(parents.ramps, X_binned) * _mapped(parents.curves, X_binned)
    values = graph.op("Unsqueeze", values - parents.centres[:, None], [2])
    return (weights * values).astype(np.float64).reduce("Sum", 0).T


def _box_scores(member: BoxMember, X_binned: Value) -> Value:
    graph, is_used = X_binned.graph, member.features >= 0
    # Of shape (meshes, cuts, rows). A runtime may sum integers as floats, which hold 53 bits.
    sides = X_binned.take(member.features.clip(0)) > member.thresholds[..., None]
    bits = is_used * 2.0 ** np.arange(MOST_CUTS)[::-1]
    keys = (sides.astype(np.float64) * bits[..., None]).reduce("Sum", 1).astype(np.int64)
    keys += np.arange(len(bits))[:, None] << MOST_CUTS
    found = keys.look_up({key: node for node, key in enumerate(member.keys.tolist())}, default=-1)
    # A box without a node takes the last row, of zeros.
    weights = graph.constant(np.pad(member.coef, [(0, 1), (0, 0)])).take(found)
    return weights.astype(np.float64).reduce("Sum", 0).T * member.weight


def _calibrated_scores(member: CalibratedMember, X_binned: Value) -> Value:
    def class_scores(proba: Value) -> Value:
        logarithms = (proba.apply("Max", 0) + PROBABILITY_FLOOR).apply("Log")
        return member.linear * proba + member.logarithmic * logarithms

    votes = []
    for voter in member.voters:
        outputs = member_scores(voter.member, X_binned)
        votes.append((outputs.apply("Sigmoid") if voter.is_logistic else outputs) * voter.share)
    proba = total(votes)
    if member.n_outputs == 1:
        return class_scores(proba) - class_scores(1 - proba)
    return class_scores(proba)


# By exact type, so that a subclass which computes something else is never taken for its base.
MEMBERS: dict[type[Member], Callable[[Any, Value], Value]] = {
    RampMember: _ramp_scores,
    LinearMember: _linear_scores,
    RadialMember: _radial_scores,
    CategoryMember: _category_scores,
    BoxMember: _box_scores,
    PointsMember: _points_scores,
    CalibratedMember: _calibrated_scores,
}


def member_scores(member: Member, X_binned: Value) -> Value:
    return MEMBERS[type(member)](member, X_binned)
