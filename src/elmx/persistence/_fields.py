"""The kinds of value in a model file. Each writes itself as JSON, and checks all that it reads.

A shape is given in named sizes, such as ``("layers", "features+1", "nodes")``. The first use
of a name fixes it, and every later use must agree.
"""

from __future__ import annotations

import math
import operator
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from elmx._utils.time_units import TIME_STEP
from elmx._utils.validation import TooLargeError, require_memory
from elmx.persistence._container import LARGEST_HEADER, ModelFileError

_ALIGNMENT = 8
# No zlib stream can expand by more.
_MOST_INFLATION = 1032


def require(condition: object, expectation: str) -> None:
    if not condition:
        raise ModelFileError(f"expected {expectation}.")


def _is_size(node: Any) -> bool:
    return type(node) is int and 0 <= node < 2**31


def _has_keys(node: Any, *keys: str) -> bool:
    return isinstance(node, dict) and set(node) == set(keys)


@dataclass
class Reader:
    data: bytearray
    sizes: dict[str, int] = field(default_factory=dict)
    bytes_used: int = 0
    bytes_inflated: int = 0

    def bind(self, size: str | int, value: int) -> None:
        if isinstance(size, str):
            name, _, extra = size.partition("+")
            offset = int(extra or 0)
            size = self.sizes.setdefault(name, max(value - offset, 0)) + offset
        require(value == size, f"a size of {size}, not {value}")

    @contextmanager
    def scope(self, inherit: bool = True) -> Iterator[None]:
        """Sizes that are first named inside are forgotten afterwards."""
        outer = self.sizes
        self.sizes = dict(outer) if inherit else {}
        yield
        self.sizes = outer


class Field:
    def write(self, value: Any, data: bytearray) -> Any:
        """The JSON form of `value`. Arrays are appended to `data`."""
        raise NotImplementedError

    def read(self, node: Any, reader: Reader) -> Any:
        raise NotImplementedError


@dataclass
class Plain(Field):
    """A bool, int, finite float or str, which `allowed` may restrict."""

    kind: type
    allowed: Callable[[Any], bool] = lambda _: True

    def write(self, value: Any, data: bytearray) -> Any:
        return self.kind(value)

    def read(self, node: Any, reader: Reader) -> Any:
        valid = (not isinstance(node, float) or math.isfinite(node)) and type(node) is self.kind
        require(valid and self.allowed(node), f"a valid {self.kind.__name__}")
        return node


FLAG, NUMBER, TEXT = Plain(bool), Plain(float), Plain(str)
COUNT = Plain(int, lambda value: 0 <= value < 2**63)
NON_NEGATIVE = Plain(float, lambda value: value >= 0)


class _Derived(Field):
    """A value that other fields determine. It is read as None, for a `check` to fill in."""

    def write(self, value: Any, data: bytearray) -> None:
        return None

    def read(self, node: Any, reader: Reader) -> None:
        require(node is None, "no value")


DERIVED = _Derived()


def matching(pattern: str) -> Plain:
    return Plain(str, lambda text: bool(re.fullmatch(pattern, text)))


def word(*allowed: str) -> Plain:
    return Plain(str, allowed.__contains__)


@dataclass
class Size(Field):
    """A positive integer that is one of the named sizes."""

    name: str

    def write(self, value: Any, data: bytearray) -> int:
        return int(value)

    def read(self, node: Any, reader: Reader) -> int:
        require(_is_size(node) and node > 0, "a positive size")
        reader.bind(self.name, node)
        return node


