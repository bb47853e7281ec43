"""The estimate and the intervals must not flatter, however the rows are tied together."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from elmx import AutoELMClassifier, AutoELMRegressor
from tests.auto.tables import categories, coverage, customers, days, fast


@pytest.mark.parametrize("n_categories", [30, 40, 200])
def test_coin_tosses_with_a_column_of_categories(rng, n_categories):
    X = pd.DataFrame({"kind": categories(rng.integers(n_categories, size=600))})
    model = fast(AutoELMClassifier).fit(X, rng.integers(2, size=600))
    assert_allclose(model.estimated_error_, 0.5, atol=0.06)


def test_rows_that_each_occur_three_times(rng):
    codes, x = rng.integers(120, size=4600), rng.normal(size=4600)
    X = pd.DataFrame({"kind": categories(codes), "x": x})
    y = x + 0.5 * rng.normal(size=120)[codes] + rng.normal(size=4600)
    rows = rng.permutation(1800) % 600
    model = fast().fit(X.iloc[rows], y[rows])
    assert_allclose(model.estimated_error_, fast().fit(X[:600], y[:600]).estimated_error_)
    assert_allclose(model.estimated_error_, model.error(X[600:], y[600:]), rtol=0.1)
    assert_allclose(coverage(model, X[600:], y[600:]), 0.9, atol=0.04)


@pytest.mark.parametrize("named", [True, False])
def test_new_customers(named):
    (X, y), new = customers(300, 0), customers(1500, 1)
    model = fast().fit(X, y, groups="customer" if named else X["customer"].to_numpy())
    new[0]["customer"] = X["customer"][0] if not named else new[0]["customer"]
    # The best model errs by 1.04, and a constant by 1.35.
    assert model.error(*new) < 1.13
    assert_allclose(model.estimated_error_, model.error(*new), rtol=0.15)
    assert coverage(model, *new) > 0.83
    assert "as whole groups" in model.summary()
    assert "pass groups" not in model.summary()


def test_the_group_column_is_no_memory():
    X, y = customers(100, 0)
    model = fast().fit(X, y, groups="customer")
    assert_array_equal(model.predict(X), model.predict(X.assign(customer="someone else")))
    assert model.feature_importances_[0] == 0


@pytest.mark.parametrize("form", ["dates", "text", "numbers", "array"])
def test_a_trend_carries_on(form):
    X, y = days(1461)
    if form in ("text", "numbers"):
        day = X["day"].astype(str) if form == "text" else np.arange(1461)
        X = X.assign(day=day, weekend=X["day"].dt.day_of_week > 4)
    model = fast().fit(X[:1096], y[:1096], time=X["day"][:1096] if form == "array" else "day")
    assert model.error(X[1096:], y[1096:]) < 4
    assert coverage(model, X[1096:], y[1096:]) > 0.8
    assert "Held out: 439 of 1,096 rows, the latest, in 2 windows" in model.summary()
    assert "pass time" not in model.summary()


def test_a_trend_that_has_ended_does_not_carry_on(rng):
    day = np.arange(1400.0)
    y = 0.1 * day.clip(max=400) + rng.normal(size=1400)
    model = fast().fit(day[:1000, None], y[:1000], time="x0")
    assert model.error(day[1000:, None], y[1000:]) < 2


def test_a_column_that_drifts_with_the_time_does_not_flatter():
    X, y = days(1400)
    X = X.assign(day=np.arange(1400) ** 1.1)
    model = fast().fit(X[:1100], y[:1100], time=np.arange(1100))
    assert model.estimated_error_ > 0.5 * model.error(X[1100:1320], y[1100:1320])


def test_the_latest_rows_are_fitted_too(rng):
    X, time = rng.normal(size=(1500, 2)), np.arange(1500)
    y = X[:, 0] * np.where(time < 1200, 1, 6) + 0.3 * rng.normal(size=1500)
    early = fast().fit(X[:1200], y[:1200], time=time[:1200])
    assert np.std(fast().fit(X, y, time=time).predict(X)) > 1.5 * np.std(early.predict(X))


def test_time_and_groups_together():
    (X, y), (new_X, new_y) = customers(300, 0), customers(1000, 1)
    month, new_month = np.arange(len(y)) % 12, np.arange(len(new_y)) % 3 + 12
    model = fast().fit(X.assign(month=month), y + month, groups="customer", time="month")
    error = model.error(new_X.assign(month=new_month), new_y + new_month)
    assert error < 1.4
    assert_allclose(model.estimated_error_, error, rtol=0.25)
    assert "the latest, from groups that did not train" in model.summary()


def test_a_validation_set_gives_the_estimate_and_is_not_fitted(rng):
    X = rng.normal(size=(1500, 3))
    y = X[:, 0] + np.repeat([0.3, 1], [1000, 500]) * rng.normal(size=1500)
    y[1000:] += 2
    model = fast().fit(X[:1000], y[:1000], X_val=X[1000:], y_val=y[1000:])
    assert_allclose(model.estimated_error_, model.error(X[1000:], y[1000:]), rtol=0.02)
    assert abs(np.mean(model.predict(X) - X[:, 0])) < 0.1
    assert "Held out: the 500 rows of X_val" in model.summary()


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize("more", [{}, {"groups": "customer"}, {"time": "visit"}])
def test_a_validation_set_beside_the_other_arguments(more, n_rows):
    X, y = customers(40, 0)
    y, new = y > 0, {"X_val": X[-n_rows:], "y_val": y[-n_rows:] > 0}
    model = fast(AutoELMClassifier).fit(X[:-40], y[:-40], np.arange(440) % 3, **more, **new)
    assert_allclose(model.estimated_error_, model.error(*new.values()), atol=0.1 + 2 / n_rows)
    assert model.score(X, y) > max(y.mean(), 1 - y.mean()) - 0.05


@pytest.mark.parametrize("marker", [bool, str])
def test_intervals_widen_for_marked_rows(rng, marker):
    x, marked = rng.normal(size=9000), rng.random(9000) < 0.15
    X = pd.DataFrame({"x": x, "marked": marked if marker is bool else categories(marked)})
    y = x + np.where(marked, 5, 1) * rng.normal(size=9000)
    model, new = fast().fit(X[:3000], y[:3000]), np.arange(9000) >= 3000
    for rows in (new & marked, new & ~marked):
        assert 0.83 < coverage(model, X[rows], y[rows]) < 0.95


def test_intervals_of_amounts_are_lopsided_and_never_negative(rng):
    X = rng.normal(size=(6000, 3))
    y = (rng.random(6000) < 0.4) * rng.lognormal(0.5 * X[:, 0])
    model = fast().fit(X[:2000], y[:2000])
    (lower, upper), predicted = model.predict_interval(X[2000:]).T, model.predict(X[2000:])
    assert lower.min() == 0
    assert np.median(upper - predicted) > 2 * np.median(predicted - lower)
    assert coverage(model, X[2000:], y[2000:]) > 0.87


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_is_held_out_in_proportion(rng, seed):
    model = fast(AutoELMClassifier, random_state=seed)
    model.fit(rng.normal(size=(5000, 4)), np.arange(5000) < 100)
    assert_allclose(model.estimated_error_, 0.02, atol=0.001)
    assert "at random, stratified by class" in model.summary()


def noise_table(seed):
    """Rows with copies, their weights, a target that is pure noise, and the distinct rows."""
    rng = np.random.default_rng(seed)
    n, blank = rng.choice([150, 500, 1500]), rng.choice([0, 0.3])
    X = pd.DataFrame(rng.normal(size=(n, rng.choice([1, 8])))).add_prefix("x")
    for j, count in enumerate(rng.choice([3, 12, 40, n // 3], rng.integers(1, 4))):
        X[f"c{j}"] = categories(rng.integers(count, size=n))
    X = X.mask((rng.random(X.shape) < blank) & (np.arange(X.shape[1]) > 0))
    y = rng.random(n) < rng.choice([0.1, 0.3, 0.5]) if seed % 2 else rng.normal(size=n)
    weights = rng.uniform(0.2, 3, n) if rng.random() < 0.5 else np.ones(n)
    rows = rng.permutation(np.arange(n).repeat(rng.choice([1, 3, rng.integers(1, 4)])))
    return X.iloc[rows], y[rows], weights[rows], np.bincount(rows, weights[rows])


def test_on_pure_noise_the_estimate_never_beats_the_constant():
    leads = []
    for seed in range(20):
        X, y, weights, distinct = noise_table(seed)
        kind = AutoELMClassifier if y.dtype == bool else AutoELMRegressor
        model = fast(kind, random_state=seed).fit(X, y, weights)
        n_held_out = min(1, 1000 / len(distinct) / 2 + (len(distinct) < 1000))
        n_held_out *= distinct.sum() ** 2 / np.square(distinct).sum()
        mean = np.average(y, weights=weights)
        spread = np.sqrt(np.average((y - mean) ** 2, weights=weights))
        constant = min(mean, 1 - mean) if y.dtype == bool else spread
        leads.append((constant - model.estimated_error_) / spread * np.sqrt(n_held_out))
    # In standard errors.
    assert max(leads) < 3
    assert np.mean(leads) < 2 / np.sqrt(len(leads))


def test_a_class_that_appears_only_in_the_last_rows(rng):
    X, time = rng.normal(size=(600, 2)), np.arange(600)
    for early in (np.where(X[:, 0] > 0, "a", "b"), "a"):
        y = np.where((time > 550) & (X[:, 1] > 0), "late", early)
        model = fast(AutoELMClassifier).fit(X, y, time=time)
        assert "late" in model.classes_
        # It is learned where it appears, and is half of the latest rows.
        late = model.predict_proba(X)[:, -1]
        assert late[X[:, 1] < -0.5].mean() < 0.05 < late[X[:, 1] > 0.5].mean()
        assert late.mean() < 0.5
        assert model.score(X[X[:, 1] < 0], y[X[:, 1] < 0]) > 0.9
        assert model.estimated_error_ >= np.mean(y[360:] == "late") - 1e-9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": np.ones(60)}, "groups has one group only"),
        ({"groups": np.arange(60) < 30, "sample_weight": np.arange(60) // 30}, "one group only"),
        ({"groups": "client"}, "groups is 'client', but X has no column of that name"),
        ({"time": "date"}, "time is 'date', but X has no column of that name"),
        ({"groups": np.arange(59)}, r"groups must name a column .* 60 rows; got shape \(59,\)"),
        ({"time": np.arange(61)}, r"time must name a column .* 60 rows; got shape \(61,\)"),
        ({"time": [*range(59), None]}, "time is blank in row 59"),
        ({"time": pd.to_datetime([None, *range(59)], unit="D")}, "time is blank in row 0"),
        ({"time": np.full(60, np.nan)}, "time must hold dates or numbers, but .* only blanks"),
        ({"time": "customer"}, "time must hold dates or numbers"),
        ({"time": np.ones(60)}, "time has one value only"),
        ({"time": np.append(np.inf, range(59))}, "In time: .*infinity"),
        ({"time": pd.Series(range(60), dtype="category")}, "declared categorical"),
        ({"sample_weight": "visit"}, "sample_weight must hold a value for each row"),
        ({"y_val": [1.0]}, "needs both X_val and y_val"),
        ({"X_val": customers(1, 0)[0], "y_val": [1.0]}, "In the validation set: .* 12 and 1"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        fast().fit(*customers(5, 0), **arguments)


def test_the_form_of_groups_and_time_does_not_matter():
    X, y = customers(6, 0)
    X, codes = X.drop(columns="customer"), np.arange(72) // 12
    dates = pd.to_datetime(codes, unit="D")
    for name, forms in {
        "groups": [codes.tolist(), pd.Series(codes + 10**18), codes[:, None], dates, codes / 7],
        "time": [codes.tolist(), pd.Series(dates), dates, dates.to_numpy(), list(dates.date)],
    }.items():
        expected = fast().fit(X, y, **{name: codes}).predict(X)
        for form in forms:
            assert_array_equal(fast().fit(X, y, **{name: form}).predict(X), expected)


@pytest.mark.parametrize(
    "groups", [np.arange(60) < 59, np.arange(60), categories(range(60)), [None, "a", "b"] * 20]
)
def test_odd_groups_work(groups):
    X, y = customers(5, 0)
    for table, given in [(X, groups), (X.assign(customer=groups), "customer")]:
        model = fast().fit(table, y, groups=given)
        assert "as whole groups" in model.summary()
        assert model.error(table, y) < 1.5 * y.std()


@pytest.mark.parametrize("name", ["groups", "time"])
def test_metadata_routing(name):
    X, y = customers(25, 0)
    X, values = X.drop(columns="customer"), {name: np.arange(300) // 12}
    expected = fast().fit(X, y, **values).predict(X)
    with sklearn.config_context(enable_metadata_routing=True):
        model = fast().set_fit_request(**{name: True})
        pipeline = make_pipeline(FunctionTransformer(), clone(model))
        assert_array_equal(pipeline.fit(X, y, **values).predict(X), expected)
        cv = GroupKFold(2) if name == "groups" else 2
        search = GridSearchCV(model, {"effort": ["fast"]}, cv=cv, error_score="raise")
        assert_array_equal(search.fit(X, y, **values).predict(X), expected)


def test_a_pipeline_routes_and_transforms_a_validation_set(rng):
    X, y = rng.normal(size=(300, 2)), rng.normal(size=300)
    y += X[:, 0]
    expected = fast().fit(-X[:200], y[:200], X_val=-X[200:], y_val=y[200:]).predict(-X)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = FunctionTransformer(np.negative), fast().set_fit_request(X_val=True, y_val=True)
        pipeline = make_pipeline(*steps, transform_input=["X_val"])
        pipeline.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:])
    assert_array_equal(pipeline.predict(X), expected)


def test_the_summary_suggests_time_and_groups_only_where_a_column_does(rng):
    X, y = customers(100, 0)
    for ids in (X["customer"], np.arange(1200) // 12):
        assert "pass groups='customer'" in fast().fit(X.assign(customer=ids), y).summary()
    assert "pass time='day'" in fast().fit(*days(200)).summary()
    plain = pd.DataFrame({"age": rng.integers(20, 80, 1200), "x": rng.normal(size=1200)})
    plain["town"] = categories(rng.integers(25, size=1200))
    summary = fast().fit(plain, plain["age"] + y).summary()
    assert "Note" not in summary
    assert "of 1,200 rows, at random" in summary
