"""Drift, and the warning of a batch that is plainly broken."""

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import partial_dependence

import elmx
from tests.auto.tables import categories, fast

pytestmark = pytest.mark.filterwarnings("error::elmx.ColumnWarning")


def sales(seed, n=2000, start="2020"):
    rng, days = np.random.default_rng(seed), pd.date_range(start, periods=n, freq="12h")
    return pd.DataFrame(
        {
            "price": rng.lognormal(3, 1, n),
            "lot": 1 + rng.pareto(1.2, n),
            "refund": rng.lognormal(size=n) * (rng.random(n) < 0.15),
            "age": rng.integers(18, 90, n),
            "shop": categories(rng.integers(6, size=n)),
            "day": days,
            "year": days.year,
        }
    )


@pytest.fixture(scope="module")
def model():
    X = sales(0)
    return fast().fit(X, np.log(X["price"]) + X["age"] / 30)


def test_drift_is_the_population_stability_index(model):
    X = sales(1)
    assert max(model.drift(X).values()) < 0.06
    X["shop"] = categories(np.random.default_rng(0).choice(6, 2000, p=[0.5] + [0.1] * 5))
    X["price"] *= np.exp(0.5)
    X.loc[:500, "age"] = np.nan
    found = model.drift(X)
    expected = (0.5 - 1 / 6) * np.log(3) + 5 * (0.1 - 1 / 6) * np.log(0.6)
    assert found["shop"] == pytest.approx(expected, abs=0.1)
    # For normal values, it is about the square of the shift.
    assert found["price"] == pytest.approx(0.25, abs=0.08)
    assert found["age"] > 0.5 > 0.06 > found["refund"]


@pytest.mark.parametrize(
    ("column", "change", "topic"),
    [
        ("price", lambda values: 100 * values, "range"),
        ("lot", lambda values: 100 * values, "range"),
        ("refund", lambda values: 100 * values, "range"),
        ("age", lambda values: values / 100, "range"),
        ("price", lambda values: 0 * values + 20, "constant"),
        ("refund", lambda values: 0 * values, "constant"),
        ("shop", lambda values: values[0], "constant"),
    ],
)
def test_a_broken_column_draws_one_warning(model, column, change, topic):
    X = sales(1, 400)
    X[column] = change(X[column])
    with pytest.warns(elmx.ColumnWarning) as caught:
        model.predict(X)
    assert [(own.message.column, own.message.topic) for own in caught] == [(column, topic)]
    assert np.isfinite(model.predict(X[:1]))


def test_ordinary_batches_are_quiet(model):
    X = sales(1, 400, start="2024")
    X["price"] *= 1.5
    X.loc[:3, "price"] = 1e6
    for batch in (X, X.assign(day=X["day"][0]), X[X["age"] > 60], X[:60]):
        assert np.isfinite(model.predict(batch)).all()
    curve = partial_dependence(model, X[4:100], ["price"], grid_resolution=3)["average"][0]
    assert (np.diff(curve) > 0).all()
