"""`elmx reproduce`: run a paper's experiments, and write their tables and report."""

import argparse
from pathlib import Path
from typing import Any

from elmx.cli._messages import UserError, counted


def add_parser(subparsers: Any) -> None:
    summary = "run a paper's experiments, and report them beside its figures"
    parser = subparsers.add_parser(
        "reproduce", help=summary, description=summary.capitalize() + "."
    )
    parser.add_argument("paper", choices=["lea-eelm", "meta-qec"])
    parser.add_argument(
        "--data", metavar="DIR", help="a folder of NAME.csv files (default: OpenML)"
    )
    parser.add_argument(
        "--out", metavar="DIR", help="where to write or resume (default: results/PAPER)"
    )
    parser.add_argument(
        "--runs", metavar="N", type=int, help="runs per experiment (default: the paper's)"
    )
    parser.add_argument(
        "--only", metavar="NAME", nargs="+", action="extend", help="data sets or experiments"
    )
    parser.add_argument(
        "--quick", action="store_true", help="two runs, small searches and short tables, as a check"
    )
    parser.add_argument(
        "--jobs", metavar="N", type=int, help="runs at once (default: one, on all cores)"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from elmx.study import reproduce

    out = Path(args.out or Path("results", args.paper))
    results = reproduce(
        args.paper,
        out=out,
        data=args.data,
        n_runs=args.runs,
        only=args.only and [name for names in args.only for name in names.split(",")],
        quick=args.quick,
        n_jobs=args.jobs,
        verbose=1,
    )
    print(f"Wrote {out / 'report.html'}, and the tables beside it.")
    if n_failed := sum(len(result.failures) for result in results.values()):
        raise UserError(f"{counted(n_failed, 'run')} failed; see {out / 'failures.csv'}")
