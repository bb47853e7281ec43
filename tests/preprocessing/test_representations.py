"""Fit on one representation of a table and predict from another: the same answer, or a loud one."""

import datetime as dt
import io
import warnings
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import elmx
from elmx.preprocessing import TableEncoder

N_ROWS = 120
# Columns that every representation can carry, and those that some cannot.
PLAIN = ["amount", "count", "paid", "town", "postcode", "answer", "region", "day", "seen", "grade"]
FRAGILE = ["account", "local", "wait", "clock"]


@cache
def table(seed):
    rng = np.random.default_rng(seed)

    def pick(*values):
        return pd.Series(np.array(values, object)[rng.permutation(N_ROWS) % len(values)])

    def with_blanks(values):
        return pd.Series(values).mask(rng.random(N_ROWS) < 0.1)

    seconds = pd.to_timedelta(rng.integers(10**8, size=N_ROWS), "s")
    frame = pd.DataFrame(
        {
            "amount": with_blanks(rng.normal(1000, 900, N_ROWS).round(3)),
            "count": rng.integers(-5, 5000, N_ROWS),
            "paid": pick(True, False, None),
            "town": pick("Ash", "São Paulo, SP", "12 Elm", None),
            "postcode": pick("02134", "07030", "10001", "K1A0B1"),
            "answer": pick("TRUE", "FALSE", "unsure"),
            "region": pick("NA", "EU", "AS"),
            "day": with_blanks(pd.Timestamp("2020-01-01") + seconds.floor("D")),
            "seen": with_blanks(pd.Timestamp("2020-01-01") + seconds),
            "grade": pd.Categorical(pick("low", "mid", "top"), ["low", "mid", "top"], ordered=True),
            "account": pick(*(str(10**17 + n) for n in range(3))),
            "local": (pd.Timestamp("2020-01-01", tz="UTC") + seconds).tz_convert("Asia/Tokyo"),
            "wait": with_blanks(seconds // 1000).dt.round("s"),
            "clock": pick(*(dt.time(hour, 34, 5) for hour in range(24))),
        }
    )
    return frame, rng.normal(size=N_ROWS)


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def csv(frame):
    return io.BytesIO(frame.to_csv(index=False).encode())


def through_workbook(frame):
    # A workbook has no zones.
    zoned = frame.select_dtypes("datetimetz")
    frame, file = frame.assign(**{n: zoned[n].dt.tz_localize(None) for n in zoned}), io.BytesIO()
    frame.to_excel(file, index=False)
    return pd.read_excel(file)


def records(frame):
    return [dict(reversed(record.items())) for record in frame.to_dict("records")]


LOSSLESS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow types": lambda frame: arrow(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda frame: pl.from_arrow(arrow(frame)),
    "pyarrow": arrow,
    "record batch": lambda frame: arrow(frame).to_batches()[0],
    "parquet": lambda frame: pd.read_parquet(io.BytesIO(frame.to_parquet())),
    "csv as text": lambda frame: pd.read_csv(csv(frame), dtype=str, keep_default_na=False),
    "records": records,
}
# These guess the types anew for each piece.
GUESSED = {
    "pandas csv": lambda frame: pd.read_csv(csv(frame)),
    "polars csv": lambda frame: pl.read_csv(csv(frame), try_parse_dates=True),
    "pyarrow csv": lambda frame: pyarrow.csv.read_csv(csv(frame)),
    "xlsx": through_workbook,
}
FORMS = LOSSLESS | GUESSED


def pieces(frame, seed):
    """The whole, a slice, the rows of one postcode, and single rows."""
    rng = np.random.default_rng(seed)
    start = rng.integers(N_ROWS - 60)
    yield np.arange(N_ROWS)
    yield np.arange(start, start + 60)
    yield np.flatnonzero(frame["postcode"] == "02134")
    yield from rng.integers(N_ROWS, size=(3, 1))


def fitted(X, y):
    return make_pipeline(TableEncoder(), elmx.ELMRegressor(n_hidden=10, random_state=0)).fit(X, y)


@pytest.mark.filterwarnings("error::elmx.ColumnWarning")
@pytest.mark.parametrize(("seed", "trained_on"), list(enumerate(LOSSLESS)))
def test_what_loses_nothing_gives_the_same_with_no_warning(seed, trained_on):
    frame, y = table(seed)
    training = LOSSLESS[trained_on](frame)
    model = fitted(frame.to_dict("records") if trained_on == "records" else training, y)
    assert "".join(kind[0] for kind in model[0].column_kinds_.values()) == "nnbccccddccdnn"
    expected = model.predict(training)
    rng = np.random.default_rng(seed)
    for rows in pieces(frame, seed):
        for name in LOSSLESS if len(rows) == N_ROWS else rng.choice(list(LOSSLESS), 3, False):
            found = model.predict(LOSSLESS[name](frame.iloc[rows].reset_index(drop=True)))
            assert_allclose(found, expected[rows], atol=1e-9, err_msg=name)


@pytest.mark.filterwarnings("error::elmx.ColumnWarning")
@pytest.mark.parametrize(("seed", "form"), list(enumerate(GUESSED)))
def test_guessed_types_of_plain_columns_lose_nothing(seed, form):
    frame, y = table(seed)
    frame = frame[PLAIN]
    model = fitted(frame, y)
    expected = model.predict(frame)
    for rows in pieces(frame, seed):
        assert_allclose(model.predict(GUESSED[form](frame.iloc[rows])), expected[rows], atol=1e-9)


@pytest.mark.parametrize("column", FRAGILE)
@pytest.mark.parametrize(("seed", "form"), list(enumerate(GUESSED)))
def test_the_rest_is_the_same_or_loud(seed, form, column):
    frame, _ = table(seed)
    small = frame[["count", column]]
    for trained, given in [(FORMS["pandas"], FORMS[form]), (FORMS[form], FORMS["pandas"])]:
        encoder = TableEncoder().fit(trained(small))
        expected = encoder.transform(trained(small))
        for rows in pieces(frame, seed):
            with warnings.catch_warnings():
                warnings.simplefilter("error", elmx.ColumnWarning)
                try:
                    found = encoder.transform(given(small.iloc[rows]))
                except (elmx.ColumnWarning, ValueError) as loud:
                    assert repr(column) in str(loud)
                    continue
            assert_allclose(found, expected[rows], rtol=1e-12, atol=1e-6)


@pytest.mark.parametrize("form", ["pandas", "arrow types", "polars", "pyarrow"])
def test_long_and_short_frames_are_read_alike(form):
    """Arrow finds the distinct cells of a long column, and many numbers are copied together."""
    frame, y = table(0)
    frame = frame.assign(**{f"n{n}": frame["amount"] * n for n in range(8)})
    encoder = TableEncoder().fit(frame, y)
    long = FORMS[form](pd.concat([frame] * 70, ignore_index=True))
    assert_array_equal(encoder.transform(long), np.tile(encoder.transform(frame), (70, 1)))
