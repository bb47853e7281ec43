"""Constraints on interactions, and the terms of a model that has none."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, softmax

import elmx
from elmx import AutoELMClassifier, plot
from tests.auto.tables import categories, fast, reviews

INVERSES = {"identity": np.asarray, "log": np.exp, "logit": expit}
INVERSES["softmax"] = lambda scores: softmax(scores, axis=1)


def tangled(rng, n=900):
    """Every kind of column, and interactions among them all."""
    x, shop, (texts, liked) = rng.normal(size=(n, 2)), rng.integers(40, size=n), reviews(n, 0)
    X = pd.DataFrame(x, columns=["a", "b"]).assign(shop=categories(shop), review=texts)
    X["day"] = pd.date_range("2020", periods=n)
    X["size"] = pd.Categorical.from_codes(shop % 3, list("SML"), ordered=True)
    X.loc[::9, "b"] = np.nan
    season = np.sin(np.arange(n) / 58)
    mean = x[:, 0] * (1 + x[:, 1]) + (shop % 2) * (1 + x[:, 0]) + liked * (1 + season) + season
    return X, np.exp(0.3 * mean + 0.1 * rng.normal(size=n))


@pytest.mark.parametrize(
    ("settings", "n_classes", "time"),
    [
        ({}, 0, None),
        ({}, 0, "day"),
        ({"loss": "gamma", "monotonic_cst": {"a": 1}}, 0, None),
        ({"loss": "quantile", "quantile": 0.8}, 0, None),
        ({}, 2, None),
        ({}, 3, None),
    ],
)
def test_the_terms_add_up_to_the_prediction(rng, settings, n_classes, time):
    X, y = tangled(rng)
    kind = AutoELMClassifier if n_classes else elmx.AutoELMRegressor
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y + 5
    model = fast(kind, interaction_cst="no_interactions", **settings).fit(X, y, time=time)
    terms, new = model.terms(), X.apply(lambda column: column.sample(frac=1).to_numpy())[:40]
    new = new.astype(X.dtypes)
    expected = model.predict_proba(new) if n_classes else model.predict(new)
    found = INVERSES[terms.link](terms.intercept + terms.of_rows(new).sum(axis=1))
    assert_allclose(found, expected[:, 1] if n_classes == 2 else expected, atol=1e-4)
    if "monotonic_cst" in settings:
        assert (np.diff(terms["a"].scores) >= -1e-6).all()


def test_the_curves_and_tables_are_the_true_ones(rng, tmp_path):
    x, shop = rng.uniform(-2, 2, 3000), rng.integers(4, size=3000)
    X = pd.DataFrame({"x": np.where(rng.random(3000) < 0.1, np.nan, x), "shop": categories(shop)})
    y = 10 + np.nan_to_num(np.sin(2 * X["x"]), nan=2) + shop + 0.1 * rng.normal(size=3000)
    elmx.save(fast(interaction_cst=[["x"]]).fit(X, y), tmp_path / "model")
    terms = elmx.load(tmp_path / "model").terms()
    curve, table = terms["x"], terms["shop"]
    assert_allclose(curve.scores + 0.2, np.sin(2 * curve.values), atol=0.12)
    assert curve.other == pytest.approx(1.8, abs=0.1)
    assert_allclose(table.scores[np.argsort(table.values)], np.arange(4) - 1.5, atol=0.1)
    assert terms.intercept == pytest.approx(y.mean(), abs=0.1)
    is_filled = X["x"].notna()
    by_curve = np.interp(X["x"][is_filled], curve.values, curve.scores)
    assert_allclose(terms.of_rows(X)[is_filled, 0], by_curve, atol=0.01)
    assert_allclose(plot.term(curve, ax=Figure().subplots()).lines[0].get_ydata(), curve.scores)
    bars = plot.term(table, ax=Figure().subplots()).patches
    assert_allclose([bar.get_width() for bar in bars], table.scores)


def joint_effect(model, X, columns):
    """The mixed difference over these columns, which is 0 unless they all interact."""
    total = 0
    for count in range(len(columns) + 1):
        for swapped in combinations(columns, count):
            rows = X[:40].copy()
            rows[:, swapped] = X[40:80, swapped]
            total = total + (-1) ** count * model.predict(rows)
    return np.abs(total).max()


@pytest.mark.parametrize(
    ("constraints", "allowed", "forbidden"),
    [
        ("pairwise", [(0, 1), (1, 2)], [(0, 1, 2)]),
        ([[0, 1], {"x1", 2}], [(0, 1), (1, 2), (3, 4)], [(0, 2), (0, 3)]),
    ],
)
def test_only_the_allowed_columns_interact(rng, constraints, allowed, forbidden):
    X = rng.normal(size=(1500, 5))
    X[:, 2] = rng.integers(5, size=1500)
    y = X[:, :3].prod(axis=1) + (X * np.roll(X, 1, axis=1)).sum(axis=1) + X[:, 0] * X[:, 2:4].sum(1)
    model = fast(interaction_cst=constraints).fit(X, y)
    assert all(joint_effect(model, X, columns) > 1 for columns in allowed)
    assert all(joint_effect(model, X, columns) < 1e-3 for columns in forbidden)
    with pytest.raises(ValueError, match="no_interactions"):
        model.terms()


@pytest.mark.parametrize("constraints", ["none", [0, 1], [["nope"]], [[5]], {"x0": 1}])
def test_bad_constraints(constraints):
    with pytest.raises(ValueError, match="interaction_cst"):
        fast(interaction_cst=constraints).fit(np.eye(3), np.arange(3))


def test_a_sparse_matrix_is_refused():
    with pytest.raises(ValueError, match="interaction_cst cannot apply to a sparse X"):
        fast(interaction_cst="pairwise").fit(sparse.eye_array(9), np.arange(9))
