import warnings

import numpy as np
import pytest
from sklearn.base import clone, is_classifier

import elmx
from elmx._utils.outliers import warn_of_huge_targets, warn_of_huge_weights
from tests.estimators.catalogue import ESTIMATORS, REGRESSORS, name_of
from tests.reference import as_classes, smooth_table

pytestmark = pytest.mark.filterwarnings("error::elmx.ColumnWarning")

X, Y = smooth_table(200)


def changed(values, rows, value):
    values = np.array(values, float)
    values[rows] = value
    return values


@pytest.mark.parametrize("model", ESTIMATORS, ids=name_of)
def test_a_huge_weight_is_named_once(model):
    y = as_classes(Y) if is_classifier(model) else Y
    with pytest.warns(elmx.ColumnWarning, match=r"'sample_weight' has 1e\+06 in row 17 ") as seen:
        # Such a weight also spoils the scaling, which LEA rightly reports.
        warnings.filterwarnings("ignore", "The 'faf' nodes are saturated")
        clone(model).set_params(n_hidden=5).fit(X, y, sample_weight=changed(np.ones(200), 17, 1e6))
    assert [w.filename for w in seen if w.category is elmx.ColumnWarning] == [__file__]


@pytest.mark.parametrize("model", REGRESSORS, ids=name_of)
def test_a_huge_target_is_named_once(model):
    with pytest.warns(elmx.ColumnWarning, match=r"'y' has 1e\+09 in row 17 ") as seen:
        clone(model).set_params(n_hidden=5).fit(X, changed(Y, 17, 1e9))
    assert sum(w.category is elmx.ColumnWarning for w in seen) == 1


def test_later_batches_and_validation_rows_are_checked_too():
    with pytest.raises(elmx.ColumnWarning, match="'y' has -9999 in row 3 "):
        elmx.ELMRegressor(n_hidden=5).fit(X, Y).partial_fit(X, changed(Y, 3, -9999))
    with pytest.raises(elmx.ColumnWarning, match="'y_val' has -9999 in row 3 "):
        elmx.LEAEnsembleRegressor().fit(X, Y, X, changed(Y, 3, -9999))


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        (changed(Y, [5, 9, 11], [1e6, -1e9, 1e6]), r"-1e\+09 in row 9 .*in 2 more"),
        (changed(Y + 1e9, 5, 0), "has 0 in row 5 "),
        (changed(Y * 1e-12, 5, 1), "has 1 in row 5 "),
        (changed(Y, [5, 6], [1.7e308, -1.7e308]), "in row 5 .*in 1 more"),
        (np.column_stack([Y * 1e12, changed(Y, 5, 1e4)]), "has 10000 in row 5 "),
        (changed(np.resize(Y, 50_000), slice(7, None, 200), 999_999), "row 7 .*in 249 more"),
    ],
)
def test_strays_of_any_sign_and_scale(targets, message):
    with pytest.raises(elmx.ColumnWarning, match=message):
        warn_of_huge_targets(targets)


def test_a_row_without_weight_is_no_stray_and_keeps_its_number():
    weights = changed(np.ones(200), [0, 1], 0)
    warn_of_huge_targets(changed(Y, 1, 1e9), weights)
    with pytest.raises(elmx.ColumnWarning, match="in row 2 "):
        warn_of_huge_targets(changed(Y, 2, 1e9), weights)


@pytest.mark.parametrize("n", [5, 200, 20_000])
def test_ordinary_skew_is_no_stray(rng, n):
    amounts, rare = rng.lognormal(8, 1.5, n), np.arange(n) == 0
    for targets in (amounts, amounts * (rng.random(n) < 0.02), rare * 1.0, np.zeros(n)):
        warn_of_huge_targets(targets)
    for weights in (amounts, np.where(rare, n - 1.0, 1), 0.9 ** np.arange(n), rare * 1.0):
        warn_of_huge_weights(weights)
