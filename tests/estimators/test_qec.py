from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

from elmx import (
    MetaQECELMClassifier,
    MetaQECELMRegressor,
    QECELMClassifier,
    QECELMRegressor,
    readout,
)
from elmx._data.row_source import RowSource
from elmx._data.scaling import scaled_table
from elmx._data.splits import disjoint_parts
from elmx._kernels.inputs import Activation, Layers, Rows
from elmx._layers.network import Network
from elmx._layers.sizes import tune_sizes
from elmx._solvers.ridge import fit_ridge
from elmx._utils.parallel import Workers
from elmx.baselines import ImprovedMetaELMRegressor, MetaELMRegressor
from tests import reference
from tests.reference import as_classes, smooth_table

X, Y = smooth_table()
Z, T = 2 * (X - X.min(axis=0)) / np.ptp(X, axis=0) - 1, (Y - Y.min()) / np.ptp(Y)
# With radius="auto", these keep the units and the layers of the recipes below.
PAPER_UNITS = {"scaling": "minmax", "weight_scale": 1.0, "random_state": 0}


def unscaled(outputs):
    return outputs * np.ptp(Y) + Y.min()


def layers_and_parts(n_bases, width):
    """What random_state=0 draws."""
    rng = np.random.default_rng(0)
    hidden = [reference.hidden(Z, t, "sigmoid") for t in rng.uniform(-1, 1, (n_bases, 6, width))]
    parts = disjoint_parts(RowSource(Rows(X), Workers()), n_bases, int(rng.integers(2**63)))
    return hidden, [part.rows.index for part in parts]


def node_by_node(H, y):
    coef = np.zeros(H.shape[1])
    for j, node in enumerate(H.T):
        coef[j] = node @ (y - H @ coef) / (node @ node)
    return coef


@pytest.mark.parametrize("radius", [0.1, 1.0, 500.0])
def test_qec_is_the_constrained_fit_of_the_scaled_target(radius):
    model = QECELMRegressor(n_hidden=12, radius=radius, random_state=0).fit(X, Y)
    H = layers_and_parts(1, 12)[0][0]
    expected = readout.norm_constrained(H, T, radius)
    assert_allclose(model.predict(X), unscaled(H @ expected.coef), atol=1e-8)
    assert_allclose([model.multiplier_, model.radius_], [expected.multiplier, radius], rtol=1e-6)
    assert model.n_iter_ > 0


def test_the_auto_radius_is_that_of_the_best_ridge_fit():
    model = QECELMRegressor(n_hidden=12, radius="auto", **PAPER_UNITS).fit(X, Y)
    best = readout.ridge_loo(model.hidden_matrix(X), T)
    assert_allclose([model.radius_, model.multiplier_], [np.linalg.norm(best.coef), best.alpha])
    fixed = QECELMRegressor(n_hidden=12, radius=model.radius_, random_state=0).fit(X, Y)
    assert_allclose(fixed.coef_, model.coef_, rtol=1e-6)


def on_the_sphere(H, y):
    return readout.norm_constrained(H, y).coef


@pytest.mark.parametrize(
    ("kind", "fit_base", "fit_top"),
    [
        (partial(MetaQECELMRegressor, radius=1), on_the_sphere, on_the_sphere),
        (MetaELMRegressor, readout.least_squares, readout.least_squares),
        (ImprovedMetaELMRegressor, node_by_node, readout.least_squares),
    ],
)
def test_stacked_models_follow_the_recipe_on_the_same_parts(kind, fit_base, fit_top):
    model = kind(n_bases=4, n_hidden=12, random_state=0).fit(X, Y)
    members = [
        H @ fit_base(H[part], T[part]) for H, part in zip(*layers_and_parts(4, 12), strict=True)
    ]
    weights = fit_top(np.transpose(members), T)
    assert_allclose(model.member_weights_, weights, rtol=1e-6)
    assert_allclose(model.predict(X), unscaled(weights @ members), atol=1e-7)


def test_an_auto_base_is_best_on_the_rows_outside_its_part():
    model = MetaQECELMRegressor(n_bases=8, n_hidden=40, radius="auto", **PAPER_UNITS).fit(X, Y)
    for H, part, alpha in zip(*layers_and_parts(8, 40), model.base_multipliers_, strict=True):
        fits = [readout.ridge(H[part], T[part], alpha * 10**step) for step in (-0.5, 0, 0.5)]
        errors = [np.sum(np.delete(H @ coef - T, part) ** 2) for coef in fits]
        assert errors[1] < min(errors[0] * (1 + 1e-4), errors[2])


