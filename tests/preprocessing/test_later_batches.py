"""A batch that is typed or written unlike the training table is matched, or is loud."""

import io
import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import elmx
from elmx import ColumnWarning
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._typed_columns import ColumnReader, fit_columns

pytestmark = pytest.mark.filterwarnings("error::elmx.ColumnWarning")
TIMES = pd.date_range("2024-01-13 09:00", periods=30, freq="7h")
PERCENTS = [f"{n}%" for n in range(5, 60)]
LONG = [str(10**17 + n) for n in range(3)]


def column(cells):
    return pd.DataFrame({"a": cells})


def fitted(cells, **settings):
    return TableEncoder(**settings).fit(column(cells))


@pytest.mark.parametrize(
    ("trained", "given", "meant"),
    [
        (["02134", "07030", "K1A0B1"], [2134, 7030], ["02134", "07030"]),
        (["02134", "07030", None], [2134.0, np.nan], ["02134", None]),
        (["02134", "07030"], ["2134", "7030.0"], ["02134", "07030"]),
        (["TRUE", "FALSE", "unsure"], [True, False], ["TRUE", "FALSE"]),
        (["1", "0", "unsure"], [True, False], ["1", "0"]),
        (pd.Categorical([True, False]), [1, 0], [True, False]),
        (["yes", "no"], ["Yes", " NO "], ["yes", "no"]),
        (["Zürich", "San José"], ["Zu\u0308rich", "San\u00a0José"], ["Zürich", "San José"]),
        (["1.50", "2.25", "big"], [1.5, 2.25], ["1.50", "2.25"]),
        (["12E3", "AB1", "AB2"], [12000.0], ["12E3"]),
        (LONG, [10**17 + 1], LONG[1:2]),
        (LONG, pd.array([10**17 + 1, None], "Int64"), [LONG[1], None]),
        (["2024-01-31", "never", "soon"], pd.to_datetime(["2024-01-31"]), ["2024-01-31"]),
        (
            pd.Categorical(TIMES.tz_localize("Asia/Tokyo")),
            ["2024-01-13T00:00Z"],
            TIMES[:1].tz_localize("Asia/Tokyo"),
        ),
        (["NA", "EU"], [None], ["NA"]),
        (["EU", None], ["#N/A"], [None]),
        ([1.5, 2000.0], ["$1,200.50", "2,5", r"\N"], [1200.5, 2.5, None]),
        (["1.234,5", "2,5"], ["1.234"], [1234]),
        (["31/01/2024", "15/02/2024"], ["01/02/2024"], ["2024-02-01"]),
        (PERCENTS, [0.12], ["12%"]),
        (["1h 30m", "45 min"], ["2 hrs", "20s"], ["02:00:00", "00:00:20"]),
        ([f"{n} min" for n in range(9)], ["1h 30m", "2 hours"], [90, 120]),
        (["950", "12k", "3M"], ["1.5 million"], [1_500_000]),
        (TIMES, [20240131, 20240201], ["2024-01-31", "2024-02-01"]),
        (TIMES.tz_localize("Asia/Tokyo"), ["2024-01-13T00:00Z"], ["2024-01-13T09:00+09:00"]),
        (pd.to_timedelta([1, 2], "h"), ["01:30:00", "PT2H"], pd.to_timedelta([90, 120], "min")),
        (pd.period_range("2024-01", periods=3, freq="M"), ["2024-02"], ["2024-02-01"]),
    ],
)
def test_the_same_value_matches_whatever_carries_it(trained, given, meant):
    encoder = fitted(trained)
    expected = encoder.transform(column(meant))
    assert_array_equal(encoder.transform(column(given)), expected)
    assert_array_equal(encoder.transform(column(given).to_dict("records")), expected)


