"""A study's summary as a table for a paper, in Markdown or LaTeX."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

SIGNIFICANCE_LEVEL = 0.05

# Some of these come out as other glyphs in LaTeX's default font encoding, and a row that starts
# with a bracket or a star would be read as an argument of the line break before it.
_LATEX_CHARACTERS = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: "{" + character + "}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


@dataclass(frozen=True)
class Markup:
    """How one language writes the parts of a table. The strings are templates for `format`."""

    escape: Callable[[str], str]
    number: Callable[[str], str]
    spread: str
    bold: str
    star: str
    layout: Callable[[list[list[str]]], list[str]]


def _markdown_lines(rows: list[list[str]]) -> list[str]:
    rule = ["---"] * 2 + ["---:"] * (len(rows[0]) - 2)
    return [f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:])]


def _latex_lines(rows: list[list[str]]) -> list[str]:
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    begin = r"\begin{tabular}{ll" + "r" * (len(rows[0]) - 2) + "}"
    return [begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]


def _latex_number(text: str) -> str:
    return re.sub(r"e(\S+)", lambda power: rf" \times 10^{{{int(power[1])}}}", text).replace(
        "inf", r"\infty"
    )


MARKDOWN = Markup(
    escape=lambda name: re.sub(r"[\\`*_{}\[\]<>|~&$!#@:]", r"\\\g<0>", name),
    number=str,
    spread="{} ± {}",
    bold="**{}**",
    star=r"{} \*",
    layout=_markdown_lines,
)
LATEX = Markup(
    escape=lambda name: name.translate(_LATEX_CHARACTERS),
    number=lambda text: f"${_latex_number(text)}$",
    spread=r"{} $\pm$ {}",
    bold=r"{{\boldmath {}}}",
    star="{}$^*$",
    layout=_latex_lines,
)


def _as_text(name: object, markup: Markup) -> str:
    """A line break or a control character would end the cell, so it becomes a space."""
    return markup.escape("".join(c if c.isprintable() else " " for c in str(name)))


def _number(value: float, digits: int, markup: Markup) -> str:
    return markup.number(re.sub(r"\.(?!\d)", "", f"{value:#.{digits}g}"))


def render_table(cells: pd.DataFrame, markup: Markup, digits: int, best: Mapping[str, str]) -> str:
    """A row per data set and metric, and a column per method.

    `cells` is a summary with a column "p_holm". `best` gives a metric's "min" or "max".
    """
    methods = cells["method"].unique()
    rows = [["Data", "Metric", *(_as_text(method, markup) for method in methods)]]
    for (data, metric), own in cells.groupby(["data", "metric"], sort=False):
        winner = own["mean"].agg(best[metric]) if metric in best else math.nan
        texts = dict.fromkeys(methods, "")
        for cell in own.itertuples():
            text = _number(cell.mean, digits, markup)
            if not math.isnan(cell.std):
                text = markup.spread.format(text, _number(cell.std, min(digits, 2), markup))
            if cell.mean == winner:
                text = markup.bold.format(text)
            if cell.p_holm < SIGNIFICANCE_LEVEL:
                text = markup.star.format(text)
            texts[cell.method] = text
        rows.append([_as_text(data, markup), _as_text(metric, markup), *texts.values()])
    return "\n".join(markup.layout(rows)) + "\n"
