import csv
import gzip
import io
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import elmx
from elmx.cli._reading import text as text_reader
from elmx.preprocessing import TableEncoder
from tests.cli.houses import FORMS, delimited, houses, marks, rows


@pytest.fixture(scope="module")
def prices(trained):
    return elmx.load(trained / "price").predict(houses().drop(columns="price"))


def write(table, **dialect):
    Path("a.csv").write_bytes(delimited(table, **dialect))
    return "a.csv"


# A model of times without a zone turns those with one to UTC.
@pytest.mark.parametrize("form", [form for form in FORMS if form != "date offset"])
def test_every_form_gives_the_same_predictions(succeed, trained, prices, form):
    name, content, *flags = FORMS[form]
    Path(name).write_bytes(content())
    table = succeed("predict", trained / "price", name, *flags).table
    assert list(table) == ["prediction"]
    np.testing.assert_array_equal(table["prediction"], prices)


def test_columns_are_matched_by_name(succeed, trained, prices):
    data = write([["extra", *row[-2::-1]] for row in rows()])
    table = succeed("predict", trained / "price", data).table
    np.testing.assert_array_equal(table["prediction"], prices)


def test_types_come_from_the_model(succeed, trained, prices):
    header, *body = rows()
    for agent in "007", "120":
        chosen = houses()["agent"] == agent
        data = write([header, *(row for row in body if row[3] == agent)])
        result = succeed("predict", trained / "price", data, "--keep", "AGENT")
        assert result.out.startswith(f"agent,prediction\n{agent},")
        assert result.table["prediction"].tolist() == pytest.approx(prices[chosen], rel=1e-5)


def test_categories_in_another_case_match_and_new_ones_are_reported(succeed, trained, prices):
    table = rows()
    table[1][2], table[2][2], table[3][2] = table[1][2].upper(), "Oslo", "Oslo"
    result = succeed("predict", trained / "price", write(table))
    assert result.table["prediction"][0] == prices[0]
    assert "'town' has categories unseen in training, in 2 rows, such as 'Oslo'" in result.err


def test_a_file_like_the_training_file_is_read_in_its_notation(succeed, refuse):
    table = rows(marks(",", "."), "%d/%m/%Y")
    succeed("fit", write(table, separator=";"), "--target", "price", "--model", "elm", "-o", "m")
    plain = [table[0], ["1234", "5", "Zürich", "007", "2024-02-01", "True", ""]]
    unclear = [table[0], ["1.234", "5", "Zürich", "007", "01/02/2024", "True", ""]]
    expected = succeed("predict", "m", write(plain)).out
    result = succeed("predict", "m", write(unclear, separator=";"))
    assert result.out == expected
    assert "is read as dmy, as in training" in result.err
    assert "could mean" in refuse("predict", "m", write(unclear))


def test_a_later_batch_cannot_change_the_notation(succeed, refuse, monkeypatch):
    table = [["x", "y"], *([f"{day}/01/2024", day / 3] for day in range(1, 29))]
    succeed("fit", write(table), "--target", "y", "--model", "elm", "-o", "m")
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", 40)
    data = write([["x"], *([f"01/{day}/2024"] for day in range(1, 29))])
    assert "line 11: from about here" in refuse("predict", "m", data, "-o", "out.csv")
    found = succeed("predict", "m", data, "--date-order", "mdy").table
    np.testing.assert_allclose(found, succeed("predict", "m", write(table)).table)


def test_streams_from_standard_input(succeed, trained, prices, monkeypatch, capsys):
    class Pipe(io.BytesIO):
        def read(self, size):
            printed.append(capsys.readouterr().out)
            return super().read(size)

    printed, (header, *body) = [], rows()
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Pipe(delimited([header, *body * 6]))))
    rest = succeed("predict", trained / "price", "-").out
    assert sum(map(bool, printed)) > 10
    lines = ("".join(printed) + rest).split()
    assert list(map(float, lines[1:])) == pytest.approx(np.tile(prices, 6), rel=1e-5)


