"""`elmx predict`: a row of predictions for each row of a table."""

from __future__ import annotations

import argparse
import datetime as dt
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from elmx.cli._messages import UserError, counted, note, printable, quoted
from elmx.cli._output import as_text, csv_writer
from elmx.cli._reading.options import TABLE_HELP, ReadOptions, add_read_options
from elmx.estimators.auto.broken_batches import BrokenBatchWarning
from elmx.preprocessing._cells.labels import label_of

if TYPE_CHECKING:
    from elmx.cli._model import Model

# All but the tab and the line ends, which a CSV cell may hold.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def add_parser(subparsers: Any) -> None:
    summary = "write a prediction for each row of a table"
    parser = subparsers.add_parser("predict", help=summary, description=summary.capitalize() + ".")
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model file")
    add("data", metavar="DATA", help=TABLE_HELP)
    add("-o", "--output", default="-", metavar="OUT", help="a CSV file (default: standard output)")
    add("--proba", action="store_true", help="add the probability of each class")
    add(
        "--interval",
        nargs="?",
        const=0.9,
        type=_coverage,
        metavar="COVERAGE",
        help="add bounds that hold this share of the targets (default: 0.9)",
    )
    add(
        "--explain",
        type=_count,
        default=0,
        metavar="N",
        help="add each row's N main reasons: columns, and their effects on the prediction",
    )
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="copy this column to the output (repeatable)",
    )
    add(
        "--no-escape",
        action="store_true",
        help="put no apostrophe before text that a spreadsheet would take for a formula",
    )
    add_read_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from elmx.cli._model import load_model
    from elmx.cli._reading.features import Features
    from elmx.cli._reading.table import open_table

    options, model = ReadOptions.from_args(args), load_model(args.model)
    escape = _escape(args)
    predicted_names = _predicted_names(model, args)
    # A part of a sorted file may well hold one value, so the file is judged as a whole.
    watcher = model.estimator._watcher() if hasattr(model.estimator, "_watcher") else None
    with (
        csv_writer(args.output, [args.model, args.data]) as writer,
        open_table(args.data, options, model.wanted_names) as table,
    ):
        kept = list(dict.fromkeys(map(table.find, args.keep)))
        names = [table.names[position] for position in kept] + predicted_names
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise UserError(f"--keep {quoted(repeated[0])}: the output has a column of that name")
        features = Features(model, table, options, {}, kept)
        # The header waits for the first batch, so that an early error prints nothing.
        pending = [list(map(escape, names))]
        for batch in table.batches([*kept, *features.inputs] or [0]):
            columns = [list(map(escape, _as_written(batch[position]))) for position in kept]
            X = features.read(batch)[0]
            with warnings.catch_warnings(action="ignore", category=BrokenBatchWarning):
                columns += _predicted_columns(model, X, args, escape)
            if watcher:
                watcher.add(model.estimator._reader(X, model.auto_model).read_all())
            writer.writerows([*pending, *zip(*columns, strict=True)])
            pending = []
        writer.writerows(pending)
    if table.n_empty_rows:
        note(f"skipped {counted(table.n_empty_rows, 'empty row')}")
    features.finish()
    if watcher:
        watcher.warn()


def _as_written(column: Any) -> list[str]:
    """A column's cells as a CSV export would write them."""
    from elmx.cli._reading.workbook import UnsavedFormula

    texts = []
    for cell in column.to_numpy(object, na_value=None):
        if isinstance(cell, UnsavedFormula):
            raise UserError(cell.message)
        text = label_of(cell)
        texts.append(text.removesuffix(" 00:00:00") if isinstance(cell, dt.datetime) else text)
    return texts


def _escape(args: argparse.Namespace) -> Callable[[str], str]:
    """Standard output may end on a terminal, where a control character could steer it."""
    on_terminal = args.output == "-" and sys.stdout.isatty()
    if args.no_escape:
        return printable if on_terminal else str
    if on_terminal:
        return lambda cell: printable(as_text(cell))
    if args.output == "-":
        return lambda cell: _CONTROL.sub(lambda found: printable(found[0]), as_text(cell))
    return as_text


def _predicted_names(model: Model, args: argparse.Namespace) -> list[str]:
    if args.proba and not model.is_classifier:
        raise UserError(f"--proba needs a classifier, and the model is {model.name}")
    if args.interval and not hasattr(model.estimator, "predict_interval"):
        raise UserError(f"--interval needs AutoELMRegressor, and the model is {model.name}")
    ends = [f"_{n + 1}" for n in range(model.n_outputs)] if model.n_outputs > 1 else [""]
    names = ["prediction" + end for end in ends]
    if args.proba:
        names += [f"probability_{label}" for label in model.estimator.classes_]
    if args.interval:
        names += [bound + end for end in ends for bound in ("lower", "upper")]
    if args.explain:
        if not hasattr(model.estimator, "explain"):
            raise UserError(f"--explain needs AutoELM by itself, and the model is {model.name}")
        if model.n_outputs > 1:
            raise UserError(f"--explain is for one target, and the model has {model.n_outputs}")
        ranks = range(1, min(args.explain, len(model.record.columns) - len(model.unused)) + 1)
        names += ["base_value", *(f"{kind}_{n}" for n in ranks for kind in ("reason", "effect"))]
    return names


def _predicted_columns(
    model: Model, X: Any, args: argparse.Namespace, escape: Callable[[str], str]
) -> list[list[Any]]:
    def columns_of(values: Any) -> list[list[Any]]:
        return np.reshape(values, (len(X), -1)).T.tolist()

    predicted = model.estimator.predict(X)
    columns = columns_of(predicted)
    if model.is_classifier:
        columns = [[escape(str(label)) for label in columns[0]]]
    if args.proba:
        columns += columns_of(model.estimator.predict_proba(X))
    if args.interval:
        columns += columns_of(model.estimator.predict_interval(X, coverage=args.interval))
    if args.explain:
        columns += _reasons(model, X, predicted, args.explain, escape)
    return columns


def _reasons(
    model: Model, X: Any, predicted: Any, count: int, escape: Callable[[str], str]
) -> list[list[Any]]:
    """The base values, then a column of names and one of effects for each rank."""
    explanation, rows, unused = model.estimator.explain(X), np.arange(len(X)), model.unused
    used = [j for j, name in enumerate(explanation.feature_names) if name not in unused]
    names = np.array([escape(explanation.feature_names[j]) for j in used], object)
    output = (
        (predicted[:, None] == model.estimator.classes_).argmax(1) if model.is_classifier else 0
    )
    effects = np.atleast_3d(explanation.values)[rows, :, output][:, used]
    columns = [explanation.base_values.reshape(len(X), -1)[rows, output].tolist()]
    for chosen in np.argsort(-np.abs(effects), kind="stable").T[:count]:
        columns += [names[chosen].tolist(), effects[rows, chosen].tolist()]
    return columns


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _coverage(text: str) -> float:
    try:
        if 0 < (coverage := float(text)) < 1:
            return coverage
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a share between 0 and 1, such as 0.9, not {text!r}")
