import copy
import dataclasses
import itertools
import re
import signal
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from scipy.stats import norm
from sklearn.datasets import load_digits, make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error

from elmx import AutoELMClassifier, AutoELMRegressor
from elmx._auto.members.newton import NewtonState


def raw_table(n, seed):
    """A frame of every kind of column, and a target with noise of 0.3."""
    rng = np.random.default_rng(seed)
    size, colour, shop = rng.normal(size=n), rng.integers(3, size=n), rng.integers(100, size=n)
    day = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(700, size=n), "D")
    blank, paid = rng.random((2, n)) < 0.2
    frame = pd.DataFrame(
        {
            "id": [f"{seed}-{i}x" for i in range(n)],
            "size": np.where(blank, np.nan, size),
            "colour": np.array(["red", "green", None])[colour],
            "shop": [f"shop {code}" for code in shop],
            "paid": paid,
            "day": day,
            "noise": rng.normal(size=n),
        }
    )
    mean = (
        np.where(blank, 2, 2 * np.sin(size)) + colour * paid + (day.day_of_week > 4) + np.cos(shop)
    )
    # Exact quantiles, so that no table is noisier than another by chance.
    return frame, mean + 0.3 * rng.permutation(norm.ppf((np.arange(n) + 0.5) / n))


@pytest.fixture(scope="module")
def fitted():
    return AutoELMRegressor(random_state=0).fit(*raw_table(1200, 0))


def test_a_raw_table(fitted):
    frame, y = raw_table(2000, 1)
    # A perfect model that missed only the weakest effect, the weekend's, would err by 0.54.
    assert root_mean_squared_error(y, fitted.predict(frame)) < 0.5
    as_polars = pl.DataFrame(
        {name: frame[name].to_numpy(na_value=None).tolist() for name in ["id", "colour", "shop"]}
    )
    as_polars = as_polars.with_columns(
        **{n: frame[n].to_numpy() for n in ["size", "paid", "day", "noise"]}
    )
    assert_array_equal(fitted.predict(as_polars.select(list(frame))), fitted.predict(frame))
    assert fitted.score(frame.assign(colour="mauve", shop="new"), y) > 0.6


def test_the_error_estimate_and_the_intervals(fitted):
    frame, y = raw_table(4000, 1)
    error = root_mean_squared_error(y, fitted.predict(frame))
    assert_allclose(fitted.estimated_error_, error, rtol=0.15)
    for coverage in (0.5, 0.9):
        lower, upper = fitted.predict_interval(frame, coverage).T
        assert_allclose(np.mean((lower <= y) & (y <= upper)), coverage, atol=0.05)
    with pytest.raises(ValueError, match="coverage must be a positive number below 1"):
        fitted.predict_interval(frame, 90)
    with pytest.raises(ValueError, match=r"support a coverage of at most 0\.999"):
        fitted.predict_interval(frame, 0.9999)


def test_intervals_widen_where_the_errors_do(rng):
    X = rng.uniform(1, 10, (6000, 1))
    y = X[:, 0] * (1 + 0.2 * rng.normal(size=6000))
    model = AutoELMRegressor(effort="fast", random_state=0).fit(X, y)
    widths = np.ptp(model.predict_interval([[3], [8]]), axis=1)
    assert_allclose(widths, 2 * 1.645 * 0.2 * np.array([3, 8]), rtol=0.25)


def test_importances_and_summary(fitted):
    shares = dict(zip(fitted.feature_names_in_, fitted.feature_importances_, strict=True))
    assert_allclose(sum(shares.values()), 1)
    assert max(shares, key=shares.get) == "size"
    assert shares["id"] == 0 <= shares["noise"] < 0.01 < shares["colour"]
    for words in ("ramp products", "Main columns: size", "Unused columns: id (identifier)"):
        assert words in fitted.summary()


def test_fitted_state_is_plain_data(fitted):
    def leaves(value):
        if dataclasses.is_dataclass(value) or value is fitted.encoder_:
            # These two only speed up reading, and are made anew when a file is loaded.
            state = value.__getstate__() or {}
            value = [v for k, v in state.items() if k not in ("matcher", "_record_reader")]
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, list | tuple):
            return {kind for item in value for kind in leaves(item)}
        return {type(value)}

    assert leaves(vars(fitted)) <= {np.ndarray, str, int, float, bool, type(None)}


def test_noise_does_not_flatter_the_estimate(rng):
    X, y = rng.normal(size=(500, 30)), rng.normal(size=500)
    assert AutoELMRegressor(random_state=0).fit(X, y).estimated_error_ > 0.97 * y.std()
    # Nor do copies of the rows, which would sit on both sides of a split.
    twice = AutoELMRegressor(random_state=0).fit(np.vstack([X, X]), np.append(y, y))
    assert twice.estimated_error_ > 0.97 * y.std()


def test_rows_that_repeat_by_nature_are_not_merged(rng):
    X = rng.integers(2, size=(300, 3))
    model = AutoELMClassifier(random_state=0).fit(X, X.sum(axis=1) % 2)
    assert model.score(X, X.sum(axis=1) % 2) == 1
    assert model.estimated_error_ == 0


def test_probabilities_are_calibrated(rng):
    X = rng.normal(size=(6000, 4))
    chances = expit(2 * X[:, 0] * X[:, 1] + X[:, 2])
    model = AutoELMClassifier(effort="fast", random_state=0)
    model.fit(X[:3000], rng.random(3000) < chances[:3000])
    predicted, truth = model.predict_proba(X[3000:])[:, 1], chances[3000:]
    for rows in np.array_split(np.argsort(predicted), 8):
        assert_allclose(predicted[rows].mean(), truth[rows].mean(), atol=0.05)


