"""Files that could be misread without a word give the right values, a note or an error."""

import datetime as dt
import gzip
import io
import json
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import elmx
from elmx.cli._messages import UserError
from elmx.cli._reading import parquet as parquet_reader
from elmx.cli._reading import text as text_reader
from elmx.cli._reading import workbook as workbook_reader
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.table import open_table
from elmx.preprocessing import TableEncoder, _column_cells
from tests.cli.houses import delimited, houses, rows, typed_rows, workbook

FIT = ("--target", "y", "--model", "elm", "-o", "m")
TIMES = pd.date_range("2024-01-13 09:00", periods=30, freq="7h")


def save(content, name="a.csv"):
    Path(name).write_bytes(content)
    return name


def of_x(cells, name="a.csv"):
    return save(delimited([["x", "y"], *([cell, row / 3] for row, cell in enumerate(cells))]), name)


def cells_of(name, **options):
    with open_table(name, ReadOptions(**options), ["y"]) as table:
        return table.read_all([0])[0].tolist()


def rewritten(book, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)))
    return file.getvalue()


def saved_from_python(X):
    model = make_pipeline(TableEncoder(), elmx.ELMRegressor(random_state=0))
    elmx.save(model.fit(X, np.arange(len(X)) / 3), "m")
    return model


def test_a_formula_needs_a_saved_result(succeed, refuse):
    book = workbook(S=[["z", "x", "y"], [1, 1, 1.5], [2, "=1+1", 2.5], [3, 5, 3.5]])
    assert "formula in cell B3 of sheet 'S' has no" in refuse("fit", save(book, "a.xlsx"), *FIT)
    assert "Rows: 3" in succeed("fit", "a.xlsx", *FIT, "--drop", "x").out
    unsaved = rb'"B3"><f>1\+1</f><v ?(/>|></v>)'
    for cell, expected in [(b'"B3"><f>1+1</f><v>2</v>', 2), (b'"B3" t="str"><f>A9</f><v/>', None)]:
        save(rewritten(book, lambda xml, cell=cell: re.sub(unsaved, cell, xml)), "a.xlsx")
        with open_table("a.xlsx", ReadOptions(), ["y"]) as table:
            assert table.read_all([1])[1].tolist() == [1, expected, 5]


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        ([f"{n}%" for n in range(30)], ["12"], "line 2: '12' in column 'x' has no % sign"),
        (
            TIMES.tz_localize("Asia/Tokyo"),
            TIMES,
            "line 2: '2024-01-13 09:00:00' in column 'x' has no time zone",
        ),
        (TIMES, TIMES.tz_localize("Asia/Tokyo"), "has a time zone"),
        (TIMES, ["2024-01-13", "13/4/52"], "line 3: '13/4/52' in column 'x' has a two-digit year"),
        (TIMES.time, ["12"], "plain number, in a column of durations"),
        (range(60), [""] * 200, "is blank in"),
    ],
)
@pytest.mark.parametrize("from_python", [False, True])
def test_a_changed_column_is_told_once(succeed, monkeypatch, trained, given, message, from_python):
    if from_python:
        saved_from_python(pd.DataFrame({"x": trained}))
    else:
        assert succeed("fit", of_x(trained), *FIT).err == ""
    assert succeed("predict", "m", of_x(trained)).err == ""
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", 1500)
    (line,) = succeed("predict", "m", of_x(given)).err.splitlines()
    assert message in line


def test_percentages_with_and_without_the_sign_in_training(succeed):
    assert (
        "line 3: '12' in column 'x' has no % sign" in succeed("fit", of_x(["5%", "12"]), *FIT).err
    )


def test_a_rare_spelling_joins_the_usual_one(succeed):
    cells = ["Sheriff's", "a", "Us", "US"] * 5 + ["SHERIFF’S.", "A"]
    assert "line 22: 'SHERIFF’S.' in column 'x' is a rare" in succeed("fit", of_x(cells), *FIT).err
    assert elmx.load("m")[0].categories_ == {"x": ("A", "Sheriff's", "US", "Us", "a")}
    assert succeed("predict", "m", "a.csv").err == ""


