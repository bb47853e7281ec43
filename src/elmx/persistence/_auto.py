"""What is stored for AutoELM."""

from __future__ import annotations

from typing import Any

from elmx._auto.grid import QuantileGrid
from elmx._auto.members import Ensemble, FeatureMap, Layer, Member
from elmx._auto.training import CandidateRecord
from elmx._auto.uncertainty import Calibration, Residuals
from elmx._kernels.auto.inputs import LinearNodes, RadialNodes, RampNodes
from elmx.estimators._auto import AutoELMClassifier, AutoELMRegressor
from elmx.persistence._estimator import FEATURES, EstimatorSchema, task_fields
from elmx.persistence._fields import (
    COUNT,
    FLAG,
    NON_NEGATIVE,
    NUMBER,
    TEXT,
    Array,
    Field,
    Many,
    OneOf,
    Optional,
    Reader,
    Record,
    Size,
    require,
    word,
)
from elmx.persistence._table_encoder import ENCODER

_NODES = OneOf(
    {
        "radial": Record(
            RadialNodes,
            kind=word("manhattan", "laplace", "matern", "gaussian"),
            centres=Array("nodes", "inputs", dtype="<f4"),
        ),
        "ramp": Record(
            RampNodes,
            inputs=Array("nodes", "ramps", dtype="<i4", least=-1, below="inputs"),
            slopes=Array("nodes", "ramps", dtype="<f4"),
            offsets=Array("nodes", "ramps", dtype="<f4"),
        ),
        "linear": Record(LinearNodes, count=Size("nodes")),
    }
)


class _ViewOrNone(Optional):
    """A view, or the lack of one, settles how many inputs the nodes have."""

    def read(self, node: Any, reader: Reader) -> Any:
        view = super().read(node, reader)
        if view is None or view.projection is None:
            reader.bind("inputs", reader.sizes["lines" if view is None else "view columns"])
        return view


def _check_layer(layer: Layer, reader: Reader) -> None:
    if isinstance(layer.nodes, LinearNodes):
        reader.bind("inputs", layer.nodes.count)


def _check_grid(grid: QuantileGrid, reader: Reader) -> None:
    for knots, count in zip(grid.knots, grid.n_knots, strict=True):
        require(
            1 <= count <= len(knots) and (knots[: count - 1] < knots[1:count]).all(), "rising knots"
        )


_VIEW = Record(
    FeatureMap,
    columns=Array("view columns", dtype="<i4", below="lines"),
    levels=Array("view columns", "knots", dtype="<f4"),
    projection=Optional(Array("inputs", "view columns")),
)
_MEMBER = Record(
    Member,
    layer=Record(Layer, _check_layer, view=_ViewOrNone(_VIEW), nodes=_NODES),
    coef=Array("nodes+1", "targets"),
    alpha=NON_NEGATIVE,
    logistic=FLAG,
)
_ENSEMBLE = Record(
    Ensemble,
    grid=Record(
        QuantileGrid,
        _check_grid,
        columns=Array("lines", dtype="<i8"),
        knots=Array("lines", "knots"),
        n_knots=Array("lines", dtype="<i4"),
    ),
    center=Array("targets"),
    scale=Array("targets"),
    shares=Array("members"),
    members=Many(_MEMBER, "members", tuple),
)
_CANDIDATE = Record(
    CandidateRecord, description=TEXT, n_layers=COUNT, n_nodes=COUNT, share=NUMBER, error=NUMBER
)
_SHARED: dict[str, Field] = {
    "encoder_": ENCODER,
    "ensemble": _ENSEMBLE,
    "records": Many(_CANDIDATE, container=tuple),
    "estimated_error_": NON_NEGATIVE,
    "feature_importances_": Array("features"),
}


def _check_model(state: dict[str, Any], reader: Reader) -> None:
    reader.bind("features", state["encoder_"].n_features_in_)
    is_binary = len(state.get("classes_", ())) == 2
    reader.bind("targets", 1 if is_binary else reader.sizes["outputs"])
    n_encoded = len(state["encoder_"].source_columns_)
    require(state["ensemble"].grid.columns.max() < n_encoded, "columns that the encoder gives")


_UNCERTAINTY: dict[type, dict[str, Field]] = {
    AutoELMRegressor: {
        "residuals": Record(
            Residuals,
            levels=Array("bands", "outputs"),
            scales=Array("bands", "outputs"),
            sizes=Array("residuals", "outputs"),
            coverages=Array("residuals", "outputs"),
        )
    },
    AutoELMClassifier: {"calibration": Record(Calibration, linear=NUMBER, logarithmic=NUMBER)},
}
AUTO_ESTIMATORS = [ENCODER] + [
    EstimatorSchema(cls, {**FEATURES, **task_fields(cls), **_SHARED, **own}, _check_model)
    for cls, own in _UNCERTAINTY.items()
]
