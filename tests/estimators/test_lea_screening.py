from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier

import elmx
from benchmarks import numpy_recipe
from elmx import baselines
from elmx._layers.fitness import SINGLE, Scorer
from elmx._layers.screens import SampleScreen
from tests.persistence.models import X as SAVED_X
from tests.persistence.models import Y as SAVED_Y
from tests.reference import as_classes, smooth_table

X, Y = smooth_table(2400, 10)
MODEL = elmx.LEAEnsembleRegressor(
    n_hidden=30, population_size=40, n_iter=8, weight_scale=1.0, random_state=0
)
RELEASED = Path(__file__).parents[1] / "persistence" / "formats" / "v1"


def spy_on(monkeypatch, cls, name):
    """Records the object and the number of layers of each call."""
    calls, method = [], getattr(cls, name)
    monkeypatch.setattr(
        cls, name, lambda self, layers: calls.append((self, len(layers))) or method(self, layers)
    )
    return calls


@pytest.mark.parametrize(
    ("settings", "form"),
    [
        ({}, np.asarray),
        ({"alpha": 5.0}, sparse.csr_array),
        ({"fitness": "loo"}, np.asarray),
        ({"precision": "float64", "search": "multimodal"}, np.asarray),
    ],
)
def test_most_full_scores_are_spared_and_the_search_is_as_good(settings, form, monkeypatch):
    scored, weights = spy_on(monkeypatch, Scorer, "fitness"), 1 + (X[:, 0] > 0)
    model = clone(MODEL).set_params(**settings)
    screened = clone(model).fit(form(X), Y, sample_weight=weights)
    assert 40 <= sum(count for _, count in scored) < 0.6 * 360
    plain = model.set_params(screening=False).fit(form(X), Y, sample_weight=weights)
    assert_allclose(screened.history_["mean"], plain.history_["mean"], rtol=2e-3)


@pytest.mark.parametrize("kind", [elmx.LEAEnsembleRegressor, elmx.LEAEnsembleClassifier])
def test_every_fitness_is_a_full_score_at_any_thread_count(kind):
    model = kind(**MODEL.get_params())
    y = as_classes(Y) if is_classifier(model) else Y
    train, validation = (X[:1800], y[:1800]), (X[1800:], y[1800:])
    one, three = (clone(model).set_params(n_jobs=n).fit(*train, *validation) for n in (1, 3))
    scaled = numpy_recipe.prepare(train, validation, is_classifier(model))
    expected = [numpy_recipe.fitness(theta, *scaled) for theta in one.population_]
    assert_allclose(one.population_fitness_, expected, rtol=1e-5)
    assert_array_equal(one.population_fitness_, three.population_fitness_)
    assert_array_equal(one.predict(X), three.predict(X))


def test_a_short_table_and_other_searches_are_not_screened(monkeypatch):
    screened = spy_on(monkeypatch, SampleScreen, "errors")
    clone(MODEL).fit(X[:400], Y[:400])
    for settings in ({"screening": False}, {"search": "genetic"}, {"n_iter": 0}):
        clone(MODEL).set_params(**settings).fit(X, Y)
    assert not screened


def test_one_singular_proposal_gets_its_fitness_and_does_not_slow_the_rest(monkeypatch):
    def twin_nodes(objective, population, fitness, n_iter, rng):
        population, fitness = population.copy(), fitness.copy()
        nodes = population[0].reshape(11, 30)
        nodes[:, 1] = nodes[:, 0]
        fitness[0] = objective(population[:1])[0]
        yield population, fitness

    scored, (train, validation) = spy_on(monkeypatch, Scorer, "fitness"), np.split(X, 2)
    rows = (train, Y[:1200]), (validation, Y[1200:])
    model = clone(MODEL).set_params(search=twin_nodes).fit(*rows[0], *rows[1])
    expected = numpy_recipe.fitness(
        model.population_[0, :, 1:], *numpy_recipe.prepare(*rows, False)
    )
    assert_allclose(model.population_fitness_[0], expected)
    assert scored[-1][0].first_solver == SINGLE


@pytest.mark.parametrize("name", ["LEAEnsembleRegressor", "GEELMRegressor", "EEELMRegressor"])
def test_a_released_model_is_unscreened_and_its_seed_gives_it_again(name):
    released = elmx.load(RELEASED / f"{name}.elmx")
    assert released.screening is False
    again = clone(released).fit(SAVED_X, SAVED_Y)
    # Another processor rounds differently.
    assert_allclose(again.population_, released.population_, atol=1e-12)
    assert_array_equal(again.members_, released.members_)


def test_the_baselines_are_unscreened():
    for kind in (baselines.EEELMRegressor, baselines.GEELMRegressor, baselines.GEELMClassifier):
        assert kind().screening is False
