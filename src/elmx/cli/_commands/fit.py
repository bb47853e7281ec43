"""`elmx fit`: from a table to a saved model."""

import argparse
import ast
from typing import Any

import elmx
from elmx._auto.losses import REGRESSION_LOSSES
from elmx.cli._messages import printable
from elmx.cli._reading.options import COLUMN_TYPES, TABLE_HELP, ReadOptions, add_read_options

_FAMILIES = {
    "auto": "AutoELM",
    "elm": "ELM",
    "rvfl": "RVFL",
    "lea": "LEAEnsemble",
    "qec": "QECELM",
    "meta-qec": "MetaQECELM",
}
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}


def add_parser(subparsers: Any) -> None:
    summary = "fit a model to a table, and save it"
    parser = subparsers.add_parser("fit", help=summary, description=summary.capitalize() + ".")
    add = parser.add_argument
    add("data", metavar="TRAIN", help=TABLE_HELP)
    add("--target", required=True, metavar="COLUMN", help="the column to predict")
    add("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    add("--model", choices=_FAMILIES, default="auto", help="the estimator (default: auto)")
    add("--task", choices=["regression", "classification"], help="(default: from the target)")
    add(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="a parameter of the estimator, such as effort=fast (repeatable)",
    )
    add(
        "--drop",
        action="append",
        default=[],
        metavar="COLUMN",
        help="leave this column out (repeatable)",
    )
    add(
        "--type",
        action="append",
        default=[],
        type=_column_type,
        metavar="COLUMN=TYPE",
        help=f"read a column as one of: {', '.join(COLUMN_TYPES)} (repeatable)",
    )
    add("--seed", type=_seed, default=0, metavar="N", help="for all random choices (default: 0)")
    add("--weight", metavar="COLUMN", help="what each row counts for, such as its exposure")
    add("--groups", metavar="COLUMN", help="each row's subject: whole groups are held out")
    add("--time", metavar="COLUMN", help="each row's date or number: the latest are held out")

    add = parser.add_argument_group("AutoELM only").add_argument
    add("--loss", choices=list(REGRESSION_LOSSES), help="for regression (default: squared_error)")
    add("--quantile", type=float, metavar="Q", help="for the quantile loss: between 0 and 1")
    add("--power", type=float, metavar="P", help="for the Tweedie loss: from 1 to 2 (default: 1.5)")
    for name, meaning in (
        ("--increasing", "the prediction never falls as this column rises"),
        ("--decreasing", "the prediction never rises as this column rises"),
        ("--text", "read as words only this column, and any others named so"),
    ):
        add(name, action="append", default=[], metavar="COLUMN", help=f"{meaning} (repeatable)")
    add_read_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from elmx.cli._output import replacing
    from elmx.cli._reading.examples import read_examples
    from elmx.cli._reading.table import open_table
    from elmx.cli._report import print_examples, print_hints, print_model
    from elmx.cli._settings import column_settings, loss_settings, make_estimator
    from elmx.cli._training import train

    options, (settings, task) = ReadOptions.from_args(args), loss_settings(args)
    named = {flag: getattr(args, flag) for flag in ("target", "weight", "groups", "time")}
    # A group's name would be a memory of its targets. AutoELM sees to that, and keeps its words.
    drop = args.drop + [args.groups] * (args.groups is not None and args.model != "auto")
    types = [(name, "category") for name in args.text] + args.type
    with replacing(args.output, [args.data]) as temporary:
        with open_table(args.data, options, [args.target]) as table:
            by_flag = column_settings(args, table)
            examples = read_examples(table, options, named, drop, types, task)
        estimator = make_estimator(_FAMILIES[args.model], examples, settings, by_flag, args.seed)
        print_examples(examples)
        model = train(estimator, examples, args.seed)
        model.pass_on_formats(examples.formats)
        elmx.save(model.estimator, temporary, metadata=model.record.to_metadata())
    print_model(model)
    print_hints(model)
    print(f"Saved to {printable(args.output)}")


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    try:
        parsed = ast.literal_eval(value)
    except (ValueError, SyntaxError):
        parsed = _CONSTANTS.get(value.lower(), value)
    return name.replace("-", "_"), parsed


def _column_type(text: str) -> tuple[str, str]:
    name, _, type = text.rpartition("=")
    if not name or type not in COLUMN_TYPES:
        types = ", ".join(COLUMN_TYPES)
        raise argparse.ArgumentTypeError(f"expected COLUMN= and one of {types}, not {text!r}")
    return name, type


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"expected a whole number below 2**32, not {text!r}")
    return int(text)