def test_points_that_may_mark_thousands(succeed):
    table = [["x", "y"], ["1.200", 1], ["950", 2], ["2.345", 4]]
    assert "1.2, though its point may mark" in succeed("fit", save(delimited(table)), *FIT).err
    assert "950 to 2345" in succeed("fit", save(delimited(table, ";")), *FIT).out
    assert "far larger numbers; see --decimal" in succeed("predict", "m", of_x(["1.234"])).err


def test_another_unit_is_refused(succeed, refuse):
    succeed("fit", of_x(f"{n} kg" for n in range(9)), *FIT)
    assert "with the column's unit, kg" in refuse("predict", "m", of_x(["3 lb"]))


@pytest.mark.filterwarnings("error::elmx.ColumnWarning")
@pytest.mark.parametrize(
    "cells",
    [
        [f"{n},5 kg" for n in range(30)],
        [f"{n}%" for n in range(30)],
        pd.date_range("2024-01-01", periods=30).strftime("%d/%m/%Y"),
        TIMES.strftime("%H:%M:%S"),
    ],
)
def test_python_reads_text_as_the_command_line_learned_it(succeed, cells):
    succeed("fit", of_x(cells), *FIT)
    expected = succeed("predict", "m", "a.csv").table["prediction"]
    assert_allclose(elmx.load("m").predict([{"x": cells[1]}]), expected[1])


def test_what_a_model_from_python_knows_is_no_blank_and_no_stray(succeed):
    X = pd.DataFrame({"x": ["NA", "EU", None, "?"] * 10, "z": [*map(str, range(39)), "unknown"]})
    with pytest.warns(elmx.ColumnWarning, match="unknown"):
        model = saved_from_python(X)
    X.to_csv("a.csv", index=False)
    assert_allclose(succeed("predict", "m", "a.csv").table["prediction"], model.predict(X))
    flagged = succeed("predict", "m", "a.csv", "--blank", "NA").table["prediction"]
    assert_allclose(flagged, model.predict(X.replace({"x": {"NA": None}})))


def test_stray_quotes_do_not_join_rows(refuse):
    message = refuse("fit", save(b'x,y\n1,"\n2,a\n3,"\n4,b\n'), *FIT)
    assert re.search("line 2: a quote is out of place .it joins.*--no-quoting", message)
    assert cells_of("a.csv", quoting=False) == ["1", "2", "3", "4"]
    assert cells_of(save(b'x,y\n"a",1\n'), quoting=False) == ['"a"']


@pytest.mark.parametrize(
    "cells", [['"', "a", '"', "b"], ['"5 in', '6"'], ["hi", '"Soon" she said'], ['"open', "b"]]
)
def test_tab_separated_text_may_have_no_quoting(cells):
    content = "x\ty\n" + "".join(f"{cell}\t{row}\n" for row, cell in enumerate(cells))
    assert cells_of(save(content.encode())) == cells
    assert cells_of(save(content.encode() + b'"c ""d"""\t9\n'))[-1] == 'c "d"'


def test_stray_quotes_do_not_join_tab_separated_rows_of_which_some_are_short():
    content = b'x\ty\tz\n"open\t1\t1\na\t2\nb\t3\t3\nclose"\t4\t4\n'
    assert cells_of(save(content)) == ['"open', "a", "b", 'close"']


def test_an_open_quote_in_the_header_is_named(succeed, refuse):
    save(b'y\t"x\n1.5\t1\n2.5\t2\n')
    assert "quote in the header is never closed; add --no-quoting" in refuse("fit", "a.csv", *FIT)
    assert "Rows: 2" in succeed("fit", "a.csv", *FIT, "--no-quoting").out


@pytest.mark.parametrize(
    "cell",
    ["a" * 300_000, "a" * 900_000, 'a,"b' * 200_000, "a, b, c\n" * 50_000 + "d", "a\rb"],
    ids=["over a piece", "over three pieces", "quotes", "many lines", "a lone CR"],
)
def test_long_cells_and_quoted_line_ends_keep_their_text_and_the_line_numbers(cell):
    save(delimited([["x", "y"], ["first", 1], [cell, 2], ["last", 3]], end="\r\n"))
    with open_table("a.csv", ReadOptions(), ["y"]) as table:
        found = table.read_all([0])[0].to_dict()
    assert found == {2: "first", 3: cell, 3 + len(cell.splitlines()): "last"}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("inner", ["\n", "\r\n", "\r"])
