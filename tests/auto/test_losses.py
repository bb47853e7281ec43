import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import huber
from sklearn import metrics

from elmx._auto.links import SoftmaxLink
from elmx._auto.losses import LOSSES


def halved(metric, **settings):
    return lambda y, p, w: metric(y[0], p[0], sample_weight=w, **settings) / 2


def pinball(alpha):
    return lambda y, p, w: metrics.mean_pinball_loss(y[0], p[0], sample_weight=w, alpha=alpha)


# Each loss's mean, from the targets, the predictions and the weights.
METRICS = {
    LOSSES["squared_error"](): halved(metrics.mean_squared_error),
    LOSSES["huber"](0.7): lambda y, p, w: np.average(huber(0.7, y - p)[0], weights=w),
    LOSSES["absolute_error"](): halved(metrics.mean_absolute_error),
    LOSSES["quantile"](0.1): pinball(0.1),
    LOSSES["quantile"](0.9): pinball(0.9),
    LOSSES["poisson"](): halved(metrics.mean_poisson_deviance),
    LOSSES["tweedie"](1.3): halved(metrics.mean_tweedie_deviance, power=1.3),
    LOSSES["gamma"](): halved(metrics.mean_gamma_deviance),
    LOSSES["log-link mean"](): halved(metrics.mean_poisson_deviance),
    LOSSES["log-link median"](): halved(metrics.mean_absolute_error),
    LOSSES["log-link quantile"](0.9): pinball(0.9),
    LOSSES["binary"](): lambda y, p, w: metrics.log_loss(y[0], p[0], sample_weight=w),
    LOSSES["multinomial"](): lambda y, p, w: metrics.log_loss(y.T, p.T, sample_weight=w),
}
STEP = 1e-6


@pytest.fixture(params=METRICS, ids=repr)
def loss(request):
    return request.param


@pytest.fixture
def rows(loss, rng):
    if loss.link.is_exponential:
        y = rng.gamma(2, size=(1, 200)) * (
            (rng.random(200) < 0.7) | (getattr(loss, "power", 1) == 2)
        )
    elif loss.link.is_identity:
        y = rng.normal(size=(1, 200))
    else:
        y = np.eye(4)[: 4 if loss.link == SoftmaxLink() else 1, rng.integers(4, size=200)]
    return y, rng.normal(size=y.shape), rng.uniform(0.1, 2, 200)


def test_the_value_is_the_usual_metric(loss, rows):
    y, scores, weights = rows
    assert_allclose(loss.mean(*rows), METRICS[loss](y, loss.link.inverse(scores), weights))


def test_the_derivatives_by_finite_differences(loss, rows):
    y, scores, weights = rows
    gradients, hessians = loss.derivatives(*rows)
    assert (hessians > 0).all()
    for k, step in enumerate(STEP * np.eye(len(y))[:, :, None]):
        slope = (loss.value(y, scores + step) - loss.value(y, scores - step)) / (2 * STEP)
        assert_allclose(gradients[k], weights * slope, atol=1e-6)
        bend = (loss.gradient(y, scores + step) - loss.gradient(y, scores - step))[k] / (2 * STEP)
        # Where a robust loss is straight, it gives the weights of IRLS instead.
        curved = (bend > 0.5) & loss.link.is_identity if loss.is_robust else slice(None)
        assert_allclose(hessians[k][curved], (weights * bend)[curved], atol=1e-6)


def test_the_baseline_is_the_best_constant(loss, rows):
    y, _, weights = rows
    best = loss.baseline(y, weights)[:, None] + 0 * y
    for step in 1e-3 * np.vstack([np.eye(len(y)), -np.eye(len(y))])[:, :, None]:
        assert loss.mean(y, best, weights) < loss.mean(y, best + step, weights)


def test_wild_scores_stay_finite_in_float32(loss, rows):
    y, scores, weights = map(np.float32, rows)
    assert np.isfinite(loss.mean(y, 1e4 * scores, weights))
    assert np.isfinite(loss.derivatives(y, 1e4 * scores, weights)).all()


def test_every_loss_in_the_registry_is_tested():
    assert set(map(type, METRICS)) == set(LOSSES.values())
