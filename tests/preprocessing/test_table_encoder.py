import datetime as dt
import io
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import elmx
from elmx import ColumnWarning, ELMRegressor
from elmx.preprocessing import TableEncoder

CSV = """size,colour,paid,day,nothing
1.5,red,true,2024-01-01,
,blue,false,2024-01-03,
4.5,,,,
2,red,true,2024-01-02,
"""
KINDS = ["numeric", "categorical", "boolean", "date", "empty"]
EXPECTED = {
    "size": [1.5, 2, 4.5, 2],
    "size_blank": [0, 1, 0, 0],
    "colour_blank": [0, 0, 1, 0],
    "colour=blue": [0, 1, 0, 0],
    "colour=red": [1, 0, 0, 1],
    "paid": [1, 0, 1, 1],
    "paid_blank": [0, 0, 1, 0],
    "day": [19723, 19725, 19724, 19724],
    "day_blank": [0, 0, 1, 0],
}
FORMS = {
    "pandas": lambda: pd.read_csv(io.StringIO(CSV)),
    "pandas text": lambda: pd.read_csv(io.StringIO(CSV), dtype=str, keep_default_na=False),
    "pandas typed": lambda: pd.read_csv(
        io.StringIO(CSV), parse_dates=["day"], dtype={"colour": "category"}
    ).convert_dtypes(),
    "polars": lambda: pl.read_csv(io.StringIO(CSV)),
    "polars typed": lambda: pl.read_csv(
        io.StringIO(CSV), try_parse_dates=True, schema_overrides={"colour": pl.Categorical}
    ),
}


