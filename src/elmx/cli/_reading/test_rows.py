"""Read the rows on which a model is scored."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elmx.cli._messages import counted, listed, note, quoted
from elmx.cli._model import Model
from elmx.cli._reading.columns import Column
from elmx.cli._reading.features import Features, respelled
from elmx.cli._reading.header import name_key
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.row_columns import RowColumns, check_weight
from elmx.cli._reading.table import TableReader, open_table
from elmx.cli._reading.target import as_labels, rows_with_target
from elmx.preprocessing._cells.labels import LabelMatcher


def read_test_rows(
    model: Model, path: str, options: ReadOptions, target_name: str, weight_name: str | None
) -> tuple[pd.DataFrame, NDArray[Any], pd.Series | None, int]:
    """The features, the targets, the weights, and the number of rows that had no target."""
    with open_table(path, options, [*model.wanted_names, target_name]) as table:
        at_target = table.find(target_name)
        named = RowColumns(weight_name or _trained_weight(model, table))
        at_weight = list(named.positions(table, at_target).values())
        features = Features(model, table, options, target=at_target, kept=at_weight)
        cells = table.read_all([*features.positions, at_target, *at_weight])
    target = replace(model.record.target or _target_of(model), name=table.names[at_target])
    if model.is_classifier:
        features.converter.keep_categories(target.name, list(map(str, model.estimator.classes_)))
    filled = rows_with_target(cells[at_target], target, features.converter)
    cells = {position: column[filled] for position, column in cells.items()}
    others = {target: cells[at_target]}
    others |= {Column(table.names[p], "number", None): cells[p] for p in at_weight}
    X, (y, *weights) = features.frame_and_others(cells, others)
    if weights:
        check_weight(weights[0], cells[at_weight[0]], table.source)
    features.report_unseen()
    values = _labels(y, model.estimator.classes_) if model.is_classifier else y.to_numpy(float)
    return X, values, weights[0] if weights else None, int(np.sum(~filled))


def _trained_weight(model: Model, table: TableReader) -> str | None:
    name = model.record.weight
    if name is None or name_key(name) in map(name_key, table.names):
        return name
    note(f"the scores are not weighted, as {table.name} has no column {quoted(name)}; see --weight")
    return None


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
