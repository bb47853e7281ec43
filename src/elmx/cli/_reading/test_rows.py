"""Read the rows on which a model is scored."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elmx.cli._messages import counted, listed, note
from elmx.cli._model import Model
from elmx.cli._reading.columns import Column
from elmx.cli._reading.features import Features, respelled
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.table import open_table
from elmx.cli._reading.target import as_labels, rows_with_target
from elmx.preprocessing._cells.labels import LabelMatcher


def read_test_rows(
    model: Model, path: str, options: ReadOptions, target_name: str
) -> tuple[pd.DataFrame, NDArray[Any], int]:
    """The features, the targets, and the number of rows that had no target."""
    with open_table(path, options, [*model.wanted_names, target_name]) as table:
        at_target = table.find(target_name)
        features = Features(model, table, options, target=at_target)
        cells = table.read_all([*features.positions, at_target])
    target = replace(model.record.target or _target_of(model), name=table.names[at_target])
    if model.is_classifier:
        features.converter.keep_categories(target.name, list(map(str, model.estimator.classes_)))
    filled = rows_with_target(cells[at_target], target, features.converter)
    cells = {position: column[filled] for position, column in cells.items()}
    X, y = features.frame_and_target(cells, target, cells[at_target])
    features.report_unseen()
    values = _labels(y, model.estimator.classes_) if model.is_classifier else y.to_numpy(float)
    return X, values, int(np.sum(~filled))


def _target_of(model: Model) -> Column:
    kind = model.estimator.classes_.dtype.kind if model.is_classifier else "f"
    return Column("", "boolean" if kind == "b" else "number" if kind in "iuf" else "category", None)


def _labels(values: pd.Series, classes: NDArray[Any]) -> NDArray[Any]:
    if values.dtype == "category":
        values = respelled(values, LabelMatcher(list(map(str, classes))))
    truth = as_labels(values)
    unknown = truth[~pd.Series(truth).isin(classes.tolist()).to_numpy()]
    if len(unknown):
        note(
            f"labels unseen in training count as errors, in {counted(len(unknown), 'row')}: "
            + listed(map(str, np.unique(unknown)))
        )
    return truth
