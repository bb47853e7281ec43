"""How any estimator is stored: its parameters, then its fitted attributes."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from elmx._utils.time_units import TIME_STEP, TIME_UNIT
from elmx.persistence._container import ModelFileError
from elmx.persistence._fields import (
    FLAG,
    TEXT,
    Field,
    Fields,
    Labels,
    Many,
    Optional,
    Reader,
    Record,
    Size,
    matching,
    require,
    word,
)

_ITEMS = "__items__"


class _TimeUnits(Many):
    """One for each column, or none at all."""

    def read(self, node: Any, reader: Reader) -> Any:
        units = super().read(node, reader)
        require(len(units) in (0, reader.sizes["features"]), "a unit for each column")
        return units


FEATURES: dict[str, Field] = {
    "n_features_in_": Size("features"),
    "feature_names_in_": Optional(Labels("features")),
}
COLUMNS: dict[str, Field] = {
    **FEATURES,
    "column_labels": Many(TEXT),
    "time_units": Optional(_TimeUnits(matching(TIME_UNIT))),
}
# What `set_output` chose for a transformer.
OUTPUT_FORM: dict[str, Field] = {
    "sklearn_output_config": Optional(Fields({"transform": word("default", "pandas", "polars")}))
}


def task_fields(cls: type) -> dict[str, Field]:
    if is_classifier(cls()):
        return {"classes_": Labels("outputs", ascending=True)}
    return {
        "n_outputs_": Size("outputs"),
        "flat_target": FLAG,
        "target_unit": matching(f"([Mm]8{TIME_STEP}|m8)?"),
        "target_names": Many(TEXT),
    }


def _listed(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError


class _Parameters(Field):
    """They are plain JSON. None of them can change what a fitted model predicts."""

    def __init__(self, cls: type) -> None:
        self.names = set(cls().get_params())

    def write(self, value: Any, data: bytearray) -> dict[str, Any]:
        kept = {}
        for name, setting in value.items():
            # JSON would turn keys such as classes and positions into text.
            if isinstance(setting, dict) and not all(isinstance(key, str) for key in setting):
                setting = {_ITEMS: [*setting.items()]}
            try:
                kept[name] = json.loads(json.dumps(setting, default=_listed, allow_nan=False))
            except (TypeError, ValueError):
                warnings.warn(
                    f"{name} is a {type(setting).__name__}, which a model file cannot hold. The "
                    f"loaded model predicts the same, but has the default {name}.",
                    stacklevel=2,
                )
        return kept

    def read(self, node: Any, reader: Reader) -> Any:
        require(
            isinstance(node, dict) and set(node) <= self.names, "parameters that this elmx knows"
        )
        return {name: _keyed(setting) for name, setting in node.items()}


def _keyed(setting: Any) -> Any:
    if not (isinstance(setting, dict) and isinstance(setting.get(_ITEMS), list)):
        return setting
    try:
        return dict(setting[_ITEMS])
    except (TypeError, ValueError):
        raise ModelFileError("expected pairs of a key and a value.") from None


class EstimatorSchema(Record):
    """An estimator with the protocol of `FittedState`. `check` gets the state that was read."""

    def __init__(
        self, cls: type, state: dict[str, Field], check: Callable[[Any, Reader], None] | None = None
    ) -> None:
        super().__init__(cls, check, params=_Parameters(cls), state=Fields(state))

    def write(self, value: Any, data: bytearray) -> Any:
        check_is_fitted(value)
        return self.fields.write(
            {"params": value.get_params(deep=False), "state": value.__elmx_state__()}, data
        )

    def read(self, node: Any, reader: Reader) -> Any:
        with reader.scope(inherit=False):
            parts = self.fields.read(node, reader)
            model, state = self.cls(**parts["params"]), parts["state"]
            # scikit-learn expects these to be absent, not None.
            for name in ("feature_names_in_", "sklearn_output_config"):
                if state.get(name) is None:
                    state.pop(name, None)
            require(state.get("n_outputs_") == 1 or not state.get("flat_target"), "one output")
            if self.check is not None:
                self.check(state, reader)
            model.__elmx_restore__(state)
        return model
