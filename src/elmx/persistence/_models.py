"""The table of everything that a file can hold."""

from __future__ import annotations

from typing import Any

from sklearn.pipeline import Pipeline

from elmx.persistence._fields import TEXT, Fields, Many, OneOf, Reader, Record, require
from elmx.persistence._networks import NETWORK_ESTIMATORS
from elmx.persistence.auto.model import AUTO_ESTIMATORS

_ESTIMATORS: dict[str, Record] = {
    kind.cls.__name__: kind for kind in NETWORK_ESTIMATORS + AUTO_ESTIMATORS
}
_STEPS = Many(Fields({"name": TEXT, "model": OneOf(_ESTIMATORS)}))


class _Pipeline(Record):
    def write(self, value: Any, data: bytearray) -> Any:
        return _STEPS.write([{"name": name, "model": model} for name, model in value.steps], data)

    def read(self, node: Any, reader: Reader) -> Any:
        steps = [(step["name"], step["model"]) for step in _STEPS.read(node, reader)]
        require(
            steps and all(hasattr(model, "transform") for _, model in steps[:-1]),
            "transformers before a pipeline's last step",
        )
        return Pipeline(steps)


MODEL = OneOf({**_ESTIMATORS, "Pipeline": _Pipeline(Pipeline)})