def test_any_line_end_in_quotes_counts_as_a_line(end, inner):
    save(f'x,y{end}"a{inner}b",1{end}c,2{end}d,3{end}'.encode())
    with open_table("a.csv", ReadOptions(), ["y"]) as table:
        assert table.read_all([0])[0].to_dict() == {2: f"a{inner}b", 4: "c", 5: "d"}


@pytest.mark.parametrize("encoding", [None, "UTF8", "utf-8-sig"])
@pytest.mark.parametrize("last", [b"2,\xe9\n3,a\n", b"2,\xc3"])
def test_bytes_that_are_no_utf_8_are_refused_wherever_they_come(monkeypatch, encoding, last):
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", 40)
    with pytest.raises(UserError, match="name its encoding with --encoding"):
        cells_of(save(("y,x\n" + "1,Zürich\n" * 20).encode() + last), encoding=encoding)


def test_the_limit_on_a_line_counts_characters(monkeypatch):
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", 16)
    monkeypatch.setattr(text_reader, "MAX_CELL_CHARACTERS", 100)
    assert cells_of(save(f"x,y\n{'円' * 90},1\n".encode()), encoding="utf-8") == ["円" * 90]


def test_a_control_character_as_the_separator():
    assert cells_of(save(b"x\x01y\na\x011\nb\x012\n"), separator="\x01") == ["a", "b"]


def test_another_separator_is_suggested(refuse):
    assert "several columns, add --separator" in refuse("fit", save(b"x y\n1 2\n3 4\n"), *FIT)


def test_prose_with_commas_and_line_ends_is_one_cell():
    assert cells_of(save(b'y,x\n1,"one\ntwo, three"\n')) == ["1"]


@pytest.mark.parametrize(
    "units", [["m2", "$", "", "", "", "", "$"], ["-", "-", "", "", "", "", "-"]]
)
def test_a_row_of_units_is_left_out_with_a_note(succeed, trained, units):
    header, *body = rows()
    result = succeed("predict", trained / "price", save(delimited([header, units, *body])))
    assert "line 2: left out a row of units" in result.err
    assert result.out == succeed("predict", trained / "price", trained / "houses.csv").out


def test_a_second_sheet_that_fits_gets_a_note(succeed, trained):
    save(workbook(Old=typed_rows()[:5], Notes=[["Read me"]], New=typed_rows()), "a.xlsx")
    err = succeed("predict", trained / "price", "a.xlsx").err
    assert "read only the sheet 'Old'; for 'New', add --sheet" in err
    assert succeed("predict", trained / "price", "a.xlsx", "--sheet", "New").err == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("chunk_bytes", [8, 1 << 20])
def test_accents_early_and_late(monkeypatch, encoding, chunk_bytes):
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", chunk_bytes)
    for cells in ["plain"] * 9 + ["naïve", "CAFÉ’S"], ["3\u00a0€"], ["§¶†‡"], ["É"]:
        table = [["x", "y"], *([cell, 1] for cell in cells)]
        assert cells_of(save(delimited(table, encoding=encoding))) == cells


def test_windows_1252_of_which_a_part_is_valid_utf_8():
    assert cells_of(save("x,y\nCAFÉ’S,1\nnaïve,2\n".encode("cp1252"))) == ["CAFÉ’S", "naïve"]


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [("latin-1", "é"), ("utf-8-sig", "é"), ("cp932", "①円"), ("cp949", "똠방"), ("UTF_16_LE", "é")],
)
def test_an_encoding_goes_by_its_name_in_python(succeed, encoding, cell):
    save(delimited([["x", "y"], [cell, 1.5], ["b", 2.5]], encoding=encoding))
    succeed("fit", "a.csv", *FIT, "--encoding", encoding)
    assert set(elmx.load("m")[0].categories_["x"]) == {cell, "b"}


