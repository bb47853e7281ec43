"""Wherever a fit is cut short, the earlier fit stands."""

import copy
import sys
from functools import cache
from inspect import CO_GENERATOR

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone, is_classifier

import elmx
from tests.estimators.catalogue import ESTIMATORS, lean, name_of
from tests.reference import as_classes, smooth_table

MODELS = [
    *(lean(model).set_params(n_hidden=6, n_jobs=1) for model in ESTIMATORS),
    elmx.AutoELMRegressor(effort="fast", random_state=0, n_jobs=1),
    elmx.AutoELMClassifier(effort="fast", random_state=0, n_jobs=1),
    elmx.HiddenLayer(random_state=0, n_jobs=1),
    elmx.preprocessing.TableEncoder(),
]
FITS = [
    pytest.param(model, method, id=f"{name_of(model)}.{method}")
    for model in MODELS
    for method in ("fit", "partial_fit")
    if hasattr(model, method)
]


def table(model, names, labels):
    X, y = smooth_table(60, len(names), seed=len(labels))
    return pd.DataFrame(X, columns=list(names)), as_classes(y, labels) if is_classifier(
        model
    ) else y


@cache
def is_watched(module):
    package = module.split(".")
    return package[0] == "elmx" and "_utils" not in package


def count_calls(action, interrupt_at=None):
    """Count the calls within elmx, and press Ctrl-C at one. The guards in _utils are spared."""
    count = 0

    def watch(frame, _event, _argument):
        nonlocal count
        module = frame.f_globals.get("__name__", "")
        if is_watched(module) and not frame.f_code.co_flags & CO_GENERATOR:
            count += 1
            if count == interrupt_at:
                raise KeyboardInterrupt

    # A trace function that returns None hears of calls alone, and so is quicker than a profiler.
    earlier = sys.gettrace()
    sys.settrace(watch)
    try:
        action()
    finally:
        sys.settrace(earlier)
    return count


def test_every_public_estimator_is_covered():
    public = [getattr(m, n) for m in (elmx, elmx.baselines, elmx.preprocessing) for n in m.__all__]
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, BaseEstimator)}
    assert kinds == {type(model) for model in MODELS}


@pytest.mark.parametrize(("model", "method"), FITS)
def test_an_interrupted_fit_changes_nothing(model, method):
    first = table(model, "abc", [1, 2])
    second = table(model, "wxyz" if method == "fit" else "abc", [1, 2, 3])
    model = clone(model).fit(*first)
    before, spare = joblib.hash(model), copy.deepcopy(model)
    getattr(copy.deepcopy(model), method)(*second)  # A first call may fill a cache.
    n_calls = count_calls(lambda: getattr(spare, method)(*second))
    assert joblib.hash(spare) != before
    for call in np.linspace(1, n_calls, 6).astype(int):
        with pytest.raises(KeyboardInterrupt):
            count_calls(lambda: getattr(model, method)(*second), call)
        assert joblib.hash(model) == before
