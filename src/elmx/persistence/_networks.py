"""What is stored for the estimators that are made of random or searched layers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from elmx import baselines
from elmx._data.row_source import Totals
from elmx._kernels import simd
from elmx._kernels.inputs import Activation, Layers, Scaling
from elmx._layers.lstm import LSTM
from elmx._layers.network import Network
from elmx._layers.rvfl import RVFLNetwork
from elmx._solvers.online import OnlineFactor
from elmx._solvers.ridge import RowSums
from elmx.estimators._elm import ELMClassifier, ELMRegressor
from elmx.estimators._hidden_layer import HiddenLayer
from elmx.estimators._lea import LEAEnsembleClassifier, LEAEnsembleRegressor
from elmx.estimators._qec import (
    MetaQECELMClassifier,
    MetaQECELMRegressor,
    QECELMClassifier,
    QECELMRegressor,
)
from elmx.estimators._rvfl import RVFLClassifier, RVFLRegressor
from elmx.persistence._estimator import COLUMNS, OUTPUT_FORM, EstimatorSchema, task_fields
from elmx.persistence._fields import (
    COUNT,
    DERIVED,
    FLAG,
    NON_NEGATIVE,
    NUMBER,
    Array,
    Field,
    Fields,
    Many,
    OneOf,
    Optional,
    Plain,
    Reader,
    Record,
    Renamed,
    Size,
    require,
)

ACTIVATION = Record(
    Activation,
    name=Plain(str, simd.KINDS.__contains__),
    s0=NUMBER,
    a=NUMBER,
    c=NUMBER,
    sigma=Plain(float, lambda sigma: sigma > 0),
)


def _scaling(size: str) -> Record:
    return Record(Scaling, center=Array(size), factor=Array(size), soft_clip=FLAG)


def _layers(count: str | int) -> Record:
    return Record(Layers, theta=Array(count, "features+1", "nodes"), activation=ACTIVATION)


def _network(layers: str | int, outputs: str = "outputs", hidden: Record | None = None) -> Record:
    return Record(
        Network,
        scaling=_scaling("features"),
        layers=hidden or _layers(layers),
        coef=Array(layers, "nodes", outputs),
        intercept=Array(outputs),
        vote=FLAG,
        bounds=Optional(Array(2, outputs)),
    )


class _PackedSums(Field):
    """A square whose lower triangle alone matters, above a row for each output."""

    parts = Fields({"lower": Array("sum values"), "outputs": Array("outputs", "sum columns")})

    def write(self, value: Any, data: bytearray) -> Any:
        square, outputs = np.split(value, [value.shape[1]])
        lower = square[np.tri(len(square), dtype=bool)]
        return self.parts.write({"lower": lower, "outputs": outputs}, data)

    def read(self, node: Any, reader: Reader) -> Any:
        parts = self.parts.read(node, reader)
        n_outputs, size = parts["outputs"].shape
        require(len(parts["lower"]) == size * (size + 1) // 2, "a triangle")
        matrix = np.zeros((size + n_outputs, size))
        matrix[:size][np.tri(size, dtype=bool)] = parts["lower"]
        matrix[size:] = parts["outputs"]
        return matrix


def networks_from_1(state: dict[str, Any], data: bytearray) -> None:
    """Format 1 held the whole square of an ELM's sums, and an ensemble's members twice."""
    if "sums" in state:
        matrix = Array("rows", "columns").read(state["sums"]["matrix"], Reader(data))
        state["sums"]["matrix"] = _PackedSums().write(matrix, data)
    if "population_" in state:
        state["network"]["layers"]["theta"] = None


def networks_from_2(kind: str, estimator: dict[str, Any], data: bytearray) -> None:
    """Format 2 had no online factor in the place of an ELM's sums, and no class weights."""
    state = estimator["state"]
    if "sums" in state:
        state["sums"] = {"type": "sums", "value": state["sums"]}
    if kind == "ELMClassifier":
        state["class_totals"] = None


def _restore_members(state: dict[str, Any], reader: Reader) -> None:
    network = state["network"]
    require(len(state["members_"]) <= len(state["population_"]), "no more members than candidates")
    layers = replace(network.layers, theta=state["population_"][state["members_"]])
    state["network"] = replace(network, layers=layers)


def _check_sums(sums: RowSums, reader: Reader) -> None:
    columns = reader.sizes["nodes"] + sums.intercept
    require(sums.matrix.shape == (columns + reader.sizes["outputs"], columns), "sums of the layer")


class _Factor(Record):
    """An `OnlineFactor`, stored as a plain triangle and not in the kernel's panels."""

    def read(self, node: Any, reader: Reader) -> Any:
        parts = self.fields.read(node, reader)
        _check_sums(RowSums(parts["matrix"], True, parts["intercept"]), reader)
        return OnlineFactor.of_matrix(**parts)


def _check_lstm(lstm: LSTM, reader: Reader) -> None:
    units = reader.sizes["units"]
    require(lstm.gates.shape == (4 * units, reader.sizes["outputs"] + units + 1), "four gates")


def _check_rvfl(network: RVFLNetwork, reader: Reader) -> None:
    layers, nodes, features = (reader.sizes[name] for name in ("layers", "nodes", "features"))
    require(network.deep.shape == (layers - 1, nodes + features + 1, nodes), "linked layers")


