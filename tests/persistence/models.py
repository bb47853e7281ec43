"""Small fitted models of every kind that can be saved."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from tests.estimators.catalogue import ESTIMATORS, name_of
from tests.reference import as_classes, smooth_table

_X, Y = smooth_table(60, 3)
X = pd.DataFrame(_X, columns=list("abc"))


def fitted_models():
    """Each by name, with rows that it can predict."""
    models = {}
    for model in ESTIMATORS:
        y = as_classes(Y, ["x", "y", "z"]) if is_classifier(model) else Y
        models[name_of(model)] = clone(model).set_params(n_hidden=4).fit(X, y), X
    return models


def answers(model, X):
    """Every numeric prediction that the model offers, side by side."""
    methods = ["predict_proba"] if is_classifier(model) else ["predict", "predict_interval"]
    return np.column_stack([getattr(model, name)(X) for name in methods if hasattr(model, name)])
