"""A graph's inputs: one matrix of numbers, or a column for each name."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from elmx._export.graph import Graph, Value
from elmx._utils.text import quoted

ROWS = "rows"
DAYS, SECONDS = "days since 1970", "seconds"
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
    units = estimator.__elmx_state__()["time_units"] or [""] * estimator.n_features_in_
    if hasattr(estimator, "feature_names_in_"):
        notes = [{"M": DAYS, "m": SECONDS}.get(unit[:1], "number") for unit in units]
        pairs = zip(estimator.feature_names_in_, notes, strict=True)
        X = graph.hstack([column_input(graph, n, np.float64, t).as_column() for n, t in pairs])
    else:
        X = matrix_input(graph, estimator.n_features_in_)
    return X * [_counts_per_input(unit) for unit in units] if any(units) else X


def _counts_per_input(unit: str) -> float:
    """The estimator took times as counts of this NumPy unit, and a graph takes days or seconds."""
    if not unit:
        return 1.0
    name, count = np.datetime_data(unit.split()[0])
    if name in ("Y", "M"):
        raise ValueError(
            "Times in months or years are no whole number of days, so they cannot be exported. "
            "Convert them to days, and fit again."
        )
    given = np.timedelta64(1, "D" if unit[0] == "M" else "s")
    return float(given / np.timedelta64(count, name))  # type: ignore[call-overload]
