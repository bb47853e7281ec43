"""Small fitted models of every kind that can be saved."""

import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline

import elmx
from elmx._auto.efforts import EFFORTS
from tests.auto.tables import categories, fast, reviews
from tests.estimators.catalogue import ESTIMATORS, name_of
from tests.persistence.network_models import unusual_networks
from tests.reference import as_classes, smooth_table

_X, Y = smooth_table(60, 3)
X = pd.DataFrame(_X, columns=list("abc"))
RAW = X.assign(
    b=X["b"].where(X["a"] < 1),
    flag=Y > 0.5,
    word=as_classes(Y, ["=a", "007", "c", "d", "é"]),
    day=pd.date_range("2020-01-01", periods=60, freq="9D"),
    empty=np.nan,
)


def _log_link_for_prices(problem, *_):
    twin = problem.loss.with_log_link(problem.y, True)
    return twin if twin and problem.y.max() > 50 else problem.loss


@cache
def auto_models():
    """Between them they use every field of AutoELM's. Each keeps every member that it tries."""
    rng, n, effort = np.random.default_rng(0), 400, EFFORTS["fast"]
    tiny = replace(
        effort,
        folds_below=((np.inf, 1),),
        stages=replace(effort.stages, width=3, patience=2, most_blocks=2),
        tol=-1e9,
        n_joint=0,
        most_meshes=2,
        n_random={},
        n_radial={"stretched": 1, "learned": 1},
        part_sizes=replace(effort.part_sizes, first=100, most=100),
    )
    (texts, liked), x = reviews(n, 0), rng.integers(9, size=n) / 4
    shop, item = rng.integers(31, size=n), rng.integers(2, size=n)
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=n, freq="2D"), "x": x})
    frame = frame.assign(shop=categories(shop), item=categories(item), review=texts)
    y = x + 5 * liked + 3 * ((shop + item) % 2) + np.arange(n) / n
    numbers = frame[["x"]].assign(z=item)[:100]
    matrix = sparse.csr_array(np.column_stack([liked, item, x])[:100])
    cases = {
        "words": (fast(loss="tweedie"), frame, y, "day"),
        "pairs": (fast(), frame[["shop", "item"]], 3.0 * ((shop + item) % 2) + x, None),
        "sparse": (fast(loss="huber"), matrix, (x + liked)[:100], None),
        **{
            loss: (fast(loss=loss), numbers, 1 + x[:100] + y[:100] % 0.1, None)
            for loss in ("absolute_error", "poisson", "gamma")
        },
        "quantiles": (fast(loss="quantile", quantile=0.8), numbers, np.c_[y, -x][:100], None),
        "classes": (
            fast(elmx.AutoELMClassifier, class_weight={1: 2}),
            numbers,
            np.int64(x[:100]),
            None,
        ),
    }
    with (
        mock.patch.dict(EFFORTS, fast=tiny),
        mock.patch(
            "elmx._auto.fitting.pool.blend_weights", lambda m, *_: np.full(len(m), 1 / len(m))
        ),
        mock.patch("elmx._auto.fitting.train.chosen_loss", _log_link_for_prices),
        mock.patch.multiple(
            "elmx._auto.tuning",
            FEWEST_SCALE_ROWS=60,
            LEAST_SCALE_GAIN=-1e9,
            LATER_EVIDENCE=-1e9,
            DRIFT_EVIDENCE=0,
            CORRECTION_EVIDENCE=-1e9,
        ),
    ):
        models = {
            f"AutoELM-{name}": (model.fit(table, targets, time=time), table[:20])
            for name, (model, table, targets, time) in cases.items()
        }
        visits = pd.DataFrame({"x": x, "shop": categories(shop % 8)})[:60]
        prices = np.exp(numbers["x"] + 3 * numbers["z"] + 0.1 * rng.normal(size=100))
        by_name = {"mean": fast(), "median": fast(loss="absolute_error")}
        for name, model in (by_name | {"quantile": fast(loss="quantile", quantile=0.7)}).items():
            models[f"AutoELM-log-{name}"] = model.fit(numbers, prices), numbers
        ratios = pd.DataFrame({"a": rng.lognormal(size=n), "b": rng.lognormal(size=n)})
        with (
            mock.patch(
                "elmx._auto.fitting.train.promising_formulas", lambda *_: np.array([[3, 0, 1]])
            ),
            mock.patch("elmx._auto.fitting.pool.Pool.loss", side_effect=[1, 0.5]),
            mock.patch("elmx._auto.tuning.LEAST_RATIO_GAIN", -1e9),
        ):
            formulas = fast().fit(ratios, (ratios["a"] / ratios["b"]).clip(upper=9))
        models["AutoELM-formulas"] = formulas, ratios[:20]
        additive = fast(elmx.AutoELMClassifier, interaction_cst="no_interactions", threshold=0.3)
        models["AutoELM-additive"] = (
            additive.fit(visits.sort_values("x"), np.sort(x[:60]) > 1),
            visits,
        )
        models["AutoELM-groups"] = fast().fit(visits, x[:60], groups="shop"), visits
    return models


