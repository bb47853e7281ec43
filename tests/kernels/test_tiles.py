"""Each pass over the tiles against NumPy, on each instruction set and form of input."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from elmx._kernels import leave_one_out, outputs, sums
from elmx._kernels.inputs import Activation, Layers, Rows, Scaling
from elmx._solvers.spectrum import Spectrum
from tests import reference

pytestmark = pytest.mark.usefixtures("instruction_set")

FORMS = {
    "c": lambda X: X,
    "fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "sparse": sparse.csr_array,
}


class Case:
    """A random problem, both as the kernels take it and as plain matrices."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        n = rng.choice([1, 7, 16, 33, 257, 700])
        d, width, k = rng.integers(1, 9), rng.choice([1, 2, 5, 13, 24, 170]), rng.integers(1, 8)
        name = reference.ACTIVATIONS[seed % len(reference.ACTIVATIONS)]
        d += (
            name == "angular"
        )  # On a line every angle is 0 or π, where arccos loses half its digits.
        X = np.round(rng.normal(size=(n, d)) * 8) / 8 * (rng.random((n, d)) < 0.7)
        scaling = Scaling(rng.normal(size=d), rng.uniform(0.2, 0.6, d), bool(rng.integers(2)))
        Z = (X - scaling.center) * scaling.factor
        if scaling.soft_clip:
            Z /= np.sqrt(1 + (Z / 4) ** 2)
        weights = rng.uniform(0.1, 3, n) if rng.integers(2) else None
        rows = Rows(FORMS[rng.choice(list(FORMS))](X), scaling, weights=weights)
        if rng.integers(2):
            labels = np.sort(rng.integers(k, size=n))
            rows, T = replace(rows, targets=labels, n_classes=k), np.eye(k)[labels]
        else:
            y, scaled = rng.normal(size=(n, k)), Scaling(rng.normal(size=k), rng.random(k))
            rows = replace(rows, targets=y, target_scaling=scaled)
            T = (y - scaled.center) * scaled.factor
        chosen = [slice(None), slice(n // 3, n), rng.permutation(n)[: n // 2 + 1]][rng.integers(3)]
        self.rows, self.T = rows[chosen], T[chosen]
        self.roots = np.sqrt((np.ones(n) if weights is None else weights)[chosen, None])

        self.layers = Layers(rng.uniform(-1, 1, (3, d + 1, width)), Activation(name))
        self.nodes = np.array([reference.hidden(Z[chosen], t, name) for t in self.layers.theta])
        self.intercept = bool(rng.integers(2))
        self.H = np.insert(self.nodes, 0, 1, axis=2) if self.intercept else self.nodes
        self.coef = rng.normal(size=(3, self.H.shape[2], k))
        self.bare_rows = replace(self.rows, targets=None, weights=None)

    def gram(self):
        both = np.concatenate([self.H, np.broadcast_to(self.T, (3, *self.T.shape))], axis=2)
        return (self.roots * both).mT @ (self.roots * self.H)


@pytest.fixture(params=range(40))
def case(request):
    return Case(request.param)


def assert_close(actual, expected, tolerance=1e-11):
    assert_allclose(actual, expected, rtol=0, atol=tolerance * max(np.abs(expected).max(), 1))


def test_hidden_matrix(case):
    found = np.empty((len(case.rows), 3 * case.layers.width))
    outputs.hidden_matrix(case.bare_rows, case.layers, found)
    assert_close(found, np.hstack(case.nodes))


@pytest.mark.parametrize("single", [False, True])
def test_gram(case, single):
    found = sums.gram(case.rows, case.layers, case.intercept, single)
    assert_close(np.tril(found), np.tril(case.gram()), 1e-4 if single else 1e-11)


def test_triangles_of_two_halves_merge_into_the_whole(case):
    half = len(case.rows) // 2
    factors = sums.r_factor(case.rows[:half], case.layers, case.intercept)
    sums.merge_r_factors(factors, sums.r_factor(case.rows[half:], case.layers, case.intercept))
    assert_array_equal(np.triu(factors, 1), 0)
    assert_close(factors @ factors[:, : factors.shape[2]].mT, case.gram())


@pytest.mark.parametrize("single", [False, True])
def test_squared_errors(case, single):
    expected = np.square(case.roots * (case.H @ case.coef - case.T)).sum(axis=(1, 2))
    found = outputs.squared_errors(case.rows, case.layers, case.coef, single)
    assert_allclose(found, expected, rtol=1e-3 if single else 1e-9)


def test_outputs_are_kept_apart_summed_or_voted(case):
    expected = case.H @ case.coef
    apart, summed, votes = np.zeros(expected.shape), *np.zeros((2, 1, *expected.shape[1:]))
    assert outputs.add_outputs(case.bare_rows, case.layers, case.coef, apart)
    outputs.add_outputs(case.bare_rows, case.layers, case.coef, summed)
    outputs.add_outputs(case.bare_rows, case.layers, case.coef, votes, vote=True)
    assert_close(apart, expected)
    assert_close(summed[0], expected.sum(axis=0))
    assert_array_equal(votes[0], np.eye(expected.shape[2])[expected.argmax(axis=2)].sum(axis=0))


@pytest.mark.parametrize("intercept", [False, True])
def test_leave_one_out_equals_refitting_without_each_row(rng, intercept):
    H, T, weights = rng.normal(size=(45, 9)), rng.normal(size=(45, 2)), rng.uniform(0.5, 2, 45)
    rows, alphas = Rows(H, targets=T, weights=weights), np.array([0, 0.3, 20])
    spectrum = Spectrum.of_gram(sums.gram(rows, None, intercept)[0], intercept)
    parts = spectrum.directions, spectrum.filters(alphas), spectrum.projections
    last = np.empty_like(T)
    errors = leave_one_out.loo_errors(rows, None, *parts, predictions_out=last)
    H = np.insert(H, 0, 1, axis=1) if intercept else H
    expected = [reference.leave_one_out(H, T, alpha, weights, intercept) for alpha in alphas]
    assert_close(errors, np.square(expected - T).sum(axis=2) @ weights)
    assert_close(last, expected[-1])


def test_gram_of_a_layer_wider_than_one_panel(rng):
    H = rng.normal(size=(600, 423))
    assert_close(np.tril(sums.gram(Rows(H), None)[0]), np.tril(H.T @ H))


@pytest.mark.parametrize(
    "change",
    [
        {"X": np.ones((4, 3))},
        {"scaling": Scaling(np.zeros(1), np.ones(2))},
        {"weights": np.ones(3)},
        {"targets": np.ones((3, 1))},
        {"targets": np.array([0, 1, 2, 0]), "n_classes": 2},
        {"X": np.ones((4, 2), np.int8)},
        {"targets": np.ones((4, 1), np.float32)},
        {"index": np.array([0, 4])},
        {"index": np.array([-1])},
        {"index": range(2, 5)},
    ],
)
def test_shapes_that_would_read_out_of_bounds_are_refused(change):
    rows = replace(Rows(np.ones((4, 2)), targets=np.ones((4, 1))), **change)
    with pytest.raises(ValueError, match=r"must have (shape|dtype)|outside|out of range"):
        sums.gram(rows, Layers(np.ones((1, 3, 5)), Activation("relu")))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_all_finite_reads_the_values_of_a_strided_array(dtype, bad):
    values = np.ones((3, 4), dtype)
    values[2, 3] = bad
    assert outputs.all_finite(values[:, ::2])
    assert not outputs.all_finite(values[:, 1::2])


def test_unscaled_weights_give_outputs_in_the_targets_units(rng):
    coef, intercept = rng.normal(size=(3, 5, 2)).T, rng.normal(size=3)
    scaling, spread = Scaling(np.array([7.0, -1, 2]), np.array([0.25, 0, 2])), [4, 0, 0.5]
    found = outputs.unscaled(coef, intercept, scaling)
    assert_allclose(found[0], coef * spread)
    assert_allclose(found[1], intercept * spread + scaling.center)
    with pytest.raises(ValueError, match="differ in their outputs"):
        outputs.unscaled(coef[..., :2], intercept, scaling)
