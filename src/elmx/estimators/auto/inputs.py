"""From the user's table and settings to the arrays that AutoELM's engine takes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from elmx._auto.data.columns import ColumnRoles, Columns, ColumnSources
from elmx._auto.data.words import is_free_text
from elmx._typing import Floats, Indices, Matrix
from elmx._utils.text import quoted
from elmx.estimators.auto.batches import as_columns, matrix_columns
from elmx.estimators.auto.constraints import allowed_interactions, monotone_signs
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._raw_table import RawTable
from elmx.preprocessing._table_encoder import chosen_columns
from elmx.preprocessing._typed_columns import TypedColumn, column_names, fit_columns

# The fullest columns of a sparse matrix are also read as numbers, up to this many values.
_DENSE_VALUES = 1 << 23
_DENSE_RANGE = (8, 128)


@dataclass(frozen=True)
class TrainingTable:
    """`unchecked` has the positions of the columns whose values will all be new."""

    columns: Columns
    sources: ColumnSources
    roles: ColumnRoles
    groups: Indices | None
    time: Floats | None
    unchecked: tuple[int, ...] = ()


def _given_column(
    argument: str, given: Any, typed: list[TypedColumn], names: list[str], n_rows: int
) -> tuple[TypedColumn, int | None]:
    """The column that `groups` or `time` holds or names, and in that case its position."""
    if isinstance(given, str | Integral):
        if not typed:
            raise ValueError(
                f"The columns of a sparse X have no names, so {argument} must be an array."
            )
        if str(given) not in names:
            raise ValueError(f"{argument} is {given!r}, but X has no column of that name.")
        return typed[names.index(str(given))], names.index(str(given))
    if np.shape(given) not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"{argument} must name a column of X, or have one value for each of its {n_rows} "
            f"rows; got shape {np.shape(given)}."
        )
    if hasattr(given, "to_frame"):
        given = given.to_frame(argument)
    elif not hasattr(given, "columns"):
        given = np.reshape(np.asarray(given, None if hasattr(given, "dtype") else object), (-1, 1))
    encoder = TableEncoder(categorical_features=[0] if argument == "groups" else "auto")
    try:
        return fit_columns(encoder, given, None)[0], None
    except ValueError as error:
        raise ValueError(f"In {argument}: {error}") from error


def _group_codes(column: TypedColumn, n_rows: int) -> Indices:
    """Blanks are one group."""
    values = (
        column.texts[1]
        if column.texts
        else column.codes
        if column.numbers is None
        else column.numbers
    )
    return (
        np.zeros(n_rows, np.intp) if values is None else np.unique(values, return_inverse=True)[1]
    )


def _times(column: TypedColumn, weights: Floats) -> Floats:
    if column.numbers is None:
        found = (
            "only blanks"
            if column.kind == "empty"
            else "text that is neither, or has been declared categorical"
        )
        raise ValueError(f"time must hold dates or numbers, but it holds {found}.")
    if len(blanks := np.flatnonzero(np.isnan(column.numbers) & (weights > 0))):
        raise ValueError(
            f"time is blank in row {blanks[0]} (counting from 0). "
            "Fill it in, or leave out the rows that have none."
        )
    return column.numbers


def _text_columns(
    typed: list[TypedColumn], declared: set[int] | None, categorical: set[int]
) -> list[int]:
    if declared is not None:
        return sorted(declared)
    return [
        j
        for j, column in enumerate(typed)
        if column.texts and j not in categorical and is_free_text(column.texts[0])
    ]


def _structure(
    typed: list[TypedColumn], names: list[str], weights: Floats, groups: Any, time: Any
) -> tuple[Indices | None, int | None, Floats | None, int | None]:
    """The groups' codes and the times, each with the position of its column, if any."""
    codes = group_column = times = time_column = None
    if groups is not None:
        column, group_column = _given_column("groups", groups, typed, names, len(weights))
        codes = _group_codes(column, len(weights))
    if time is not None:
        column, time_column = _given_column("time", time, typed, names, len(weights))
        times = _times(column, weights)
        if time_column is None:
            copies = (j for j, own in enumerate(typed) if np.array_equal(own.numbers, times))  # type: ignore[arg-type]
            time_column = next(copies, None)
    return codes, group_column, times, time_column