def migrated_models():
    """A field that format 1 lacked is None in these."""
    names = ["AutoELMRegressor", "AutoELMClassifier", "Pipeline", "LEAEnsembleRegressor"]
    old = {name: elmx.load(Path(__file__).parent / f"formats/v1/{name}.elmx") for name in names}
    # Columns that had blanks come from that format so, and its files here have none.
    encoder = old["Pipeline"][0]
    codes = [c if c.kind == "empty" else replace(c, blank_share=None) for c in encoder._codes]
    encoder._set_columns(encoder._names, codes)
    models = {f"{name}-format1": (old[name], X if "LEA" in name else RAW) for name in names}
    path = Path(__file__).parent / "formats/v1/AutoELM-encodings.elmx"
    rows = pd.DataFrame(elmx.load_metadata(path)["rows"])
    models["AutoELM-voters"] = elmx.load(path), rows
    # Its background is a sample of rows, with no mean of its own.
    path = Path(__file__).parent / "formats/v2/AutoELMRegressor.elmx"
    return models | {"AutoELMRegressor-format2": (elmx.load(path), RAW)}


def unusual_models():
    """These have the fields that the defaults leave empty."""
    messy = pd.DataFrame(
        {
            "size": pd.Categorical(as_classes(Y, list("SML")), list("SML"), ordered=True),
            "dose": [*map(str, range(58)), "<1", "lost"],
            "day": [*RAW["day"][1:].dt.strftime("%d/%m/%Y"), "never"],
        }
    )
    with warnings.catch_warnings(action="ignore", category=elmx.ColumnWarning):
        encoder = elmx.preprocessing.TableEncoder().fit(messy)
    named = elmx.ELMRegressor(n_hidden=4).fit(X, X[["a", "b"]]), X
    return unusual_networks(X, Y) | {"TableEncoder": (encoder, messy[::-1]), "ELM-targets": named}


@cache
def fitted_models():
    """Each by name, with rows that it can predict."""
    models = {}
    for model in ESTIMATORS:
        y = as_classes(Y, ["x", "y", "z"]) if is_classifier(model) else Y
        models[name_of(model)] = clone(model).set_params(n_hidden=4).fit(X, y), X
    for kind, y in [(elmx.AutoELMRegressor, Y), (elmx.AutoELMClassifier, Y > 0)]:
        models[kind.__name__] = fast(kind).fit(RAW, y), RAW
    models["HiddenLayer"] = elmx.HiddenLayer(n_hidden=4, random_state=0).fit(X), X
    encoder = elmx.preprocessing.TableEncoder(max_categories=3).set_output(transform="pandas")
    models["Pipeline"] = make_pipeline(encoder, elmx.ELMRegressor(n_hidden=4)).fit(RAW, Y), RAW
    return models | auto_models() | migrated_models() | unusual_models()


def answers(model, X):
    """Every numeric prediction that the model offers, side by side."""
    methods = ["predict_proba"] if is_classifier(model) else ["predict", "predict_interval"]
    if hasattr(model, "transform"):
        return model.transform(X)
    found = [getattr(model, name)(X) for name in methods if hasattr(model, name)]
    return np.column_stack([part.reshape(len(part), -1) for part in found])