def typed_frame():
    n = np.arange(40)
    return pd.DataFrame(
        {
            "wait": pd.to_timedelta(n * 9999 - 5000, "s").as_unit("ns"),
            "short": pd.to_timedelta(n * 1500, "ms").as_unit("ms"),
            "clock": [dt.time(row % 24, row) for row in n],
            "month": pd.period_range("2020-01", periods=40, freq="M"),
            "shop": pd.Categorical(n % 7),
            "size": pd.Categorical(np.array(list("SML"))[n % 3], list("SML"), ordered=True),
            "stars": pd.Categorical(n % 12, ordered=True),
        }
    )


def test_parquet_is_read_as_python_reads_the_frame(succeed):
    X, y = typed_frame(), np.arange(40) / 3
    X.assign(y=y).to_parquet("a.parquet")
    assert succeed("fit", "a.parquet", *FIT).err == ""
    model = make_pipeline(TableEncoder(), elmx.ELMRegressor(random_state=0)).fit(X, y)
    assert list(elmx.load("m")[0].get_feature_names_out()) == list(model[0].get_feature_names_out())
    assert_allclose(succeed("predict", "m", "a.parquet").table["prediction"], model.predict(X))


def test_a_folder_of_parquet_files(succeed, refuse, trained):
    expected = succeed("predict", trained / "price", trained / "houses.csv").out
    Path("parts").mkdir()
    assert "no .parquet files" in refuse("predict", trained / "price", "parts")
    Path("parts/_SUCCESS").touch()
    for number in range(12):
        houses()[5 * number : 5 * number + 5].to_parquet(f"parts/part.{number}.parquet")
    assert succeed("predict", trained / "price", "parts").out == expected
    houses().to_parquet("hive", partition_cols=["town"])
    found = succeed("predict", trained / "price", "hive").table["prediction"]
    assert_allclose(sorted(found), sorted(map(float, expected.split()[1:])), rtol=1e-5)
    houses().drop(columns="price").to_parquet("parts/part.12.parquet")
    assert "differ in columns: 'price'" in refuse("predict", trained / "price", "parts", "-o", "o")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_last_column_with_no_name_is_left_out(succeed, name):
    table = [["x", "y", ""], [1, 1.5, ""], [2, 2.5, "check this"], [4, 3.5, ""]]
    result = succeed(
        "fit", save(delimited(table) if name == "a.csv" else workbook(S=table), name), *FIT
    )
    assert "3: left out a last column with no name" in result.err
    assert "Rows: 3" in result.out


def test_a_strict_workbook_names_its_format(refuse):
    usual, strict = (
        b"schemas.openxmlformats.org/spreadsheetml/2006",
        b"purl.oclc.org/ooxml/spreadsheetml",
    )
    save(rewritten(workbook(S=[["x", "y"]]), lambda xml: xml.replace(usual, strict)), "a.xlsx")
    assert "is a Strict Open XML workbook; save it as" in refuse("fit", "a.xlsx", *FIT)


def test_kept_cells_cannot_steer_the_terminal(succeed, monkeypatch):
    succeed("fit", of_x(range(9)), *FIT)
    command = ("predict", "m", save(delimited([["x", "k"], [1, "\x1b[2J\x9b"]])), "--keep", "k")
    assert r"\x1b[2J\x9b" in succeed(*command).out
    assert "\x1b[2J" in succeed(*command, "--no-escape").out
    succeed(*command, "-o", "out.csv")
    assert "\x1b[2J" in Path("out.csv").read_text(encoding="utf-8")
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", terminal)
    succeed(*command, "--no-escape")
    assert r"\x1b[2J" in terminal.getvalue()


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_batches_are_bounded_in_size_and_hold_only_what_is_needed(monkeypatch, name):
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", 10_000)
    monkeypatch.setattr(parquet_reader, "_BATCH_BYTES", 10_000)
    frame = pd.DataFrame({"x": range(100), "notes": [str(n).ljust(1000, "n") for n in range(100)]})
    frame.to_csv(name, index=False) if name == "a.csv" else frame.to_parquet(name)
    with open_table(name, ReadOptions(), ["x"]) as table:
        batches = list(table.batches([1]))
    assert [list(batch) for batch in batches] == [[1]] * 10
    assert [len(batch) for batch in batches] == [10] * 10


