"""Builds an ONNX graph from arithmetic on its values. It knows nothing of models."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

# Old enough for runtimes from 2023 on. Only look-ups need the second domain.
_OPSETS = {"": 18, "ai.onnx.ml": 3}
_IR_VERSION = 8
# A protocol buffer holds 2 GiB, and the nodes need some of that.
_LARGEST_CONSTANTS = 2_000_000_000


def _operator(
    kind: str, reflected: bool = False, dtype: DTypeLike | None = None
) -> Callable[..., Value]:
    def apply(value: Value, other: Any) -> Value:
        pair = value, value.like(other)
        return value.graph.op(kind, *(pair[::-1] if reflected else pair), dtype=dtype)

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. Operators work as in NumPy, and give a constant this value's dtype."""

    graph: Graph
    name: str
    dtype: np.dtype[Any]

    # An array on the left of an operator then leaves the work to this class.
    __array_ufunc__ = None

    __add__, __radd__ = _operator("Add"), _operator("Add", reflected=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", reflected=True)
    __matmul__ = _operator("MatMul")
    __lt__, __ge__ = _operator("Less", dtype=bool), _operator("GreaterOrEqual", dtype=bool)
    __gt__, equals = _operator("Greater", dtype=bool), _operator("Equal", dtype=bool)

    def like(self, other: Any) -> Value:
        """`other` as a value, which has this one's dtype if it was a constant."""
        return other if isinstance(other, Value) else self.graph.constant(other, self.dtype)

    def apply(self, kind: str, *others: Any, **attributes: Any) -> Value:
        """An operator whose inputs and output all have this dtype, such as Exp or Clip."""
        return self.graph.op(kind, self, *map(self.like, others), **attributes)

    def astype(self, dtype: DTypeLike) -> Value:
        if np.dtype(dtype) == self.dtype:
            return self
        return self.graph.op("Cast", self, dtype=dtype, to=_tensor_type(dtype))

    def is_nan(self) -> Value:
        return self.graph.op("IsNaN", self, dtype=bool)

    def where(self, condition: Value, otherwise: Any) -> Value:
        return self.graph.op("Where", condition, self, self.like(otherwise), dtype=self.dtype)

    def reduce(self, kind: str, axis: int, keepdims: bool = False) -> Value:
        """`kind` ends the name of an operator, as "Sum" does ReduceSum."""
        return self.graph.op(f"Reduce{kind}", self, [axis], keepdims=keepdims)

    def argmax(self, axis: int, keepdims: bool = False) -> Value:
        """Of equals, the first."""
        return self.graph.op("ArgMax", self, dtype=np.int64, axis=axis, keepdims=keepdims)

    def take(self, indices: Any, axis: int = 0) -> Value:
        """As `numpy.take`. A negative index counts from the end."""
        return self.graph.op("Gather", self, indices, axis=axis)

    def as_column(self) -> Value:
        """From (rows,) to (rows, 1)."""
        return self.graph.op("Unsqueeze", self, [1])

    @property
    def T(self) -> Value:
        return self.apply("Transpose")

    def length(self, axis: int = 0) -> Value:
        """Of shape (1,)."""
        return self.graph.op("Shape", self, dtype=np.int64, start=axis, end=axis + 1)

    def look_up(self, positions: Mapping[Any, int], default: int) -> Value:
        """The entry in `positions` of each string or integer."""
        keys = "keys_strings" if self.dtype == object else "keys_int64s"
        table = {keys: list(positions), "values_int64s": list(positions.values())}
        return self.graph.op(
            "LabelEncoder",
            self,
            dtype=np.int64,
            domain="ai.onnx.ml",
            default_int64=default,
            **table,
        )


def _tensor_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declared(value: Value, shape: Sequence[None] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(value.name, _tensor_type(value.dtype), shape)


class Graph:
    """Text has the dtype `object`. No inner value takes one of the `reserved` names."""

    def __init__(self, reserved: Collection[str]) -> None:
        taken = set(reserved)
        self._names = (name for name in map("_{}".format, itertools.count()) if name not in taken)
        # New nodes go to the scope, which is a loop's body while that is being written.
        self._proto = self._scope = onnx.GraphProto(name="elmx")
        self._constants: dict[Any, Value] = {}
        self._domains = {""}
        self._n_bytes = 0

    def input(
        self, name: str, dtype: DTypeLike, shape: Sequence[int | str], note: str = ""
    ) -> Value:
        self._proto.input.append(
            helper.make_tensor_value_info(name, _tensor_type(dtype), shape, note)
        )
        return Value(self, name, np.dtype(dtype))

    def output(self, name: str, value: Value, shape: Sequence[int | str]) -> None:
        self._proto.node.append(helper.make_node("Identity", [value.name], [name]))
        self._proto.output.append(
            helper.make_tensor_value_info(name, _tensor_type(value.dtype), shape)
        )

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        """Equal constants are stored once."""
        array = np.asarray(values, dtype)
        content = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
        key = array.dtype, array.shape, hashlib.sha256(content).digest()
        if key not in self._constants:
            self._n_bytes += len(content)
            if self._n_bytes > _LARGEST_CONSTANTS:
                raise ValueError("The model's weights exceed the 2 GB that an ONNX file holds.")
            self._constants[key] = value = Value(self, next(self._names), array.dtype)
            self._proto.initializer.append(numpy_helper.from_array(array, value.name))
        return self._constants[key]

    def op(
        self, kind: str, *inputs: Any, dtype: DTypeLike | None = None, **attributes: Any
    ) -> Value:
        """Any operator with one output, which has the first input's dtype unless given another."""
        values = [each if isinstance(each, Value) else self.constant(each) for each in inputs]
        result = Value(
            self, next(self._names), values[0].dtype if dtype is None else np.dtype(dtype)
        )
        names = [value.name for value in values]
        self._scope.node.append(helper.make_node(kind, names, [result.name], **attributes))
        self._domains.add(attributes.get("domain", ""))
        return result

    def hstack(self, matrices: Sequence[Value]) -> Value:
        return self.op("Concat", *matrices, axis=1)

    def vstack(self, matrices: Sequence[Value]) -> Value:
        return self.op("Concat", *matrices, axis=0)

    def scan(self, body: Callable[..., Value], *sequences: Value, rank: int = 1) -> Value:
        """`body` of the sequences' first items, then of their second ones and so on, stacked.

        `rank` is that of one result. Before version 1.24, onnxruntime cannot do without it.
        """
        outer, inner = self._scope, onnx.GraphProto(name=next(self._names))
        items = [Value(self, next(self._names), each.dtype) for each in sequences]
        self._scope = inner
        result = body(*items).apply("Identity")
        self._scope = outer
        inner.input.extend(_declared(item, None) for item in items)
        inner.output.append(_declared(result, [None] * rank))
        return self.op(
            "Scan", *sequences, dtype=result.dtype, body=inner, num_scan_inputs=len(sequences)
        )

    def in_blocks(self, body: Callable[..., Value], matrices: Sequence[Value], most: int) -> Value:
        """`body` of up to `most` rows of the matrices at a time. It gives a row for each."""
        n_rows = matrices[0].length()
        n_blocks = n_rows / most + 1
        size = ((n_rows + n_blocks - 1) / n_blocks).apply("Max", 1)
        # Rows of zeros fill out the last block.
        pads = (n_blocks * size - n_rows) * [0, 0, 1, 0]
        shape = self.vstack([n_blocks, size, self.constant([-1])])
        blocks = (each.apply("Pad", pads).apply("Reshape", shape) for each in matrices)
        results = self.scan(body, *blocks, rank=2)
        return self.op("Slice", results.apply("Flatten", axis=2), [0], n_rows)

    def model(self, metadata: dict[str, str]) -> onnx.ModelProto:
        domains = sorted(self._domains)
        model = helper.make_model(
            self._proto,
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains],
            producer_name="elmx",
            producer_version=version("elmx"),
        )
        helper.set_model_props(model, metadata)
        return model
