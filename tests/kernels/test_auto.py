"""Each of AutoELM's kernels against a short NumPy version, on every instruction set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from elmx._kernels.auto import growth, knots, nodes
from elmx._kernels.auto.factor import Factor
from elmx._kernels.auto.inputs import LinearNodes, RadialNodes, RampNodes

PROFILES = {
    "manhattan": lambda r: np.exp(-r),
    "laplace": lambda r: np.exp(-r),
    "laplace_slope": lambda r: np.exp(-r) / r,
    "matern": lambda r: (1 + r) * np.exp(-r),
    "gaussian": lambda r: np.exp(-(r**2) / 2),
}
KINDS = [*PROFILES, "ramp", "linear"]


def layer_and_values(kind, rng, n_rows, n_nodes=23, depth=6):
    """Random nodes, their inputs, and their values by the formula."""
    inputs = rng.random((depth, n_rows), np.float32)
    if kind == "linear":
        return LinearNodes(depth), inputs, np.float64(inputs)
    if kind == "ramp":
        which = rng.integers(-1, depth, (n_nodes, 3), np.int32)
        slopes, offsets = rng.normal(0.7, 1, (2, n_nodes, 3)).astype(np.float32)
        ramps = np.clip(slopes[..., None] * np.float64(inputs)[which] + offsets[..., None], 0, 1)
        ramps[which < 0] = 1
        return RampNodes(which, slopes, offsets), inputs, ramps.prod(axis=1)
    centres = rng.random((n_nodes, depth), np.float32)
    distances = cdist(centres, inputs.T, "cityblock" if kind == "manhattan" else "euclidean")
    return RadialNodes(kind, centres), inputs, PROFILES[kind](distances)


@pytest.mark.parametrize("n_rows", [1, 64, 1100])
@pytest.mark.parametrize("kind", KINDS)
def test_node_values_and_outputs(instruction_set, rng, kind, n_rows):
    layer, inputs, H = layer_and_values(kind, rng, n_rows)
    tolerance = 1e-4 if kind == "ramp" else 1e-6  # A ramp's foot is snapped to zero.
    assert_allclose(nodes.hidden(layer, inputs), H, rtol=2e-6, atol=tolerance)
    coef = rng.normal(size=(len(H) + 1, 3))
    expected = coef[0] + nodes.hidden(layer, inputs).T @ coef[1:]
    assert_allclose(nodes.outputs(layer, inputs, coef), expected, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_a_rows_output_does_not_depend_on_its_batch(instruction_set, rng, kind):
    layer, inputs, H = layer_and_values(kind, rng, 300)
    coef = rng.normal(size=(len(H) + 1, 2))
    alone = [nodes.outputs(layer, inputs[:, [row]], coef)[0] for row in range(0, 300, 7)]
    assert_array_equal(alone, nodes.outputs(layer, inputs, coef)[::7])


@pytest.mark.parametrize("known", [0, 5])
@pytest.mark.parametrize("kind", ["matern", "ramp", "linear"])
def test_gram_sums(instruction_set, rng, kind, known):
    layer, inputs, H = layer_and_values(kind, rng, 1100)
    shifts, weights, T = rng.random(len(H), np.float32), rng.random(1100), rng.random((1100, 2))
    design = np.vstack([np.ones(1100), H - shifts[:, None]])
    expected = np.vstack([design, T.T]) * weights @ design.T
    expected[:known] = 0
    sums = np.zeros_like(expected)
    nodes.add_gram(layer, inputs, shifts, weights, T, sums, known)
    assert_allclose(np.tril(sums), np.tril(expected), rtol=1e-5, atol=1e-3)


def test_nodes_that_do_not_match_their_inputs(rng):
    for kind in ("matern", "ramp", "linear"):
        layer, inputs, _ = layer_and_values(kind, rng, 10)
        with pytest.raises(ValueError, match="do not match their inputs"):
            nodes.hidden(layer, inputs[:2])


@pytest.mark.parametrize("m", [1, 7, 64, 200])
def test_factor(instruction_set, rng, m):
    base, penalty = ((a @ a.T / m).astype(np.float32) for a in rng.normal(size=(2, m, m + 3)))
    ridge, rhs = rng.random(m) + 0.1, rng.normal(size=(m, 70))
    inverse = np.linalg.inv(base + 0.5 * penalty.astype(float) + np.diag(ridge))
    factor = Factor(np.triu(base), np.triu(penalty), 0.5, ridge)
    assert_allclose(factor.solve(rhs), inverse @ rhs, atol=2e-5)
    forms = (rhs * (inverse @ rhs)).sum(axis=0)
    assert_allclose(factor.quadratic_forms(np.float32(rhs)), forms, rtol=1e-5)
    for count in (1, (m + 1) // 2, m):
        assert_allclose(factor.inverse_diagonal(count), np.diag(inverse)[-count:], rtol=1e-5)


def test_an_indefinite_matrix_is_refused():
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        Factor(np.float32([[1, 2], [2, 1]]), None, 0, np.zeros(2))


def test_positions_and_levels(rng):
    table, counts = np.sort(rng.normal(size=(4, 9))), np.int32([9, 5, 2, 1])
    X = np.vstack([rng.normal(size=(50, 4)) * 2, table.T])
    X_binned = knots.positions(X, table, counts)
    expected = [np.interp(x, t[:n], range(n)) for x, t, n in zip(X.T, table, counts, strict=True)]
    assert_allclose(X_binned, expected, atol=1e-6)
    levels, which = rng.random((2, 9), np.float32), np.int32([1, 0])
    expected = [
        np.interp(X_binned[j], range(9), line) for j, line in zip(which, levels, strict=True)
    ]
    assert_allclose(knots.interpolate(X_binned, which, levels), expected, atol=1e-6)


@pytest.mark.parametrize("margin", [0, 1.5, np.inf])
def test_best_ramps_against_trying_each(rng, margin):
    n_bins, alpha = np.int32([20, 2, 128, 1]), 2.0
    bins = rng.integers(n_bins[:, None], size=(4, 300)).astype(np.uint8)
    parents = np.maximum(rng.normal(size=(12, 300)), 0).astype(np.float32)
    gradients, weights = rng.normal(size=(2, 300)).astype(np.float32), rng.random(300, np.float32)
    outputs, spans = rng.integers(2, size=12, dtype=np.int32), np.sort(rng.random((12, 5, 2)))
    choices = np.tile(np.int32([0, 1, 2, 3]), (12, 1))
    found = growth.best_ramps(
        bins,
        n_bins,
        parents,
        gradients,
        outputs,
        weights,
        choices,
        spans,
        alpha,
        np.full(2, float(margin)),
    )

    def gain(i, ramp):
        node = parents[i] * np.clip(ramp, 0, 1)
        return (gradients[outputs[i]] @ node) ** 2 / (weights @ node**2 + alpha)

    def either_way(i, rising):
        return max(gain(i, rising), gain(i, 1 - rising))

    for i, (column, slope, offset) in enumerate(zip(*found, strict=True)):
        best, j = max(
            (either_way(i, (np.float64(bins[j]) - low) / (high + 1 - low)), j)
            for j in range(3)
            for low, high in (spans[i] * (n_bins[j] - 1)).astype(int)
        )
        step = max(either_way(i, 1.0 * (bins[j] > low)) for low in range(n_bins[j] - 1))
        expected = step if step > best + margin else best
        assert_allclose(gain(i, slope * bins[column] + offset), expected, rtol=2e-4)


def test_forward_selection_against_refitting(rng):
    H, T = rng.normal(size=(60, 15)) + rng.normal(size=(60, 1)), rng.normal(size=(60, 2))
    gram, rhs = H.T @ H + 3 * np.eye(15), H.T @ T

    def explained(some):
        return np.trace(rhs[some].T @ np.linalg.solve(gram[np.ix_(some, some)], rhs[some]))

    chosen = []
    for _ in range(6):
        chosen.append(max(set(range(15)) - set(chosen), key=lambda j: explained([*chosen, j])))
    assert_array_equal(growth.forward_select(gram, rhs.T, 6), chosen)
    assert len(growth.forward_select(gram, np.zeros((2, 15)), 6)) == 0
