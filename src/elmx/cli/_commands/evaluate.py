"""`elmx evaluate`: score a model on a table whose targets are known."""

from __future__ import annotations

import argparse
import json
import math
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from elmx._utils.scores import (
    SCORE_NAMES,
    Scores,
    classification_scores,
    regression_scores,
)
from elmx._utils.text import number
from elmx.cli._messages import UserError, print_table, quoted
from elmx.cli._output import replacing
from elmx.cli._reading.options import TABLE_HELP, ReadOptions, add_read_options

if TYPE_CHECKING:
    from elmx.cli._model import Model

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def add_parser(subparsers: Any) -> None:
    summary = "score a model on a table that has the target"
    parser = subparsers.add_parser("evaluate", help=summary, description=summary.capitalize() + ".")
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model file")
    add("data", metavar="DATA", help=TABLE_HELP)
    add("--target", metavar="COLUMN", help="the true values (default: the target in training)")
    add("--weight", metavar="COLUMN", help="what each row counts for (default: as in training)")
    add("--json", action="store_true", help="print the scores as JSON")
    add(
        "--plot",
        type=_plot_name,
        metavar="FILE",
        help=f"draw the predictions against the truth, in one of: {', '.join(_PLOT_SUFFIXES)}",
    )
    add_read_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from elmx.cli._model import load_model
    from elmx.cli._reading.test_rows import read_test_rows

    options, model = ReadOptions.from_args(args), load_model(args.model)
    target = args.target or (model.record.target and model.record.target.name)
    if not target:
        raise UserError(f"{args.model} does not name its target; add --target COLUMN")
    if model.n_outputs > 1:
        raise UserError(f"evaluate scores one target, and the model has {model.n_outputs}")

    with replacing(args.plot, [args.model, args.data]) if args.plot else nullcontext() as plot:
        X, y, weight, n_left_out = read_test_rows(model, args.data, options, target, args.weight)
        weights = None if weight is None else weight.to_numpy(float)
        predicted = model.estimator.predict(X).ravel()
        if model.is_classifier:
            classes, proba = model.estimator.classes_, model.estimator.predict_proba(X)
            scores, baseline = classification_scores(y, predicted, classes, proba, weights)
        else:
            scores, baseline = regression_scores(y, predicted, weights)
        if model.has_own_loss:
            inputs = model.inputs_of_final_step(X)
            scores["loss"] = model.final_step.error(inputs, y, weights)
            baseline["loss"] = model.final_step._model.constant_error(y[None], weights)
        if plot:
            from elmx.cli._plot import save_plot

            save_plot(plot, args.plot.rpartition(".")[2], target, y, predicted, model.is_classifier)

    if args.json:
        result = {
            "model": model.name,
            "task": "classification" if model.is_classifier else "regression",
            "target": target,
            "rows": len(y),
            "rows_without_target": n_left_out,
            "scores": _finite(scores),
            "baseline": _finite(baseline),
        }
        result |= {"loss": model.error_name} if model.has_own_loss else {}
        result |= {} if weight is None else {"weight": weight.name}
        print(json.dumps(result, indent=2))
    else:
        weighted = "" if weight is None else f", weighted by {quoted(str(weight.name))}"
        print(f"Model: {model.name}\nRows: {len(y):,}{weighted}\n")
        _print_scores(model, scores, baseline)


def _print_scores(model: Model, scores: Scores, baseline: Scores) -> None:
    names = SCORE_NAMES | {"loss": f"{model.error_name} (the fitted loss)"}
    rows = [
        (names[key], number(score), number(baseline[key]))
        for key, score in scores.items()
        if score is not None
    ]
    print_table([("score", "model", "constant baseline"), *rows])


def _finite(scores: Scores) -> Scores:
    """JSON has no infinity."""
    return {k: v if v is not None and math.isfinite(v) else None for k, v in scores.items()}


def _plot_name(text: str) -> str:
    if not text.lower().endswith(_PLOT_SUFFIXES):
        raise argparse.ArgumentTypeError(f"the name must end in one of {', '.join(_PLOT_SUFFIXES)}")
    return text
