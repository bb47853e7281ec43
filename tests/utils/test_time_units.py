"""Estimators that take dates and durations as counts hold them to the unit of fit."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import elmx
from elmx.preprocessing import TableEncoder

DAYS = pd.date_range("2020-01-01", periods=80, unit="ns")
FRAME, Y = pd.DataFrame({"day": DAYS}), np.sin(np.arange(80) / 20)


def fitted(X=FRAME, y=Y):
    return elmx.ELMRegressor(n_hidden=10, random_state=0).fit(X, y)


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame.astype("M8[us]"),
        lambda frame: frame.astype("M8[s]"),
        lambda frame: frame.astype("timestamp[ms][pyarrow]"),
        lambda frame: pl.from_pandas(frame).cast(pl.Date),
        pa.Table.from_pandas,
    ],
)
def test_another_unit_gives_the_same_result(form, tmp_path):
    elmx.save(fitted(), tmp_path / "m")
    assert_allclose(elmx.load(tmp_path / "m").predict(form(FRAME)), fitted().predict(FRAME))


def test_arrays_of_durations():
    X = np.arange(80).astype("m8[h]")[:, None]
    assert_allclose(fitted(X).predict(X.astype("m8[ms]")), fitted(X).predict(X))


@pytest.mark.parametrize("day", [DAYS.tz_localize("Asia/Tokyo"), np.arange(80)])
def test_a_zone_or_a_plain_number_is_loud(day):
    with pytest.warns(elmx.ColumnWarning, match="'day' held dates with no zone in fit"):
        fitted().predict(FRAME.assign(day=day))


def test_nat_is_a_blank():
    with pytest.raises(ValueError, match="Input X contains NaN"):
        fitted().predict(FRAME.mask(DAYS[3] == FRAME))


@pytest.mark.parametrize(
    "model", [elmx.ELMRegressor(), elmx.ELMClassifier(), elmx.AutoELMRegressor(), TableEncoder()]
)
@pytest.mark.parametrize("form", [pd.Series, np.asarray, pl.Series])
def test_nat_in_the_target(model, form):
    y = np.arange(80).astype("m8[ms]")
    y[7] = np.timedelta64("NaT", "ms")
    with pytest.raises(ValueError, match="y contains NaT, in row 7"):
        model.fit(Y[:, None], form(y))


def test_a_later_target_is_counted_in_the_first_unit():
    X, y = Y[:, None], np.arange(80).astype("m8[s]")
    same, other = (fitted(X, y).partial_fit(X, later) for later in (y, y.astype("m8[ms]")))
    assert_allclose(other.predict(X), same.predict(X))


def test_a_target_is_scored_in_the_first_unit():
    X, y = Y[:, None], np.arange(80).astype("m8[s]")
    model = fitted(X, y)
    assert model.score(X, y.astype("m8[ms]")) == pytest.approx(model.score(X, np.arange(80)))


@pytest.mark.parametrize("as_target", [pd.Series, pd.DataFrame, pd.Index])
def test_a_target_of_times_in_a_zone_keeps_its_unit(as_target):
    times = DAYS.tz_localize("Asia/Tokyo")
    model = fitted(Y[:, None], as_target(times.as_unit("us")))
    assert_allclose(
        model.predict(Y[:, None]).ravel(), fitted(Y[:, None], times.asi8 / 1000).predict(Y[:, None])
    )
    scores = [model.score(Y[:, None], as_target(times.as_unit(unit))) for unit in ("us", "s")]
    assert scores[0] == scores[1] > 0