class Array(Field):
    """Numbers in the data block. A last size that ends in "?" may be absent.

    Floats are finite unless `infinite`. Integers run from `least` to `below` a named size,
    if one is given. Only with `empty` may a size be 0.
    """

    def __init__(
        self,
        *shape: str | int,
        dtype: str = "<f8",
        least: int = 0,
        below: str | None = None,
        infinite: bool = False,
        empty: bool = False,
    ) -> None:
        self.shape, self.dtype, self.below = shape, np.dtype(dtype), below
        self.least, self.infinite, self.empty = least, infinite, empty

    def write(self, value: Any, data: bytearray) -> dict[str, Any]:
        array = np.asarray(value, self.dtype)
        # The memory order is kept, because it can change the rounding of a product.
        order = "F" if array.flags.fnc else "C"
        data += bytes(-len(data) % _ALIGNMENT)
        node = {
            "dtype": self.dtype.str,
            "shape": list(array.shape),
            "order": order,
            "offset": len(data),
        }
        data += array.tobytes("F" if order == "F" else "C")
        return node

    def _check_shape(self, shape: Any, reader: Reader) -> None:
        require(isinstance(shape, list) and all(map(_is_size, shape)), "a shape")
        sizes = list(self.shape)
        if sizes and isinstance(last := sizes[-1], str) and last.endswith("?"):
            sizes[-1:] = [last[:-1]] if len(shape) == len(sizes) else []
        require(len(shape) == len(sizes), f"{len(sizes)} dimensions")
        require(self.empty or all(shape), "an array that is not empty")
        for size, value in zip(sizes, shape, strict=True):
            reader.bind(size, value)

    def read(self, node: Any, reader: Reader) -> Any:
        require(_has_keys(node, "dtype", "shape", "order", "offset"), "an array")
        require(
            node["dtype"] == self.dtype.str and node["order"] in ("C", "F"), f"{self.dtype} values"
        )
        self._check_shape(node["shape"], reader)
        count, offset = math.prod(node["shape"]), node["offset"]
        n_bytes, available = count * self.dtype.itemsize, len(reader.data)
        reader.bytes_used += n_bytes
        require(
            type(offset) is int
            and 0 <= offset <= available - n_bytes
            and reader.bytes_used <= available,
            "an array that lies within the file",
        )
        values = np.frombuffer(reader.data, self.dtype, count, offset).astype(self.dtype.type)
        if self.dtype.kind == "f":
            require(
                (~np.isnan(values) if self.infinite else np.isfinite(values)).all(), "finite values"
            )
        else:
            limit = math.inf if self.below is None else reader.sizes.get(self.below, 0)
            require(((values >= self.least) & (values < limit)).all(), "indices in range")
        return values.reshape(node["shape"], order=node["order"])[()]


class Narrowed(Field):
    """An array that is stored in a narrower type whenever that loses nothing."""

    def __init__(self, *shape: str | int, dtype: str, stored: str, **checks: Any) -> None:
        self.wide, self.narrow = (Array(*shape, dtype=own, **checks) for own in (dtype, stored))

    def write(self, value: Any, data: bytearray) -> dict[str, Any]:
        with np.errstate(over="ignore"):
            fits = np.array_equal(value.astype(self.narrow.dtype), value)
        return (self.narrow if fits else self.wide).write(value, data)

    def read(self, node: Any, reader: Reader) -> Any:
        is_narrow = isinstance(node, dict) and node.get("dtype") == self.narrow.dtype.str
        return (self.narrow if is_narrow else self.wide).read(node, reader).astype(self.wide.dtype)


@dataclass
class Deflated(Field):
    """An array of many repeats, stored as a zlib stream where that saves a third or more."""

    item: Field

    def write(self, value: Any, data: bytearray) -> Any:
        plain = bytearray()
        node = self.item.write(value, plain)
        packed = zlib.compress(plain)
        if 3 * len(packed) + 300 > 2 * len(plain):
            return self.item.write(value, data)
        data += packed
        return {"deflated": [len(data) - len(packed), len(packed), len(plain)], "array": node}

    def read(self, node: Any, reader: Reader) -> Any:
        if not _has_keys(node, "deflated", "array"):
            return self.item.read(node, reader)
        where = node["deflated"]
        is_valid = (
            isinstance(where, list)
            and len(where) == 3
            and all(type(n) is int and n >= 0 for n in where)
        )
        require(is_valid and where[2], "an offset and two lengths")
        offset, length, size = where
        reader.bytes_used += length
        reader.bytes_inflated += size
        require(
            max(offset + length, reader.bytes_used) <= len(reader.data),
            "an array that lies within the file",
        )
        require(size <= _MOST_INFLATION * length, "a size that its stream can have")
        try:
            require_memory(reader.bytes_inflated / 4, "Its arrays")
            plain = zlib.decompressobj().decompress(reader.data[offset : offset + length], size)
        except (TooLargeError, zlib.error) as error:
            raise ModelFileError(str(error)) from None
        return self.item.read(node["array"], Reader(bytearray(plain), reader.sizes))


