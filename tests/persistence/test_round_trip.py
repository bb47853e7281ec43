import dataclasses
import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import elmx
from elmx._auto.losses import LOSSES
from elmx.persistence import _container
from tests.auto.tables import fast
from tests.persistence.models import X, Y, answers, fitted_models
from tests.persistence.test_bad_files import json_entries
from tests.reference import as_classes

MODELS = fitted_models()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.elmx"


def reloaded(model, path):
    elmx.save(model, path)
    return elmx.load(path)


def assert_same(a, b):
    assert type(a) is type(b) or (np.isscalar(a) and np.isscalar(b))
    if isinstance(a, BaseEstimator) or dataclasses.is_dataclass(a):
        # A dataclass leaves its caches out of its state.
        assert_same(
            *(vars(c) if isinstance(c, BaseEstimator) else c.__getstate__() or {} for c in (a, b))
        )
    elif sparse.issparse(a):
        assert_same(a.toarray(), b.toarray())
    elif isinstance(a, dict):
        assert a.keys() == b.keys()
        assert_same(list(a.values()), [b[key] for key in a])
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    else:
        assert_array_equal(a, b, strict=True)


def test_every_exported_estimator_is_covered():
    exported = [
        getattr(module, name) for module in (elmx, elmx.baselines) for name in module.__all__
    ]
    assert {kind.__name__ for kind in exported if hasattr(kind, "fit")} <= set(MODELS)


def test_the_models_use_every_part_of_autoelms_schema(path):
    found = set()
    for name in [name for name in MODELS if "Auto" in name]:
        elmx.save(MODELS[name][0], path)
        for node, key in json_entries(_container.read(path)[0]["model"]):
            if node[key] and not (isinstance(node[key], dict) and 0 in node[key].get("shape", ())):
                found.add(node[key] if key == "type" else key)
    assert found >= set(LOSSES)
    assert found >= {"ramp", "linear", "radial", "splits", "projection", "scale_model"}
    assert found >= {"points", "calibrated", "waves", "text length", "crosses", "calendar", "steps"}
    assert found >= {"idf", "multipliers", "matrix", "blanks", "cycles", "one-hot", "lookups"}
    assert found >= {"boxes", "formulas", "categories"}
    assert "with a trend" in MODELS["AutoELM-words"][0].summary()


@pytest.mark.parametrize("name", MODELS)
def test_a_model_comes_back_whole(name, path):
    model, rows = MODELS[name]
    loaded = reloaded(model, path)
    assert_same(loaded, model)
    if hasattr(model, "predict"):
        assert_array_equal(loaded.predict(rows), model.predict(rows))
    assert_array_equal(answers(loaded, rows), answers(model, rows))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-3, 7], np.int8),
        np.array([1, 2**63 + 1], np.uint64),
        np.array([1, 2], np.float32),
        np.array(["é", "007"]),
        np.array(["=a", "\ud800"], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
        np.array([1, 2], "timedelta64[15m]"),
    ],
    ids=lambda labels: labels.dtype.name,
)
def test_labels_keep_their_type(labels, path):
    model = elmx.ELMClassifier(n_hidden=4).fit(X, as_classes(Y, labels))
    assert_same(reloaded(model, path), model)


@pytest.mark.parametrize(
    "model",
    [
        elmx.MetaQECELMRegressor(radius="auto"),
        elmx.ELMRegressor(activation="faf", activation_params={"a": 2}, n_hidden=np.int64(7)),
        elmx.LEAEnsembleRegressor(alpha="loo", scaling=None, n_iter=0),
    ],
)
def test_other_settings_and_many_outputs(model, path):
    model.fit(X.to_numpy(), np.column_stack([Y, -Y]))
    assert_same(reloaded(model, path), model)


def test_a_loaded_model_can_go_on_learning_or_reselect(path):
    elm = elmx.ELMRegressor().fit(X[:30], Y[:30])
    assert_same(reloaded(elm, path).partial_fit(X[30:], Y[30:]), elm.partial_fit(X[30:], Y[30:]))
    ensemble = MODELS["LEAEnsembleRegressor"][0]
    assert_same(
        reloaded(ensemble, path).reselect(X, Y, n_members=2), ensemble.reselect(X, Y, n_members=2)
    )


def test_a_loaded_model_counts_a_later_target_in_the_first_unit(path):
    y = np.arange(60).astype("m8[s]")
    elm, auto = elmx.ELMRegressor(n_hidden=4).fit(X, y), fast().fit(X, y)
    assert_same(reloaded(elm, path).partial_fit(X, y.astype("m8[ms]")), elm.partial_fit(X, y))
    assert reloaded(auto, path).error(X, y.astype("m8[ms]")) == auto.error(X, y)


def test_a_parameter_that_is_not_data_is_left_out_with_a_warning(path):
    model = elmx.ELMRegressor(random_state=np.random.default_rng(0)).fit(X, Y)
    with pytest.warns(UserWarning, match="random_state is a Generator"):
        assert_array_equal(reloaded(model, path).predict(X), model.predict(X))


def test_metadata(path):
    elmx.save(MODELS["ELMRegressor"][0], path, metadata={"note": ["é", 1]})
    assert elmx.load_metadata(path) == {"note": ["é", 1]}


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left")

    model = MODELS["ELMRegressor"][0]
    path.write_bytes(b"old")
    with pytest.raises(NotFittedError):
        elmx.save(elmx.ELMRegressor(), path)
    with pytest.raises(TypeError, match="Cannot save a StandardScaler"):
        elmx.save(make_pipeline(StandardScaler(), model), path)
    with pytest.raises(ValueError, match="metadata cannot be written"):
        elmx.save(model, path, metadata={"when": object()})
    with pytest.raises(FileNotFoundError, match="does not exist"):
        elmx.save(model, path.parent / "absent" / "model")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        elmx.save(model, path)
    assert [(file, file.read_bytes()) for file in path.parent.iterdir()] == [(path, b"old")]