_SUMS = Record(
    RowSums,
    _check_sums,
    matrix=_PackedSums(),
    is_triangle=Renamed("is_r_factor", FLAG),
    intercept=FLAG,
)
_FACTOR = _Factor(
    OnlineFactor, matrix=_PackedSums(), intercept=FLAG, penalty=NON_NEGATIVE, trace=NON_NEGATIVE
)
_ELM: dict[str, Field] = {
    "network": _network(1),
    "alpha_": NON_NEGATIVE,
    "sums": OneOf({"sums": _SUMS, "factor": _FACTOR}),
    "totals": Record(
        Totals,
        n_rows=COUNT,
        weight=NON_NEGATIVE,
        squared_weight=NON_NEGATIVE,
        target_energy=NON_NEGATIVE,
        least_weight=NON_NEGATIVE,
        whole_weights=FLAG,
    ),
    "target_scaling": Optional(_scaling("outputs")),
    "spare_seed": COUNT,
}
_RVFL: dict[str, Field] = {
    "network": Record(
        RVFLNetwork,
        _check_rvfl,
        scaling=_scaling("features"),
        layers=_layers(1),
        coef=Array("layers", "nodes", "outputs"),
        intercept=Array("outputs"),
        deep=Array("deep layers", "deep inputs", "nodes", empty=True),
        direct_coef=Array("features", "outputs"),
    ),
    "alpha_": Array("layers?"),
}
_LEA: dict[str, Field] = {
    "network": _network("members", hidden=Record(Layers, theta=DERIVED, activation=ACTIVATION)),
    "population_": Array("population", "features+1", "nodes"),
    "population_fitness_": Array("population", infinite=True),
    "history_": Fields({name: Array("history", infinite=True) for name in ("best", "mean")}),
    "members_": Array("members", dtype="<i8", below="population"),
    "member_fitness_": Array("members"),
    "member_alphas_": Array("members"),
    "alpha_": Optional(NON_NEGATIVE),
    "target_scaling": Optional(_scaling("outputs")),
    "split_seed": COUNT,
    "population_niches_": Optional(Array("population", dtype="<i8")),
    "had_validation_set": Optional(FLAG),
}
_CONSTRAINT: dict[str, Field] = {
    "multiplier_": Array("outputs?"),
    "n_iter_": Array("outputs?", dtype="<i8"),
    "radius_": Array("outputs?"),
}
_QEC: dict[str, Field] = {"network": _network(1), **_CONSTRAINT}
_NOELM: dict[str, Field] = {"network": _network(1), "n_sweeps_": COUNT}
_INDEPENDENT: dict[str, Field] = {"network": _network("members")}
_STACKED: dict[str, Field] = {**_INDEPENDENT, "member_weights_": Array("members", "outputs?")}
_META_QEC: dict[str, Field] = {
    **_STACKED,
    **_CONSTRAINT,
    "base_multipliers_": Array("members", "outputs?"),
    "base_n_iter_": Array("members", "outputs?", dtype="<i8"),
    "base_radii_": Array("members", "outputs?"),
}
_META_LSTM: dict[str, Field] = {
    **_INDEPENDENT,
    "lstm": Record(
        LSTM, _check_lstm, gates=Array("gates", "gate inputs"), readout=Array("outputs", "units+1")
    ),
    "n_iter_": COUNT,
}
_RESAMPLED: dict[str, Field] = {
    "n_columns": Size("outputs"),
    "columns": Array("member outputs", dtype="<i8", below="outputs"),
    "member_weights_": Array("members"),
    "members": Many(_network(1, "member outputs"), "members"),
}

_STATES: list[tuple[dict[str, Field], list[Any]]] = [
    (_ELM, [ELMRegressor, baselines.NFELMClassifier, baselines.RAFELMClassifier]),
    ({**_ELM, "class_totals": Optional(Array("outputs"))}, [ELMClassifier]),
    (_RVFL, [RVFLRegressor, RVFLClassifier]),
    (_LEA, [LEAEnsembleRegressor, LEAEnsembleClassifier, baselines.EEELMRegressor]),
    (_LEA, [baselines.GEELMRegressor, baselines.GEELMClassifier]),
    (_QEC, [QECELMRegressor, QECELMClassifier]),
    (_META_QEC, [MetaQECELMRegressor, MetaQECELMClassifier]),
    (_NOELM, [baselines.NOELMRegressor, baselines.NOELMClassifier]),
    (_INDEPENDENT, [baselines.EnsembleELMRegressor, baselines.ENELMClassifier]),
    (_STACKED, [baselines.MetaELMRegressor, baselines.MetaELMClassifier]),
    (_STACKED, [baselines.ImprovedMetaELMRegressor, baselines.ImprovedMetaELMClassifier]),
    (_META_LSTM, [baselines.MetaLSTMRegressor]),
    (_RESAMPLED, [baselines.BaggingELMRegressor, baselines.BaggingELMClassifier]),
    (_RESAMPLED, [baselines.AdaBoostELMRegressor, baselines.AdaBoostELMClassifier]),
]
NETWORK_ESTIMATORS = [
    EstimatorSchema(
        cls, {**COLUMNS, **task_fields(cls), **state}, _restore_members if state is _LEA else None
    )
    for state, classes in _STATES
    for cls in classes
]
_HIDDEN_LAYER = {"n_hidden_": Size("nodes"), "scaling": _scaling("features"), "layer": _layers(1)}
NETWORK_ESTIMATORS.append(EstimatorSchema(HiddenLayer, {**COLUMNS, **_HIDDEN_LAYER, **OUTPUT_FORM}))
