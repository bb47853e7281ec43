"""The flags that say how to read a table, which every command that reads one shares."""

import argparse
import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

from elmx.cli._messages import UserError

COLUMN_TYPES = ("number", "category", "date", "boolean")
TABLE_HELP = "a CSV, TSV, .jsonl, .gz, .xlsx or .parquet file, a folder of Parquet files, or -"


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    separator: str | None = None
    quoting: bool = True
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    blank: Sequence[str] = ()
    not_blank: Sequence[str] = ()

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> Self:
        if args.sheet is not None and not args.data.lower().endswith((".xlsx", ".xlsm")):
            raise UserError(f"--sheet is for workbooks, and {args.data} is not one")
        return cls(**{field.name: getattr(args, field.name) for field in fields(cls)})


def add_read_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the table").add_argument
    add("--encoding", type=_encoding, metavar="NAME", help="as Python names it, such as cp932")
    add("--no-quoting", action="store_false", dest="quoting", help='read " as any other character')
    add(
        "--separator",
        type=_separator,
        metavar="CHAR",
        help="between cells: one character, or 'tab' (default: one of , ; tab |)",
    )
    add("--sheet", metavar="NAME", help="of a workbook (default: the first with the columns)")
    add("--decimal", choices=["point", "comma"], help="settles numbers such as 1,234")
    add("--date-order", choices=["dmy", "mdy"], help="settles dates such as 01/02/2024")
    for name, meaning in (
        ("--blank", "read this word as a blank"),
        ("--not-blank", "keep this word, such as NA, as a category"),
    ):
        add(name, action="append", default=[], metavar="WORD", help=f"{meaning} (repeatable)")


def _encoding(name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), name).encoding
    except LookupError:
        raise argparse.ArgumentTypeError(f"unknown --encoding {name!r}; try cp1250") from None


def _separator(text: str) -> str:
    character = "\t" if text in ("tab", r"\t") else text
    if len(character) != 1 or character in '"\r\n':
        raise argparse.ArgumentTypeError(f"expected one character or 'tab', not {text!r}")
    return character
