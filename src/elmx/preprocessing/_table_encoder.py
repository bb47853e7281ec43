"""The transformer from a raw table to a matrix of numbers."""

import numbers
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from elmx._typing import Floats
from elmx._utils.feature_names import validate_columns
from elmx._utils.fitted_state import FittedState
from elmx._utils.validation import check_count, check_weights, make_rng, unmasked
from elmx.preprocessing._column_encoders import (
    CategoricalEncoder,
    fit_column_encoder,
    training_statistics,
)
from elmx.preprocessing._raw_table import Cells, RawTable

_N_FOLDS = 10
_MAX_TARGET_COLUMNS = 8
_MAX_INTEGER_CLASSES = 20


class TableEncoder(FittedState, TransformerMixin, BaseEstimator):
    """Turn a raw table into a dense matrix of numbers with no blanks.

    It takes pandas and Polars frames and arrays, and infers the kind of each column:

    - "numeric" and "boolean" columns pass through unscaled. A blank gets the median, and a flag if
      the column had blanks in ``fit``. Text that is all numbers counts as numeric, and a few
      stray words among many numbers count as blanks.
    - A "date" column, ISO text included, gives days since 1970 in UTC, and a sine and a cosine for
      the time of year, week and day, where the training dates span one.
    - A "categorical" column gives a flag per category, blank being one. An unseen category sets
      none. Above ``max_categories``, only the commonest get a flag, and each category also gives
      its share of the rows and, if ``y`` was passed, its mean target.
    - An "identifier" (text that hardly ever repeats) or an "empty" column gives nothing.

    ``fit_transform`` takes each row's share and mean target from other rows, so for columns of many
    categories it differs from ``fit`` followed by ``transform``, and is the one to train on.

    Parameters
    ----------
    categorical_features : "auto", or a list of names, positions or booleans, default="auto"
        Columns to treat as categories whatever they hold, such as codes written as numbers. The
        kinds of the others are still inferred.
    max_categories : int, default=32
        The most flags that one column gives.
    random_state : int, RandomState or None, default=None
        Draws the folds for the mean targets in ``fit_transform``.

    Attributes
    ----------
    column_kinds_ : dict of str to str
        The kind of each input column, by name. An array's columns are "x0", "x1" and so on.
    categories_ : dict of str to tuple of str
        The categories of each categorical column, as text. A blank is "".
    source_columns_ : ndarray of shape (n_outputs,)
        For each output, the position of the input column that it comes from.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if ``X`` had string column names.
    """

    _saved_as: ClassVar = {
        "names": "_names",
        "codes": "_codes",
        "sklearn_output_config": "_sklearn_output_config",
    }

    def __init__(
        self,
        *,
        categorical_features: str | Iterable[str | int | bool] = "auto",
        max_categories: int = 32,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.categorical_features = categorical_features
        self.max_categories = max_categories
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn each column's kind and code. Rows of zero weight are ignored."""
        with self._all_or_nothing():
            self._fit(RawTable(X), y, sample_weight)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """Fit, and encode the training rows without letting any see its own target."""
        table = RawTable(X)
        with self._all_or_nothing():
            target, weight, _ = self._fit(table, y, sample_weight)
        encoded = self._encode(table)
        fold = make_rng(self.random_state).permutation(table.n_rows) % _N_FOLDS
        for index, code in enumerate(self._codes):
            if isinstance(code, CategoricalEncoder) and code.labels:
                statistics = training_statistics(table.column(index), weight, target, fold)
                outputs = np.flatnonzero(self.source_columns_ == index)
                encoded[:, outputs[-statistics.shape[1] :]] = statistics
        return encoded

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Encode rows that have the columns seen in ``fit``, in the same order."""
        check_is_fitted(self)
        table = RawTable(X)
        validate_columns(self, table.data, reset=False)
        # scikit-learn compares only names that are strings.
        if table.is_frame and table.names != self._names and set(table.names) == set(self._names):
            raise ValueError("The columns of X must be in the same order as they were in fit.")
        return self._encode(table)

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> NDArray[Any]:
        """Return a name for each output, such as "age", "age_blank" or "colour=red"."""
        check_is_fitted(self)
        names = self._names if input_features is None else list(input_features)
        if len(names) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to the {self.n_features_in_} columns "
                f"seen in fit, but has {len(names)}."
            )
        if hasattr(self, "feature_names_in_") and names != self._names:
            raise ValueError("input_features is not equal to feature_names_in_.")
        pairs = zip(names, self._codes, strict=True)
        return np.array([name + end for name, code in pairs for end in code.suffixes()], object)

    @property
    def categories_(self) -> dict[str, tuple[str, ...]]:
        pairs = zip(self._names, self._codes, strict=True)
        return {
            n: code.labels or code.flagged
            for n, code in pairs
            if isinstance(code, CategoricalEncoder)
        }

    def __elmx_restore__(self, state: Mapping[str, Any]) -> None:
        super().__elmx_restore__(state)
        kinds = (code.kind for code in self._codes)
        self.column_kinds_ = dict(zip(self._names, kinds, strict=True))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _fit(
        self, table: RawTable, y: Any, sample_weight: ArrayLike | None
    ) -> tuple[Floats | None, Floats, list[Cells]]:
        check_count("max_categories", self.max_categories)
        validate_columns(self, table.data, reset=True)
        declared = _declared_columns(self.categorical_features, table.names)
        weight = check_weights(sample_weight, table.n_rows)
        weight = np.ones(table.n_rows) if weight is None else weight / weight[weight > 0].mean()
        target = None if y is None else _numeric_target(y, table.n_rows)

        self._names = table.names
        self._codes = []
        columns = [table.column(index) for index in range(len(table.names))]
        for index, cells in enumerate(columns):
            kind = "categorical" if index in declared else cells.natural_kind()
            code = fit_column_encoder(cells, kind, weight, target, self.max_categories)
            if kind == "categorical" and index not in declared:
                _warn_if_misread(cells, code.kind)
            self._codes.append(code)
        self.column_kinds_ = {
            name: code.kind for name, code in zip(self._names, self._codes, strict=True)
        }
        widths = [len(code.suffixes()) for code in self._codes]
        self.source_columns_ = np.repeat(np.arange(len(widths)), widths)
        return target, weight, columns

    def _encode(self, table: RawTable) -> NDArray[np.float64]:
        encoded = np.empty((table.n_rows, len(self.source_columns_)), order="F")
        position = 0
        for index, code in enumerate(self._codes):
            for output in code.encode(table.column(index)):
                encoded[:, position] = output
                position += 1
        return encoded


def _warn_if_misread(cells: Cells, kind: str) -> None:
    if (example := cells.unreadable_quantity()) is not None:
        outcome = "left out as an identifier" if kind == "identifier" else "read as categories"
        warnings.warn(
            f"Column {cells.name!r} seems to hold numbers or dates, but {example!r} cannot be read "
            f"as one, so the column is {outcome}. Convert it, or list it in categorical_features.",
            stacklevel=2,
        )


def _declared_columns(declared: Any, names: list[str]) -> set[int]:
    if isinstance(declared, str) and declared == "auto":
        return set()
    if isinstance(declared, str) or not isinstance(declared, Iterable):
        raise ValueError(
            'categorical_features must be "auto" or a list of column names, positions or '
            f"booleans, not {declared!r}."
        )
    entries = list(declared)
    if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
        if len(entries) != len(names):
            raise ValueError(
                f"categorical_features has {len(entries)} booleans, but X has {len(names)} columns."
            )
        return set(np.flatnonzero(entries).tolist())
    positions = set()
    for entry in entries:
        if isinstance(entry, str) and entry in names:
            positions.add(names.index(entry))
        elif isinstance(entry, int | np.integer) and 0 <= entry < len(names):
            positions.add(int(entry))
        else:
            raise ValueError(
                f"categorical_features has {entry!r}, which is neither the name nor the position "
                f"of any of the {len(names)} columns of X."
            )
    return positions


def _numeric_target(y: Any, n_rows: int) -> Floats:
    """Return the columns to average by category: numbers as they are, classes as flags."""
    y = check_array(unmasked(y), dtype=None, ensure_2d=False, input_name="y")
    if len(y) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}.")
    if y.dtype.kind == "O" and all(isinstance(value, numbers.Real) for value in y.flat):
        y = check_array(y.tolist(), ensure_2d=False, input_name="y")
    if y.size == n_rows and y.dtype.kind != "f":
        classes, codes, counts = np.unique(
            y.ravel().astype(str), return_inverse=True, return_counts=True
        )
        if y.dtype.kind not in "iu" or len(classes) <= _MAX_INTEGER_CLASSES:
            commonest = np.sort(np.argsort(-counts, kind="stable")[:_MAX_TARGET_COLUMNS])
            flagged = commonest[1:] if len(classes) == 2 else commonest
            return np.asarray(codes[:, None] == flagged, dtype=np.float64)
    target = np.asarray(y, dtype=np.float64).reshape(n_rows, -1)
    if target.shape[1] <= _MAX_TARGET_COLUMNS:
        return target
    widest = np.argsort(-target.var(axis=0), kind="stable")[:_MAX_TARGET_COLUMNS]
    return target[:, np.sort(widest)]
