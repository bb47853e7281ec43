"""AutoELM's `explain`: from the user's rows to the engine's, and back to an `Explanation`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elmx._auto.columns import Columns, ColumnSources
from elmx._auto.explanation import shapley_values
from elmx._typing import Floats
from elmx._utils.feature_names import as_frame, is_records, validate_columns
from elmx._utils.parallel import Workers
from elmx._utils.validation import require_memory
from elmx.preprocessing._raw_table import RawTable
from elmx.preprocessing._typed_columns import ColumnReader, encoded

if TYPE_CHECKING:
    from elmx.estimators._auto_base import AutoELM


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


def _read(model: AutoELM, X: Any) -> Columns:
    """For a model of release 0.1, the numbers are the encoded columns."""
    if model._format1 is None:
        reader = model._reader(X)
        columns = reader.read(slice(0, reader.n_rows))
        reader.finish()
        return columns
    assert model.encoder_ is not None
    validate_columns(model, RawTable(X).data, reset=False)
    old = ColumnReader(model.encoder_, X)
    numbers = encoded(model.encoder_, old.read(slice(0, old.n_rows)), old.n_rows).T
    old.finish()
    return Columns(numbers, np.empty((0, old.n_rows), np.int32))


def _read_background(model: AutoELM, background: Any) -> Columns:
    if background is None and model._format1:
        raise ValueError(
            "A model that release 0.1 fitted holds no rows to compare with. "
            "Pass some of its training rows as background, or fit it again."
        )
    try:
        return model._background if background is None else _read(model, background)
    except ValueError as error:
        raise ValueError(f"In the background: {error}") from error


def _format1_game(model: Any) -> tuple[Callable[[Columns], Floats], ColumnSources]:
    def predict(columns: Columns) -> Floats:
        outputs = model._format1.ensemble.predict(columns.numbers.T)
        # Its calibration needs both of two classes, and only the second is explained.
        return model._proba(outputs).T[-len(outputs) :] if model._format1.calibration else outputs

    none = np.empty(0, np.intp)
    return predict, ColumnSources(model.encoder_.source_columns_, none, none)


def explain(model: AutoELM, X: Any, background: Any) -> Explanation:
    rows, reference = _read(model, X), _read_background(model, background)
    names, classes = list(model._names()), getattr(model, "classes_", ())
    n_outputs = len(classes) or model.n_outputs_
    require_memory(
        len(rows) * len(names) * (n_outputs + 2),
        f"Explaining {len(rows):,} rows by {len(names):,} columns",
    )
    explained, sources = (
        _format1_game(model) if model._format1 else (model._ensemble, model._sources)
    )
    with Workers(model.n_jobs) as workers:
        values, base = shapley_values(explained, sources, rows, reference, len(names), workers)
    if len(classes) == 2:
        values, base = np.concatenate([0 - values, values], axis=2), np.append(1 - base, base)
    bases = np.tile(base, (len(rows), 1))
    if not len(classes) and model._flat_target:
        values, bases = values[..., 0], bases[:, 0]
    return Explanation(values, bases, cells_of(X, names), names)
