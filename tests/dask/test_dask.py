import os
import signal

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from distributed.utils import get_mp_context
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone, is_classifier

import elmx
from elmx.dask._partitions import Sealed
from elmx.dask._row_source import DaskRowSource
from elmx.study import Dataset, compare
from tests.reference import as_classes, smooth_table

X, Y = smooth_table(3000)
X, Y = X[Y.argsort()], np.sort(Y)  # Sorted by the target, so most partitions lack a class.
X_TEST, Y_TEST = smooth_table(2000, seed=1)
CHUNKS = (700, 0, 1, 1299, 400, 600, 0)
LABELS = np.array(["low", "mid", "top"])
CUTS = np.quantile(Y, [1 / 3, 2 / 3])


@pytest.fixture(scope="module")
def cluster():
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    # Workers are forks of one process, since the imports take longer than their work.
    method = "forkserver" if os.name == "posix" else "spawn"
    settings = {"multiprocessing-method": method, "profile.enabled": False}
    with dask.config.set({f"distributed.worker.{key}": value for key, value in settings.items()}):
        get_mp_context().set_forkserver_preload(["distributed", "elmx.dask", "elmx.study"])
        with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
            yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client, dask.config.set(scheduler="distributed"):
        yield client


@pytest.fixture(autouse=True)
def as_if_sent(monkeypatch):
    """Most tests need no cluster, but what a pass would send to one must survive the trip."""

    def seal(sealed, value):
        sealed.value = cloudpickle.loads(cloudpickle.dumps(value))

    monkeypatch.setattr(Sealed, "__init__", seal)


def chunked(values):
    return da.from_array(values, (CHUNKS, *values.shape[1:]))


def target(model, values):
    return LABELS[np.digitize(values, CUTS)] if is_classifier(model) else values


def outputs(model):
    return model.predict_proba(X_TEST) if is_classifier(model) else model.predict(X_TEST)


@pytest.mark.parametrize(
    "model",
    [
        elmx.ELMRegressor(),
        elmx.ELMClassifier(alpha=0.01),
        elmx.ELMRegressor(n_hidden=60, alpha=0, weight_scale=0.05, scaling="standard"),
        elmx.RVFLRegressor(n_hidden=40),
        elmx.RVFLClassifier(n_hidden=40, n_layers=3, alpha=0.01),
        elmx.QECELMRegressor(n_hidden=30, radius=1.0),
        elmx.QECELMClassifier(n_hidden=30, radius=1.0),
        elmx.QECELMRegressor(n_hidden=30, radius="auto"),
    ],
    ids=repr,
)
def test_single_layers_match_a_local_fit(model):
    y = target(model, Y)
    local = clone(model.set_params(random_state=0)).fit(X, y)
    assert_allclose(
        outputs(elmx.dask.fit(model, chunked(X), chunked(y))), outputs(local), atol=1e-6
    )


def test_a_long_weighted_frame_with_many_outputs_matches_a_local_fit(rng):
    long_X, y = smooth_table(25_000)
    frame = pd.DataFrame(long_X, columns=list("abcde")).assign(
        y=y, z=-y, w=rng.integers(0, 3, len(y)) * 0.7
    )
    frame.loc[:9000, "w"] = 0
    lazy, model = (
        dd.from_pandas(frame, npartitions=5),
        elmx.ELMRegressor(n_hidden=40, random_state=0),
    )
    parts = list("abcde"), ["y", "z"], "w"
    expected = clone(model).fit(*(frame[part] for part in parts)).predict(frame[parts[0]])
    elmx.dask.fit(model, *(lazy[part] for part in parts))
    assert_allclose(elmx.dask.predict(model, lazy[parts[0]]).compute(), expected, atol=1e-6)


SEARCH = {"n_hidden": 25, "population_size": 20, "n_iter": 2, "n_members": 5, "weight_scale": 1.0}