def test_limits(monkeypatch, refuse):
    with pytest.raises(ValueError, match="has 100,002 columns"):
        cells_of(save(b"x," * 100_001 + b"y\n"))
    monkeypatch.setattr(workbook_reader, "MAX_SHEET_ROWS", 20)
    with pytest.raises(UserError, match="a sheet of over 20 rows"):
        cells_of(save(workbook(S=rows()), "a.xlsx"))
    monkeypatch.setattr(workbook_reader, "MAX_HELD_BYTES", 100)
    with pytest.raises(UserError, match="over 100 bytes of text and styles"):
        cells_of("a.xlsx")
    for module in parquet_reader, _column_cells:
        monkeypatch.setattr(module, "MAX_CELL_CHARACTERS", 100)
    for length, message in (
        (101, "a cell of 101 characters"),
        (5000, "a row of over 100 characters"),
    ):
        pq.write_table(pa.table({"x": ["a" * length, "b"], "y": [1, 2]}), "a.parquet")
        assert message in refuse("fit", "a.parquet", *FIT)


def test_free_text_reaches_a_model_that_reads_its_words(succeed, rng):
    words = rng.choice(["good", "bad", "fine", "cheap", "slow", "new", "old", "big"], (300, 7))
    X = pd.DataFrame({"review": [" ".join(row) for row in words], "age": np.arange(300) % 9})
    X.assign(y=(words == "good").sum(axis=1) + rng.random(300)).to_csv("a.csv", index=False)
    out = succeed("fit", "a.csv", "--target", "y", "--set", "effort=fast", "-o", "m").out
    assert "Not used" not in out
    result = succeed("predict", "m", "a.csv")
    assert result.err == ""
    assert result.table["prediction"].std() > 0.5
    assert_allclose(result.table["prediction"], elmx.load("m").predict(X), rtol=1e-5)


@pytest.mark.parametrize("separator", [",", "\t"])
def test_rows_that_leave_out_their_last_cells(succeed, separator):
    table = [["y", "x", "note"], [1.5, 1, "a"], [2.5, 2], [3.5], [], [4.5, 4, "b"]]
    result = succeed("fit", save(delimited(table, separator)), *FIT)
    assert "line 3: the last cells are missing, and are read as blanks, in 2 rows" in result.err
    assert re.search(r"x +number +1 +1 to 4\nnote +category +2 ", result.out)


def merged(table, *ranges):
    book = openpyxl.load_workbook(io.BytesIO(workbook(S=table)))
    for cells in ranges:
        book.active.merge_cells(cells)
    book.save("a.xlsx")
    with open_table("a.xlsx", ReadOptions(), ["y"]) as reader:
        return reader.names, reader.read_all(range(3)).to_numpy().tolist()


def test_merged_cells_all_hold_the_value():
    table = [["Sales"], ["x", "z", "y"], ["a", 1, 1], [None, 2, 2], [], [7, None, 3], ["A remark"]]
    names, cells = merged(table, "A1:C1", "A3:A4", "A6:B6", "A7:C7")
    assert names == ["x", "z", "y"]
    assert cells == [["a", 1, 1], ["a", 2, 2], [7, 7, 3], ["A remark", None, None]]


def test_a_header_of_two_merged_rows():
    table = [["y", "Size", None], [None, "width", "height"], [1, 2, 3]]
    assert merged(table, "A1:A2", "B1:C1") == (["y", "width", "height"], [[1, 2, 3]])


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_fit_and_predict_treat_a_row_of_totals_alike(succeed, monkeypatch, name):
    table = [["id", "shop", "x", "y"], *([n, f"s{n}", n % 5, n / 3] for n in range(21))]
    table.append([None, "Grand total:", 40, 70])
    save(delimited(table) if name == "a.csv" else workbook(S=table), name)
    fitted = succeed("fit", name, *FIT, "--drop", "id", "--drop", "shop")
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", 16)
    predicted = succeed("predict", "m", name)
    assert fitted.err == predicted.err
    assert "23: left out a row of totals" in predicted.err
    assert len(predicted.table) == 21


