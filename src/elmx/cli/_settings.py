"""From the flags of `fit` to an estimator."""

import argparse
import sys
from collections.abc import Mapping
from typing import Any

from sklearn.pipeline import make_pipeline

import elmx
from elmx._auto.losses import REGRESSION_LOSSES
from elmx.cli._messages import UserError, quoted, suggestion
from elmx.cli._reading.examples import Examples
from elmx.cli._reading.table import TableReader
from elmx.preprocessing import TableEncoder

_AUTO_FLAGS = ("loss", "quantile", "power", "increasing", "decreasing", "text")
_LOSS_OF = {kind.parameter: name for name, kind in REGRESSION_LOSSES.items() if kind.parameter}


def loss_settings(args: argparse.Namespace) -> tuple[dict[str, Any], str | None]:
    """`--set` joined with the flags of the loss, and the task, which a loss settles."""
    given = {
        name: value for name in _AUTO_FLAGS if (value := getattr(args, name)) not in (None, [])
    }
    if given and args.model != "auto":
        raise UserError(f"--{next(iter(given))} needs --model auto")
    settings = _joined(dict(args.set), {n: given[n] for n in ("loss", *_LOSS_OF) if n in given})
    for name, loss in _LOSS_OF.items():
        if name in given and settings.setdefault("loss", loss) != loss:
            raise UserError(f"--{name} is for --loss {loss}, and the loss is {settings['loss']}")
    if args.model != "auto" or "loss" not in settings:
        return settings, args.task
    if settings["loss"] == "quantile" and "quantile" not in settings:
        raise UserError("the quantile loss needs --quantile, such as --quantile 0.9")
    if args.task == "classification":
        raise UserError("a loss can be chosen for regression only; classes take the log loss")
    return settings, "regression"


def column_settings(args: argparse.Namespace, table: TableReader) -> dict[str, Any]:
    """The parameters that name columns, spelt as in the table."""
    rising, falling, texts = (
        [table.names[table.find(name)] for name in names]
        for names in (args.increasing, args.decreasing, args.text)
    )
    if both := [name for name in rising if name in falling]:
        raise UserError(f"--increasing and --decreasing both name {quoted(both[0])}")
    signs = dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
    settings = {"monotonic_cst": signs, "text_features": texts}
    return {name: columns for name, columns in settings.items() if columns}


def make_estimator(
    family: str,
    examples: Examples,
    settings: Mapping[str, Any],
    by_column: Mapping[str, Any],
    seed: int,
) -> Any:
    """`by_column` is from `column_settings`."""
    if absent := [name for names in by_column.values() for name in names if name not in examples.X]:
        raise UserError(
            f"{quoted(absent[0])} is not an input of the model, so --increasing, --decreasing and "
            "--text cannot name it"
        )
    is_classifier = examples.task == "classification"
    kind = getattr(elmx, family + ("Classifier" if is_classifier else "Regressor"))
    estimator = kind(random_state=seed, verbose=int(sys.stderr.isatty()))
    known = estimator.get_params()
    for name in settings:
        if name not in known:
            hint = suggestion(name, known)
            raise UserError(f"{kind.__name__} has no setting {quoted(name)}; {hint}")
    estimator.set_params(**_joined(settings, by_column))
    if family == "AutoELM":
        return estimator
    return make_pipeline(TableEncoder(random_state=seed), estimator)


def _joined(settings: Mapping[str, Any], by_flag: Mapping[str, Any]) -> dict[str, Any]:
    if twice := [name for name in by_flag if name in settings]:
        raise UserError(f"{twice[0]} is given both by --set and by a flag of its own; keep one")
    return {**settings, **by_flag}
