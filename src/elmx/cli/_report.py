"""Describe a training table and a fitted model to the user."""

import re

import numpy as np
import pandas as pd

from elmx._utils.text import number
from elmx.cli._messages import counted, listed, print_table, printable, quoted
from elmx.cli._model import Model
from elmx.cli._reading.columns import Column
from elmx.cli._reading.examples import Examples

_NOTATIONS = {"comma": " (decimal comma)", "dmy": " (day first)", "mdy": " (month first)"}


def print_examples(examples: Examples) -> None:
    record, target = examples.record, examples.record.target
    assert target is not None
    because = f", as the target {examples.reason} (--task overrides)" * bool(examples.reason)
    print(f"Task: {examples.task} of {quoted(target.name)}{because}")
    print(f"Rows: {len(examples.y):,}\n")
    columns = [(column, examples.X[column.name]) for column in record.columns]
    rows = [
        (
            column.name + " (target)" * (column is target),
            column.type + _NOTATIONS.get(examples.formats[column.name].notation, ""),
            f"{values.isna().sum():,}",
            _extent(column, values.dropna()),
        )
        for column, values in [*columns, (target, pd.Series(examples.y))]
    ]
    print_table([("column", "type", "blanks", "values"), *rows])
    print(flush=True)


def print_model(model: Model) -> None:
    record = model.record
    print(f"Model: {model.name}")
    if unused := model.unused:
        print("Not used:", printable(", ".join(f"{name} ({why})" for name, why in unused.items())))
    if texts := model.texts:
        print("Read as words:", printable(", ".join(texts)))
    if (threshold := getattr(model.final_step, "threshold_", None)) not in (None, 0.5):
        print(f"Threshold: {number(threshold)}")
    if record.weight is not None:
        print(f"Weighted by: {quoted(record.weight)}")
    if record.held_out_error is not None:
        ways = [("the latest rows by", record.time), ("whole groups of", record.groups)]
        if held_out := [f"{way} {quoted(name)}" for way, name in ways if name is not None]:
            print("Scored on:", ", in ".join(held_out))
        constant = "the commonest class" if model.is_classifier else "the mean"
        constant = "the best constant" if model.has_own_loss else constant
        print(
            f"Held-out {printable(model.error_name)}: {number(record.held_out_error)} "
            f"(baseline, always {constant}: {number(record.baseline_error)})"
        )
    elif record.target:
        print("Held-out score: none, as there were too few rows")


def print_hints(model: Model) -> None:
    """AutoELM's notes on a split that may flatter, with flags in place of its arguments."""
    for line in (
        model.estimator.summary().splitlines() if hasattr(model.estimator, "summary") else ()
    ):
        if line.startswith("Note: "):
            print(re.sub(r"pass (time|groups)=", r"add --\1 ", line))


def _extent(column: Column, values: pd.Series) -> str:
    if values.empty:
        return ""
    if column.type == "number":
        return f"{number(values.min())} to {number(values.max())}"
    if column.type == "date":
        return " to ".join(str(np.datetime64(day, "D")) for day in (values.min(), values.max()))
    distinct = values.unique()
    return f"{counted(len(distinct), 'value')}, such as {listed(map(str, distinct[:3]))}"