@pytest.mark.parametrize("block_bytes", [4, 1 << 20])
def test_footnotes_go_with_the_row_of_totals_above_them(monkeypatch, capsys, block_bytes):
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", block_bytes)
    content = b"x,y\na,1\nb,2\nTotale,3\n\nSource: census,\nIn euros,\n"
    assert cells_of(save(content)) == ["a", "b"]
    assert "line 4: left out a row of totals and the footnotes" in capsys.readouterr().err
    assert len(cells_of(save(content + b"c,4\n"))) == 6
    assert capsys.readouterr().err == ""


def test_a_category_called_total_is_predicted(succeed):
    succeed("fit", of_x(["Total", "Shell"] * 6), *FIT)
    assert len(succeed("predict", "m", of_x(["Shell", "Total"])).table) == 2


def test_json_lines_with_keys_that_come_and_go(succeed, refuse):
    records = [{"x": n, "y": n / 3} | ({"late": ["a"]} if n > 20 else {}) for n in range(30)]
    records[4]["x"] = "about 4"
    save(gzip.compress("\n\n".join(map(json.dumps, records)).encode()), "a.jsonl.gz")
    result = succeed("fit", "a.jsonl.gz", *FIT)
    assert re.search(r"x +number +1 .*\nlate +category +21 ", result.out)
    assert "row 9: 'about 4' in column 'x' is not a number" in result.err
    alone = succeed("predict", "m", save(b'{"x": 0}', "b.ndjson")).table["prediction"]
    assert_allclose(alone, succeed("predict", "m", "a.jsonl.gz").table["prediction"][0])
    assert "line 2: Expecting" in refuse("predict", "m", save(b'{"x": 0}\n{"x"', "b.jsonl"))


@pytest.mark.parametrize(
    ("name", "content", "format"),
    [
        ("a.arff", b"", "ARFF"),
        ("a.txt", b"% homes\n\n@RELATION homes\n", "ARFF"),
        ("a.sav.gz", b"", "SAV"),
        ("a.json", b'[{"x": 1, "y": 2}]', "JSON Lines"),
        ("a.json", b'{"x": {"0": 1}, "y": {"0": 2}}', "whole table; JSON is read as JSON Lines"),
        ("a.txt", b'{"x": 1, "y": 2}', "JSON"),
        ("a.csv", b"<!DOCTYPE html>\n<html>", "HTML"),
        ("a.csv", workbook(S=[["x", "y"]]), "spreadsheet|zip"),
        ("a.csv", gzip.compress(delimited()), "gzip"),
        ("a", b"SQLite format 3\0\x10", "sqlite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_refused_by_its_name(refuse, name, content, format):
    assert re.search(format, refuse("fit", save(content, name), *FIT))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_number_as_a_blank_and_as_a_date(succeed, name):
    days = pd.date_range("2021-01-25", periods=12).strftime("%Y%m%d").astype(int)
    frame = pd.DataFrame({"day": days, "x": [-999, *range(11)], "y": np.arange(12) / 3})
    frame.to_csv(name, index=False) if name == "a.csv" else frame.to_parquet(name)
    assert "'20210125' in column 'day' may be a date" in succeed("fit", name, *FIT).err
    result = succeed("fit", name, *FIT, "--type", "day=date", "--blank=-999")
    assert re.search(r"day +date +0 +2021-01-25 to 2021-02-05\nx +number +1 +0 to 10", result.out)
    later = succeed("predict", "m", name)
    assert result.err == later.err == ""
    X = frame[["day", "x"]].replace(-999, np.nan)
    assert_allclose(later.table["prediction"], elmx.load("m").predict(X))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet.gzip"])
def test_a_date_and_a_time_as_one_number(succeed, name):
    frame = pd.DataFrame({"at": TIMES.strftime("%Y%m%d%H%M%S").astype(int), "y": np.arange(30) / 3})
    frame.to_csv(name, index=False) if name == "a.csv" else frame.to_parquet(name)
    assert "'20240113090000' in column 'at' may be a date" in succeed("fit", name, *FIT).err
    out = succeed("fit", name, *FIT, "--type", "at=date").out
    assert re.search(r"at +date +0 +2024-01-13 to 2024-01-21", out)
