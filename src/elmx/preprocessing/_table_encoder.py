"""The transformer from a raw table to a matrix of numbers."""

import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from elmx._typing import Floats
from elmx._utils.column_warning import warn_of_column
from elmx._utils.feature_names import validate_columns
from elmx._utils.fitted_state import FittedState
from elmx._utils.row_order import warn_of_other_order
from elmx._utils.time_units import target_counts
from elmx._utils.validation import check_count, check_weights, make_rng, unmasked
from elmx.preprocessing._categories import fit_categories, training_statistics, without_slips
from elmx.preprocessing._cells.notation import NOTATION_SAMPLE, TableNotation
from elmx.preprocessing._column_cells import Cells
from elmx.preprocessing._column_encoders import (
    CategoricalEncoder,
    ColumnEncoder,
    EncodedColumns,
    TypedColumn,
)
from elmx.preprocessing._column_reader import ColumnReader
from elmx.preprocessing._column_values import Doubt
from elmx.preprocessing._findings import about, tell
from elmx.preprocessing._quantities import fit_quantity, warn_of_misreading
from elmx.preprocessing._raw_table import RawTable
from elmx.preprocessing._records import RecordReader

# `transform` reads this many cells at a time.
_TILE_CELLS, _FEWEST_TILE_ROWS = 1 << 21, 4096
_N_FOLDS = 10
_MAX_TARGET_COLUMNS = 8
_MAX_INTEGER_CLASSES = 20


