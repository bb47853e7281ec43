"""Files as people save them give the right values, or a message that names the cause."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from elmx.cli._messages import UserError
from elmx.cli._reading import text as text_reader
from elmx.cli._reading import workbook as workbook_reader
from elmx.cli._reading.examples import read_examples
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.table import open_table
from tests.cli.houses import FORMS, delimited, houses, rows, workbook


def read(content, name="a.csv", target="price", types=(), task=None, **options):
    Path(name).write_bytes(content)
    options = ReadOptions(**options)
    with open_table(name, options, [target]) as table:
        return read_examples(table, options, {"target": target}, [], types, task)


def column(cells, separator=",", **options):
    """The values of a column with these cells."""
    table = [["x", "price"], *([cell, row] for row, cell in enumerate(cells))]
    values = read(delimited(table, separator), **options).X["x"]
    return [None if pd.isna(value) else value for value in values]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_table(form):
    name, content, *flags = FORMS[form]
    options = {flags[0].removeprefix("--"): flags[1]} if flags else {}
    examples, expected = read(content(), name, **options), houses()
    np.testing.assert_array_equal(examples.y, expected.pop("price"))
    types = [column.type for column in examples.record.columns]
    assert types == ["number", "number", "category", "category", "date", "boolean"]
    for (_, values), (_, truth) in zip(examples.X.items(), expected.items(), strict=True):
        assert values.isna().tolist() == truth.isna().tolist()
        assert values.dropna().tolist() == truth.dropna().tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200.50", "-$3", "($4)", "$-5", "6"], [1200.5, -3, -4, -5, 6]),
        (["1.200,5 €", "3\u00a0€"], [1200.5, 3]),
        (["12.3%", "-5 %", "(1%)"], [0.123, -0.05, -0.01]),
        (["1,23,456", "7"], [123456, 7]),
        (["+1", ".5", "2.", "3-"], [1, 0.5, 2, -3]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1", "-", "None", "2", "missing"], [1, None, None, 2, None]),
        (["None", "-", "Brick", "NA"], ["None", "-", "Brick", None]),
        (["007", "7", "12"], ["007", "7", "12"]),
        (["05", "1.5", "12"], [5, 1.5, 12]),
        (["12345678901234567891", "12345678901234567892"],) * 2,
        (["1.2.10", "1.3.11"],) * 2,
        (["May", "June"],) * 2,
        (["1Story", "2Story", "3"],) * 2,
        (["a\nb", "c\r\nd"],) * 2,
        (["01.02.2024", "03.04.69"], [pd.Timestamp(2024, 2, 1), pd.Timestamp(1969, 4, 3)]),
        (
            ["1/1/2024", "2/2/2024 1:30 PM"],
            [pd.Timestamp(2024, 1, 1), pd.Timestamp(2024, 2, 2, 13, 30)],
        ),
    ],
)
def test_cells(cells, values):
    assert column(cells) == values


def test_the_twelve_hour_clock():
    times = pd.date_range("2024-01-31 00:11:11", periods=24, freq="h")
    assert column(times.strftime("%m/%d/%Y %I:%M:%S %p")) == times.tolist()


@pytest.mark.parametrize(
    ("cells", "separator", "option", "meanings"),
    [
        (["1,234", "5"], ",", "decimal", {"point": 1234, "comma": 1.234}),
        (["1,234", "5"], ";", "decimal", {"point": 1234, "comma": 1.234}),
        (["1.234", "5"], ";", "decimal", {"point": 1.234, "comma": 1234}),
        (
            ["01/02/2024", "03/04/2024"],
            ",",
            "date_order",
            {"dmy": pd.Timestamp(2024, 2, 1), "mdy": pd.Timestamp(2024, 1, 2)},
        ),
    ],
)
def test_an_ambiguous_cell_names_the_flag_that_settles_it(cells, separator, option, meanings):
    with pytest.raises(UserError, match=f"line 2: '{cells[0]}' in column 'x' could mean") as error:
        column(cells, separator)
    for choice, value in meanings.items():
        assert f"--{option.replace('_', '-')} {choice}" in str(error.value)
        assert column(cells, separator, **{option: choice})[0] == value


def test_one_slip_does_not_outweigh_the_other_columns():
    with pytest.raises(UserError, match=r"'1\.234' in column 'x' could mean"):
        read(b'x,price\n1.234,0.5\n"1,5",0.7\n2.345,0.1\n')


def test_numbers_stored_as_numbers_are_never_ambiguous():
    table = [["x", "price"], [1.234, 1], ["2,5", 2], ["1.000", 3]]
    assert read(workbook(S=table), "a.xlsx", decimal="comma").X["x"].tolist() == [1.234, 2.5, 1000]


@pytest.mark.parametrize("word", ["about 12", "#DIV/0!", "inf", "1e999", "1,2,3", "TRUE", "1_0"])
def test_a_stray_word_is_a_blank_and_is_reported_with_its_line(word, capsys):
    table = [["A title"], [], *rows()]
    table[4][2], table[12][0] = "two\nlines", word
    assert np.flatnonzero(read(delimited(table)).X["floor_area"].isna()) == [9]
    assert f"line 14: '{word}' in column 'floor_area' is not a number" in capsys.readouterr().err
    assert np.flatnonzero(read(delimited(table), blank=[word]).X["floor_area"].isna()) == [9]
    assert (
        read(delimited(table), types=[("floor_area", "category")]).X["floor_area"].iloc[9] == word
    )
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("cell", ["soon", "2024-02-30", "2024-13-01", "45000"])
def test_a_stray_among_dates(cell, capsys):
    assert column(["2024-01-01", "2024-01-02", cell, "2024-01-03"])[2] is None
    assert f"line 4: '{cell}' in column 'x' is not a date" in capsys.readouterr().err


def test_a_word_that_fills_most_rows_is_still_a_stray(capsys):
    assert column([*range(10), *["unknown"] * 30]) == [*range(10), *[None] * 30]
    assert "line 12: 'unknown' in column 'x' is not a number" in capsys.readouterr().err


def test_a_declared_number_may_have_any_share_of_strays(capsys):
    assert column(["1", "a", "b"], types=[("x", "number")]) == [1, None, None]
    assert "read as blanks, in 2 rows" in capsys.readouterr().err


def test_one_leading_zero_makes_codes_of_postcodes_but_not_of_ages():
    assert column(["05", *range(20, 60)])[0] == 5
    assert column(["01067", *range(20000, 20040)])[0] == "01067"


@pytest.mark.parametrize(("decimal", "line"), [(None, 4), ("point", 4), ("comma", 2)])
def test_two_notations_in_one_column(decimal, line, capsys):
    assert column(["1.5", "2.5", "3,5"], decimal=decimal) == [1.5, 2.5, 3.5]
    assert f"line {line}: " in capsys.readouterr().err


def test_na_can_be_a_category():
    assert column(["NA", "EU", ""], not_blank=["NA"]) == ["NA", "EU", None]


def test_a_row_of_totals_is_left_out(capsys):
    assert read(b"x,price\na,1.5\nb,2\nTotal,3.5\n").y.tolist() == [1.5, 2]
    assert "line 4: left out a row of totals" in capsys.readouterr().err
    assert len(read(b"x,price\nTotal,1.5\nb,2\nTotal,3.5\n").y) == 3


def test_arrow_and_python_read_random_text_alike(rng, monkeypatch):
    """Arrow reads the blocks that have nothing unusual, which with small blocks is some of them."""

    def cells(content):
        Path("a.csv").write_bytes(content)
        with open_table("a.csv", ReadOptions(), ["x"]) as table:
            frame = table.read_all([0, 1, 2])
        return [[line, *map(str.strip, row)] for line, *row in frame.fillna("").itertuples()]

    words = ["", "a", "é", " b", "c,d", 'e"f', '"', "g\nh", "1.5", "i j"]
    table = [["x", "y", "z"], *rng.choice(words, (150, 3)).tolist()]
    lines = np.cumsum([1 + "".join(row).count("\n") for row in table]) + 1
    pairs = zip(lines[:-1], table[1:], strict=True)
    expected = [[line, *map(str.strip, row)] for line, row in pairs if any(row)]
    for size, end in [(1 << 20, "\n"), (30, "\r\n")]:
        monkeypatch.setattr(text_reader, "_BLOCK_BYTES", size)
        assert cells(delimited(table, end=end)) == expected


def test_lines_and_characters_that_span_chunks(monkeypatch):
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", 6)
    examples = read(delimited(end="\r\n", encoding="utf-16"))
    pd.testing.assert_frame_equal(examples.X, read(delimited()).X)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n,,\n", "is empty"),
        ("a.csv", b"x,price\n", "a header but no rows"),
        ("a.csv", b"x,price\n1,2\n3,4,5\n", "line 3: the row has 3 cells"),
        ("a.csv", b"x,price,\n1,2,\n3,4,5,\n", "line 3: the row has 4 cells"),
        ("a.csv", b'price,x\n1,a\n2,"b\n3,c\n', "line 3: a quote is out of place"),
        ("a.csv", b"x,x,price\n1,2,3\n", "several columns named 'x'"),
        ("a.csv", b"x;prize\n1,5;2,5\n", "no column 'price'; did you mean 'prize'"),
        ("a.csv", "x,price\n、,2\n".encode("shift_jis"), "name its encoding"),
        ("a.csv.gz", gzip.compress(delimited())[:-20], "not a whole gzip file"),
        ("a.csv.gz", delimited(), "not a whole gzip file"),
        ("a.xlsx", delimited(), "not a readable workbook"),
        ("a.parquet", delimited(), "not a readable Parquet file"),
        ("a.xls", b"", ".xls files are not read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(name, content, message):
    with pytest.raises(UserError, match=message):
        read(content, name)


def test_limits(monkeypatch):
    with pytest.raises(UserError, match="a line of over 10,000,000 characters"):
        read(gzip.compress(b"1," * 6_000_000, 1), "a.csv.gz")
    monkeypatch.setattr(workbook_reader, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(UserError, match="unpacks to over 1,000 bytes"):
        read(workbook(S=rows()), "a.xlsx")
