import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import elmx
from elmx.preprocessing import TableEncoder
from tests.cli.houses import delimited, houses, rows

FIT = ("fit", "a.csv", "-o", "model", "--model", "elm")


@pytest.fixture(autouse=True)
def table():
    Path("a.csv").write_bytes(delimited())


def with_target(values):
    table = [["x", "y"], *([row % 7 + 0.5, value] for row, value in enumerate(values))]
    Path("a.csv").write_bytes(delimited(table))


def test_says_what_it_inferred(succeed):
    out = succeed(*FIT, "--target", "Price").out
    assert "Task: regression of 'price'" in out
    assert re.search(r"balance +number +2 ", out)
    assert re.search(r"agent +category +0 +3 values, such as .*'007'", out)
    assert re.search(r"sold +date +1 +2023-", out)
    assert re.search(r"garden +boolean ", out)


def test_the_held_out_score_comes_from_rows_that_the_model_did_not_see(succeed):
    out = succeed(*FIT, "--target", "price", "--seed", 3).out
    train, test = train_test_split(houses(), test_size=0.2, random_state=3)
    y_train, y_test = train.pop("price"), test.pop("price")
    model = make_pipeline(TableEncoder(random_state=3), elmx.ELMRegressor(random_state=3))
    guesses = model.fit(train, y_train).predict(test), y_train.mean()
    shown = re.search(r"Held-out root mean squared error: (\S+) .* the mean: (\S+)\)", out).groups()
    assert [float(text.replace(",", "")) for text in shown] == pytest.approx(
        [np.sqrt(np.mean((y_test - guess) ** 2)) for guess in guesses], rel=1e-3
    )


@pytest.mark.parametrize("task", ["Regressor", "Classifier"])
@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("elm", "ELM"),
        ("rvfl", "RVFL"),
        ("lea", "LEAEnsemble"),
        ("qec", "QECELM"),
        ("meta-qec", "MetaQECELM"),
    ],
)
def test_each_model_equals_its_pipeline_in_python(succeed, name, family, task):
    X = houses()
    y = X.pop("price" if task == "Regressor" else "agent")
    settings = ("--set", "n_hidden=8", "--set", "activation=tanh", "--seed", 5, "--drop", "Sold")
    succeed(*FIT, "--target", y.name, "--model", name, *settings)
    X = X.drop(columns="sold")
    estimator = getattr(elmx, family + task)(n_hidden=8, activation="tanh", random_state=5)
    expected = make_pipeline(TableEncoder(random_state=5), estimator).fit(X, y).predict(X)
    assert succeed("predict", "model", "a.csv").out.split()[1:] == list(map(str, expected))


@pytest.mark.parametrize(
    ("values", "flags", "classes"),
    [
        (["no", "None", "yes"] * 8, [], ["None", "no", "yes"]),
        (["10", "2", "2.0"] * 8, [], [2, 10]),
        (["TRUE", "false"] * 8, [], [False, True]),
        (["007", "012"] * 8, [], ["007", "012"]),
        (["NA", "EU"] * 8, ["--not-blank", "NA"], ["EU", "NA"]),
        (["0.5", "1.5"] * 8, ["--task", "classification"], ["0.5", "1.5"]),
        (list(range(12)) * 2, ["--task", "classification"], list(range(12))),
        (list(range(12)) * 2, [], None),
        ([3, 1, 4, 15, 9], [], None),
        ([0.5, 1.5] * 8, [], None),
        ([0, 1] * 8, ["--task", "regression"], None),
    ],
)
def test_the_task(succeed, values, flags, classes):
    with_target(values)
    out = succeed(*FIT, "--target", "y", *flags).out
    assert f"Task: {'classification' if classes else 'regression'}" in out
    assert classes == getattr(elmx.load("model"), "classes_", np.array(None)).tolist()
    assert f"Rows: {len(values)}" in succeed("evaluate", "model", "a.csv").out


def test_rows_with_no_target_are_counted(succeed):
    table = rows()
    table[4][-1], table[9][-1] = "", "n/a"
    Path("a.csv").write_bytes(delimited(table))
    for result in succeed(*FIT, "--target", "price"), succeed("evaluate", "model", "a.csv"):
        assert "left out 2 rows with no target, from a.csv, line 5" in result.err
        assert "Rows: 58" in result.out


