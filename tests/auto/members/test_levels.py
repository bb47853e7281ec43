"""Forecasts for series whose levels move, up to the latest rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import elmx
from tests.auto.tables import categories, fast
from tests.export.runtime import assert_agrees


def panel(n_days, n_shops):
    day, shop = np.divmod(np.arange(n_days * n_shops), n_shops)
    dates = pd.Timestamp("2022-01-03") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"day": dates, "shop": categories(shop)}), day, shop


def forecast(X, y, is_past):
    model = fast().fit(X[is_past], y[is_past], time="day")
    return model, model.predict(X[~is_past])


@pytest.mark.parametrize("days_before_the_end", [15, 70, 150])
def test_a_jump_in_level(rng, days_before_the_end):
    X, day, shop = panel(560, 4)
    mean = 5.0 * shop + 8 * (day % 7 > 4) + 40 * (day >= 500 - days_before_the_end)
    _, predicted = forecast(X, mean + 3 * rng.normal(size=len(X)), day < 500)
    assert np.abs(predicted - mean[day >= 500]).mean() < 2.5


def test_a_rise_of_the_market_does_not_stretch_the_small_series(rng):
    X, day, shop = panel(230, 12)
    mean = np.geomspace(30, 5000, 12)[shop] * np.where(day < 170, 1, 1.3)
    model, predicted = forecast(X, rng.poisson(mean), day < 200)
    assert_allclose(predicted, mean[day >= 200], rtol=0.15)
    assert model.error_name_ == "root mean squared error"
    errors = predicted - mean[day >= 200]
    assert_allclose(model.error(X[day >= 200], mean[day >= 200]), np.sqrt(np.mean(errors**2)))


def test_a_shop_that_opens_in_the_latest_rows(rng):
    X, day, shop = panel(330, 10)
    mean = 20.0 * shop + 10 * (day % 7 > 4) - 60
    is_past = (day < 300) & ((shop < 9) | (day > 270))
    model, _ = forecast(X, mean + 2 * rng.normal(size=len(X)), is_past)
    later = (day >= 300) & (shop == 9)
    assert_allclose(model.predict(X[later]), mean[later], atol=4)


def test_an_effect_that_begins_in_the_latest_rows(rng):
    X, day, _ = panel(330, 10)
    X["coupon"] = (day > 245) & (rng.random(len(X)) < 0.3)
    _, predicted = forecast(X, 20.0 * X["coupon"] + 2 * rng.normal(size=len(X)), day < 300)
    has_coupon = X["coupon"][day >= 300]
    assert_allclose(predicted[has_coupon].mean() - predicted[~has_coupon].mean(), 20, rtol=0.12)


def test_random_walks_are_forecast_by_their_last_level(rng):
    X, day, _ = panel(400, 15)
    levels = rng.normal(size=(400, 15)).cumsum(axis=0)
    _, predicted = forecast(X, levels.ravel(), day < 300)
    assert np.abs(predicted.reshape(100, 15) - levels[299]).mean() < 1.5


def test_a_falling_count_stops_at_zero(rng):
    X, day, _ = panel(700, 1)
    model, predicted = forecast(X, rng.poisson(np.maximum(100 - 0.2 * day, 0.5)), day < 450)
    lower, upper = model.predict_interval(X[day >= 450]).T
    assert ((lower >= 0) & (lower <= predicted) & (predicted <= upper)).all()
    assert predicted[100:].max() < 8


def test_paydays_and_the_ends_of_months(rng):
    X, day, _ = panel(900, 1)
    mean = 20.0 * (X["day"].dt.day == 15) + 30 * X["day"].dt.is_month_end
    _, predicted = forecast(X, mean + rng.normal(size=900), day < 700)
    assert_allclose(predicted, mean[day >= 700], atol=3)


def test_seasons_of_each_series_are_saved_exported_and_explained(rng, tmp_path):
    X, day, shop = panel(1100, 4)
    mean = 8 * np.sin(2 * np.pi * day / 365.25 + 1.5 * shop) + 20 * (day > 750)
    model, predicted = forecast(X, mean + rng.normal(size=len(X)), day < 900)
    later = X[day >= 900]
    assert np.abs(predicted - mean[day >= 900]).mean() < 2
    assert "in 2 windows" in model.summary()
    elmx.save(model, tmp_path / "model")
    assert_allclose(elmx.load(tmp_path / "model").predict(later), predicted)
    assert_agrees(model, X[::7], 1e-3)
    reasons = model.explain(later[:3])
    assert_allclose(reasons.values.sum(axis=1) + reasons.base_values, predicted[:3])


def test_opening_hours_hold_in_a_month_of_another_length(rng):
    times = pd.date_range("2022-01-01", "2022-05-01", freq="h")
    mean = 100.0 * ((times.hour >= 8) & (times.hour < 17) & (times.day_of_week < 5))
    is_past = times < "2022-03-20"
    _, predicted = forecast(pd.DataFrame({"day": times}), rng.normal(mean, 5), is_past)
    assert np.sqrt(np.mean((predicted - mean[~is_past]) ** 2)) < 2.5


@pytest.mark.parametrize("n_shops", [1, 10])
def test_a_lag_is_preferred_to_the_last_level(rng, n_shops):
    X, day, _ = panel(400, n_shops)
    prices = 100 * np.exp(rng.normal(0.002, 0.01, (401, n_shops)).cumsum(axis=0))
    X["lag"], y = prices[:-1].ravel(), prices[1:].ravel()
    _, predicted = forecast(X, y, day < 320)
    assert np.abs(predicted / y[day >= 320] - 1).mean() < 0.011


def test_a_products_age_is_preferred_to_its_last_level(rng):
    X, day, shop = panel(120, 60)
    X["age"] = age = day - rng.integers(-20, 115, 60)[shop]
    mean, is_sold = 60 * np.exp(-age.clip(0) / 10), (age >= 0) & (age < 40)
    X, mean, is_past = X[is_sold], mean[is_sold], day[is_sold] < 100
    _, predicted = forecast(X, rng.poisson(mean), is_past)
    assert np.abs(predicted / mean[~is_past] - 1).mean() < 0.1


def test_a_growing_cause_is_preferred_to_a_trend(rng):
    X, day, _ = panel(180, 1)
    X["ads"] = (20 + 0.5 * day) * rng.lognormal(0, 0.2, 180)
    _, predicted = forecast(X, rng.normal(200 + 4 * X["ads"], 8), day < 140)
    assert_allclose(predicted, 200 + 4 * X["ads"][140:], atol=20)
