"""Each of AutoELM's kernels against a short NumPy version, on every instruction set."""

import re
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from elmx._kernels.auto import growth, keys, knots, nodes
from elmx._kernels.auto.factor import Factor
from elmx._kernels.auto.inputs import LinearNodes, RadialNodes, RampNodes
from elmx._kernels.auto.sparse import N_FITS, SparseFits

PROFILES = {
    "manhattan": lambda r: np.exp(-r),
    "laplace": lambda r: np.exp(-r),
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
    layer, inputs, H = layer_and_values(kind, rng, n_rows, n_nodes=71, depth=35)
    tolerance = 1e-4 if kind == "ramp" else 1e-6  # A ramp's foot is snapped to zero.
    assert_allclose(nodes.hidden(layer, inputs), H, rtol=2e-6, atol=tolerance)
    coef = rng.normal(size=(len(H) + 1, 7))
    expected = (coef[0] + nodes.hidden(layer, inputs).T @ coef[1:]).T
    assert_allclose(nodes.outputs(layer, inputs, coef), expected, atol=1e-12)
    totals = np.ones((7, n_rows + 2), np.float32)
    nodes.add_outputs(layer, inputs, np.float32(coef), totals[:, 1:-1])
    assert_allclose(totals, 1 + np.pad(expected, [(0, 0), (1, 1)]), atol=2e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_rows_output_does_not_depend_on_its_batch(instruction_set, rng, kind):
    layer, inputs, H = layer_and_values(kind, rng, 300)
    coef = rng.normal(size=(len(H) + 1, 2))
    alone = [nodes.outputs(layer, inputs[:, [row]], coef) for row in range(0, 300, 7)]
    assert_array_equal(np.hstack(alone), nodes.outputs(layer, inputs, coef)[:, ::7])


@pytest.mark.parametrize(("n_rows", "n_hessians"), [(1, 1), (1100, 1), (1100, 3)])
@pytest.mark.parametrize("kind", ["matern", "ramp", "linear"])
def test_newton_sums(instruction_set, rng, kind, n_rows, n_hessians):
    layer, inputs, H = layer_and_values(kind, rng, n_rows)
    gradients = rng.standard_normal((4, n_rows), np.float32)
    hessians = rng.random((n_hessians, n_rows), np.float32)
    design = np.vstack([np.ones(n_rows), H])
    grams, slopes = nodes.newton_sums(layer, inputs, gradients, hessians)
    expected = design * hessians[:, None] @ design.T
    assert_allclose(np.tril(grams), np.tril(expected), rtol=1e-5, atol=1e-3)
    assert_allclose(slopes, gradients @ design.T, rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize("kind", ["matern", "ramp", "linear"])
def test_nodes_refuse_mismatched_shapes(rng, kind):
    layer, inputs, H = layer_and_values(kind, rng, 10)
    coef, lines = np.ones((len(H) + 1, 2), np.float32), np.ones((2, 10), np.float32)
    for kernel, *arguments in [
        (nodes.hidden, inputs[:2]),
        (nodes.hidden, inputs[:, ::2]),
        (nodes.outputs, inputs, np.float64(coef[1:])),
        (nodes.add_outputs, inputs, coef[1:], lines),
        (nodes.add_outputs, inputs, coef, lines[:1]),
        (nodes.add_outputs, inputs, coef, lines[:, 1:]),
        (nodes.newton_sums, inputs, lines[:, 1:], lines),
        (nodes.newton_sums, inputs, lines, lines[:, 1:]),
        (nodes.newton_sums, inputs, lines, lines[:0]),
        (nodes.newton_sums, inputs, lines, np.asfortranarray(lines)),
    ]:
        with pytest.raises(ValueError, match=r"not match|wrong shape|contiguous"):
            kernel(layer, *arguments)


@pytest.mark.parametrize("m", [1, 7, 64, 200])
def test_factor(instruction_set, rng, m):
    root, ridge = rng.normal(size=(m, m + 3)), rng.random(m) + 0.1
    base, rhs = np.float32(root @ root.T / m), rng.normal(size=(m, 9))
    factor, matrix = Factor(np.triu(base), ridge), base + np.diag(ridge)
    assert_allclose(factor.solve(rhs), np.linalg.solve(matrix, rhs), atol=2e-5)
    leading = np.linspace(0, m, 9).astype(int)
    for n, column, found in zip(leading, rhs.T, factor.solve(rhs, leading).T, strict=True):
        expected = np.pad(np.linalg.solve(matrix[:n, :n], column[:n]), (0, m - n))
        assert_allclose(found, expected, atol=2e-5)


def test_factor_refuses_an_indefinite_matrix_and_mismatched_shapes():
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        Factor(np.float32([[1, 2], [2, 1]]), np.zeros(2))
    for shape, n in [((2, 3), 2), ((2, 2), 3), ((0, 0), 0)]:
        with pytest.raises(ValueError, match="must be square"):
            Factor(np.ones(shape, np.float32), np.ones(n))
    for shape in [(3, 1), (2,), (2, 0)]:
        with pytest.raises(ValueError, match="do not match"):
            Factor(np.eye(2, dtype=np.float32), np.ones(2)).solve(np.ones(shape))


def test_knots_are_the_distinct_values_or_their_quantiles(rng):
    levels, smooth = np.linspace(0, 1, 16), rng.normal(size=1000)
    ordered = np.sort([rng.integers(5, size=1000), np.zeros(1000), smooth, smooth.clip(1)])
    starts, ranks, counts = knots.choose(ordered, levels)
    values = np.take_along_axis(ordered, starts, 1)
    assert_array_equal(counts, [len(np.unique(line)) for line in values])
    assert_array_equal(values[0], np.arange(16).clip(max=4))
    assert_array_equal(values[2], np.quantile(smooth, levels, method="inverted_cdf"))
    # Most of the last line is one value, which must leave the other knots to the rest.
    assert (counts[1], values[3, 0], values[3, -1]) == (1, 1, smooth.max())
    assert counts[3] > 12
    for line, own, start, rank in zip(ordered, values, starts, ranks, strict=True):
        assert_array_equal(start, line.searchsorted(own))
        assert_allclose(rank, (start + line.searchsorted(own, "right")) / 2000)


def test_positions_and_levels(rng):
    lines, inputs = [np.sort(rng.normal(size=n)) for n in (9, 5, 2, 1)], np.intp([2, 0, 1, 2])
    values = np.hstack([rng.normal(size=(3, 150)) * 2, [lines[0]] * 3, [[-1e300, 1e300]] * 3])
    X_binned = knots.positions(values, inputs, np.concatenate(lines), np.int32([9, 5, 2, 1]))
    expected = [np.interp(x, t, range(len(t))) for x, t in zip(values[inputs], lines, strict=True)]
    assert_allclose(X_binned, expected, atol=1e-6)
    levels, which = rng.random((2, 9), np.float32), np.int32([1, 0])
    expected = [
        np.interp(X_binned[j], range(9), line) for j, line in zip(which, levels, strict=True)
    ]
    assert_allclose(knots.interpolate(X_binned, which, levels), expected, atol=1e-6)


@pytest.mark.parametrize("depth", [0, 1, 4])
def test_route(rng, depth):
    inputs, n_inner = rng.integers(5, size=(3, 200)).astype(np.float32), 2**depth - 1
    splits, thresholds = rng.integers(3, size=n_inner, dtype=np.int32), inputs[0, :n_inner]
    at = np.zeros(200, int)
    for _ in range(depth):
        at = 2 * at + 1 + (inputs[splits[at], range(200)] > thresholds[at])
    assert_array_equal(knots.route(inputs, splits, thresholds), at - n_inner)


def test_knots_refuse_mismatched_shapes():
    wide, narrow = np.ones((2, 5)), np.ones((2, 5), np.float32)
    for kernel, *arguments in [
        (knots.choose, wide[:, :0], wide[0]),
        (knots.choose, wide, wide[0, :0]),
        (knots.positions, wide, np.intp([2]), wide[0], np.int32([5])),
        (knots.positions, wide, np.intp([-1]), wide[0], np.int32([5])),
        (knots.positions, wide, np.intp([0]), wide[0], np.int32([6])),
        (knots.positions, wide, np.intp([0, 1]), wide[0], np.int32([5])),
        (knots.positions, wide, np.intp([0, 1]), wide[0], np.int32([5, 0])),
        (knots.interpolate, narrow, np.int32([0, 2]), narrow),
        (knots.interpolate, narrow, np.int32([0]), narrow),
        (knots.interpolate, narrow, np.int32([0, 1]), narrow[:, :1].copy()),
        (knots.route, narrow, np.int32([2]), narrow[0, :1]),
        (knots.route, narrow, np.int32([0, 0]), narrow[0, :2]),
        (knots.route, narrow, np.int32([0]), narrow[0, :3]),
    ]:
        with pytest.raises(ValueError, match=r"not match|must be a value"):
            kernel(*arguments)


def best_ramps(parents, inputs, n_bins, gradients, hessians, columns, spans, alpha, margin, signs):
    search = growth.RampSearch(n_bins, signs)
    return search.best_ramps(parents, inputs, gradients, hessians, columns, spans, alpha, margin)


def ramp_search(rng, n_rows):
    """The arguments of `best_ramps`, in order. One column has most rows in one bin."""
    n_bins = np.int32([20, 2, growth.N_BINS, 1, 7, 20])
    inputs = np.float32(rng.random((6, n_rows)) * (n_bins[:, None] - 1))
    inputs[5, rng.random(n_rows) < 0.7] = 11
    which = rng.integers(-1, 6, (growth.N_PARENTS, growth.RAMP_DEPTH), np.int32)
    which[:, 1:5] = -1
    return {
        "parents": RampNodes(which, np.float32(1 / n_bins[which]), rng.random(which.shape, "f4")),
        "inputs": inputs,
        "n_bins": n_bins,
        "gradients": np.float32(rng.normal(size=n_rows) + 0.2 * np.sin(inputs / 3).sum(axis=0)),
        "hessians": rng.random(n_rows, np.float32),
        "columns": np.int32([5, 1, 2, 3, 4]),
        "spans": np.sort(rng.uniform(-0.1, 1.1, (5, 2))),
        "alpha": 2.0,
        "margin": 0.0,
        "column_signs": np.int32([0, 0, 0, 0, 1, -1]),
    }


@pytest.mark.parametrize(("n_rows", "margin"), [(320, 0), (320, 1e9), (4544, 1.5)])
def test_best_ramps_against_trying_each(instruction_set, rng, n_rows, margin):
    search = ramp_search(rng, n_rows) | {"margin": margin}
    parents, inputs, n_bins, g, h, columns, spans, alpha, _, signs = search.values()
    P = np.float64(nodes.hidden(parents, inputs))
    terms, curvatures = P * g, P * P * h

    def gains(ramp, sign):
        sides = np.stack([ramp, 1 - ramp]).clip(0, 1)
        grams = (curvatures @ (sides[:, None] * sides).reshape(4, -1).T).reshape(-1, 2, 2)
        slopes = terms @ sides.T
        steps = -np.linalg.solve(grams + alpha * np.eye(2), slopes[..., None])[..., 0]
        gain = -(steps * slopes).sum(1) - terms.sum(1) ** 2 / (curvatures.sum(1) + alpha)
        return np.where(sign * (steps[:, 0] - steps[:, 1]) >= 0, gain, -np.inf)

    found = best_ramps(*search.values())
    for column, gain, slopes, offsets in zip(columns, *found, strict=True):
        bins, last, sign = np.rint(np.float64(inputs[column])), n_bins[column] - 1, signs[column]
        tried = [np.zeros(len(P))] + [gains(bins - low, sign) - margin for low in range(last)]
        for start, end in spans if last else ():
            low = np.clip(int(start * last), 0, last - 1)
            high = np.clip(int(end * last + 1), low + 1, last)
            tried.append(gains((bins - low) / (high - low), sign))
        # A ramp must beat the best so far by a ten-thousandth of the whole step's gain.
        slack = 1e-3 + 3e-4 * (gain + terms.sum(1) ** 2 / curvatures.sum(1))
        assert (np.abs(gain - np.max(tried, axis=0)) < slack).all()
        for p in np.flatnonzero(gain > 0):
            own = gains(slopes[p] * bins + offsets[p], sign)[p]
            assert min(abs(own - gain[p]), abs(own - margin - gain[p])) < slack[p]


def test_the_searches_refuse_mismatched_shapes(rng):
    search = ramp_search(rng, 64)
    shortened = ["parents", "n_bins", "gradients", "hessians", "column_signs"]
    for change in [
        *({name: search[name][1:]} for name in shortened),
        *({"columns": np.int32(columns)} for columns in ([], [-1], [6])),
        *({"spans": np.ones(shape)} for shape in ((0, 2), (3, 1))),
        {"n_bins": search["n_bins"] + 1},
        ramp_search(rng, 50),
    ]:
        with pytest.raises(ValueError, match="do not match"):
            best_ramps(*(search | change).values())
    for gram in (np.eye(4), np.ones((3, 4))):
        with pytest.raises(ValueError, match="do not match"):
            growth.forward_select(gram, np.ones((1, 3)), 2)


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


def test_a_key_table_numbers_keys_as_a_dict_does(rng):
    table, numbers = keys.KeyTable(), {}
    for size in (0, 10, 512, 9000):
        new = rng.integers(-50, 6000, size) << rng.choice([0, 40])
        expected = [-1 if key < 0 else numbers.setdefault(key, len(numbers)) for key in new]
        assert_array_equal(table.add(new), expected)
        asked = np.append(new, rng.integers(-50, 6000, 300))
        assert_array_equal(table.find(asked), [numbers.get(key, -1) for key in asked])
    assert_array_equal(table.keys(), list(numbers))


def test_word_keys_stand_for_the_words_and_pairs_that_a_pattern_finds(rng):
    characters = np.zeros(128, np.uint32)
    characters[[*map(ord, "abAB!")]] = [*map(ord, "abab"), 1]
    texts = ["".join(rng.choice(list("aabAB ,!é猫😀"), size)) for size in [*range(40), 3000]]
    starts, found = keys.word_keys(texts, characters)
    expected = []
    for text, start in zip(texts, starts, strict=False):
        assert start == len(expected)
        words = re.findall("[ab]+|[^ ,]", text.lower())
        expected += [(word,) for word in words[:1]]
        expected += [term for pair in pairwise(words) for term in (pair[1:], pair)]
    assert len(set(zip(expected, found, strict=True))) == len(set(expected)) == len(set(found))
    assert_array_equal(found % 2, [len(term) - 1 for term in expected])
    for text in (None, 3):
        with pytest.raises(TypeError):
            keys.word_keys([text], characters)


def test_distinct_entries(rng):
    rows = [rng.integers(-1, 6, size, np.int32) for size in rng.integers(9, size=50)]
    starts, entries = np.cumsum([0, *map(len, rows)]), np.concatenate(rows)
    new_starts, kept = keys.distinct_entries(starts, entries, 6)
    expected = [list(dict.fromkeys(row[row >= 0])) for row in rows]
    assert [list(row) for row in np.split(kept, new_starts[1:-1])] == expected
    for arguments in [
        (starts, entries, 5),
        (starts, entries[1:], 6),
        (starts[:0], entries, 6),
        (np.int64([0, 10**6, len(entries)]), entries, 6),
    ]:
        with pytest.raises(ValueError, match="do not match"):
            keys.distinct_entries(*arguments)


def test_sparse_fits_against_dense_algebra(instruction_set, rng):
    H = rng.standard_normal((90, 25), np.float32) * (rng.random((90, 25)) < 0.1)
    fits, values = SparseFits(sparse.csr_array(H)), H[H != 0]
    coef, hessians = rng.random((25, N_FITS), np.float32), rng.random((90, N_FITS), np.float32)
    assert_allclose(fits.outputs(coef), H @ coef, atol=1e-5)
    assert_allclose(fits.totals(hessians), H.T @ hessians, atol=1e-5)
    assert_allclose(fits.totals(hessians, values**2), H.T**2 @ hessians, atol=1e-5)
    active = rng.random((25, N_FITS)) < 0.8
    active[:, 0] = False
    solutions = fits.solve(hessians, coef, active / (H.T**2 @ hessians + 1), 1, 50, 1e-6)
    for found, curvature, rhs, own in zip(solutions.T, hessians.T, coef.T, active.T, strict=True):
        expected = np.linalg.solve((H * own).T * curvature @ (H * own) + np.eye(25), rhs * own)
        assert_allclose(found, expected, atol=1e-5)


def test_sparse_fits_refuse_mismatched_shapes():
    H = sparse.csr_array(np.ones((3, 2), np.float32))
    fits, rows, coef = SparseFits(H), *np.split(np.ones((5, N_FITS), np.float32), [3])
    for kernel, *arguments in [
        (fits.outputs, rows),
        (fits.outputs, coef[:, 1:].copy()),
        (fits.totals, coef),
        (fits.totals, rows, H.data[1:]),
        (fits.solve, coef, coef, coef, 1, 1, 0),
        (fits.solve, rows, rows, coef, 1, 1, 0),
        (fits.solve, rows, coef, rows, 1, 1, 0),
        (SparseFits, H[:0]),
        (SparseFits, sparse.csr_array((H.data, H.indices + 1, H.indptr), H.shape)),
    ]:
        with pytest.raises(ValueError, match=r"not match|each entry|no entries|must be < 2"):
            kernel(*arguments)
