"""Losses, class weights and monotone constraints, as a user meets them."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn import metrics
from sklearn.base import clone

import elmx
from elmx import AutoELMClassifier, AutoELMRegressor
from tests.auto.tables import categories, coverage, fast, reviews


def wavy(n, rng):
    X = rng.uniform(-2, 2, (n, 4))
    return X, np.sin(2 * X[:, 0]) + 0.5 * X[:, 1] * X[:, 2]


@pytest.mark.parametrize("quantile", [0.1, 0.9])
def test_a_quantile_covers_its_share_of_new_rows(rng, quantile):
    X, mean = wavy(20_000, rng)
    y = mean + (0.3 + 0.3 * np.abs(X[:, 3])) * rng.gumbel(size=20_000)
    model = fast(loss="quantile", quantile=quantile).fit(X[:10_000], y[:10_000])
    assert_allclose(np.mean(y[10_000:] <= model.predict(X[10_000:])), quantile, atol=0.02)


@pytest.mark.parametrize("huge", [1e3, 1e30])
@pytest.mark.parametrize("loss", ["huber", "absolute_error"])
def test_a_robust_loss_shrugs_off_huge_targets(rng, loss, huge):
    X, mean = wavy(5000, rng)
    X = pd.DataFrame(X).add_prefix("x").assign(kind=categories(rng.integers(40, size=5000)))
    y = mean + 0.3 * rng.normal(size=5000)
    spoiled = np.where(np.arange(2000) % 50, y[:2000], huge * rng.uniform(1, 5, 2000))
    models = [fast(loss=loss).fit(X[:2000], targets) for targets in (y[:2000], spoiled)]
    clean, dirty = (metrics.root_mean_squared_error(y[2000:], m.predict(X[2000:])) for m in models)
    assert dirty < 1.2 * clean < 0.5
    widths = [np.ptp(model.predict_interval(X[2000:]), axis=1) for model in models]
    assert np.quantile(widths[1], 0.9) < 2 * np.quantile(widths[0], 0.9)


@pytest.mark.parametrize(
    ("settings", "metric"),
    [
        ({}, metrics.root_mean_squared_error),
        ({"loss": "absolute_error"}, metrics.mean_absolute_error),
        ({"loss": "quantile", "quantile": 0.8}, partial(metrics.mean_pinball_loss, alpha=0.8)),
        ({"loss": "poisson"}, metrics.mean_poisson_deviance),
        ({"loss": "gamma"}, metrics.mean_gamma_deviance),
        ({"loss": "tweedie", "power": 1.2}, partial(metrics.mean_tweedie_deviance, power=1.2)),
    ],
    ids=lambda value: value.get("loss", "squared") if isinstance(value, dict) else "",
)
def test_the_estimate_and_the_intervals_follow_the_loss(rng, settings, metric):
    X, mean = wavy(6000, rng)
    y, weights = 300 * rng.gamma(8, np.exp(0.5 * mean)), rng.uniform(0.5, 2, 6000)
    model = fast(**settings).fit(X[:2000], y[:2000], weights[:2000])
    X, y, weights = X[2000:], y[2000:], weights[2000:]
    error = metric(y, model.predict(X), sample_weight=weights)
    assert_allclose(model.error(X, y, weights), error)
    assert_allclose(model.estimated_error_, error, rtol=0.2)
    assert model.estimated_error_ < 0.85 * model.baseline_error_
    assert f"estimated {model.error_name_}" in model.summary()
    assert_allclose(coverage(model, X, y), 0.9, atol=0.04)


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_claim_frequencies_with_exposure_as_the_weight(rng, loss):
    X, exposure = rng.normal(size=(8000, 3)), rng.uniform(0.02, 1, 8000)
    rates = 0.2 * np.exp(0.7 * X[:, 0].clip(-2, 2))
    claims = rng.poisson(rates * exposure)
    model = fast(loss=loss).fit(X, claims / exposure, exposure)
    assert_allclose(model.predict(X) @ exposure, claims.sum(), rtol=0.07)
    assert metrics.r2_score(rates, model.predict(X)) > 0.8
    assert (model.predict(1e9 * X) > 0).all()


@pytest.mark.parametrize("loss", ["huber", "absolute_error", "poisson", "gamma", "tweedie"])
def test_awkward_targets(rng, loss):
    X = rng.normal(size=(200, 2))
    assert_allclose(fast(loss=loss).fit(X, np.full(200, 7.0)).predict(X), 7, rtol=1e-3)
    assert np.isfinite(fast(loss=loss).fit(X[:3], [1, 2, 4]).predict(X)).all()
    Y = np.exp(0.5 * X) * [1e-12, 1e12]
    assert fast(loss=loss).fit(X, Y).score(X, Y) > 0.9
    if loss != "gamma":
        once = np.float64(np.arange(200) == 5)
        assert np.abs(fast(loss=loss).fit(X, once).predict(X)).mean() < 0.05


@pytest.mark.parametrize(
    ("settings", "first", "message"),
    [
        ({"loss": "poisson"}, -1, "Poisson loss needs targets that are not negative.* -1 in row 0"),
        ({"loss": "tweedie"}, -1, "Tweedie loss needs targets that are not negative"),
        ({"loss": "gamma"}, 0, "gamma loss needs positive targets, but y is 0 in row 0"),
        ({"loss": "poisson"}, 0, "y is zero in every row"),
        ({"loss": "quantile", "quantile": 1}, 1, "quantile must be a positive number below 1"),
        ({"loss": "quantile", "quantile": 0}, 1, "quantile must be a positive number below 1"),
        ({"loss": "quantile"}, 1, "quantile must be .* got None"),
        ({"loss": "tweedie", "power": 2.5}, 1, "power must be from 1 to 2"),
        ({"loss": "mae"}, 1, "'absolute_error'"),
        ({"monotonic_cst": {"note": 1}}, 1, "constrains 'note', but that column is text"),
        ({"monotonic_cst": {"kind": 1}}, 1, "constrains 'kind', but that column is categorical"),
        ({"monotonic_cst": {"y": 1}}, 1, "monotonic_cst has 'y', which is neither"),
        ({"monotonic_cst": {"x": 2}}, 1, "must be 1, -1 or 0"),
        ({"monotonic_cst": [1, 0]}, 1, "one entry for each of the 3 columns"),
    ],
)
def test_bad_settings_and_targets_name_the_cause(settings, first, message):
    X = pd.DataFrame({"x": range(60), "note": reviews(60, 0)[0], "kind": list("abc") * 20})
    with pytest.raises(ValueError, match=message):
        fast(**settings).fit(X, np.append(first, np.zeros(59)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": [1, 0]}, "monotonic_cst needs two classes, but y has 3"),
        ({"monotonic_cst": {"x1": -1}}, "monotonic_cst needs two classes, but y has 3"),
        ({"class_weight": "even"}, "class_weight.* 'balanced'"),
        ({"class_weight": {"d": 2}}, "not in class_weight"),
        ({"class_weight": {"a": -1}}, "class_weight"),
        ({"class_weight": {"a": 0, "b": 0, "c": 0}}, "class_weight"),
    ],
)
def test_bad_settings_of_the_classifier(rng, settings, message):
    with pytest.raises(ValueError, match=message):
        fast(AutoELMClassifier, **settings).fit(rng.random((30, 2)), list("abc") * 10)


def rare_class(rng):
    X = rng.normal(size=(3000, 2))
    return X, np.where(rng.random(3000) < expit(X[:, 0] - 2.5), "yes", "no")


def test_class_weights_are_weights_of_the_rows(rng):
    X, y = rare_class(rng)
    weights = rng.integers(1, 3, 3000)
    model = fast(AutoELMClassifier, class_weight={"yes": 4}).fit(X, y, weights)
    same = fast(AutoELMClassifier).fit(X, y, weights * np.where(y == "yes", 4, 1))
    assert_array_equal(model.predict_proba(X), same.predict_proba(X))


def test_balanced_classes_move_the_probabilities_but_errors_still_count_rows(rng):
    (X, y), (new_X, new_y) = rare_class(rng), rare_class(rng)
    model = fast(AutoELMClassifier, class_weight="balanced").fit(X, y)
    expected = expit(new_X[:, 0] - 2.5 + np.log(np.sum(y == "no") / np.sum(y == "yes")))
    assert np.abs(model.predict_proba(new_X)[:, 1] - expected).mean() < 0.07
    assert_allclose(model.estimated_error_, model.error(new_X, new_y), atol=0.05)
    assert_allclose(model.baseline_error_, np.mean(y == "yes"), atol=0.005)
    model.set_params(class_weight={"yes": 20}).fit(X, y)
    assert_allclose(model.baseline_error_, np.mean(y == "yes"), atol=0.005)


def test_a_class_of_weight_zero_is_never_predicted(rng):
    X, y = rng.normal(size=(300, 2)), np.arange(300) % 3
    model = fast(AutoELMClassifier, class_weight={1: 0}).fit(X + y[:, None], y)
    assert model.predict_proba(X + y[:, None])[:, 1].max() < 0.01


def steps(model, X, name, values):
    """The changes in each row's prediction as the column runs through the values."""
    rows = X.loc[X.index.repeat(len(values))].assign(
        **{name: values[[*range(len(values))] * len(X)]}
    )
    found = model.predict_proba(rows)[:, 1] if hasattr(model, "classes_") else model.predict(rows)
    return np.diff(found.reshape(len(X), len(values), -1), axis=1)


