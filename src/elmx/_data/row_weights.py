"""Weights that rows get from their class, or from their age in a stream."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elmx._data.row_source import RowSource
from elmx._kernels.inputs import Rows
from elmx._typing import Floats
from elmx._utils.validation import check_number, check_option

# A row that has faded below this cannot change a sum, and subnormal products are slow.
_LEAST_MEMORY = 1e-30


def _multiplied(rows: Rows, factors: Floats) -> Rows:
    """With a factor on each row's weight. A factor of zero drops the row."""
    weights = np.ones(rows.X.shape[0]) if rows.weights is None else rows.weights.copy()
    weights[slice(None) if rows.index is None else rows.index] *= factors
    rows = replace(rows, weights=weights)
    return rows if factors.all() else rows[np.flatnonzero(factors)]


def decay_after(n_rows: int, forgetting_factor: float) -> float:
    """What `n_rows` new rows multiply the earlier weights by. It is never quite 0."""
    return max(float(forgetting_factor) ** n_rows, _LEAST_MEMORY)


def aged(rows: Rows, forgetting_factor: float) -> Rows:
    """Each row's weight times `forgetting_factor` for every row after it."""
    if forgetting_factor == 1 or len(rows) < 2:
        return rows
    memory = forgetting_factor ** np.arange(len(rows) - 1.0, -1, -1)
    return _multiplied(rows, np.where(memory < _LEAST_MEMORY, 0, memory))


def check_class_weight(class_weight: Any) -> None:
    if not isinstance(class_weight, Mapping):
        check_option("class_weight, unless it is a dict,", class_weight, ["balanced", None])
        return
    for label, weight in class_weight.items():
        check_number(f"class_weight[{label!r}]", weight, zero=True)


def _class_totals(rows: Rows) -> Floats:
    weights = None if rows.weights is None else rows.pick(rows.weights)
    return np.bincount(rows.pick(rows.targets), weights, rows.n_classes).astype(np.float64)


def class_totals(table: RowSource) -> Floats:
    """The weight of each class's rows."""
    return table.reduce(_class_totals, operator.add)


def balancing_weights(totals: Floats) -> Floats:
    """They give each class that has rows an equal share of the same total weight."""
    share = totals.sum() / np.count_nonzero(totals)
    return np.divide(share, totals, out=np.ones(len(totals)), where=totals > 0)


def named_weights(
    class_weight: Mapping[Any, float], classes: NDArray[Any], more_to_come: bool
) -> Floats:
    """The weight of each class, or 1 for one that is not named.

    A name that matches no class is taken for a mistake, unless every class has a weight or
    the name could be that of a class that is still to come.
    """
    labels = list(classes)
    known, is_text = set(labels), isinstance(labels[0], str)
    for name in class_weight:
        may_come = more_to_come and isinstance(name, str) == is_text
        if name not in known and not may_come and not known <= class_weight.keys():
            raise ValueError(
                f"class_weight names {name!r}, which is not among the classes "
                f"{classes.tolist()[:10]}."
            )
    return np.array([class_weight.get(label, 1) for label in labels], np.float64)


def _class_weighted(rows: Rows, weights: Floats) -> Rows:
    copies = np.ones(rows.X.shape[0]) if rows.weights is None else rows.weights
    return _multiplied(replace(rows, copies=copies), weights[rows.pick(rows.targets)])


def class_weighted(table: RowSource, weights: Floats) -> RowSource:
    """The table with each row's weight multiplied by that of its class."""
    return table.derive(partial(_class_weighted, weights=weights))
