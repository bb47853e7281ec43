"""Converts an AutoELM of format 2, whose parts were separate attributes of the estimator."""

from __future__ import annotations

import numpy as np

from elmx.persistence._fields import require
from elmx.persistence.auto.format1 import engine_from_1, single_layer_member
from elmx.persistence.auto.nodes import Node, length, read_array, tagged, write_array

_MOST_BACKGROUND_ROWS = 100
# These losses were told from their relatives only by the name of the error.
_LOSSES_BY_ERROR = {
    "mean absolute error": "absolute_error",
    "mean Poisson deviance": "poisson",
    "mean gamma deviance": "gamma",
}


def _loss(old: Node, error_name: str) -> Node:
    if error_name in _LOSSES_BY_ERROR:
        return tagged(_LOSSES_BY_ERROR[error_name])
    return old | {"type": "quantile"} if old["type"] == "pinball" else old


def _two_columns(node: Node, data: bytearray) -> list[Node]:
    return [write_array(column, data, "<i8") for column in read_array(node, data, 2, "<i8").T]


def _features(old: Node, n_texts: int, data: bytearray) -> Node:
    """They had a field for each kind of block, empty or not."""
    blocks = []
    if length(old["blanks"]):
        blocks.append(tagged("blanks", columns=old["blanks"]))
    if length(old["cycles"]):
        blocks.append(
            tagged("cycles", columns=old["cycles"], periods=old["periods"], shifts=old["shifts"])
        )
    if length(old["flags"]):
        columns, codes = _two_columns(old["flags"], data)
        blocks.append(tagged("one-hot", columns=columns, codes=codes))
    if length(old["lookups"]):
        columns, offsets = _two_columns(old["lookups"], data)
        blocks.append(tagged("lookups", columns=columns, offsets=offsets, tables=old["tables"]))
    blocks += [tagged("text length", column=column) for column in range(n_texts)]
    blocks += [tagged("sparse", **layer) for layer in old["layers"]]
    return {"fills": old["fills"], "blocks": blocks}


def _member(old: Node) -> Node:
    return single_layer_member(old["value"]) if old["type"] == "global" else old


def _intervals(old: Node, data: bytearray) -> Node:
    scale_model = old.pop("sizer")
    if scale_model is not None:
        scale_model = single_layer_member(scale_model)["value"]
    most_coverage = float(read_array(old["below"], data, 2)[-1].min())
    return old | {"scale_model": scale_model, "most_coverage": most_coverage}


def _background(rows: Node, data: bytearray) -> Node:
    """It was a sample of the training rows themselves."""
    n_rows = rows["codes"]["shape"][1]
    require(0 < n_rows <= _MOST_BACKGROUND_ROWS, "a background of a few rows")
    shares = write_array(np.full(n_rows, 1 / n_rows), data)
    return {"rows": rows, "shares": shares, "mean": None, "fewest_rows": 1}


def _engine(state: Node, data: bytearray) -> Node:
    ensemble, intervals = state["ensemble"], state.get("intervals")
    n_texts = len(read_array(state["sources"]["words"], data, 1, "<i8"))
    ensemble["loss"] = _loss(ensemble["loss"], state["error_name_"])
    for fold in ensemble["folds"]:
        fold["features"] = _features(fold["features"], n_texts, data)
        fold["members"] = [_member(member) for member in fold["members"]]
    return {
        "sources": state["sources"],
        "ensemble": ensemble,
        "intervals": None if intervals is None else _intervals(intervals, data),
        "background": state["background"] and _background(state["background"], data),
    }


def auto_from_2(state: Node, data: bytearray) -> None:
    """Call it before the encoder's own migration."""
    if (oldest := state.pop("format1")) is None:
        engine = _engine(state, data)
    else:
        engine = engine_from_1(oldest, state, data)
    # Predictions had no floor, and an interval did not have to hold its prediction.
    n_outputs = len(read_array(engine["ensemble"]["center"], data, 1))
    engine["ensemble"]["floors"] = write_array(np.full(n_outputs, -np.inf), data)
    if (intervals := engine["intervals"]) is not None:
        bands = read_array(intervals["levels"], data, 2)
        intervals["zero_shares"] = write_array(np.zeros_like(bands), data)
        intervals["anchor"] = intervals["log_offsets"] = None
    for name in (*engine, "error_name_", "class_weights"):
        state.pop(name, None)
    state["model"] = engine | {
        "importances": state.pop("feature_importances_"),
        "estimated_error": state.pop("estimated_error_"),
        "baseline_error": state.pop("baseline_error_"),
        **{name: state.pop(name) for name in ("records", "unchecked", "notes")},
        "scores": [],
        "threshold": 0.5,
        "is_additive": False,
        "in_runs": None,
    }
