"""`elmx report`, and what the other commands make of thresholds and broken batches."""

import io

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def loans(succeed, rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"amount": rng.uniform(1, 9, 400), "town": rng.choice(["a", "b"], 400)})
    table["late"] = np.where(rng.logistic(size=400) < table["amount"] - 7, "yes", "no")
    table.to_csv("loans.csv", index=False)
    settings = "--set", "effort=fast", "--set", "threshold=0.2"
    assert (
        "Threshold: 0.2"
        in succeed("fit", "loans.csv", "--target", "late", *settings, "-o", "m").out
    )
    return table


def test_the_threshold_decides(succeed, loans):
    found = pd.read_csv(io.StringIO(succeed("predict", "m", "loans.csv", "--proba").out))
    assert found["probability_yes"].between(0.2, 0.5).any()
    assert ((found["prediction"] == "yes") == (found["probability_yes"] > 0.2)).all()


def test_a_broken_file_is_reported_once(succeed, loans):
    loans.assign(amount=100 * loans["amount"], town="a").to_csv("new.csv", index=False)
    for command in (["predict", "--proba"], ["evaluate"]):
        errors = succeed(*command, "m", "new.csv").err
        assert errors.count("'amount' is far outside its usual values") == 1
        assert errors.count("'town' has one value only in these 400 rows") == 1


def test_a_report_has_what_the_table_allows(succeed, loans, tmp_path):
    loans.drop(columns="late").to_csv("new.csv", index=False)
    for table, sections in [([], 0), (["new.csv"], 1), (["loans.csv"], 2)]:
        succeed("report", "m", *table, "-o", "page.html")
        page = (tmp_path / "page.html").read_text("utf-8")
        assert ["<th>Drift" in page, "Given rows" in page] == [sections > 0, sections > 1]
