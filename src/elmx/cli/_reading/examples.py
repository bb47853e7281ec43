"""Read a training table: choose its columns, and infer their types and the task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elmx._typing import Floats
from elmx.cli._messages import UserError, counted, note, quoted
from elmx.cli._reading.columns import KINDS, TYPES, Column, as_categories, blank_words
from elmx.cli._reading.convert import Converter
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.row_columns import check_time, check_weight, flagged_positions
from elmx.cli._reading.table import TableReader
from elmx.cli._reading.target import as_labels, infer_task, is_whole, rows_with_target
from elmx.cli._record import FitRecord
from elmx.preprocessing._categories import without_slips
from elmx.preprocessing._cells.notation import TableNotation
from elmx.preprocessing._cells.reading import CellFormat
from elmx.preprocessing._column_cells import Cells
from elmx.preprocessing._column_values import ColumnValues, infer_values

_TEXT = ColumnValues("text", np.empty(0), CellFormat(""))


@dataclass(frozen=True)
class Examples:
    X: pd.DataFrame
    y: NDArray[Any]
    task: str
    # Why the task was inferred, unless the user chose it.
    reason: str | None
    record: FitRecord
    formats: dict[str, CellFormat]
    weights: Floats | None
    # These two may be columns of X as well.
    groups: pd.Series | None
    time: pd.Series | None


def read_examples(
    table: TableReader,
    options: ReadOptions,
    named: Mapping[str, str | None],
    drop: Sequence[str] = (),
    types: Sequence[tuple[str, str]] = (),
    task: str | None = None,
) -> Examples:
    """`named` has the columns that --target, --weight, --groups and --time name."""
    flagged = flagged_positions(table, **named)
    at_target = flagged.pop("target")
    inputs = _input_positions(table, at_target, drop, flagged.get("weight"))
    others = list(dict.fromkeys([*inputs, *flagged.values()]))
    declared = {table.find(name): type for name, type in types}
    for flag, type in (("weight", "number"), ("groups", "category")):
        if flag in flagged:
            declared[flagged[flag]] = type
    rows = table.read_all([*others, at_target])
    converter = Converter(table.source, options, blank_words(options))
    undeclared = [position for position in rows if declared.get(position) != "category"]
    notation = converter.notation(converter.cells(table.names[p], rows[p]) for p in undeclared)
    found: dict[int, ColumnValues] = {}

    def read(position: int) -> pd.Series:
        own = converter.cells(table.names[position], rows[position])
        found[position] = _inferred(own, notation, declared.get(position))
        return _series(converter, own, found[position], rows.index)

    y = read(at_target)
    task, reason = _task(y.dropna(), found[at_target], task, at_target in declared)
    if task == "classification" and y.dtype.kind == "f" and not is_whole(y.dropna()):
        # scikit-learn takes no fractions as labels, so their text is the label.
        declared[at_target] = "category"
        y = read(at_target)
    rows = rows_with_target(rows, at_target, y, table.source)
    values = {position: read(position) for position in others}
    by_flag = {flag: values[position] for flag, position in flagged.items()}
    weights, groups, time = map(by_flag.get, ("weight", "groups", "time"))
    if weights is not None:
        check_weight(weights, table.source)
    if time is not None:
        check_time(time, table.source)
    converter.finish()

    def column(position: int) -> Column:
        kind, format = found[position].kind, found[position].format
        return Column(
            table.names[position], TYPES[kind], format.unit or "", format.zone, format.largest
        )

    record = FitRecord(
        list(map(column, inputs)),
        column(at_target),
        list(options.blank),
        list(options.not_blank),
        table.source.separator,
        _agreed_notations(list(found.values())),
        len(rows),
        **{flag: table.names[position] for flag, position in flagged.items()},  # type: ignore[arg-type]
    )
    X = pd.DataFrame({table.names[position]: values[position] for position in inputs}, copy=False)
    targets = as_labels(y.dropna()) if task == "classification" else y.dropna().to_numpy()
    formats = {table.names[position]: each.format for position, each in found.items()}
    weights = None if weights is None else weights.to_numpy(np.float64)
    return Examples(X, targets, task, reason, record, formats, weights, groups, time)


def _inferred(cells: Cells, notation: TableNotation, type: str | None) -> ColumnValues:
    """The file's own word on a column counts for less than the user's."""
    if type == "category" or (type is None and cells.declared_categorical):
        return _TEXT
    return infer_values(cells, notation, type and KINDS[type])


def _series(converter: Converter, cells: Cells, found: ColumnValues, lines: pd.Index) -> pd.Series:
    if found.kind != "text":
        # Any strays are blanks, unless the column has nothing else.
        is_unread = np.isnan(found.numbers).all()
        return converter.quantities(cells.name, found, lines, most_strays=0 if is_unread else 1)
    cells, slips = (cells, []) if cells.declared_categorical else without_slips(cells)
    for doubt in [*found.doubts, *slips]:
        converter.tell(cells.name, found.kind, doubt, lines)
    labels, rows = converter.labels(cells)
    if levels := cells.levels:
        # Parquet keeps the order of text only.
        ordered = levels if isinstance(levels[0], str) else sorted(levels)
        names = converter.labels(Cells(cells.name, ordered, np.arange(len(ordered))))[0]
        values = pd.Categorical(labels.to_pandas(), names.drop_null().unique().tolist(), True)
        return pd.Series(values[rows], lines, name=cells.name)
    return pd.Series(as_categories(labels, rows), lines, name=cells.name)


def _task(
    y: pd.Series, found: ColumnValues, task: str | None, is_declared: bool
) -> tuple[str, str | None]:
    """The task, with the reason if it is inferred."""
    name, type = quoted(str(y.name)), TYPES[found.kind]
    if len(y.unique()) < 2:
        fault = "has one value only" if len(y) else "is all blank"
        raise UserError(f"the target {name} {fault}: nothing to learn")
    if type == "date" or (task == "regression" and type != "number"):
        wanted = "numbers for regression" if task == "regression" else "numbers or labels"
        raise UserError(f"the target {name} is a {type}, and must hold {wanted}; see --type")
    task, reason = (task, None) if task else infer_task(y, type)
    strays = [doubt.cell for doubt in found.doubts if doubt.reason == "stray"]
    if strays and task == "classification" and not is_declared:
        raise UserError(
            f"the target {name} has {quoted(str(strays[0]))} among numbered classes; --type says "
            "whether it is a class too (category) or a blank (number)"
        )
    return task, reason


def _agreed_notations(columns: list[ColumnValues]) -> dict[str, str]:
    """The notation of numbers and that of dates, where the file's columns agree on one."""
    notations = {}
    for type in ("number", "date"):
        used = {each.format.notation for each in columns if each.kind == KINDS[type]} - {""}
        if len(used) == 1:
            notations[type] = used.pop()
    return notations


def _input_positions(
    table: TableReader, at_target: int, drop: Sequence[str], at_weight: int | None
) -> list[int]:
    dropped = {position for name in drop for position in table.find_all(name)}
    if at_target in dropped:
        raise UserError(f"--drop names the target, {quoted(table.names[at_target])}")
    if unnamed := table.names.count(""):
        note(f"left out {counted(unnamed, 'column')} with no name")
    unused = {*dropped, at_target, at_weight}
    names = [name for position, name in enumerate(table.names) if name and position not in unused]
    if not names:
        raise UserError(f"{table.name} has no column to learn from, besides the target")
    return [table.find(name) for name in names]