@pytest.mark.parametrize(
    "model",
    [
        elmx.LEAEnsembleRegressor(**SEARCH),
        elmx.LEAEnsembleClassifier(**SEARCH, selection="f_complementary"),
        elmx.LEAEnsembleRegressor(**SEARCH, selection="f_norm", alpha="probe"),
        elmx.MetaQECELMRegressor(n_bases=3, n_hidden=30, radius=1.0),
        elmx.MetaQECELMRegressor(n_bases=1, n_hidden="tuned"),
        elmx.baselines.MetaLSTMRegressor(n_bases=2, max_iter=10),
        elmx.MetaQECELMClassifier(n_bases=3, n_hidden=30, radius="auto"),
        elmx.AutoELMRegressor(effort="fast"),
        elmx.AutoELMClassifier(effort="fast"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_others_score_within_the_spread_of_local_fits(model, monkeypatch):
    monkeypatch.setattr("elmx.estimators.auto.partitions._SAMPLE_ROWS", 2000)
    y, y_test = target(model, Y), target(model, Y_TEST)
    local = [
        clone(model).set_params(random_state=s).fit(X, y).score(X_TEST, y_test) for s in range(6)
    ]
    found = elmx.dask.fit(model.set_params(random_state=0), chunked(X), chunked(y)).score(
        X_TEST, y_test
    )
    assert found > min(local) - np.ptp(local)


@pytest.mark.parametrize("settings", [{}, {"fitness": "loo"}, {"alpha": "loo"}])
def test_an_iteration_scores_the_whole_population_in_two_or_three_passes(settings, monkeypatch):
    passes, reduce = [], DaskRowSource.reduce
    monkeypatch.setattr(
        DaskRowSource, "reduce", lambda *a, **k: passes.append(1) or reduce(*a, **k)
    )

    def count(n_iter):
        passes.clear()
        model = elmx.LEAEnsembleRegressor(**SEARCH | settings | {"n_iter": n_iter}, random_state=0)
        elmx.dask.fit(model, da.from_array(X, 1500), da.from_array(Y))
        return len(passes)

    assert 2 <= count(1) - count(0) <= 3


def test_autoelm_reads_raw_frames_finds_a_rare_class_and_learns_from_every_row(monkeypatch, client):
    monkeypatch.setattr("elmx.estimators.auto.partitions._SAMPLE_ROWS", 200)
    frame = pd.DataFrame(X, columns=list("abcde")).assign(word=as_classes(X[:, 0], list("uvw")))
    labels = pd.Series(as_classes(Y, LABELS), dtype=object)
    labels[2999] = "rare"
    lazy = dd.from_pandas(frame.assign(label=labels), npartitions=4)
    model = elmx.dask.fit(elmx.AutoELMClassifier(random_state=0), lazy[list(frame)], lazy["label"])
    assert list(model.classes_) == ["low", "mid", "rare", "top"]
    # The estimate is that of the sample's model, before all the rows refitted it.
    assert 1 - model.score(frame, labels) < 0.8 * model.estimated_error_


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_predict_keeps_the_rows_and_the_index(method):
    model = elmx.ELMClassifier(n_hidden=20).fit(X, as_classes(Y, LABELS))
    expected = getattr(model, method)(X)
    lazy = elmx.dask.predict(model, da.from_array(X, (CHUNKS, 2)), method=method)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_array_equal(lazy.compute(), expected)
    frame = dd.from_pandas(pd.DataFrame(X, index=np.arange(3000) * 2), npartitions=4)
    half_empty = frame.map_partitions(lambda part: part.loc[3000:])
    found = elmx.dask.predict(model, half_empty, method=method).compute()
    assert_array_equal(found.index, np.arange(1500, 3000) * 2)
    assert_array_equal(found, expected[1500:])


def test_bad_input_is_refused_and_the_model_kept():
    model = elmx.ELMRegressor(n_hidden=20).fit(X, Y)
    before, frame = model.predict(X), dd.from_pandas(pd.DataFrame(X), npartitions=3)
    shifted = dd.from_pandas(pd.Series(Y, np.arange(3000) + 1), npartitions=3)
    for arguments, error, message in [
        ((X, Y), TypeError, "must be a Dask array"),
        ((chunked(X), da.from_array(Y[1:])), ValueError, "3000 rows"),
        ((frame, da.from_array(Y[1:], 500)), ValueError, "X has 3000 rows, but y has 2999"),
        ((frame, shifted), ValueError, "another index"),
        ((chunked(X), chunked(np.append(Y[1:], np.nan))), ValueError, "y contains NaN"),
        ((chunked(X)[:0], chunked(Y)[:0]), ValueError, "no rows"),
    ]:
        with pytest.raises(error, match=message):
            elmx.dask.fit(model, *arguments)
    assert_array_equal(model.predict(X), before)
    with pytest.raises(TypeError, match="cannot fit a BaggingELMRegressor"):
        elmx.dask.fit(elmx.baselines.BaggingELMRegressor(), chunked(X), chunked(Y))


def test_a_study_runs_on_the_cluster(client):
    def where(split):
        return {"where": {"elsewhere": os.getpid() != here}}

    here, data = os.getpid(), Dataset("smooth", X, Y, classify=False)
    methods = {"elm": elmx.ELMRegressor(n_hidden=20)}
    with joblib.parallel_config("dask", n_jobs=2):
        found = compare({**methods, "where": where}, data, n_runs=3)
    assert found.scores("smooth", "elsewhere").all(axis=None)
    assert_frame_equal(
        found.scores("smooth", "rmse"), compare(methods, data, n_runs=3).scores("smooth")
    )


def test_losing_a_worker_in_mid_fit_gives_the_same_model(client, tmp_path):
    def die_on_the_fifth_pass(block):
        if len(block) == 400:
            with (tmp_path / "passes").open("a") as passes:
                passes.write(".")
            if (tmp_path / "passes").read_text() == "." * 5:
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    model = elmx.LEAEnsembleRegressor(**SEARCH | {"n_iter": 1}, random_state=0)
    lazy_X, lazy_y = da.from_array(X, (1300, -1)), da.from_array(Y, 1300)
    with dask.config.set(scheduler="sync"):
        expected = elmx.dask.fit(clone(model), lazy_X, lazy_y)
    before = set(client.run(os.getpid).values())
    elmx.dask.fit(model, lazy_X.map_blocks(die_on_the_fifth_pass, dtype=float), lazy_y)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before
    assert len((tmp_path / "passes").read_text()) > 6
    assert_array_equal(outputs(model), outputs(expected))
