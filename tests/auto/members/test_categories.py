"""Categories, their combinations and their slopes are learned at any size and under any loss."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from elmx import AutoELMClassifier
from tests.auto.tables import categories, coverage, fast


def table(**columns):
    return pd.DataFrame(
        {name: categories(own) if own.dtype.kind == "i" else own for name, own in columns.items()}
    )


def new_error(model, X, y, n, **arguments):
    return model.fit(X[:n], y[:n], **arguments).error(X[n:], y[n:])


@pytest.mark.parametrize("n_items", [5, 40, 150])
def test_a_slope_for_each_category(rng, n_items):
    n, (level, slope) = 60 * n_items + 1000, rng.normal(size=(2, n_items))
    item, price = rng.integers(n_items, size=n + 2000), rng.normal(size=n + 2000)
    X, y = table(item=item, price=price), level[item] + slope[item] * price
    y, model = y + 0.2 * rng.normal(size=len(y)), fast()
    error = new_error(model, X, y, n)
    assert error < 0.24
    # The model that is served is the one that was judged.
    assert_allclose(model.estimated_error_, error, rtol=0.2)
    assert coverage(model, X[n:], y[n:]) > 0.86


@pytest.mark.parametrize("sizes", [(7, 9), (30, 30), (31, 31), (6, 5, 8)], ids=str)
def test_a_combination_that_settles_the_target(rng, sizes):
    n = 15 * int(np.prod(sizes)) + 1000
    codes = tuple(rng.integers(size, size=n + 1000) for size in sizes)
    y = rng.normal(size=sizes)[codes] + 0.2 * rng.normal(size=n + 1000)
    assert new_error(fast(), table(**dict(zip("abc", codes, strict=False))), y, n) < 0.24


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "poisson", "gamma"])
def test_a_pair_under_each_loss_with_weights(rng, loss):
    a, b = rng.integers(15, size=(2, 5000))
    means = np.exp(0.5 * rng.normal(size=(15, 15)))[a, b]
    y, X = means * rng.lognormal(0, 0.1, 5000), table(a=a, b=b)
    model = fast(loss=loss).fit(X, y, rng.uniform(0.5, 2, 5000))
    assert np.median(np.abs(np.log(model.predict(X) / means))) < 0.04


@pytest.mark.parametrize("n_classes", [9, 32, 33])
def test_a_category_that_gives_the_class(rng, n_classes):
    n, product = 60 * n_classes, rng.integers(3 * n_classes, size=80 * n_classes)
    is_noise = rng.random(len(product)) < 0.05
    y = np.where(is_noise, rng.integers(n_classes, size=len(product)), product % n_classes)
    assert new_error(fast(AutoELMClassifier), table(product=product), y, n) < 0.09


@pytest.mark.parametrize("n_shops", [100, 400])
def test_codes_that_are_written_as_numbers(rng, n_shops):
    shop = rng.integers(n_shops, size=40 * n_shops)
    y = rng.normal(size=n_shops)[shop] + 0.2 * rng.normal(size=len(shop))
    assert new_error(fast(), 3.0 * shop[:, None], y, 30 * n_shops) < 0.23


def test_slopes_by_category_obey_a_constraint(rng):
    item, x = rng.integers(30, size=4000), rng.normal(size=4000)
    slopes = np.linspace(-0.5, 3, 30)
    y = slopes[item] * x + 0.2 * rng.normal(size=4000)
    model = fast(monotonic_cst={"x": 1}).fit(table(item=item, x=x), y)
    grid = table(item=np.arange(30).repeat(41), x=np.tile(np.linspace(-2, 2, 41), 30))
    curves = model.predict(grid).reshape(30, 41)
    assert np.diff(curves).min() > -1e-6
    assert_allclose((curves[:, 30] - curves[:, 10]) / 2, slopes.clip(0), atol=0.4)


def test_rare_categories_and_flags_survive_a_sample_of_the_rows(rng, monkeypatch):
    monkeypatch.setattr("elmx._auto.tuning.GRID_ROWS", 100)
    rows, x = rng.permutation(20_000), rng.normal(size=20_000)
    status = np.select([rows < 30, rows < 60, rows < 6000], [0, 1, 2], 3)
    X = table(
        x=x, status=status, flag=1.0 * (rows >= 19_970), code=np.where(rows % 700, rows % 2, 0.5)
    )
    y = x + np.array([20, -20, 0, 0])[status] + 20 * X["flag"] - 20 * (X["code"] == 0.5)
    model = fast().fit(X, y + rng.normal(size=20_000))
    for rare in (status == 0, status == 1, X["flag"] == 1, X["code"] == 0.5):
        assert abs(np.mean(model.predict(X[rare]) - y[rare])) < 3


def test_categories_that_only_name_the_groups_get_no_nodes(rng):
    customer = np.arange(200).repeat(15)
    X = table(card=customer, x=rng.normal(size=3000))
    y = X["x"] + rng.normal(size=200)[customer]
    held = fast().fit(X, y, groups=customer)._model.training_data()
    assert not held["category weights"]
    assert fast().fit(X, y)._model.training_data()["category weights"] >= 200


def test_a_new_category_gets_the_mean_slope(rng):
    codes, x = rng.integers(60, size=6000), rng.normal(size=6000)
    slopes = rng.normal(3, 1, 60)
    X = pd.DataFrame({"item": categories(codes), "x": x})
    model = fast().fit(X, slopes[codes] * x + rng.normal(0, 0.3, 6000))
    low, high = model.predict(pd.DataFrame({"item": "new", "x": [-1.0, 1.0]}))
    assert_allclose((high - low) / 2, slopes.mean(), atol=0.3)