@parametrize_with_checks([TableEncoder()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("fitted_on", FORMS)
def test_every_form_of_a_table_gives_the_same_numbers(fitted_on):
    encoder = TableEncoder().fit(FORMS[fitted_on]())
    assert list(encoder.column_kinds_.values()) == KINDS
    assert list(encoder.get_feature_names_out()) == list(EXPECTED)
    assert list(encoder.source_columns_) == [0, 0, 1, 1, 1, 2, 2, 3, 3]
    assert encoder.categories_ == {"colour": ("", "blue", "red")}
    for form in FORMS.values():
        assert_array_equal(encoder.transform(form()).T, list(EXPECTED.values()))


@pytest.mark.parametrize("form", [list, np.array, lambda rows: np.array(rows, object)])
def test_arrays_and_lists(form):
    rows = [line.split(",") for line in CSV.splitlines()[1:]]
    assert_array_equal(TableEncoder().fit_transform(form(rows)).T, list(EXPECTED.values()))


@pytest.mark.parametrize(
    ("cells", "kind", "first_output"),
    [
        (["1", "?", " 3 ", "NA"], "numeric", [1, 2, 3, 2]),
        ([Decimal("1.5"), None, Decimal(2), Decimal(1)], "numeric", [1.5, 1.5, 2, 1]),
        ([dt.timedelta(minutes=m) for m in range(4)], "numeric", [0, 60, 120, 180]),
        ([dt.time(0, m) for m in range(4)], "numeric", [0, 60, 120, 180]),
        ([dt.date(1970, 1, d) for d in range(1, 5)], "date", [0, 1, 2, 3]),
        (["1970-01-01T18:00+06:00"] * 4, "date", [0.75] * 4),
        (pd.to_datetime(["1970-01-01T18:00+06:00"] * 4), "date", [0.75] * 4),
        (pd.period_range("1970", periods=4, freq="M"), "date", [0, 31, 59, 90]),
        (["01234", "99501", "01234", "10001"], "categorical", [1, 0, 1, 0]),
        (["NA", "EU", "EU", 3], "categorical", [0, 0, 0, 1]),
        (pd.Categorical([1, 2, 1, 2]), "categorical", [1, 0, 1, 0]),
    ],
)
def test_inferred_kinds(cells, kind, first_output):
    encoder = TableEncoder()
    assert_allclose(encoder.fit_transform(pd.DataFrame({"a": cells}))[:, 0], first_output)
    assert encoder.column_kinds_ == {"a": kind}


def test_objects_after_many_blanks_keep_their_types():
    times = [None] * 200 + [dt.date(1970, 1, 2), dt.datetime(1970, 1, 2, 18)]
    frame = pd.DataFrame({"a": pd.Series(times, dtype=object)})
    assert_array_equal(TableEncoder().fit_transform(frame)[-2:, 0], [1, 1.75])


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="needs a later Polars")
def test_integers_of_128_bits():
    frame = pl.DataFrame({"a": pl.Series([3, None, 2**100], dtype=pl.Int128)})
    assert_array_equal(TableEncoder().fit_transform(frame)[::2, 0], [3, 2.0**100])


@pytest.mark.parametrize("n_chunks", [1, 2])
def test_arrow_views_of_text(n_chunks):
    def view(*cells):
        return pa.array(cells, pa.string_view())

    codes = pa.array([0, 1, None] * 100, pa.uint32())
    chunks = [pa.DictionaryArray.from_arrays(codes, view("u", f"v{n}", "w")) for n in range(2)]
    table = pa.table({"a": pa.chunked_array(chunks[:n_chunks]), "b": view(*"xyz" * 100 * n_chunks)})
    expected = {"a": ("", "u", "v0", "v1")[: 2 + n_chunks], "b": ("x", "y", "z")}
    assert TableEncoder().fit(table).categories_ == expected


def test_a_stray_word_among_many_numbers_is_a_blank():
    with pytest.warns(ColumnWarning, match="'unknown' cannot be read as one"):
        encoder = TableEncoder().fit([[str(number)] for number in range(101)] + [["unknown"]])
    assert_array_equal(encoder.transform([["7.5"], ["unknown"]]), [[7.5, 0], [50, 1]])
    with pytest.raises(ValueError, match="now holds 'seven'"):
        encoder.transform([["seven"]])


BERLIN = pd.date_range("2024-03-29 08:00", periods=5, freq="D", tz="Europe/Berlin")
ZONED = {
    "pandas": lambda times: pd.DataFrame({"t": times}),
    "polars": lambda times: pl.from_pandas(pd.DataFrame({"t": times})),
    "objects": lambda times: [{"t": time} for time in times.to_pydatetime()],
    "text": lambda times: [{"t": time.isoformat()} for time in times],
    "unix": lambda times: [{"t": f"{time:%a %b %d %H:%M:%S %z %Y}"} for time in times],
}


@pytest.mark.parametrize("trained_on", ZONED)
def test_a_time_with_a_zone_keeps_its_hour_when_the_clocks_change(trained_on, tmp_path):
    elmx.save(TableEncoder().fit(ZONED[trained_on](BERLIN[:2])), tmp_path / "m")
    encoder = elmx.load(tmp_path / "m")
    for form in ZONED.values():
        assert_allclose(encoder.transform(form(BERLIN))[:, 0], 19811 + np.arange(5) + 8 / 24)
        in_utc = encoder.transform(form(BERLIN.tz_convert("UTC")))[:, 0] % 1 * 24
        # Offsets alone do not tell when the clocks change.
        assert_allclose(in_utc, 8 if trained_on in ("pandas", "polars") else [8, 8, 7, 7, 7])


def test_a_common_value_among_identifiers_is_a_category():
    def users(start):
        cells = [f"u{n}" if n % 25 else "guest" for n in range(start, start + 500)]
        return pd.DataFrame({"user": cells})

    encoder = TableEncoder().fit(users(0))
    assert encoder.categories_ == {"user": ("guest",)}
    with warnings.catch_warnings(action="error"):
        assert_array_equal(encoder.transform(users(500)), users(500) == "guest")


def test_dates_give_their_place_in_the_week():
    frame = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=30)})
    encoded = TableEncoder().set_output(transform="pandas").fit_transform(frame)
    assert list(encoded) == ["t", "t_week_sin", "t_week_cos"]
    assert len(encoded.iloc[:, 1:].drop_duplicates()) == 7
    assert_array_equal(encoded.iloc[7:, 1:], encoded.iloc[:-7, 1:])


@pytest.mark.parametrize("declared", [["code"], [1], [False, True], np.array([1])])
def test_declared_categories_survive_a_blank_that_makes_them_floats(declared):
    frame = pd.DataFrame({"x": [0, 0, 0], "code": [7, 8, 7]})
    encoder = TableEncoder(categorical_features=declared).fit(frame)
    new = pd.DataFrame({"x": [0, 0, np.nan], "code": [8.0, np.nan, 9.0]})
    assert_array_equal(encoder.transform(new), [[0, 0, 1], [0, 0, 0], [0, 0, 0]])


def many_categories(rng, n=4000):
    codes = rng.integers(800, size=n)
    frame = pd.DataFrame({"id": [f"row{i}" for i in range(n)], "shop": [f"s{c}" for c in codes]})
    return frame, rng.normal(size=800)[codes]


def test_thousands_of_values_give_a_few_useful_outputs(rng):
    frame, y = many_categories(rng)
    model = make_pipeline(TableEncoder(random_state=0), ELMRegressor(n_hidden=100, random_state=0))
    assert model.fit(frame[:3000], y[:3000]).score(frame[3000:], y[3000:]) > 0.7
    assert model[0].column_kinds_ == {"id": "identifier", "shop": "categorical"}
    assert len(model[0].source_columns_) <= 34
    unseen = model[0].transform(pd.DataFrame({"id": ["new"], "shop": ["new"]}))[0]
    assert not unseen[:-1].any()
    assert_allclose(unseen[-1], y[:3000].mean())


