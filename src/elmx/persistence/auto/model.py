"""What is stored for AutoELM: its encoder and its `AutoModel`."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from elmx._auto.data.columns import ColumnSources
from elmx._auto.ensemble import Ensemble, FoldModel
from elmx._auto.intervals import Intervals
from elmx._auto.losses import LOSSES, Loss, class_loss
from elmx._auto.model import AutoModel, CandidateRecord
from elmx._auto.review.scores import Score
from elmx.estimators.auto.classifier import AutoELMClassifier
from elmx.estimators.auto.regressor import AutoELMRegressor
from elmx.persistence import _estimator
from elmx.persistence._container import ModelFileError
from elmx.persistence._fields import (
    COUNT,
    FLAG,
    NON_NEGATIVE,
    NUMBER,
    TEXT,
    Array,
    Many,
    OneOf,
    Optional,
    Reader,
    Record,
    require,
)
from elmx.persistence._table_encoder import ENCODER
from elmx.persistence.auto.background import BACKGROUND
from elmx.persistence.auto.features import FEATURES, GRID, check_lookups
from elmx.persistence.auto.members import MEMBER, RAMP_MEMBER
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._typed_columns import blank_columns


class _LossRecord(Record):
    """A loss checks its own fields."""

    def __init__(self, kind: type[Loss]) -> None:
        super().__init__(kind, **{field.name: NUMBER for field in fields(kind) if field.init})

    def read(self, node: Any, reader: Reader) -> Any:
        try:
            return super().read(node, reader)
        except ValueError as error:
            raise ModelFileError(str(error)) from None


class _Encoder(Optional):
    """A model of a sparse matrix has none."""

    def read(self, node: Any, reader: Reader) -> Any:
        reader.bind("encoders", node is not None)
        return super().read(node, reader)


def _check_ensemble(ensemble: Ensemble, reader: Reader) -> None:
    require(ensemble.folds and (ensemble.scale > 0).all(), "a fold, and positive scales")
    require((ensemble.floors <= 0).all(), "floors of at most 0")
    # The intervals read the first fold's bins.
    reader.bind("binned", len(ensemble.folds[0].grid.columns))


_SOURCES = Record(
    ColumnSources,
    **{
        name: Array(name, dtype="<i8", below="features", empty=True)
        for name in ("numbers", "codes", "words")
    },
)
_FOLD = Record(FoldModel, features=FEATURES, grid=GRID, members=Many(MEMBER, container=tuple))
_ENSEMBLE = Record(
    Ensemble,
    _check_ensemble,
    loss=OneOf({name: _LossRecord(kind) for name, kind in LOSSES.items()}),
    intercept=Array("targets"),
    center=Array("targets"),
    scale=Array("targets"),
    floors=Array("targets", infinite=True),
    folds=Many(_FOLD, container=tuple),
)
_INTERVALS = Record(
    Intervals,
    levels=Array("bands", "outputs"),
    scales=Array("bands", "outputs"),
    scale_model=Optional(RAMP_MEMBER),
    residuals=Array("residuals", "outputs"),
    below=Array("residuals", "outputs"),
    above=Array("residuals", "outputs"),
    floors=Array("outputs", infinite=True),
    n_rows=COUNT,
    most_coverage=NON_NEGATIVE,
    anchor=Optional(NUMBER),
    zero_shares=Array("bands", "outputs"),
    log_offsets=Optional(Array("outputs")),
)
_CANDIDATE = Record(
    CandidateRecord, description=TEXT, n_layers=COUNT, n_nodes=COUNT, share=NUMBER, error=NUMBER
)
_MODEL = Record(
    AutoModel,
    sources=_SOURCES,
    ensemble=_ENSEMBLE,
    intervals=Optional(_INTERVALS),
    background=Optional(BACKGROUND),
    importances=Array("features"),
    estimated_error=NON_NEGATIVE,
    baseline_error=Optional(NON_NEGATIVE),
    records=Many(_CANDIDATE, container=tuple),
    unchecked=Many(COUNT, container=tuple),
    notes=Many(TEXT, container=tuple),
    scores=Many(Record(Score, name=TEXT, value=NUMBER, baseline=NUMBER), container=tuple),
    threshold=NON_NEGATIVE,
    is_additive=FLAG,
    in_runs=Optional(Many(COUNT, container=tuple)),
)


def _check_sources(model: AutoModel, encoder: TableEncoder | None) -> None:
    """The encoder must give each column in the form in which the engine reads it."""
    sources = model.sources
    if encoder is None:
        only_numbers = len(sources.numbers) and not len(sources.codes) + len(sources.words)
        require(only_numbers, "numbers, and nothing else, in a sparse matrix")
        return
    typed = blank_columns(encoder)
    require(all(typed[j].numbers is not None for j in sources.numbers), "columns of numbers")
    require(all(typed[j].codes is not None for j in sources.codes), "columns of categories")
    n_categories = [typed[j].n_categories for j in sources.codes]
    if model.background is not None:
        are_known = (model.background.rows.codes.max(axis=1) < n_categories).all()
        require(are_known, "known categories in the background")
    for fold in model.ensemble.folds:
        check_lookups(fold.features, n_categories)


def _check_estimator(state: dict[str, Any], reader: Reader) -> None:
    model, encoder = state["model"], state["encoder_"]
    if encoder is not None:
        reader.bind("features", encoder.n_features_in_)
    n_classes = len(state.get("classes_", ()))
    reader.bind("targets", 1 if n_classes == 2 else reader.sizes["outputs"])
    if n_classes:
        require(model.loss == class_loss(n_classes), "a loss for the task")
    else:
        require(not model.loss.is_for_classes, "a loss for the task")
        require(model.intervals, "intervals")
    if model.intervals and (offsets := model.intervals.log_offsets) is not None:
        require(((offsets > 0) & (model.ensemble.floors == 0)).all(), "positive ratios")
    _check_sources(model, encoder)


AUTO_ESTIMATORS = [ENCODER] + [
    _estimator.EstimatorSchema(
        cls,
        {
            **_estimator.FEATURES,
            **_estimator.task_fields(cls),
            "encoder_": _Encoder(ENCODER),
            "model": _MODEL,
        },
        _check_estimator,
    )
    for cls in (AutoELMRegressor, AutoELMClassifier)
]
