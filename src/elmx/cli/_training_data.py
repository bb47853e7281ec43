"""What a model file holds of its training rows, for whoever must decide where it may go."""

from collections.abc import Iterable, Iterator
from typing import Any

from elmx._auto.members import RadialMember
from elmx._auto.sparse_nodes import CategoryNodes, WordNodes
from elmx._kernels.auto.inputs import RadialNodes
from elmx.cli._messages import counted, listed
from elmx.cli._model import Model
from elmx.preprocessing._column_encoders import QuantityEncoder

_SORTED_VALUES = "quantiles", "up to 128 values that occurred in each column, its extremes included"


def training_data(model: Model) -> Iterator[tuple[str, str]]:
    """Each kind of content, and what it is here."""
    estimator = model.final_step
    if getattr(estimator, "_format1", None):
        yield from _of_format1(estimator._format1)
    elif hasattr(estimator, "_ensemble"):
        yield from _of_auto(estimator, model.texts)
    else:
        yield "rows", "none; the weights, and each column's centre and spread, are summaries"
    yield from _of_encoder(model)
    if model.is_classifier:
        yield "class labels", counted(len(estimator.classes_), "label")


def _centres(counts: Iterable[int]) -> Iterator[tuple[str, str]]:
    if most := max(counts, default=0):
        yield "radial centres", f"the main columns of {counted(most, 'row')}, a little rounded"


def _of_auto(estimator: Any, texts: list[str]) -> Iterator[tuple[str, str]]:
    folds = estimator._ensemble.folds
    members = [member for fold in folds for member in fold.members]
    yield from _centres(m.centres.shape[1] for m in members if isinstance(m, RadialMember))
    rows = counted(len(estimator._background), "row")
    yield "explanation background", f"{rows}, with each column that the model reads"
    yield _SORTED_VALUES
    parts = [part for fold in folds for layer in fold.features.layers for part in layer.parts]
    if texts:
        words = {key for part in parts if isinstance(part, WordNodes) for key in part.keys.tolist()}
        yield (
            "hashed words",
            f"{len(words):,} words and pairs of {listed(texts)}, and the background's texts; "
            "a guessed word can be checked against them",
        )
    if any(isinstance(part, CategoryNodes) for part in parts):
        yield "category combinations", "a hash and a weight for those that occurred"
    if any(len(fold.features.lookups) for fold in folds):
        yield "target encodings", "a smoothed mean target for each category, in columns of many"
    if intervals := getattr(estimator, "_intervals", None):
        yield "residuals", f"{len(intervals.residuals):,} scaled errors, for the intervals"


def _of_format1(old: Any) -> Iterator[tuple[str, str]]:
    layers = [member.layer.nodes for member in old.ensemble.members]
    yield from _centres(len(nodes) for nodes in layers if isinstance(nodes, RadialNodes))
    yield _SORTED_VALUES
    if old.residuals:
        yield "residuals", f"{len(old.residuals.sizes):,} scaled errors, for the intervals"


def _of_encoder(model: Model) -> Iterator[tuple[str, str]]:
    if categorical := model.categorical:
        count = sum(len(encoder.categories) for encoder in categorical.values())
        yield "category names", f"{count:,} in full, from {listed(categorical)}"
    if many := [name for name, each in categorical.items() if each.labels]:
        has_targets = any(categorical[name].statistics.shape[1] > 1 for name in many)
        held = "share of the rows" + " and its smoothed mean target" * has_targets
        yield "category statistics", f"each category's {held}, in {listed(many)}"
    if n_quantities := sum(isinstance(each, QuantityEncoder) for each in model.encoders.values()):
        yield "medians", f"of {counted(n_quantities, 'column')}, with each number's largest size"
