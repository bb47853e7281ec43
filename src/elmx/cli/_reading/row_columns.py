"""The columns that say how the rows count and hang together: weights, groups and time."""

from dataclasses import dataclass

import pandas as pd

from elmx.cli._messages import UserError, quoted
from elmx.cli._reading.columns import Column
from elmx.cli._reading.rows import Source
from elmx.cli._reading.table import TableReader, TextCells


@dataclass(frozen=True)
class RowColumns:
    """Their names, as the flags give them."""

    weight: str | None = None
    groups: str | None = None
    time: str | None = None

    def positions(self, table: TableReader, at_target: int) -> dict[str, int]:
        """By flag."""
        flags = {at_target: "target"}
        for flag, name in vars(self).items():
            if name is not None and (first := flags.setdefault(table.find(name), flag)) != flag:
                raise UserError(f"--{first} and --{flag} both name {quoted(name)}")
        return {flag: position for position, flag in flags.items() if flag != "target"}


def _refuse_first(is_bad: pd.Series, cells: TextCells, source: Source, reason: str) -> None:
    if is_bad.any():
        place = source.place(cells.lines[is_bad.argmax()])
        raise UserError(f"{place}: column {quoted(str(is_bad.name))} is {reason}")


def check_weight(values: pd.Series, cells: TextCells, source: Source) -> None:
    _refuse_first(values.isna(), cells, source, "blank, and each row needs a weight")
    _refuse_first(values < 0, cells, source, "negative, which a weight cannot be")
    if not values.any():
        raise UserError(f"the weights in column {quoted(str(values.name))} are all zero")


def check_time(column: Column, values: pd.Series, cells: TextCells, source: Source) -> None:
    if column.type not in ("number", "date"):
        raise UserError(
            f"--time needs dates or numbers, and {quoted(column.name)} is a {column.type}; "
            "--type sets how it is read"
        )
    _refuse_first(values.isna(), cells, source, "blank, and --time needs it in each row")