class TableEncoder(FittedState, TransformerMixin, BaseEstimator):
    """Turn a raw table into a dense matrix of numbers with no blanks.

    It takes data frames (pandas, Polars, pyarrow and others), arrays, and lists of dicts. It infers
    the kind of each column:

    - "numeric" and "boolean" columns pass through unscaled. A blank gets the median, and a flag if
      the column had blanks in ``fit``. Text such as "12.5", "$1,200" or "12 kg" counts as numeric,
      and a few odd cells among numbers count as blanks.
    - A "date" column, text included, gives days since 1970 on its own clock, and a sine and a
      cosine for the time of year, week and day, where the training dates span one.
    - A "categorical" column gives a flag per category, blank being one. An unseen category sets
      none. Above ``max_categories``, only the commonest get a flag, and each category also gives
      its share of the rows and, if ``y`` was passed, its mean target. An ordered categorical also
      gives its rank.
    - An "identifier" (text that hardly ever repeats) or an "empty" column gives nothing.

    ``fit_transform`` takes each row's share and mean target from other rows, so for columns of many
    categories it differs from ``fit`` followed by ``transform``, and is the one to train on.

    Later rows may carry the same values in other types. Where a column may have been misread, or
    does not look as it did in ``fit``, there is an `elmx.ColumnWarning`.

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

    Examples
    --------
    >>> from elmx.preprocessing import TableEncoder
    >>> rows = [{"price": "$1,200.50", "town": "Ash"}, {"price": "$80", "town": "Elm"}]
    >>> TableEncoder().fit(rows).transform([{"town": "ELM", "price": 95}])
    array([[95.,  0.,  1.]])
    """

    _saved_as: ClassVar = {
        "names": "_names",
        "codes": "_codes",
        "folds_case": "_folds_case",
        "sklearn_output_config": "_sklearn_output_config",
    }

    n_features_in_: int
    _names: list[str]
    _codes: list[ColumnEncoder]
    _folds_case: bool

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
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        with self._all_or_nothing():
            table = RawTable(X)
            for _ in self._fit(table, *_targets_and_weights(y, sample_weight, table.n_rows)):
                pass
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """Fit, and encode the training rows without letting any see its own target."""
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        with self._all_or_nothing():
            table = RawTable(X)
            target, weight = _targets_and_weights(y, sample_weight, table.n_rows)
            columns = [replace(each, texts=None) for each in self._fit(table, target, weight)]
            encoded = np.empty((table.n_rows, len(self.source_columns_)), order="F")
            self._encode(columns, encoded)
            fold = make_rng(self.random_state).permutation(table.n_rows) % _N_FOLDS
            weight = np.ones(table.n_rows) if weight is None else weight
            for index, code in enumerate(self._codes):
                if isinstance(code, CategoricalEncoder) and code.labels:
                    statistics = training_statistics(columns[index], weight, target, fold)
                    outputs = np.flatnonzero(self.source_columns_ == index)
                    encoded[:, outputs[-statistics.shape[1] :]] = statistics
        return encoded

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Encode rows that have the columns seen in ``fit``: a frame's in the same order."""
        check_is_fitted(self)
        reader = ColumnReader(self, X)
        encoded = np.empty((reader.n_rows, len(self.source_columns_)), order="F")
        step = max(_FEWEST_TILE_ROWS, _TILE_CELLS // self.n_features_in_)
        for start in range(0, reader.n_rows, step):
            rows = slice(start, start + step)
            self._encode(reader.read(rows), encoded[rows])
        reader.finish()
        return encoded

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
        return {n: code.categories for n, code in pairs if isinstance(code, CategoricalEncoder)}

    def __elmx_export__(self) -> list[Any]:
        return [EncodedColumns(self._names, self._codes, hasattr(self, "feature_names_in_"))]

    def __elmx_restore__(self, state: Mapping[str, Any]) -> None:
        super().__elmx_restore__(state)
        self._set_columns(self._names, self._codes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _fit(
        self, table: RawTable, target: Floats | None, weight: Floats | None
    ) -> Iterator[TypedColumn]:
        """Yield each column as it is learned, so that none is read twice. Run it to its end."""
        check_count("max_categories", self.max_categories)
        validate_columns(self, table.data, reset=True)
        declared = chosen_columns("categorical_features", self.categorical_features, table.names)
        numbers = table.plain_numbers([i for i in range(len(table.names)) if i not in declared])
        notation = TableNotation(
            (name, table.column(index).sample(NOTATION_SAMPLE))
            for index, name in enumerate(table.names)
            if index not in declared and index not in numbers
        )
        codes = []
        for index, name in enumerate(table.names):
            cells = Cells(name, numbers[index]) if index in numbers else table.column(index)
            code, column = self._fit_column(cells, index in declared, notation, target, weight)
            codes.append(code)
            yield column
        self._set_columns(table.names, codes)
        self._folds_case = True

    def _fit_column(
        self,
        cells: Cells,
        is_declared: bool,
        notation: TableNotation,
        target: Floats | None,
        weight: Floats | None,
    ) -> tuple[ColumnEncoder, TypedColumn]:
        def report(topic: str, cell: Any, explanation: str) -> None:
            warn_of_column(cells.name, topic, about(cell, explanation))

        if is_declared or cells.declared_categorical:
            return fit_categories(cells, weight, target, self.max_categories)
        fitted = fit_quantity(cells, notation, weight, report)
        if fitted is not None and not isinstance(fitted, Doubt):
            return fitted
        cells, slips = without_slips(cells)
        code, column = fit_categories(cells, weight, target, self.max_categories)
        if fitted is not None:
            is_lost = code.kind == "identifier"
            outcome = "left out as an identifier" if is_lost else "read as categories"
            warn_of_misreading(cells.name, "kind", fitted.cell, f"the column is {outcome}")
        for slip in slips:
            tell(cells.name, slip, report)
        return code, column

    def _set_columns(self, names: list[str], codes: list[ColumnEncoder]) -> None:
        self._names, self._codes = names, codes
        self.column_kinds_ = {name: code.kind for name, code in zip(names, codes, strict=True)}
        widths = [len(code.suffixes()) for code in codes]
        self.source_columns_ = np.repeat(np.arange(len(widths)), widths)
        self._record_reader = RecordReader(names, codes)

    def _encode(self, columns: Sequence[TypedColumn], encoded: Floats) -> None:
        pairs = zip(self._codes, columns, strict=True)
        outputs = (output for code, column in pairs for output in code.encode(column))
        for position, output in enumerate(outputs):
            encoded[:, position] = output


def _targets_and_weights(
    y: Any, sample_weight: ArrayLike | None, n_rows: int
) -> tuple[Floats | None, Floats | None]:
    weight = check_weights(sample_weight, n_rows)
    weight = None if weight is None else weight / weight[weight > 0].mean()
    return None if y is None else _numeric_target(y, n_rows), weight


def chosen_columns(parameter: str, declared: Any, names: list[str]) -> set[int]:
    """The positions that a list of names, positions or booleans stands for."""
    if isinstance(declared, str) and declared == "auto":
        return set()
    if isinstance(declared, str) or not isinstance(declared, Iterable):
        raise ValueError(
            f'{parameter} must be "auto" or a list of column names, positions or '
            f"booleans, not {declared!r}."
        )
    entries = list(declared)
    if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
        if len(entries) != len(names):
            raise ValueError(
                f"{parameter} has {len(entries)} booleans, but X has {len(names)} columns."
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
                f"{parameter} has {entry!r}, which is neither the name nor the position "
                f"of any of the {len(names)} columns of X."
            )
    return positions


def _numeric_target(y: Any, n_rows: int) -> Floats:
    """Return the columns to average by category: numbers as they are, classes as flags."""
    y = check_array(target_counts(unmasked(y), "")[0], dtype=None, ensure_2d=False, input_name="y")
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
