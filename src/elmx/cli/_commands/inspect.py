"""`elmx inspect`: say what a model file holds."""

import argparse
from typing import Any

from elmx.cli._messages import listed, print_table, printable, quoted


def add_parser(subparsers: Any) -> None:
    summary = "show a model's settings, columns, held-out score and training data"
    parser = subparsers.add_parser("inspect", help=summary, description=summary.capitalize() + ".")
    parser.add_argument("model", metavar="MODEL", help="a model file")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from elmx.cli._model import load_model
    from elmx.cli._report import print_model
    from elmx.cli._training_data import training_data

    model = load_model(args.model)
    record, estimator = model.record, model.final_step
    print_model(model)
    if record.target:
        print(f"Target: {quoted(record.target.name)}\nTraining rows: {record.n_rows:,}")
    if model.is_classifier:
        print(f"Classes: {listed(map(str, estimator.classes_))}")
    settings = ", ".join(f"{name}={value!r}" for name, value in estimator.get_params().items())
    print(f"Settings: {printable(settings)}\n")

    kinds = dict.fromkeys(model.unused, "not used") | dict.fromkeys(model.texts, "words")
    rows = [["column" if model.has_names else "column (by position)", "type"]]
    rows += [[c.name, kinds.get(c.name, c.type)] for c in record.columns]
    if hasattr(model.estimator, "feature_importances_"):
        shares = ["importance", *(f"{share:.1%}" for share in model.estimator.feature_importances_)]
        rows = [[*row, share] for row, share in zip(rows, shares, strict=True)]
    print_table(rows)
    print("\nTraining data in this file:")
    print_table([(f"  {kind}", content) for kind, content in training_data(model)])
    if hasattr(estimator, "summary"):
        print("", *map(printable, estimator.summary().splitlines()), sep="\n")
