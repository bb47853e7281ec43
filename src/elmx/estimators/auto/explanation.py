"""The result of AutoELM's `explain`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elmx._typing import Floats
from elmx._utils.feature_names import as_frame, is_records
from elmx.preprocessing._raw_table import RawTable


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each column's part in each row's prediction, from an AutoELM's `explain`.

    ``shap.Explanation(**vars(explanation))`` converts it, for shap's plots.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_features) or (n_rows, n_features, n_outputs)
        Shapley values. A classifier has an output for each of its `classes_`.
    base_values : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        The mean prediction on the background. With ``values.sum(axis=1)``, it adds up to each
        row's prediction.
    data : ndarray of shape (n_rows, n_features)
        The cells of the rows, as objects unless they are all numbers.
    feature_names : list of str
    """

    values: Floats
    base_values: Floats
    data: NDArray[Any]
    feature_names: list[str]


def cells_of(X: Any, names: list[str]) -> NDArray[Any]:
    """A copy of the cells of X, of shape (rows, columns)."""
    if sparse.issparse(X):
        return X.toarray()
    if (frame := as_frame(X)) is not None:
        if all(dtype.is_float() or dtype.is_integer() for dtype in frame.schema.values()):
            return np.array(frame.to_numpy())
        columns = [column.to_list() for column in frame.iter_columns()]
    elif is_records(X):
        columns = [[record.get(name) for record in X] for name in names]
    else:
        return np.array(RawTable(X).data)
    return np.column_stack([np.fromiter(column, object, len(column)) for column in columns])


def as_explanation(
    values: Floats, base: Floats, shape: tuple[int, ...], X: Any, names: list[str]
) -> Explanation:
    """From the model's values for the rows X. `shape` is that of one row's outputs."""
    if shape == (2,) and len(base) == 1:
        # The first of two classes gains what the second loses. 0 − x never gives a negative zero.
        values, base = np.concatenate([0 - values, values], axis=2), np.append(1 - base, base)
    bases = np.tile(base, (len(values), 1))
    if not shape:
        values, bases = values[..., 0], bases[:, 0]
    return Explanation(values, bases, cells_of(X, names), names)
