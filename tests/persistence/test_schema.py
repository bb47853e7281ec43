"""Every field of the schema is in a file of formats/, and is altered there in every way."""

import re
from functools import cache

import numpy as np
import pytest

import elmx
from elmx.persistence import _container
from elmx.persistence import _fields as kinds
from elmx.persistence._models import MODEL
from tests.persistence.models import answers
from tests.persistence.schema import places, walk
from tests.persistence.test_bad_files import STRANGE_VALUES
from tests.persistence.test_old_files import CURRENT, MODELS


@cache
def places_by_file():
    """Each place goes to the smallest file that has it."""
    found, seen = {}, set()
    for path in sorted(CURRENT.glob("*.elmx"), key=lambda path: (path.stat().st_size, path)):
        found[path.stem] = places(_container.read(path)[0]) - seen
        seen |= found[path.stem]
    return found


def test_the_files_hold_every_field_in_every_form():
    assert set().union(*places_by_file().values()) == places()
    assert any(b'"deflated"' in path.read_bytes() for path in CURRENT.glob("*.elmx"))


def other_nodes(field, node):
    if isinstance(field, kinds.Many):
        return [None, [], node[1:], node + node[:1]]
    if isinstance(field, kinds.OneOf):
        return [None, *(node | {"type": name} for name in list(field.options)[:6])]
    if type(node) in (int, float, str, bool):
        return [None, *(v for v in [*STRANGE_VALUES, 0.0, False] if type(v) is type(node))]
    return [None, {}]


def alterations(field, parent, key, data):
    """Make each change in place, yield, and undo it."""
    node = parent[key]
    for parent[key] in other_nodes(field, node):
        yield
    parent[key] = node
    if isinstance(field, kinds.Array):
        values = np.frombuffer(data, field.dtype, np.prod(node["shape"], dtype=int), node["offset"])
        limits = (np.finfo if field.dtype.kind == "f" else np.iinfo)(field.dtype)
        last = values[-1]
        for values[-1] in (limits.min, limits.max, 0):
            yield
        values[-1] = last


def use(model, rows, place):
    if place[:1] in [("Columns",), ("Words",)]:
        model.explain(rows[:1], None if model._model.background else rows[:2])
    if hasattr(model, "summary"):
        model.summary()
    answers(model, rows[:1])  # One row has kernels of its own.
    return answers(model, rows[:10]).shape


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_each_altered_field_is_refused_or_harmless(name, monkeypatch):
    # With nothing deflated, every array's values can be altered.
    monkeypatch.setattr(kinds.Deflated, "write", lambda self, *given: self.item.write(*given))
    model, rows, data = elmx.load(CURRENT / f"{name}.elmx"), MODELS[name][1], bytearray()
    header, shape = {"model": MODEL.write(model, data)}, answers(model, rows[:10]).shape
    spots = {(place, type(field)): (field, *at) for place, field, *at in walk(header)}
    assert places_by_file()[name] <= {place for place, _ in spots}
    for (place, _), spot in spots.items():
        for _ in alterations(*spot, data) if place in places_by_file()[name] else ():
            try:
                loaded = MODEL.read(header["model"], kinds.Reader(data))
            except elmx.ModelFileError:
                continue
            try:
                assert use(loaded, rows, place) == shape, place
            except (ValueError, TypeError) as error:
                assert re.search("overflows|feature names|column|coverage", str(error)), place


@pytest.mark.parametrize("field", ["time_units", "target_unit"])
def test_a_time_step_of_zero_is_refused(field):
    header, data = _container.read(CURRENT / "QECELMRegressor-times.elmx")
    state = header["model"]["value"]["state"]
    state[field] = "m8[0s]" if field == "target_unit" else ["m8[0s]", ""]
    with pytest.raises(elmx.ModelFileError, match=field):
        MODEL.read(header["model"], kinds.Reader(data))