def read_table(
    X: Any, encoder: TableEncoder, weights: Floats, settings: Any, groups: Any, time: Any
) -> TrainingTable:
    """Fit the encoder too. `settings` is the estimator, for its parameters that name columns."""
    typed = fit_columns(encoder, X, weights)
    names = column_names(encoder)
    codes, group_column, times, time_column = _structure(typed, names, weights, groups, time)
    if group_column is not None and (ids := typed[group_column].numbers) is not None:
        # As floats, neighbouring identifiers this long would be one group.
        codes = (
            RawTable(X).column(group_column).factorized()[1] if (abs(ids) >= 2**53).any() else codes
        )
    signs = monotone_signs(settings.monotonic_cst, names)
    declared = None
    if not (isinstance(settings.text_features, str) and settings.text_features == "auto"):
        declared = chosen_columns(
            "text_features", [] if settings.text_features is None else settings.text_features, names
        )
    categorical = chosen_columns("categorical_features", settings.categorical_features, names)
    words = _text_columns(typed, declared, categorical)
    for j in words:
        if typed[j].texts is None and typed[j].kind != "empty":
            raise ValueError(
                f"text_features has {quoted(names[j])}, "
                f"but that column is {typed[j].kind}, not text."
            )
    for j in np.flatnonzero(signs).tolist():
        if typed[j].numbers is None and typed[j].kind != "empty":
            kind = "text" if j in words else typed[j].kind
            raise ValueError(
                f"monotonic_cst constrains {quoted(names[j])}, but that column is {kind}. Only "
                "numbers, booleans, dates and ordered categories can rise or fall."
            )
    # The group's own name would be a memory of its targets. Only its words can be of use.
    numbers = [
        j for j, column in enumerate(typed) if column.numbers is not None and j != group_column
    ]
    categories = [
        j
        for j, column in enumerate(typed)
        if column.codes is not None and j != group_column and not signs[j]
    ]
    words = [j for j in words if typed[j].texts and not signs[j]]
    if not (numbers or categories or words):
        raise ValueError(
            "X has nothing to learn from: each column is an identifier or empty"
            + ("." if group_column is None else ", or holds the groups.")
        )
    sources = ColumnSources(*(np.array(part, np.intp) for part in (numbers, categories, words)))
    roles = ColumnRoles(
        np.array([typed[j].n_categories for j in categories], np.intp),
        np.flatnonzero([typed[j].kind == "date" and not signs[j] for j in numbers]),
        signs[numbers],
        numbers.index(time_column) if time_column in numbers else None,
        interactions=allowed_interactions(settings.interaction_cst, names),
    )
    unchecked = () if group_column is None else (group_column,)
    return TrainingTable(
        as_columns(typed, sources, len(weights)), sources, roles, codes, times, unchecked
    )


def read_matrix(
    matrix: Matrix, weights: Floats, settings: Any, groups: Any, time: Any
) -> TrainingTable:
    """`read_table` for a sparse matrix, which is never made dense."""
    for name in ("categorical_features", "text_features"):
        if not isinstance(given := getattr(settings, name), str | None) and len(given):
            raise ValueError(f"{name} cannot apply to a sparse X, whose columns are all numbers.")
    if settings.interaction_cst is not None:
        raise ValueError("interaction_cst cannot apply to a sparse X. Pass X.toarray().")
    names = [f"x{j}" for j in range(matrix.shape[1])]
    codes, _, times, _ = _structure([], names, weights, groups, time)
    signs = monotone_signs(settings.monotonic_cst, names)
    fullness = np.bincount(matrix.indices, np.repeat(weights, np.diff(matrix.indptr)), len(names))
    count = np.clip(_DENSE_VALUES // len(weights), *_DENSE_RANGE)
    numbers = np.union1d(np.argsort(-fullness, kind="stable")[:count], np.flatnonzero(signs))
    none = np.empty(0, np.intp)
    sources = ColumnSources(numbers, none, none)
    columns = matrix_columns(matrix, sources)
    if signs.any():
        # Sparse nodes cannot promise to be monotone, so they never see these columns.
        free = sparse.csr_array(columns.matrix @ sparse.diags_array(np.float64(signs == 0)))
        columns = replace(columns, matrix=free)
    return TrainingTable(columns, sources, ColumnRoles(none, none, signs[numbers]), codes, times)
