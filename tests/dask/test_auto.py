"""AutoELM on partitions, on local threads."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import elmx
from elmx import AutoELMClassifier
from tests.auto.tables import categories, customers, days, fast, reviews


@pytest.fixture
def sample_rows(monkeypatch):
    return lambda count: monkeypatch.setattr("elmx.estimators.auto.partitions._SAMPLE_ROWS", count)


def fit_lazily(model, X, y, weights=None, **arguments):
    """An argument with a value for each row becomes a Dask series too."""
    by_row = {k: v for k, v in arguments.items() if k in ("groups", "time") and np.ndim(v)}
    by_row |= {} if weights is None else {"sample_weight": weights}
    lazy = dd.from_pandas(X.assign(y=y, **by_row), npartitions=3)
    arguments |= {name: lazy[name] for name in by_row}
    return elmx.dask.fit(model, lazy[list(X)], lazy["y"], **arguments)


def test_a_table_within_the_sample_gives_the_local_model():
    X, y = customers(6, 0)
    for arguments in [
        {"groups": "customer"},
        {"groups": np.arange(72) // 12, "time": "visit"},
        {"time": np.arange(72)},
        dict(zip(["X_val", "y_val"], (X[:50], y[:50] + 1), strict=True)),
    ]:
        local, lazy = fast().fit(X, y, **arguments), fit_lazily(fast(), X, y, **arguments)
        assert_array_equal(lazy.predict(X), local.predict(X))
        assert lazy.summary() == local.summary()


def test_groups_time_and_a_validation_set_beyond_the_sample(sample_rows):
    sample_rows(700)
    model = fit_lazily(fast(), *customers(300, 0), groups="customer")
    assert_allclose([model.estimated_error_, model.error(*customers(500, 1))], 1.07, atol=0.15)
    X, y = days(1461)
    assert fit_lazily(fast(), X[:1096], y[:1096], time="day").error(X[1096:], y[1096:]) < 6
    new = np.arange(1461) % 5 == 0
    X_val, y_val = dd.from_pandas(X[new], npartitions=2), y[new]
    model = fit_lazily(fast(), X[~new], y[~new], X_val=X_val, y_val=y_val)
    assert "the 293 rows of X_val" in model.summary()
    assert_allclose(model.error(X[new], y_val), model.estimated_error_, rtol=0.15)


@pytest.mark.filterwarnings("ignore::elmx.ColumnWarning")
def test_the_refit_does_not_show_rows_their_own_target(rng, sample_rows):
    sample_rows(2000)
    users, x = rng.integers(4000, size=11_000), rng.normal(size=11_000)
    X = pd.DataFrame({"user": pd.Categorical(categories(users)), "x": x})
    y = x + 0.6 * rng.normal(size=4000)[users] + rng.normal(size=11_000)
    model, new = fit_lazily(fast(), X[:5500], y[:5500]), (X[5500:], y[5500:])
    assert model.error(*new) < 1.015 * fast().fit(X[:2000], y[:2000]).error(*new)
    assert_allclose(model.estimated_error_, model.error(*new), rtol=0.07)


@pytest.mark.parametrize(
    "model",
    [
        fast(loss="poisson"),
        fast(loss="gamma"),
        fast(loss="huber"),
        fast(loss="quantile", quantile=0.9),
        fast(AutoELMClassifier, class_weight={True: 3}),
    ],
    ids=lambda model: getattr(model, "loss", "classes"),
)
def test_losses_weights_words_and_constraints_beyond_the_sample(rng, sample_rows, model):
    sample_rows(400)
    (texts, liked), (a, b) = reviews(6000, 0), rng.normal(size=(2, 6000))
    X = pd.DataFrame({"a": a, "b": b, "review": texts})
    y = rng.gamma(4, np.exp(0.3 * (a + np.sin(3 * a) + np.cos(2 * b) + liked)))
    y, weights = y > 6 if hasattr(model, "class_weight") else y, np.arange(3000) % 3
    model.set_params(monotonic_cst={"a": 1})
    sampled = clone(model).fit(X[:400], y[:400], weights[:400])
    fit_lazily(model, X[:3000], y[:3000], weights)
    rows = X.loc[X.index[:10].repeat(99)].assign(a=np.tile(np.linspace(-5, 5, 99), 10))
    if y.dtype == bool:
        swept = model.predict_proba(rows)[:, 1]
        assert_allclose(
            np.average(model.predict_proba(X)[:, 1] - y, weights=1 + 2 * y), 0, atol=0.04
        )
    else:
        swept = model.predict(rows)
        # Each Huber fit has a threshold of its own, so their losses do not compare.
        errors = [
            np.abs(each.predict(X[3000:]) - y[3000:]).mean()
            if model.loss == "huber"
            else each.error(X[3000:], y[3000:])
            for each in (model, sampled)
        ]
        assert errors[0] < errors[1]
    assert np.diff(swept.reshape(10, 99)).min() >= -1e-12
    if getattr(model, "quantile", None):
        assert_allclose(np.mean(y <= model.predict(X)), 0.9, atol=0.025)


def test_a_partition_that_holds_only_a_class_of_weight_zero(rng, sample_rows):
    sample_rows(200)
    y = np.append(np.arange(400) % 2, [2] * 200)
    X = pd.DataFrame({"x": y + 0.1 * rng.normal(size=600)})
    model = fit_lazily(fast(AutoELMClassifier, class_weight={2: 0}), X, y)
    assert model.score(X[:400], y[:400]) > 0.98


def test_rows_that_groups_leave_unused_are_reported(sample_rows):
    sample_rows(100)
    X, y = customers(30, 0)
    with pytest.warns(UserWarning, match=r"a sample of 1\d\d of the 360 rows") as caught:
        model = fit_lazily(fast(), X, y, groups="customer")
    assert str(caught[-1].message) in model.summary()


def test_durations_and_integers_with_blanks(rng):
    X = pd.DataFrame({"wait": pd.to_timedelta(rng.random(60), "h"), "n": [1, 2, None] * 20})
    X, y = X.astype({"n": "Int64"}), X["wait"].dt.total_seconds()
    assert_array_equal(fit_lazily(fast(), X, y).predict(X), fast().fit(X, y).predict(X))


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_matrix])
def test_sparse_blocks(rng, form):
    X = rng.random((60, 3)).round()
    blocks = da.from_array(X, (30, 3)).map_blocks(form)
    model, matrix = elmx.dask.fit(fast(), blocks, da.from_array(X[:, 0])), sparse.csr_array(X)
    assert_array_equal(model.predict(matrix), fast().fit(matrix, X[:, 0]).predict(matrix))
