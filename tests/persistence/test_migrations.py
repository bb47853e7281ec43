"""The step that brings an older file up to date, and names that differ between file and code."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import elmx
from elmx._utils.fitted_state import FittedState
from elmx.persistence import _container, _migrations
from elmx.persistence._fields import COUNT, Reader, Record, Renamed
from tests.persistence.models import X, Y
from tests.persistence.test_bad_files import STRANGE_VALUES, json_entries, restore, write_plainly

V1 = Path(__file__).parent / "formats" / "v1"


@pytest.fixture
def as_format_1(tmp_path, monkeypatch):
    """Writes a header and data as a file of that format, and loads it."""
    monkeypatch.setattr(_container, "write_atomically", write_plainly)

    def load(header, data):
        with monkeypatch.context() as patch:
            patch.setattr(_container, "FORMAT_VERSION", 1)
            _container.write(tmp_path / "model", header, data)
        return elmx.load(tmp_path / "model")

    return load


@pytest.mark.parametrize(("version", "expected"), [(1, [1, 1, 2, 2]), (2, [2, 2]), (3, [])])
def test_each_later_step_runs_in_order_on_each_estimator(monkeypatch, version, expected):
    calls = []
    steps = {n: lambda kind, value, data, n=n: calls.append((n, kind, value)) for n in (1, 2)}
    monkeypatch.setattr(_migrations, "_STEPS", steps)
    monkeypatch.setattr(_migrations, "FORMAT_VERSION", 3)
    parts = [{"name": kind, "model": {"type": kind, "value": kind.lower()}} for kind in "AB"]
    _migrations.migrate({"type": "Pipeline", "value": parts}, bytearray(), version)
    assert calls == [(n, kind, kind.lower()) for n, kind in zip(expected, "ABAB", strict=False)]


def test_every_older_version_has_a_step():
    assert list(_migrations._STEPS) == list(range(1, _container.FORMAT_VERSION))


def test_a_migrated_elm_goes_on_learning():
    old = elmx.load(V1 / "ELMRegressor.elmx")
    fresh = elmx.ELMRegressor(**old.get_params()).fit(X, Y)
    assert_allclose(*(model.partial_fit(X[:20], -Y[:20]).predict(X) for model in (old, fresh)))


@pytest.mark.parametrize("name", ["ELMRegressor", "LEAEnsembleRegressor"])
def test_a_migrated_model_is_saved_smaller_and_predicts_the_same(tmp_path, name):
    old = elmx.load(V1 / f"{name}.elmx")
    elmx.save(old, tmp_path / "new")
    assert len(_container.read(tmp_path / "new")[1]) < len(_container.read(V1 / f"{name}.elmx")[1])
    assert_array_equal(elmx.load(tmp_path / "new").predict(X), old.predict(X))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    ["ELMClassifier", "LEAEnsembleRegressor", "Pipeline", "AutoELMRegressor", "AutoELM-encodings"],
)
def test_a_malformed_old_file_raises_only_the_loaders_error(as_format_1, rng, name):
    header, data = _container.read(V1 / f"{name}.elmx")
    as_format_1(header, data)
    entries, n_loaded = list(json_entries(header["model"])), 0
    for _ in range(200):
        node, key = entries[rng.integers(len(entries))]
        whole = node.copy()
        node[key] = STRANGE_VALUES[rng.integers(len(STRANGE_VALUES))]
        with contextlib.suppress(elmx.ModelFileError):
            as_format_1(header, data)
            n_loaded += 1
        restore(node, whole)
    assert n_loaded < 100


def test_steps_that_share_an_array_cannot_multiply_it(as_format_1):
    header, data = _container.read(V1 / "ELMRegressor.elmx")
    header["model"]["value"]["state"]["_sums"]["matrix"] |= {
        "shape": [301, 300],
        "offset": len(data),
    }
    header["model"] = {"type": "Pipeline", "value": [{"name": "a", "model": header["model"]}] * 99}
    with pytest.raises(elmx.ModelFileError, match="lie apart"):
        as_format_1(header, data + bytes(8 * 301 * 300))


def test_a_renamed_field_keeps_its_name_in_the_file():
    @dataclass
    class Part:
        new_name: int

    schema = Record(Part, old_name=Renamed("new_name", COUNT))
    assert schema.write(Part(7), bytearray()) == {"old_name": 7}
    assert schema.read({"old_name": 7}, Reader(bytearray())) == Part(7)
    for node in ({"new_name": 7}, {"old_name": -1}):
        with pytest.raises(elmx.ModelFileError, match="old_name"):
            schema.read(node, Reader(bytearray()))


def test_a_renamed_private_attribute_keeps_its_name_in_the_file():
    before, after = (
        type("Model", (FittedState,), {"_saved_as": {"seed": name}})() for name in ("_old", "_new")
    )
    vars(before).update(_old=7, public_=1, _cache=2)
    after.__elmx_restore__(before.__elmx_state__())
    assert vars(after) == {"_new": 7, "public_": 1}
    assert after.__elmx_state__() == before.__elmx_state__() == {"seed": 7, "public_": 1}
