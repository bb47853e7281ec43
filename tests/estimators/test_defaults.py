"""The defaults learn ordinary tables, and one argument gives a paper's settings."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import elmx
from tests.estimators.catalogue import lean
from tests.reference import smooth_table

KINDS = [
    elmx.ELMRegressor,
    elmx.LEAEnsembleRegressor,
    elmx.QECELMRegressor,
    elmx.MetaQECELMRegressor,
]


def wide(rng):
    X = rng.normal(size=(900, 60))
    return X, X[:, :5].sum(axis=1) + 0.3 * rng.normal(size=900), 0.9


def short_and_wide(rng):
    X = rng.normal(size=(380, 40))
    return X, X[:, :5].sum(axis=1) + 0.3 * rng.normal(size=380), 0.6


def skewed(rng):
    logs = rng.normal(size=(900, 4))
    return np.exp(2 * logs), logs[:, 0] + np.sin(logs[:, 1]), 0.75


def sinc(rng):
    X = rng.uniform(-10, 10, (900, 1))
    return X, np.sinc(X[:, 0] / np.pi), 0.999


def noise(rng):
    return rng.normal(size=(370, 10)), rng.normal(size=370), -0.15


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("table", [wide, short_and_wide, skewed, sinc, noise])
def test_the_defaults_learn(kind, table, rng):
    X, y, bar = table(rng)
    model = lean(kind(random_state=0), population_size=10, n_members=5).fit(X[300:], y[300:])
    assert model.score(X[:300], y[:300]) > bar


def test_an_elm_gets_nodes_for_its_columns(rng):
    X = np.hstack([rng.normal(size=(30, 60)), np.ones((30, 9))])
    for model in (elmx.ELMRegressor(), elmx.HiddenLayer()):
        assert model.fit(X, X[:, 0]).n_hidden_ == 240


@pytest.mark.parametrize(
    ("model", "implied"),
    [
        (elmx.LEAEnsembleRegressor(weight_scale=1.0), {"scaling": "standard", "alpha": 0}),
        (elmx.QECELMRegressor(radius=1.0), {"scaling": "minmax", "weight_scale": 1}),
        (
            elmx.MetaQECELMRegressor(radius=1),
            {"scaling": "minmax", "weight_scale": 1, "n_bases": 5},
        ),
    ],
)
def test_one_argument_gives_all_of_a_papers_settings(model, implied):
    X, y = smooth_table(200, 30)
    model = lean(model).set_params(random_state=0)
    predicted = model.fit(X, y).predict(X)
    assert_array_equal(model.set_params(n_hidden=50, **implied).fit(X, y).predict(X), predicted)
