"""Groups, time, weights, losses, constraints, text and reasons, from the command line."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.pipeline import make_pipeline

import elmx
from elmx.preprocessing import TableEncoder
from tests.cli.houses import houses

FIT = ("fit", "a.csv", "--target", "y", "-o", "m")
FAST = ("--set", "effort=fast")
MODELS = pytest.mark.parametrize("model", [FAST, ("--model", "elm")], ids=["auto", "elm"])


def write(**columns):
    frame = pd.DataFrame(columns)
    frame.to_csv("a.csv", index=False)
    return frame


def printed_errors(out):
    found = re.search(r"Held-out .*: (\S+) \(baseline.*: (\S+)\)", out).groups()
    return [float(text.replace(",", "")) for text in found]


def policies(rng, n=300):
    age, years = rng.integers(18, 80, n), rng.integers(0, 5, n) / 2
    return write(age=age, power=rng.integers(50, 150, n), years=years, y=rng.poisson(20 / age))


@MODELS
def test_on_noise_the_score_and_the_baseline_agree_as_they_share_their_rows(succeed, rng, model):
    write(a=rng.random(5000), b=rng.random(5000), y=100 * rng.lognormal(0, 1.5, 5000))
    error, baseline = printed_errors(succeed(*FIT, *model).out)
    assert 0.98 < error / baseline < 1.1


@MODELS
def test_groups_are_held_out_whole_and_are_not_needed_later(succeed, rng, model):
    user = np.arange(720) // 12
    names, traits, effects = [f"u{i}" for i in user], rng.random((2, 60)), rng.normal(size=60)
    frame = write(user=names, a=traits[0, user], b=traits[1, user], y=effects[user])
    frame["y"] += rng.normal(0, 0.1, 720)
    frame.to_csv("a.csv", index=False)
    # Rows of a known user are easy, even for a model that sees only the user's traits.
    flattering = succeed(*FIT, *model, *(() if model is FAST else ("--drop", "user"))).out
    assert np.divide(*printed_errors(flattering)) < 0.5
    assert ("add --groups 'user'" in flattering) == (model is FAST)
    out = succeed(*FIT, *model, "--groups", "User").out
    assert "whole groups of 'user'" in out
    assert np.divide(*printed_errors(out)) > 0.85
    frame.drop(columns="user").to_csv("b.csv", index=False)
    later = succeed("predict", "m", "b.csv")
    assert (later.out, later.err) == (succeed("predict", "m", "a.csv").out, "")


@MODELS
@pytest.mark.parametrize("drop", [(), ("--drop", "day")])
def test_time_holds_out_the_latest_rows(succeed, rng, model, drop):
    order = rng.permutation(400)
    days, y = pd.date_range("2020-01-01", periods=400)[order], 10.0 * (order >= 320)
    write(day=days, a=rng.random(400), y=y + rng.normal(0, 0.1, 400))
    out = succeed(*FIT, *model, "--time", "day", *drop).out
    assert "the latest rows by 'day'" in out
    # AutoELM also holds out an earlier window of the same length, in which it does not err.
    error = 10 / np.sqrt(2) if model is FAST else 10
    assert printed_errors(out) == pytest.approx([error, error], rel=0.1)


def test_a_trend_carries_on(succeed, rng):
    write(t=np.arange(400), y=np.arange(400) + rng.normal(size=400))
    succeed(*FIT, *FAST, "--time", "t")
    write(t=[500])
    assert succeed("predict", "m", "a.csv").table["prediction"][0] == pytest.approx(500, abs=20)


def test_a_loss_weights_and_constraints_reach_the_estimator_and_evaluate(succeed, rng):
    X = policies(rng)
    y, years = X.pop("y"), X.pop("years")
    flags = (
        "--loss",
        "poisson",
        "--weight",
        "years",
        "--decreasing",
        "Age",
        "--increasing",
        "power",
    )
    out, model = succeed(*FIT, *FAST, *flags).out, elmx.load("m")
    signs = {"power": 1, "age": -1}
    own = elmx.AutoELMRegressor(effort="fast", loss="poisson", monotonic_cst=signs, random_state=0)
    assert_allclose(model.predict(X), own.fit(X, y, years).predict(X))
    assert "Held-out mean Poisson deviance" in out
    assert printed_errors(out) == pytest.approx([own.estimated_error_, own.baseline_error_], 1e-3)

    result = json.loads(succeed("evaluate", "m", "a.csv", "--json").out)
    assert (result["loss"], result["weight"]) == ("mean Poisson deviance", "years")
    constant = np.full(len(y), np.average(y, weights=years))
    for key, predicted in {"scores": model.predict(X), "baseline": constant}.items():
        for name, metric in [
            ("loss", metrics.mean_poisson_deviance),
            ("rmse", metrics.root_mean_squared_error),
            ("mae", metrics.mean_absolute_error),
            ("r2", metrics.r2_score),
        ]:
            expected = metric(y, predicted, sample_weight=years)
            assert result[key][name] == pytest.approx(expected, abs=1e-9)
    X.assign(y=y).to_csv("b.csv", index=False)
    unweighted = succeed("evaluate", "m", "b.csv")
    assert "not weighted" in unweighted.err
    assert "mean Poisson deviance (the fitted loss)" in unweighted.out


def test_a_quantile_implies_its_loss(succeed, rng):
    y = policies(rng)["y"]
    succeed(*FIT, *FAST, "--quantile", 0.9)
    result = json.loads(succeed("evaluate", "m", "a.csv", "--json").out)
    constant = np.full(len(y), np.quantile(y, 0.9, method="inverted_cdf"))
    expected = metrics.mean_pinball_loss(y, constant, alpha=0.9)
    assert result["baseline"]["loss"] == pytest.approx(expected)


def test_weights_in_another_family_and_in_the_scores_of_classes(succeed, rng):
    X = policies(rng)
    y, years = X.pop("y"), X.pop("years")
    succeed(*FIT, "--model", "elm", "--weight", "years")
    own = make_pipeline(TableEncoder(random_state=0), elmx.ELMClassifier(random_state=0))
    own.fit(X, y, tableencoder__sample_weight=years, elmclassifier__sample_weight=years)
    assert_allclose(elmx.load("m").predict_proba(X), own.predict_proba(X))
    scores = json.loads(succeed("evaluate", "m", "a.csv", "--json").out)["scores"]
    assert scores["accuracy"] == pytest.approx(own.score(X, y, sample_weight=years))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--groups nobody", "has no column 'nobody'"),
        ("--time y", "--target and --time both name 'y'"),
        ("--groups a --time a", "--groups and --time both name 'a'"),
        ("--groups one", "one group only"),
        ("--groups one --model elm", "one group only"),
        ("--time one --model elm", "time has one value only"),
        ("--time word", "--time needs dates or numbers"),
        ("--time gap", "line 5: column 'gap' is blank"),
        ("--weight gap", "line 5: column 'gap' is blank"),
        ("--weight a", "line 2: column 'a' is negative"),
        ("--weight word", "is not a number"),
        ("--weight one", "all zero"),
        ("--loss poisson --model elm", "--loss needs --model auto"),
        ("--loss huber --task classification", "regression only"),
        ("--loss quantile", "needs --quantile"),
        ("--quantile 1.5", "quantile must be"),
        ("--loss huber --power 1.2", "--power is for --loss tweedie"),
        ("--loss huber --set loss=gamma", "both by --set"),
        ("--loss gamma", "needs positive targets"),
        ("--increasing word", "constrains 'word'"),
        ("--increasing y", "'y' is not an input"),
        ("--increasing a --decreasing a", "both name 'a'"),
    ],
)
def test_mistakes(refuse, flags, message):
    rows = np.arange(30)
    write(a=rows - 1, one=0, word=list("xyz") * 10, gap=np.where(rows == 3, np.nan, rows), y=rows)
    assert message in refuse(*FIT, *flags.split())


@pytest.mark.parametrize("flags", [(), ("--text", "Review")])
def test_free_text_as_the_only_column(succeed, refuse, rng, flags):
    words = rng.choice(["good", *(f"w{i}" for i in range(12))], (500, 8))
    write(review=list(map(" ".join, words)), y=(words == "good").any(axis=1))
    assert "Read as words: review" in succeed(*FIT, *FAST, *flags).out
    write(review=["Truly GOOD, w3 w1 w7 w2 w2 w9", "w3 w4 w1 w7 w2 w2 w9 w5"])
    result = succeed("predict", "m", "a.csv")
    assert (result.table["prediction"].tolist(), result.err) == ([True, False], "")
    shown = succeed("inspect", "m").out
    assert re.search(r"review +words", shown)
    assert re.search(r"hashed words +\d+ words and pairs of 'review'", shown)
    assert "'review' cannot be exported" in refuse("export", "m", "-o", "m.onnx")


@pytest.mark.parametrize("target", ["price", "town"])
def test_the_main_reasons_are_the_largest_effects(succeed, trained, target):
    houses()[:5].to_csv("a.csv", index=False)
    table = succeed("predict", trained / target, "a.csv", "--explain", 2).table
    assert list(table)[1:] == ["base_value", "reason_1", "effect_1", "reason_2", "effect_2"]
    model, X = elmx.load(trained / target), houses()[:5].drop(columns=target)
    for row, values in zip(table.itertuples(), model.explain(X).values, strict=True):
        own = values if target == "price" else values[:, list(model.classes_).index(row.prediction)]
        largest = pd.Series(own, X.columns).sort_values(key=abs, ascending=False)[:2]
        assert [row.reason_1, row.reason_2] == list(largest.index)
        assert_allclose([row.effect_1, row.effect_2], largest)
    table = succeed("predict", trained / target, "a.csv", "--explain", 99).table
    expected = model.predict(X) if target == "price" else model.predict_proba(X).max(axis=1)
    assert_allclose(table["base_value"] + table.filter(like="effect").sum(axis=1), expected)


def test_reasons_need_autoelm_and_a_count(succeed, refuse, rng):
    policies(rng)
    succeed(*FIT, "--model", "elm")
    assert "--explain needs AutoELM" in refuse("predict", "m", "a.csv", "--explain", 1)
    assert "above 0" in refuse("predict", "m", "a.csv", "--explain", 0)
