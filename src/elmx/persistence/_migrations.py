"""Converts the model in an older file to the current format, one version at a time.

A step works on the JSON, before the schema is checked, so it may meet anything. It changes one
estimator in place, and may append arrays to the data.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from elmx.persistence._container import FORMAT_VERSION, ModelFileError
from elmx.persistence._fields import require
from elmx.persistence._networks import networks_from_1, networks_from_2
from elmx.persistence._table_encoder import encoder_from_1, encoder_from_2
from elmx.persistence.auto.format1 import auto_from_1
from elmx.persistence.auto.format2 import auto_from_2


def _from_1(kind: str, estimator: dict[str, Any], data: bytearray) -> None:
    # Format 1 stored private attributes under their own names.
    state = {name.removeprefix("_"): value for name, value in estimator["state"].items()}
    estimator["state"] = state
    if "population_" in state:
        estimator["params"]["screening"] = False
        state |= {"population_niches_": None, "had_validation_set": None}
    if "column_labels" in state:
        state["time_units"] = None
    if "flat_target" in state:
        state["target_unit"] = ""
    if kind == "TableEncoder":
        encoder_from_1(state)
    if "encoder_" in state:
        _from_1("TableEncoder", state["encoder_"], data)
        auto_from_1(state)
    networks_from_1(state, data)


def _from_2(kind: str, estimator: dict[str, Any], data: bytearray) -> None:
    state = estimator["state"]
    if "flat_target" in state:
        state["target_names"] = []
    if kind == "TableEncoder":
        encoder_from_2(state, data)
    elif "encoder_" in state:
        estimator["params"]["min_samples_node"] = 1
        auto_from_2(state, data)
        if state["encoder_"] is not None:
            encoder_from_2(state["encoder_"]["state"], data)
    else:
        networks_from_2(kind, estimator, data)


_STEPS: dict[int, Callable[[str, dict[str, Any], bytearray], None]] = {1: _from_1, 2: _from_2}


def migrate(model: Any, data: bytearray, version: int) -> None:
    """Bring `model` and `data`, of the given format version, up to date in place."""
    try:
        for older in range(version, FORMAT_VERSION):
            # Steps that all point to one array would otherwise each append a copy of it.
            limit = 4 * len(data) + 2**20
            is_pipeline = model["type"] == "Pipeline"
            for each in [step["model"] for step in model["value"]] if is_pipeline else [model]:
                _STEPS[older](each["type"], each["value"], data)
                require(len(data) <= limit, "arrays that lie apart in the file")
    except ModelFileError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        raise ModelFileError(f"expected the fields of format {version}.") from None
