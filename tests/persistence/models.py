"""Small fitted models of every kind that can be saved."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline

import elmx
from tests.estimators.catalogue import ESTIMATORS, name_of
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


def fitted_models():
    """Each by name, with rows that it can predict."""
    models = {}
    for model in ESTIMATORS:
        y = as_classes(Y, ["x", "y", "z"]) if is_classifier(model) else Y
        models[name_of(model)] = clone(model).set_params(n_hidden=4).fit(X, y), X
    for kind, y in [(elmx.AutoELMRegressor, Y), (elmx.AutoELMClassifier, Y > 0)]:
        models[kind.__name__] = kind(random_state=0).fit(RAW, y), RAW
    models["HiddenLayer"] = elmx.HiddenLayer(n_hidden=4, random_state=0).fit(X), X
    encoder = elmx.preprocessing.TableEncoder(max_categories=3).set_output(transform="pandas")
    models["Pipeline"] = make_pipeline(encoder, elmx.ELMRegressor(n_hidden=4)).fit(RAW, Y), RAW
    return models


def answers(model, X):
    """Every numeric prediction that the model offers, side by side."""
    methods = ["predict_proba"] if is_classifier(model) else ["predict", "predict_interval"]
    if hasattr(model, "transform"):
        return model.transform(X)
    return np.column_stack([getattr(model, name)(X) for name in methods if hasattr(model, name)])
