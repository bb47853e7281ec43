"""Every estimator notices a y whose index is X's in another order."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier

import elmx
from elmx._utils.row_order import warn_of_other_order
from elmx.preprocessing import TableEncoder
from elmx.study import Dataset
from tests.auto.tables import fast
from tests.estimators.catalogue import ESTIMATORS, name_of

X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
SORTED = X.sort_values("b")


def told(call, *arguments, **named):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call(*arguments, **named)
    return [str(each.message).split()[0] for each in caught if "another order" in str(each.message)]


@pytest.mark.parametrize("model", [*ESTIMATORS, fast(), fast(elmx.AutoELMClassifier)], ids=name_of)
def test_each_method_that_takes_y(model):
    model, y = clone(model), X["a"] > 0 if is_classifier(model) else X["a"]
    for name in "fit", "score", "error", "partial_fit":
        if hasattr(model, name):
            assert told(getattr(model, name), SORTED, y) == ["y"], name


def test_an_encoder_and_a_study():
    assert told(TableEncoder().fit_transform, SORTED, X["a"]) == ["y"]
    assert told(Dataset, "table", SORTED, X["a"], classify=False) == ["y"]


@pytest.mark.parametrize(
    ("index", "is_told"),
    [([2, 1, 1, 0], True), ([0, 1, 1, 2], False), ([3, 2, 1, 0], False), ([2, 1, 0], False)],
)
def test_only_the_same_labels_in_another_order(index, is_told):
    frame, y = pd.DataFrame({"a": 0}, [0, 1, 1, 2]), pd.Series(0, index)
    assert told(warn_of_other_order, frame, y=y, w=[1, 2, 3, 4]) == ["y"] * is_told
