"""The cell rules, through both ways in: a frame of text in Python, and a file."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx import ColumnWarning
from elmx.cli._reading.columns import TYPES
from elmx.cli._reading.examples import read_examples
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.row_columns import RowColumns
from elmx.cli._reading.table import open_table
from elmx.preprocessing import TableEncoder, _raw_table
from elmx.preprocessing._cells.numbers import parse_number
from elmx.preprocessing._cells.times import parse_date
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
        examples = read_examples(table, ReadOptions(), "y", [], [], None, RowColumns())
    assert examples.record.columns[0].type == TYPES.get(kind, "category")
    for column in in_python(cells), in_python(examples.X["x"]):
        assert column.kind == kind
        if values is None:
            assert column.n_categories == len(set(cells))
        else:
            assert_allclose(column.numbers, list(values), rtol=1e-15)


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
    monkeypatch.setattr(_raw_table, "MAX_CELL_CHARACTERS", 50)
    for n_rows in 2, 300:
        with pytest.raises(ValueError, match="'x' has a cell of 51 characters"):
            in_python(["a" * 51] + ["b"] * n_rows)