def test_probabilities_and_intervals(succeed, trained):
    model, X = elmx.load(trained / "town"), houses().drop(columns="town")
    table = succeed("predict", trained / "town", trained / "houses.csv", "--proba").table
    assert table.pop("prediction").tolist() == model.predict(X).tolist()
    assert list(table) == [f"probability_{town}" for town in model.classes_]
    np.testing.assert_array_equal(table, model.predict_proba(X))

    model, X = elmx.load(trained / "price"), houses().drop(columns="price")
    for coverage, *value in [(0.9,), (0.5, "0.5")]:
        result = succeed("predict", trained / "price", trained / "houses.csv", "--interval", *value)
        bounds = result.table[["lower", "upper"]]
        np.testing.assert_array_equal(bounds, model.predict_interval(X, coverage=coverage))


def test_output_files(succeed, trained):
    command = ("predict", trained / "price", trained / "houses.csv", "--keep", "agent")
    expected = succeed(*command).out
    for name in "out.csv", "out.tsv", "out.csv.gz":
        assert succeed(*command, "-o", name).out == ""
    assert sorted(os.listdir()) == ["out.csv", "out.csv.gz", "out.tsv"]
    assert Path("out.csv").read_text() == expected
    assert Path("out.tsv").read_text() == expected.replace(",", "\t")
    assert gzip.decompress(Path("out.csv.gz").read_bytes()).decode() == expected


def test_no_rows(succeed, trained):
    assert succeed("predict", trained / "price", write(rows()[:1])).out == "prediction\n"


def test_a_blank_in_a_table_of_one_column_is_a_row(succeed):
    data = write([["x", "y"], *([row, row / 3] for row in range(20))])
    succeed("fit", data, "--target", "y", "--model", "elm", "-o", "m")
    assert len(succeed("predict", "m", write([["x"], [1], [""], [2]])).table) == 3


def test_formulas_stay_text(succeed):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "-", "-1e", "-inf"]
    harmless = ["-5", "+1.5e3", "-1,5", "-3%", "a=b", "a\r=1", "007"]
    cells = (formulas + harmless) * 2
    labels = ["=up", "-1"] * (len(cells) // 2)
    body = (
        [row % 2, cell, label] for row, (cell, label) in enumerate(zip(cells, labels, strict=True))
    )
    data = write([["x", "=note", "y"], *body], quoting=csv.QUOTE_ALL)
    succeed("fit", data, "--target", "y", "--type", "y=category", "--drop", "=note", "-o", "m")

    def columns(*flags):
        out = succeed("predict", "m", data, "--keep", "=note", *flags).out
        return list(map(list, zip(*csv.reader(io.StringIO(out, newline="")), strict=True)))

    assert columns("--no-escape") == [["=note", *cells], ["prediction", *labels]]
    kept, predicted = columns()
    assert kept == ["'=note", *(["'" + cell for cell in formulas] + harmless) * 2]
    assert predicted[1:3] == ["'=up", "-1"]


def test_models_saved_from_python(succeed, trained):
    X, data = houses(), trained / "houses.csv"
    y = X.pop("price")
    numbers = X[["floor_area", "garden"]]
    pipeline = make_pipeline(TableEncoder(), elmx.ELMRegressor())
    auto = elmx.AutoELMRegressor(effort="fast")
    for model, columns in (pipeline, X), (auto, X), (elmx.ELMRegressor(), numbers):
        elmx.save(model.fit(columns, y), "m")
        table = succeed("predict", "m", data).table
        assert table["prediction"].tolist() == pytest.approx(model.predict(columns))
        assert "floor_area" in succeed("inspect", "m").out
        assert "Rows: 60" in succeed("evaluate", "m", data, "--target", "price").out


def test_whole_categories_that_pandas_wrote_as_floats(succeed):
    X = pd.DataFrame({"zone": [1, 2, 3, None] * 10})
    encoder = TableEncoder(categorical_features=["zone"])
    model = make_pipeline(encoder, elmx.ELMRegressor()).fit(X, [5, 1, 9, 3] * 10)
    elmx.save(model, "m")
    X.to_csv("a.csv", index=False)
    table = succeed("predict", "m", "a.csv").table
    assert table["prediction"].tolist() == pytest.approx(model.predict(X))


def test_a_model_with_no_column_names_and_two_outputs(succeed, refuse, rng):
    X = rng.random((30, 2))
    model = elmx.ELMRegressor().fit(X, X**2)
    elmx.save(model, "m")
    data = write([["id", "a", "b"], *([row, *values] for row, values in enumerate(X))])
    table = succeed("predict", "m", data, "--keep", "id").table
    np.testing.assert_allclose(table[["prediction_1", "prediction_2"]], model.predict(X))
    assert "exactly 2 columns" in refuse("predict", "m", data)
    assert "one target" in refuse("evaluate", "m", data, "--target", "id")
    assert "add a header" in refuse("predict", "m", write(X.tolist()))
    assert "line 3: column 'x1' is blank" in refuse("predict", "m", write(["ab", "12", [3, ""]]))


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        ("price", ["--proba"], "needs a classifier"),
        ("town", ["--interval"], "needs AutoELMRegressor"),
        ("price", ["--interval", "90"], "between 0 and 1"),
        ("price", ["--interval", "0.9999", "-o", "out.csv"], "coverage"),
        ("price", ["--keep", "tonw"], "did you mean 'town'?"),
        ("price", ["--keep", "prediction"], "the output has a column of that name"),
        ("price", ["-o", "out.xlsx"], "the output is text"),
        ("houses.csv", [], "houses.csv"),
        ("absent", [], "absent"),
    ],
)
def test_mistakes(refuse, trained, model, flags, message):
    data = write([[*row, "prediction"] for row in rows()])
    assert message in refuse("predict", trained / model, data, *flags)