def test_many_classes():
    X, y = load_digits(return_X_y=True)
    model = AutoELMClassifier(random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.97
    assert_allclose(model.predict_proba(X[1::2]).max(axis=1).mean(), 0.985, atol=0.015)


@pytest.mark.parametrize("effort", ["fast", "balanced", "best"])
def test_each_effort_beats_boosting_on_a_smooth_target(effort):
    X, y = make_friedman1(1500, noise=0.5, random_state=0)
    auto, trees = AutoELMRegressor(effort=effort, random_state=0), HistGradientBoostingRegressor()
    ours, theirs = (m.fit(X[:500], y[:500]).score(X[500:], y[500:]) for m in (auto, trees))
    assert 1 - ours < 0.5 * (1 - theirs)


def test_several_targets_on_different_scales(rng):
    X = rng.normal(size=(600, 3))
    Y = (np.sin(X[:, :2]) + 0.1 * rng.normal(size=(600, 2))) * [1e-3, 1e3]
    model = AutoELMRegressor(random_state=0).fit(X[:300], Y[:300])
    intervals = model.predict_interval(X[300:])
    assert model.score(X[300:], Y[300:]) > 0.95
    assert_allclose(
        intervals.mean(axis=2) / [1e-3, 1e3], model.predict(X[300:]) / [1e-3, 1e3], atol=0.05
    )
    assert_allclose(np.ptp(intervals[0], axis=1), [3.3e-4, 330], rtol=0.25)


def test_far_more_columns_than_rows(rng):
    X = rng.normal(size=(400, 1200))
    y = 2 * X[:, 5] + np.abs(X[:, 900]) + 0.1 * rng.normal(size=400)
    model = AutoELMRegressor(effort="fast", random_state=0).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.75
    assert model.feature_importances_.argmax() == 5


def test_a_time_limit_that_has_passed_still_gives_a_model():
    frame, y = raw_table(1200, 0)
    model = AutoELMRegressor(time_limit=1e-9, random_state=0).fit(frame, y)
    assert [record.description for record in model._model.records] == ["ramp products"]
    assert model.score(*raw_table(500, 1)) > 0.3


def test_importances_of_a_wide_table_whose_slopes_carry_on(rng):
    X = rng.normal(size=(1500, 300))
    y = X[:, :40].sum(axis=1) + 3 * X[:, 7] + rng.normal(size=1500)
    model = AutoELMRegressor(effort="fast", random_state=0).fit(X, y)
    far = np.eye(300)[[7]] * [[10], [20]]
    assert_allclose(np.diff(model.predict(far)), 40, rtol=0.2)
    assert model.feature_importances_.argmax() == 7


def test_past_the_time_limit_a_wide_table_gets_one_fold_and_its_importances(rng):
    X = rng.normal(size=(100, 3000))
    model = AutoELMRegressor(time_limit=1e-9, random_state=0).fit(X, X[:, 2000:].sum(axis=1))
    assert model._model.records[0].n_layers == 1
    assert_allclose(model.feature_importances_.sum(), float(np.ptp(model.predict(X)) > 0))


def test_the_progress_bar(capsys):
    frame, y = raw_table(100, 0)
    AutoELMRegressor(effort="fast").fit(frame, y)
    assert capsys.readouterr().err == ""
    AutoELMRegressor(effort="fast", verbose=1).fit(frame, y)
    assert "100%" in capsys.readouterr().err
    model = AutoELMRegressor(effort="fast", verbose=1, random_state=0).fit(frame, y)
    shown = re.findall(r"held-out loss ([\d.]+)", capsys.readouterr().err)
    assert_allclose(float(shown[-1]), model.estimated_error_, rtol=0.1)


@pytest.mark.usefixtures("ctrl_c_interrupts")
@pytest.mark.parametrize("n_jobs", [2, 8])
def test_ctrl_c_ends_the_threads_and_leaves_the_earlier_fit(fitted, monkeypatch, n_jobs):
    model, calls, alpha = copy.copy(fitted), itertools.count(), NewtonState.alpha

    def press(state):
        if next(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return alpha(state)

    monkeypatch.setattr(NewtonState, "alpha", press)
    frame, y = raw_table(300, 1)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(effort="fast", n_jobs=n_jobs).fit(frame[["size", "shop"]], -y)
    assert "elmx" not in [thread.name for thread in threading.enumerate()]
    assert_array_equal(model.predict(frame), fitted.predict(frame))


def test_a_global_preference_for_frames_changes_nothing(fitted):
    frame, y = raw_table(100, 1)
    with sklearn.config_context(transform_output="pandas"):
        assert AutoELMRegressor(effort="fast", random_state=0).fit(frame, y).score(frame, y) > 0.5


def test_time_by_phase(rng, capsys):
    X = rng.normal(size=(100, 2))
    AutoELMRegressor(effort="fast", verbose=2).fit(X, X[:, 0])
    *phases, (total, _) = re.findall(r"(\d+\.\d{3}) s +\d+%  (.+)", capsys.readouterr().err)
    assert {"reading the table", "ramp products", "blending"} <= {name for _, name in phases}
    assert sum(float(seconds) for seconds, _ in phases) == pytest.approx(float(total), abs=0.02)
