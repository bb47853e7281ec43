"""Arguments that would mislead are loud, and their sound twins are quiet."""

import numpy as np
import pandas as pd
import pytest

from tests.auto.tables import customers, days, fast

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("name", ["y", "sample_weight", "groups", "time", "y_val"])
def test_a_series_left_behind_by_a_shuffle(name):
    X, y = days(100)
    X = X.sample(frac=1, random_state=0)
    given = dict.fromkeys(["y", name], pd.Series(y + 100).loc[X.index])
    given |= {"X_val": X.assign(x=0)} if name == "y_val" else {}
    fast().fit(X, **given)
    fast().fit(X, **given | {name: given[name].set_axis(range(100, 200))})
    with pytest.warns(UserWarning, match=f"^{name} has the same index .* in another order"):
        fast().fit(X, **given | {name: given[name].sort_index()})


def test_validation_rows_that_also_train(rng):
    X, y = days(200)
    fast().fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:])
    with pytest.warns(UserWarning, match="100% of the rows of X_val are also in X"):
        fast().fit(X, y, X_val=X[150:], y_val=y[150:])
    X = rng.integers(2, size=(200, 3))
    fast().fit(X[:150], X[:150, 0], X_val=X[150:], y_val=X[150:, 0])


@pytest.mark.parametrize("values", [(0, 1), ("old", "new"), (1.5, np.nan)])
def test_a_value_that_only_the_latest_rows_have_is_learned(values):
    X, y = days(300)
    X, y = X.assign(shop=np.repeat(values, [250, 50])), y + np.repeat([0, 100], [250, 50])
    assert fast().fit(X, y, time="day").error(X[-20:], y[-20:]) < 6


def test_a_time_with_two_values_is_enough():
    X, y = days(100)
    fast().fit(X.assign(day=np.repeat([2020, 2021], 50)), y, time="day")


@pytest.mark.parametrize(
    ("name", "value", "loss"), [("quantile", 0.9, "quantile"), ("power", 1.2, "tweedie")]
)
def test_a_setting_of_another_loss(name, value, loss):
    X, y = days(60)
    fast(loss=loss, **{name: value}).fit(X, abs(y))
    with pytest.warns(UserWarning, match=f'{name} has no effect .* Set loss="{loss}"'):
        fast(**{name: value}).fit(X, y)


def test_long_identifiers_stay_separate_groups():
    X, y = customers(6, 0)
    short, long = (
        fast().fit(X.assign(customer=np.arange(72) // 12 + first), y, groups="customer")
        for first in (0, 2**60)
    )
    assert long.estimated_error_ == short.estimated_error_


def test_constraints_go_by_name(rng):
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    y = X["a"] - X["b"]
    assert fast(monotonic_cst=pd.Series({"b": -1, "a": 1})).fit(X, y).score(X, y) > 0.9
    X.columns = [1, 2]
    assert fast(monotonic_cst={"1": 1}).fit(X, y).score(X, y) > 0.9
    with pytest.raises(ValueError, match="a position or the name of another column"):
        fast(monotonic_cst={1: 1}).fit(X, y)
