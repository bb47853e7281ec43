"""Read the rows on which a model is scored."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from elmx.cli._messages import UserError, counted, listed, note, quoted
from elmx.cli._model import Model
from elmx.cli._reading.columns import Column
from elmx.cli._reading.features import Features
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.row_columns import check_weight, flagged_positions
from elmx.cli._reading.table import open_table
from elmx.cli._reading.target import as_labels, rows_with_target


def read_test_rows(
    model: Model,
    path: str,
    options: ReadOptions,
    target: str | None,
    weight: str | None,
    needs_target: bool = True,
) -> tuple[pd.DataFrame, Any, pd.Series | None, int]:
    """The features, the targets, the weights, and the number of rows that had no target.

    Unless it `needs_target`, a table without that column gives its features alone.
    """
    with open_table(path, options, [*model.wanted_names, *filter(None, [target])]) as table:
        if not target or not (needs_target or target in table):
            features = Features(model, table, options, {})
            X, _ = features.read(table.read_all(list(features.inputs)))
            features.finish()
            return X, None, None, 0
        if weight is None and (weight := model.record.weight) is not None and weight not in table:
            note(f"the scores are not weighted: there is no column {quoted(weight)}; see --weight")
            weight = None
        at = flagged_positions(table, target=target, weight=weight)
        others = {
            position: Column(table.names[position], "number", None) for position in at.values()
        }
        others[at["target"]] = replace(model.target, name=table.names[at["target"]])
        features = Features(model, table, options, others)
        if at["target"] in features.inputs:
            raise UserError(f"the target {quoted(target)} is an input of the model")
        rows = table.read_all([*features.inputs, *others])
    X, values = features.read(rows)
    lines = rows_with_target(rows, at["target"], values[at["target"]], table.source).index
    y, weights = values[at["target"]][lines], values[at["weight"]][lines] if weight else None
    if weights is not None:
        check_weight(weights, table.source)
    features.finish()
    truth = as_labels(y) if model.is_classifier else y.to_numpy(float)
    if model.is_classifier and len(
        new := truth[~pd.Series(truth).isin(model.estimator.classes_.tolist())]
    ):
        note(
            f"labels unseen in training count as errors, in {counted(len(new), 'row')}: "
            + listed(map(str, np.unique(new)))
        )
    return X.loc[lines], truth, weights, len(rows) - len(lines)