def test_a_missing_column_suggests_the_nearest(refuse, trained):
    table = rows()
    table[0][1] = "ballance"
    assert "'balance'; did you mean 'ballance'?" in refuse(
        "predict", trained / "price", write(table)
    )


def test_another_needed_column_is_not_suggested(refuse, succeed):
    data = write([["size_1", "size_2", "y"], *([row, row % 3, row / 3] for row in range(20))])
    succeed("fit", data, "--target", "y", "--model", "elm", "-o", "m")
    assert "no column 'size_1'; it has 'size_2'" in refuse("predict", "m", write([["size_2"], [1]]))


def test_a_new_currency_sign_is_harmless_but_a_percent_sign_is_not(
    succeed, refuse, trained, prices
):
    table = succeed("predict", trained / "price", write(rows("${}".format))).table
    np.testing.assert_array_equal(table["prediction"], prices)
    assert "is not a number" in refuse("predict", trained / "price", write(rows("{}%".format)))


def test_a_few_odd_cells_are_blanks_and_are_counted_over_the_batches(succeed, trained, monkeypatch):
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", 1200)
    table = rows()
    table[5][0] = table[55][0] = ""
    expected = succeed("predict", trained / "price", write(table)).out
    table[5][0], table[55][0] = "big", "tbc"
    result = succeed("predict", trained / "price", write(table))
    assert result.out == expected
    assert result.err.endswith("is not a number; such cells are read as blanks, in 2 rows\n")


def test_a_late_error_leaves_the_old_output(refuse, trained, monkeypatch):
    monkeypatch.setattr(text_reader, "_BLOCK_BYTES", 500)
    table = rows()
    for row in table[50:]:
        row[0] = "big"
    Path("out.csv").write_text("older predictions")
    assert "'big' in column" in refuse("predict", trained / "price", write(table), "-o", "out.csv")


def test_the_output_never_overwrites_an_input(refuse, trained, monkeypatch):
    data = write(rows())
    Path("m").write_bytes((trained / "price").read_bytes())
    os.symlink(data, "soft.csv")
    os.link(data, "hard.csv")
    for output in data, "./a.csv", "soft.csv", "hard.csv", "m":
        assert "would overwrite" in refuse("predict", "m", data, "-o", output)
    with open(data) as redirected, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", redirected)
        assert "would overwrite" in refuse("predict", "m", "-", "-o", data)
    with open(data, "a") as appended, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", appended)
        assert "would overwrite" in refuse("predict", "m", data)