@pytest.mark.parametrize("radius", [1.0, "auto"])
def test_many_outputs_equal_separate_fits_and_show_their_parts(radius):
    model = MetaQECELMRegressor(n_bases=3, radius=radius, random_state=0)
    both = model.fit(X, np.column_stack([Y, Y * 9 + 1])).predict(X)
    assert model.member_weights_.shape == model.base_n_iter_.shape == (3, 2)
    assert_allclose(both[:, 0], model.fit(X, Y).predict(X), atol=1e-7)
    assert model.base_multipliers_.shape == model.base_radii_.shape == (3,)
    assert np.ndim(model.multiplier_) == np.ndim(model.n_iter_) == 0


@pytest.mark.parametrize(
    "model", [QECELMRegressor(n_hidden=20), MetaQECELMRegressor(n_bases=16, n_hidden=14)]
)
def test_auto_fits_noisy_sinc_and_guards_against_far_rows(rng, model):
    x, x_test = rng.uniform(-10, 10, (2, 5000, 1))
    y = np.sinc(x[:, 0] / np.pi) + rng.uniform(-0.2, 0.2, 5000)
    model.set_params(radius="auto", random_state=0).fit(x, y)
    assert np.sqrt(np.mean((model.predict(x_test) - np.sinc(x_test[:, 0] / np.pi)) ** 2)) < 0.01
    assert np.abs(model.predict([[-2000], [15], [2000]])).max() < 1.5


def test_parts_are_disjoint_and_stratified():
    labels = np.repeat([0, 1, 2], [60, 30, 10])
    table = RowSource(Rows(np.ones((100, 1)), targets=labels, n_classes=3), Workers())
    parts = [part.rows.index for part in disjoint_parts(table, 5, seed=1)]
    assert_array_equal(np.sort(np.concatenate(parts)), np.arange(100))
    assert_array_equal([np.bincount(labels[part]) for part in parts], [[12, 6, 2]] * 5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"radius": 0}, "radius must be a positive number or 'auto'"),
        ({"radius": -2.0}, "radius must be"),
        ({"n_bases": 401}, "at most n_samples=400"),
        ({"n_bases": 0}, "n_bases must be an integer of at least 1, 'auto' or 'tuned'"),
        ({"n_hidden": "wide"}, "n_hidden must be an integer of at least 1, 'auto' or 'tuned'"),
        ({"n_bases": 350, "n_hidden": "tuned"}, "tuning fits on n_samples=300"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        MetaQECELMClassifier(**settings).fit(X, as_classes(Y))


@pytest.mark.parametrize(
    "model",
    [
        QECELMRegressor(n_hidden="tuned"),
        QECELMClassifier(n_hidden="tuned", radius="auto"),
        MetaQECELMRegressor(n_hidden="tuned", n_bases="tuned", radius="auto"),
        MetaQECELMRegressor(n_hidden=4, n_bases="tuned"),
        MetaQECELMClassifier(n_hidden="tuned", n_bases=3),
    ],
    ids=repr,
)
def test_a_tuned_model_is_the_plain_fit_at_the_chosen_sizes(rng, model):
    y, weights = as_classes(Y) if is_classifier(model) else Y, rng.random(len(Y))
    given = model.set_params(random_state=0).get_params()
    model.fit(X, y, weights)
    sizes = {name: getattr(model, f"{name}_") for name in ("n_hidden", "n_bases") if name in given}
    assert model.get_params() == given
    assert all(given[name] in ("tuned", size) for name, size in sizes.items())
    assert_array_equal(
        clone(model).set_params(**sizes).fit(X, y, weights).predict(X), model.predict(X)
    )


def test_tuning_follows_the_held_out_error(rng):
    def least_squares(train, layer):
        return Network.in_target_units(train.rows, layer, fit_ridge(train, layer, 0.0).coef[None])

    def draw(count, width):
        return Layers(rng.uniform(-1, 1, (count, 6, width)), Activation("sigmoid"))

    def width_for(y):
        table = scaled_table("minmax", RowSource(Rows(X, targets=y[:, None]), Workers()))
        return tune_sizes(table, 1, "tuned", draw, least_squares, seed=0).width

    assert width_for(rng.normal(size=len(Y))) < 20 < width_for(Y)
    # Two nodes cannot follow five inputs, but several such bases can.
    assert MetaQECELMRegressor(n_hidden=2, n_bases="tuned", random_state=0).fit(X, Y).n_bases_ > 1


def test_tuning_needs_rows_to_hold_out():
    assert np.isfinite(QECELMRegressor(n_hidden="tuned").fit(X[:3], Y[:3]).predict(X)).all()
    with pytest.raises(ValueError, match="No rows can be held out to tune"):
        QECELMClassifier(n_hidden="tuned").fit(X[:3], [0, 1, 2])