@pytest.mark.parametrize("as_target", [np.asarray, lambda y: np.where(y > 0, "yes", "no")])
def test_no_training_row_sees_its_own_target(rng, as_target):
    frame, noise = many_categories(rng)[0], rng.normal(size=4000)
    encoder = TableEncoder(random_state=0)
    assert (
        abs(np.corrcoef(encoder.fit_transform(frame, as_target(noise))[:, -1], noise)[0, 1]) < 0.06
    )
    assert np.corrcoef(encoder.transform(frame)[:, -1], noise)[0, 1] > 0.25


def test_rows_of_weight_zero_are_ignored():
    frame = pd.DataFrame({"x": [1, 3, np.nan, 99], "c": list("aabc")})
    encoder = TableEncoder().fit(frame, sample_weight=[1, 1, 0, 0])
    assert_array_equal(encoder.transform(frame), [[1, 1], [3, 1], [2, 0], [99, 0]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": "big"}, "'size' held numbers in fit, but now holds 'big'"),
        ({"size": np.inf}, "infinity, in column 'size'"),
        ({"day": 3}, "'day' held dates in fit, but now holds numbers"),
        ({"day": "soon"}, "'day' held dates in fit, but now holds 'soon'"),
        ({"extra": 1}, "unseen at fit time"),
    ],
)
def test_bad_rows_name_their_column(change, message):
    frame = FORMS["pandas"]()
    with pytest.raises(ValueError, match=message):
        TableEncoder().fit(frame).transform(frame.assign(**change))


@pytest.mark.parametrize(
    ("settings", "X", "error", "message"),
    [
        ({"categorical_features": "all"}, [[1]], ValueError, 'must be "auto" or a list'),
        ({"categorical_features": ["b"]}, [[1]], ValueError, "has 'b', which is neither"),
        ({"categorical_features": [True, False]}, [[1]], ValueError, "2 booleans, but X has 1"),
        ({"max_categories": 0}, [[1]], ValueError, "max_categories must be an integer"),
        ({}, pd.DataFrame({"a": [[1], [2]]}), TypeError, "'a' holds lists"),
        ({}, pl.DataFrame({"a": [[1], [2]]}), TypeError, "'a' holds lists"),
        ({}, pl.LazyFrame({"a": [1]}), TypeError, "collect"),
        ({}, pd.DataFrame({"a": []}), ValueError, "at least one row"),
        ({}, sparse.eye_array(3), TypeError, "dense data is required"),
    ],
)
def test_bad_fits_name_the_cause(settings, X, error, message):
    with pytest.raises(error, match=message):
        TableEncoder(**settings).fit(X)


@pytest.mark.parametrize(
    ("values", "blank"),
    [
        ([1, 2, 4, -999], np.nan),
        (["a", "b", "a", "hidden"], None),
        (np.arange(4).astype("M8[D]"), np.datetime64("NaT", "D")),
    ],
)
def test_a_masked_cell_is_a_blank(values, blank):
    masked = np.ma.masked_array(values, [0, 0, 0, 1])[:, None]
    written = np.array([*values[:3], blank])[:, None]
    assert_array_equal(TableEncoder().fit_transform(masked), TableEncoder().fit_transform(written))


DAYS = pd.date_range("2024-01-13", periods=100)


@pytest.mark.parametrize(
    ("cells", "example"),
    [
        ([*np.linspace(0, 1, 100), *"qwerty"], "q"),
        ([f"{n % 40} {'kg' if n % 3 else 'lb'}" for n in range(120)], "0 lb"),
        ([*DAYS.strftime("%Y-%m-%d"), "soon"], "soon"),
    ],
)
def test_quantities_read_as_text_get_a_warning(cells, example):
    frame = pd.DataFrame({"amount": cells})
    with pytest.warns(UserWarning, match=f"'amount' seems to hold numbers or dates.*'{example}'"):
        TableEncoder().fit(frame)


@pytest.mark.filterwarnings("error")
def test_codes_and_declared_categories_get_no_warning():
    amounts = [f"{mass} kg" for mass in range(50)] * 2
    frame = pd.DataFrame(
        {
            "order": [f"A{number}" for number in range(100)],
            "postcode": [f"{number:05}" for number in range(9950, 10050)],
            "size": ["1 kg", "2 kg"] * 50,
            "typed": pd.Categorical(amounts),
            "listed": amounts,
        }
    )
    kinds = TableEncoder(categorical_features=["listed"]).fit(frame).column_kinds_
    assert list(kinds.values()) == ["identifier"] * 2 + ["categorical"] * 3