def test_blank_words_and_types_are_saved_with_the_model(succeed):
    table = rows()
    table[4][0] = "unknown"
    Path("a.csv").write_bytes(delimited(table))
    succeed(*FIT, "--target", "price", "--blank", "unknown", "--type", "agent=number")
    assert re.search(r"agent +number", succeed("inspect", "model").out)
    assert len(succeed("predict", "model", "a.csv").table) == 60


def test_an_identifier_is_not_needed_later(succeed):
    houses().assign(code=[f"h{row}" for row in range(60)]).to_csv("b.csv", index=False)
    out = succeed("fit", "b.csv", "--target", "price", "--set", "effort=fast", "-o", "model").out
    assert "Not used: code (identifier)" in out
    assert succeed("predict", "model", "a.csv").out == succeed("predict", "model", "b.csv").out


def test_identifiers_alone_are_refused(refuse):
    Path("a.csv").write_bytes(delimited([["x", "y"], *([f"h{row}", row] for row in range(40))]))
    assert "each column is an identifier or empty" in refuse(*FIT, "--target", "y")


def test_progress_shows_only_on_a_terminal(succeed, monkeypatch):
    command = ("fit", "a.csv", "--target", "price", "--set", "effort=fast", "-o", "model")
    assert succeed(*command).err == ""
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    succeed(*command)
    assert "100%" in terminal.getvalue()


def test_names_cannot_steer_the_terminal(succeed):
    pd.DataFrame({"\x1b[2Jx": ["\x1b[1m", "b"] * 6, "y": range(12)}).to_csv("a.csv", index=False)
    out = succeed(*FIT, "--target", "y").out + succeed("inspect", "model").out
    assert r"\x1b[2Jx" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "prise"], "no column 'prise'; did you mean 'price'?"),
        (["--target", "zzz"], "it has 'floor_area', 'balance'"),
        (["--drop", "twon"], "did you mean 'town'?"),
        (["--drop", "price"], "--drop names the target"),
        (["--type", "agnt=number"], "did you mean 'agent'?"),
        (["--type", "agent=text"], "number, category, date, boolean"),
        (["--type", "town=number"], "line 2: "),
        (["--set", "n_hiden=5"], "did you mean 'n_hidden'?"),
        (["--set", "n_hidden"], "NAME=VALUE"),
        (["--set", "n_hidden=-5"], "n_hidden"),
        (["--set", "activation=[1]"], "activation"),
        (["--seed", "-1"], "--seed"),
        (["--model", "svm"], "invalid choice"),
        (["--target", "sold"], "is a date"),
        (["--target", "town", "--task", "regression"], "must hold numbers for regression"),
        (["--encoding", "klingon"], "unknown --encoding"),
        (["--sheet", "One"], "--sheet is for workbooks"),
        (["-o", "a.csv"], "would overwrite the input"),
        (["-o", "missing/model"], "cannot write missing/model"),
        (["-o", "."], "a folder"),
        (["-o", "-"], "needs a file name"),
    ],
)
def test_mistakes(refuse, flags, message):
    Path("model").write_text("an older model")
    assert message in refuse(*FIT, "--target", "price", *flags)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a"] * 9, "one value only"),
        ([""] * 9, "all blank"),
        ([f"id{row}" for row in range(99)], "--task classification"),
        ([1, 2] * 9 + ["three"], "'three' among numbered classes; --type"),
    ],
)
def test_unusable_targets(refuse, values, message):
    with_target(values)
    assert message in refuse(*FIT, "--target", "y")


def test_a_word_in_a_target_of_numbers(succeed):
    with_target([*range(20), "unsold"])
    result = succeed(*FIT, "--target", "y")
    assert "Rows: 20" in result.out
    assert "line 22: 'unsold' in column 'y' is not a number" in result.err
    with_target([1, 2] * 9 + ["three"])
    for type, classes in [("number", [1, 2]), ("category", ["1", "2", "three"])]:
        succeed(*FIT, "--target", "y", "--type", f"y={type}")
        assert elmx.load("model").classes_.tolist() == classes