@pytest.mark.parametrize(
    ("trained", "given", "topic", "message"),
    [
        (TIMES.tz_localize("Asia/Tokyo"), TIMES, "zone", r"2024-01-13.*no time zone.*Asia/Tokyo"),
        (TIMES, TIMES.tz_localize("Asia/Tokyo"), "zone", "has a time zone.*clock time alone"),
        (["2024-01-13T09:00+09:00"], ["2024-01-13 09:00"], "zone", "no time zone"),
        (TIMES, ["13/4/52"], "century", "'13/4/52'.*years in full"),
        (PERCENTS, [12], "unit", "12, which has no % sign"),
        (PERCENTS, ["0.5"], "unit", "'0.5', which has no % sign"),
        ([0.1, 0.5], ["12%"], "unit", "read as a fraction"),
        (pd.to_timedelta([1, 2], "h"), [3600], "unit", "plain number.*seconds"),
        ([1, 2], pd.to_timedelta([1], "h"), "unit", "read as seconds"),
        ([True, False], [7], "unit", "neither true nor false"),
        ([f"{n} kg" for n in range(9)], ["3 lb"], "stray", "'3 lb'.*read as a blank"),
        ([1.5, 2.5], ["1,234"], "notation", "two meanings.*1234"),
        (["31/01/2024"], ["01/31/2024", "01/02/2024"], "notation", "day or the month"),
        (["007", "7", "x", "y"], [7], "category", "'007' or '7'"),
        (LONG, [1e17], "category", "Pass it as text"),
        (LONG, [2e17], "category", "lost a code's last digits"),
        (["red", "blue"], [0], "category", "categories in training were text"),
    ],
)
def test_what_cannot_mean_the_same_is_loud_even_in_one_record(trained, given, topic, message):
    encoder = fitted(trained)
    for batch in column(given), column(given[:2]).to_dict("records"):
        with pytest.warns(ColumnWarning, match=f"^Column 'a' .*{message}") as caught:
            encoder.transform(batch)
        assert [(w.message.column, w.message.topic) for w in caught] == [("a", topic)]


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        (TIMES, ["01/02/2024"], "day or the month first"),
        ([100.0, 900.0], ["12%"], "now holds '12%'"),
        ([1.5, 2.5], TIMES, "now holds dates"),
    ],
)
def test_what_cannot_be_read_is_an_error(trained, given, message):
    with pytest.raises(ValueError, match=f"Column 'a' .*{message}"):
        fitted(trained).transform(column(given))


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        (list("abc") * 50, ["x"] * 150 + ["a"] * 50, "unseen in training, such as 'x', in 150 of"),
        (list("abc") * 50, [None] * 200, "blank in 200 of 200 rows, against 0%"),
        ([1, 2, 3, None] * 50, [np.nan] * 200, "blank in 200 of 200 rows, against 25%"),
        (range(100), [None] * 180 + [1] * 20, "blank in 180 of 200"),
        (TIMES, [None] * 200, "blank in 200 of 200"),
    ],
)
def test_a_share_of_rows_needs_enough_rows(trained, given, message):
    encoder = fitted(trained)
    with pytest.warns(ColumnWarning, match=message) as caught:
        reader = ColumnReader(encoder, column(given))
        for start in range(0, 200, 10):
            reader.read(slice(start, start + 10))
        reader.finish()
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert len(encoder.transform(column(given[:20]))) == 20
    assert len(encoder.transform([{"a": given[0]}])) == 1


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (list("abc") * 50, list("abc") * 60 + list("xyz") * 7),
        ([1] * 5 + [None] * 95, [None] * 200),
        ([f"u{n}" for n in range(200)] + ["guest"] * 100, [f"v{n}" for n in range(200)]),
        ([f"it was a fine day {n}" for n in range(60)] * 3, [f"not so {n}" for n in range(200)]),
    ],
)
def test_what_training_predicts_is_quiet(trained, given):
    assert len(fitted(trained).transform(column(given))) == len(given)


@pytest.mark.parametrize("cells", [TIMES.tz_localize("Asia/Tokyo"), TIMES - TIMES[0]])
def test_times_that_are_declared_categories_match_as_objects(cells):
    encoder = fitted(cells, categorical_features=["a"])
    assert_array_equal(
        encoder.transform([{"a": cell} for cell in cells]), encoder.transform(column(cells))
    )


def test_groups_and_text_may_be_all_new():
    encoder, new = fitted(list("abc") * 50), column(["x", "y"] * 100)
    for unchecked, texts in [([0], []), ([], [0])]:
        reader = ColumnReader(encoder, new, unchecked)
        (read,) = reader.read(slice(0, 200), texts)
        reader.finish()
        assert (read.codes == -1).all()
    labels, rows = read.texts
    assert [labels[row] for row in rows] == list(new["a"])


def test_the_memory_is_saved(tmp_path):
    frame = pd.DataFrame({"t": TIMES.tz_localize("Asia/Tokyo"), "p": PERCENTS[:30]})
    elmx.save(TableEncoder().fit(frame), tmp_path / "m")
    for encoder in elmx.load(tmp_path / "m"), pickle.loads(pickle.dumps(elmx.load(tmp_path / "m"))):
        with pytest.warns(ColumnWarning) as caught:
            encoder.transform(frame.assign(t=TIMES, p=12))
        assert [warning.message.topic for warning in caught] == ["zone", "unit"]


def test_a_model_of_format_1_is_checked_and_matches_no_new_spelling_among_many():
    encoder = elmx.load(Path(__file__).parents[1] / "persistence/formats/v1/Pipeline.elmx")[0]
    row = {"a": 0, "b": 0, "c": 0, "flag": True, "day": "2020-02-01T00:00Z", "empty": None}
    found = encoder.transform([{**row, "word": word} for word in ("007", 7, "C", "new")])
    assert_array_equal(found.iloc[::2], found.iloc[1::2])
    with pytest.warns(ColumnWarning, match="'word' has categories unseen"):
        encoder.transform([{**row, "word": "C"}] * 200)


def test_postcodes_as_text_name_the_fix_and_do_not_raise_later():
    postcodes = [str(95800 + n) for n in range(40)] * 3
    with pytest.warns(ColumnWarning, match="'95800'.*categorical_features"):
        encoder = fitted(postcodes)
    with pytest.warns(ColumnWarning, match="'95838-1234'.*categorical_features"):
        encoder.transform(column(["95838-1234"]))


