"""The readouts against float64 ridge fits that really leave each row out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from elmx._auto.holdout import TrainingSet, folds
from elmx._auto.members import Layer
from elmx._auto.readout import _factor_above_rounding, fit_interpolating, fit_readout
from elmx._kernels.auto.inputs import LinearNodes, RadialNodes
from elmx._utils.parallel import Workers

WORKERS = Workers()


@pytest.fixture
def sample(rng):
    X_binned = rng.normal(size=(3, 90)).astype(np.float32)
    targets = np.sin(X_binned[:2].T) + 0.3 * rng.normal(size=(90, 2))
    return TrainingSet(X_binned, targets, rng.random(90) + 0.5, n_held_out=20)


def left_out(design, penalty, targets, weights, row):
    kept = weights * (np.arange(len(weights)) != row)
    return design[:, row] @ np.linalg.solve(
        design * kept @ design.T + penalty, design * kept @ targets
    )


@pytest.mark.parametrize("radial", [False, True])
def test_leave_one_out(sample, radial):
    centres = sample.X_binned[:, :30]
    layer = Layer(RadialNodes("laplace", centres.T.copy()) if radial else LinearNodes(3))
    fit = fit_readout(layer, sample, 0.5, 1, WORKERS)
    design = np.vstack([np.ones(90), layer.hidden(sample.X_binned)])
    penalty = 0.5 * np.pad(layer.hidden(centres) if radial else np.eye(3), (1, 0))
    outputs = [left_out(design, penalty, sample.targets, sample.weights, r) for r in range(70, 90)]
    assert_allclose(fit.held_out, outputs, atol=2e-4)
    coef = np.linalg.solve(
        design * sample.weights @ design.T + penalty, design * sample.weights @ sample.targets
    )
    assert_allclose(fit.member.outputs(sample.X_binned), design.T @ coef, atol=2e-4)


def test_leave_one_out_with_a_node_on_every_row(sample):
    layer = Layer(RadialNodes("laplace", sample.X_binned.T.copy()))
    K, mean = np.float64(layer.hidden(sample.X_binned)), sample.mean_target()
    outputs = [
        left_out(K, 0.5 * K, sample.targets - mean, sample.weights, r) for r in range(70, 90)
    ]
    fit = fit_interpolating(layer, sample, 0.5, 1, WORKERS)
    assert_allclose(fit.held_out, mean + outputs, atol=2e-4)


@pytest.mark.parametrize("start", [1e-2, 1e3])
def test_the_search_finds_the_best_penalty_from_either_side(sample, start):
    layer = Layer(RadialNodes("gaussian", sample.X_binned.T.copy()))

    def error(alpha, n_alphas):
        fit = fit_interpolating(layer, sample, alpha, n_alphas, WORKERS)
        return sample.held_out.squared_error(fit.held_out)

    assert error(start, 12) == min(error(start * 4.0**power, 1) for power in range(-9, 9))


@pytest.mark.parametrize("shortfall", [1.1, 3, 9, 70])
def test_rounding_costs_at_most_twice_the_ridge_that_it_needs(shortfall):
    base = np.diag(np.float32([1, -shortfall]))
    factor = _factor_above_rounding(base, None, 0.0, np.zeros(2), np.ones(2))
    added = 1 / factor.inverse_diagonal(2)[0] - 1
    assert shortfall < added < 2 * shortfall


def test_newton_steps_reach_the_logistic_fit(sample):
    labels = sample.targets[:, :1] > 0
    sample, logits = (
        TrainingSet(sample.X_binned, np.float64(labels), sample.weights, 20),
        0.0 * labels,
    )
    for _ in range(8):
        member = fit_readout(Layer(LinearNodes(3)), sample, 2.0, 1, WORKERS, logits).member
        logits = member.scores(sample.X_binned)
    X = np.float64(sample.X_binned.T)
    expected = LogisticRegression(C=0.5, tol=1e-10).fit(X, labels[:, 0], sample.weights)
    assert_allclose(expit(logits[:, 0]), expected.predict_proba(X)[:, 1], atol=1e-4)


@pytest.mark.parametrize(("n_folds", "first_held_out"), [(1, 72), (4, 0), (200, 0)])
def test_the_folds_hold_out_the_last_rows_in_order(sample, n_folds, first_held_out):
    parts = folds(sample, n_folds)
    held_out = np.concatenate([part.held_out.weights for part in parts])
    assert_array_equal(held_out, sample.weights[first_held_out:])
    assert all(set(part.weights) == set(sample.weights) for part in parts)
