"""Read a training table: choose its columns, and infer their types and the task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elmx._typing import Floats
from elmx.cli._messages import UserError, counted, note, quoted
from elmx.cli._reading.columns import Column, blank_words, infer_column
from elmx.cli._reading.convert import Converter, as_categorical, tidied
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.row_columns import RowColumns, check_time, check_weight
from elmx.cli._reading.table import TableReader, cell_text
from elmx.cli._reading.target import as_labels, infer_task, is_whole, rows_with_target
from elmx.cli._record import FitRecord
from elmx.preprocessing._cells.labels import folded
from elmx.preprocessing._cells.numbers import parse_number

# A spelling is a slip if another is this many times as common.
_RARER = 4


@dataclass(frozen=True)
class Examples:
    X: pd.DataFrame
    y: NDArray[Any]
    task: str
    # Why the task was inferred, unless the user chose it.
    reason: str | None
    record: FitRecord
    notations: dict[Column, str]
    weights: Floats | None
    # These two may be columns of X as well.
    groups: pd.Series | None
    time: pd.Series | None


def read_examples(
    table: TableReader,
    options: ReadOptions,
    target_name: str,
    drop: Sequence[str],
    types: Sequence[tuple[str, str]],
    task: str | None,
    named: RowColumns,
) -> Examples:
    at_target = table.find(target_name)
    flagged = named.positions(table, at_target)
    inputs = _feature_positions(table, at_target, drop, flagged.get("weight"))
    positions = list(dict.fromkeys([*inputs, *flagged.values()]))
    declared = {table.find(name): type for name, type in types}
    for flag, type in (("weight", "number"), ("groups", "category")):
        if flag in flagged:
            declared[flagged[flag]] = type
    cells = table.read_all([*positions, at_target])
    # The file's own word counts for less than the user's, and labels keep their type.
    stored = {p: levels for p, levels in table.source.categorical.items() if p in positions}
    declared = dict.fromkeys(stored, "category") | declared
    blanks = blank_words(options)
    converter = Converter(table.source, options, blanks)

    target = infer_column(table.names[at_target], cells[at_target], blanks, declared.get(at_target))
    if target.type == "date" or (task == "regression" and target.type != "number"):
        wanted = "numbers for regression" if task == "regression" else "numbers or labels"
        raise UserError(
            f"the target {quoted(target.name)} is a {target.type}, and must hold {wanted}; "
            "--type sets how it is read"
        )
    filled = rows_with_target(cells[at_target], target, converter)
    if not filled.all():
        cells = {position: column[filled] for position, column in cells.items()}

    columns = [infer_column(table.names[p], cells[p], blanks, declared.get(p)) for p in positions]
    pairs = [(column, cells[p]) for column, p in zip(columns, positions, strict=True)]
    X = converter.frame([*pairs, (target, cells[at_target])])
    for name in X.select_dtypes("category"):
        X[name] = _without_slips(X[name])
    y = X.pop(target.name)
    for position, levels in stored.items():
        if levels is not None and declared[position] == "category":
            X[table.names[position]] = _in_order(X[table.names[position]], levels)
    found = {flag: X[table.names[position]] for flag, position in flagged.items()}
    column_at, weights = dict(zip(positions, columns, strict=True)), None
    if (at := flagged.get("weight")) is not None:
        check_weight(found["weight"], cells[at], table.source)
        weights = found["weight"].to_numpy(np.float64)
    if (at := flagged.get("time")) is not None:
        check_time(column_at[at], found["time"], cells[at], table.source)
    columns = [column_at[position] for position in inputs]
    X = X[[column.name for column in columns]]
    if y.nunique() < 2:
        raise UserError(f"the target {quoted(target.name)} has one value only: nothing to learn")
    task, reason = (task, None) if task else infer_task(y, target)
    if task == "classification" and target.type == "number" and not is_whole(y):
        # scikit-learn takes no fractions as labels, so their text is the label.
        target = Column(target.name, "category")
        y = converter.frame([(target, cells[at_target])])[target.name]

    record = FitRecord(
        columns,
        target,
        list(options.blank),
        list(options.not_blank),
        table.source.separator,
        converter.notations(),
        len(X),
        **{flag: table.names[position] for flag, position in flagged.items()},  # type: ignore[arg-type]
    )
    values = as_labels(y) if task == "classification" else y.to_numpy()
    groups, time = found.get("groups"), found.get("time")
    return Examples(X, values, task, reason, record, converter.by_column, weights, groups, time)


def _without_slips(values: pd.Series) -> pd.Series:
    """Join a rare spelling of a category, such as one in capitals, to its usual one."""
    counts = values.value_counts()
    usual: dict[str, tuple[str, int]] = {}
    slips = {}
    for label, count in zip(counts.index.tolist(), counts.tolist(), strict=True):
        commonest, most = usual.setdefault(folded(label), (label, count))
        # In short codes, a and A may well differ.
        if len(label) > 1 and count * _RARER <= most:
            slips[label] = commonest
    if not slips:
        return values
    slip, meant = next(iter(slips.items()))
    name = quoted(str(values.name))
    note(f"column {name}: read rare spellings such as {quoted(slip)} as {quoted(meant)}")
    labels = [slips.get(label, label) for label in values.cat.categories]
    return pd.Series(as_categorical(labels, values.cat.codes.to_numpy()), name=values.name)


def _in_order(values: pd.Series, levels: Sequence[Any]) -> pd.Series:
    texts = [tidied(cell_text(level).strip()) for level in levels]
    order = dict.fromkeys([*filter(None, texts), *sorted(values.cat.categories, key=_by_value)])
    return values.cat.set_categories(list(order), ordered=True)


def _by_value(label: str) -> tuple[float, str]:
    return float(np.nan_to_num(parse_number(label)[0])), label


def _feature_positions(
    table: TableReader, at_target: int, drop: Sequence[str], at_weight: int | None
) -> list[int]:
    dropped = {position for name in drop for position in table.find_all(name)}
    if at_target in dropped:
        raise UserError(f"--drop names the target, {quoted(table.names[at_target])}")
    if unnamed := table.names.count(""):
        note(f"left out {counted(unnamed, 'column')} with no name")
    names = [
        n for p, n in enumerate(table.names) if n and p not in {*dropped, at_target, at_weight}
    ]
    if not names:
        raise UserError(f"{table.name} has no column to learn from, besides the target")
    return [table.find(name) for name in names]
