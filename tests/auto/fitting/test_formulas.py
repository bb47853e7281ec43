import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import elmx
from elmx._auto.features.blocks import Formulas
from tests.auto.tables import fast
from tests.export.runtime import assert_agrees


def formulas_of(model):
    blocks = model._model.ensemble.folds[0].features.blocks
    return [
        (name, first, second)
        for block in blocks
        if isinstance(block, Formulas)
        for name, first, second in zip(block.operations, block.columns, block.others, strict=True)
    ]


def near_columns(rng, n):
    """The second is within 1% of the first."""
    X = rng.lognormal(size=(n, 10))
    X[:, 1] = X[:, 0] * rng.uniform(0.99, 1.01, n)
    return X


def test_a_ratio_that_no_single_column_shows(rng, tmp_path):
    X = near_columns(rng, 1400)
    mean = np.sin(300 * X[:, 0] / X[:, 1])
    model = fast().fit(X[:900], mean[:900] + 0.1 * rng.normal(size=900))
    assert ("/", 0, 1) in formulas_of(model) or ("/", 1, 0) in formulas_of(model)
    assert model.error(X[900:], mean[900:]) < 0.06
    assert model.feature_importances_[:2].sum() > 0.95

    reasons = model.explain(X[:2])
    assert_allclose(reasons.values.sum(axis=1) + reasons.base_values, model.predict(X[:2]))
    X[0, :2], X[1, 0], X[2, 1], X[3, :2] = 0, np.nan, 0, (1e300, 1e-300)
    elmx.save(model, tmp_path / "model")
    assert_array_equal(elmx.load(tmp_path / "model").predict(X[:50]), model.predict(X[:50]))
    assert_agrees(model, np.delete(X[:50], 3, axis=0), 1e-3)


@pytest.mark.parametrize("kind", [elmx.AutoELMRegressor, elmx.AutoELMClassifier])
def test_noise_gives_no_formula(rng, kind):
    X = near_columns(rng, 900)
    assert not formulas_of(fast(kind).fit(X, 1.0 * (rng.random(900) < 0.05)))


def test_a_constrained_column_is_in_no_formula(rng):
    X = near_columns(rng, 900)
    model = fast(monotonic_cst={0: 1}).fit(X, 1.0 * (X[:, 0] > X[:, 1]))
    assert not [own for own in formulas_of(model) if 0 in own[1:]]
