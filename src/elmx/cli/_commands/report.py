"""`elmx report`: one HTML page on a model."""

import argparse
from typing import Any

import elmx
from elmx.cli._messages import UserError, printable
from elmx.cli._output import replacing
from elmx.cli._reading.options import TABLE_HELP, ReadOptions, add_read_options


def add_parser(subparsers: Any) -> None:
    summary = "write a page on a model: its scores, effects, columns and warnings"
    parser = subparsers.add_parser("report", help=summary, description=summary.capitalize() + ".")
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model file")
    add("data", metavar="DATA", nargs="?", help=f"new rows, with or without a target: {TABLE_HELP}")
    add("-o", "--output", required=True, metavar="FILE", help="the HTML file to write")
    add("--target", metavar="COLUMN", help="the true values (default: the target in training)")
    add("--weight", metavar="COLUMN", help="what each row counts for (default: as in training)")
    add_read_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from elmx.cli._model import load_model
    from elmx.cli._reading.test_rows import read_test_rows

    options, model = ReadOptions.from_args(args), load_model(args.model)
    if model.auto_model is None or model.estimator is not model.final_step:
        raise UserError(f"a report needs AutoELM by itself, and the model is {model.name}")
    if args.data is None and (args.target or args.weight):
        raise UserError("--target and --weight name columns of a table; give one after the model")
    X = y = weights = None
    with replacing(args.output, filter(None, [args.model, args.data])) as draft:
        if args.data is not None:
            target = args.target or model.target.name
            X, y, weights, _ = read_test_rows(
                model, args.data, options, target, args.weight, needs_target=bool(args.target)
            )
        page = elmx.report(model.estimator, X, y, sample_weight=weights)
        draft.write_bytes(page.html.encode())
    print(f"Saved to {printable(args.output)}")