@pytest.mark.parametrize("library", [pd, pl])
def test_an_ordered_categorical_gives_its_rank(library):
    levels = [f"level {n}" for n in np.random.default_rng(0).permutation(40)]
    cells = levels[:-1] * 2
    if library is pd:
        frame = column(pd.Categorical(cells, levels, ordered=True))
    else:
        frame = pl.DataFrame({"a": pl.Series(cells, dtype=pl.Enum(levels))})
    encoder = TableEncoder()
    (read,) = fit_columns(encoder, frame, None)
    assert_array_equal(read.numbers, np.tile(np.arange(39), 2))
    assert read.n_categories == len(set(read.codes)) == 39
    rank = list(encoder.get_feature_names_out()).index("a_rank")
    later = [{"a": cell} for cell in (levels[7].upper(), levels[-1], None)]
    assert_array_equal(encoder.transform(later)[:, rank], [7, 39, 19.5])


def test_a_failed_fit_leaves_the_earlier_one():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]})
    encoder = TableEncoder().fit(frame)
    expected = encoder.transform(frame)
    for fit in encoder.fit, encoder.fit_transform, lambda X: fit_columns(encoder, X, None):
        with pytest.raises(ValueError, match="infinity, in column 'd'"):
            fit(pd.DataFrame({"c": [1, 2], "d": [np.inf, 1]}))
        assert_array_equal(encoder.transform(frame), expected)


MIXED = pd.read_csv(
    io.StringIO("n,town,paid,day\n1.5,Ash,true,2024-01-01\n,Elm,,\n4,,false,2024-03-01\n")
)


def test_records_are_taken_by_name_from_many_threads():
    encoder = TableEncoder().fit(MIXED)
    records = [dict(sorted(record.items())) for record in MIXED.to_dict("records")]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda n: encoder.transform([records[n % 3]]), range(90)))
    assert_array_equal(np.vstack(found), np.tile(encoder.transform(MIXED), (30, 1)))
    assert_array_equal(encoder.transform(records * 30), np.vstack(found))
    sparse = [records[0], {"town": "Elm"}]
    assert_array_equal(encoder.transform(sparse), encoder.transform(MIXED[:2]))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda record: {**record, "twon": 1}, ValueError, "unseen at fit time:\n- twon"),
        (lambda record: {**record, "n": "big"}, ValueError, "'n' held numbers.*'big'"),
        (lambda record: {**record, "n": np.inf}, ValueError, "infinity, in column 'n'"),
        (lambda record: {**record, "town": ["Ash"]}, TypeError, "'town' holds lists"),
    ],
)
def test_a_bad_record_gets_a_frames_error(change, error, message):
    encoder, batch = TableEncoder().fit(MIXED), [change(MIXED.iloc[0].to_dict())]
    for X in batch, pd.DataFrame(batch):
        with pytest.raises(error, match=message):
            encoder.transform(X)


def test_a_lone_record_may_lack_only_the_keys_that_were_sometimes_blank():
    frame = MIXED.assign(id=[1, 2, 3])
    encoder, lone = TableEncoder().fit(frame), {"id": 2, "town": "Elm"}
    for batch in [lone], [lone, frame.iloc[0].to_dict()]:
        assert_array_equal(encoder.transform(batch)[:1], encoder.transform(frame[1:2]))
    for X in [{"n": 1}], frame.drop(columns="id"):
        with pytest.raises(ValueError, match="now missing:\n- id"):
            encoder.transform(X)


def test_a_few_odd_cells_in_a_batch_are_blanks():
    encoder = fitted(range(9))
    with pytest.warns(ColumnWarning, match="'tbc', which is not a number.* in 2 rows"):
        found = encoder.transform(column(["1"] * 18 + ["tbc", "2 or 3"]))
    assert_array_equal(found.ravel(), [1] * 18 + [4, 4])
    with pytest.raises(ValueError, match="now holds 'tbc'"):
        encoder.transform(column(["1"] * 17 + ["tbc"] * 3))


def test_records_need_names_from_fit():
    with pytest.raises(ValueError, match="fitted without column names"):
        TableEncoder().fit([[1], [2]]).transform([{"x0": 1}])


def test_frames_are_read_without_arrow(monkeypatch):
    frame = pl.DataFrame(
        {"a": ["x", None, "y"] * 100, "b": pl.Series(["u"] * 300).cast(pl.Categorical)}
    )
    expected = TableEncoder().fit_transform(frame)
    monkeypatch.delitem(sys.modules, "pyarrow", raising=False)
    assert_array_equal(TableEncoder().fit_transform(frame), expected)


def test_a_warning_can_be_made_an_error_and_cross_processes():
    with warnings.catch_warnings(), pytest.raises(ColumnWarning) as caught:
        warnings.simplefilter("error", ColumnWarning)
        fitted(PERCENTS).transform([{"a": 12}])
    assert pickle.loads(pickle.dumps(caught.value)).topic == "unit"
    assert_allclose(fitted(PERCENTS).transform([{"a": "12.5 %"}]), 0.125)