LOSSES = ["squared_error", "classes", "poisson", "absolute_error", "classes", "huber", "gamma"]


@pytest.mark.parametrize(
    ("seed", "effort"), [*enumerate(["fast"] * 7 + ["balanced"] * 2 + ["best"])]
)
def test_no_step_goes_against_a_constraint(seed, effort):
    rng, n, loss = np.random.default_rng(seed), 300 if effort == "best" else 500, LOSSES[seed % 7]
    a, b, free = rng.normal(size=(3, n))
    level, day, shop = rng.integers(9, size=n), rng.integers(900, size=n), rng.integers(40, size=n)
    levels = pd.CategoricalDtype(categories(rng.permutation(9)), ordered=True)
    X = pd.DataFrame(
        {
            "a": np.where(rng.random(n) < 0.1, np.nan, a),
            "b": b,
            "level": pd.Categorical.from_codes(level, dtype=levels),
            "day": pd.to_datetime(day, unit="D"),
            "free": free,
            "shop": categories(shop),
        }
    )
    signs = dict(zip(X, rng.choice([-1, 1], 4).tolist(), strict=False))
    # It mostly follows the constraints, but the rest pulls against them at every scale.
    y = np.dot(list(signs.values()), [a, b, level / 3, day / 300]) + 0.2 * rng.normal(size=n)
    y += np.sin(4 * a) + a * b + b * free + np.cos(shop) + level % 2 + (day % 7 > 4)
    if loss == "classes":
        model, y = AutoELMClassifier(class_weight="balanced"), y > np.median(y)
    else:
        model, y = AutoELMRegressor(loss=loss), np.exp(y / 5)
    model.set_params(effort=effort, monotonic_cst=signs, random_state=seed)
    model.fit(X, y, time="day" if seed % 3 == 0 else None)
    numbers = np.r_[-1e300, -50, np.linspace(-4, 4, 150), 50, 1e300]
    for name, values in {
        "a": numbers,
        "b": numbers,
        "level": pd.Categorical(levels.categories, dtype=levels),
        "day": pd.to_datetime(np.r_[-50_000, -300:1500:11, 50_000], unit="D"),
    }.items():
        found = signs[name] * steps(model, X[:25], name, values)
        assert found.min() >= -1e-12
        assert name != "a" or found.sum(axis=1).mean() > 0.1


