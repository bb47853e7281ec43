"""The result of AutoELM's `explain`."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elmx._typing import Floats
from elmx._utils.feature_names import as_frame, is_records
from elmx._utils.text import quoted
from elmx.preprocessing._cells.labels import label_of
from elmx.preprocessing._raw_table import RawTable


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each column's part in each row's prediction, from an AutoELM's `explain`.

    It can be indexed as its `values` are, by rows, columns and one output. A single row or column
    keeps its axis. A column, and a class that is text or boolean, can also be given by name.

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
    output_names : list or None
        The classes, while `values` has an axis for them.

    Examples
    --------
    >>> import elmx
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> reasons = elmx.AutoELMClassifier(effort="fast").fit(X, y).explain(X[:10])
    >>> reasons[:3, :, 2].to_frame().shape
    (3, 4)
    """

    values: Floats
    base_values: Floats
    data: NDArray[Any]
    feature_names: list[str]
    output_names: list[Any] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Explanation:
        parts = index if isinstance(index, tuple) else (index,)
        for at in [at for at, part in enumerate(parts) if part is Ellipsis][:1]:
            n_skipped = self.values.ndim - len(parts) + 1
            parts = (*parts[:at], *[slice(None)] * n_skipped, *parts[at + 1 :])
        if len(parts) > self.values.ndim:
            raise IndexError(f"This explanation has {self.values.ndim} axes; got {len(parts)}.")
        rows, columns, output = (*parts, slice(None), slice(None))[:3]
        rows = np.atleast_1d(np.arange(len(self))[rows])
        columns = np.atleast_1d(_positions(columns, self.feature_names, self.values.shape[1]))
        cells, names = np.ix_(rows, columns), [self.feature_names[j] for j in columns]
        values, bases, outputs = self.values[cells], self.base_values[rows], self.output_names
        if values.ndim == 3:
            chosen = _positions(output, outputs or [], values.shape[2])
            values, bases = values[..., chosen], bases[:, chosen]
            outputs = [outputs[k] for k in chosen] if outputs and chosen.ndim else None
        return Explanation(values, bases, self.data[cells], names, outputs)

    def to_frame(self) -> Any:
        """The values as a pandas frame. With several outputs, its columns are (output, name)."""
        import pandas as pd

        if self.values.ndim == 2:
            return pd.DataFrame(self.values, columns=self.feature_names)
        outputs = self.output_names or range(self.values.shape[2])
        columns = pd.MultiIndex.from_product([outputs, self.feature_names])
        return pd.DataFrame(self.values.swapaxes(1, 2).reshape(len(self), -1), columns=columns)

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for shap's plots. They place and colour its cells as numbers."""
        import shap

        labels = np.vectorize(label_of, otypes=[object])(self.data)
        numbers = np.column_stack(list(map(_as_numbers, self.data.T, labels.T)))
        is_text = np.vectorize(lambda cell: not isinstance(cell, Real))(self.data)
        shown = np.where(labels == "", "(blank)", np.where(is_text, labels, self.data))
        outputs = self.output_names and list(map(str, self.output_names))
        return shap.Explanation(
            self.values,
            self.base_values,
            numbers,
            display_data=shown,
            feature_names=self.feature_names,
            output_names=outputs,
        )


def _positions(index: Any, names: list[Any], count: int) -> NDArray[np.intp]:
    """Those that an index takes along one axis. Text and booleans are among the `names`."""
    if isinstance(index, str | bool):
        if index not in names:
            raise KeyError(f"The explanation has no column or class {quoted(str(index))}.")
        index = names.index(index)
    elif isinstance(index, list) and all(isinstance(own, str) for own in index):
        index = [int(_positions(own, names, count)) for own in index]
    return np.asarray(np.arange(count)[index])


def _as_numbers(cells: NDArray[Any], labels: NDArray[Any]) -> Floats:
    """Numbers stay. Other cells are ranked by their text, which keeps dates in order."""
    is_filled = labels != ""
    if all(isinstance(cell, Real) for cell in cells[is_filled]):
        return np.where(is_filled, cells, np.nan).astype(np.float64)
    _, ranks = np.unique(np.where(is_filled, labels, "(blank)"), return_inverse=True)
    return ranks.astype(np.float64)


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
    values: Floats, base: Floats, shape: tuple[int, ...], X: Any, names: list[str], classes: Any
) -> Explanation:
    """From the model's values for the rows X. `shape` is that of one row's outputs."""
    if shape == (2,) and len(base) == 1:
        # The first of two classes gains what the second loses. 0 − x never gives a negative zero.
        values, base = np.concatenate([0 - values, values], axis=2), np.append(1 - base, base)
    bases = np.tile(base, (len(values), 1))
    if not shape:
        values, bases = values[..., 0], bases[:, 0]
    return Explanation(
        values, bases, cells_of(X, names), names, None if classes is None else classes.tolist()
    )
