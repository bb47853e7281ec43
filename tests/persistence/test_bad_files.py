import pickle
import re
import struct
import tracemalloc

import pytest
from sklearn.pipeline import Pipeline

import elmx
from elmx.persistence import _container
from tests.persistence.models import answers, fitted_models

MODELS = fitted_models()
STRANGE_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    7,
    2**31,
    10**30,
    -0.5,
    1e308,
    "",
    "os.system",
    [],
    [0],
    {},
]


def write_plainly(path, *pieces):
    """These tests write thousands of files. Replacing or emptying one waits for the disk."""
    with open(path, "r+b" if path.exists() else "wb") as file:
        file.writelines(pieces)
        file.truncate()


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(_container, "write_atomically", write_plainly)
    elmx.save(MODELS["ELMClassifier"][0], tmp_path / "model.elmx")
    return tmp_path / "model.elmx"


def test_any_truncation_or_flipped_bit_is_refused(path, rng):
    whole = path.read_bytes()
    for offset in [*range(40), *rng.integers(len(whole), size=200), len(whole) - 1]:
        flipped = bytearray(whole)
        flipped[offset] ^= 1 << rng.integers(8)
        for content in (whole[:offset], flipped, whole + whole[: offset + 1]):
            write_plainly(path, content)
            with pytest.raises(elmx.ModelFileError):
                elmx.load(path)


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"PK\x03\x04" * 20, pickle.dumps(print)])
def test_foreign_files(path, content):
    path.write_bytes(content)
    with pytest.raises(elmx.ModelFileError, match="not an elmx model file"):
        elmx.load(path)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ((_container.FORMAT_VERSION + 1, 0, 0), "needs a newer elmx"),
        ((1, 2**40, 0), "limit of 64 MiB"),
        ((1, 9, 2**33), "declares"),
    ],
)
def test_declared_versions_and_sizes_are_refused_before_any_allocation(path, sizes, message):
    whole = path.read_bytes()
    path.write_bytes(whole[:8] + struct.pack("<QQQ", *sizes) + whole[32:])
    # The peak is the whole process's. Only what the loader allocates comes back each time.
    peaks = []
    for _ in range(3):
        tracemalloc.start()
        with pytest.raises(elmx.ModelFileError, match=message):
            elmx.load(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert min(peaks) < 1e6


def test_a_model_larger_than_memory_is_refused(path, monkeypatch):
    monkeypatch.setattr("elmx._utils.validation.usable_memory", lambda: 100)
    with pytest.raises(elmx.ModelFileError, match="would need about"):
        elmx.load(path)


def json_entries(node):
    """Every (container, key) of a JSON tree."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from json_entries(node[key])


def restore(node, whole):
    """Undo a change in place, which is far quicker than copying the tree before it."""
    node.clear()
    (node.update if isinstance(node, dict) else node.extend)(whole)


@pytest.mark.parametrize("name", MODELS)
def test_every_altered_shape_is_refused_even_with_a_right_checksum(path, name):
    elmx.save(MODELS[name][0], path)
    header, data = _container.read(path)
    for shape in [node[key] for node, key in json_entries(header["model"]) if key == "shape"]:
        for axis in range(len(shape)):
            shape[axis] += 10**6
            _container.write(path, header, data)
            shape[axis] -= 10**6
            with pytest.raises(elmx.ModelFileError):
                elmx.load(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_fuzzed_contents_with_a_right_checksum(path, rng, name):
    """Such a file is refused, or is another consistent model, which predicts or says why not."""
    model, rows = MODELS[name]
    elmx.save(model, path)
    header, data = _container.read(path)
    spots, rows = list(json_entries(header["model"])), rows[:10]
    # A pipeline that has lost its last step is a transformer, with that one's outputs.
    is_pipeline = isinstance(model, Pipeline)
    shape, n_refused = answers(model, rows).shape, 0
    transformed_shape = model[:-1].transform(rows).shape if is_pipeline else None
    for _ in range(150):
        node, key = spots[rng.integers(len(spots))]
        whole, altered = node.copy(), bytearray(data)
        if (action := rng.integers(5)) == 0:
            del node[key]
        elif action == 1:
            altered[rng.integers(len(data))] = rng.choice([0x01, 0x7F, 0xFF])
        elif action == 2 and type(node[key]) is int:
            node[key] += int(rng.choice([-1, 1]))
        else:
            node[key] = STRANGE_VALUES[rng.integers(len(STRANGE_VALUES))]
        _container.write(path, header, altered)
        restore(node, whole)
        try:
            loaded = elmx.load(path)
        except elmx.ModelFileError:
            n_refused += 1
            continue
        lost_last_step = is_pipeline and action == 0 and node is header["model"]["value"] and key
        try:
            assert answers(loaded, rows).shape == (transformed_shape if lost_last_step else shape)
        except (ValueError, TypeError) as error:
            assert re.search("overflows|feature names|column|n_jobs", str(error))
    assert n_refused > 50


@pytest.mark.parametrize("name", ["AutoELM-classes", "AutoELMClassifier-format1"])
def test_members_declared_in_another_memory_order_still_predict(path, name):
    model, rows = MODELS[name]
    elmx.save(model, path)
    header, data = _container.read(path)
    for node, key in json_entries(header["model"]):
        if (
            key in ("centres", "inputs", "slopes", "offsets", "levels", "coef")
            and "order" in node[key]
        ):
            node[key]["order"] = "F"
    _container.write(path, header, data)
    assert answers(elmx.load(path), rows).shape == answers(model, rows).shape
