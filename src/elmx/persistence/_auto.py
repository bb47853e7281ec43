"""What is stored for AutoELM."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from elmx._auto import losses
from elmx._auto.columns import ColumnSources
from elmx._auto.ensemble import Ensemble, FoldModel
from elmx._auto.features import DenseFeatures
from elmx._auto.grid import QuantileGrid
from elmx._auto.intervals import Intervals
from elmx._auto.sparse_nodes import CategoryNodes, MatrixNodes, SparseLayer, WordNodes
from elmx.estimators._auto import AutoELMClassifier, AutoELMRegressor
from elmx.estimators._auto_summary import CandidateRecord
from elmx.persistence._auto_background import BACKGROUND
from elmx.persistence._auto_format1 import FORMAT_1_MODEL
from elmx.persistence._auto_members import GLOBAL_MEMBER, MEMBER
from elmx.persistence._estimator import FEATURES, EstimatorSchema, task_fields
from elmx.persistence._fields import (
    COUNT,
    NON_NEGATIVE,
    NUMBER,
    TEXT,
    Array,
    Deflated,
    Field,
    Many,
    Narrowed,
    OneOf,
    Optional,
    Plain,
    Reader,
    Record,
    require,
)
from elmx.persistence._table_encoder import ENCODER
from elmx.preprocessing._typed_columns import blank_columns


def _indices(*shape: str | int, below: str | None = None) -> Array:
    return Array(*shape, dtype="<i8", below=below, empty=True)


def _keys(below: str | None = None) -> Narrowed:
    return Narrowed("keys", dtype="<i8", stored="<u4", below=below)


def _check_words(nodes: WordNodes, reader: Reader) -> None:
    require(nodes.column < reader.sizes["words"], "a column of text")


def _check_matrix(nodes: MatrixNodes, reader: Reader) -> None:
    reader.bind("encoders", 0)


def _check_sparse_layer(layer: SparseLayer, reader: Reader) -> None:
    require(
        len(layer.coef) == sum(len(part.keys) for part in layer.parts),
        "a weight for each sparse node",
    )


_SPARSE_NODES = OneOf(
    {
        "categories": Record(
            CategoryNodes,
            keys=_keys(),
            columns=Array("combined", dtype="<i8", below="codes"),
            multipliers=Array("terms", "combined", dtype="<i8"),
            values=Array("terms", dtype="<f4"),
        ),
        "words": Record(
            WordNodes,
            _check_words,
            keys=_keys(),
            column=COUNT,
            idf=Narrowed("keys", dtype="<f4", stored="<f2"),
        ),
        "matrix": Record(MatrixNodes, _check_matrix, keys=_keys("features"), factors=Array("keys")),
    }
)


def _check_features(features: DenseFeatures, reader: Reader) -> None:
    columns = np.append(features.flags[:, 0], features.lookups[:, 0])
    require(
        (columns < reader.sizes["codes"]).all() and (features.periods > 0).all(), "valid features"
    )
    n_numbers = len(features.fills) + len(features.blanks) + len(features.cycles)
    n_outputs = sum(layer.coef.shape[1] for layer in features.layers)
    reader.bind("dense", n_numbers + len(columns) + reader.sizes["words"] + n_outputs)


def _check_grid(grid: QuantileGrid, reader: Reader) -> None:
    ends = grid.n_knots.cumsum(dtype=np.int64)
    require(grid.n_knots.all() and ends[-1] == len(grid.knots), "a count for each column's knots")
    require(np.delete(grid.knots[1:] > grid.knots[:-1], ends[:-1] - 1).all(), "rising knots")


_FOLD = Record(
    FoldModel,
    features=Record(
        DenseFeatures,
        _check_features,
        fills=Array("numbers", empty=True),
        blanks=_indices("blanks", below="numbers"),
        cycles=_indices("cycles", below="numbers"),
        periods=Array("cycles", empty=True),
        shifts=Array("cycles", empty=True),
        flags=_indices("flags", 2),
        lookups=_indices("lookups", 2),
        tables=Deflated(Array("entries", dtype="<f4", empty=True)),
        layers=Many(
            Record(
                SparseLayer,
                _check_sparse_layer,
                parts=Many(_SPARSE_NODES, container=tuple),
                coef=Narrowed("weights", "layer outputs", dtype="<f4", stored="<f2"),
            ),
            container=tuple,
        ),
    ),
    grid=Record(
        QuantileGrid,
        _check_grid,
        columns=Array("lines", dtype="<i8", below="dense"),
        knots=Narrowed("all knots", dtype="<f8", stored="<f4"),
        n_knots=Array("lines", dtype="<i4"),
    ),
    members=Many(MEMBER, container=tuple),
)
_LOSS = OneOf(
    {
        "squared_error": Record(losses.SquaredError),
        "huber": Record(losses.Huber, delta=Plain(float, lambda delta: delta > 0)),
        "pinball": Record(losses.Pinball, quantile=Plain(float, lambda quantile: 0 < quantile < 1)),
        "tweedie": Record(losses.Tweedie, power=Plain(float, lambda power: 1 <= power <= 2)),
        "binary": Record(losses.BinaryLogLoss),
        "multinomial": Record(losses.MultinomialLogLoss),
    }
)


def _check_ensemble(ensemble: Ensemble, reader: Reader) -> None:
    require(ensemble.folds and (ensemble.scale > 0).all(), "a fold, and positive scales")
    # The intervals read the first fold's bins.
    reader.bind("lines", len(ensemble.folds[0].grid.columns))


class _Encoder(Optional):
    """A model of a sparse matrix has none."""

    def read(self, node: Any, reader: Reader) -> Any:
        reader.bind("encoders", node is not None)
        return super().read(node, reader)


@dataclass
class _Engine(Optional):
    """A part that a model of release 0.1 lacks. An earlier part must have set the size `needs`."""

    needs: str

    def read(self, node: Any, reader: Reader) -> Any:
        require(node is None or self.needs in reader.sizes, "the parts that this one reads")
        return super().read(node, reader)


_CANDIDATE = Record(
    CandidateRecord, description=TEXT, n_layers=COUNT, n_nodes=COUNT, share=NUMBER, error=NUMBER
)
_SHARED: dict[str, Field] = {
    "encoder_": _Encoder(ENCODER),
    "sources": Optional(
        Record(
            ColumnSources,
            **{name: _indices(name, below="features") for name in ("numbers", "codes", "words")},
        )
    ),
    "format1": Optional(FORMAT_1_MODEL),
    "ensemble": _Engine(
        Record(
            Ensemble,
            _check_ensemble,
            loss=_LOSS,
            intercept=Array("targets"),
            center=Array("targets"),
            scale=Array("targets"),
            folds=Many(_FOLD, container=tuple),
        ),
        "words",
    ),
    "background": Optional(BACKGROUND),
    "unchecked": Many(COUNT, container=tuple),
    "records": Many(_CANDIDATE, container=tuple),
    "notes": Many(TEXT, container=tuple),
    "error_name_": TEXT,
    "estimated_error_": NON_NEGATIVE,
    "baseline_error_": Optional(NON_NEGATIVE),
    "feature_importances_": Array("features"),
}
_INTERVALS = Record(
    Intervals,
    levels=Array("bands", "outputs"),
    scales=Array("bands", "outputs"),
    sizer=Optional(GLOBAL_MEMBER),
    residuals=Array("residuals", "outputs"),
    below=Array("residuals", "outputs"),
    above=Array("residuals", "outputs"),
    floors=Array("outputs", infinite=True),
    n_rows=COUNT,
)


def _check_sources(state: dict[str, Any]) -> None:
    """The encoder must give each column in the form in which the engine reads it."""
    sources, encoder = state["sources"], state["encoder_"]
    if encoder is None:
        only_numbers = len(sources.numbers) and not len(sources.codes) + len(sources.words)
        require(only_numbers, "numbers, and nothing else, in a sparse matrix")
        return
    typed = blank_columns(encoder)
    require(all(typed[j].numbers is not None for j in sources.numbers), "columns of numbers")
    require(all(typed[j].codes is not None for j in sources.codes), "columns of categories")
    for codes, j in zip(state["background"].codes, sources.codes, strict=True):
        require(codes.max() < typed[j].n_categories, "known categories in the background")
    for fold in state["ensemble"].folds:
        for column, offset in fold.features.lookups:
            require(
                int(offset) + typed[sources.codes[column]].n_categories < len(fold.features.tables),
                "an entry for each category",
            )


def _check_model(state: dict[str, Any], reader: Reader) -> None:
    encoder, old, is_classifier = state["encoder_"], state["format1"], "classes_" in state
    if encoder is not None:
        reader.bind("features", encoder.n_features_in_)
    is_binary = len(state.get("classes_", ())) == 2
    reader.bind("targets", 1 if is_binary else reader.sizes["outputs"])
    if old is None:
        require(state["ensemble"] and (is_classifier or state["intervals"]), "a fitted engine")
        links = ["logit" if is_binary else "softmax"] if is_classifier else ["identity", "log"]
        require(state["ensemble"].loss.link in links, "a loss for the task")
        require(state["background"], "background rows")
        _check_sources(state)
        return
    require(encoder is not None and not state["ensemble"], "one engine only")
    require(old.calibration if is_classifier else old.residuals, "a calibration or residuals")
    require(
        old.ensemble.grid.columns.max() < len(encoder.source_columns_),
        "columns that the encoder gives",
    )


_OWN: dict[type, dict[str, Field]] = {
    AutoELMRegressor: {"intervals": _Engine(_INTERVALS, "lines")},
    AutoELMClassifier: {"class_weights": Optional(Array("outputs"))},
}
AUTO_ESTIMATORS = [ENCODER] + [
    EstimatorSchema(cls, {**FEATURES, **task_fields(cls), **_SHARED, **own}, _check_model)
    for cls, own in _OWN.items()
]
