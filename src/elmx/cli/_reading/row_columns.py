"""The columns that say how the rows count and hang together: weights, groups and time."""

import pandas as pd

from elmx.cli._messages import UserError, quoted
from elmx.cli._reading.rows import Source
from elmx.cli._reading.table import TableReader


def flagged_positions(table: TableReader, **names: str | None) -> dict[str, int]:
    """The column that each of these flags names, if it is given."""
    flags: dict[int, str] = {}
    for flag, name in names.items():
        if name is not None and (first := flags.setdefault(table.find(name), flag)) != flag:
            raise UserError(f"--{first} and --{flag} both name {quoted(name)}")
    return {flag: position for position, flag in flags.items()}


def _refuse_first(is_bad: pd.Series, source: Source, reason: str) -> None:
    if is_bad.any():
        place = source.place(is_bad.idxmax())
        raise UserError(f"{place}: column {quoted(str(is_bad.name))} is {reason}")


def check_weight(values: pd.Series, source: Source) -> None:
    _refuse_first(values.isna(), source, "blank or no number, and each row needs a weight")
    _refuse_first(values < 0, source, "negative, which a weight cannot be")
    if not values.any():
        raise UserError(f"the weights in column {quoted(str(values.name))} are all zero")


def check_time(values: pd.Series, source: Source) -> None:
    if values.dtype.kind not in "fM":
        name = quoted(str(values.name))
        raise UserError(f"--time needs dates or numbers, and {name} has neither; see --type")
    _refuse_first(values.isna(), source, "blank or no time, and --time needs one in each row")
