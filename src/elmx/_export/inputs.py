"""A graph's inputs: one matrix of numbers, or a column for each name."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from elmx._export.graph import Graph, Value
from elmx._utils.text import quoted

ROWS = "rows"
OUTPUT_NAMES = PREDICTION, PROBABILITIES = "prediction", "probabilities"


def column_input(graph: Graph, name: str, dtype: DTypeLike, note: str) -> Value:
    if name in ("", *OUTPUT_NAMES):
        reason = "has an output of that name" if name else "needs a name for each input"
        raise ValueError(
            f"The column {quoted(name)} cannot be exported, since the graph {reason}. "
            "Rename the column, and fit again."
        )
    return graph.input(name, dtype, [ROWS], note)


def matrix_input(graph: Graph, n_columns: int) -> Value:
    return graph.input("X", np.float64, [ROWS, n_columns], "numbers")


def numeric_inputs(graph: Graph, estimator: Any) -> Value:
    """The matrix X of an estimator that takes only numbers."""
    if not hasattr(estimator, "feature_names_in_"):
        return matrix_input(graph, estimator.n_features_in_)
    names = estimator.feature_names_in_
    return graph.hstack([column_input(graph, n, np.float64, "number").as_column() for n in names])
