import json
from pathlib import Path

import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor

import elmx
from tests.cli.houses import delimited, houses, rows


def test_regression_scores(succeed, trained):
    X = houses()
    y = X.pop("price")
    result = json.loads(
        succeed("evaluate", trained / "price", trained / "houses.csv", "--json").out
    )
    assert (result["task"], result["target"], result["rows"]) == ("regression", "price", 60)
    models = {"scores": elmx.load(trained / "price"), "baseline": DummyRegressor().fit(X, y)}
    for key, model in models.items():
        predicted = model.predict(X)
        assert result[key] == pytest.approx(
            {
                "rmse": metrics.root_mean_squared_error(y, predicted),
                "mae": metrics.mean_absolute_error(y, predicted),
                "r2": metrics.r2_score(y, predicted),
            }
        )


def test_classification_scores(succeed, trained):
    X, data = houses(), trained / "houses.csv"
    y = X.pop("garden")
    succeed("fit", data, "--target", "garden", "--model", "elm", "-o", "m")
    result = json.loads(succeed("evaluate", "m", data, "--json").out)
    for key, model in {"scores": elmx.load("m"), "baseline": DummyClassifier().fit(X, y)}.items():
        predicted, proba = model.predict(X), model.predict_proba(X)
        assert result[key] == pytest.approx(
            {
                "error_rate": metrics.zero_one_loss(y, predicted),
                "accuracy": metrics.accuracy_score(y, predicted),
                "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
                "log_loss": metrics.log_loss(y, proba),
                "roc_auc": metrics.roc_auc_score(y, proba[:, 1]),
                "average_precision": metrics.average_precision_score(y, proba[:, 1]),
                "precision": metrics.precision_score(y, predicted, zero_division=0),
                "recall": metrics.recall_score(y, predicted),
                "f1": metrics.f1_score(y, predicted),
            }
        )


def test_a_new_label_is_an_error_and_is_reported(succeed, trained):
    table = rows()[:2]
    table[1][2] = "Oslo"
    Path("a.csv").write_bytes(delimited(table))
    result = succeed("evaluate", trained / "town", "a.csv", "--json")
    assert json.loads(result.out)["scores"]["accuracy"] == 0
    assert "in 1 row: 'Oslo'" in result.err


def test_an_undefined_score_is_null(succeed, trained):
    Path("a.csv").write_bytes(delimited(rows()[:2]))
    out = succeed("evaluate", trained / "price", "a.csv", "--json").out
    assert json.loads(out)["scores"]["r2"] is None


def test_plots_show_labels_as_text(succeed, trained):
    succeed("evaluate", trained / "price", trained / "houses.csv", "--plot", "price.png")
    assert Path("price.png").read_bytes().startswith(b"\x89PNG")
    labels = [r"$\broken{$", "<script>"]
    Path("a.csv").write_bytes(delimited([["x", "$y^$"], *list(enumerate(labels)) * 8]))
    succeed("fit", "a.csv", "--target", "$y^$", "--model", "elm", "-o", "m")
    succeed("evaluate", "m", "a.csv", "--plot", "labels.svg")
    drawing = Path("labels.svg").read_text()
    assert r"$\broken{$" in drawing
    assert "<script>" not in drawing


def test_mistakes(refuse, trained):
    model = trained / "price"
    Path("a.svg").write_bytes(delimited([row[:-1] for row in rows()]))
    assert "no column 'price'" in refuse("evaluate", model, "a.svg", "--plot", "plot.png")
    assert "would overwrite" in refuse("evaluate", model, "a.svg", "--plot", "a.svg")
    assert ".png" in refuse("evaluate", model, "a.svg", "--plot", "plot.doc")
    assert "an input of the model" in refuse("evaluate", model, "a.svg", "--target", "balance")
    elmx.save(elmx.load(model), "bare")
    assert "add --target" in refuse("evaluate", "bare", "a.svg")
