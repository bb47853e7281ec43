"""AutoELM's `explain`, against Shapley's formula on the public predictions."""

import itertools
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

import elmx
from elmx._auto import tuning
from elmx._auto.explain import game
from elmx._auto.explain import values as explanation
from tests.persistence.models import RAW

pytestmark = pytest.mark.filterwarnings("ignore::elmx.ColumnWarning")
FORMAT_1 = Path(__file__).parents[2] / "persistence" / "formats" / "v1"
WORDS = ["good", "bad", "fine", "poor", "room", "view", "staff", "price", "bed", "noise"]


def table(n=500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    X["kind"] = rng.choice(list("pqrstuvw"), n)
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D")
    X["note"] = [" ".join(rng.choice(WORDS, 4)) for _ in range(n)]
    X["blank"] = np.nan
    y = np.sin(X.a + X.b) + X.a * X.c * (X.kind < "s") + X.note.str.contains("good") + X.d / 3
    X.loc[::9, "b"] = np.nan
    return X, y.to_numpy(float) + rng.normal(size=n) / 10


X, Y = table()
TASKS = {
    "regression": (elmx.AutoELMRegressor, {}, Y),
    "two outputs": (elmx.AutoELMRegressor, {}, np.column_stack([Y, 100 * X.d])),
    "log link": (elmx.AutoELMRegressor, {"loss": "gamma"}, np.exp(Y / 2)),
    "two classes": (elmx.AutoELMClassifier, {}, Y > 0.5),
    "three classes": (elmx.AutoELMClassifier, {}, np.digitize(Y, [0, 1])),
}


@pytest.fixture(scope="module", params=[*TASKS, "text"])
def model(request):
    kind, settings, y = TASKS.get(request.param, TASKS["regression"])
    text = ["note"] if request.param == "text" else None
    rows = X if text else X.assign(note=X.note.str[:3])
    return kind(effort="fast", random_state=0, text_features=text, **settings).fit(rows, y)


@pytest.fixture
def rows(model):
    return X if model.text_features else X.assign(note=X.note.str[:3])


def outputs(model, rows):
    return getattr(model, "predict_proba", model.predict)(rows)


def by_enumeration(model, row, background):
    n = row.shape[1]
    coalitions = list(itertools.product([False, True], repeat=n))
    own = np.repeat(coalitions, len(background), axis=0)
    donors = np.tile(np.arange(len(background)), len(coalitions))
    both = pd.concat([background, row], ignore_index=True)
    mixed = {name: both[name].array[np.where(own[:, j], -1, donors)] for j, name in enumerate(row)}
    found = outputs(model, pd.DataFrame(mixed))
    means = found.reshape(len(coalitions), len(background), *found.shape[1:]).mean(axis=1)
    worth = dict(zip(coalitions, means, strict=True))
    return np.array(
        [
            sum(
                (worth[(*c[:j], True, *c[j + 1 :])] - worth[c]) / (n * math.comb(n - 1, sum(c)))
                for c in coalitions
                if not c[j]
            )
            for j in range(n)
        ]
    )


def assert_adds_up(model, rows, found):
    expected = outputs(model, rows)
    assert found.values.shape == (len(expected), model.n_features_in_, *expected.shape[1:])
    assert_allclose(found.base_values + found.values.sum(axis=1), expected, atol=1e-9)


@pytest.mark.parametrize("n_background", [1, 7])
def test_values_are_those_of_enumeration(model, rows, n_background):
    background = rows[-n_background:]
    found = model.explain(rows[:1], background)
    expected = by_enumeration(model, rows[:1], background)
    assert np.abs(found.values[0] - expected).sum() < 1e-4 * np.abs(expected).sum()
    assert_allclose(found.base_values[0], outputs(model, background).mean(axis=0))
    assert_adds_up(model, rows[:1], found)
    assert not found.values[:, -1].any()


def test_values_depend_on_neither_the_batch_nor_the_threads_nor_saving(model, rows, tmp_path):
    found = model.set_params(n_jobs=1).explain(rows[:2])
    assert_adds_up(model, rows[:2], found)
    assert_allclose(model.explain(rows[1:2]).values[0], found.values[1], atol=1e-12)
    elmx.save(model, tmp_path / "model.elmx")
    for copy in elmx.load(tmp_path / "model.elmx"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.set_params(n_jobs=3).explain(rows[:2]).values, found.values)


def test_sampling_comes_near_enumeration_with_or_without_the_structure(model, rows, monkeypatch):
    exact = model.explain(rows[:2], rows[-10:]).values
    for module in explanation, game:
        monkeypatch.setattr(module, "can_enumerate", lambda *sizes: False)
    sampled = model.explain(rows[:2], rows[-10:])
    assert_adds_up(model, rows[:2], sampled)
    assert_allclose(model.explain(rows[1:2], rows[-10:]).values[0], sampled.values[1], atol=1e-12)
    with monkeypatch.context() as patch:
        patch.setattr(tuning, "EXPLANATION_BUDGET", 1 << 16)
        longer = model.explain(rows[:2], rows[-10:]).values
    assert np.abs(longer - exact).sum() < 0.05 * np.abs(exact).sum()
    monkeypatch.setattr(explanation, "is_separable", lambda *model: False)
    plain = model.explain(rows[:2], rows[-10:]).values
    assert np.abs(sampled.values - plain).sum() < 1e-3 * np.abs(exact).sum()


@pytest.mark.parametrize("kind", [elmx.AutoELMRegressor, elmx.AutoELMClassifier])
def test_a_wider_table_gives_what_plain_walks_give(kind, rng, monkeypatch):
    x = rng.normal(size=(400, 14))
    y = np.sin(x[:, :5].sum(axis=1) / 2) + x[:, 5] * (x[:, 6] > 0) + x[:, 7:].sum(axis=1) / 4
    model = kind(effort="fast", random_state=0)
    model.fit(x, y if kind is elmx.AutoELMRegressor else y > 0)
    found = model.set_params(n_jobs=1).explain(x[:40], x[-4:]).values
    assert_array_equal(model.set_params(n_jobs=2).explain(x[:40], x[-4:]).values, found)
    monkeypatch.setattr(explanation, "is_separable", lambda *model: False)
    assert_allclose(model.explain(x[38:40], x[-4:]).values, found[38:], atol=2e-3)


def test_a_row_against_itself_has_no_reasons(model, rows):
    assert_allclose(model.explain(rows[:1], rows.iloc[[0] * 3]).values, 0, atol=1e-9)


@pytest.mark.parametrize("model", ["regression"], indirect=True)
class TestOneModel:
    def test_every_form_of_table_gives_the_same(self, model, rows):
        found = model.explain(rows[1:3])
        assert found.feature_names == list(rows)
        assert set(vars(found)) == {
            "values",
            "base_values",
            "data",
            "feature_names",
            "output_names",
        }
        records = [dict(reversed(record.items())) for record in rows[1:3].to_dict("records")]
        for other in map(model.explain, [pl.from_pandas(rows[1:3]), records]):
            assert_array_equal(other.values, found.values)
            assert other.data[:, :-1].tolist() == rows.to_numpy()[1:3, :-1].tolist()

    def test_a_long_background_gives_the_base_and_is_thinned(self, model, rows):
        found = model.explain(rows[:1], pd.concat([rows] * 3))
        assert_allclose(found.base_values, model.predict(rows).mean())
        assert_adds_up(model, rows[:1], found)
        whole = model.explain(rows[:1], rows).values
        assert np.abs(found.values - whole).sum() < 0.1 * np.abs(whole).sum()

    def test_a_bad_background_is_named(self, model, rows):
        with pytest.raises(ValueError, match=r"(?s)In the background: .*missing.*kind"):
            model.explain(rows[:1], rows.drop(columns="kind"))
        with pytest.raises(ValueError, match=r"In the background: .*at least one row"):
            model.explain(rows[:1], rows[:0])


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        elmx.AutoELMRegressor().explain(X)


def test_the_default_background_follows_the_weights_and_omits_validation_rows():
    x = np.linspace(0, 1, 600)[:, None]
    weights = (x[:, 0] > 0.5) * np.where(x[:, 0] > 0.75, 3, 1)
    model = elmx.AutoELMRegressor(effort="fast", random_state=0)
    held = x[300:400] + 1e-4
    model.fit(x, x[:, 0], weights, X_val=held, y_val=held[:, 0])
    base = model.explain(x[:1]).base_values
    assert_allclose(base, np.average(model.predict(x), weights=weights), atol=0.005)


def test_a_sparse_matrix(rng, tmp_path):
    matrix = sparse.random_array((400, 300), density=0.02, random_state=rng, format="csr")
    y = matrix @ rng.normal(size=300)
    model = elmx.AutoELMRegressor(effort="fast", random_state=0).fit(matrix, y)
    found = model.explain(matrix[:2])
    assert_adds_up(model, matrix[:2], found)
    assert_array_equal(found.data, matrix[:2].toarray())
    elmx.save(model, tmp_path / "model.elmx")
    assert_array_equal(elmx.load(tmp_path / "model.elmx").explain(matrix[:2]).values, found.values)

    row = matrix[[np.flatnonzero(np.diff(matrix.indptr) == 6)[0]]]
    mixed = np.zeros((64, 300))
    mixed[:, row.indices] = list(itertools.product(*[(0, value) for value in row.data]))
    worth, sizes = model.predict(mixed), np.count_nonzero(mixed, axis=1)
    expected = np.zeros(300)
    for j in row.indices:
        held = mixed[:, j] != 0
        weights = [1 / (6 * math.comb(5, size)) for size in sizes[~held]]
        expected[j] = (worth[held] - worth[~held]) @ weights
    values = model.explain(row, np.zeros((1, 300))).values[0]
    assert np.abs(values - expected).sum() < 1e-4 * np.abs(expected).sum()
    assert_allclose(values[row.toarray()[0] == 0], 0, atol=1e-12)


@pytest.mark.parametrize("name", ["AutoELMRegressor", "AutoELMClassifier"])
def test_a_model_of_format_1_needs_a_background(name):
    model, rows = elmx.load(FORMAT_1 / f"{name}.elmx"), pd.DataFrame(RAW)
    with pytest.raises(ValueError, match="holds no rows to compare with"):
        model.explain(rows[:1])
    found = model.explain(rows[:1], rows[1:5])
    assert_allclose(found.values[0], by_enumeration(model, rows[:1], rows[1:5]), atol=1e-6)