@dataclass
class Labels(Field):
    """Class labels or column names: a one-dimensional array, written out as a JSON list."""

    size: str
    ascending: bool = False

    def write(self, value: Any, data: bytearray) -> dict[str, Any]:
        dtype = {"U": "str", "T": "str", "O": "object"}.get(value.dtype.kind, value.dtype.name)
        values = value.astype(np.int64) if value.dtype.kind in "mM" else value
        return {
            "dtype": dtype,
            "values": [str(v) if isinstance(v, str) else v for v in values.tolist()],
        }

    def read(self, node: Any, reader: Reader) -> Any:
        require(_has_keys(node, "dtype", "values"), "labels")
        dtype, values = TEXT.read(node["dtype"], reader), node["values"]
        item = next(
            (kind for kind, names in _LABEL_TYPES.items() if re.fullmatch(names, dtype)), None
        )
        require(isinstance(values, list) and set(map(type, values)) == {item}, "labels of one type")
        reader.bind(self.size, len(values))
        if dtype == "str":  # NumPy pads every label to the longest.
            require(len(values) * max(map(len, values)) <= LARGEST_HEADER, "shorter labels")
        require(not self.ascending or all(map(operator.lt, values, values[1:])), "sorted labels")
        try:
            with np.errstate(over="raise"):
                return np.array(values, dtype)
        except (OverflowError, FloatingPointError):
            raise ModelFileError(f"expected labels that fit {dtype}.") from None


_LABEL_TYPES = {
    str: "str|object",
    bool: "bool",
    float: "float(16|32|64)",
    int: rf"u?int(8|16|32|64)|(datetime|timedelta)64{TIME_STEP}|timedelta64",
}


@dataclass
class Optional(Field):
    item: Field

    def write(self, value: Any, data: bytearray) -> Any:
        return None if value is None else self.item.write(value, data)

    def read(self, node: Any, reader: Reader) -> Any:
        return None if node is None else self.item.read(node, reader)


@dataclass
class Many(Field):
    """A list or tuple. Its items may differ in the sizes that only they name."""

    item: Field
    size: str | None = None
    container: type = list

    def write(self, value: Any, data: bytearray) -> list[Any]:
        return [self.item.write(item, data) for item in value]

    def read(self, node: Any, reader: Reader) -> Any:
        require(isinstance(node, list), "a list")
        if self.size:
            reader.bind(self.size, len(node))
        items = []
        for item in node:
            with reader.scope():
                items.append(self.item.read(item, reader))
        return self.container(items)


@dataclass
class Fields(Field):
    """A dict with exactly these keys, which are read in this order."""

    fields: Mapping[str, Field]

    def write(self, value: Any, data: bytearray) -> dict[str, Any]:
        return {name: kind.write(value.get(name), data) for name, kind in self.fields.items()}

    def read(self, node: Any, reader: Reader) -> Any:
        require(_has_keys(node, *self.fields), f"the fields {', '.join(self.fields)}")
        values = {}
        for name, kind in self.fields.items():
            try:
                values[name] = kind.read(node[name], reader)
            except ModelFileError as error:
                raise ModelFileError(f"{name}: {error}") from None
        return values


@dataclass
class Renamed(Field):
    """A field of a `Record` whose attribute has another name than the file gives it."""

    attribute: str
    item: Field

    def write(self, value: Any, data: bytearray) -> Any:
        return self.item.write(value, data)

    def read(self, node: Any, reader: Reader) -> Any:
        return self.item.read(node, reader)


class Record(Field):
    """A dataclass. `check` tests what shapes alone cannot."""

    def __init__(
        self, cls: type, check: Callable[[Any, Reader], None] | None = None, /, **fields: Field
    ) -> None:
        self.cls, self.check, self.fields = cls, check, Fields(fields)
        self.attributes = {
            name: kind.attribute if isinstance(kind, Renamed) else name
            for name, kind in fields.items()
        }

    def write(self, value: Any, data: bytearray) -> Any:
        values = {name: getattr(value, own) for name, own in self.attributes.items()}
        return self.fields.write(values, data)

    def read(self, node: Any, reader: Reader) -> Any:
        values = self.fields.read(node, reader)
        value = self.cls(**{own: values[name] for name, own in self.attributes.items()})
        if self.check is not None:
            self.check(value, reader)
        return value


@dataclass
class OneOf(Field):
    """One of a fixed table of types. The name in the file is only ever a key of that table."""

    options: Mapping[str, Record]

    def write(self, value: Any, data: bytearray) -> dict[str, Any]:
        for name, option in self.options.items():
            if type(value) is option.cls:
                return {"type": name, "value": option.write(value, data)}
        raise TypeError(
            f"Cannot save a {type(value).__name__}: only elmx's own estimators, and pipelines "
            "of them, can be saved."
        )

    def read(self, node: Any, reader: Reader) -> Any:
        require(_has_keys(node, "type", "value"), "a type and a value")
        name = TEXT.read(node["type"], reader)
        require(name in self.options, f"a type that this elmx knows, not {name[:60]!r}")
        return self.options[name].read(node["value"], reader)
