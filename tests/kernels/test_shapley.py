"""The Shapley kernels, against NumPy on every mixed row."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.radial.layer import Partition, RadialLayer
from elmx._auto.members.radial.shapley import padded_parts
from elmx._kernels.auto import shapley
from elmx._kernels.auto.inputs import RampNodes

OWNERS = np.array([0, 0, 1, 3, 3, 3, 4], np.int32)
BOUNDS = np.searchsorted(OWNERS, range(6)).astype(np.int32)
ORDERS = np.array(list(itertools.permutations(range(5))), np.int32)
RANKS = ORDERS.argsort(axis=1).astype(np.int32)
PROFILES = {
    "manhattan": lambda gaps: np.exp(-np.abs(gaps).sum(axis=-1)),
    "laplace": lambda gaps: np.exp(-np.linalg.norm(gaps, axis=-1)),
    "matern": lambda gaps: (1 + (r := np.linalg.norm(gaps, axis=-1))) * np.exp(-r),
    "gaussian": lambda gaps: np.exp(-np.square(gaps).sum(axis=-1) / 2),
}
SHARES = np.array([0.5, 0.2, 0.3])


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def mixed(rows, background, donors, ranks):
    """Of shape (walks, steps, rows, lines)."""
    is_own = ranks[:, None, None, OWNERS] < np.arange(6)[:, None, None]
    return np.where(is_own, rows, background[donors][:, None, None]).astype(np.float64)


@pytest.fixture
def ramps(rng):
    inputs = rng.integers(-3, 7, (25, 6)).clip(-1).astype(np.int32)
    inputs[0] = -1
    nodes = RampNodes(inputs, normal(rng, 25, 6), normal(rng, 25, 6) / 3 + 1)
    return nodes, rng.normal(size=(25, 2)), normal(rng, 5, 7), normal(rng, 3, 7)


def ramp_outputs(nodes, coef, points):
    factors = (points[..., nodes.inputs] * nodes.slopes + nodes.offsets).clip(0, 1)
    return np.where(nodes.inputs < 0, 1, factors).prod(axis=-1) @ coef


def test_ramp_values_are_the_mean_over_every_order(ramps):
    nodes, coef, rows, background = ramps
    donors, ranks = np.arange(3).repeat(120), np.tile(RANKS, (3, 1))
    steps = np.diff(ramp_outputs(nodes, coef, mixed(rows, background, donors, ranks)), axis=1)
    by_player = steps[np.arange(360)[:, None], ranks]
    expected = np.average(by_player, axis=0, weights=SHARES[donors]).transpose(2, 0, 1)
    found = shapley.ramp_values(nodes, coef, OWNERS, rows.T.copy(), background.T.copy(), SHARES, 5)
    assert np.abs(expected).max() > 0.5
    assert_allclose(found, expected, atol=1e-5)


def test_ramp_changes(ramps):
    nodes, coef, rows, background = ramps
    donors = np.arange(120) % 3
    outputs = ramp_outputs(nodes, coef, mixed(rows, background, donors, RANKS))
    found = shapley.ramp_changes(
        nodes, coef, OWNERS, rows.T.copy(), background.T.copy(), donors, RANKS
    )
    assert_allclose(np.moveaxis(found, 0, -1).cumsum(axis=1), outputs - outputs[:, :1], atol=1e-5)


def radial_layer(rng, kind, projection, counts=(37, 0, 1100, 16)):
    depth, starts = 7 if projection is None else len(projection), np.cumsum([0, *counts])
    layer = RadialLayer(
        kind,
        FeatureMap(np.arange(7, dtype=np.int32), np.zeros((7, 2), np.float32), projection),
        Partition(np.array([1, 0, 2], np.int32), normal(rng, 3) / 3),
        rng.uniform(0.2, 0.6, 4).astype(np.float32),
        normal(rng, 4, 2),
        starts.astype(np.int32),
        rng.permutation(starts[-1]).astype(np.uint32),
        normal(rng, starts[-1], 2) / 10,
    )
    return layer, normal(rng, depth, starts[-1])


@pytest.mark.parametrize("is_mixed", [False, True])
@pytest.mark.parametrize("kind", PROFILES)
def test_radial_outputs(instruction_set, rng, kind, is_mixed):
    projection = rng.normal(size=(3, 7)) / 2 if is_mixed else None
    layer, centres = radial_layer(rng, kind, projection)
    rows, background = normal(rng, 4, 7), normal(rng, 3, 7)
    # Some steps change nothing, and some come back from far away.
    rows[0, :4], background[1, 6] = background[0, :4], 300
    donors, orders = np.arange(3).repeat(4), ORDERS[::10].copy()
    points = mixed(rows, background, donors, RANKS[::10])
    points = points @ projection.T if is_mixed else points
    right = points[..., layer.partition.splits] > layer.partition.thresholds
    leaves = np.where(right[..., 0], 2 + right[..., 2], right[..., 1])
    expected = layer.intercepts[leaves].astype(np.float64)
    for part, own in enumerate(map(slice, layer.starts, layer.starts[1:])):
        gaps = points[leaves == part][:, None] - centres.T[layer.order[own]]
        expected[leaves == part] += PROFILES[kind](gaps * layer.factors[part]) @ layer.coef[own]
    parts = padded_parts(layer, centres)
    found = shapley.radial_outputs(parts, BOUNDS, rows, background, donors, orders)
    assert len(np.unique(leaves)) == 4
    assert_allclose(np.moveaxis(found, 0, -1), expected, atol=2e-4)


def test_what_does_not_match_is_refused(ramps, rng):
    nodes, coef, rows, background = ramps
    lines, donors = (rows.T.copy(), background.T.copy()), np.zeros(120, np.intp)
    parts = padded_parts(*radial_layer(rng, "matern", None))
    for call in [
        lambda: shapley.ramp_values(nodes, coef, OWNERS, *lines, SHARES, 4),
        lambda: shapley.ramp_values(nodes, coef, OWNERS, *lines, SHARES[1:], 5),
        lambda: shapley.ramp_values(nodes, coef[1:], OWNERS, *lines, SHARES, 5),
        lambda: shapley.ramp_changes(nodes, coef, OWNERS, *lines, donors + 3, RANKS),
        lambda: shapley.ramp_changes(nodes, coef, OWNERS, *lines, donors, RANKS + 1),
        lambda: shapley.radial_outputs(parts, BOUNDS + 1, rows, background, donors, ORDERS),
        lambda: shapley.radial_outputs(parts, BOUNDS, rows, background, donors, ORDERS - 1),
        lambda: shapley.radial_outputs(
            replace(parts, starts=parts.starts + 16), BOUNDS, rows, background, donors, ORDERS
        ),
    ]:
        with pytest.raises(ValueError, match="do not match"):
            call()
