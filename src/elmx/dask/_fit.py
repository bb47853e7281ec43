"""Fitting from sums over partitions."""

from __future__ import annotations

import copy
import operator
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from elmx._kernels.inputs import Indices, Rows
from elmx._parallel import Workers
from elmx.dask._partitions import (
    Raw,
    gathered,
    mapped,
    raw_partitions,
    sample_by_partition,
    tree_reduce,
)
from elmx.dask._table import DaskTable
from elmx.estimators._auto.estimator import AutoELM
from elmx.estimators._base import RandomLayerEstimator
from elmx.estimators._mixins import check_labels

Model = TypeVar("Model")

_AUTO_SAMPLE_ROWS = 50_000
_AUTO_SAMPLE_VALUES = 1 << 24


class _Survey(NamedTuple):
    n_rows: int
    examples: Indices
    """The first row, or the first row of each class."""
    example_rows: Raw


def _taken(raw: Raw, places: Indices) -> Raw:
    return Raw(*(None if part is None else getattr(part, "iloc", part)[places] for part in raw))


def _stacked(pieces: list[Any]) -> Any:
    if pieces[0] is None:
        return None
    return pd.concat(pieces) if hasattr(pieces[0], "iloc") else np.concatenate(pieces)


def _survey(partitions: list[Any], classify: bool) -> list[_Survey | None]:
    def of_partition(raw: Raw, _: int) -> _Survey:
        firsts = (
            np.unique(check_labels(raw.y), return_index=True)[1] if classify else np.zeros(1, int)
        )
        example = _taken(raw, firsts)
        return _Survey(raw.X.shape[0], firsts, example._replace(X=_taken(raw, firsts[:1]).X))

    surveys = gathered(of_partition, partitions)
    if not any(surveys):
        raise ValueError("The table has no rows, or none of positive weight.")
    return surveys


def _fit_layers(model: RandomLayerEstimator, partitions: list[Any]) -> None:
    model._check_params()
    examples = [s.example_rows for s in _survey(partitions, is_classifier(model)) if s is not None]
    # Without a fitted state, this copy is light enough to send with every pass.
    reader = type(model)()
    for each in (model, reader):
        X = each._check_features(examples[0].X, reset=True)
        # Repeated, or scikit-learn warns that so many distinct labels look like a regression.
        targets, n_classes = each._encode_targets(_stacked([e.y for e in examples] * 2), reset=True)
    rows = mapped(
        lambda raw, _: reader._check_rows(raw.X, raw.y, raw.weights, reset=False), partitions
    )
    with Workers(model.n_jobs) as workers:
        shape = Rows(X[:0], targets=targets[:0], n_classes=n_classes)
        model._fit_table(DaskTable(shape, workers, rows))


def _fit_auto(model: AutoELM, partitions: list[Any], n_columns: int) -> None:
    surveys = _survey(partitions, is_classifier(model))
    counts = [0 if survey is None else survey.n_rows for survey in surveys]
    places = sample_by_partition(
        counts, min(_AUTO_SAMPLE_ROWS, max(2000, _AUTO_SAMPLE_VALUES // n_columns))
    )
    # Each class's first row joins the sample, so that no rare class is missed.
    seen: set[Any] = set()
    for number, survey in enumerate(surveys):
        if survey is not None and is_classifier(model):
            labels = check_labels(_stacked([survey.example_rows.y] * 2))[
                : len(survey.examples)
            ].tolist()
            places[number] = np.union1d(
                places[number], survey.examples[[label not in seen for label in labels]]
            )
            seen.update(labels)
    pieces = filter(None, gathered(lambda raw, number: _taken(raw, places[number]), partitions))
    model.fit(*(_stacked(list(parts)) for parts in zip(*pieces, strict=True)))
    if sum(map(len, places)) == sum(counts):
        return
    # For a logistic member, each pass is one Newton step.
    for _ in range(2 if any(member.logistic for member in model._ensemble.members) else 1):
        current = copy.copy(model).set_params(n_jobs=1)
        sums = mapped(lambda raw, _, current=current: current._row_sums(*raw), partitions)  # type: ignore[misc]
        model._refit(tree_reduce(operator.add, sums))


def fit(estimator: Model, X: Any, y: Any, sample_weight: Any = None) -> Model:
    """Fit an estimator to Dask collections, and return it as an ordinary fitted estimator.

    Parameters
    ----------
    estimator
        An ELM, QEC-ELM, Meta-QEC-ELM, LEA ensemble or AutoELM, regressor or classifier.
    X : Dask array or frame
        Every pass computes it anew, so persist it if it fits in the cluster's memory. It must
        give the same rows in the same order each time.
    y, sample_weight : Dask array, series or frame
        Partitioned as X is. Arrays of known length are cut to match.
    """
    if not (isinstance(estimator, AutoELM) or getattr(estimator, "_fits_from_sums", False)):
        raise TypeError(
            f"elmx.dask cannot fit a {type(estimator).__name__}. It takes an ELM, QEC-ELM, "
            "Meta-QEC-ELM, LEA ensemble or AutoELM."
        )
    model: Any = estimator
    partitions = raw_partitions(X, y, sample_weight)
    with model._all_or_nothing():
        if isinstance(model, AutoELM):
            _fit_auto(model, partitions, X.shape[1])
        else:
            _fit_layers(model, partitions)
    return estimator
