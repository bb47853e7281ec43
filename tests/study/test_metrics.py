import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_absolute_error, roc_auc_score

import elmx
from elmx.study import Dataset, compare
from elmx.study._future_work import error_correlation
from tests.reference import smooth_table

X, Y = smooth_table()
DATA = Dataset("t", X, Y, classify=False)


def measured(metric, method=None, data=DATA, **settings):
    runs = compare({"m": method or Ridge()}, data, metric=metric, n_runs=1, **settings).runs
    return dict(zip(runs["metric"], runs["value"], strict=True))


def test_every_form_of_metric():
    split = DATA.split(42)
    error = np.abs(split.fit(Ridge()).predict(split.X_test) - split.y_test).mean()
    for metric, expected in [
        (mean_absolute_error, {"mean_absolute_error": error}),
        (lambda y_true, y_pred: (y_true > y_pred + 99).mean(), {"score": 0}),
        (["neg_mean_absolute_error"], {"neg_mean_absolute_error": -error}),
        (
            {"a": make_scorer(mean_absolute_error), "rows": lambda model, X, y: len(X)},
            {"a": error, "rows": 100},
        ),
    ]:
        assert measured(metric) == pytest.approx(expected)


def test_a_scorer_sees_probabilities():
    data = Dataset("t", X, Y > 0, classify=True)
    split = data.split(42)
    proba = split.fit(LogisticRegression()).predict_proba(split.X_test)[:, 1]
    found = measured("roc_auc", LogisticRegression(), data)["roc_auc"]
    assert_allclose(found, roc_auc_score(split.y_test, proba))


@pytest.mark.parametrize("wrap", [lambda function: function, make_scorer])
def test_a_changed_metric_or_rule_is_never_answered_from_saved_runs(tmp_path, wrap):
    assert measured(wrap(lambda y, p: 1), out=tmp_path) == {"score": 1}
    assert measured(wrap(lambda y, p: 2), out=tmp_path) == {"score": 2}
    first, second = (
        measured(
            None, elmx.LEAEnsembleRegressor(n_iter=0, n_members=1, selection=rule), out=tmp_path
        )
        for rule in (lambda *_: [0], lambda *_: [1])
    )
    assert first != second


def test_a_lambda_reaches_other_processes():
    with joblib.parallel_config("multiprocessing"):
        assert measured(lambda y, p: len(y), n_jobs=2) == {"score": 100}


def test_bad_metrics():
    for metric, error, message in [
        (3, TypeError, r"function of \(y_true, y_pred\)"),
        (lambda y: 0, TypeError, "function of"),
        ("acuracy", ValueError, "acuracy"),
        ({}, ValueError, "empty"),
        ([lambda y, p: 0, lambda y, p: 1], ValueError, "same name"),
    ]:
        with pytest.raises(error, match=message):
            measured(metric)
    with pytest.warns(UserWarning, match="score of m must be one number"):
        measured(lambda y, p: y - p)


def test_the_correlation_of_errors():
    y, errors = np.array([0, 1, 1]), np.array([[1.0, 0], [2, 5], [0, 3]])
    outputs = np.eye(2)[y] + np.array([errors, 2 * errors, -errors])
    assert_allclose([error_correlation(outputs, t) for t in (y, np.eye(2)[y])], -1 / 3)