def test_constraints_by_position_on_many_outputs_and_on_a_sparse_matrix(rng):
    X = rng.random((600, 200)) * (rng.random((600, 200)) < np.r_[0.02, 0.5, [0.1] * 198])
    Y = (
        np.column_stack([np.sin(9 * X[:, 1]) - X[:, 1], 3 * X[:, 0] - X[:, 1]])
        + X[:, 2:].sum(1)[:, None]
    )
    signs = np.r_[-1, -1, [0] * 198]
    for form, constraints in [(np.asarray, signs), (sparse.csr_array, {0: -1, "x1": -1})]:
        model = fast(monotonic_cst=constraints).fit(form(X), Y)
        for column in (0, 1):
            rows = X[:10].repeat(50, axis=0)
            rows[:, column] = np.tile(np.linspace(-1, 2, 50), 10)
            found = np.diff(model.predict(form(rows)).reshape(10, 50, 2), axis=1)
            assert found.max() <= 1e-12
        assert found.sum(axis=1).mean() < -0.3


@pytest.mark.parametrize(
    "model",
    [
        fast(monotonic_cst={0: 1, "x1": -1}, loss="huber"),
        fast(AutoELMClassifier, class_weight={0: 1, np.int64(1): 3.5}, monotonic_cst=[1, 0]),
    ],
)
def test_the_settings_survive_saving(rng, tmp_path, model):
    X = rng.normal(size=(100, 2))
    y = np.int64(X[:, 0] + rng.normal(size=100) > 0)
    elmx.save(model.fit(X, y), tmp_path / "model")
    loaded = elmx.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert (loaded.error(X, y), loaded.summary()) == (model.error(X, y), model.summary())
    assert_array_equal(clone(loaded).fit(X, y).predict(X), model.predict(X))
