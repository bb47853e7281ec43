"""The cell rules, through both ways in: a frame of text in Python, and a file."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx import ColumnWarning
from elmx.cli._reading.columns import TYPES
from elmx.cli._reading.examples import read_examples
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.table import open_table
from elmx.preprocessing import TableEncoder, _column_cells, _plain_text
from elmx.preprocessing._cells.notation import TableNotation
from elmx.preprocessing._cells.numbers import parse_number
from elmx.preprocessing._cells.shapes import parse_numbers
from elmx.preprocessing._cells.times import parse_date
from elmx.preprocessing._raw_table import RawTable
from elmx.preprocessing._typed_columns import fit_columns

pytestmark = pytest.mark.filterwarnings("error::elmx.ColumnWarning")
NAN = np.nan
PRICES = list(range(1000, 9000, 16))
DAYS = pd.date_range("1970-01-13", periods=30)


def in_python(cells):
    (column,) = fit_columns(TableEncoder(), pd.DataFrame({"x": cells}), None)
    return column


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (
            ["1", "#N/A", r"\N", "missing", "2", "–", "<NA>"],
            "numeric",
            [1, *[NAN] * 3, 2, NAN, NAN],
        ),
        (["0123", *map(str, PRICES)], "numeric", [123, *PRICES]),
        (["950", "12,000", "9500"], "numeric", [950, 12000, 9500]),
        (["$1,000", "$2,500"], "numeric", [1000, 2500]),
        (["(1.234,5 €)", "3 €"], "numeric", [-1234.5, 3]),
        (["１．７５", "2"], "numeric", [1.75, 2]),
        (["0,5 %", "12%"], "numeric", [0.005, 0.12]),
        ([f"{n} kg" for n in range(5)], "numeric", range(5)),
        ([f"{n}.5kg" for n in range(5)], "numeric", np.arange(5) + 0.5),
        (["1 year", *(f"{n} years" for n in range(2, 6))], "numeric", range(1, 6)),
        (["10:34:00", "0:01", "1:00 PM"], "numeric", [38040, 60, 46800]),
        (["1 days 00:00:01", "-1 day, 23:00:00", "2 days"], "numeric", [86401, -3600, 172800]),
        (
            ["2h 50m", "19h", "5m", "1h30", "1 day, 2 hrs"],
            "numeric",
            [10200, 68400, 300, 5400, 93600],
        ),
        (
            ["30 mins", "1 Hour", "1.5 hours", "45sec", "P2D"],
            "numeric",
            [1800, 3600, 5400, 45, 172800],
        ),
        (["$1.2M", "US$ 500k", "($3 bn)", "$950"], "numeric", [1.2e6, 5e5, -3e9, 950]),
        (["1,5 Mio. €", "12,- €", "7 k€"], "numeric", [1.5e6, 12, 7000]),
        ([f"{n}k EUR" for n in range(5)], "numeric", np.arange(5) * 1e3),
        ([f"{n} MSEK" for n in range(5)], "numeric", range(5)),
        (["PT1.5H", "PT0.5M"], "numeric", [5400, 30]),
        (["19700102t0600", "19700103_120000"], "date", [1.25, 2.5]),
        (["950", "1.1k", "19M", "2 billion"], "numeric", [950, 1100, 19e6, 2e9]),
        ([f"Rs. {n} lakh" for n in range(5)], "numeric", np.arange(5) * 1e5),
        (["1 kg", "2 KG", "3 Kg", "4 kgs", "5kg"], "numeric", range(1, 6)),
        (["19700102T060000", "19700103T1200", "1970-W02-1"], "date", [1.25, 2.5, 4]),
        (["02JAN1970", "1970-Jan-03", "1970年1月4日", "13. 1. 1970"], "date", [1, 2, 3, 12]),
        (["Fri Jan 02 12:00:00 1970", "3rd of January 1970"], "date", [1.5, 2]),
        (["12", "12A", "12B", "14K", "14C"], "categorical", None),
        (["1m 2h", "3 m 4 cm", "5 ft 6 in"], "categorical", None),
        (["True", "0", "FALSE"], "boolean", [1, 0, 0]),
        (list(DAYS.strftime("%d/%m/%Y")), "date", range(12, 42)),
        (list(DAYS.strftime("%b %d, %Y")), "date", range(12, 42)),
        (["1970-02", "1970Q2"], "date", [31, 90]),
        ([str(10**17 + n) for n in range(3)] * 2, "categorical", None),
        (["9007199254740993", "9007199254740992"], "categorical", None),
        (["12A", "14A", "15A", "16A", "17A"], "categorical", None),
        (["1 year", "2 years", "3 years", "4 years", "5 years", "10+ years"], "categorical", None),
        (["2010-11", "2011-12", "2012-13"], "categorical", None),
        ([f"{n}-{n + 4}" for n in range(0, 150, 5)] * 2, "categorical", None),
        (["none", "missing"], "categorical", None),
        (["36 months", "60 months"], "categorical", None),
        (["5 stars, would buy again", "1 star", "10:30 is late"], "categorical", None),
    ],
)
def test_python_and_the_command_line_agree(cells, kind, values, tmp_path):
    path = str(tmp_path / "a.csv")
    pd.DataFrame({"x": cells, "y": np.arange(len(cells)) / 2}).to_csv(path, index=False)
    with open_table(path, ReadOptions(), ["y"]) as table:
        examples = read_examples(table, ReadOptions(), {"target": "y"})
    assert examples.record.columns[0].type == TYPES.get(kind, "category")
    for column in in_python(cells), in_python(examples.X["x"]):
        assert column.kind == kind
        if values is None:
            assert column.n_categories == len(set(cells))
        else:
            assert_allclose(column.numbers, list(values), rtol=1e-15)


def both_ways(frame, tmp_path, capsys):
    """The columns and what is said of them, from Python and then from a file."""
    with pytest.warns(ColumnWarning) as caught:
        columns = fit_columns(TableEncoder(), frame, None)
    yield columns, [str(each.message) for each in caught]
    path = str(tmp_path / "a.csv")
    frame.assign(y=np.arange(len(frame)) / 2).to_csv(path, index=False)
    with open_table(path, ReadOptions(), ["y"]) as table:
        X = read_examples(table, ReadOptions(), {"target": "y"}).X
    yield fit_columns(TableEncoder(), X, None), capsys.readouterr().err.splitlines()


@pytest.mark.parametrize(
    ("good", "odd"),
    [
        ([str(400 + n % 300) for n in range(900)], [f"{n} - {n + 50}" for n in range(30)]),
        (["1", "2", "3"] * 300, [f"ask {n}" for n in range(60)]),
        ([f"{n % 6} kg" for n in range(100)], ["heavy", "3 lb"]),
        ([f"{n}.5" for n in range(30)], ["Inf", "#DIV/0!", "1.2.3"]),
        (list(DAYS.strftime("%Y-%m-%d")) * 9, [f"week {n}" for n in range(20)]),
    ],
)
def test_a_few_odd_cells_are_blanks_and_are_counted(good, odd, tmp_path, capsys):
    for (column,), (message,) in both_ways(pd.DataFrame({"x": good + odd}), tmp_path, capsys):
        assert_array_equal(column.numbers, [*in_python(good).numbers, *[NAN] * len(odd)])
        assert f"in {len(odd)} rows" in message


@pytest.mark.parametrize(
    "cells",
    [[*map(str, range(100, 400)), *[f"V{n}" for n in range(10, 18)]] * 2, [*"12345K"] * 9],
)
def test_codes_among_numbers_make_categories_but_not_in_silence(cells, tmp_path, capsys):
    for (column,), (message,) in both_ways(pd.DataFrame({"x": cells}), tmp_path, capsys):
        assert column.n_categories == len(set(cells))
        assert "read as " in message


def test_other_columns_settle_a_notation_and_slips_join_their_category(tmp_path, capsys):
    frame = pd.DataFrame(
        {
            "start": ["01/02/1970", "03/02/1970"] * 5,
            "end": ["02/13/1970", "04/30/1970"] * 5,
            "town": ["Gießen"] * 7 + ["Gießen ", "GIESSEN", "Ash"],
        }
    )
    for (start, _, town), (message,) in both_ways(frame, tmp_path, capsys):
        assert_array_equal(start.numbers, [1, 60] * 5)
        assert_array_equal(town.codes, [1] * 9 + [0])
        assert "is a rare spelling of 'Gießen'" in message


def test_shapes_give_what_the_rules_give(rng):
    starts = ["", "", "", "-", "$", "(", "Rs. ", "0", "é", "٣", "\ud800"]
    ends = ["", "", "", "%", ")", " €", "M", " m2", " m²", "e2", "E-11", ":10", "h 10m", " days"]
    middles = [*"0123456789" * 3, *".,.,' "]
    sizes = rng.integers(1, 19, 4000)
    cells = [rng.choice(starts) + "".join(rng.choice(middles, n)) + rng.choice(ends) for n in sizes]
    cells += [None, 1.5, True, "", "NA", "1\0", "-0.0", "9" * 100]
    values, marks = parse_numbers(cells)
    first, second, expected = zip(*map(parse_number, cells), strict=True)
    assert_array_equal(values, [first, second])
    assert marks.tolist() == list(expected)


@pytest.mark.parametrize("odd", [None, "1_0.5", "inf", "0x1A", "2024-01-01T00:00Z", "2024-02-30"])
@pytest.mark.parametrize("form", ["{:.3f}", "{:.2e}", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M+02:00"])
def test_arrow_converts_plain_text_as_the_rules_do(form, odd, rng, monkeypatch):
    warnings.simplefilter("ignore", ColumnWarning)
    times = pd.to_datetime(rng.integers(10**9, size=220), unit="s")
    cells = list(times.strftime(form) if "%" in form else map(form.format, rng.normal(size=220)))
    cells[1] = odd
    frame = pd.DataFrame({"x": cells})
    by_rules = TableEncoder().fit(frame)
    expected = by_rules.transform(frame)
    monkeypatch.setattr(_plain_text, "_FEWEST_ROWS", 0)
    by_arrow = TableEncoder().fit(frame)
    assert by_arrow._codes == by_rules._codes
    assert_array_equal(by_arrow.transform(frame), expected)
    typed = _plain_text.typed_if_plain(RawTable(frame).column(0), TableNotation())
    assert typed is not None or odd is not None


@pytest.mark.parametrize("odd", [None, "0", "007", "-07", "+7", "0x1A", "1.234", "9" * 18])
def test_arrow_converts_whole_numbers_as_the_rules_do(odd, monkeypatch):
    warnings.simplefilter("ignore", ColumnWarning)
    cells = [str(37 * n - 900) for n in range(220)]
    # A sample takes every third cell, and misses these.
    cells[1:60:3] = [odd] * 20
    frame = pd.DataFrame({"x": cells})
    by_rules = TableEncoder().fit(frame)
    expected = by_rules.transform(frame)
    monkeypatch.setattr(_plain_text, "_FEWEST_ROWS", 0)
    by_arrow = TableEncoder().fit(frame)
    assert by_arrow.categories_ == by_rules.categories_
    assert by_arrow.categories_ or by_arrow._codes == by_rules._codes
    assert_array_equal(by_arrow.transform(frame), expected)
    typed = _plain_text.typed_if_plain(RawTable(frame).column(0), TableNotation())
    assert typed is not None or odd not in (None, "0")


def test_bounds_are_read_as_their_limits():
    cells = [*map(str, range(10, 90)), *["<10", ">90"] * 10]
    encoder = TableEncoder()
    with pytest.warns(ColumnWarning, match="'<10', which is a bound"):
        encoded = encoder.fit_transform(pd.DataFrame({"x": cells}))
    assert_array_equal(encoded[-2:], [[10], [90]])
    assert_array_equal(encoder.transform([{"x": "≤ 5"}]), [[5]])


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        (["12%", "12", "50%"], "numeric", "'12', which has no % sign"),
        (["1,234", "5"], "numeric", "two meanings"),
        (["1.234", "1,5", "2.345"], "numeric", "two meanings"),
        (["01/02/2024", "03/04/2024"], "categorical", "day or the month first"),
        (["13/4/52", "3/4/75"], "date", "two-digit year"),
        (["2024-01-01T10:00+02:00", "2024-01-01T10:00"], "date", "no time zone"),
    ],
)
def test_a_doubtful_training_column_is_loud(cells, kind, message):
    with pytest.warns(ColumnWarning, match=message):
        assert in_python(cells).kind == kind


@pytest.mark.parametrize("cells", [["1", "2", "inf"], [1, None, float("inf")], ["1", "1e999"]])
def test_infinity_is_an_error(cells):
    with pytest.raises(ValueError, match="infinity, in column 'x'"):
        in_python(pd.Series(cells, dtype=object))


def test_what_is_written_is_read_back(rng):
    for value in (rng.normal(size=300) * 10.0 ** rng.integers(0, 9, 300)).round(2):
        text = f"{value:,.2f}"
        assert parse_number(text)[0] == parse_number(f"{text} €")[0] == value
        assert parse_number(text.translate({44: ".", 46: ","}))[1] == value
    for time in pd.to_datetime(rng.integers(-(10**9), 4 * 10**9, 300), unit="s"):
        for order, form in enumerate(["%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"]):
            assert parse_date(time.strftime(form))[order] == time.timestamp() * 1e6


def test_no_text_breaks_a_parser(rng):
    parts = [*"0123456789" * 2, *".,:-/+()%$eETZ ²٣", "2024", "days", "pm", "Jan", "PT", "9" * 30]
    for size in rng.integers(1, 12, 5000):
        text = "".join(rng.choice(parts, size))
        for parsed in parse_number(text), parse_date(text):
            assert [type(part) for part in parsed] == [float, float, str], text


def test_limits(monkeypatch):
    with pytest.raises(ValueError, match=r"100,001 columns.*rows and columns swapped"):
        TableEncoder().fit(np.zeros((2, 100_001)))
    monkeypatch.setattr(_column_cells, "MAX_CELL_CHARACTERS", 50)
    for n_rows in 2, 300:
        with pytest.raises(ValueError, match="'x' has a cell of 51 characters"):
            in_python(["a" * 51] + ["b"] * n_rows)
