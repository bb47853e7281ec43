import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.radial.layer import CENTRE_UNIT, Partition, RadialLayer
from elmx._auto.members.radial.member import RadialMember
from elmx._kernels.auto import nodes
from elmx._kernels.auto.few_rows import RowRadial, RowRamps
from tests.kernels.test_auto import PROFILES, layer_and_values


def radial_member(rng, kind="matern", projects=False):
    """Its parts have 70, 0, 1 and 64 centres."""

    def normal(*shape):
        return rng.normal(size=shape).astype(np.float32)

    levels = np.sort(normal(3, 128))
    view = FeatureMap(np.int32([2, 0, 1]), levels, rng.normal(size=(2, 3)) if projects else None)
    partition, order = Partition(np.int32([0, 1, 1]), 0.1 * normal(3)), rng.permutation(135)
    starts, factors = np.int32([0, 70, 70, 71, 135]), np.float32([0.3, 1, 0.7, 2])
    layer = RadialLayer(kind, view, partition, factors, normal(4, 2), starts, order, normal(135, 2))
    return RadialMember(
        np.int32([0, 1, 2]), rng.integers(127 * 512, size=(3, 135), dtype=np.uint16), (layer,)
    )


def numpy_outputs(member, bins):
    (layer,) = member.layers

    def points(bins):
        pairs = zip(bins[layer.view.columns], layer.view.levels, strict=True)
        lines = np.array([np.interp(line, range(128), levels) for line, levels in pairs])
        return (lines if layer.view.projection is None else layer.view.projection @ lines).T

    centres, cuts = points(member.centres / 512)[layer.order], layer.partition.thresholds
    for row in points(bins):
        side = int(row[0] > cuts[0])
        part = 2 * side + int(row[1] > cuts[1 + side])
        own = slice(*layer.starts[part : part + 2])
        metric = "cityblock" if layer.kind == "manhattan" else "euclidean"
        distances = layer.factors[part] * cdist(row[None], centres[own], metric)[0]
        yield layer.intercepts[part] + PROFILES[layer.kind](distances) @ layer.coef[own]


@pytest.mark.parametrize("projects", [False, True])
@pytest.mark.parametrize("kind", PROFILES)
def test_a_radial_layer_agrees_with_numpy_and_a_batch(instruction_set, rng, kind, projects):
    member = radial_member(rng, kind, projects)
    bins = rng.uniform(-9, 136, (3, 60)).clip(0, 127).astype(np.float32)
    found = np.hstack([member.scores(bins[:, start : start + 3]) for start in range(0, 60, 3)])
    assert_allclose(found.T, list(numpy_outputs(member, bins)), atol=2e-5)
    assert_array_equal(found, member.scores(bins))


@pytest.mark.parametrize(("n_rows", "n_nodes"), [(1, 1), (1, 200), (9, 65)])
def test_ramps_agree_with_numpy_and_a_batch(instruction_set, rng, n_rows, n_nodes):
    layer, inputs, H = layer_and_values("ramp", rng, n_rows, n_nodes)
    coef = rng.normal(size=(n_nodes + 1, 3))
    found = RowRamps(layer, coef).outputs(np.asfortranarray(inputs))
    # A ramp's foot is snapped to zero.
    assert_allclose(found.T, coef[0] + H.T @ coef[1:], atol=3e-4)
    assert_array_equal(found, nodes.outputs(layer, inputs, coef))


def test_shapes_that_do_not_match(rng):
    ramps, inputs, H = layer_and_values("ramp", rng, 2)
    member = radial_member(rng)
    (layer,) = member.layers
    parts = layer.part_nodes(member.centres * CENTRE_UNIT)
    for attempt in (
        lambda: RowRamps(ramps, np.ones((len(H), 1))),
        lambda: RowRamps(ramps, np.ones((len(H) + 1, 1))).outputs(inputs[:2]),
        lambda: RowRadial(layer, parts[:3]),
        lambda: RowRadial(
            replace(layer, partition=Partition(np.int32([0, 3, 0]), layer.factors[1:])), parts
        ),
        lambda: RowRadial(layer, parts).outputs(inputs[:2]),
    ):
        with pytest.raises(ValueError, match="do not match"):
            attempt()


def test_a_prediction_adds_nothing_to_a_pickle(rng):
    member = radial_member(rng)
    before = pickle.dumps(member)
    member.scores(np.ones((3, 1), np.float32))
    assert pickle.dumps(member) == before
