from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

from elmx import AutoELMRegressor
from elmx._auto import tuning
from elmx._auto.efforts import EFFORTS
from elmx._auto.members.boxes.member import BoxMember
from elmx._kernels.auto.meshes import sides


def survey(rng, n_people=300, n=4500):
    """Each person answers many times, and only their traits together say who it is."""
    traits, tastes = rng.integers(2, size=(n_people, 16)), rng.normal(size=n_people)
    person, offer = rng.integers(n_people, size=n), rng.normal(size=n)
    X = pd.DataFrame(traits[person]).add_prefix("trait").assign(offer=offer)
    return X, offer + tastes[person] + 0.5 * rng.normal(size=n), person


def boxes_of(model):
    members = model._model.ensemble.folds[0].members
    return [member for member in members if isinstance(member, BoxMember)]


@pytest.fixture(autouse=True)
def few_ramps(monkeypatch):
    fast = EFFORTS["fast"]
    fast = replace(
        fast,
        stages=replace(fast.stages, most_blocks=5),
        n_radial={},
        n_random={},
        n_sharp=0,
        n_joint=0,
    )
    monkeypatch.setitem(EFFORTS, "fast", fast)


def fit(X, y, settings=None, **arguments):
    return AutoELMRegressor(effort="fast", random_state=0, **settings or {}).fit(X, y, **arguments)


def test_boxes_learn_what_neighbours_share_and_the_estimate_holds(rng, monkeypatch):
    X, y, _ = survey(rng)
    model = fit(X[:3000], y[:3000])
    error = root_mean_squared_error(y[3000:], model.predict(X[3000:]))
    assert model.estimated_error_ == pytest.approx(error, rel=0.1)
    monkeypatch.setattr(tuning, "BOX_GAIN_TOLS", np.inf)
    without = fit(X[:3000], y[:3000]).predict(X[3000:])
    assert error < 0.9 * root_mean_squared_error(y[3000:], without)


def test_new_groups_get_no_boxes(rng):
    X, y, person = survey(rng)
    assert not boxes_of(fit(X, y, groups=person))


@pytest.mark.parametrize("fewest", [3, 7])
def test_every_box_holds_enough_different_rows(rng, fewest):
    X, y, _ = survey(rng)
    X["offer"] = X["offer"].round()
    model = fit(X, y, {"min_samples_node": fewest})
    (boxes,) = boxes_of(model)
    columns = model._reader(X.drop_duplicates(), model._model).read_all()
    keys = sides(model._model.ensemble.folds[0].binned(columns), boxes.features, boxes.thresholds)
    found, counts = np.unique(keys, return_counts=True)
    assert np.isin(boxes.keys, found[counts >= fewest]).all()


def test_a_small_budget_makes_the_boxes_larger(rng, monkeypatch):
    X, y, _ = survey(rng)
    monkeypatch.setitem(EFFORTS, "fast", replace(EFFORTS["fast"], most_box_weights=6000))
    (boxes,) = boxes_of(fit(X, y))
    assert len(boxes.features) > 10
    assert len(boxes) < 1.5 * 6000


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_boxes_keep_a_constraint(rng):
    X, y, _ = survey(rng)
    model = fit(X, y, {"monotonic_cst": {"offer": 1}})
    assert boxes_of(model)
    curves = [model.predict(X[:50].assign(offer=value)) for value in np.linspace(-3, 3, 30)]
    assert (np.diff(curves, axis=0) >= -1e-6).all()
