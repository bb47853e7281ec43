"""Converts the AutoELM of release 0.1.

It binned the outputs of its `TableEncoder`, blended its members' predictions and not their scores,
and had symmetric intervals. Format 2 carried such a model along as it was.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from elmx.persistence.auto.nodes import Node, read_array, tagged, write_array
from elmx.preprocessing._cycles import CYCLE_DAYS

# The kinds of feature, in the order of their blocks.
_KINDS = ("number", "blank", "sine", "cosine", "one-hot", "lookup")


def auto_from_1(state: Node) -> None:
    old = {name: state.pop(name, None) for name in ("ensemble", "calibration", "residuals")}
    state |= {"format1": old, "unchecked": [], "notes": [], "baseline_error_": None}


class _Features:
    """The encoder's outputs as blocks. `order` has the kind of each output, in its old order."""

    def __init__(self, encoders: list[Node], data: bytearray) -> None:
        self._data = data
        self.order: list[str] = []
        self.numbers: list[int] = []
        self.codes: list[int] = []
        self._fills: list[float] = []
        self._blanks: list[int] = []
        self._waves: list[tuple[int, float]] = []
        self._one_hot: list[tuple[int, int]] = []
        self._lookups: list[tuple[int, np.ndarray]] = []
        for position, encoder in enumerate(encoders):
            if encoder["type"] in ("number", "date"):
                self._add_quantity(position, encoder["value"])
            elif encoder["type"] == "category":
                self._add_categories(position, encoder["value"])

    def _add_quantity(self, position: int, encoder: Node) -> None:
        column = len(self.numbers)
        self.numbers.append(position)
        self._fills.append(encoder["median"])
        self.order.append("number")
        if encoder["flags_blanks"]:
            self._blanks.append(column)
            self.order.append("blank")
        for cycle in encoder.get("cycles", ()):
            self._waves.append((column, CYCLE_DAYS[cycle]))
            self.order += ["sine", "cosine"]

    def _add_categories(self, position: int, encoder: Node) -> None:
        column = len(self.codes)
        self.codes.append(position)
        codes = {label: code for code, label in enumerate(encoder["labels"] or encoder["flagged"])}
        for label in encoder["flagged"]:
            self._one_hot.append((column, codes[label]))
            self.order.append("one-hot")
        if encoder["labels"]:
            for statistic in read_array(encoder["statistics"], self._data, 2).T:
                # The entry for an unseen category moves from the end to the start.
                self._lookups.append((column, np.roll(statistic, 1)))
                self.order.append("lookup")

    def positions(self) -> np.ndarray:
        """Where each of the encoder's outputs lies among the features."""
        kinds = [_KINDS.index(kind) for kind in self.order]
        return np.argsort(np.argsort(kinds, kind="stable"))

    def indices(self, values: Any) -> Node:
        return write_array(values, self._data, "<i8")

    def node(self) -> Node:
        data, blocks = self._data, []
        if self._blanks:
            blocks.append(tagged("blanks", columns=self.indices(self._blanks)))
        if self._waves:
            columns, periods = zip(*self._waves, strict=True)
            fields = {"columns": self.indices(columns), "periods": write_array(periods, data)}
            blocks.append(tagged("waves", **fields))
        if self._one_hot:
            columns, codes = zip(*self._one_hot, strict=True)
            fields = {"columns": self.indices(columns), "codes": self.indices(codes)}
            blocks.append(tagged("one-hot", **fields))
        if self._lookups:
            columns, tables = zip(*self._lookups, strict=True)
            offsets = np.cumsum([0, *map(len, tables[:-1])])
            fields = {"columns": self.indices(columns), "offsets": self.indices(offsets)}
            blocks.append(
                tagged("lookups", **fields, tables=write_array(np.concatenate(tables), data))
            )
        return {"fills": write_array(self._fills, data), "blocks": blocks}


def _grid(old: Node, features: _Features, data: bytearray) -> Node:
    """Its knots had a row for each feature, which the last knot filled out."""
    knots, n_knots = read_array(old["knots"], data, 2), read_array(old["n_knots"], data, 1, "<i4")
    is_used = np.arange(knots.shape[1]) < n_knots[:, None]
    columns = features.positions()[read_array(old["columns"], data, 1, "<i8")]
    return old | {"columns": features.indices(columns), "knots": write_array(knots[is_used], data)}


def single_layer_member(old: Node) -> Node:
    """Formats 1 and 2 had one type for a layer of any kind of node."""
    layer, coef = old["layer"], old["coef"]
    kind, nodes = layer["nodes"]["type"], layer["nodes"]["value"]
    if kind == "ramp":
        return tagged("ramp", ramps=nodes, coef=coef)
    if kind == "linear":
        return tagged("linear", view=layer["view"], coef=coef)
    return tagged("points", view=layer["view"], nodes=nodes, coef=coef)


def _members(old: Node, data: bytearray) -> list[Node]:
    shares = read_array(old["ensemble"]["shares"], data, 1).tolist()
    weighted = zip(old["ensemble"]["members"], shares, strict=True)
    if old["calibration"] is not None:
        voters = [
            {"member": single_layer_member(own), "share": share, "is_logistic": own["logistic"]}
            for own, share in weighted
        ]
        return [tagged("calibrated", voters=voters, **old["calibration"])]
    members = []
    for own, share in weighted:
        coef = write_array(share * read_array(own["coef"], data, 2), data)
        members.append(single_layer_member(own | {"coef": coef}))
    return members


def _intervals(old: Node, data: bytearray) -> Node:
    """Each size of a residual becomes two residuals, one of either sign."""
    sizes, coverages = read_array(old["sizes"], data, 2), read_array(old["coverages"], data, 2)
    below = np.concatenate([np.zeros_like(coverages), (1 + coverages) / 2])
    return {
        "levels": old["levels"],
        "scales": old["scales"],
        "scale_model": None,
        "residuals": write_array(np.concatenate([-sizes[::-1], sizes]), data),
        "below": write_array(below, data),
        "above": write_array(below[::-1], data),
        "floors": write_array(np.full(sizes.shape[1], -np.inf), data),
        "n_rows": len(sizes),
        "most_coverage": float(coverages[-1].min()),
    }


def engine_from_1(old: Node, state: Node, data: bytearray) -> Node:
    """The fields of an `AutoModel` that predict. `state` has the rest of the estimator."""
    encoders = state["encoder_"]["state"]["codes"]
    features, ensemble = _Features(encoders, data), old["ensemble"]
    n_outputs = len(read_array(ensemble["center"], data, 1))
    if old["calibration"] is None:
        loss, intervals = "squared_error", _intervals(old["residuals"], data)
    else:
        n_classes = len(state["classes_"]["values"])
        loss, intervals = "binary" if n_classes == 2 else "multinomial", None
    fold = {
        "features": features.node(),
        "grid": _grid(ensemble["grid"], features, data),
        "members": _members(old, data),
    }
    sources = {"numbers": features.numbers, "codes": features.codes, "words": []}
    return {
        "sources": {name: features.indices(columns) for name, columns in sources.items()},
        "ensemble": {
            "loss": tagged(loss),
            "intercept": write_array(np.zeros(n_outputs), data),
            "center": ensemble["center"],
            "scale": ensemble["scale"],
            "folds": [fold],
        },
        "intervals": intervals,
        "background": None,
    }
